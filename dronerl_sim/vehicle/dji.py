"""A stand-in for a DJI aircraft: its conventions, its authority, its pilot and its faults.

It turns commands into motion by itself, so that a mistake in our own conversion shows as a wrong flight. It assumes the
worst of what is unverified: while it has our authority, it keeps the last velocity for ever.
"""

from __future__ import annotations

import math
import random
from collections import deque
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.vehicle.dji import DjiManoeuvres, DjiReport, to_joystick
from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry
from dronerl_sim.changes import changed
from dronerl_sim.sensors.gps import RECEPTIONS, SimulatedGps
from dronerl_sim.vehicle.manoeuvres import Manoeuvres

ATTITUDE_MODE, POSITION_MODE, GOING_HOME, SDK_MODE = 1, 6, 15, 17


@dataclass(frozen=True)
class Circumstances:
    """Everything that a pilot or a fault can change: the keys of `simulated_dji/change`."""

    mode_switch: int = 0  # 0 is position mode, the only one in which authority is granted
    sticks: Sequence[float] = (0.0, 0.0, 0.0, 0.0)
    radio_connected: bool = True
    battery: float = 0.9
    going_home: bool = False
    in_air: bool = True
    gps_health: int = 5  # at best; the conditions' kind of GPS may be worse
    vision_positioning: bool = True
    pilot_brakes: bool = True  # by hand, when given an aircraft that has neither of those to hold position by
    compass_error: float = 0.0  # degrees, added to the heading that it reports
    telemetry_muted: bool = False
    grant_delay: float = 0.0  # infinite: the request goes unanswered
    releases_ignored: int = 0
    setpoints_ignored: bool = False
    axis_gains: Sequence[float] = (1.0, 1.0, 1.0, 1.0)  # on x, y, z and yaw; -1 is a flipped axis

    def __post_init__(self) -> None:
        if not 0 <= self.gps_health <= 5:
            raise InputError(f"gps_health must be from 0 to 5, not {self.gps_health}")


class Received(NamedTuple):
    time: float
    kind: str  # joystick, obtain, release, take_off, land or cancel_landing
    joystick: tuple[float, ...]
    authority: bool  # whether the computer had it at that moment


