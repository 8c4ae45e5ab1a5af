"""The link process for DJI's Onboard SDK: a rospy client of dji_osdk_ros 4.1's `dji_vehicle_node`."""

from __future__ import annotations

import contextlib
import math
import os
import sys
import threading
import time
from collections import deque
from functools import partial
from typing import Any, Callable

from dronerl_core.common.errors import InputError
from dronerl_core.vehicle.dji import SDK_CONTROL, DjiManoeuvres, DjiReport, Joystick, to_joystick
from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry
from dronerl_nodes.links.inbox import Inbox, unheard
from dronerl_nodes.links.server import common_arguments, serve

try:
    import rospy
    from dji_osdk_ros.msg import JoystickParams, VOPosition
    from dji_osdk_ros.srv import (
        FlightTaskControl,
        GetAvoidEnable,
        JoystickAction,
        ObtainControlAuthority,
        SetJoystickMode,
    )
    from geometry_msgs.msg import QuaternionStamped, Vector3Stamped
    from sensor_msgs.msg import BatteryState, Joy, NavSatFix
    from std_msgs.msg import UInt8
except ModuleNotFoundError as error:
    NOT_INSTALLED = error.name
else:
    NOT_INSTALLED = None
    TOPICS = {
        **dict.fromkeys(("display_mode", "flight_status", "gps_health", "rc_connection_status"), UInt8),
        "attitude": QuaternionStamped,
        "velocity": Vector3Stamped,
        "rc": Joy,
        "battery_state": BatteryState,
        "gps_position": NavSatFix,
        "vo_position": VOPosition,
    }

# Horizontal velocity, vertical velocity, yaw rate, ground frame, hold position at zero.
VELOCITY_MODE = (1, 0, 1, 0, 1)
STALE_SETPOINT = 0.1
STALE_REQUEST = 0.3  # for authority, a take-off or a landing
TASKS = {Manoeuvre.TAKE_OFF: 4, Manoeuvre.LAND: 6}


