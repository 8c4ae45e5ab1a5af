"""DJI's Payload SDK, through psdk_ros2."""

from __future__ import annotations

import math
import time
from typing import Any

from geometry_msgs.msg import QuaternionStamped, Vector3Stamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState, Joy, NavSatFix
from std_msgs.msg import UInt8
from std_srvs.srv import Trigger

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.vehicle.dji import DjiManoeuvres, DjiReport
from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry
from dronerl_nodes.autopilots.link import AutopilotLink
from dronerl_nodes.links.inbox import Inbox, unheard
from dronerl_nodes.ros.runtime import POLLED

try:
    from psdk_interfaces.msg import ControlMode, DisplayMode, FlightStatus, PositionFused, RCConnectionStatus
    from psdk_interfaces.srv import GetObstacleAvoidance
except ModuleNotFoundError:
    raise InputError("autopilot:=psdk needs psdk_interfaces: source the workspace that holds psdk_ros2") from None

TOPICS = {
    "attitude": QuaternionStamped,
    "velocity_ground_fused": Vector3Stamped,
    "control_mode": ControlMode,
    "rc": Joy,
    "display_mode": DisplayMode,
    "flight_status": FlightStatus,
    "rc_connection_status": RCConnectionStatus,
    "gps_signal_level": UInt8,  # the driver advertises gps_control_level too, but never publishes it
    "position_fused": PositionFused,
    "gps_position_fused": NavSatFix,
    "battery": BatteryState,
}
# The topics that show a takeover, and the `data_frequency` key of each. psdk_ros2 ships them all at 1 Hz.
RATE_KEYS = {"control_mode": "control_information", "rc": "rc_channels_data", "display_mode": "flight_status"}
SLOWEST_PERIOD = 0.08  # between the driver's 10 Hz and 50 Hz
PSDK_DEVICE = 4
REPLY_TIME = 2.0  # after this long, a reply is taken to be lost
PAUSED_SINK, PAUSE_TIME = 0.1, 1.0  # m/s and s, by which a landing is seen to be waiting for confirmation
FULL_STICK = 10000
AVOIDANCE = {
    "horizontal avoidance": "get_horizontal_vo_obstacle_avoidance",
    "upward avoidance": "get_upwards_vo_obstacle_avoidance",
}


