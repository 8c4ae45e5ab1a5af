"""The frozen layers: the start of MobileNetV3-Small, pretrained on ImageNet, as an ONNX graph. It needs no torch."""

from __future__ import annotations

import contextlib
import hashlib
from pathlib import Path
from typing import Any, Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import FINE_COLOUR
from dronerl_core.common.tables import read_bytes
from dronerl_core.policy.model import IR_VERSION, MAX_BYTES, OPSET

REPOSITORY, FILE = "timm/mobilenetv3_small_100.lamb_in1k", "model.safetensors"
SHA256 = "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"
CREDIT = f"`{REPOSITORY}`: MobileNetV3 (Howard and others, 2019), trained on ImageNet-1k for timm; Apache-2.0"
WHAT_TO_FETCH = f"fetch {FILE} from https://huggingface.co/{REPOSITORY}, and name its folder with --backbone"

COLOUR, FEATURES = "colour", "features"  # the graph's input and output
MEAN, SIGMA = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's colours
OVERLAP = 8  # pixels past the middle that each half also sees, so that a trunk dead ahead is whole in both
FINE, COARSE = (9, 6, 24), (5, 3, 48)  # columns, rows and channels of a half's features, at strides 8 and 16
WIDTH = int(np.prod(FINE) + np.prod(COARSE))


