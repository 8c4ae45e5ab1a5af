"""GeoJSON (RFC 7946): a line or points, whose properties are read as a table's columns are."""

from __future__ import annotations

import re
from typing import Any, Dict, Iterator, Tuple

from dronerl_core.common.errors import InputError
from dronerl_core.common.tables import Sheet, names_and_units
from dronerl_tools.missions.formats import table
from dronerl_tools.missions.formats.containers import member, number, place
from dronerl_tools.missions.formats.shapes import Shapes
from dronerl_tools.missions.items import MissionPlan
from dronerl_tools.missions.options import Options

Vertex = Tuple[Any, Dict[str, Any]]  # its coordinates, and its feature's properties
WGS84 = re.compile(r".*(CRS84h?|:4326|:4979)")
GEOMETRY = re.compile("(Multi)?(Point|LineString|Polygon)")
MAX_PROPERTIES = 200


def read(tree: dict, options: Options) -> MissionPlan:
    if tree.get("crs"):
        name = member(member(tree["crs"], "properties", dict, "crs"), "name", str, "crs")[:80]
        if not WGS84.fullmatch(name):
            raise InputError(f"its coordinates are in {name!r}; export it in WGS 84 (EPSG:4326)")
    shapes: Shapes[Vertex] = Shapes()
    features = member(tree, "features", list, "the file") if tree["type"] == "FeatureCollection" else [tree]
    for count, feature in enumerate(features, 1):
        _add(shapes, feature, f"feature {count}")
    vertices, skipped = shapes.route(options)
    return table.from_sheet(table.GLOBE, _sheet(vertices), options, skipped)


def _add(shapes: Shapes[Vertex], feature: Any, label: str) -> None:
    bare = member(feature, "type", str, label) != "Feature"
    properties = member(feature, "properties", dict, label) if feature.get("properties") else {}
    name = properties["name"] if isinstance(properties.get("name"), str) else label
    for kind, written in _geometries(feature if bare else feature.get("geometry"), label):
        if kind in ("Point", "MultiPoint"):
            shapes.points += [(point, properties) for point in ([written] if kind == "Point" else written)]
        elif kind in ("LineString", "MultiLineString"):
            for line in [written] if kind == "LineString" else written:
                if not isinstance(line, list):
                    raise InputError(f"{label}: a line must be a list of positions")
                shapes.lines.append((name, [(point, properties) for point in line]))
        else:
            shapes.areas += 1


def _geometries(geometry: Any, label: str) -> Iterator[tuple[str, list]]:
    collection = member(geometry, "type", str, f"{label}'s geometry") == "GeometryCollection"
    for part in member(geometry, "geometries", list, label) if collection else [geometry]:
        kind = member(part, "type", str, label)
        if not GEOMETRY.fullmatch(kind):
            raise InputError(f"{label}: {kind[:40]!r} is no GeoJSON feature or simple geometry")
        yield kind, member(part, "coordinates", list, label)


def _sheet(vertices: list[Vertex]) -> Sheet:
    """The geometry says where a point is, whatever its properties repeat of that."""
    table.refuse_too_many(len(vertices))
    keys = list(dict.fromkeys(key for _, properties in vertices for key in properties))
    if len(keys) > MAX_PROPERTIES:
        raise InputError(f"more than the limit of {MAX_PROPERTIES} properties")
    names, units = names_and_units(keys, table.ALIASES)
    kept = [column for column, name in enumerate(names) if name not in (*table.GLOBE, "x", "y", "z")]
    rows = []
    for count, (point, properties) in enumerate(vertices, 1):
        label = f"item {count}"
        if not isinstance(point, list) or len(point) < 2:
            raise InputError(f"{label}: a position needs a longitude and a latitude")
        z = number(point[2], f"{label}: the altitude") if point[2:] else None
        values = [*place(point[1], point[0], label), z, *(properties.get(keys[column]) for column in kept)]
        rows.append([str(value).strip() if isinstance(value, (str, float, bool)) else "" for value in values])
    return Sheet(
        [*table.GLOBE, "z", *(names[column] for column in kept)],
        ["", "", "", *(units[column] for column in kept)],
        rows,
        list(range(1, len(rows) + 1)),
        noun="item",
    )
