"""QGroundControl's .plan files. Whatever cannot be flown as written is refused by name, all of it at once."""

from __future__ import annotations

import json
import math
from typing import Any, Iterator

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.safety.messages import Zone
from dronerl_tools.missions.route import Axes, Route

WAYPOINT, LAND, RETURN, TAKEOFF, CHANGE_SPEED = 16, 21, 20, 22, 178  # MAV_CMD
ABOVE_HOME = (3, 6)  # MAV_FRAME_GLOBAL_RELATIVE_ALT and its _INT twin
ARDUPILOT = 3  # MAV_AUTOPILOT
MAX_FENCE_CORNERS = 500
MAX_LISTED = 12


def parse_plan(text: str) -> Route:
    try:
        plan = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError("nested too deeply to be a plan") from None
    if not isinstance(plan, dict) or plan.get("fileType") != "Plan":
        raise InputError('not a QGroundControl plan: its fileType is not "Plan"')
    mission = _field(plan, "mission", dict, "the plan")
    _check_version(plan, 1, "the plan")
    _check_version(mission, 2, "mission")
    reader = _ItemReader(mission)
    refusals = []
    for label, item in _simple_items(_field(mission, "items", list, "mission")):
        try:
            reader.read(label, item)
        except InputError as error:
            refusals.append(str(error))
    if refusals:
        more = [f"and {len(refusals) - MAX_LISTED} more"] if len(refusals) > MAX_LISTED else []
        raise InputError("\n  ".join(["cannot be flown as written:", *refusals[:MAX_LISTED], *more]))
    home = mission.get("plannedHomePosition")
    return Route(
        Axes.GLOBE,
        np.array(reader.points).reshape(-1, 3),
        np.array(reader.speeds),
        tuple(reader.labels),
        tuple(_zones(_field(plan, "geoFence", dict, "the plan", {}))),
        None if home is None else _coordinate(home, "plannedHomePosition"),
    )


class _ItemReader:
    def __init__(self, mission: dict) -> None:
        self.points: list[tuple[float, float, float]] = []
        self.speeds: list[float] = []
        self.labels: list[str] = []
        self._ardupilot = mission.get("firmwareType") == ARDUPILOT
        self._speed = self._usual_speed = _number(mission.get("hoverSpeed", 0.0), "hoverSpeed")

    def read(self, label: str, item: dict) -> None:
        if item.get("type") == "ComplexItem":
            raise InputError(f"{label}: a {item.get('complexItemType')} is not supported")
        command = _field(item, "command", int, label)
        if command not in (WAYPOINT, TAKEOFF, CHANGE_SPEED):
            advice = "; end with a waypoint, and let the pilot land" if command in (LAND, RETURN) else ""
            raise InputError(f"{label}: {_mavlink_name('MAV_CMD', command)} is not supported{advice}")
        written = _field(item, "params", list, label)
        if len(written) != 7:
            raise InputError(f"{label}: params must hold 7 values, not {len(written)}")
        params = [math.nan if value is None else _number(value, f"{label}: a parameter") for value in written]
        if not _field(item, "autoContinue", bool, label, True):
            raise InputError(f"{label}: waiting for the operator (autoContinue false) is not supported")
        if command == CHANGE_SPEED:
            self._change_speed(label, params)
        else:
            self._add_point(label, command, _field(item, "frame", int, label), params)

    def _change_speed(self, label: str, params: list[float]) -> None:
        kind, speed, _, relative = params[:4]
        if kind not in (0, 1) or relative > 0:
            raise InputError(f"{label}: MAV_CMD_DO_CHANGE_SPEED is supported only for an absolute ground speed")
        if speed > 0:
            self._speed = speed
        elif speed == -2:
            self._speed = self._usual_speed
        elif speed != -1:  # no change
            raise InputError(f"{label}: MAV_CMD_DO_CHANGE_SPEED to {speed:g} m/s cannot be flown")

    def _add_point(self, label: str, command: int, frame: int, params: list[float]) -> None:
        hold, _, pass_radius, yaw, latitude, longitude, altitude = params
        if frame not in ABOVE_HOME:
            name = _mavlink_name("MAV_FRAME", frame)
            raise InputError(f'{label}: the altitude frame {name} is not supported; choose "Relative To Launch"')
        if command == WAYPOINT and hold > 0:
            raise InputError(f"{label}: a hold of {hold:g} s is not supported")
        if command == WAYPOINT and abs(pass_radius) > 0:
            raise InputError(f"{label}: a pass radius is not supported")
        # ArduPilot's plans hold 0 where PX4's hold no heading at all.
        if not math.isnan(yaw) and not (self._ardupilot and yaw == 0):
            raise InputError(f"{label}: a set heading ({yaw:g}°) is not supported; the camera must face the way flown")
        nowhere = math.isnan(latitude + longitude) or latitude == longitude == 0
        if math.isnan(altitude) or (nowhere and command == WAYPOINT):
            raise InputError(f"{label}: it needs a latitude, a longitude and an altitude")
        if command == TAKEOFF and self.points:
            raise InputError(f"{label}: MAV_CMD_NAV_TAKEOFF is supported only as the first point")
        if command == TAKEOFF and (nowhere or self._ardupilot):
            latitude = longitude = math.nan
        self.points.append((latitude, longitude, altitude))
        self.speeds.append(self._speed)
        self.labels.append(label)


