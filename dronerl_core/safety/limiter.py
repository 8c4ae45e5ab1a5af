"""From the desired velocity to the one that may be sent: the caps, and then the guard."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import Vector
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.command_mux import DesiredVelocity
from dronerl_core.safety.events import Event
from dronerl_core.safety.guard.giving_way import Errand
from dronerl_core.safety.guard.guard import MOVER, NO_GROUND, REASONS, Guard, GuardVerdict
from dronerl_core.safety.limits import bounded, clamped
from dronerl_core.safety.monitors.inputs import InputMonitor
from dronerl_core.vehicle.model import stopping_distance

SENSING_TIME = 0.5  # generous for depth's age and period, in judging which fence lines matter and how fast to speed up
DOUBTFUL_SPEED = 0.7  # m/s, while depth may be too large
SIGHT_UNHARMED = (Event.SENSOR_FAILED, Event.COMMAND_STALE, Event.COMMAND_INVALID)


def limit_velocity(
    desired: DesiredVelocity,
    body: BodyState,
    inputs: InputMonitor,
    guard: Guard,
    fence_within: Callable[[float], np.ndarray],
    settings: Settings,
    height: float,
    now: float,
    holding: bool,
) -> DesiredVelocity | None:
    """`fence_within` gives the fence's planes within so many metres. None if the guard's answer is not finite."""
    airframe, cap = guard.vehicle.airframe, settings.flight.speed
    speed = math.hypot(*body.velocity.tolist())
    response_time = airframe.delay + airframe.lag + SENSING_TIME
    # Asking for more than this only saturates the airframe.
    reachable = speed + airframe.acceleration * response_time
    velocity = bounded(desired.velocity, min(cap, reachable), airframe.vertical_speed)
    cut = math.dist(velocity, desired.velocity) > 0.01 * cap
    note = "at the speed or acceleration limit" if cut else desired.note
    if inputs.depth_in_doubt and math.hypot(*velocity) > DOUBTFUL_SPEED:
        velocity = bounded(velocity, DOUBTFUL_SPEED, airframe.vertical_speed)
        note = "slow until motion confirms the depth, which puts the ground lower than the height does"

    fastest = max(speed, cap)
    reach = fastest * response_time + stopping_distance(fastest, guard.vehicle.model) + settings.fence.margin
    planes, period = fence_within(reach), inputs.frame_period
    ground = float(body.position[2]) - height if math.isfinite(height) else NO_GROUND
    command = inputs.command
    has_goal = not (holding or command is None or command.hover or command.stays)
    to_go = math.dist(command.leg_end, body.position) if command and has_goal else None
    errand = Errand(to_go, desired.by_keys, _sees(inputs, now))
    verdict = guard.limit(np.array(velocity), body, inputs.perception, planes, now, period, ground, holding, errand)
    allowed: Vector = tuple(verdict.velocity.tolist())
    if not math.isfinite(sum(allowed)):
        return None
    yaw_rate = clamped(_turn(desired, verdict, has_goal), airframe.yaw_rate)
    return DesiredVelocity(bounded(allowed, cap, airframe.vertical_speed), yaw_rate, note=verdict.reason or note)


def _sees(inputs: InputMonitor, now: float) -> bool:
    """Only giving way to a mover asks, so without one the monitors are spared the question."""
    has_movers = inputs.perception is not None and inputs.perception.movers
    return not has_movers or not (inputs.depth_in_doubt or set(inputs.events(now)).difference(SIGHT_UNHARMED))


def _turn(desired: DesiredVelocity, verdict: GuardVerdict, has_goal: bool) -> float:
    """Looking for a way out of a mover's path comes before any turn but a key's."""
    steps_aside = verdict.reason == REASONS[MOVER] and not (has_goal or desired.by_keys)
    return verdict.yaw_rate if verdict.yaw_rate or steps_aside else desired.yaw_rate