class OsdkDriver:
    """Takes setpoints and requests without blocking, and gives the newest telemetry.

    `dji_vehicle_node` serves every call on one thread, which an unanswered request holds for a second. So one thread
    here makes every call, and keeps only the newest setpoint and the newest request: nothing queues in the driver, and
    a zero waits for one call at the most. A take-off or a landing holds that thread until it is over, so only the
    pilot can stop one.
    """

    def __init__(self) -> None:
        self.facts: dict[str, float] = {}
        self._inbox = Inbox(
            fast=("attitude", "velocity", "display_mode", "rc"),
            slow=("flight_status", "gps_health", "rc_connection_status"),
        )
        self._connected = threading.Event()
        # Each holds one call at the most, and a newer one pushes it out.
        self._setpoint: deque[tuple[Joystick, float]] = deque(maxlen=1)
        # Whether authority is wanted, for which manoeuvre, and since when.
        self._request: deque[tuple[bool, Manoeuvre, float]] = deque(maxlen=1)
        self._manoeuvres = DjiManoeuvres()
        self._inspection_due = False
        self._work = threading.Event()
        _in_background(self._stay_subscribed)
        _in_background(self._call_driver)

    def telemetry(self) -> Telemetry:
        inbox = self._inbox
        if not self._connected.is_set():
            return unheard(f"there is no ROS 1 master at {os.environ['ROS_MASTER_URI']}: start dji_vehicle_node.launch")
        if inbox.missing():
            return unheard(
                f"dji_vehicle_node has sent no {', '.join(inbox.missing())}: "
                "check that it runs, has activated, and has use_broadcast false"
            )
        attitude, velocity, axes = inbox["attitude"].quaternion, inbox["velocity"].vector, inbox["rc"].axes
        battery, fix, vision = inbox.recent("battery_state"), inbox.recent("gps_position"), inbox.recent("vo_position")
        report = DjiReport(
            attitude=(attitude.x, attitude.y, attitude.z, attitude.w),
            velocity=(velocity.x, velocity.y, velocity.z),
            authority=inbox["display_mode"].data == SDK_CONTROL,  # the driver publishes no other sign of it
            display_mode=inbox["display_mode"].data,
            flight_status=inbox["flight_status"].data,
            gps_health=inbox["gps_health"].data,
            vision_positioning=bool(vision and vision.xHealth and vision.yHealth),
            sticks=axes[:4],
            mode_switch=round(axes[4]),
            radio_connected=inbox["rc_connection_status"].data == 1,
            battery=battery.percentage / 100 if battery and battery.voltage else math.nan,
            gps=(fix.latitude, fix.longitude, fix.altitude) if fix else (math.nan,) * 3,
        )
        return self._manoeuvres.telemetry(report, inbox.age(), time.monotonic())

    def send(self, setpoint: NedSetpoint) -> None:
        if not self._manoeuvres.current:
            self._setpoint.append((to_joystick(setpoint), time.monotonic()))
            self._work.set()

    def acquire(self) -> None:
        self._ask(True)

    def begin(self, manoeuvre: Manoeuvre) -> None:
        self._manoeuvres.begin(manoeuvre, time.monotonic())
        self._ask(True, manoeuvre)

    def release(self) -> None:
        self._ask(False)

    def trigger_camera(self) -> None:
        """DJI's cameras are not driven from here."""

    def inspect(self) -> None:
        self._inspection_due = True
        self._work.set()

    def adopt(self) -> None:
        """SDK control can be nobody's but this computer's, so it is already reported as ours."""

    def _ask(self, wanted: bool, manoeuvre: Manoeuvre = Manoeuvre.NONE) -> None:
        self._request.append((wanted, manoeuvre, time.monotonic()))
        self._work.set()

    def _call_driver(self) -> None:
        self._connected.wait()
        while True:
            set_mode = rospy.ServiceProxy("/set_joystick_mode", SetJoystickMode, persistent=True)
            act = rospy.ServiceProxy("/joystick_action", JoystickAction, persistent=True)
            with contextlib.suppress(rospy.ROSException, rospy.ServiceException, OSError):
                while self._work.wait():
                    self._work.clear()
                    request_due = bool(self._request)  # Noted first, so that a zero made before it goes before it.
                    if self._setpoint:
                        # Every time: a driver that has just started would read zeros as "height 0, face north".
                        set_mode(*VELOCITY_MODE)
                        joystick, made = self._setpoint.pop()
                        if not any(joystick) or time.monotonic() - made < STALE_SETPOINT:
                            act(JoystickParams(*joystick))
                    if request_due:
                        self._pass_request_on(*self._request.pop())
                    elif self._inspection_due:
                        self._read_avoidance()
            set_mode.close()
            act.close()

    def _pass_request_on(self, wanted: bool, manoeuvre: Manoeuvre, made: float) -> None:
        if wanted and time.monotonic() - made >= STALE_REQUEST:
            return
        answered = manoeuvre is Manoeuvre.LAND or _call(
            "/obtain_release_control_authority", ObtainControlAuthority, wanted
        )
        if manoeuvre and answered and not self._request:  # A release may have come meanwhile.
            _call("/flight_task_control", FlightTaskControl, TASKS[manoeuvre], JoystickParams(), 0, 0.0, 0.0)

    def _read_avoidance(self) -> None:
        self._inspection_due = False
        # Only this field is true: the driver copies it into the one for upward avoidance.
        reply = _call("/get_avoid_enable_status", GetAvoidEnable)
        if reply and reply.horizon_avoid_enable_status in (0, 1):
            self.facts = {"horizontal avoidance": reply.horizon_avoid_enable_status}

    def _stay_subscribed(self) -> None:
        """Restarting roslaunch restarts the master too, and the new one has never heard of us."""
        known = None
        subscribers: list[Any] = []
        while True:
            master = _master_process()
            if master not in (known, None):
                with contextlib.suppress(rospy.ROSException, OSError):
                    # It raises if there is no master yet, and does nothing the second time.
                    rospy.init_node(f"dronerl_link_{os.getpid()}", argv=[], disable_signals=True, disable_rosout=True)
                    while subscribers:
                        subscribers.pop().unregister()
                    for name, kind in TOPICS.items():
                        keep = partial(self._inbox.put, name)
                        subscribers.append(rospy.Subscriber(f"/dji_osdk_ros/{name}", kind, keep, tcp_nodelay=True))
                    known = master
                    self._connected.set()
            time.sleep(0.2)


def _call(name: str, kind: Any, *request: Any) -> Any:
    """None if the driver is gone, or reports a failure."""
    with contextlib.suppress(rospy.ROSException, rospy.ServiceException, OSError):
        return rospy.ServiceProxy(name, kind)(*request)
    return None


def _master_process() -> int | None:
    with contextlib.suppress(OSError):
        return rospy.get_master().getPid()[2]
    return None


def _in_background(work: Callable[[], Any]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _open() -> OsdkDriver:
    if NOT_INSTALLED:
        raise InputError(
            f"{sys.executable} cannot import {NOT_INSTALLED}. Set hardware.ros1_setup to the setup.bash of the ROS 1 "
            "workspace that holds dji_osdk_ros, or run the link in ROS 1's container (docs/jetson.md)"
        )
    os.environ.setdefault("ROS_MASTER_URI", "http://127.0.0.1:11311")
    if "ROS_HOSTNAME" not in os.environ:
        os.environ.setdefault("ROS_IP", "127.0.0.1")  # otherwise rospy listens on every interface
    return OsdkDriver()


if __name__ == "__main__":
    status = serve(common_arguments(__doc__).parse_args(), _open)
    sys.stderr.flush()
    os._exit(status)  # rospy's exit handler would wait for a master that may be gone
