"""A compass or an odometry whose heading is wrong, while a key is held along a wall."""

import math

import numpy as np
import pytest

from dronerl_core.common.frames import turned, wrap
from dronerl_core.common.messages import BodyState
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.monitors.orientation import Attitude, OrientationMonitor
from dronerl_sim.evaluation.fault_trial import Trial
from dronerl_sim.scenarios import Scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.world.primitives import world_of
from dronerl_sim.world.structures import box


def beside_a_wall(airframe, speed, flight, side=1):
    settings = Settings.from_values({"airframe.name": airframe, "flight.speed": speed})
    face = side * (settings.airframe.radius + 0.8)
    wall = world_of(np.empty(0), np.array([box((4, 60), (face, face + side * 0.5), (0, 8))]))
    conditions = CONDITIONS["outdoor"]._replace(heading_spread=0.02, gps=("open",))
    ends = np.array([0.0, 0.0, 3.0]), np.array([40.0, 0.0, 3.0])
    return Trial(Scenario(wall, *ends, math.nan, settings.airframe, conditions, (77, flight)), settings, 20.0)


@pytest.mark.parametrize(("airframe", "speed", "flight", "side"), [("m300", 6.1, 0, 1), ("small", 5.6, 5, -1)])
def test_gps_corrects_a_compass_that_would_turn_commands_into_the_wall(airframe, speed, flight, side):
    trial = beside_a_wall(airframe, speed, flight, side)
    trial.simulation.dji.change(compass_error=-15.0 * side)
    assert trial.engage()
    trial.push(6.0)
    assert trial.outcome == "active" and trial.simulation.airframe.position[0] > 10


def test_a_step_in_odometrys_yaw_stops_the_aircraft_clear_of_the_wall():
    trial = beside_a_wall("m300", 4.6, 4)
    assert trial.engage()
    trial.push(4.0)
    trial.simulation.change_camera(yaw_offset=8.0)
    trial.push(5.0)
    assert trial.outcome == "released" and "jumped" in trial.reason


def test_an_orientation_that_sticks_is_a_frozen_pose():
    trial = beside_a_wall("m300", 3.0, 0)
    assert trial.engage()
    trial.simulation.change_camera(orientation_frozen=True)
    trial.push(1.0)
    assert trial.stopped and "frozen" in trial.reason


@pytest.mark.parametrize("rate", [10, 30])
@pytest.mark.parametrize("latency", [-0.1, 0.0, 0.1])
def test_hard_turns_are_no_step_however_late_the_autopilot_reports_them(rate, latency):
    def yaw(time):
        return 0.3 * math.sin(6.7 * time)  # 2 rad/s and 13 rad/s²

    monitor = OrientationMonitor()
    for time in np.arange(0, 10, 1 / rate).tolist():
        rotation = np.column_stack([turned(axis, yaw(time)) for axis in np.eye(3)])
        body = BodyState(time, np.zeros(3), rotation, np.zeros(3), wrap(yaw(time)), 0.0)
        monitor.update(body, Attitude(0.0, 0.0, -yaw(time - latency)))
        assert Event.ODOMETRY_JUMPED not in monitor.events()
