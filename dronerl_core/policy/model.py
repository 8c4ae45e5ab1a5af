"""A model is one ONNX file whose metadata says what it needs and what it was trained for."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import os
import reprlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Intrinsics
from dronerl_core.common.resources import share_path
from dronerl_core.common.tables import read_bytes
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.adapters import ADAPTERS, PolicyAdapter

FORMAT_VERSION = 1
OPSET, IR_VERSION = 17, 8  # the newest that ONNX Runtime 1.16, a Xavier's, is sure to read
METADATA_KEY = "dronerl"
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "tensorrt": "TensorrtExecutionProvider"}
COMMAND_WIDTH = 4  # forward, left and up velocity, and yaw rate
MAX_BYTES = 200_000_000
NEEDED_SPANS = ("airframe.radius", "camera.view_across", "flight.speed")
# How the aircraft answers a command never refuses a model: the policy adapter allows for it.
RESPONSE = tuple(
    f"airframe.{name}"
    for name in ("delay", "lag", "acceleration", "vertical_acceleration", "jerk", "vertical_speed", "yaw_rate")
)


@dataclass(frozen=True)
class Metadata:
    """What a model's file says of itself, and whether that suits a flight."""

    inputs: dict[str, int]  # name and width
    trained_for: dict[str, list[float]]  # a parameter's name, and the least and greatest value seen in training
    rate_hz: list[float]  # likewise
    format_version: int = FORMAT_VERSION
    lessons: dict[str, Any] = dataclasses.field(default_factory=dict)  # the file's key for a monocular model's dataset

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Metadata:
        try:
            written = json.loads(text)
        except (ValueError, RecursionError):
            raise InputError("it is not JSON") from None
        if not isinstance(written, dict) or "format_version" not in written:
            raise InputError("it has no format_version")
        if written["format_version"] != FORMAT_VERSION:
            version = reprlib.repr(written["format_version"])
            raise InputError(f"it is in model format {version}, and this release reads format {FORMAT_VERSION}")
        _check_keys("it", written, ("inputs", "trained_for", "rate_hz"), [f.name for f in dataclasses.fields(cls)])
        metadata = cls(**written)
        numeric = [name for name, value in Settings().values().items() if type(value) in (int, float)]
        _check_keys("trained_for", metadata.trained_for, NEEDED_SPANS, numeric)
        for name, span in (*metadata.trained_for.items(), ("rate_hz", metadata.rate_hz)):
            _check_span(name, span)
        if metadata.lessons != {}:
            _check_dataset(metadata.lessons)
        return metadata

    def mismatches(self, settings: Settings) -> list[str]:
        values = settings.values()
        # A lower speed than any in training is flown by scaling the slowest down.
        return [
            f"{name} is {values[name]:g}, but it was trained for {low:g} to {high:g}"
            for name, (low, high) in self.trained_for.items()
            if name not in RESPONSE
            and (values[name] > high + 1e-9 or (values[name] < low - 1e-9 and name != "flight.speed"))
        ]

    def camera_mismatch(self, intrinsics: Intrinsics) -> str:
        across = intrinsics.view_across
        low, high = self.trained_for["camera.view_across"]
        if low - 1 <= across <= high + 1:
            return ""
        return f"the camera sees {across:.0f} degrees across, but the model was trained for {low:g} to {high:g}"


def _check_keys(label: str, written: Any, needed: Sequence[str], known: Sequence[str]) -> None:
    if not isinstance(written, dict):
        raise InputError(f"{label} is {reprlib.repr(written)}, where names with values belong")
    for name in needed:
        if name not in written:
            raise InputError(f"{label} lacks {name}")
    for name in written:
        if name not in known:
            raise InputError(f"{label} has {reprlib.repr(name)}, which this release does not know")


def _check_span(name: str, span: Any) -> None:
    numbers = isinstance(span, list) and len(span) == 2 and all(type(end) in (int, float) for end in span)
    if not (numbers and -1e9 < span[0] <= span[1] < 1e9):
        raise InputError(f"{name} is {reprlib.repr(span)}, where the least and the greatest value belong")
    if name in ("flight.speed", "rate_hz") and span[0] <= 0:
        raise InputError(f"{name} must be above zero")


