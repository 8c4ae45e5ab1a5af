"""The nodes and launch files against ROS 2 Humble's own Python packages.

dronerl's messages cannot be compiled for that copy of Humble, so only the nodes that use none of them are run on it.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dronerl_tools.flying.launched import private_domain

pytestmark = pytest.mark.drivers

ROOT = Path(__file__).parents[3]
STAND_IN_ZED = Path(__file__).parent / "stand_ins" / "zed"

LOAD_EVERYTHING = """
import importlib, pkgutil, sys
import dronerl_nodes, rclpy
from launch import LaunchContext
from launch.actions import ExecuteProcess, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.utilities import perform_substitutions
from launch_ros.actions import Node
from dronerl_nodes.launching.common import share

assert "humble" in rclpy.__file__
for module in pkgutil.walk_packages(dronerl_nodes.__path__, "dronerl_nodes."):
    if module.name != "dronerl_nodes.autopilots.psdk":
        importlib.import_module(module.name)

def processes(entity, context):
    if isinstance(entity, ExecuteProcess):
        if isinstance(entity, Node):
            entity._perform_substitutions(context)  # which writes its parameters out
        return [perform_substitutions(context, entity.cmd[0])]
    return [found for child in entity.visit(context) or () for found in processes(child, context)]

for line in sys.argv[1:]:
    file, *words = line.split()
    source = PythonLaunchDescriptionSource(str(share("launch", file)))
    launch = IncludeLaunchDescription(source, launch_arguments=[word.split(":=") for word in words])
    print("started", *(command.rpartition("/")[2] for command in processes(launch, LaunchContext())))
"""

HEAR_THE_CAMERA = """
from dronerl_nodes.nodes import camera as camera_node
from dronerl_nodes.ros import spinning
from dronerl_nodes.ros import topics
with spinning.ros_context([]):
    camera, heard = camera_node.CameraNode(), {}
    for topic in (topics.DEPTH, topics.CAMERA_INFO, topics.ODOMETRY, topics.DIAGNOSTICS):
        camera.subscribe(topic, lambda message: heard.setdefault(type(message), message))
    assert camera.linger(lambda: len(heard) == 4, 30.0)
"""

ONLY_IN_JAZZY = """
from dronerl_nodes.ros.runtime import GraphNode
GraphNode("canary").create_timer(1.0, print, autostart=False)
GraphNode("canary").add_post_set_parameters_callback(print)
"""


@pytest.fixture(scope="module")
def humble():
    folder = Path(os.environ.get("DRONERL_HUMBLE", "/nowhere"))
    if not folder.is_dir():
        pytest.skip("DRONERL_HUMBLE does not name an unpacked Humble; `./run test` sets it with its private ROS 2")
    return folder


def run_on(humble, script, *arguments):
    swapped = {
        name: os.environ[name].replace(str(humble.with_name("jazzy")), str(humble))
        for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH")
    }
    swapped["PYTHONPATH"] += f":{STAND_IN_ZED}"
    with private_domain():
        environment = {**os.environ, **swapped, "ROS_DISTRO": "humble"}
        result = subprocess.run(
            [sys.executable, "-c", script, *arguments], env=environment, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_module_imports_and_the_launch_files_make_their_processes(humble):
    launches = {
        "flight.launch.py": {"pipeline", "supervisor", "bridge", "camera", "recorder", "env"},
        "flight.launch.py autopilot:=mavlink params_file:=realsense.yaml": {"odometry", Path(sys.executable).name},
        "sim.launch.py world:=thesis": {"simulator", "pipeline", "supervisor", "bridge"},
    }
    started = re.findall(r"^started (.*)", run_on(humble, LOAD_EVERYTHING, *launches), re.MULTILINE)
    assert len(started) == len(launches)
    for expected, line in zip(launches.values(), started):
        assert expected <= set(line.split())


def test_the_node_runtime_and_the_camera_node_run(humble):
    run_on(humble, HEAR_THE_CAMERA)


def unknown_to(tree, folder):
    """The names and arguments that mypy cannot find in this ROS 2's source."""
    folder.mkdir()
    for package in ("rclpy", "launch", "launch_ros", "tf2_ros"):
        (folder / package).symlink_to(tree / "rclpy" / package)
    (folder / "canary.py").write_text(ONLY_IN_JAZZY)
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--no-site-packages", "--cache-dir=/dev/null"]
    command = [sys.executable, "-m", "mypy", *options, ROOT / "dronerl_nodes", ROOT / "dronerl_tools", "canary.py"]
    report = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True).stdout
    return dict(re.findall(r"^(.*): error: (.*) \[(?:attr-defined|call-arg)\]", report, re.MULTILINE))


def test_nothing_is_called_that_only_jazzy_has(humble, tmp_path):
    either = unknown_to(humble.with_name("jazzy"), tmp_path / "jazzy")
    unknown = {place: what for place, what in unknown_to(humble, tmp_path / "humble").items() if place not in either}
    assert set(unknown) == {"canary.py:3", "canary.py:4"}, unknown
