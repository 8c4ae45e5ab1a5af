import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scenes import scenario_in, settings_for, stand

from dronerl_core import Stack
from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import quaternion_of
from dronerl_sim.simulation import Simulation

ROOT = Path(__file__).parents[2]
LEVEL, K, IMAGE = (0, 0, 0, 1), (52, 52, 63.5, 35.5), np.full((72, 128), 5, np.float32)


class Flight:
    """Our simulator, joined by the public members alone. Its odometry frame is never square to the compass."""

    def __init__(self, trunks=((30, 30, 0.3),), **parameters):
        settings = settings_for(speed=2.0)
        self.stack = Stack({**settings.values(), **parameters})
        self.simulation = Simulation(scenario_in(stand(*trunks), settings), settings.camera, heading=0.0)
        self.airframe, self.start = self.simulation.airframe, self.simulation.airframe.position
        self.muted = ()
        self.run(10, until=lambda: not self.stack.engage(self.simulation.time))

    def run(self, seconds, until=lambda: False, keys=None):
        simulation, stack, airframe, camera = self.simulation, self.stack, self.airframe, self.simulation.intrinsics
        for _ in range(round(seconds * 20)):
            simulation.advance(0.05)
            now, pose = simulation.time, simulation.odometry()
            if "autopilot" not in self.muted:
                attitude = quaternion_of(airframe.rotation)
                stack.on_autopilot(now, attitude, airframe.velocity, airframe.position[2], (38.9, -78.1, 300), 1.0)
            stack.on_odometry(now, pose.stamp, pose.position, pose.orientation)
            if "depth" not in self.muted:
                stack.on_depth(now, *simulation.depth(), (camera.fx, camera.fy, camera.cx, camera.cy))
            if keys:
                stack.drive(now, *keys)
            self.setpoint = stack.step(now)
            *velocity, yaw_rate = self.setpoint or (0.0, 0.0, 0.0, 0.0)
            airframe.command(np.array(velocity), yaw_rate)
            if until():
                return


def test_the_manuals_example_flies_round_its_trunk():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "stack.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    path = np.array(names["path"])
    assert names["stack"].phase == "arrived" and math.dist(path[-1], (12, 0, 2)) < 0.8
    assert np.linalg.norm(path[:, :2] - names["TRUNK"], axis=1).min() > names["RADIUS"] + 0.3


def test_importing_the_package_loads_nothing_heavy_and_the_stack_needs_no_ros():
    program = "import sys, dronerl_core; print(*sys.modules, '|'); from dronerl_core import Stack; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    alone, whole = (set(part.split()) for part in output.stdout.split("|"))
    assert "numpy" not in alone and "dronerl_core.stack" in whole
    assert not {"rclpy", "torch", "dronerl_sim", "dronerl_nodes"} & whole


def test_offsets_are_east_north_and_up_and_release_gives_control_back():
    flight = Flight()
    stack = flight.stack
    assert stack.state == "active" and stack.engage(flight.simulation.time) == ["already engaged"]
    assert "fence" in stack.fly_to([(500, 0, 0)]) and "finite" in stack.fly_to([(math.nan, 0, 0)])
    assert stack.fly_to([(4, 0, 0), (8, -5, 1)]) == "" and stack.phase == "flying"
    flight.run(25, until=lambda: stack.phase == "arrived")
    assert math.dist(flight.airframe.position - flight.start, (8, -5, 1)) < 1.1
    stack.release(flight.simulation.time)
    flight.run(3, until=lambda: flight.setpoint is None)
    assert flight.setpoint is None and stack.state == "released" and "operator" in stack.summary
    assert "engage first" in stack.fly_to((1, 0, 0))
    flight.run(3, until=lambda: not stack.engage(flight.simulation.time))
    assert stack.state == "active"


def test_keys_go_through_the_guard_and_letting_go_keeps_control():
    flight = Flight([(6, y / 2, 0.3) for y in range(-12, 13)])
    flight.run(6, keys=(2, 0, 0))
    assert flight.airframe.position[0] - flight.start[0] > 2 and not flight.simulation.collided
    flight.run(1, keys=(0, 0, 0, 0.8))
    flight.run(3)
    assert flight.stack.state == "active" and flight.airframe.yaw > 0.4


@pytest.mark.parametrize(("muted", "word"), [("depth", "depth"), ("autopilot", "not confirmed")])
def test_an_input_that_stops_ends_the_flight_by_name(muted, word):
    flight = Flight()
    flight.muted = (muted,)
    flight.run(6)
    assert flight.setpoint is None and flight.stack.state == "released" and word in flight.stack.summary.lower()


def test_with_no_input_it_refuses_and_in_shadow_it_never_flies():
    stack = Stack({})
    assert (stack.state, stack.phase, stack.step(0.0)) == ("idle", "idle", None) and stack.engage(0.0) and stack.summary
    flight = Flight(**{"safety.shadow": True})
    flight.run(0.5)
    assert flight.stack.state == "active" and flight.setpoint is None


BAD_CALLS = {
    "did you mean flight.speed": lambda _: Stack({"flight.sped": 2}),
    "must be a dict": lambda _: Stack("m300"),
    "now must be a finite": lambda stack: stack.step(math.nan),
    "now must be given in numbers": lambda stack: stack.step(None),
    "went back from 2 to 1": lambda stack: (stack.step(2), stack.step(1)),
    r"attitude must be 4 numbers \(x, y, z, w\)": lambda stack: stack.on_autopilot(0, np.eye(3), (0, 0, 0), 2),
    "gps must be latitude": lambda stack: stack.on_autopilot(0, LEVEL, (0, 0, 0), 2, (389000000, 0, 0)),
    "unit quaternion": lambda stack: stack.on_odometry(0, 0, (0, 0, 0), (0, 0, 0, 0)),
    "position must be 3 numbers": lambda stack: stack.on_odometry(0, 0, (0, 0), LEVEL),
    "not uint16: divide": lambda stack: stack.on_depth(0, 0, IMAGE.astype(np.uint16), K),
    "rows by columns": lambda stack: stack.on_depth(0, 0, IMAGE.ravel(), K),
    "k must be 4 numbers": lambda stack: stack.on_depth(0, 0, IMAGE, np.eye(3)),
    "focal lengths above 0": lambda stack: stack.on_depth(0, 0, IMAGE, (0, 0, 0, 0)),
    "rows of east, north, up": lambda stack: stack.fly_to([(1, 2)]),
    "offsets must be given in numbers": lambda stack: stack.fly_to([(1, 2, 3), (1, 2)]),
    "drive must be given in numbers": lambda stack: stack.drive(0, "w", 0, 0),
}


@pytest.mark.parametrize("words", BAD_CALLS)
def test_a_bad_argument_is_named(words):
    with pytest.raises(InputError, match=words):
        BAD_CALLS[words](Stack({"flight.model": "straight"}))
