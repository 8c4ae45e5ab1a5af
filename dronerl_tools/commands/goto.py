"""`dronerl goto`"""

from __future__ import annotations

import argparse
import dataclasses
import math

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import turned, wrap
from dronerl_core.common.localization import MAP, ODOM
from dronerl_core.common.messages import BodyState, Waypoint
from dronerl_nodes.operator.client import Client, connect
from dronerl_tools.flying import piloting

FRAMES = {
    "body": "forward, left and up from the aircraft",
    "enu": "east, north and up from the aircraft",
    ODOM: "a point in the odometry frame, which drifts",
    MAP: "a point in the map frame",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for axis, meaning in zip("xyz", ("forward", "left", "up")):
        parser.add_argument(axis, type=float, metavar=axis.upper(), help=f"metres {meaning}, unless a frame is named")
    frames = "; ".join(f"{name}: {meaning}" for name, meaning in FRAMES.items())
    parser.add_argument("--frame", choices=tuple(FRAMES), default="body", help=frames)
    parser.add_argument("--speed", type=float, help="m/s; the launch's speed cap is the default, and the most")
    parser.add_argument("--heading", type=float, metavar="DEG", help="on the compass, to face at the goal")
    piloting.add_flight_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    point = np.array([arguments.x, arguments.y, arguments.z])
    if not np.isfinite(point).all():
        raise InputError("X, Y and Z must be finite")
    if arguments.speed is not None and not 0 < arguments.speed < math.inf:
        raise InputError("--speed must be more than 0")
    if not math.isfinite(arguments.heading or 0.0):
        raise InputError("--heading must be finite")
    with connect(arguments.on) as client:
        return piloting.with_control(client, arguments.engage, lambda: _fly(client, point, arguments))


def _fly(client: Client, point: np.ndarray, arguments: argparse.Namespace) -> int:
    waypoint, report = waypoint_at(client, point, arguments.frame, arguments.speed or 0.0), client.mission
    goal = waypoint.in_odometry(report.localization)
    heading = client.aircraft().telemetry.heading
    if arguments.heading is not None:
        north = math.pi / 2 if waypoint.frame == MAP else report.body.yaw + heading
        waypoint = dataclasses.replace(waypoint, has_yaw=True, yaw=north - math.radians(arguments.heading))
    print(understood(goal, report.body, heading), flush=True)
    return piloting.fly(client, [waypoint], arguments.unattended)


def waypoint_at(client: Client, point: np.ndarray, frame: str, speed: float) -> Waypoint:
    report, heading = client.wait_for_mission(), client.aircraft().telemetry.heading
    if frame in (ODOM, MAP):
        return Waypoint(point, speed, frame)
    return Waypoint.in_map(placed(point, frame, report.body, heading), report.localization, speed)


def placed(point: np.ndarray, frame: str, body: BodyState, heading: float) -> np.ndarray:
    """In the odometry frame. `heading` is the compass's, clockwise from north."""
    return body.position + turned(point, body.yaw if frame == "body" else body.yaw + heading - math.pi / 2)


def understood(goal: np.ndarray, body: BodyState, heading: float) -> str:
    forward, left, up = turned(goal - body.position, -body.yaw).tolist()
    height = "at this height" if abs(up) < 0.05 else f"{abs(up):.1f} m {'higher' if up > 0 else 'lower'}"
    distance = math.hypot(forward, left)
    if distance < 0.05:
        return f"Going straight {'up' if up >= 0 else 'down'}, {abs(up):.1f} m."
    turn = round(math.degrees(wrap(math.atan2(left, forward))))
    side = (
        "straight ahead"
        if turn == 0
        else "behind"
        if abs(turn) == 180
        else f"{abs(turn)}° {'left' if turn > 0 else 'right'}"
    )
    bearing = round(math.degrees(heading) - turn) % 360
    return f"Going {distance:.1f} m on bearing {bearing:03d}° ({side}), ending {height}."