def _simple_items(items: list) -> Iterator[tuple[str, dict]]:
    """A survey or a corridor scan carries the simple items that it stands for."""
    for number, item in enumerate(items, 1):
        label = f"item {number}"
        kind = _field(item, "type", str, label)
        if kind == "ComplexItem" and "TransectStyleComplexItem" in item:
            for part, inner in enumerate(_field(item["TransectStyleComplexItem"], "Items", list, label), 1):
                _field(inner, "type", str, label)
                yield f"{label}.{part}", inner
        else:
            yield label, item


def _zones(fence: dict) -> Iterator[Zone]:
    if fence.get("polygon"):
        raise InputError("geoFence is in the old version 1 form; open and save the plan in a current QGroundControl")
    corners = 0
    for number, shape in enumerate(_field(fence, "polygons", list, "geoFence", []), 1):
        label = f"fence polygon {number}"
        vertices = [_coordinate(vertex, label) for vertex in _field(shape, "polygon", list, label)]
        corners += len(vertices)
        if len(vertices) < 3 or corners > MAX_FENCE_CORNERS:
            raise InputError(f"{label}: a polygon needs 3 corners, and a fence may have {MAX_FENCE_CORNERS} in all")
        _check_version(shape, 1, label)
        yield Zone(not _field(shape, "inclusion", bool, label), np.array(vertices))
    for number, shape in enumerate(_field(fence, "circles", list, "geoFence", []), 1):
        label = f"fence circle {number}"
        circle = _field(shape, "circle", dict, label)
        if shape.get("homeCentered"):
            raise InputError(f"{label}: a circle centred on home is not supported; set fence.radius at launch")
        _check_version(shape, 1, label)
        radius = _number(circle.get("radius"), f"{label}: the radius")
        if radius <= 0:
            raise InputError(f"{label}: the radius must be positive")
        centre = _coordinate(circle.get("center"), label)
        yield Zone(not _field(shape, "inclusion", bool, label), np.array([centre]), radius)


def _field(parent: Any, key: str, kind: type, label: str, default: Any = None) -> Any:
    value = parent.get(key, default) if isinstance(parent, dict) else None
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if type(value) is not kind:
        raise InputError(
            f"{label}: {key} is " + ("missing" if value is None else f"{str(value)[:40]!r}, which is invalid")
        )
    return value


def _check_version(part: dict, newest: int, label: str) -> None:
    if _field(part, "version", int, label, newest) > newest:
        raise InputError(f"{label} is version {part['version']}, and the newest that dronerl reads is {newest}")


def _number(value: Any, label: str) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e12:
        raise InputError(f"{label} must be a number, not {str(value)[:40]!r}")
    return float(value)


def _coordinate(pair: Any, label: str) -> tuple[float, float]:
    if isinstance(pair, list) and len(pair) >= 2:
        latitude, longitude = _number(pair[0], f"{label}: a latitude"), _number(pair[1], f"{label}: a longitude")
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    raise InputError(f"{label}: {str(pair)[:60]} is no latitude and longitude")


def _mavlink_name(enumeration: str, value: int) -> str:
    from pymavlink.dialects.v20.ardupilotmega import enums  # slow to load, and needed only for a refusal

    entry = enums[enumeration].get(value)
    return f"{entry.name} ({value})" if entry else f"{enumeration} {value}"
