"""The wire layouts of other people's ROS 2 messages that dronerl reads, compiled on demand."""

import ctypes
import os
import subprocess
import sys

HEADER = "std_msgs/Header header; "
PACKAGES = {
    "psdk_interfaces": {  # 1.3
        "msg/ControlMode.msg": HEADER + "uint8 control_mode; uint8 device_mode; uint8 control_auth",
        "msg/DisplayMode.msg": HEADER + "uint8 display_mode",
        "msg/FlightStatus.msg": HEADER + "uint8 flight_status",
        "msg/PositionFused.msg": HEADER
        + "geometry_msgs/Point position; uint8 x_health; uint8 y_health; uint8 z_health",
        "msg/RCConnectionStatus.msg": HEADER
        + "uint8 air_connection; uint8 ground_connection; uint8 app_connection; uint8 air_or_ground_disconnected",
        "srv/GetObstacleAvoidance.srv": "---; bool obstacle_avoidance_on; bool success",
    },
    "zed_msgs": {"msg/PosTrackStatus.msg": "uint8 odometry_status; uint8 spatial_memory_status; uint8 status"},
    "px4_msgs": {  # from 1.14
        "msg/VehicleOdometry.msg": "uint64 timestamp; uint64 timestamp_sample; uint8 pose_frame; float32[3] position; "
        "float32[4] q; uint8 velocity_frame; float32[3] velocity; float32[3] angular_velocity; "
        "float32[3] position_variance; float32[3] orientation_variance; float32[3] velocity_variance; "
        "uint8 reset_counter; int8 quality"
    },
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("; ", "\n") + "\n")


def sources(package):
    return {
        **PACKAGES[package],
        "package.xml": f'<package format="3"><name>{package}</name><version>0.0.0</version>'
        '<description>Stand-in</description><maintainer email="none@example.org">none</maintainer>'
        "<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group></package>",
        "CMakeLists.txt": f"cmake_minimum_required(VERSION 3.16); project({package}); "
        "find_package(ament_cmake REQUIRED); find_package(rosidl_default_generators REQUIRED); "
        "find_package(geometry_msgs REQUIRED); "
        f"rosidl_generate_interfaces({package} {' '.join(PACKAGES[package])} DEPENDENCIES geometry_msgs); "
        "ament_package()",
    }


def build(package, folder):
    """Compiles the messages under `folder/install`."""
    write(folder, sources(package))
    script = (
        'source "${DRONERL_BUILD_ENV:-/dev/null}" && '
        "cmake -S . -B build -DCMAKE_INSTALL_PREFIX=install -DBUILD_TESTING=OFF "
        "$(type -p ninja >/dev/null && echo -GNinja) && "
        f"cmake --build build --parallel {os.cpu_count()} --target install"
    )
    result = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def load(install):
    """Makes them importable here, and returns the variables that do so for another process."""
    packages = next(install.rglob("msg/__init__.py")).parents[2]
    if str(packages) not in sys.path:
        sys.path.append(str(packages))
    # It is too late for this process's LD_LIBRARY_PATH, but a library that is already loaded is found by its name.
    for library in sorted(
        install.glob("lib/*.so"), key=lambda path: ("generator_c" not in path.name, "_py" in path.name)
    ):
        ctypes.CDLL(str(library))
    return {
        "PYTHONPATH": f"{os.environ['PYTHONPATH']}:{packages}",
        "LD_LIBRARY_PATH": f"{os.environ['LD_LIBRARY_PATH']}:{install}/lib",
    }
