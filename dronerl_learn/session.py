"""A whole training run: progress, logs, checkpoints, and at the end a checked model and its card."""

from __future__ import annotations

import os
import platform
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import torch
from torch import distributed
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_learn.card import Trained, write_model

CHECKPOINT_PERIOD = 60.0  # s


class Trainer(Protocol):
    """A checkpoint is the whole trainer, pickled."""

    rounds: int

    def round(self, progress: float) -> dict[str, float]:
        """`progress` runs from 0 to 1 over the training. Returns figures for the log."""

    def headline(self) -> str:
        """How it is going, in a few words."""

    def trained(self) -> Trained: ...


class Recipe(Protocol):
    def start(self, request: Request, rank: int) -> Trainer: ...


@dataclass(frozen=True)
class Request:
    """A run resumes only from a checkpoint of an equal request."""

    rounds: int
    minutes: float  # a limit; the schedule hurries if the machine is too slow for the rounds
    seed: int
    device: str
    start_from: Path | None
    own: Settings | None
    recipe: Recipe


@dataclass
class Run:
    request: Request
    trainer: Trainer
    processes: int
    seconds: float = 0.0
    processor_seconds: float = 0.0
    hurried: bool = False


def train(request: Request, out: Path, command: str) -> bool:
    """False if it was interrupted, in which case the same request carries on from there."""
    torch.set_num_threads(1)  # The batches are too small to share; more cores are used by more processes.
    rank, processes = _join_group(request.device)
    checkpoint = out.with_suffix(f".checkpoint-{rank}")
    run = _resumed(checkpoint, request, processes) or Run(request, request.recipe.start(request, rank), processes)
    if not _practise(run, checkpoint, out.with_suffix(".logs") if rank == 0 else None):
        return False
    if rank == 0:
        trained = run.trainer.trained()
        write_model(trained, out, _facts(run, trained, command))
    checkpoint.unlink(missing_ok=True)
    if processes > 1:
        distributed.barrier()  # The first is still writing the model, and must not find the others gone.
        distributed.destroy_process_group()
    return True


def _join_group(device: str) -> tuple[int, int]:
    if device == "cuda":
        if not torch.cuda.is_available():
            raise InputError("--device cuda needs an NVIDIA GPU and its driver, and torch finds none here")
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return 0, 1
    distributed.init_process_group("gloo")
    return distributed.get_rank(), distributed.get_world_size()


def _resumed(checkpoint: Path, request: Request, processes: int) -> Run | None:
    if not checkpoint.exists():
        return None
    try:
        run: Run = torch.load(checkpoint, weights_only=False)
    except Exception as error:  # A pickle from another release can fail in any way.
        raise InputError(f"cannot resume from {checkpoint} ({error}): delete it to start afresh") from None
    if (run.request, run.processes) != (request, processes):
        raise InputError(
            f"{checkpoint} is an unfinished run with other options: repeat those, or delete it to start afresh"
        )
    print(f"Resuming at round {run.trainer.rounds} of {request.rounds}")
    return run


def _practise(run: Run, checkpoint: Path, logs: Path | None) -> bool:
    request, trainer = run.request, run.trainer
    interrupts: list[int] = []
    handlers = {
        kind: signal.signal(kind, lambda number, _: interrupts.append(number))
        for kind in (signal.SIGINT, signal.SIGTERM)
    }
    log = SummaryWriter(str(logs), purge_step=trainer.rounds) if logs else None
    bar = tqdm(
        total=request.rounds,
        initial=trainer.rounds,
        unit="round",
        disable=not logs,
        mininterval=1 if os.isatty(2) else 30,
        smoothing=0.02,
    )
    saved_at = run.seconds
    try:
        while True:
            # All processes act on the same clock and the same interrupt, or one would wait for the others for ever.
            run.seconds, interrupted = _greatest(run.seconds, len(interrupts))
            by_rounds, by_clock = trainer.rounds / request.rounds, run.seconds / 60 / request.minutes
            if max(by_rounds, by_clock) >= 1:
                run.hurried |= by_rounds < 1
                return True
            began, began_processor = time.monotonic(), time.process_time()
            if interrupted or run.seconds - saved_at > CHECKPOINT_PERIOD:
                saved_at = run.seconds
                torch.save(run, checkpoint.with_name(checkpoint.name + ".new"))
                checkpoint.with_name(checkpoint.name + ".new").replace(checkpoint)
            if interrupted:
                return False
            progress = max(by_rounds, 2 * by_clock - 1)  # The clock has a say only when the rounds fall far behind.
            run.hurried |= progress > by_rounds
            figures = trainer.round(progress)
            run.seconds += time.monotonic() - began
            run.processor_seconds += time.process_time() - began_processor
            bar.set_postfix_str(trainer.headline(), refresh=False)
            bar.update()
            for name, value in figures.items() if log else ():
                log.add_scalar(name, value, trainer.rounds)  # type: ignore[union-attr]
    finally:
        bar.close()
        if log:
            log.close()
        for kind, handler in handlers.items():
            signal.signal(kind, handler)


def _greatest(*values: float) -> list[float]:
    shared = torch.tensor(values, dtype=torch.float64)
    if distributed.is_initialized():
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
    return list(shared.tolist())


def _facts(run: Run, trained: Trained, command: str) -> dict[str, object]:
    request, rounds, steps = run.request, run.trainer.rounds, trained.steps * run.processes
    return {
        "Command": f"`{command}`",
        "Seed": request.seed,
        "Training": f"{rounds:,} rounds, {steps:,} simulated steps",
        "Time": f"{run.seconds / 60:.1f} minutes ({run.processes} x {run.processor_seconds / 60:.1f} on a core)",
        "Machine": f"{platform.machine()}, {os.cpu_count()} cores, {request.device}, torch {torch.__version__}",
        "Repeatable": "no: the time limit cut the schedule short"
        if run.hurried
        else "yes, on the same machine and versions",
    }