class _Caller:
    """Calls a service without waiting, and only while it is there, so that no request is kept for a later driver."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._client = node.create_client(kind, name)
        self.last: Any = None
        self._called_at = -math.inf

    @property
    def busy(self) -> bool:
        return self.last is not None and not self.last.done() and time.monotonic() - self._called_at < REPLY_TIME

    def __call__(self) -> None:
        if self._client.service_is_ready():
            if self.last is not None:
                self._client.remove_pending_request(self.last)
            self.last = self._client.call_async(self._client.srv_type.Request())
            self._called_at = time.monotonic()


class Adapter(AutopilotLink):
    """Publishes setpoints to psdk_ros2 and calls its authority services. Keeps the newest of each telemetry topic."""

    def __init__(self, node: Node, settings: Settings, reads_telemetry: bool) -> None:
        super().__init__(node, settings, reads_telemetry)
        self._prefix = prefix = settings.hardware.psdk_namespace.rstrip("/")
        self._setpoints = node.create_publisher(Joy, f"{prefix}/flight_control_setpoint_ENUvelocity_yawrate", 1)
        self._obtain = _Caller(node, Trigger, f"{prefix}/obtain_ctrl_authority")
        self._release = _Caller(node, Trigger, f"{prefix}/release_ctrl_authority")
        self._take_off, self._land, self._confirm_landing, self._cancel_landing = (
            _Caller(node, Trigger, f"{prefix}/{name}")
            for name in ("takeoff", "land", "start_confirm_landing", "cancel_landing")
        )
        self._manoeuvres = DjiManoeuvres()
        self._take_off_by = -math.inf  # if authority comes before then
        self._confirm_at = math.inf
        self._questions: dict[str, _Caller] = {}
        self._inbox = Inbox(
            fast=("attitude", "velocity_ground_fused", *RATE_KEYS),
            slow=("flight_status", "rc_connection_status", "gps_signal_level"),
        )
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscriptions = {
            name: node.create_subscription(kind, f"{prefix}/{name}", lambda _: None, newest, callback_group=POLLED)
            for name, kind in (TOPICS.items() if reads_telemetry else ())
        }

    def telemetry(self) -> Telemetry:
        inbox = self._inbox
        for name, subscription in self._subscriptions.items():
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, False)
            if taken is not None:
                inbox.put(name, taken[0])
        if inbox.missing():
            return unheard(
                f"psdk_ros2 has sent no {', '.join(inbox.missing())} under {self._prefix}: "
                "check that it is active, in this ROS domain"
            )
        attitude, velocity = inbox["attitude"].quaternion, inbox["velocity_ground_fused"].vector
        control, radio, sticks = inbox["control_mode"], inbox["rc_connection_status"], inbox["rc"]
        battery, fix, fused = (inbox.recent(name) for name in ("battery", "gps_position_fused", "position_fused"))
        report = DjiReport(
            attitude=(attitude.x, attitude.y, attitude.z, attitude.w),
            velocity=(velocity.x, velocity.y, velocity.z),
            authority=control.device_mode == PSDK_DEVICE and control.control_auth == 1,  # the second alone lingers
            display_mode=inbox["display_mode"].display_mode,
            flight_status=inbox["flight_status"].flight_status,
            gps_health=inbox["gps_signal_level"].data,
            vision_positioning=bool(fused and fused.x_health and fused.y_health),
            sticks=[axis / FULL_STICK for axis in sticks.axes[:4]],
            mode_switch=sticks.buttons[0],
            radio_connected=bool(radio.air_connection and radio.ground_connection),
            battery=battery.percentage if battery and battery.voltage else math.nan,
            gps=(fix.latitude, fix.longitude, fix.altitude) if fix else (math.nan,) * 3,
        )
        telemetry = self._manoeuvres.telemetry(report, inbox.age(), time.monotonic(), self._rate_refusals())
        self._go_on_with(telemetry)
        return telemetry

    def send(self, setpoint: NedSetpoint) -> None:
        if self._manoeuvres.current:
            return
        axes = (setpoint.east, setpoint.north, -setpoint.down, -setpoint.yaw_rate)
        self._setpoints.publish(Joy(axes=[float(axis) for axis in axes]))

    def acquire(self) -> None:
        self._obtain()

    def begin(self, manoeuvre: Manoeuvre) -> None:
        now = time.monotonic()
        self._manoeuvres.begin(manoeuvre, now)
        if manoeuvre is Manoeuvre.TAKE_OFF:
            self._take_off_by = now + REPLY_TIME
            self._obtain()
        else:
            self._confirm_at = now + 2 * PAUSE_TIME
            self._land()

    def release(self) -> None:
        """DJI has no way to cancel a take-off, which ends in a hover at 1.2 m."""
        self._take_off_by, self._confirm_at = -math.inf, math.inf
        if not self._release.busy:  # One thread of the driver serves setpoints too, and retries would queue on it.
            if self._manoeuvres.current is Manoeuvre.LAND:
                self._cancel_landing()
            self._release()

    def inspect(self) -> dict[str, float]:
        """Asks for DJI's avoidance settings, and returns those that have come so far."""
        facts = {}
        for fact, service in AVOIDANCE.items():
            if fact not in self._questions:
                self._questions[fact] = _Caller(self.node, GetObstacleAvoidance, f"{self._prefix}/{service}")
            question = self._questions[fact]
            if question.last is None:
                question()
            elif question.last.done() and question.last.result().success:
                facts[fact] = float(question.last.result().obstacle_avoidance_on)
        return facts

    def close(self) -> None:
        if self._release.last is not None and not self._release.last.done():
            time.sleep(0.1)  # DDS drops what it has not yet delivered when the node goes

    def _go_on_with(self, telemetry: Telemetry) -> None:
        now = time.monotonic()
        if now < self._take_off_by and telemetry.in_control:
            self._take_off_by = -math.inf
            self._take_off()
        if telemetry.manoeuvre is not Manoeuvre.LAND or not telemetry.in_air:
            self._confirm_at = math.inf
        elif telemetry.velocity_ned[2] > PAUSED_SINK:
            self._confirm_at = max(self._confirm_at, now + PAUSE_TIME)
        elif now >= self._confirm_at:  # DJI pauses at 0.7 m. Confirmed, it still refuses ground that it finds unfit.
            self._confirm_at = now + REPLY_TIME
            self._confirm_landing()

    def _rate_refusals(self) -> tuple[str, ...]:
        slow = [key for topic, key in RATE_KEYS.items() if self._inbox.period_of(topic) > SLOWEST_PERIOD]
        if not slow:
            return ()
        keys = ", ".join(f"data_frequency.{key}" for key in slow)
        return (f"psdk_ros2 would report a takeover too late: set {keys} to 50 in its psdk_params.yaml",)
