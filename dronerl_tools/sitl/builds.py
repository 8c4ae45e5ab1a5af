"""How each firmware's simulator build is recognised, started and wired. Nothing here changes how it flies."""

from __future__ import annotations

import abc
import math
import mmap
import os
import socket
import struct
import sys
from pathlib import Path
from typing import Any, Mapping, Sequence

from dronerl_core.common.errors import InputError
from dronerl_nodes.links import firmware
from dronerl_sim.sensors.gps import ORIGIN

GROUND_STATION_PORT = 14550
SWITCH_POSITION, SWITCH_ALTITUDE = 1000, 2000  # the pulses of the mode switch, on channel 5


class Build(abc.ABC):
    """Takes a binary, and gives its command line, its ports, and the parameters that fit it with a radio."""

    firmware: firmware.Firmware
    airframe: str  # our preset for it
    signature: bytes  # found in its binary
    truth: str  # the message that holds the simulator's own state
    earth_radius: float  # by which that is turned into degrees
    wiring: Mapping[str, float]
    vision_only: Mapping[str, float]
    real_time: Mapping[str, float] = {}  # for one that hurries through its start
    link_port: int
    gps_switch: Mapping[str, tuple[int, int]] = {}  # off and on, under each release's name; else by injected failure
    sprung_throttle: Mapping[str, float] = {}  # so that it arms with the stick centred
    battery_change: Sequence[float] = ()  # the command, unless stopping the motors does it

    def __init__(self, binary: Path, instance: int, home: Sequence[float] = ORIGIN) -> None:
        """`home` is the latitude, longitude and altitude at which it stands."""
        self.binary, self.instance, self.home = binary, instance, home
        self.leftovers: list[Path] = []  # outside its folder

    @abc.abstractmethod
    def commands(self, folder: Path, parameters: Mapping[str, float]) -> list[list[str]]:
        """To be run in `folder`, the firmware first. It is given the parameters that it can take before it boots."""

    @abc.abstractmethod
    def send_radio(self, mav: Any, system: int, pulses: Sequence[int]) -> None: ...

    @abc.abstractmethod
    def radio_switch(self, on: bool) -> Mapping[str, float]:
        """The parameters that make the receiver follow the transmitter's power."""

    @abc.abstractmethod
    def state_in(self, message: Any) -> tuple[Sequence[float], Sequence[float], Sequence[float]]:
        """Latitude, longitude and altitude; north, east and down velocity; the attitude as w, x, y, z."""


class ArduCopter(Build):
    firmware, airframe, signature = firmware.ARDUPILOT, "ardupilot", b"ArduCopter V"
    truth, earth_radius = "SIM_STATE", 6_378_100.0
    real_time = {"SIM_SPEEDUP": 1}
    link_port = 14551
    gps_switch = {"SIM_GPS_DISABLE": (1, 0), "SIM_GPS1_ENABLE": (0, 1)}
    sprung_throttle = {"PILOT_THR_BHV": 1}
    battery_change = (42651, 1, 100)  # MAV_CMD_BATTERY_RESET
    RADIO_PORT = 5501
    wiring = {
        "FRAME_CLASS": 1,
        "BATT_MONITOR": 4,
        "BATT_CAPACITY": 50_000,
        "MOT_THST_HOVER": 0.39,
        "FLTMODE1": 5,
        "FLTMODE6": 2,
        **{f"RC{channel}_{end}": pulse for channel in range(1, 5) for end, pulse in (("MIN", 1000), ("MAX", 2000))},
        # It arms only with calibrated accelerometers, which it knows by offsets that are not zero.
        **{f"INS_ACC{unit}OFFS_{axis}": 0.001 for unit in ("", "2") for axis in "XYZ"},
        **{f"INS_ACC{unit}SCAL_{axis}": 1.001 for unit in ("", "2") for axis in "XYZ"},
    }
    vision_only = {"GPS1_TYPE": 0, "VISO_TYPE": 1, "EK3_SRC1_POSXY": 6, "EK3_SRC1_VELXY": 0, "EK3_SRC1_VELZ": 0}

    def commands(self, folder: Path, parameters: Mapping[str, float]) -> list[list[str]]:
        (folder / "defaults.parm").write_text("".join(f"{name} {value}\n" for name, value in parameters.items()))
        command = [
            *(str(self.binary), "--model", "x", "--speedup", "10", "--defaults", "defaults.parm"),
            *("--home", ",".join(map(str, (*self.home, 0))), "--rc-in-port", str(self.RADIO_PORT)),
            *("--serial0", f"udpclient:127.0.0.1:{GROUND_STATION_PORT}"),
            *("--serial1", f"udpclient:127.0.0.1:{self.link_port}"),
        ]
        return [command]

    def send_radio(self, mav: Any, system: int, pulses: Sequence[int]) -> None:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as antenna:
            antenna.sendto(struct.pack("<8H", *pulses), ("127.0.0.1", self.RADIO_PORT))

    def radio_switch(self, on: bool) -> Mapping[str, float]:
        return {"SIM_RC_FAIL": int(not on)}  # its simulated receiver would repeat the last frame for ever

    def state_in(self, message: Any) -> tuple[Sequence[float], Sequence[float], Sequence[float]]:
        place = message.lat_int * 1e-7, message.lon_int * 1e-7, message.alt
        return place, (message.vn, message.ve, message.vd), (message.q1, message.q2, message.q3, message.q4)


