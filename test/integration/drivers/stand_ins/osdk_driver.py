"""Usage: osdk_driver.py CABLE. A stand-in for dji_osdk_ros 4.1's `dji_vehicle_node`, run by ROS 1's Python.

Its traps are the real driver's: it starts in position mode, one thread serves every service in turn, an authority
call that the aircraft leaves unanswered holds that thread for a second and then fails, the battery is not in ROS's
units, and upward avoidance is misreported. Harder than the real one, it reports success for a refused grant.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import rosgraph
import rospy
from cable import Cable
from dji_osdk_ros import srv
from dji_osdk_ros.msg import VOPosition
from geometry_msgs.msg import Quaternion, QuaternionStamped, Vector3, Vector3Stamped
from sensor_msgs.msg import BatteryState, Joy, NavSatFix
from std_msgs.msg import UInt8


class Driver:
    def __init__(self, cable):
        self.cable = cable
        self.frame = cable.wait()
        self.mode = 0x80 | 0x10  # position offset, absolute height, yaw angle
        self.publishers = {}
        one_thread = ThreadPoolExecutor(1)
        for name, kind, serve in (
            ("set_joystick_mode", srv.SetJoystickMode, self.set_mode),
            ("joystick_action", srv.JoystickAction, self.act),
            ("obtain_release_control_authority", srv.ObtainControlAuthority, self.authority),
            ("flight_task_control", srv.FlightTaskControl, self.task),
            ("get_avoid_enable_status", srv.GetAvoidEnable, lambda request: (True, 1, 1)),
        ):
            rospy.Service(name, kind, lambda request, serve=serve: one_thread.submit(serve, request).result())

    def set_mode(self, r):
        self.mode = r.horizontal_mode << 6 | r.vertical_mode << 4 | r.yaw_mode << 3
        self.mode |= r.horizontal_coordinate << 1 | r.stable_mode
        return True

    def act(self, request):
        stick = request.joystickCommand
        self.cable.send(mode=self.mode, joystick=[stick.x, stick.y, stick.z, stick.yaw])
        return True

    def authority(self, request):
        self.cable.send(authority=request.enable_obtain)
        if self.frame["ignores_releases"] and not request.enable_obtain:
            time.sleep(1.0)
            raise rospy.ServiceException("no acknowledgement")
        time.sleep(0.03)  # the aircraft's acknowledgement
        return True

    def task(self, request):
        """It holds the thread until the aircraft has finished."""
        self.cable.send(task={request.TASK_TAKEOFF: "takeoff", request.TASK_LAND: "land"}[request.task])
        time.sleep(0.5)
        while self.frame["display_mode"] in (11, 12, 41):
            time.sleep(0.05)
        return True

    def publish_for_ever(self):
        while True:
            self.frame = frame = self.cable.wait()
            messages = {
                "attitude": QuaternionStamped(quaternion=Quaternion(*frame["attitude"])),
                "velocity": Vector3Stamped(vector=Vector3(*frame["velocity"])),
                "display_mode": UInt8(frame["display_mode"]),
                "flight_status": UInt8(frame["flight_status"]),
                "gps_health": UInt8(frame["gps_level"]),
                "gps_position": NavSatFix(latitude=38.9, longitude=-78.1, altitude=300.0),
                "vo_position": VOPosition(xHealth=frame["position_health"], yHealth=frame["position_health"]),
                "rc": Joy(axes=[*frame["sticks"], frame["switch"], 0.0]),
                "rc_connection_status": UInt8(frame["radio"]),
                "battery_state": BatteryState(voltage=50000.0, percentage=80.0),
            }
            for name, message in messages.items():
                if name not in self.publishers:
                    self.publishers[name] = rospy.Publisher(f"dji_osdk_ros/{name}", type(message), queue_size=10)
                self.publishers[name].publish(message)


if __name__ == "__main__":
    while not rosgraph.is_master_online():
        time.sleep(0.05)
    rospy.init_node("vehicle_node", disable_signals=True, disable_rosout=True)
    Driver(Cable(sys.argv[1], "driver", "aircraft")).publish_for_ever()
