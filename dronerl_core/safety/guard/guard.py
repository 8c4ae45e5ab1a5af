"""The obstacle guard: lets through only a velocity from which the airframe can stop in space known to be free."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dronerl_core.common.jit import writeable
from dronerl_core.common.messages import BodyState, Perception
from dronerl_core.common.vectors import ZERO, Vector, norm, plus, vector_of
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.free_space import KnownSpace, known_space
from dronerl_core.perception.movers.prediction import NO_MOVERS, predicted
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.safety.guard.evasion import avoided_by_stopping
from dronerl_core.safety.guard.giving_way import Errand, GivingWay
from dronerl_core.safety.guard.search import is_safe, nearest_safe
from dronerl_core.safety.guard.stopping import CLEAR, FENCE, MOVER, OBSTACLE, UNSEEN, Limits, Surroundings
from dronerl_core.vehicle.model import VehicleModel
from dronerl_core.vehicle.observer import VehicleObserver

REASONS = {
    CLEAR: "",
    OBSTACLE: "an obstacle is in the way",
    UNSEEN: "the way has not been seen",
    FENCE: "the fence is near",
    MOVER: "giving way to something that moves",
}

SHORTEST_COMMITMENT = 0.25  # s; the bridge takes this long to stop the aircraft if the supervisor dies
EASING = 2.0  # how fast a correction may fade, as a share of the airframe's acceleration
SETTLING_SPEED = 1.0  # m/s
HOLDING_MARGIN = 0.5  # m more, once slow: the pilot may get it back there, and gusts move an autopilot's own hold
NO_GROUND = -1e9
TO_A_FAR_GOAL = Errand()
_NOTHING = np.empty((0, 4), np.float32)
NOTHING_KNOWN = KnownSpace(np.empty((0, 0, 0), np.uint16), _NOTHING, _NOTHING, _NOTHING, _NOTHING.ravel())


@dataclass(frozen=True)
class GuardVerdict:
    velocity: np.ndarray
    reason: str  # why it differs from the desired velocity, or ""
    yaw_rate: float = 0.0  # to look where it must go to get out of a mover's way


def safety_margin(delay: float, lag: float, speed: float = 0.0) -> float:
    """The clearance kept. A slower loop lets a gust carry the aircraft farther; at speed its path is less sure."""
    return max(0.1 + 0.25 * (delay + lag), min(0.2 + 0.04 * speed, 0.3))


def _settling(speed: float, model: VehicleModel) -> float:
    """Near rest a command is judged as if it lasted longer.

    Under a jerk limit a brief one does so little that it would take wild commands to answer the noise, and the
    aircraft would rock at an obstacle.
    """
    return min(0.8 * model.acceleration / model.jerk, 0.5) * max(0.0, 1.0 - speed / SETTLING_SPEED)


class Guard:
    """Takes a desired velocity and what is known of the surroundings, and gives the nearest safe velocity.

    It knows nothing of the policy. It keeps `vehicle`, which remembers every velocity that it let through and predicts
    the airframe from them.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.vehicle = VehicleObserver(settings.airframe, settings.flight.speed)
        self.reset()

    def reset(self, velocity: Vector = ZERO) -> None:
        """For a new engagement, at this velocity."""
        self.vehicle.restart(velocity)
        self._giving_way = GivingWay(self._settings.flight.mover_clearance, self._settings.airframe)
        self._desired, self._cause = ZERO, CLEAR

    def warm_up(self) -> None:
        guard, scene = Guard(self._settings), warm_up_scene(self._settings)
        desired, fence = np.array([0.1, 0.0, 0.0]), np.array([[1.0, 0.0, 0.0, 9.0]])
        for now in (0.0, 0.3, 0.31):
            body = BodyState(now, scene.body.position, scene.body.rotation, scene.body.velocity, 0.0, 0.0)
            guard.limit(desired, body, scene, fence, now, 0.05, errand=Errand(None if now else 9.0))
            guard.vehicle.sent.add((-5.0, 0.0, 0.0), now + 0.005)  # a correction so large that its end is eased

    def note_sent(self, velocity: Vector, now: float) -> None:
        """For a velocity that went to the aircraft without passing through `limit`."""
        self.vehicle.sent.add(velocity, now)
        self._desired = velocity

    def limit(
        self,
        desired: np.ndarray,
        body: BodyState,
        perception: Perception | None,
        fence_planes: np.ndarray,
        now: float,
        frame_period: float,
        ground: float = NO_GROUND,
        holding: bool = False,
        errand: Errand = TO_A_FAR_GOAL,
    ) -> GuardVerdict:
        """`desired` must be finite. Rows of `fence_planes` are nx, ny, nz, d: the aircraft stops where n.p <= d.

        `ground` is the z of the take-off place. Below it, only what has been seen counts as free.
        """
        vehicle, asked = self.vehicle, vector_of(desired)
        vehicle.observe(body)
        motion, airframe = vehicle.predict(body, now), vehicle.airframe
        speed = norm(motion[1])
        limits = Limits(
            radius=airframe.radius,
            margin=safety_margin(airframe.delay, airframe.lag, speed)
            + holding * HOLDING_MARGIN * min(max(2.0 - 2.0 * speed, 0.0), 1.0),
            model=vehicle.model,
            brisk=vehicle.brisk,
            wind=vehicle.worst_wind,
            speed=self._settings.flight.speed,
            vertical_speed=airframe.vertical_speed,
            commitment=max(SHORTEST_COMMITMENT, 0.15 + 2 * frame_period) + _settling(speed, vehicle.model),
        )
        around = self._surroundings(perception, np.array(fence_planes, np.float64).reshape(-1, 4), ground, now)
        evasive, yaw_rate = asked, 0.0
        if len(around.movers):
            evasive, yaw_rate = self._giving_way.decide(asked, self._desired, errand, body, motion, limits, around)
            around = around._replace(movers=avoided_by_stopping(around.movers, motion, limits))
        safe, cause = nearest_safe(evasive, vehicle.sent.last, motion, limits, around)
        cause = cause if evasive == asked else MOVER
        eased = self._eased(safe, evasive, now)
        if eased is not None:
            eased, _ = nearest_safe(eased, vehicle.sent.last, motion, limits, around)
            if is_safe(eased, motion, limits, around):  # Use the eased command only if it breaks no rule.
                safe = eased
        self.note_sent(safe, now)
        self._desired, self._cause = evasive, self._cause if cause == CLEAR else cause
        reason = REASONS[MOVER] if yaw_rate else REASONS[self._cause] if math.dist(safe, asked) > 0.01 else ""
        return GuardVerdict(np.array(safe), reason, yaw_rate)

    def _eased(self, safe: Vector, desired: Vector, now: float) -> Vector | None:
        """A step toward `safe`, if that lets go of a correction so fast that the airframe would rock.

        The step is never smaller than the change in what is desired, so a policy that brakes or swerves is not delayed.
        """
        sent = self.vehicle.sent
        step = math.dist(desired, self._desired) + EASING * self.vehicle.airframe.acceleration * abs(
            now - sent.last_time
        )
        change = math.dist(safe, sent.last)
        if change <= step or math.dist(safe, desired) >= math.dist(sent.last, desired):
            return None
        return plus(sent.last, step / change, plus(safe, -1.0, sent.last))

    def _surroundings(
        self, perception: Perception | None, fence: np.ndarray, ground: float, now: float
    ) -> Surroundings:
        if perception is None or not self._settings.guarded:
            return Surroundings(_NOTHING, NOTHING_KNOWN, fence, np.zeros((1, 2)), NO_GROUND, False, NO_MOVERS)
        obstacles, gazes = writeable(perception.obstacles), writeable(perception.free.gazes)
        movers = predicted(perception.movers, now + self.vehicle.model.delay)
        return Surroundings(obstacles, known_space(perception.free), fence, gazes, ground, True, movers)
