"""Maps hold points, lines and areas, and do not say which is the route. KML, GPX and GeoJSON share the rule."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Generic, Sequence, TypeVar

from dronerl_core.common.errors import InputError
from dronerl_tools.missions.options import Options

T = TypeVar("T")
MAX_NAMED = 8


@dataclass
class Shapes(Generic[T]):
    """Takes what a map holds, and gives the route: its one line, or else its points in order."""

    points: list[T] = field(default_factory=list)
    lines: list[tuple[str, list[T]]] = field(default_factory=list)  # each with its name
    areas: int = 0

    def route(self, options: Options) -> tuple[list[T], tuple[str, ...]]:
        """And what is left out."""
        skipped = [f"{self.areas} area(s), neither surveyed nor used as a fence"] if self.areas else []
        lines = [(name, points) for name, points in self.lines if points]
        if not (lines or self.points):
            area = "; an area is not a route: plan a survey of it in a ground station" if self.areas else ""
            raise InputError(f"there is no line and no point in it{area}")
        routes = [*lines, ("the separate points", self.points)] if self.points else lines
        if len(lines) == 1 and options.route is None:
            index = 0
        else:
            index = chosen([f"{name[:40]!r} ({len(points)} points)" for name, points in routes], options)
        others = [f"{name[:40]!r} (--route {count})" for count, (name, _) in enumerate(routes, 1) if count != index + 1]
        return routes[index][1], (*skipped, *([_some(others)] if others else []))


def chosen(routes: Sequence[str], options: Options) -> int:
    """The index of the only one, or of the one that --route names."""
    if options.route is None and len(routes) == 1:
        return 0
    if options.route is not None and 1 <= options.route <= len(routes):
        return options.route - 1
    listed = _some([f"{count} is {name}" for count, name in enumerate(routes, 1)])
    raise InputError(f"it holds {len(routes)} route(s); choose one with --route N: {listed}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else "")
