"""What flies, as plain functions and classes: no ROS, no simulator, no torch. `Stack` is all of it in one object."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dronerl_core.stack import Stack

__all__ = ["Stack", "__version__"]
__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    if name != "Stack":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dronerl_core.stack import Stack  # It loads Numba and ONNX Runtime, which `--help` and the bridge never need.

    return Stack
