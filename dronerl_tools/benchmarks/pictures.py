"""Real pictures with measured depth: how often a monocular model steers to the side that the depth shows as freer."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.policy.adapters import MonocularAdapter
from dronerl_core.policy.model import Model, find_model
from dronerl_learn.backbone import Backbone
from dronerl_learn.monocular.shipping import join_shipped
from dronerl_sim.tasks.monocular.freer_side import NEITHER, freer_side
from dronerl_tools.benchmarks.options import DEFAULT_MODEL, Options, percent, print_header, print_row

FOLDER, DEPTH = "colour_depth", ".depth.png"  # in the outside data: SET/NAME.jpg, and its depth in millimetres
FIRM = 0.1  # m/s


def run(options: Options) -> dict[str, Any]:
    sets = _labelled(options.data)
    sets["all"] = [picture for pictures in sets.values() for picture in pictures]
    own = {"pretrained": _joined(options)} if options.model == DEFAULT_MODEL else {options.model: _named(options.model)}
    print("Share steered to the freer side. Each picture counts twice: as taken, and mirrored.\n")
    print_header("Model", "Set", "Pictures", "Freer side", f"And at {FIRM} m/s or more", "Same way when mirrored")
    figures: dict[str, Any] = {}
    for name, model in {"monocular": _named("monocular"), **own}.items():
        for place, pictures in sets.items():
            shares = figures.setdefault(name, {})[place] = _scored(model, pictures)
            print_row([name, place, len(pictures), *(f"{percent(share)} %" for share in shares.values())])
    return {"pictures": {place: len(pictures) for place, pictures in sets.items()}, "models": figures}


def _labelled(data: Path | None) -> dict[str, list[tuple[np.ndarray, int]]]:
    sets: dict[str, list[tuple[np.ndarray, int]]] = {}
    for path in sorted(data.glob(f"{FOLDER}/*/*{DEPTH}")) if data else ():
        colour = path.with_name(path.name.replace(DEPTH, ".jpg"))
        millimetres, picture = cv2.imread(str(path), cv2.IMREAD_UNCHANGED), cv2.imread(str(colour))
        if millimetres is None or millimetres.dtype != np.uint16 or millimetres.ndim != 2:
            raise InputError(f"{path} is not a 16-bit image of millimetres")
        if picture is None:
            raise InputError(f"{colour} is missing or damaged")
        side = freer_side(millimetres / 1000)
        if side != NEITHER:
            sets.setdefault(path.parent.name, []).append((cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), side))
    if not sets:
        raise InputError(
            f"this needs {FOLDER}/SET/NAME.jpg and NAME{DEPTH} with an obstacle on one side, "
            "which are not ours to ship: name their folder with --data (docs/benchmarks.md)"
        )
    return sets


def _named(name: str) -> Model:
    model = Model(find_model(name))
    if not model.adapter.COLOUR_SIZE:
        raise InputError(f"{name} does not fly by colour")
    return model


def _joined(options: Options) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        join_shipped(Backbone.pretrained(options.backbone), Path(folder, "joined.onnx"))
        return Model(Path(folder, "joined.onnx"))


def _scored(model: Model, pictures: list[tuple[np.ndarray, int]]) -> dict[str, float]:
    """Mirroring leaves a model that favours one side with half marks, whichever side a set favours."""
    assert issubclass(model.adapter, MonocularAdapter)
    inputs_of = model.adapter.inputs_of
    lefts = np.array([model.run(inputs_of([image, cv2.flip(image, 1)]))[:, 1] for image, _ in pictures])
    freer = lefts * np.array([(side, -side) for _, side in pictures])
    return {
        "freer": float((freer > 0).mean()),
        "firmly": float((freer >= FIRM).mean()),
        "same_when_mirrored": float((lefts.prod(axis=1) > 0).mean()),
    }
