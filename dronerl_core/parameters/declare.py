"""How a parameter is declared and checked."""

from __future__ import annotations

import dataclasses
import difflib
import re
import reprlib
from typing import Any, Iterable, Mapping, Sequence, TypeVar

from dronerl_core.common.errors import InputError

LARGEST = 1e15  # where no range is declared; whole numbers up to this survive as floats

T = TypeVar("T")
S = TypeVar("S", bound="Section")


def parameter(
    default: T,
    description: str,
    unit: str = "",
    within: tuple[float, float] | None = None,
    choices: Sequence[str] = (),
) -> T:
    """A field of a `Section`. The default fixes the type: bool, int, float, str, or a tuple of floats."""
    metadata = {"description": description, "unit": unit, "within": within, "choices": tuple(choices)}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Section:
    """A group of parameters, checked whenever one is made. Extend `__post_init__` for rules that span several."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    def updated(self: S, values: Mapping[str, Any]) -> S:
        refuse_unknown(values, [field.name for field in dataclasses.fields(self)])
        return dataclasses.replace(self, **values)


def refuse_unknown(names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            alike = difflib.get_close_matches(name, known, n=1)
            raise InputError(f"{name} is not a parameter" + (f"; did you mean {alike[0]}?" if alike else ""))


def _checked(field: dataclasses.Field, value: Any) -> Any:
    kind: type = type(field.default)
    if kind is bool:
        if not isinstance(value, bool):
            raise InputError(f"{field.name} must be true or false, not {reprlib.repr(value)}")
        return value
    if kind is str:
        return _checked_text(field, value)
    if kind is tuple:
        if isinstance(value, (str, dict)) or not isinstance(value, Iterable):
            raise InputError(f"{field.name} must be a list of numbers, not {reprlib.repr(value)}")
        return tuple(_checked_number(field, item) for item in value)
    number = _checked_number(field, value)
    if kind is int and not number.is_integer():
        raise InputError(f"{field.name} must be a whole number, not {reprlib.repr(value)}")
    return kind(number)


def _checked_text(field: dataclasses.Field, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{field.name} must be text, not {reprlib.repr(value)}")
    if re.search("[\0-\x1f]", value):
        hint = "; in double quotes, a backslash starts an escape"
        raise InputError(f"{field.name} holds a control character: {reprlib.repr(value)}{hint}")
    choices = field.metadata["choices"]
    if not choices:
        return value
    for choice in choices:
        if choice.lower() == value.lower():
            return str(choice)
    raise InputError(f"{field.name} must be one of {', '.join(choices)}, not {reprlib.repr(value)}")


def _checked_number(field: dataclasses.Field, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or value != value:
        raise InputError(f"{field.name} must be a number, written with a decimal point, not {reprlib.repr(value)}")
    low, high = field.metadata["within"] or (-LARGEST, LARGEST)
    if not low <= value <= high:
        span = f"{low:g} and {high:g} {field.metadata['unit']}".rstrip()
        given = f"{value:g}" if abs(value) < 1e300 else "a number of over 300 digits"
        raise InputError(f"{field.name} must be between {span}, not {given}")
    return float(value)
