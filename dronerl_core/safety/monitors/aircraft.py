"""What the autopilot's telemetry means for an engagement. Supervisor and bridge each apply this on their own."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.parameters.safety import Safety
from dronerl_core.safety.events import Event
from dronerl_core.vehicle.link import Telemetry

RELEASE_RETRY = 0.2

UNHEARD = Telemetry(
    age=math.inf,
    in_control=False,
    in_air=False,
    roll=0.0,
    pitch=0.0,
    heading=0.0,
    velocity_ned=np.zeros(3),
    velocity_valid=False,
    can_hold_position=False,
    sticks=np.zeros(4),
)


def is_usable(telemetry: Telemetry, limits: Safety) -> bool:
    numbers = telemetry.roll + telemetry.pitch + telemetry.heading + sum(telemetry.sticks.tolist())
    return telemetry.age <= limits.input_timeout and math.isfinite(numbers)


def aircraft_events(telemetry: Telemetry, limits: Safety, engaged_switch: int | None, granted: bool) -> list[Event]:
    """`engaged_switch` is where the mode switch stood when this engagement began; None outside one."""
    if not is_usable(telemetry, limits):
        return [Event.TELEMETRY_SILENT]
    events = []
    if engaged_switch is not None and telemetry.mode_switch != engaged_switch:
        events.append(Event.SWITCH_MOVED)
    # DJI ignores the sticks while a computer flies, so a pilot who grabs them by reflex would otherwise have no effect.
    if max(map(abs, telemetry.sticks.tolist())) > limits.stick_threshold:
        events.append(Event.STICK_MOVED)
    if not telemetry.radio_connected:
        events.append(Event.RADIO_LOST)
    if telemetry.battery < limits.min_battery:
        events.append(Event.BATTERY_LOW)
    if telemetry.failsafe:
        events.append(Event.FAILSAFE)
    if not telemetry.can_hold_position:
        events.append(Event.NO_POSITION_HOLD)
    if not telemetry.in_air:
        events.append(Event.ON_GROUND)
    if granted and not telemetry.in_control:
        events.append(Event.PILOT_TOOK_CONTROL)
    if engaged_switch is None and telemetry.in_control:
        events.append(Event.STILL_IN_CONTROL)
    return events


def may_send_last_zero(cause: Event | None) -> bool:
    """Not when the pilot may have control without our telemetry showing it yet."""
    return cause not in (Event.SWITCH_MOVED, Event.PILOT_TOOK_CONTROL, Event.FROZE)
