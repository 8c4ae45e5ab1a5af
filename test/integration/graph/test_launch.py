"""Launch arguments, and what happens to a launch that cannot start or loses its parent."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest
from harness import START_TIME, executable, launched, started
from integration.drivers.rigs import wait_until

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.launching import common
from dronerl_tools.flying.launched import Launched, private_domain


def settings_from(**arguments):
    return Settings.from_values(common.given_values(arguments))


def test_any_parameter_is_an_argument_and_keeps_its_declared_type():
    settings = settings_from(speed="2", shadow="True", model="007", **{"fence.keep_out": "1,2,3", "camera.up": "0"})
    assert (settings.flight.speed, settings.safety.shadow, settings.flight.model) == (2.0, True, "007")
    assert (settings.fence.keep_out, settings.camera.up) == ((1.0, 2.0, 3.0), 0.0)


def test_a_later_file_wins_and_an_argument_wins_over_both(tmp_path):
    (tmp_path / "a.yaml").write_text("flight: {speed: 2, clearance: 0.8}\nfence: {radius: 20}\n")
    (tmp_path / "b.yaml").write_text("flight: {speed: 3}\nfence: {radius: 30}\n")
    settings = settings_from(params_file=f"{tmp_path}/a.yaml,{tmp_path}/b.yaml", speed="", **{"fence.radius": "40"})
    assert (settings.flight.clearance, settings.flight.speed, settings.fence.radius) == (0.8, 3.0, 40.0)


def test_a_simulation_takes_the_aircraft_s_file_without_its_hardware(tmp_path):
    (tmp_path / "m300.yaml").write_text("hardware: {autopilot: psdk, depth_topic: /zed/depth}\nflight: {speed: 2}\n")
    settings = settings_from(params_file=str(tmp_path / "m300.yaml"), **{common.SIMULATED_CLOCK: "real"})
    assert (settings.hardware.autopilot, settings.hardware.depth_topic) == ("sim", "camera/depth")
    assert settings.flight.speed == 2.0


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("shadw", "true", "did you mean shadow"),
        ("Speed", "2", "did you mean speed"),
        ("fence.raduis", "20", "did you mean fence.radius"),
        ("speed", "1,5", "flight.speed must be a number"),
        ("speed", "50", "flight.speed must be between"),
        ("shadow", "maybe", "must be true or false"),
        ("params_file", "nowhere.yaml", "cannot read nowhere.yaml"),
    ],
)
def test_a_mistake_stops_the_launch_by_name(name, value, reason):
    with pytest.raises(InputError, match=reason):
        settings_from(**{name: value})


@pytest.mark.graph
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"model": "nothing.onnx"}, "model 'nothing.onnx' is neither a file nor"),
        ({"autopilot": "osdk"}, "Valid options are: ['sim']"),
        ({"rviz": "maybe"}, "rviz must be true or false"),  # found out while the simulator is starting
    ],
)
def test_a_launch_that_cannot_fly_ends_with_the_reason(tmp_path, arguments, reason):
    arguments = {"record": False, **arguments}
    with private_domain(), contextlib.closing(Launched("sim.launch.py", arguments, tmp_path / "log")) as launch:
        assert launch.process.wait(START_TIME) == 2
        assert reason in launch.output() and "Traceback" not in launch.output()
        wait_until(lambda: not in_group(launch.process.pid), "its processes are gone")


def in_group(leader):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
            if os.getpgid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def test_a_tethered_process_does_not_start_once_its_launch_is_gone():
    command = [*shlex.split(common.tether()), "echo", "started"]
    assert subprocess.run(command, capture_output=True).stdout == b"started\n"
    adopted = subprocess.run(["sh", "-c", '"$@"; true', "sh", *command], capture_output=True)
    assert adopted.stdout == b""


@pytest.mark.graph
def test_a_node_interrupted_while_it_loads_ends_quietly(tmp_path):
    (tmp_path / "numpy.py").write_text("import time\nprint('loading', flush=True)\ntime.sleep(60)\n")
    slow = {**os.environ, "PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}
    with started([executable("visualizer")], env=slow, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as node:
        assert node.stdout.readline() == b"loading\n"
        node.send_signal(signal.SIGINT)
        assert node.communicate(timeout=30) == (b"", b"")


@pytest.mark.graph
@pytest.mark.exhaustive
def test_a_hail_of_interrupts_still_stops_every_node(tmp_path):
    """A parent with several threads sends one as each of them dies."""
    with launched(tmp_path, world="thesis") as graph:
        graph.ready()
        children = psutil.Process(graph.launch.process.pid).children(recursive=True)
        for _ in range(200):
            graph.launch.process.send_signal(signal.SIGINT)
            time.sleep(0.0002)
        graph.launch.process.wait(60)
        assert len(children) >= 4 and not psutil.wait_procs(children, timeout=30)[1]


@pytest.mark.graph
@pytest.mark.exhaustive
def test_a_killed_demo_leaves_no_process_behind(tmp_path):
    command = [sys.executable, "-u", "-m", "dronerl_tools.cli", "demo", "--pace", "1", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        assert any("has control" in line for line in demo.stdout)
        children = psutil.Process(demo.pid).children(recursive=True)
        demo.send_signal(signal.SIGKILL)
    assert len(children) >= 5
    _, alive = psutil.wait_procs(children, timeout=30)
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
