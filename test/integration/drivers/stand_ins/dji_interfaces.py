"""The wire layouts of dji_osdk_ros 4.1 that dronerl uses, and their generated classes."""

import subprocess

from integration.drivers.stand_ins.ros2_interfaces import write

ROS1_PYTHON = "/usr/bin/python3"


def _constants(*groups):
    return "".join(f"uint8 {name}={value}; " for group in groups for value, name in enumerate(group.split()))


JOYSTICK_MODES = _constants(
    "HORIZONTAL_ANGLE HORIZONTAL_VELOCITY HORIZONTAL_POSITION HORIZONTAL_ANGULAR_RATE",
    "VERTICAL_VELOCITY VERTICAL_POSITION VERTICAL_THRUST",
    "YAW_ANGLE YAW_RATE",
    "HORIZONTAL_GROUND HORIZONTAL_BODY",
    "STABLE_DISABLE STABLE_ENABLE",
)
TASKS = (
    "uint8 TASK_GOHOME=1; uint8 TASK_POSITION_AND_YAW_CONTROL=2; uint8 TASK_GOHOME_AND_CONFIRM_LANDING=3; "
    "uint8 TASK_TAKEOFF=4; uint8 TASK_VELOCITY_AND_YAWRATE_CONTROL=5; uint8 TASK_LAND=6; uint8 START_MOTOR=7; "
    "uint8 STOP_MOTOR=8; uint8 TASK_EXIT_GO_HOME=12; uint8 TASK_EXIT_LANDING=14; "
    "uint8 TASK_FORCE_LANDING_AVOID_GROUND=30; uint8 TASK_FORCE_LANDING=31; "
)
OSDK = {
    "srv/FlightTaskControl.srv": TASKS
    + "uint8 task; JoystickParams joystickCommand; uint32 velocityControlTimeMs; float32 posThresholdInM; "
    "float32 yawThresholdInDeg; ---; bool result",
    "msg/JoystickParams.msg": "float32 x; float32 y; float32 z; float32 yaw",
    "msg/VOPosition.msg": "Header header; float32 x; float32 y; float32 z; uint8 xHealth; uint8 yHealth; uint8 zHealth",
    "srv/JoystickAction.srv": "JoystickParams joystickCommand; ---; bool result",
    "srv/SetJoystickMode.srv": JOYSTICK_MODES
    + "uint8 horizontal_mode; uint8 vertical_mode; uint8 yaw_mode; uint8 horizontal_coordinate; uint8 stable_mode; "
    "---; bool result",
    "srv/ObtainControlAuthority.srv": "bool enable_obtain; ---; bool result",
    "srv/GetAvoidEnable.srv": "---; bool result; uint8 horizon_avoid_enable_status; uint8 upwards_avoid_enable_status",
}
# From DJI's own definitions. ROS 1 refuses a connection whose sum differs.
OSDK_MD5 = {
    "srv.FlightTaskControl": "6c2d7ee9a1feaa8383a6f0a485b64e2a",
    "msg.JoystickParams": "b81376c2774ff4f956e5110e01c9db26",
    "msg.VOPosition": "6edcbd5875a94886d3601c7c54dba55d",
    "srv.JoystickAction": "9edeea71222489b7e9f0a37b50217781",
    "srv.SetJoystickMode": "c55e9c9164f1a634e9bf9721aa4cb437",
    "srv.ObtainControlAuthority": "e82063bf828152ad11b7c5ce93e9a2dd",
    "srv.GetAvoidEnable": "12c68a1a9e8bfbd739c56cc5d4af2738",
}


def generate_osdk(folder):
    """Returns a setup.bash, as a catkin workspace would have."""
    write(folder, {**OSDK, "std_msgs/Header.msg": "uint32 seq; time stamp; string frame_id"})
    includes = [f"-Istd_msgs:{folder}/std_msgs", f"-Idji_osdk_ros:{folder}/msg"]
    for kind in ("msg", "srv"):
        generate = [ROS1_PYTHON, f"/usr/lib/genpy/gen{kind}_py.py", "-p", "dji_osdk_ros"]
        generate += ["-o", f"{folder}/python/dji_osdk_ros/{kind}"]
        for arguments in ([*includes, *sorted(folder.glob(f"{kind}/*"))], ["--initpy"]):
            subprocess.run([*generate, *arguments], check=True, env={}, stdout=subprocess.DEVNULL)
    write(folder, {"setup.bash": f"export PYTHONPATH={folder}/python:$PYTHONPATH"})
    return folder / "setup.bash"
