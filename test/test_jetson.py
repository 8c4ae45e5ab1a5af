"""The steps of docs/jetson.md, as far as they can be taken without a Jetson."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.installation

ROOT = Path(__file__).parent.parent
DECLARED = set(re.findall(r"<(?:buildtool_|exec_)?depend>(\w+)<", (ROOT / "package.xml").read_text()))
# Keys of both Humble's and Jazzy's rosdep index, which ros-base brings with it.
IN_ROS_BASE = {
    *("ament_cmake", "ament_cmake_python", "ament_index_python", "launch", "launch_ros", "rclpy"),
    *("rosidl_default_generators", "rosidl_default_runtime", "tf2_msgs", "tf2_ros_py"),
    *("action_msgs", "builtin_interfaces", "rcl_interfaces", "rosgraph_msgs"),
    *("diagnostic_msgs", "geometry_msgs", "nav_msgs", "sensor_msgs", "sensor_msgs_py", "std_msgs", "std_srvs"),
    "visualization_msgs",
}
ROS_MODULE = re.compile(r"rclpy|launch(_ros)?|(ament|diagnostic|rosidl|tf2)_\w+|\w+_(msgs|msgs_py|srvs|interfaces)")
WITH_ITS_DRIVER = {"psdk_interfaces"}
JETPACKS = {"xavier": ("3.8", "aarch64-manylinux_2_31"), "orin": ("3.10", "aarch64-manylinux_2_35")}


def test_package_xml_declares_what_is_imported_and_all_of_it_is_in_ros_base():
    imported = set()
    for path in (*ROOT.glob("dronerl_*/**/*.py"), *ROOT.glob("launch/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    packages = {name.replace("tf2_ros", "tf2_ros_py") for name in imported if ROS_MODULE.fullmatch(name)}
    assert "rclpy" in packages and packages - WITH_ITS_DRIVER <= DECLARED <= IN_ROS_BASE


def test_a_missing_ros_package_is_named_with_its_command(tmp_path):
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    for name in DECLARED - {"tf2_ros_py", "nav_msgs"}:
        (index / name).touch()
    environment = {"ROS_DISTRO": "humble", "AMENT_PREFIX_PATH": f"/nowhere:{tmp_path}", "PATH": os.defpath}
    environment["DRONERL_ENVIRONMENT"] = str(tmp_path / "home")
    refused = subprocess.run([ROOT / "run", "demo"], env=environment, capture_output=True, text=True)
    assert refused.returncode == 2 and "sudo apt install ros-humble-nav-msgs ros-humble-tf2-ros-py" in refused.stderr


def listed(folder, numpy="", **modules):
    """On a machine that has only these: a version of NumPy, and the source of each module."""
    if numpy:
        (folder / f"numpy-{numpy}.dist-info").mkdir()
        (folder / f"numpy-{numpy}.dist-info/METADATA").write_text(f"Name: numpy\nVersion: {numpy}\n")
    absent = dict.fromkeys(("numpy", "cv2", "onnxruntime", "torch", "pyzed"), "raise ImportError")
    for name, source in {**absent, **({"numpy": ""} if numpy else {}), **modules}.items():
        (folder / f"{name}.py").write_text(source)
    command = [sys.executable, ROOT / "scripts/list_requirements.py", ROOT / "setup.cfg", "sim"]
    return subprocess.check_output(command, env={"PYTHONPATH": str(folder)}, text=True)


def resolved(jetpack, requirements):
    """Each package's version, of which there must be a wheel: a Jetson would take an hour to compile some."""
    python, platform = JETPACKS[jetpack]
    command = ["uv", "pip", "compile", "-", "--python", sys.executable, "--only-binary=:all:"]
    command += [f"--python-version={python}", f"--python-platform={platform}"]
    done = subprocess.run(command, input=requirements, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pins = re.findall(r"^([\w.-]+)==(\d+)\.(\d+)", done.stdout, re.MULTILINE)
    return {name: (int(major), int(minor)) for name, major, minor in pins}


@pytest.mark.parametrize(("jetpack", "numpy"), [("xavier", "1.17.4"), ("orin", "1.21.5")])
def test_jetpacks_opencv_keeps_the_numpy_that_it_was_built_for(tmp_path, jetpack, numpy):
    versions = resolved(jetpack, listed(tmp_path, numpy, cv2=""))
    assert (1, 22) <= versions["numpy"] < (2, 0) and "opencv-python-headless" not in versions
    assert (1, 16) <= versions["onnxruntime"] < (1, 21)


@pytest.mark.parametrize("jetpack", JETPACKS)
def test_a_bare_container_gets_everything(tmp_path, jetpack):
    assert {"numpy", "opencv-python-headless", "onnxruntime", "numba"} <= set(resolved(jetpack, listed(tmp_path)))


def test_builds_that_pyzeds_numpy_2_has_broken_are_replaced(tmp_path):
    broken = {
        "cv2": "raise ImportError('numpy.core.multiarray failed to import')",
        "onnxruntime": "import os; os._exit(134)",
    }
    pyzed = "import sys; sys.modules['pyzed.sl'] = sys"
    requirements = listed(tmp_path, "2.2.6", pyzed=pyzed, **broken)
    versions = resolved("orin", requirements)
    assert "numpy==2.*" in requirements and {"opencv-python-headless", "onnxruntime"} <= set(versions)
