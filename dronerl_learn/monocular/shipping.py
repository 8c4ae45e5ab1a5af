"""The project holds only layers that it trained: a model ships as its head, and the user joins that to the backbone."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

import onnx

from dronerl_core.common.resources import share_path
from dronerl_learn.backbone import FEATURES, Backbone, part_of

HEAD = "monocular-pretrained.head"  # ONNX too, but named so that it is not offered for flight


def join_shipped(backbone: Backbone, out: Path) -> None:
    head = share_path("models") / HEAD
    _write(backbone.joined(onnx.load(head, format="protobuf")), head, out)


def write_head(joined: Path, out: Path) -> None:
    """A trained model's own layers and metadata, with nothing of the backbone."""
    head = part_of(joined, FEATURES, "command")
    head.metadata_props.extend(onnx.load(joined, format="protobuf").metadata_props)
    _write(head, joined, out)


def _write(model: onnx.ModelProto, origin: Path, out: Path) -> None:
    """With its origin's card, under its own name and digest."""
    content = model.SerializeToString()
    _, _, card = origin.with_suffix(".md").read_text(encoding="utf-8").partition("\n")
    card = re.sub(r"(?<=SHA-256 \| `)\w+", hashlib.sha256(content).hexdigest(), card)
    out.write_bytes(content)
    out.with_suffix(".md").write_text(f"# {out.name}\n{card}", encoding="utf-8")
