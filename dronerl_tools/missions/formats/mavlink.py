"""MAVLink's mission commands as items, with the meaning that a multirotor's firmware gives them."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple, Sequence

from dronerl_core.common.errors import InputError
from dronerl_tools.missions import items
from dronerl_tools.missions.items import Datum, Item, Position

# MAV_CMD
WAYPOINT, LOITER_UNLIMITED, LOITER_TURNS, LOITER_TIME, RETURN, LAND, TAKE_OFF = range(16, 23)
LOITER_TO_ALTITUDE, SPLINE, DELAY, JUMP, CHANGE_SPEED, TAG, JUMP_TO_TAG = 31, 82, 93, 177, 178, 600, 601
ROI_LOCATION, ROI_NONE, ROI, DIGICAM, TRIGGER_DISTANCE, TRIGGER_INTERVAL = 195, 197, 201, 203, 206, 214
ARC, NAV_ROI, YAW, START_CAPTURE, STOP_CAPTURE = 36, 80, 115, 2000, 2001
MOVES = (WAYPOINT, LOITER_UNLIMITED, LOITER_TURNS, LOITER_TIME, LAND, TAKE_OFF, LOITER_TO_ALTITUDE, SPLINE, ARC)
AS_ARDUCOPTER_READS = {84: TAKE_OFF, 85: LAND}  # VTOL_TAKEOFF and VTOL_LAND
FENCE_POINTS = range(5000, 5005)
ANCILLARY = {
    "points of interest that are no fixed place": (196, 198),
    "delays of the commands that follow": (112, 114),
    "camera settings and video": (200, 202, 530, 531, 532, 2003, 2500, 2501),
    "gimbal commands": (204, 205, 220, 1000, 1001),
    "servo, relay, gripper, sprayer and winch commands": (181, 182, 183, 184, 187, 211, 216, 42600),
    "switching of the autopilot's fence": (207,),
    "markers for the autopilot's own failsafe": (188, 189, 215, 5100),
    "tags for jumps": (TAG,),
}
DATUMS = {  # by MAV_FRAME
    **dict.fromkeys((0, 5), Datum.SEA_LEVEL),
    **dict.fromkeys((3, 6), Datum.HOME),
    **dict.fromkeys((10, 11), Datum.TERRAIN),
}


class Row(NamedTuple):
    """One MISSION_ITEM. A parameter that is not given is NaN."""

    number: int
    command: int
    frame: int
    params: Sequence[float]
    waits: bool = False  # for the operator, which is autocontinue's opposite


def translate(rows: Sequence[Row], ardupilot: bool, usual_speed: float = 0.0) -> Iterator[Item]:
    tags = {row.params[0]: row.number for row in reversed(rows) if row.command == TAG}
    for row in rows:
        if ardupilot:
            row = row._replace(command=AS_ARDUCOPTER_READS.get(row.command, row.command))
        if row.waits and not ardupilot:  # which never waits
            yield items.Unsupported(row.number, "waiting for the operator (autoContinue false) is not supported")
        elif row.command in MOVES:
            yield _move(row, ardupilot)
        elif row.command in (JUMP, JUMP_TO_TAG):
            target = row.params[0] if row.command == JUMP else tags.get(row.params[0], math.nan)
            yield _jump(row, target, ardupilot)
        else:
            yield _command(row, usual_speed)


def _move(row: Row, ardupilot: bool) -> Item:
    number, command = row.number, row.command
    first, second, radius = (0.0 if math.isnan(value) else value for value in row.params[:3])
    position = _position(row, ardupilot)
    if position is None:
        return items.Unsupported(number, f"the frame {_name('MAV_FRAME', row.frame)} is not supported")
    heading = None if ardupilot or math.isnan(row.params[3]) else row.params[3]  # ArduCopter does not read it.
    if command == TAKE_OFF:
        if position.altitude is None:
            raise InputError(f"item {number}: a take-off needs an altitude")
        datum = Datum.HOME if position.datum is Datum.TERRAIN else position.datum  # That terrain is under it.
        position = Position(None if ardupilot else position.place, position.altitude, datum)
        return items.TakeOff(number, position, heading=heading)
    if command == LAND:
        return items.Land(number, Position(position.place), heading=heading)
    if command == LOITER_TURNS:
        return items.Orbit(number, position, turns=first, radius=radius)
    if command in (LOITER_TIME, LOITER_UNLIMITED):
        return items.Loiter(number, position, heading=heading, seconds=first if command == LOITER_TIME else math.inf)
    if command == LOITER_TO_ALTITUDE:
        return items.WaypointItem(number, position)
    if position.place is None and not ardupilot:
        raise InputError(f"item {number}: a waypoint needs a latitude and a longitude")
    if command == ARC:
        return items.WaypointItem(number, position, arc=first)
    acceptance = max(second, abs(radius))
    return items.WaypointItem(
        number, position, heading=heading, hold=first, acceptance_radius=acceptance, curved=command == SPLINE
    )


def _position(row: Row, ardupilot: bool) -> Position | None:
    """Zeros mean "where it is": for the place always, and for the altitude in ArduPilot."""
    latitude, longitude, altitude = row.params[4:]
    here = math.isnan(latitude + longitude) or latitude == longitude == 0
    level = math.isnan(altitude) or (altitude == 0 and (ardupilot or here))
    if here and level:
        return Position()
    if row.frame not in DATUMS:
        return None
    return Position(None if here else (latitude, longitude), None if level else altitude, DATUMS[row.frame])


def _jump(row: Row, target: float, ardupilot: bool) -> Item:
    repeats = row.params[1]
    if not (target.is_integer() and repeats.is_integer()):
        raise InputError(f"item {row.number}: a jump needs an item to go to, and a whole number of repeats")
    return items.Jump(row.number, int(target), int(repeats) if repeats >= 0 else None, resets=ardupilot)


def _command(row: Row, usual_speed: float) -> Item:
    number, command, first = row.number, row.command, row.params[0]
    if command == RETURN:
        return items.Return(number)
    if command == DELAY:
        if first >= 0:
            return items.Loiter(number, seconds=first)
        return items.Unsupported(number, "a delay until a time of day is not supported; give it in seconds")
    if command == CHANGE_SPEED:
        return _change_speed(row, usual_speed)
    if command == YAW:
        if row.params[3] > 0 or math.isnan(first):
            return items.Ancillary(number, "turns by an angle, and not to a heading")
        return items.Loiter(number, heading=first, seconds=0.0)
    if command in (ROI_LOCATION, ROI_NONE, ROI, NAV_ROI):
        position = None if command == ROI_NONE else _position(row, ardupilot=False)
        return items.PointOfInterest(number, position if position and position.place else None)
    if command == DIGICAM or (command == START_CAPTURE and row.params[2] == 1):
        return items.CameraTrigger(number)
    if command == TRIGGER_DISTANCE:
        return items.CameraTrigger(number, metres=first)
    if command in (TRIGGER_INTERVAL, START_CAPTURE, STOP_CAPTURE):
        seconds = {TRIGGER_INTERVAL: first / 1000, START_CAPTURE: row.params[1], STOP_CAPTURE: 0.0}[command]
        return items.CameraTrigger(number, seconds=seconds)
    for name, commands in ANCILLARY.items():
        if command in commands:
            return items.Ancillary(number, name)
    return items.Unsupported(number, f"{_name('MAV_CMD', command)} is not supported")


def _change_speed(row: Row, usual_speed: float) -> Item:
    kind, speed, _, relative = row.params[:4]
    if kind in (2, 3):
        return items.Ancillary(row.number, "speeds of climb and descent")
    if relative > 0:
        return items.Unsupported(row.number, "a relative change of speed is not supported")
    if speed > 0 or speed == -2:
        return items.ChangeSpeed(row.number, speed if speed > 0 else usual_speed)
    return items.Ancillary(row.number, "changes of speed that give no speed")


def _name(enumeration: str, value: int) -> str:
    from pymavlink.dialects.v20.ardupilotmega import enums  # slow to load, and needed only for a refusal

    entry = enums[enumeration].get(value)
    return f"{entry.name} ({value})" if entry else f"{enumeration} {value}"
