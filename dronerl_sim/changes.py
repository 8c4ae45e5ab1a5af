"""Changing a record of faults by the names of its fields, as a test or a JSON message does."""

from __future__ import annotations

import dataclasses
from numbers import Integral, Real
from typing import Any, Mapping

from dronerl_core.common.errors import InputError


def changed(record: Any, values: Mapping[str, Any]) -> Any:
    """A copy of a dataclass, with values that must be of the same kinds as its defaults."""
    defaults = dataclasses.asdict(type(record)())
    for name, value in values.items():
        if name not in defaults:
            raise InputError(f"there is no key {name!r}; the keys are {', '.join(defaults)}")
        if _kind(value) != _kind(defaults[name]) and (_kind(value), _kind(defaults[name])) != (_WHOLE, _NUMBER):
            raise InputError(f"{name} must be {_kind(defaults[name])}, not {value!r}")
    return dataclasses.replace(record, **values)


_WHOLE, _NUMBER = "a whole number", "a number"


def _kind(value: Any) -> str:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, Real):
        return _WHOLE if isinstance(value, Integral) else _NUMBER
    if isinstance(value, (list, tuple)) and all(isinstance(item, Real) for item in value):
        return f"a list of {len(value)} numbers"
    return "something else"
