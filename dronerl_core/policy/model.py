"""A model is one ONNX file whose metadata says what it needs and what it was trained for."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Intrinsics
from dronerl_core.common.resources import share_path
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.adapters import ADAPTERS, PolicyAdapter

FORMAT_VERSION = 1
METADATA_KEY = "dronerl"
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "tensorrt": "TensorrtExecutionProvider"}


@dataclass(frozen=True)
class Metadata:
    inputs: dict[str, int]  # name and width
    trained_for: dict[str, list[float]]  # a parameter's name, and the least and greatest value seen in training
    rate_hz: list[float]
    format_version: int = FORMAT_VERSION
    lessons: dict[str, Any] = dataclasses.field(default_factory=dict)  # what a monocular model learned from

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    def mismatches(self, settings: Settings) -> list[str]:
        values = settings.values()
        # A lower speed than any in training is flown by scaling the slowest down.
        return [
            f"{name} is {values[name]:g}, but it was trained for {low:g} to {high:g}"
            for name, (low, high) in self.trained_for.items()
            if values[name] > high + 1e-9 or (values[name] < low - 1e-9 and name != "flight.speed")
        ]

    def camera_mismatch(self, intrinsics: Intrinsics) -> str:
        across = intrinsics.view_across
        low, high = self.trained_for["camera.view_across"]
        if low - 1 <= across <= high + 1:
            return ""
        return f"the camera sees {across:.0f} degrees across, but the model was trained for {low:g} to {high:g}"


def find_model(name: str) -> Path:
    shipped = {path.stem: path for path in share_path("models").glob("*.onnx")}
    path = shipped.get(name, Path(name).expanduser())
    if not path.is_file():
        raise InputError(f"model {name!r} is neither a file nor one of {', '.join([*sorted(shipped), 'straight'])}")
    return path


class Model:
    """Runs on exactly the provider asked for, or refuses."""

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
        content = path.read_bytes()
        self.sha256 = hashlib.sha256(content).hexdigest()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # Waking a thread takes longer than a run.
        try:
            self._session = onnxruntime.InferenceSession(content, options, [(wanted, self._provider_options(provider))])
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
            written = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            version = written["format_version"]
            metadata = Metadata(**written) if version == FORMAT_VERSION else None
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{self.path} has no dronerl metadata: make it with `dronerl train`") from None
        if metadata is None:
            raise InputError(f"{self.path} is in model format {version}; this release reads format {FORMAT_VERSION}")
        return metadata

    def _adapter(self) -> type[PolicyAdapter]:
        actual = {each.name: each.shape[-1] for each in self._session.get_inputs()}
        for adapter in ADAPTERS:
            if self.metadata.inputs == actual == adapter.INPUTS:
                return adapter
        built = " or ".join(str(adapter.INPUTS) for adapter in ADAPTERS)
        raise InputError(f"{self.path} takes inputs {actual}, but the policy builds {built}")
