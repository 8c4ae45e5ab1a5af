"""YAML as it is meant in a parameter file. YAML 1.1's own guesses would read 025 as 21, and 1:30 as 90."""

from __future__ import annotations

import re
from typing import Any

import yaml

from dronerl_core.common.errors import InputError

MAX_DEPTH = 12
MAX_VALUES = 20_000  # with aliases written out

_MERGE = "tag:yaml.org,2002:merge"
_WHOLE = re.compile(r"[-+]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse(source: str | bytes) -> Any:
    """Dicts and lists, with every value left as its text. An empty value is None."""
    try:
        return _Tree().build(yaml.compose(source, _Composer), 0)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(line + ", ".join(filter(None, [error.context, error.problem]))) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # bytes or escapes that are not characters
        raise InputError(f"{str(error).splitlines()[0]}; save it as UTF-8") from None


def interpreted(written: Any, like: Any) -> Any:
    """As the type of `like`, a parameter's default. What does not fit stays as it is, for the declaration to refuse."""
    if isinstance(written, list):
        return [interpreted(each, 0.0) for each in written]
    if isinstance(like, str) or not isinstance(written, str):
        return written
    if _WHOLE.fullmatch(written):
        return int(written)
    return float(written) if _DECIMAL.fullmatch(written) else _TRUTH.get(written.lower(), written)


class _Composer(yaml.SafeLoader):
    """Stops at once in deep nesting, which PyYAML scans in quadratic time and composes by recursion."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > MAX_DEPTH:
            raise _error(self.get_mark(), f"it is nested more than {MAX_DEPTH} deep")
        super().fetch_more_tokens()


class _Tree:
    def __init__(self) -> None:
        self._values = 0

    def build(self, node: yaml.Node | None, depth: int) -> Any:
        if node is None:
            return None
        self._values += 1
        if depth > MAX_DEPTH:
            raise _error(node.start_mark, f"it refers to itself, or is nested more than {MAX_DEPTH} deep")
        if self._values > MAX_VALUES:
            raise _error(node.start_mark, f"it holds more than {MAX_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(each, depth + 1) for each in node.value]
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _error(key.start_mark, "a name must be plain text")
            if key.value in own:  # YAML keeps the last, which would silently drop a limit.
                raise _error(key.start_mark, f"`{key.value}` is given twice")
            built = self.build(value, depth + 1)
            if key.tag != _MERGE:
                own[key.value] = built
                continue
            for other in built if isinstance(built, list) else [built]:
                if not isinstance(other, dict):
                    raise _error(key.start_mark, "`<<` merges only sections")
                merged = {**other, **merged}
        return {**merged, **own}


def _error(mark: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