class Backbone:
    """Takes images, and gives the features of each one's right half and of its mirrored left half.

    Mirroring an image only swaps the two, which lets a policy be exactly symmetric for the price of one pass.
    """

    def __init__(self, graph: onnx.ModelProto) -> None:
        self.graph = graph
        self._session: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Backbone, (self.graph,)  # A session can be neither copied nor pickled.

    @classmethod
    def pretrained(cls, folder: Path | None = None) -> Backbone:
        """From that folder, or else from the hub or its cache."""
        from safetensors.numpy import load

        path = _downloaded() if folder is None else folder / FILE if folder.is_dir() else folder
        if not path.is_file():
            raise InputError(f"{path} does not exist: {WHAT_TO_FETCH}")
        content = read_bytes(path, MAX_BYTES)
        if hashlib.sha256(content).hexdigest() != SHA256:
            raise InputError(f"{path} is damaged, or holds another network's weights: {WHAT_TO_FETCH}")
        return cls(_GraphBuilder(load(content)).mobilenet())

    @classmethod
    def inside(cls, joined: Path) -> Backbone:
        return cls(part_of(joined, COLOUR, FEATURES))

    def features(self, images: np.ndarray) -> np.ndarray:
        """A row for each image."""
        import onnxruntime

        if self._session is None:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            self._session = onnxruntime.InferenceSession(
                self.graph.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        rows = images.reshape(len(images), -1)
        batches = (rows[first : first + 16].astype(np.float32) for first in range(0, len(rows), 16))  # fits the cache
        return np.concatenate([self._session.run(None, {COLOUR: batch})[0] for batch in batches])

    def joined(self, head: onnx.ModelProto) -> onnx.ModelProto:
        """One graph from colour to the head's output, with the head's metadata."""
        return onnx.compose.merge_models(self.graph, head, [(FEATURES, FEATURES)], name="monocular")


def part_of(joined: Path, first: str, last: str) -> onnx.ModelProto:
    """The layers of a joined model between two of its tensors."""
    try:
        model = onnx.shape_inference.infer_shapes(onnx.load(joined, format="protobuf"))
        part = onnx.utils.Extractor(model).extract_model([first], [last])
    except (KeyError, ValueError):
        raise InputError(f"{joined} is not built on the pretrained backbone") from None
    del part.graph.value_info[:]
    return part


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    with contextlib.suppress(OSError):  # Only one file has the right digest, so a cached copy needs no asking.
        return Path(hf_hub_download(REPOSITORY, FILE, local_files_only=True))
    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # The client, its HTTP library and the disk share no narrower base.
        raise InputError(f"the backbone cannot be downloaded ({type(error).__name__}): {WHAT_TO_FETCH}") from None


class _GraphBuilder:
    """Takes weights by timm's names. Each method adds nodes, and gives the name of their output."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def mobilenet(self) -> onnx.ModelProto:
        x = self._node("HardSwish", self._convolution(self._halves(), "conv_stem", "bn1", 2))
        x = self._node("Relu", self._convolution(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 2))
        x = self._convolution(self._excited(x, "blocks.0.0.se"), "blocks.0.0.conv_pw", "blocks.0.0.bn2")
        x = fine = self._block(self._block(x, "1.0", "Relu", 2), "1.1", "Relu")
        for name in ("2.0", "2.1", "2.2", "3.0", "3.1"):
            x = self._block(x, name, "HardSwish", 2 if name == "2.0" else 1)
        stages = [self._node("Flatten", self._node("Transpose", each, perm=(0, 3, 2, 1))) for each in (fine, x)]
        self._node("Reshape", self._node("Concat", *stages, axis=1), np.array([-1, 2 * WIDTH]))
        self._nodes[-1].output[0] = FEATURES
        colour, features = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])]
            for name, width in ((COLOUR, 3 * int(np.prod(FINE_COLOUR))), (FEATURES, 2 * WIDTH))
        )
        graph = helper.make_graph(self._nodes, "backbone", colour, features, self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)

    def _halves(self) -> str:
        width, height = FINE_COLOUR
        outward = np.arange(width // 2 - OVERLAP, width)
        x = self._node("Reshape", COLOUR, np.array([-1, height, width, 3]))
        x = self._node("Gather", x, np.stack([outward, width - 1 - outward]), axis=2)
        x = self._node(
            "Reshape", self._node("Transpose", x, perm=(0, 2, 4, 1, 3)), np.array([-1, 3, height, len(outward)])
        )
        mean, sigma = (255 * np.array(each, np.float32).reshape(3, 1, 1) for each in (MEAN, SIGMA))
        return self._node("Mul", self._node("Sub", x, mean), 1 / sigma)

    def _block(self, x: str, number: str, activation: str, stride: int = 1) -> str:
        """An inverted residual. The first of a stage changes the shape, and so has no shortcut."""
        name = f"blocks.{number}"
        y = self._node(activation, self._convolution(x, f"{name}.conv_pw", f"{name}.bn1"))
        y = self._node(activation, self._convolution(y, f"{name}.conv_dw", f"{name}.bn2", stride))
        if f"{name}.se.conv_reduce.weight" in self._weights:
            y = self._excited(y, f"{name}.se")
        y = self._convolution(y, f"{name}.conv_pwl", f"{name}.bn3")
        return y if number.endswith(".0") else self._node("Add", x, y)

    def _excited(self, x: str, name: str) -> str:
        reduce, expand = (
            [self._weights[f"{name}.conv_{layer}.{part}"] for part in ("weight", "bias")]
            for layer in ("reduce", "expand")
        )
        squeezed = self._node("Relu", self._node("Conv", self._node("GlobalAveragePool", x), *reduce))
        return self._node("Mul", x, self._node("HardSigmoid", self._node("Conv", squeezed, *expand), alpha=1 / 6))

    def _convolution(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        """With its batch normalisation folded in."""
        kernel = self._weights[f"{name}.weight"]
        gain, bias, mean, variance = (
            self._weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + np.float32(1e-5))
        shape = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
        group = len(kernel) if name.endswith("_dw") else 1
        return self._node("Conv", x, kernel * gain[:, None, None, None], bias - mean * gain, group=group, **shape)

    def _node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output = f"backbone.{len(self._nodes)}"
        names = [each if isinstance(each, str) else f"{output}.{index}" for index, each in enumerate(inputs)]
        self._constants += [
            numpy_helper.from_array(a, name) for a, name in zip(inputs, names) if not isinstance(a, str)
        ]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output
