"""The wire layouts of dji_osdk_ros 4.1 and psdk_interfaces 1.3 that dronerl uses, and their generated classes."""

import os
import subprocess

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
OSDK = {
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
    "msg.JoystickParams": "b81376c2774ff4f956e5110e01c9db26",
    "msg.VOPosition": "6edcbd5875a94886d3601c7c54dba55d",
    "srv.JoystickAction": "9edeea71222489b7e9f0a37b50217781",
    "srv.SetJoystickMode": "c55e9c9164f1a634e9bf9721aa4cb437",
    "srv.ObtainControlAuthority": "e82063bf828152ad11b7c5ce93e9a2dd",
    "srv.GetAvoidEnable": "12c68a1a9e8bfbd739c56cc5d4af2738",
}

HEADER = "std_msgs/Header header; "
PSDK = {
    "msg/ControlMode.msg": HEADER + "uint8 control_mode; uint8 device_mode; uint8 control_auth",
    "msg/DisplayMode.msg": HEADER + "uint8 display_mode",
    "msg/FlightStatus.msg": HEADER + "uint8 flight_status",
    "msg/PositionFused.msg": HEADER + "geometry_msgs/Point position; uint8 x_health; uint8 y_health; uint8 z_health",
    "msg/RCConnectionStatus.msg": HEADER
    + "uint8 air_connection; uint8 ground_connection; uint8 app_connection; uint8 air_or_ground_disconnected",
    "srv/GetObstacleAvoidance.srv": "---; bool obstacle_avoidance_on; bool success",
}
PSDK_PACKAGE = {
    "package.xml": '<package format="3"><name>psdk_interfaces</name><version>1.3.2</version>'
    '<description>Stand-in</description><maintainer email="none@example.org">none</maintainer>'
    "<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group></package>",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16); project(psdk_interfaces); "
    "find_package(ament_cmake REQUIRED); find_package(rosidl_default_generators REQUIRED); "
    "find_package(geometry_msgs REQUIRED); "
    f"rosidl_generate_interfaces(psdk_interfaces {' '.join(PSDK)} DEPENDENCIES geometry_msgs); ament_package()",
}


def _write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("; ", "\n") + "\n")


def generate_osdk(folder):
    """Returns a setup.bash, as a catkin workspace would have."""
    _write(folder, {**OSDK, "std_msgs/Header.msg": "uint32 seq; time stamp; string frame_id"})
    includes = [f"-Istd_msgs:{folder}/std_msgs", f"-Idji_osdk_ros:{folder}/msg"]
    for kind in ("msg", "srv"):
        generate = [ROS1_PYTHON, f"/usr/lib/genpy/gen{kind}_py.py", "-p", "dji_osdk_ros"]
        generate += ["-o", f"{folder}/python/dji_osdk_ros/{kind}"]
        for arguments in ([*includes, *sorted(folder.glob(f"{kind}/*"))], ["--initpy"]):
            subprocess.run([*generate, *arguments], check=True, env={}, stdout=subprocess.DEVNULL)
    _write(folder, {"setup.bash": f"export PYTHONPATH={folder}/python:$PYTHONPATH"})
    return folder / "setup.bash"


def build_psdk(folder):
    """Compiles the messages under `folder/install`."""
    _write(folder, {**PSDK, **PSDK_PACKAGE})
    script = (
        'source "${DRONERL_BUILD_ENV:-/dev/null}" && '
        "cmake -S . -B build -DCMAKE_INSTALL_PREFIX=install -DBUILD_TESTING=OFF "
        "$(type -p ninja >/dev/null && echo -GNinja) && "
        f"cmake --build build --parallel {os.cpu_count()} --target install"
    )
    result = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
