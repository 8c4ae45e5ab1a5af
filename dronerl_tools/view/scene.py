"""A flight's messages as the parts that a page draws. A live flight and a recorded one go through the same class."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Mover, Perception, Phase, SmallDepth, Waypoint
from dronerl_core.common.records import MissionStatus
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.status_line import status_line
from dronerl_core.safety.messages import AircraftState, FenceShape, Status, Zone
from dronerl_tools.view.encoding import Parts, encoded
from dronerl_tools.view.voxel_map import VoxelMap

MAP_PERIOD = 0.3  # s
PATH_SPACING = 0.25  # m
PATH_PIECE, MOST_PATH_PIECES = 50, 800  # 10 km in all; only the unfinished piece, the trail, is sent again
MOST_AHEAD = 100  # points of a route
MOST_MOVERS = 16
DEPTH_RANGE = 20.0  # m, at the far end of the picture's scale
SILENT_AUTOPILOT = 1.0  # s


class Scene:
    """Takes each message with the time when it came, keeps the map and the path, and gives the parts.

    All is in the odometry frame. Nothing that `parts`, `map_parts` or `path_parts` gave is changed afterwards.
    """

    def __init__(self, settings: Settings, map_period: float = MAP_PERIOD) -> None:
        self._map_period = map_period
        limits = {
            "radius": settings.airframe.radius,
            "reserve": settings.home.reserve,
            "returns_when_lost": settings.home.on_lost_terminal,
        }
        self._parts = {"limits": encoded(limits)}
        self.heard: dict[str, float] = {}  # when each source last spoke
        self._resets = self._sequence = 0
        self._report: MissionStatus | None = None
        self._waypoints: tuple[Waypoint, ...] = ()
        self._farthest = 0.0  # that the goal has been
        self._forget()

    def parts(self) -> Parts:
        return dict(self._parts)

    @property
    def map_parts(self) -> Parts:
        return self._map.parts

    def take(self, message: Any, now: float) -> None:
        if isinstance(message, Perception):
            self._on_perception(message, now)
        elif isinstance(message, Status):
            self._on_status(message, now)
        elif isinstance(message, AircraftState):
            self._on_aircraft(message, now)
        elif isinstance(message, MissionStatus):
            self._on_progress(message)
        elif message.kind in ("start", "home"):
            self._waypoints, self._farthest = message.waypoints, 0.0

    def _forget(self) -> None:
        self._map, self._mapped_at = VoxelMap(), -math.inf
        self.path_parts: Parts = {}
        self._piece: list[np.ndarray] = []
        self._pieces = 0

    def _on_perception(self, seen: Perception, now: float) -> None:
        body, lens = seen.body, seen.depth.intrinsics
        if body.resets != self._resets or seen.sequence < self._sequence:  # or the pipeline has been started again
            self._forget()
        self._resets, self._sequence, self.heard["camera"] = body.resets, seen.sequence, now
        aircraft = {
            "position": body.position,
            "rotation": body.rotation,
            "speed": length(body.velocity),
            "resets": body.resets,
        }
        camera = {
            "position": seen.camera.position,
            "rotation": seen.camera.rotation,
            "spread": (lens.width / 2 / lens.fx, lens.height / 2 / lens.fy),
        }
        self._parts.update(aircraft=encoded(aircraft, 3), camera=encoded(camera), depth=encoded(_picture(seen.depth)))
        self._parts["movers"] = encoded([_mover(mover) for mover in seen.movers[:MOST_MOVERS]])
        self._extend_path(body.position)
        if abs(now - self._mapped_at) >= self._map_period:
            self._mapped_at = now
            self._map.update(seen)

    def _extend_path(self, position: np.ndarray) -> None:
        if self._piece and length(position - self._piece[-1]) < PATH_SPACING:
            return
        self._piece.append(position)
        if len(self._piece) == PATH_PIECE:
            self._pieces += 1
            kept = list(self.path_parts.items())[1 - MOST_PATH_PIECES :]
            self.path_parts = dict([*kept, (f"path/{self._pieces}", encoded(self._piece))])
            self._piece = [position]
        self._parts["trail"] = encoded(self._piece)

    def _on_status(self, status: Status, now: float) -> None:
        self.heard["supervisor"] = now
        report = self._report if self._report and self._report.engagement == status.engagement else None
        summary = (
            status_line(status, report.progress, report.warning, report.localization) if report else status.summary
        )
        shown = {
            "state": status.state.name.lower(),
            "summary": summary,
            "engaged": bool(status.engagement),
            **{name: getattr(status, name) for name in ("refusals", "released_by", "alarm", "shadow")},
        }
        self._parts.update(status=encoded(shown), fence=encoded(_fence(status.fence), 1))

    def _on_aircraft(self, state: AircraftState, now: float) -> None:
        telemetry = state.telemetry
        if telemetry.age < SILENT_AUTOPILOT:  # The bridge goes on repeating an autopilot's last words.
            self.heard["autopilot"] = now
            shown = {"battery": telemetry.battery, "height": telemetry.height, "heading": telemetry.heading}
            self._parts["telemetry"] = encoded(shown)

    def _on_progress(self, report: MissionStatus) -> None:
        self._report, progress, frames = report, report.progress, report.localization
        self._farthest = max(self._farthest, progress.distance_left) if progress.waypoints else 0.0
        # A goal's event may overtake the last report from before it.
        current = progress.waypoints == len(self._waypoints) and not progress.returning
        ahead = self._waypoints[progress.waypoint :][:MOST_AHEAD] if current else ()
        shown = {
            "phase": progress.phase.name.lower(),
            "length": self._farthest,
            **{name: getattr(progress, name) for name in ("waypoint", "waypoints", "distance_left", "returning")},
        }
        place = {
            "uncertainty": frames.uncertainty,
            "source": frames.source,
            "north": math.pi / 2 - frames.yaw,
            "home": frames.to_odometry(frames.home) if frames.has_home else None,
        }
        self._parts.update(
            progress=encoded(shown, 1),
            place=encoded(place if frames.started else None),
            waypoints=encoded([waypoint.in_odometry(frames) for waypoint in ahead], 1),
            plan=encoded(report.route[:MOST_AHEAD] if progress.phase is Phase.FLYING else [], 1),
        )


def zone_outline(zone: Zone) -> dict[str, Any]:
    return {"keep_out": zone.keep_out, "vertices": zone.vertices, "radius": zone.radius}


def _mover(mover: Mover) -> dict[str, Any]:
    return {"position": mover.position, "velocity": mover.velocity, "size": mover.size, "seen": mover.unseen < 0.3}


def _fence(shape: FenceShape) -> dict[str, Any] | None:
    zones = [zone_outline(zone) for zone in shape.zones]
    return {"floor": shape.floor, "ceiling": shape.ceiling, "zones": zones} if zones else None


def _picture(depth: SmallDepth) -> dict[str, Any]:
    """A byte a cell: 0 is unknown, 255 is far, and between them the root of the distance, which favours the near."""
    cells = depth.millimetres
    shades = 1 + 253 * np.sqrt(np.minimum(cells / (1000 * DEPTH_RANGE), 1))
    shades = np.select([cells == UNKNOWN_MM, cells == FAR_MM], [0, 255], shades).astype(np.uint8)
    return {"width": cells.shape[1], "range": DEPTH_RANGE, "cells": shades.tobytes()}
