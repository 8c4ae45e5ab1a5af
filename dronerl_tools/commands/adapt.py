"""`dronerl adapt`: a monocular model for a new camera, season or place, from footage with no labels."""

from __future__ import annotations

import argparse
import dataclasses
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_tools.common.outputs import check_new_model, command_line, writing
from dronerl_tools.common.overrides import add_override_arguments, overrides

if TYPE_CHECKING:
    from dronerl_core.policy.model import Model
    from dronerl_tools.adaptation.footage import Footage

FEWEST, TRUSTED = 4, 300  # images
SAMPLES_A_STEP, MOST_SAMPLES = 15, 40_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("footage", type=Path, help="a bag, a video or a folder of pictures, looking along the flight")
    parser.add_argument("--out", type=Path, required=True, help="the ONNX file; its card and report go beside it")
    parser.add_argument("--model", default="monocular", help="the one to adapt (default: %(default)s)")
    parser.add_argument(
        "--method", choices=["restyle", "dan"], default="restyle", help="ours, the default, or the paper's"
    )
    parser.add_argument("--steps", type=int, default=1200, help="default: %(default)s, which take a few minutes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--colour", metavar="TOPIC", default="", help="a bag's images, where several topics would fit")
    add_override_arguments(parser, "the new camera's view and mount")


def run(arguments: argparse.Namespace) -> int:
    from dronerl_core.policy.model import Model, find_model

    out: Path = arguments.out
    check_new_model(out, ".html")
    if not 1 <= arguments.steps <= 20_000 or arguments.seed < 0:
        raise InputError("--steps must be from 1 to 20,000, and --seed must not be negative")
    model, changes = Model(find_model(arguments.model)), overrides(arguments)
    if not model.adapter.COLOUR_SIZE:
        raise InputError(f"{arguments.model} does not fly by colour: only a monocular model can be adapted")
    for name in changes:
        if not name.startswith("camera."):
            raise InputError(f"footage cannot teach {name}: adapt takes only camera parameters; retrain for the rest")

    from dronerl_tools.adaptation.footage import read_footage

    footage = read_footage(arguments.footage, arguments.colour)
    if len(footage.images) < FEWEST:
        raise InputError(f"{arguments.footage} gives {len(footage.images)} images; at least {FEWEST} are needed")
    with writing(out.with_suffix(".html")):
        _adapt(arguments, model, footage, changes)
    return 0


def _adapt(arguments: argparse.Namespace, model: Model, footage: Footage, changes: dict[str, Any]) -> None:
    from tqdm import trange

    from dronerl_core.policy.model import Model
    from dronerl_learn.card import Trained, spans_of, write_model
    from dronerl_learn.monocular.adaptation import METHODS
    from dronerl_learn.monocular.network import loaded
    from dronerl_learn.monocular.trainer import datasets_like
    from dronerl_tools.adaptation.page import write_page

    began, count, out = time.monotonic(), len(footage.images), arguments.out
    learned_with = Settings.from_values(model.metadata.lessons["parameters"])
    target, notes = _target(learned_with, footage, changes)
    if count < TRUSTED:
        notes.append(
            f"{count} images are too few to trust: the discrepancy is mostly noise, and the model may be no better. "
            f"Give at least {TRUSTED}, from a minute or more of flying"
        )
    for note in notes:
        print(f"Note: {note}.")

    source = loaded(model.path)
    samples = min(SAMPLES_A_STEP * arguments.steps, MOST_SAMPLES)
    datasets = datasets_like(model.metadata.lessons, samples, arguments.seed)
    cameras = learned_with.camera, target.camera
    adaptation = METHODS[arguments.method](source, datasets, footage.images, cameras, arguments.seed)
    before = adaptation.discrepancies_before
    adapted = adaptation.run(trange(arguments.steps, unit="step", leave=False, disable=None), arguments.steps)
    after = adaptation.discrepancies()

    spans = {**model.metadata.trained_for, "camera.view_across": spans_of([target])["camera.view_across"]}
    metadata = dataclasses.replace(model.metadata, trained_for=spans)
    what = ". ".join([f"{model.path.name}, adapted to {count:,} unlabelled images", *notes])
    facts = {"Command": f"`{command_line()}`", "Method": arguments.method, "Time": f"{time.monotonic() - began:.0f} s"}
    stills = source.ADAPTER.inputs_of(footage.stills)
    write_model(Trained(adapted, stills, metadata, what, 0, backbone=adapted.backbone), out, facts)
    sideways = {"before adapting": model.run(stills)[:, 1], "adapted": Model(out).run(stills)[:, 1]}
    write_page(out, what.partition(". ")[0], notes, before, after, footage.stills, sideways)
    print("Discrepancy: " + ", ".join(f"{layer} {before[layer]:.3f} to {after[layer]:.3f}" for layer in before))
    print(f"Wrote {out}, its card and {out.with_suffix('.html')}. Fly it first with shadow:=true.")


def _target(source: Settings, footage: Footage, changes: dict[str, Any]) -> tuple[Settings, list[str]]:
    """The new camera, and what had to be assumed of it."""
    camera, across = source.camera, changes.get("camera.view_across", footage.view_across)
    if across is None:
        assumed = f"The footage's field of view is unknown, so {camera.view_across:g} degrees across is assumed"
        return source.updated(changes), [f"{assumed}: give it with --set camera.view_across=DEGREES"]
    target = source.updated({"camera.view_across": across})  # Refuses a bad value before it is used.
    zoom = math.tan(math.radians(target.camera.view_across / 2)) / math.tan(math.radians(camera.view_across / 2))
    down = math.degrees(2 * math.atan(zoom * math.tan(math.radians(camera.view_down / 2))))
    return target.updated({"camera.view_down": min(max(down, 30.0), 120.0), **changes}), []
