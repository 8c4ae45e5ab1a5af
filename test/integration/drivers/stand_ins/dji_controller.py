"""A DJI flight controller, as its SDKs see it over the cable."""

import math
import time

from integration.drivers.stand_ins.cable import Cable
from transforms3d.quaternions import mat2quat

GROUND_VELOCITY_AND_YAW_RATE = 0x49  # DJI's mode byte, with the bit that holds position at zero
ATTITUDE, P_GPS, LANDING, GO_HOME, SDK_CONTROL, FORCED_LANDING = 1, 6, 12, 15, 17, 33


class DjiController:
    def __init__(self, aircraft, name):
        self.aircraft = aircraft
        self.driver_faults = {}  # passed on to the driver's process
        self.cable = Cable(name, "aircraft", "driver")
        self._commands_flow = False
        self._ever_granted = False
        self._next_frame = 0.0
        self.waits_for_confirmation = False  # near the ground, on landing
        self._pauses, self._paused = False, None  # the second holds the switch's count meanwhile
        self._confirmed = False
        aircraft.each_step.append(self._step)

    def _step(self):
        aircraft = self.aircraft
        for packet in self.cable.waiting():
            if "joystick" in packet:
                self._joystick(packet["mode"], *packet["joystick"])
            elif "task" in packet:
                self._task(packet["task"])
            elif packet["authority"]:
                aircraft.ask_for_authority()
            else:
                aircraft.give_authority_back()
        manoeuvres, low = aircraft.manoeuvres, aircraft.airframe.position[2] < 1.0
        if manoeuvres.mode == LANDING and low and self._pauses:
            manoeuvres.stop()
            self._paused = aircraft.switch_moves
        if self._paused != aircraft.switch_moves:
            self._paused = None
        self._commands_flow &= aircraft.computer_flies and not manoeuvres.mode
        self._ever_granted |= aircraft.computer_flies
        if time.monotonic() >= self._next_frame:
            self._next_frame = max(self._next_frame + 0.02, time.monotonic())
            self._send_telemetry()

    def _task(self, task):
        manoeuvres = self.aircraft.manoeuvres
        if task == "cancel_landing" and (manoeuvres.mode if self._paused is None else LANDING) == LANDING:
            manoeuvres.stop()
            self._paused = None
        elif task == "start_confirm_landing" and self._paused is not None:
            self._pauses, self._paused, self._confirmed = False, None, True
            manoeuvres.land()
        elif task == "land":
            self._pauses, self._confirmed = self.waits_for_confirmation, False
            manoeuvres.land()
        elif task == "takeoff" and not self.aircraft.refuses_to_arm:
            manoeuvres.take_off()

    def _joystick(self, mode, x, y, z, yaw):
        """North, east, UP, and degrees a second clockwise."""
        if mode != GROUND_VELOCITY_AND_YAW_RATE or not all(map(math.isfinite, (x, y, z, yaw))):
            self.aircraft.abuses.append(f"joystick {x, y, z, yaw} in mode {mode:#x}")
            return
        self.aircraft.fly(east=y, north=x, up=z, turn_left=-yaw * math.pi / 180)
        self._commands_flow = True

    def _send_telemetry(self):
        aircraft = self.aircraft
        # DJI does not say whether 17 shows on the grant or only once commands flow; this is the harder case.
        display_mode = SDK_CONTROL if self._commands_flow else GO_HOME if aircraft.going_home else P_GPS
        display_mode = aircraft.manoeuvres.mode or (display_mode if self._paused is None else LANDING)
        display_mode = FORCED_LANDING if display_mode == LANDING and self._confirmed else display_mode
        w, x, y, z = mat2quat(aircraft.rotation)
        self.cable.send(
            attitude=[x, y, z, w],
            velocity=aircraft.airframe.velocity.tolist(),
            display_mode=ATTITUDE if aircraft.navigation == "none" else display_mode,
            flight_status=2 if not aircraft.manoeuvres.resting else int(bool(aircraft.manoeuvres.mode)),
            computer_flies=aircraft.computer_flies,
            ever_granted=self._ever_granted,
            refuses_grants=aircraft.refuses_grants,
            ignores_releases=aircraft.releases_to_ignore > 0,
            gps_level=5 if aircraft.navigation == "gps" else 1,
            position_health=int(aircraft.navigation != "none"),
            sticks=aircraft.sticks,
            switch=(8000, -8000)[aircraft.switch_moves % 2],
            radio=int(aircraft.radio),
            **self.driver_faults,
        )
