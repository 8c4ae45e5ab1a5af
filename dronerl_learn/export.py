"""From a torch network to a checked ONNX file, and back."""

from __future__ import annotations

import copy
import io
import warnings
from pathlib import Path
from typing import Callable, Container, Dict

import numpy as np
import onnx
import torch

from dronerl_core.common.errors import InputError
from dronerl_core.policy.model import IR_VERSION, METADATA_KEY, OPSET, Metadata, Model
from dronerl_learn.backbone import COLOUR, FEATURES, Backbone

Stored = Dict[str, torch.Tensor]


def export(
    network: torch.nn.Module,
    samples: dict[str, np.ndarray],
    metadata: Metadata,
    path: Path,
    tolerance: float = 1e-3,
    backbone: Backbone | None = None,
) -> float:
    """Writes the file only if the onboard loader takes it and it agrees with torch. Returns how closely.

    With a backbone, the samples are its inputs, and the network is the head that follows it.
    """
    network = copy.deepcopy(network).cpu().eval()
    fed = {FEATURES: backbone.features(samples[COLOUR])} if backbone else samples
    inputs = tuple(torch.from_numpy(sample) for sample in fed.values())
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracing exporter is deprecated, but its successor starts at opset 18.
        batched = {name: {0: "batch"} for name in (*fed, "command")}
        torch.onnx.export(
            network,
            inputs,
            buffer,
            input_names=list(fed),
            output_names=["command"],
            dynamic_axes=batched,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    model.ir_version = IR_VERSION
    onnx.helper.set_model_props(model, {METADATA_KEY: metadata.to_json()})
    model = backbone.joined(model) if backbone else model
    onnx.checker.check_model(model)

    unchecked = path.with_name(path.name + ".unchecked")
    onnx.save_model(model, unchecked, format="protobuf")
    with torch.no_grad():
        difference = float(np.abs(Model(unchecked).run(samples) - network(*inputs).numpy()).max())
    if not difference <= tolerance:
        raise RuntimeError(f"the export, kept as {unchecked}, differs from the trained network by {difference:g}")
    unchecked.replace(path)
    return difference


def load_weights(
    network: torch.nn.Module, path: Path, fixed: Container[str] = (), migrated: Callable[[Stored], Stored] = dict
) -> None:
    """Except for the `fixed` ones, which the network keeps."""
    Model(path)  # Refuses anything that could not fly.
    tensors = onnx.load(path, format="protobuf").graph.initializer
    stored = migrated({each.name: torch.from_numpy(onnx.numpy_helper.to_array(each).copy()) for each in tensors})
    shapes = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items() if name not in fixed}
    if any(name not in stored or stored[name].shape != shape for name, shape in shapes.items()):
        raise InputError(f"{path} is not a network of this shape, so it cannot be fine-tuned")
    network.load_state_dict({name: stored[name] for name in shapes}, strict=False)