class SimulatedDji:
    """Takes DJI's commands, keeps who has authority, moves the airframe, and gives DJI's telemetry."""

    def __init__(
        self,
        airframe: Any,
        seed: int = 0,
        gps: SimulatedGps | None = None,
        ground: float = 0.0,
        ground_height: Callable[[float, float], float] = lambda x, y: 0.0,
    ) -> None:
        """`ground` is the world's z where it took off, and `ground_height` gives it for anywhere that it may land."""
        self.airframe = airframe
        self.manoeuvres = Manoeuvres(airframe, ground_height)
        self.gps = gps or SimulatedGps("exact", np.random.default_rng(seed))
        self._ground = np.array([0.0, 0.0, ground])
        self.time = 0.0
        self.authority = False
        self.circumstances = Circumstances()
        self.received: deque[Received] = deque(maxlen=4096)
        self._random = random.Random(seed)
        self._grant_at = math.inf
        self.drain = self._used = 0.0  # of a full battery: each second, and since its level was last set

    @property
    def battery(self) -> float:
        return max(self.circumstances.battery - self._used, 0.0)

    @property
    def gps_health(self) -> int:
        return min(self.circumstances.gps_health, self.gps.reception.health)

    @property
    def gps_accuracy(self) -> float:
        """In metres, as reported."""
        return RECEPTIONS["open" if self.gps_health >= 4 else "canopy" if self.gps_health == 3 else "none"].accuracy

    def joystick(self, x: float, y: float, z: float, yaw: float) -> None:
        """North, east and UP in metres a second; degrees a second, clockwise."""
        self.received.append(Received(self.time, "joystick", (x, y, z, yaw), self.authority))
        if self.authority and not (self.circumstances.setpoints_ignored or self.manoeuvres.resting):
            self.manoeuvres.stop()
            gain_x, gain_y, gain_z, gain_yaw = self.circumstances.axis_gains
            self.airframe.command((y * gain_y, x * gain_x, z * gain_z), -yaw * gain_yaw * math.pi / 180)

    def obtain_authority(self) -> None:
        self.received.append(Received(self.time, "obtain", (), self.authority))
        self._grant_at = self.time + self.circumstances.grant_delay
        self.advance(0.0)

    def release_authority(self) -> None:
        """A grant that is already on its way still arrives."""
        self.received.append(Received(self.time, "release", (), self.authority))
        if self.circumstances.releases_ignored > 0:
            self.change(releases_ignored=self.circumstances.releases_ignored - 1)
        else:
            self._return_to_pilot()

    def take_off(self) -> None:
        """Nothing but the pilot stops it."""
        self.received.append(Received(self.time, "take_off", (), self.authority))
        if self.authority:
            self.manoeuvres.take_off()

    def land(self) -> None:
        self.received.append(Received(self.time, "land", (), self.authority))
        if self.authority:
            self.manoeuvres.land()

    def cancel_landing(self) -> None:
        self.received.append(Received(self.time, "cancel_landing", (), self.authority))
        self.manoeuvres.stop()

    def change(self, /, authority: bool | None = None, **circumstances: Any) -> None:
        """`authority` forces the owner, as the pause button or another program would."""
        if not isinstance(authority, (bool, type(None))):
            raise InputError(f"authority must be true or false, not {authority!r}")
        held_position = self._holds_position()
        self.circumstances = changed(self.circumstances, circumstances)
        self._used *= "battery" not in circumstances
        if authority is False or not self._may_grant():  # the sticks are not among DJI's reasons
            self.manoeuvres.stop()
            self._return_to_pilot()
        elif authority:
            self.authority = True
        if not self.authority and self._holds_position() != held_position:
            self._centre_sticks()

    def move_switch(self) -> None:
        """The pilot's takeover. Moving it again allows a new request."""
        self.change(mode_switch=int(not self.circumstances.mode_switch))

    def move_sticks(self, roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0, throttle: float = 0.0) -> None:
        """They are only reported: the simulated pilot always holds position."""
        self.change(sticks=(roll, pitch, yaw, throttle))

    def advance(self, seconds: float) -> None:
        self.time += seconds
        self._used += self.drain * seconds
        self.manoeuvres.advance(seconds)
        if self.time >= self._grant_at:
            self._grant_at = math.inf
            self.authority = self._may_grant()

    def report(self) -> DjiReport:
        now = self.circumstances
        position = self.airframe.position - self._ground
        noise = 0.05 if self.gps_health >= 4 else 1.5
        return DjiReport(
            attitude=self._attitude(),
            velocity=[speed + self._random.gauss(0.0, noise) for speed in self.airframe.velocity.tolist()],
            authority=self.authority,
            display_mode=self._display_mode(),
            flight_status=2 if now.in_air and not self.manoeuvres.resting else 1,
            gps_health=self.gps_health,
            vision_positioning=now.vision_positioning,
            sticks=now.sticks,
            mode_switch=now.mode_switch,
            radio_connected=now.radio_connected,
            battery=round(self.battery, 2),
            gps=self.gps.fix(position, self.time),
            height=float(position[2]),
            gps_accuracy=self.gps_accuracy,
        )

    def _may_grant(self) -> bool:
        now = self.circumstances
        return now.mode_switch == 0 and now.radio_connected and not now.going_home

    def _return_to_pilot(self) -> None:
        if self.authority:
            self.authority = False
            self._centre_sticks()

    def _centre_sticks(self) -> None:
        if self._holds_position() or self.circumstances.pilot_brakes:
            self.airframe.hold_position()
        else:
            self.airframe.coast()

    def _holds_position(self) -> bool:
        return self.gps_health >= 3 or self.circumstances.vision_positioning

    def _display_mode(self) -> int:
        now = self.circumstances
        if self.manoeuvres.mode:
            return self.manoeuvres.mode
        if self.authority:
            return SDK_MODE
        if now.going_home:
            return GOING_HOME
        return POSITION_MODE if self._holds_position() else ATTITUDE_MODE

    def _attitude(self) -> tuple[float, float, float, float]:
        (xx, _, _), (yx, _, _), (zx, zy, zz) = self.airframe.rotation.tolist()
        yaw = math.atan2(yx, xx) - math.radians(self.circumstances.compass_error)
        pitch, roll = math.atan2(-zx, math.hypot(zy, zz)), math.atan2(zy, zz)
        cy, sy, cp, sp = math.cos(yaw / 2), math.sin(yaw / 2), math.cos(pitch / 2), math.sin(pitch / 2)
        cr, sr = math.cos(roll / 2), math.sin(roll / 2)
        x, y = sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy
        return x, y, cr * cp * sy - sr * sp * cy, cr * cp * cy + sr * sp * sy


class DirectLink:
    """The simulated aircraft's adapter without ROS in between."""

    def __init__(self, dji: SimulatedDji) -> None:
        self._dji = dji
        self._heard: tuple[DjiReport, float] | None = None
        self._manoeuvres = DjiManoeuvres()

    def telemetry(self) -> Telemetry | None:
        if not self._dji.circumstances.telemetry_muted:
            self._heard = self._dji.report(), self._dji.time
        now = self._dji.time
        return self._manoeuvres.telemetry(self._heard[0], now - self._heard[1], now) if self._heard else None

    def send(self, setpoint: NedSetpoint) -> None:
        if not self._manoeuvres.current:
            self._dji.joystick(*to_joystick(setpoint))

    def acquire(self) -> None:
        self._dji.obtain_authority()

    def begin(self, manoeuvre: Manoeuvre) -> None:
        self._manoeuvres.begin(manoeuvre, self._dji.time)
        if manoeuvre is Manoeuvre.TAKE_OFF:
            self._dji.obtain_authority()
            self._dji.take_off()
        else:
            self._dji.land()

    def release(self) -> None:
        if self._manoeuvres.current is Manoeuvre.LAND:
            self._dji.cancel_landing()
        self._dji.release_authority()
