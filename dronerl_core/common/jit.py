"""Numba as this project uses it: cached on disk, and never stale."""

from __future__ import annotations

import hashlib
import inspect
from pathlib import Path
from typing import Any, Callable

import numba
import numpy as np

_file_digests: dict[str, bytes] = {}


def jit(function: Callable[..., Any]) -> Any:
    """Compile with fast maths, which assumes that no value is NaN or infinite."""
    return _compile(function, fastmath=True)


def strict_jit(function: Callable[..., Any]) -> Any:
    """Compile with IEEE rules, for code that must tell NaN and infinities apart."""
    return _compile(function, fastmath=False)


def writeable(array: np.ndarray) -> np.ndarray:
    """An array out of a message may be read-only, which Numba would compile for anew, in flight."""
    flags = array.flags
    return array if flags.writeable and flags.c_contiguous else array.copy()


def _compile(function: Callable[..., Any], fastmath: bool) -> Any:
    # Numba notices changes only in a function's own file, yet compiles in the constants and functions that the file
    # imports. It names the cache after the function, so a digest of those goes into the name.
    digest = hashlib.sha256()
    for name, value in function.__globals__.items():
        if not name.startswith("__"):
            digest.update(_fingerprint(value, function.__module__))
    function.__qualname__ += "_" + digest.hexdigest()[:8]
    # No kernel is passed as a value, which is all that the C wrapper is for, and it is slow to compile.
    return numba.njit(function, cache=True, fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True)


def _fingerprint(value: Any, module: str) -> bytes:
    callee = getattr(value, "py_func", None)
    if callee is not None and callee.__module__ != module:
        path = inspect.getfile(callee)
        if path not in _file_digests:
            _file_digests[path] = hashlib.sha256(Path(path).read_bytes()).digest()
        return callee.__qualname__.encode() + _file_digests[path]
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, (int, float, str, tuple, np.generic)):
        return repr(value).encode()
    return repr(getattr(value, "_fields", "")).encode()  # a named tuple's fields are compiled in by their order
