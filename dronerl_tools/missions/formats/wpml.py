"""DJI's WPML, from Pilot 2, FlightHub 2 and DJI Fly. The aircraft flies waylines.wpml; template.kml is for editing."""

from __future__ import annotations

import dataclasses
from typing import Iterator
from xml.etree.ElementTree import Element

from dronerl_core.common.errors import InputError
from dronerl_tools.missions import items
from dronerl_tools.missions.formats.containers import number, place, text_of
from dronerl_tools.missions.formats.kml import coordinates
from dronerl_tools.missions.formats.shapes import chosen
from dronerl_tools.missions.items import Axes, Datum, Item, MissionPlan, Position, WaypointItem
from dronerl_tools.missions.options import Options

DATUMS = {
    "relativeToStartPoint": Datum.HOME,
    "WGS84": Datum.ELLIPSOID,
    "EGM96": Datum.SEA_LEVEL,
    "realTimeFollowSurface": Datum.TERRAIN,
    "aboveGroundLevel": Datum.TERRAIN,
}
ENDS = ("Start", "End")
PICTURES = ("takePhoto", "orientedShoot", "accurateShoot", "panoShot")
ANCILLARY = {
    "gimbal commands": ("gimbalRotate", "gimbalEvenlyRotate", "gimbalAngleLock", "gimbalAngleUnlock"),
    "camera settings and video": (
        *("startRecord", "stopRecord", "focus", "zoom", "customDirName", "setFocusType", "recordPointCloud"),
        "startContinuousShooting",  # unless its group has an interval, as in a mapping mission
    ),
}


def read(root: Element, template: Element | None, options: Options) -> MissionPlan:
    folders = [folder for folder in root.findall("Document/Folder") if folder.find("executeHeightMode") is not None]
    if not folders:
        raise InputError("a DJI template with no waylines: give the whole KMZ, as DJI Pilot 2 exports it")
    index = chosen([f"a wayline of {len(folder.findall('Placemark'))} points" for folder in folders], options)
    config = root.find("Document/missionConfig")
    if config is None:
        raise InputError("Document has no missionConfig")
    home, elevation = _reference_point(root if template is None else template)
    wayline = list(_wayline(folders[index], config))
    if text_of(folders[index], "executeHeightMode") != "WGS84":
        elevation = None  # It is above the ellipsoid.
    skipped = (f"{len(folders) - 1} other wayline(s)",) if len(folders) > 1 else ()
    return MissionPlan(Axes.GLOBE, tuple(wayline), (), home, elevation, skipped)


def _reference_point(root: Element) -> tuple[tuple[float, float] | None, float | None]:
    parts = text_of(root, "Document/missionConfig/takeOffRefPoint").split(",")
    if len(parts) != 3:
        return None, None
    return place(parts[0], parts[1], "takeOffRefPoint"), number(parts[2], "takeOffRefPoint: the altitude") or None


def _wayline(folder: Element, config: Element) -> Iterator[Item]:
    mode, placemarks = text_of(folder, "executeHeightMode"), folder.findall("Placemark")
    if mode not in DATUMS:
        raise InputError(f"{mode[:40]!r} is no executeHeightMode")
    if not placemarks:
        return
    waypoints = [_waypoint(count, placemark, DATUMS[mode]) for count, placemark in enumerate(placemarks, 1)]
    actions = _actions(folder, len(placemarks))
    yield items.ChangeSpeed(0, _optional(config, "globalTransitionalSpeed", "missionConfig"))
    approach = text_of(config, "flyToWaylineMode")
    if approach not in ("", "safely", "pointToPoint"):
        raise InputError(f"{approach[:40]!r} is no flyToWaylineMode")
    if approach == "safely":  # Up first, and then level to the first point.
        yield items.TakeOff(0, dataclasses.replace(waypoints[0].position, place=None))
    usual_speed = _optional(folder, "autoFlightSpeed", "the wayline")
    for waypoint, placemark, before in zip(waypoints, placemarks, [None, *placemarks]):
        count = waypoint.number
        yield items.PointOfInterest(count, _point_of_interest(count, placemark))
        yield dataclasses.replace(waypoint, curved=before is not None and (_curves(before) or _curves(placemark)))
        yield from actions[count]
        # A waypoint's speed is that of the leg that leaves it.
        yield items.ChangeSpeed(count, _optional(placemark, "waypointSpeed", f"item {count}") or usual_speed)
    yield from _finish(text_of(config, "finishAction"), len(waypoints) + 1, waypoints[0].position)


