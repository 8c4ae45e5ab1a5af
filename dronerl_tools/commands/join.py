"""`dronerl join`: the pretrained backbone and the shipped head, as one model that flies offline."""

from __future__ import annotations

import argparse
from pathlib import Path

from dronerl_tools.common.outputs import check_new_model, writing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the ONNX file; its card goes beside it")
    add_backbone_argument(parser)


def add_backbone_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--backbone", type=Path, metavar="DIR", help="holds the monocular backbone's weights (default: download them)"
    )


def run(arguments: argparse.Namespace) -> int:
    from dronerl_learn.backbone import Backbone
    from dronerl_learn.monocular.shipping import join_shipped

    out: Path = arguments.out
    check_new_model(out)
    backbone = Backbone.pretrained(arguments.backbone)
    with writing(out):
        join_shipped(backbone, out)
    print(f"Wrote {out} and its card. Fly it first with shadow:=true.")
    return 0
