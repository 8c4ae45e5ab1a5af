"""The flight as RViz markers, all in the odometry frame."""

from __future__ import annotations

import math
import textwrap
from typing import Any, Iterable, Mapping, Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from dronerl_core.common.frames import quaternion_of, turned
from dronerl_core.common.messages import BodyState, Horizon, Mover, Perception
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.perception.movers.prediction import edges
from dronerl_core.safety.messages import FenceShape, State, Status, Zone
from dronerl_nodes.ros import convert, topics

WHITE, GREEN, BLUE, ORANGE, RED = (1, 1, 1), (0.2, 0.9, 0.3), (0.2, 0.6, 1), (1, 0.6, 0.1), (1, 0.2, 0.2)
PURPLE = (0.9, 0.3, 1)
STATE_COLOURS = {State.ACTIVE: GREEN, State.HOLD: ORANGE, State.RELEASED: RED}
ARROW_SECONDS = 1.0  # an arrow ends where its velocity would lead in this time


def point(xyz: Iterable[float]) -> Point:
    x, y, z = map(float, xyz)
    return Point(x=x, y=y, z=z)


def pose(position: Iterable[float], rotation: np.ndarray | None = None) -> Pose:
    x, y, z, w = (0.0, 0.0, 0.0, 1.0) if rotation is None else quaternion_of(rotation).tolist()
    return Pose(position=point(position), orientation=Quaternion(x=x, y=y, z=z, w=w))


def airframe(body: BodyState, radius: float) -> list[Marker]:
    """A quadrotor with orange front arms, inside the sphere that the guard protects."""
    placed, arm = pose(body.position, body.rotation), 0.62 * radius
    hubs = [(arm * x / math.sqrt(2), arm * y / math.sqrt(2), 0.0) for x in (1, -1) for y in (1, -1)]
    rotors = [np.add(hub, corner) for hub in hubs for corner in _pairs(_circle(0.36 * radius, 16))]
    centre, width = (0.0, 0.0, 0.0), 0.07 * radius
    return [
        _marker("sphere", Marker.SPHERE, WHITE, 2 * radius, alpha=0.12, pose=placed),
        _lines("front arms", ORANGE, width, [centre, hubs[0], centre, hubs[1]], pose=placed),
        _lines("rear arms", WHITE, width, [centre, hubs[2], centre, hubs[3]], pose=placed),
        _lines("rotors", WHITE, width / 3, rotors, pose=placed),
    ]


def goals(start: np.ndarray, waypoints: Sequence[np.ndarray], horizon: Horizon | None) -> list[Marker]:
    markers = []
    if len(waypoints):
        markers.append(_marker("goal", Marker.SPHERE_LIST, GREEN, 0.5, points=[point(each) for each in waypoints]))
        legs = [end for leg in zip([start, *waypoints], waypoints) for end in leg]
        markers.append(_lines("legs", GREEN, 0.02, legs, alpha=0.5))
    if horizon:
        markers.append(_marker("horizon", Marker.CUBE, BLUE, 0.25, pose=pose(horizon.position)))
    return markers


def arrow(name: str, colour: Sequence[float], width: float, body: BodyState, velocity: np.ndarray) -> list[Marker]:
    """`velocity` is forward, left and up."""
    if not 0.02 < np.linalg.norm(velocity) < 100:  # RViz reports an error for no length, and a command may be NaN
        return []
    tip = body.position + ARROW_SECONDS * turned(velocity, body.yaw)
    marker = _marker(name, Marker.ARROW, colour, width, points=[point(body.position), point(tip)])
    marker.scale.y, marker.scale.z = 2.5 * width, 0.0
    return [marker]


def movers(tracked: Sequence[Mover]) -> list[Marker]:
    """Each one's box, and where it will be. One that is out of sight is faint."""
    markers = []
    for mover in tracked:
        ends = [*edges(mover).reshape(-1, 3), mover.position, mover.position + ARROW_SECONDS * mover.velocity]
        markers.append(_lines(f"mover {mover.id}", PURPLE, 0.05, ends, alpha=0.4 if mover.unseen > 0.3 else 1.0))
    return markers


