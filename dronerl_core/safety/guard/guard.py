"""The obstacle guard: lets through only a velocity from which the airframe can stop in space known to be free.

It knows nothing of the policy. It predicts the airframe from its odometry, the commands on their way and the wind,
with the slowest response that the airframe's parameters allow.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dronerl_core.common.frames import at_most, length, yaw_of
from dronerl_core.common.messages import BodyState, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.obstacles import SIGHT, pack_intrinsics
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.safety.guard.stopping import (
    CLEAR,
    FENCE,
    OBSTACLE,
    UNSEEN,
    Limits,
    Surroundings,
    Vector,
    follow,
    nearest_safe,
)

REASONS = {
    CLEAR: "",
    OBSTACLE: "an obstacle is in the way",
    UNSEEN: "the way has not been seen",
    FENCE: "the fence is near",
}

SHORTEST_COMMITMENT = 0.25  # s; the bridge takes this long to stop the aircraft if the supervisor dies
LONGEST_PREDICTION = 1.5  # s
COMMAND_HISTORY = 128
WIND_SETTLING = 0.25  # s
WIND_MEMORY = 2.0  # s
EASING = 2.0  # how fast a correction may fade, as a share of the airframe's acceleration
STRONGEST_WIND = 1.2  # m/s that the velocity loop leaves uncorrected

_STILL = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class GuardVerdict:
    velocity: np.ndarray
    reason: str  # why it differs from the wish, or ""


def safety_margin(delay: float, lag: float, speed: float = 0.0) -> float:
    """The room kept beyond the radius. A slower loop lets a gust carry it farther; at speed its path is less sure."""
    return max(0.1 + 0.25 * (delay + lag), min(0.2 + 0.04 * speed, 0.3))


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sight = min(SIGHT, settings.camera.max_range)
        self.reset()

    def reset(self) -> None:
        self._sent = np.zeros((COMMAND_HISTORY, 4))
        self._sent[:, 0] = -1e18
        self._desired, self._cause = np.zeros(3), CLEAR
        self._wind: Vector = _STILL
        self._observed: BodyState | None = None

    def warm_up(self) -> None:
        scene = warm_up_scene(self._settings)
        self.limit(np.array([1.0, 0.0, 0.0]), scene.body, scene, np.zeros((0, 4)), 0.0, 0.05)
        self.reset()

    def note_sent(self, velocity: np.ndarray, now: float) -> None:
        self._sent[:-1] = self._sent[1:]
        self._sent[-1] = now, *velocity.tolist()
        self._desired = velocity

    def limit(
        self,
        desired: np.ndarray,
        body: BodyState,
        perception: Perception | None,
        fence_planes: np.ndarray,
        now: float,
        frame_period: float,
    ) -> GuardVerdict:
        """`desired` must be finite. Rows of `fence_planes` are nx, ny, nz, d: the aircraft stops where n.p <= d."""
        airframe = self._settings.airframe
        self._observe_wind(body)
        since = max(body.stamp, now - LONGEST_PREDICTION) - airframe.delay
        position, velocity = follow(
            _vector(body.position),
            _vector(body.velocity),
            self._wind,
            self._sent,
            since,
            now,
            airframe.lag,
            airframe.acceleration,
        )
        limits = Limits(
            radius=airframe.radius,
            margin=safety_margin(airframe.delay, airframe.lag, math.hypot(*velocity)),
            lag=airframe.lag,
            acceleration=airframe.acceleration,
            speed=self._settings.flight.speed,
            vertical_speed=airframe.vertical_speed,
            commitment=max(SHORTEST_COMMITMENT, 0.15 + 2 * frame_period),
            sight=self._sight,
        )
        around = self._surroundings(perception, np.array(fence_planes, np.float64).reshape(-1, 4))
        last, state = _vector(self._sent[-1, 1:]), (position, velocity, self._wind)
        safe, cause = nearest_safe(_vector(desired), last, state, limits, around)
        gentler = self._eased(np.array(safe), desired, now)
        if gentler is not None:
            gentler, _ = nearest_safe(gentler, last, state, limits, around)
            if nearest_safe(gentler, last, state, limits, around)[1] == CLEAR:  # Comfort never settles for least harm.
                safe = gentler
        verdict = np.array(safe)
        self.note_sent(verdict, now)
        self._desired, self._cause = desired, self._cause if cause == CLEAR else cause
        return GuardVerdict(verdict, REASONS[self._cause] if length(verdict - desired) > 0.01 else "")

    def _eased(self, safe: np.ndarray, desired: np.ndarray, now: float) -> Vector | None:
        """A step toward `safe`, if that lets go of a correction so fast that the airframe would rock.

        The step is never smaller than the wish's own change, so this does not delay a policy that brakes or swerves.
        """
        then, last = self._sent[-1, 0], self._sent[-1, 1:]
        step = length(desired - self._desired) + EASING * self._settings.airframe.acceleration * abs(now - then)
        if length(safe - last) <= step or length(safe - desired) >= length(last - desired):
            return None
        return _vector(last + at_most(safe - last, step))

    def _surroundings(self, perception: Perception | None, fence: np.ndarray) -> Surroundings:
        if perception is None or not self._settings.guarded:
            nothing = np.empty((0, 4), np.float32)
            no_views = np.empty((0, 0, 0), np.uint16)
            return Surroundings(nothing, no_views, nothing, nothing.ravel(), nothing, fence, _STILL, False)
        free = perception.free
        # Arrays out of a message may be read-only, which Numba would compile for anew, in flight.
        obstacles, depths, poses, spheres = (
            array if array.flags.writeable else array.copy()
            for array in (perception.obstacles, free.depths, free.poses, free.balls)
        )
        yaw = yaw_of(perception.camera.rotation)
        gaze = math.cos(yaw), math.sin(yaw), 0.0
        return Surroundings(
            obstacles, depths, poses, pack_intrinsics(perception.depth.intrinsics), spheres, fence, gaze, True
        )

    def _observe_wind(self, body: BodyState) -> None:
        """Wind is the part of the velocity's change that the commands do not explain."""
        before = self._observed
        if before is not None and body.stamp <= before.stamp:
            return
        self._observed = body
        if before is None or body.stamp - before.stamp > 0.5:
            return
        airframe = self._settings.airframe
        elapsed = body.stamp - before.stamp
        lag, delay = sum(airframe.lag_range) / 2, sum(airframe.delay_range) / 2 + elapsed / 2
        _, expected = follow(
            _STILL,
            _vector(before.velocity),
            self._wind,
            self._sent,
            before.stamp - delay,
            body.stamp - delay,
            lag,
            airframe.acceleration,
        )
        # In a hard manoeuvre the doubt about delay and lag swamps the wind.
        effort = length(np.subtract(expected, before.velocity)) / elapsed
        gain = lag / (WIND_SETTLING + elapsed) / (1 + (effort / 1.5) ** 2)
        wind = np.multiply(self._wind, 1 - elapsed / WIND_MEMORY) + gain * (body.velocity - expected)
        self._wind = _vector(at_most(wind, STRONGEST_WIND))


def _vector(array: np.ndarray) -> Vector:
    x, y, z = array.tolist()
    return float(x), float(y), float(z)
