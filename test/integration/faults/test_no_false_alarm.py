"""Healthy flights that must raise nothing."""

import dataclasses
import math

import numpy as np
import pytest
from integration.faults.rig import TICK, Rig, altered

from dronerl_core.common.messages import FAR_MM, Odometry
from dronerl_core.safety.messages import State

pytestmark = pytest.mark.faults

UNEVENTFUL = {State.IDLE, State.ENGAGING, State.ACTIVE}


def wander(rig, seconds, seed=0):
    """Full speed and hard turns in a new direction every few seconds."""
    random, end = np.random.default_rng(seed), rig.time + seconds
    while rig.time < end:
        rig.velocity = random.normal(size=3) * (1, 1, 0.3) * rig.settings.flight.speed
        rig.yaw_rate = random.normal()
        rig.run(random.choice([TICK, 0.5, 3.0]))


@pytest.mark.parametrize("speed", [1.0, 3.0, 7.0])
@pytest.mark.parametrize("airframe", ["m300", "small"])
def test_wild_flying_in_gusts(airframe, speed):
    rig = Rig({"flight.speed": speed}, airframe, "gusty").engage()
    wander(rig, 60.0)
    assert rig.states <= UNEVENTFUL


def test_an_aircraft_livelier_than_its_parameters():
    sluggish = {"airframe.acceleration": 1.5, "airframe.lag": 1.0, "airframe.delay": 0.3}
    rig = Rig({"flight.speed": 7.0, "fence.radius": 500, "fence.corridor": 500, **sluggish}, "small").engage()
    rig.velocity = (7.0, 0, 0)
    rig.run(8.0)
    assert rig.states <= UNEVENTFUL and rig.speed > 6


@pytest.mark.parametrize("rate", [8.0, 6.0])
def test_slow_depth_with_odometry_at_the_same_rate(rate):
    rig = Rig(airframe="m300")
    rig.depth_period = 1 / rate
    rig.wires["odometry"] = lambda odometry: odometry if rig.frame_due else None
    wander(rig.engage(), 60.0)
    assert rig.states <= UNEVENTFUL and rig.status.depth_rate <= rate


def test_poor_gps_that_comes_and_goes():
    rig = Rig().engage()
    for seed, health in enumerate((2, 5, 0, 3, 4, 1)):
        rig.dji.change(gps_health=health)
        wander(rig, 10.0, seed)
    assert rig.states <= UNEVENTFUL


def test_a_step_of_odometry_under_half_a_metre_is_absorbed():
    rig = Rig().cruise()
    rig.wires["odometry"] = lambda odometry: altered(position=odometry.position + (0, 0.45, 0))(odometry)
    rig.run(3.0)
    assert rig.states <= UNEVENTFUL


def test_a_compass_and_a_camera_that_drift_apart_slowly():
    rig = Rig().engage()
    rig.each_tick = lambda: rig.dji.change(compass_error=0.5 * rig.time)
    rig.run(60.0)
    assert rig.states <= UNEVENTFUL


@pytest.mark.parametrize("rows", [[FAR_MM] * 4, [FAR_MM, FAR_MM, 9000, 4000]], ids=["open sky", "level ground"])
def test_a_view_that_rightly_never_changes(rows):
    picture = np.repeat(np.array(rows, np.uint16)[:, None], 8, axis=1)
    rig = Rig()
    rig.wires["telemetry"] = altered(height=30.0 if rows[-1] == FAR_MM else 2.0)
    rig.wires["perception"] = lambda seen: altered(depth=dataclasses.replace(seen.depth, millimetres=picture))(seen)
    rig.cruise().run(2.0)
    assert rig.states <= UNEVENTFUL


def test_the_same_view_from_a_perfect_hover():
    rig = Rig(conditions="clean", seeing=True).engage()
    rig.run(1.0)
    assert rig.states <= UNEVENTFUL


@pytest.mark.parametrize("jump", [0.0, 0.6])
def test_real_visual_inertial_odometry_trips_nothing_unless_a_jump_is_added(test_data, jump):
    rows = np.loadtxt(test_data / "drone_vio" / "MH_05_stamped_traj_estimate.txt")
    rows[-100:, 1] += jump
    # No autopilot goes with this flight, so it is flown in shadow, under the recording's own stamps.
    rig = Rig({"safety.shadow": True}, "small")
    samples, origin = iter(rows), rows[0, 0]

    def recorded(_):
        stamp, *pose = next(samples)
        rig.leg = np.zeros(3), np.zeros(3)
        return Odometry(stamp - origin, np.array(pose[:3]), np.array(pose[3:]))

    rig.wires["odometry"] = recorded
    rig.engage().run(math.floor((len(rows) - 1) * TICK - rig.time))
    assert rig.time > 110 and State.HOLD not in rig.states
    assert rig.status.released_by == ("ODOMETRY_JUMPED" if jump else "")