def _check_dataset(described: Any) -> None:
    _check_keys("lessons", described, ("scenery", "parameters"), ("scenery", "parameters"))
    _check_keys("lessons.parameters", described["parameters"], (), list(Settings().values()))
    if not isinstance(described["scenery"], str):
        raise InputError("lessons.scenery is not a name")


def find_model(name: str) -> Path:
    shipped = {path.stem: path for path in share_path("models").glob("*.onnx")}
    path = shipped.get(name, Path(os.path.expanduser(name)))
    if not os.path.isfile(path):
        raise InputError(f"model {name!r} is neither a file nor one of {', '.join([*sorted(shipped), 'straight'])}")
    return path


@functools.lru_cache(maxsize=1)  # A batch of flights loads the same model for each.
def _session(content: bytes, provider: str, **provider_options: Any) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # Waking a thread takes longer than a run.
    return onnxruntime.InferenceSession(content, options, [(provider, provider_options)])


class Model:
    """Takes an ONNX file, keeps its session, metadata and policy adapter, and gives a command for each observation.

    It refuses a file that could not fly, and runs on exactly the provider asked for.
    """

    def __init__(self, path: Path, provider: str = "cpu") -> None:
        import onnxruntime

        wanted = PROVIDERS[provider]
        available = onnxruntime.get_available_providers()
        if wanted not in available:
            raise InputError(
                f"flight.provider is {provider}, but this ONNX Runtime has only {', '.join(available)}: "
                "install onnxruntime-gpu (docs/jetson.md) or choose cpu"
            )
        self.path = path
        content = read_bytes(path, MAX_BYTES)
        self.sha256 = hashlib.sha256(content).hexdigest()
        try:
            self._session = _session(content, wanted, **self._provider_options(provider))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"{path} is not an ONNX model that can be run here: {error}") from None
        self._session.disable_fallback()
        if self._session.get_providers()[0] != wanted:
            raise InputError(
                f"flight.provider is {provider}, but it failed to start; ONNX Runtime's log above says why"
            )
        self.provider = provider
        self.metadata = self._read_metadata()
        self.adapter = self._adapter()
        self._check_output()

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """Forward, left and up velocity and yaw rate, a row for each row of the inputs."""
        return self._session.run(None, inputs)[0]

    def _provider_options(self, provider: str) -> dict[str, Any]:
        if provider != "tensorrt":
            return {}
        import onnxruntime

        cache = Path.home() / ".cache" / "dronerl" / "tensorrt" / f"{onnxruntime.__version__}-{self.sha256[:16]}"
        cache.mkdir(parents=True, exist_ok=True)
        return {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}

    def _read_metadata(self) -> Metadata:
        try:
            return Metadata.from_json(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        except (KeyError, UnicodeDecodeError):
            raise InputError(f"{self.path} has no dronerl metadata: make it with `dronerl train`") from None
        except InputError as error:
            raise InputError(f"the metadata of {self.path} cannot be used: {error}") from None

    def _adapter(self) -> type[PolicyAdapter]:
        actual = {each.name: each.shape[-1] if each.shape else None for each in self._session.get_inputs()}
        if actual != self.metadata.inputs:
            raise InputError(
                f"{self.path} takes inputs {actual}, but its metadata says {reprlib.repr(self.metadata.inputs)}"
            )
        for adapter in ADAPTERS:
            if actual == adapter.INPUTS:
                return adapter
        built = " or ".join(str(adapter.INPUTS) for adapter in ADAPTERS)
        raise InputError(f"{self.path} takes inputs {actual}, but the policy builds {built}")

    def _check_output(self) -> None:
        """By running it once, since the shapes that a file declares need not be true."""
        blank = {name: np.zeros((1, width), np.float32) for name, width in self.adapter.INPUTS.items()}
        try:
            outputs = [np.asarray(output) for output in self._session.run(None, blank)]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"{self.path} cannot be run on one row of float32 for each input: {error}") from None
        if [(output.shape, output.dtype.kind) for output in outputs] != [((1, COMMAND_WIDTH), "f")]:
            given = " and ".join(f"{output.dtype} {list(output.shape)}" for output in outputs)
            raise InputError(
                f"{self.path} gives {given}, but a policy has one output, float32 [1, {COMMAND_WIDTH}]: "
                "forward, left and up velocity, and yaw rate"
            )