def sensors(seen: Perception, fitted: Mapping[str, Camera | Lidar], radius: float) -> list[Marker]:
    """Each camera's view as a pyramid, and the lidar's as its two rims. One that has failed is red."""
    markers, failed = [], [each.sensor for each in seen.failed]
    for name, sensor in fitted.items():
        if isinstance(sensor, Lidar):
            turns = np.linspace(0.0, math.tau, 25).repeat(2)[1:-1]
            ends = [
                (math.cos(turn), math.sin(turn), math.tan(math.radians(up)))
                for up in (sensor.lowest, sensor.highest)
                for turn in turns
            ]
        else:
            left, up = np.tan(np.radians([sensor.view_across, sensor.view_down]) / 2)
            corners = [(1.0, left * y, up * z) for y, z in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
            ends = [end for i in range(4) for end in ((0.0, 0.0, 0.0), corners[i], corners[i], corners[i - 1])]
        mount, rays = mount_of(sensor), np.array(ends)
        rays *= 1.5 * radius / np.linalg.norm(rays, axis=1).max()
        placed = seen.body.position + (mount.position + rays @ mount.rotation.T) @ seen.body.rotation.T
        markers.append(_lines(name, RED if name in failed else GREEN, 0.015, list(placed), alpha=0.6))
    return markers


def fence(shape: FenceShape) -> list[Marker]:
    markers = []
    for number, zone in enumerate(shape.zones):
        low, high = (_outline(zone) + (0, 0, height) for height in (shape.floor, shape.ceiling))
        posts = [end for post in zip(low, high) for end in post]
        colour = RED if zone.keep_out else ORANGE
        markers.append(_lines(f"zone {number}", colour, 0.05, [*_pairs(low), *_pairs(high), *posts], alpha=0.6))
    return markers


def status_text(status: Status, body: BodyState, radius: float) -> list[Marker]:
    colour = RED if status.alarm else STATE_COLOURS.get(status.state, WHITE)
    above = pose(body.position + (0.0, 0.0, radius + 0.8))
    return [
        _marker("status", Marker.TEXT_VIEW_FACING, colour, 0.35, pose=above, text=textwrap.fill(status.summary, 40))
    ]


def replacing(markers: list[Marker]) -> list[Marker]:
    """So that whatever is no longer drawn disappears."""
    return [Marker(header=convert.header_message(0.0, topics.ODOMETRY_FRAME), action=Marker.DELETEALL), *markers]


def _marker(name: str, kind: int, colour: Sequence[float], size: float, alpha: float = 1.0, **fields: Any) -> Marker:
    red, green, blue = map(float, colour)
    return Marker(
        header=convert.header_message(0.0, topics.ODOMETRY_FRAME),  # a stamp of 0 asks for the newest transform
        ns=name,
        type=kind,
        scale=Vector3(x=size, y=size, z=size),
        color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
        **fields,
    )


def _lines(name: str, colour: Sequence[float], width: float, ends: Iterable, **more: Any) -> Marker:
    return _marker(name, Marker.LINE_LIST, colour, width, points=[point(end) for end in ends], **more)


def _circle(radius: float, corners: int) -> np.ndarray:
    angles = np.arange(corners) * math.tau / corners
    return radius * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(corners)])


def _outline(zone: Zone) -> np.ndarray:
    corners = np.pad(zone.vertices, ((0, 0), (0, 1)))
    return corners + _circle(zone.radius, 48) if len(corners) == 1 else corners


def _pairs(corners: np.ndarray) -> np.ndarray:
    """The two ends of each side of a closed outline."""
    return np.roll(np.repeat(corners, 2, axis=0), -1, axis=0)
