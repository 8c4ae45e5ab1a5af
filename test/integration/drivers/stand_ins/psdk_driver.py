"""Usage: psdk_driver.py CABLE. A stand-in for psdk_ros2's wrapper node.

Its traps are the real driver's: takeover telemetry comes at 1 Hz unless raised, `control_auth` stays 1 after the pilot
takes over, the mode switch is a button, sticks span 10000, setpoints queue behind an authority call, and
`gps_control_level` is advertised but never published. An unanswered call is taken to last a second, as under OSDK.
"""

import math
import sys
import threading
import time

import rclpy
from cable import Cable
from geometry_msgs.msg import Quaternion, QuaternionStamped, Vector3, Vector3Stamped
from psdk_interfaces.msg import ControlMode, DisplayMode, FlightStatus, PositionFused, RCConnectionStatus
from psdk_interfaces.srv import GetObstacleAvoidance
from sensor_msgs.msg import BatteryState, Joy, NavSatFix
from std_msgs.msg import UInt8
from std_srvs.srv import Trigger

PREFIX = "/wrapper/psdk_ros2/"


class Driver:
    def __init__(self, node, cable):
        self.node, self.cable = node, cable
        self.frame = cable.wait()
        self.publishers, self.due = {}, {}
        node.create_publisher(UInt8, PREFIX + "gps_control_level", 10)
        node.create_subscription(Joy, PREFIX + "flight_control_setpoint_ENUvelocity_yawrate", self.on_setpoint, 10)
        node.create_service(Trigger, PREFIX + "obtain_ctrl_authority", lambda _, reply: self.authority(True, reply))
        node.create_service(Trigger, PREFIX + "release_ctrl_authority", lambda _, reply: self.authority(False, reply))
        for task in ("takeoff", "land", "cancel_landing", "start_confirm_landing"):
            node.create_service(Trigger, PREFIX + task, lambda _, reply, task=task: self.task(task, reply))
        for side, on in (("horizontal", True), ("upwards", False)):
            reply = GetObstacleAvoidance.Response(obstacle_avoidance_on=on, success=True)
            node.create_service(
                GetObstacleAvoidance, f"{PREFIX}get_{side}_vo_obstacle_avoidance", lambda *_, r=reply: r
            )

    def on_setpoint(self, joy):
        east, north, up, turn_left = joy.axes
        self.cable.send(mode=0x49, joystick=[north, east, up, -turn_left * 180 / math.pi])

    def authority(self, wanted, reply):
        self.cable.send(authority=wanted)
        unanswered = not wanted and self.frame["ignores_releases"]
        time.sleep(1.0 if unanswered else 0.03)
        reply.success = not (unanswered or (wanted and self.frame["refuses_grants"]))
        return reply

    def task(self, task, reply):
        self.cable.send(task=task)
        reply.success = True
        return reply

    def publish_for_ever(self):
        while True:
            self.frame = frame = self.cable.wait()
            takeover_rate, radio = frame.get("takeover_rate", 1), frame["radio"]
            device, health = 4 * frame["computer_flies"], frame["position_health"]
            attitude = Quaternion(**dict(zip("xyzw", frame["attitude"])))
            velocity = Vector3(**dict(zip("xyz", frame["velocity"])))
            sticks = [10000.0 * stick for stick in frame["sticks"]]
            for name, rate, kind, fields in (
                ("attitude", 50, QuaternionStamped, {"quaternion": attitude}),
                ("velocity_ground_fused", 50, Vector3Stamped, {"vector": velocity}),
                (
                    "control_mode",
                    takeover_rate,
                    ControlMode,
                    {"device_mode": device, "control_auth": int(frame["ever_granted"])},
                ),
                ("display_mode", takeover_rate, DisplayMode, {"display_mode": frame["display_mode"]}),
                ("flight_status", takeover_rate, FlightStatus, {"flight_status": frame["flight_status"]}),
                ("rc", takeover_rate, Joy, {"axes": sticks, "buttons": [frame["switch"], 0]}),
                (
                    "rc_connection_status",
                    takeover_rate,
                    RCConnectionStatus,
                    {"air_connection": 1, "ground_connection": radio},
                ),
                ("position_fused", 10, PositionFused, {"x_health": health, "y_health": health}),
                ("gps_position_fused", 10, NavSatFix, {"latitude": 38.9, "longitude": -78.1, "altitude": 300.0}),
                ("gps_signal_level", 5, UInt8, {"data": frame["gps_level"]}),
                ("battery", 1, BatteryState, {"voltage": 50.0, "percentage": 0.8}),
            ):
                if name not in self.publishers:
                    self.publishers[name] = self.node.create_publisher(kind, PREFIX + name, 10)
                if rate == 50 or time.monotonic() >= self.due.get(name, 0.0):
                    self.due[name] = time.monotonic() + 1 / rate
                    self.publishers[name].publish(kind(**fields))


if __name__ == "__main__":
    rclpy.init()
    driver = Driver(
        rclpy.create_node("psdk_wrapper_node", namespace="wrapper"), Cable(sys.argv[1], "driver", "aircraft")
    )
    threading.Thread(target=driver.publish_for_ever, daemon=True).start()
    rclpy.spin(driver.node)