class Px4(Build):
    firmware, airframe, signature = firmware.PX4, "px4", b"px4_lock"
    truth, earth_radius = "HIL_STATE_QUATERNION", 6_371_000.0
    link_port = 14549  # of every instance above 9
    wiring = {
        "COM_RC_IN_MODE": 3,  # as on a real board; the simulator build listens only to a joystick
        "RC_CHAN_CNT": 8,
        **{
            f"RC_MAP_{name}": channel for channel, name in enumerate(("ROLL", "PITCH", "THROTTLE", "YAW", "FLTMODE"), 1)
        },
        "COM_FLTMODE1": 2,
        "COM_FLTMODE6": 1,
        "SIM_BAT_DRAIN": 7200,  # s; at its own 60 every mission would turn home
    }
    vision_only = {"EKF2_GPS_CTRL": 0, "EKF2_HGT_REF": 0, "EKF2_EV_CTRL": 1}

    def __init__(self, binary: Path, instance: int, home: Sequence[float] = ORIGIN) -> None:
        """The instance number keeps its lock and socket in /tmp apart from any other PX4's."""
        super().__init__(binary, instance, home)
        self.leftovers = [Path(f"/tmp/px4_lock-{instance}"), Path(f"/tmp/px4-sock-{instance}")]
        self._scripts = binary.parent.parent / "etc"
        if not (self._scripts / "init.d-posix" / "rcS").is_file():
            raise InputError(f"PX4 needs its start-up scripts in {self._scripts}: leave the binary in its build folder")

    def commands(self, folder: Path, parameters: Mapping[str, float]) -> list[list[str]]:
        options = ("-d", "-i", str(self.instance), "-w", str(folder), str(self._scripts))
        return [
            ["env", "PX4_SIM_MODEL=none_iris", str(self.binary), *options],
            [sys.executable, "-m", "dronerl_tools.sitl.px4_quadcopter", *map(str, (4560 + self.instance, *self.home))],
        ]

    def send_radio(self, mav: Any, system: int, pulses: Sequence[int]) -> None:
        mav.rc_channels_override_send(system, 1, *pulses)  # PX4 takes this for a receiver's frame

    def radio_switch(self, on: bool) -> Mapping[str, float]:
        return {}

    def state_in(self, message: Any) -> tuple[Sequence[float], Sequence[float], Sequence[float]]:
        place = message.lat * 1e-7, message.lon * 1e-7, message.alt * 1e-3
        return place, (message.vx / 100, message.vy / 100, message.vz / 100), message.attitude_quaternion


def build_of(binary: Path) -> type[Build]:
    if not binary.is_file():
        raise InputError(f"there is no file {binary}")
    with binary.open("rb") as file:
        if file.read(4) == b"\x7fELF":
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                for build in (ArduCopter, Px4):
                    if content.find(build.signature) >= 0:
                        if not os.access(binary, os.X_OK):
                            raise InputError(f"{binary} is not executable: run chmod +x on it")
                        return build
    raise InputError(
        f"{binary} is not a simulator build of ArduCopter or PX4, such as build/sitl/bin/arducopter or "
        "build/px4_sitl_default/bin/px4"
    )


def metres_between(origin: Sequence[float], place: Sequence[float], earth_radius: float) -> tuple[float, float, float]:
    """East, north and up, on the flat earth that both simulators use."""
    north, east = (math.radians(place[axis] - origin[axis]) * earth_radius for axis in (0, 1))
    return east * math.cos(math.radians(origin[0])), north, place[2] - origin[2]
