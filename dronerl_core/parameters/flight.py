"""What flies the aircraft, and how boldly."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.parameters.declare import Section, parameter

STRAIGHT = "straight"  # the baseline model, which heads for the goal and avoids nothing


@dataclass(frozen=True)
class Flight(Section):
    model: str = parameter("navigator", "A shipped model's name, `straight`, or an ONNX file")
    beyond_training: bool = parameter(False, "Fly a model outside the speeds, airframes and views of its training")
    provider: str = parameter(
        "cpu", "Where ONNX Runtime runs it; never replaced silently", choices=("cpu", "cuda", "tensorrt")
    )
    speed: float = parameter(1.0, "Speed cap: no goal, mission or key can exceed it", "m/s", (0.1, 12.0))
    clearance: float = parameter(0.5, "Room kept beside the airframe where the way allows it", "m", (0.2, 1.0))
    mover_clearance: float = parameter(
        2.0, "The same from something that moves, which may be a person", "m", (0.3, 5.0)
    )
    guard: bool = parameter(True, "Let through only velocities from which the aircraft can stop in seen space")
    routing: bool = parameter(True, "Keep a map, and lead the policy along a 3D route")
    arrival_radius: float = parameter(0.75, "A goal is reached this close, once slower than 0.5 m/s", "m", (0.2, 5.0))

    @property
    def routed(self) -> bool:
        """The baseline model follows no route, whatever `routing` says."""
        return self.routing and self.model != STRAIGHT
