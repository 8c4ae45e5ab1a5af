"""Numba as this project uses it: cached on disk, and never stale."""

from __future__ import annotations

import hashlib
import inspect
from pathlib import Path
from typing import Any, Callable

import numba


def jit(function: Callable[..., Any]) -> Any:
    """Compile with fast maths, which assumes that no value is NaN or infinite."""
    return _compile(function, fastmath=True)


def strict_jit(function: Callable[..., Any]) -> Any:
    """Compile with IEEE rules, for code that must tell NaN and infinities apart."""
    return _compile(function, fastmath=False)


def _compile(function: Callable[..., Any], fastmath: bool) -> Any:
    # Numba notices changes only in a kernel's own file. It names the cache after the function: add the callees.
    digest = hashlib.sha256()
    for name in function.__code__.co_names:
        callee = getattr(function.__globals__.get(name), "py_func", None)
        if callee is not None:
            digest.update(callee.__qualname__.encode() + Path(inspect.getfile(callee)).read_bytes())
    function.__qualname__ += "_" + digest.hexdigest()[:8]
    return numba.njit(function, cache=True, fastmath=fastmath, error_model="numpy")
