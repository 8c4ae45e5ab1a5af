"""Each method's way of flying a model: what it is shown, and how its output becomes a command."""

from __future__ import annotations

import math
from typing import ClassVar, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import at_most, turned, wrap
from dronerl_core.common.jit import writeable
from dronerl_core.common.messages import COARSE_COLOUR, FINE_COLOUR, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import COLUMNS, ROWS
from dronerl_core.perception.movers.prediction import outlines, predicted
from dronerl_core.policy.envelope import Envelope
from dronerl_core.policy.observation import RAYS, STATE, observe
from dronerl_core.policy.yaw import YawPredictor, turn_towards

MOVER_LEAD = 0.7  # s
THESIS_STATE = ("error_x", "error_y", "error_z", "roll", "pitch", "heading_error", "yaw_rate")


def thesis_state(to_goal: np.ndarray, rotation: np.ndarray, yaw: float, yaw_rate: float) -> list[float]:
    """Table 2.1 of the thesis. The errors are along the map's axes, not the body's."""
    x, y, z = to_goal.tolist()
    rising, left_side_up, upright = rotation[2].tolist()
    pitch = math.atan2(-rising, math.hypot(left_side_up, upright))
    return [x, y, z, math.atan2(left_side_up, upright), pitch, wrap(math.atan2(y, x) - yaw), yaw_rate]


def thesis_inputs(millimetres: np.ndarray, states: ArrayLike) -> dict[str, np.ndarray]:
    """For a batch of small depth frames."""
    metres = millimetres.reshape(len(millimetres), -1) * np.float32(0.001)
    return {"depth": metres, "state": np.asarray(states, np.float32)}


class PolicyAdapter:
    """Takes a perception and a goal, and gives a model's inputs; takes its output, and gives a command.

    `trained_for` holds the least and the greatest of each parameter in the model's training.
    """

    INPUTS: ClassVar[dict[str, int]]  # name and width
    STOPS_AT_GOAL = False
    COLOUR_SIZE: ClassVar[tuple[int, int] | None] = None  # width and height, if it flies by colour

    def __init__(self, settings: Settings, trained_for: Mapping[str, Sequence[float]]) -> None:
        self._airframe = settings.airframe
        self._slowest, self._fastest = trained_for["flight.speed"]

    def inputs(self, perception: Perception, goal: np.ndarray, speed: float) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def command(
        self, output: np.ndarray, perception: Perception, goal: np.ndarray, speed: float
    ) -> tuple[np.ndarray, float]:
        raise NotImplementedError


class NavigatorAdapter(PolicyAdapter):
    """Shows the model rays through the obstacle memory, and keeps the yaw rate that its commands have led to."""

    INPUTS = {"rays": RAYS, "state": len(STATE)}
    STOPS_AT_GOAL = True

    def __init__(self, settings: Settings, trained_for: Mapping[str, Sequence[float]]) -> None:
        super().__init__(settings, trained_for)
        self._envelope = Envelope(settings, trained_for)
        self._guarded = settings.guarded
        self._yaw = YawPredictor(settings.airframe)

    def inputs(self, perception: Perception, goal: np.ndarray, speed: float) -> dict[str, np.ndarray]:
        body = perception.body
        # With a leaf on the lens, the clearest part of the view takes the nose's place.
        yaw, yaw_rate = body.yaw + perception.clear_bearing, self._yaw.rate_at(perception.time)
        motion = np.array([*body.position.tolist(), *body.velocity.tolist(), yaw, yaw_rate])
        obstacles = writeable(perception.obstacles)
        if perception.movers and not self._guarded:  # It knows only still things, so it is shown boxes, a little early.
            obstacles = np.concatenate(
                [obstacles, outlines(predicted(perception.movers, perception.time + MOVER_LEAD))]
            )
        rays, state = np.empty((1, RAYS), np.float32), np.empty((1, len(STATE)), np.float32)
        shown_speed = max(self._flown(speed), self._slowest)
        observe(obstacles, motion, np.array(goal), shown_speed, self._envelope.vehicle, rays[0], state[0])
        return {"rays": rays, "state": state}

    def command(
        self, output: np.ndarray, perception: Perception, goal: np.ndarray, speed: float
    ) -> tuple[np.ndarray, float]:
        speed = self._flown(speed)
        velocity = output[:3] * (speed / max(speed, self._slowest))
        self._yaw.on_command(float(output[3]))
        return turned(velocity, perception.clear_bearing), float(output[3])

    def _flown(self, speed: float) -> float:
        """Asked for much more than it was trained for, it weaves, and is slower for it."""
        return self._envelope.speed_for(min(speed, self._fastest))


class ThesisAdapter(PolicyAdapter):
    """As in the thesis, another speed is flown by scaling the velocity."""

    INPUTS = {"depth": ROWS * COLUMNS, "state": len(THESIS_STATE)}

    def inputs(self, perception: Perception, goal: np.ndarray, speed: float) -> dict[str, np.ndarray]:
        body, cells = perception.body, perception.depth.millimetres
        if cells.shape != (ROWS, COLUMNS):
            raise InputError(f"a thesis model needs depth of at least {COLUMNS}x{ROWS} pixels")
        return thesis_inputs(cells[None], [thesis_state(goal - body.position, body.rotation, body.yaw, body.yaw_rate)])

    def command(
        self, output: np.ndarray, perception: Perception, goal: np.ndarray, speed: float
    ) -> tuple[np.ndarray, float]:
        return at_most(output[:3] * (speed / self._fastest), speed), float(output[3])


class MonocularAdapter(PolicyAdapter):
    """The model only dodges sideways. Heading and height follow the goal, and it turns before it sets off."""

    COLOUR_SIZE: ClassVar[tuple[int, int]] = COARSE_COLOUR
    INPUTS = {"colour": 3 * math.prod(COLOUR_SIZE)}

    @classmethod
    def inputs_of(cls, images: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """For a batch of any size of image: a replayed flight may have been flown by a model of another."""
        from dronerl_core.perception.colour import resized  # OpenCV is slow to load.

        return {"colour": np.array([resized(image, cls.COLOUR_SIZE).ravel() for image in images], np.float32)}

    def inputs(self, perception: Perception, goal: np.ndarray, speed: float) -> dict[str, np.ndarray]:
        if not perception.colour.size:
            raise InputError("a monocular model needs colour images, and this flight has none")
        return self.inputs_of([perception.colour])

    def command(
        self, output: np.ndarray, perception: Perception, goal: np.ndarray, speed: float
    ) -> tuple[np.ndarray, float]:
        body = perception.body
        x, y, z = (goal - body.position).tolist()
        facing = min(max(2 - abs(wrap(math.atan2(y, x) - body.yaw)) / 0.35, 0.0), 1.0)
        velocity = output[:3] * (facing * min(1.0, math.hypot(x, y)) * speed / self._fastest)
        velocity[2] = speed * min(max(z / max(math.hypot(x, y), 1.0), -0.5), 0.5)
        return at_most(velocity, speed), turn_towards(goal, body, self._airframe)


class FineMonocularAdapter(MonocularAdapter):
    """For a model on a pretrained backbone."""

    COLOUR_SIZE = FINE_COLOUR
    INPUTS = {"colour": 3 * math.prod(COLOUR_SIZE)}


ADAPTERS = (NavigatorAdapter, ThesisAdapter, MonocularAdapter, FineMonocularAdapter)