def _waypoint(count: int, placemark: Element, datum: Datum) -> WaypointItem:
    label = f"item {count}"
    if number(placemark.findtext("index"), f"{label}: index") != count - 1:
        raise InputError(f"{label}: the waypoints' indexes must count up from 0")
    points = coordinates(text_of(placemark, "Point/coordinates"), label)
    if len(points) != 1:
        raise InputError(f"{label}: it needs one point")
    altitude = number(placemark.findtext("executeHeight"), f"{label}: executeHeight")
    faces = text_of(placemark, "waypointHeadingParam/waypointHeadingMode") == "smoothTransition"
    stops = text_of(placemark, "waypointTurnParam/waypointTurnMode").startswith("toPointAndStop")
    return WaypointItem(
        count,
        Position(points[0][0], altitude, datum),
        heading=_optional(placemark, "waypointHeadingParam/waypointHeadingAngle", label) if faces else None,
        acceptance_radius=0.0 if stops else _optional(placemark, "waypointTurnParam/waypointTurnDampingDist", label),
    )


def _point_of_interest(count: int, placemark: Element) -> Position | None:
    if text_of(placemark, "waypointHeadingParam/waypointHeadingMode") != "towardPOI":
        return None
    latitude, longitude, *_ = [*text_of(placemark, "waypointHeadingParam/waypointPoiPoint").split(","), None]
    return Position(place(latitude, longitude, f"item {count}: waypointPoiPoint"))


def _curves(placemark: Element) -> bool:
    smooth = text_of(placemark, "waypointTurnParam/waypointTurnMode").endswith("WithContinuityCurvature")
    return smooth and text_of(placemark, "useStraightLine") != "1"


def _actions(folder: Element, waypoints: int) -> dict[int, list[Item]]:
    """By the number of the waypoint at which each begins, which need not be the one that it is written under."""
    found: dict[int, list[Item]] = {count: [] for count in range(1, waypoints + 1)}
    for action in folder.findall("startActionGroup/action"):
        found[1].append(_action(1, action, None))
    for group in folder.findall("Placemark/actionGroup"):
        first, last = (number(group.findtext(f"actionGroup{end}Index"), f"actionGroup{end}Index") + 1 for end in ENDS)
        if first not in found:
            raise InputError(f"an action group starts at waypoint {first:g}, and there is none")
        at_each = text_of(group, "actionTrigger/actionTriggerType") == "reachPoint"
        for action in group.findall("action"):
            item = _action(int(first), action, group)
            found[item.number].append(item)
            if at_each and last > first and isinstance(item, items.Loiter):
                found[item.number].append(items.Unsupported(item.number, "a hover over several waypoints is unclear"))
            elif isinstance(item, items.CameraTrigger) and at_each:
                for count in range(item.number + 1, min(int(last), waypoints) + 1):
                    found[count].append(items.CameraTrigger(count))
            elif isinstance(item, items.CameraTrigger) and (item.metres or item.seconds) and last in found:
                # Before any interval that begins there.
                found[int(last)].insert(
                    len(found[item.number]) * (last == first), items.CameraTrigger(int(last), 0.0, 0.0)
                )
    return found


def _action(count: int, action: Element, group: Element | None) -> Item:
    kind, label = text_of(action, "actionActuatorFunc"), f"item {count}"
    if kind == "hover":
        seconds = number(action.findtext("actionActuatorFuncParam/hoverTime"), f"{label}: hoverTime")
        return items.Loiter(count, seconds=seconds)
    if kind == "rotateYaw":
        heading = number(action.findtext("actionActuatorFuncParam/aircraftHeading"), f"{label}: aircraftHeading")
        return items.Loiter(count, heading=heading, seconds=0.0)
    if kind == "startTimeLapse":
        return items.CameraTrigger(count, seconds=_optional(action, "actionActuatorFuncParam/minShootInterval", label))
    if kind in ("stopTimeLapse", "stopContinuousShooting"):
        return items.CameraTrigger(count, seconds=0.0)
    trigger = "" if group is None else text_of(group, "actionTrigger/actionTriggerType")
    if kind in PICTURES or (kind == "startContinuousShooting" and trigger in ("multipleDistance", "multipleTiming")):
        interval = 0.0 if group is None else _optional(group, "actionTrigger/actionTriggerParam", label)
        return items.CameraTrigger(
            count,
            metres=interval if trigger == "multipleDistance" else None,
            seconds=interval if trigger == "multipleTiming" else None,
        )
    for name, kinds in ANCILLARY.items():
        if kind in kinds:
            return items.Ancillary(count, name)
    return items.Unsupported(count, f"the action {kind[:40]!r} is not known")


def _finish(action: str, count: int, first: Position) -> Iterator[Item]:
    endings = {
        "goHome": items.Return(count),
        "autoLand": items.Land(count),
        "gotoFirstWaypoint": WaypointItem(count, first),
    }
    if action != "noAction":
        yield endings.get(action, items.Unsupported(count, f"the finishAction {action[:40]!r} is not known"))


def _optional(parent: Element, path: str, label: str) -> float:
    return number(text_of(parent, path) or 0.0, f"{label}: {path.rpartition('/')[2]}")
