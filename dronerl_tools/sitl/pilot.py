"""The safety pilot of a rehearsal, who has only the sticks, the mode switch and a ground station."""

from __future__ import annotations

import time
from typing import Callable, Mapping

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length, wrap, yaw_of
from dronerl_nodes.links.mavlink_vehicle import HAS_POSITION
from dronerl_nodes.ros import spinning
from dronerl_tools.sitl.aircraft import Aircraft
from dronerl_tools.sitl.builds import SWITCH_ALTITUDE, SWITCH_POSITION
from dronerl_tools.sitl.truth import rotation_in

PATIENCE = 120.0  # s; ArduPilot takes most of a minute to trust its GPS
PARAMETER_WAIT = 10.0
DEAD_ZONES = {"throttle": 0.2, "yaw": 0.1}


class Pilot:
    """Each method returns when the aircraft has done it, and keeps the process's ROS callbacks running meanwhile."""

    def __init__(self, aircraft: Aircraft) -> None:
        self._aircraft = aircraft

    def wait(
        self,
        done: Callable[[], object],
        what: str = "",
        seconds: float = PATIENCE,
        meanwhile: Callable[[], object] = lambda: None,
        period: float = 0.05,
    ) -> bool:
        """Running out of time is an error if `what` names the wait."""
        aircraft, deadline = self._aircraft, time.monotonic() + seconds
        while not done():
            if spinning.interrupted():
                raise KeyboardInterrupt
            if not aircraft.running:
                raise InputError(f"the firmware has ended: see {aircraft.log}")
            if time.monotonic() > deadline:
                if not what:
                    return False
                said = "; ".join(dict.fromkeys(aircraft.remarks[-4:])) or "nothing"
                raise InputError(f"the firmware did not {what} in {seconds:g} s. It last said: {said}")
            meanwhile()
            spinning.spin_until(lambda: done() or spinning.interrupted(), period)
        return True

    def pause(self, seconds: float) -> None:
        self.wait(lambda: False, seconds=seconds)

    def connect(self) -> None:
        self.wait(lambda: self._aircraft.track and "HEARTBEAT" in self._aircraft.heard, "report its true pose")

    def set_parameters(self, values: Mapping[str, float], any_of: bool = False) -> None:
        """With `any_of`, the names are one parameter's in different releases."""
        left = dict(values)

        def offer() -> None:
            for name, value in list(left.items())[:5]:
                if self._aircraft.offer_parameter(name, value):
                    del left[name]

        if not self.wait(lambda: len(left) < len(values) if any_of else not left, "", PARAMETER_WAIT, offer):
            raise InputError(f"{self._aircraft.build.firmware.name} lacks or will not take {', '.join(left)}")

    def wait_for_position(self, set_origin: bool = False) -> None:
        aircraft = self._aircraft

        def known() -> bool:
            estimate = aircraft.heard.get(aircraft.build.firmware.estimator)
            return bool(estimate and estimate.flags & HAS_POSITION)

        if set_origin:
            origin = (round(part * scale) for part, scale in zip(aircraft.build.home, (1e7, 1e7, 1e3)))
            aircraft.send("set_gps_global_origin", aircraft.system, *origin)
        self.wait(known, "find its position")

    def take_off(self, height: float, yaw: float) -> None:
        aircraft = self._aircraft
        self.take_over()
        self.wait(
            lambda: aircraft.armed,
            "arm",
            meanwhile=lambda: aircraft.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1),
            period=1.0,
        )
        self.hover_at(height, yaw)

    def stand_by(self) -> None:
        """For the computer to take off: in position mode, with the throttle brought up to the centre."""
        self._aircraft.sticks.update(throttle=-1.0)
        self.take_over()
        self._aircraft.sticks.update(throttle=0.0)
        self.pause(0.5)

    def change_battery(self) -> None:
        if self._aircraft.build.battery_change:
            self._aircraft.command(*self._aircraft.build.battery_change)

    def hover_at(self, height: float, yaw: float | None = None) -> None:
        """At that z of the world, with the nose that far counter-clockwise from east, and the sticks centred."""
        aircraft = self._aircraft

        def steer() -> None:
            state = aircraft.track.newest
            rise = height - state.position[2] - 0.6 * state.velocity[2]
            turn = 0.0 if yaw is None or rise > 1.0 else wrap(yaw_of(rotation_in(state)) - yaw)
            for stick, error, gain, near in (("throttle", rise, 0.4, 0.2), ("yaw", turn, 0.6, 0.1)):
                push = np.sign(error) * DEAD_ZONES[stick] + np.clip(gain * error, -0.5, 0.5)
                aircraft.sticks[stick] = float(push) if abs(error) > near else 0.0

        steer()
        self.wait(
            lambda: not any(aircraft.sticks.values()) and length(aircraft.track.newest.velocity) < 0.25,
            f"hover at {height:.1f} m",
            meanwhile=steer,
        )
        self.pause(0.5)  # until the centred sticks have reached the supervisor

    def select(self, position_mode: bool) -> None:
        """Flicks the switch to the mode that holds position, or to the one that only holds height."""
        aircraft, firmware = self._aircraft, self._aircraft.build.firmware
        aircraft.switch = SWITCH_POSITION if position_mode else SWITCH_ALTITUDE
        if aircraft.joystick:
            mode = firmware.piloted if position_mode else firmware.without_position
            aircraft.command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode)

    def take_over(self) -> None:
        """A firmware heeds only a change of the switch, so it goes away from position mode and back."""
        aircraft = self._aircraft

        def flick() -> None:
            self.select(position_mode=False)
            self.pause(0.5)
            self.select(position_mode=True)

        flick()
        self.pause(1.2)  # PX4's heartbeat comes once a second
        self.wait(
            lambda: aircraft.mode == aircraft.build.firmware.piloted, "hold position", meanwhile=flick, period=2.0
        )

    def switch_radio(self, on: bool) -> None:
        self._aircraft.transmitting = on
        if not self._aircraft.joystick:
            self.set_parameters(self._aircraft.build.radio_switch(on))

    def switch_gps(self, on: bool) -> None:
        if names := self._aircraft.build.gps_switch:
            self.set_parameters({name: values[on] for name, values in names.items()}, any_of=True)
        else:
            failure = mavlink.FAILURE_TYPE_OK if on else mavlink.FAILURE_TYPE_OFF
            self._aircraft.command(mavlink.MAV_CMD_INJECT_FAILURE, mavlink.FAILURE_UNIT_SENSOR_GPS, failure)
