"""What a finished training leaves: the model, the card that says how it was made, and its learning curve."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

import numpy as np
import torch

from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.model import Metadata, Model
from dronerl_learn.backbone import CREDIT, Backbone
from dronerl_learn.export import export
from dronerl_sim.tasks import VIEW_LEEWAY


class Trained(NamedTuple):
    network: torch.nn.Module
    samples: dict[str, np.ndarray]  # real inputs, to check the export on
    metadata: Metadata
    description: str
    steps: int  # simulated by one process
    tolerance: float = 1e-3  # of the ONNX file against torch
    curve: Sequence[dict[str, float]] = ()
    backbone: Backbone | None = None  # the frozen layers before the network


def spans_of(environment: Sequence[Settings]) -> dict[str, list[float]]:
    """For a model that is told nothing of its airframe: it suits any that is no larger or slower than it has flown."""
    views = [settings.camera.view_across for settings in environment]
    spans = {
        f"airframe.{name}": [0.0, max(getattr(settings.airframe, name) for settings in environment)]
        for name in ("radius", "delay", "lag")
    }
    return {
        **spans,
        "camera.view_across": [round(min(views) * (1 - VIEW_LEEWAY)), round(max(views) * (1 + VIEW_LEEWAY))],
    }


def write_model(trained: Trained, out: Path, facts: Mapping[str, object]) -> None:
    difference = export(trained.network, trained.samples, trained.metadata, out, trained.tolerance, trained.backbone)
    facts = {
        **facts,
        **({"Backbone": CREDIT} if trained.backbone else {}),
        "ONNX against torch": f"within {difference:.0e}",
        "SHA-256": f"`{Model(out).sha256}`",
        **{f"`{name}`": f"{low:g} to {high:g}" for name, (low, high) in trained.metadata.trained_for.items()},
    }
    rows = "".join(f"| {name} | {value} |\n" for name, value in facts.items())
    card = f"# {out.name}\n\n{trained.description}.\n\n| | |\n| --- | --- |\n{rows}"
    out.with_suffix(".md").write_text(card, encoding="utf-8")
    if trained.curve:
        with out.with_suffix(".curve.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(trained.curve[0])
            writer.writerows([f"{value:.7g}" for value in figures.values()] for figures in trained.curve)
