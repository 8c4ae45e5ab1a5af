"""Each named fault does to the sensors, the aircraft and the world what its description says."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from scenes import settings_for

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import rotation_of, yaw_of
from dronerl_sim.faults import FAULTS, draw_faulty_scenario
from dronerl_sim.simulation import Simulation

M300 = settings_for("m300", speed=2.0)


def simulated(name):
    return Simulation(draw_faulty_scenario(name, "thesis", M300, "clean", 0), M300.camera)


def flown_into(name):
    """Eastward under the computer's control, until half a second after the onset."""
    simulation = simulated(name)
    simulation.dji.obtain_authority()
    simulation.dji.joystick(0.0, 2.0, 0.0, 0.0)
    while simulation.time < min(simulation.onset + 0.5, 10.0):
        simulation.advance(0.05)
        simulation.odometry()
    return simulation


def test_the_manual_lists_every_fault_as_it_is():
    page = (Path(__file__).parents[2] / "docs" / "simulation.md").read_text().split("## Faults")[1].split("\n## ")[0]
    listed = re.findall(r"^\| `([\w-]+)` \| (.*) \| (.*) \|$", page, re.MULTILINE)
    assert listed == [
        (name, fault.description, fault.onset.value + ", in a world of its own" * bool(fault.scene))
        for name, fault in FAULTS.items()
    ]


@pytest.mark.parametrize("name", FAULTS)
def test_every_fault_starts_clear_and_comes_on(name):
    simulation = flown_into(name)
    assert simulation.scenario.world.nearest_surface(simulation.scenario.start).distance > 1.1
    simulation.depth()
    faults = vars(simulation.camera_faults), vars(simulation.dji.circumstances)
    for asked, in_force in zip((FAULTS[name].camera, FAULTS[name].autopilot), faults):
        np.testing.assert_equal({key: in_force[key] for key in asked}, asked)


def test_a_fault_waits_for_its_onset():
    simulation = simulated("lens-covered-touching")
    simulation.advance(2.0)
    assert np.isfinite(simulation.depth()[1]).any()
    assert np.isneginf(flown_into("lens-covered-touching").depth()[1]).all()
    at_speed = flown_into("leaf-at-speed")
    assert at_speed.onset > 2 and np.mean(np.abs(at_speed.depth()[1] - 0.35) < 0.05) == pytest.approx(0.07, abs=0.001)


@pytest.mark.parametrize(
    "name, wrong",
    [
        ("depth-in-millimetres", lambda metres: metres * 1000),
        ("depth-too-large", lambda metres: metres * 4),
        ("depth-in-whole-metres", lambda metres: np.where(np.isfinite(metres), np.floor(metres) / 1000, 0)),
        ("depth-all-far", lambda metres: metres * np.inf),
    ],
)
def test_wrong_units(name, wrong):
    np.testing.assert_allclose(simulated(name).depth()[1], wrong(simulated("ignored-setpoints").depth()[1]), rtol=1e-6)


@pytest.mark.parametrize(
    "name, gap, outward",
    [("ground-below", 1.2, (0, 0, 1)), ("branch-2m-above", 2.0, (0, 0, -1)), ("wall-behind", 1.5, (1, 0, 0))],
)
def test_a_blind_start_faces_away_from_what_is_near(name, gap, outward):
    simulation = simulated(name)
    nearest = simulation.scenario.world.nearest_surface(simulation.scenario.start)
    assert (nearest.distance, *nearest.outward) == pytest.approx((gap, *outward), abs=1e-6)
    assert abs(simulation.airframe.yaw) < 0.1


def test_a_textureless_wall_is_unknown_and_the_ground_before_it_is_not():
    middle = simulated("textureless-wall").depth()[1][:, 96]
    assert np.isnan(middle[:80]).all() and (middle[85:] < 8).all()


def test_a_frozen_position_has_fresh_stamps_and_claims_to_track():
    simulation = flown_into("frozen-position-no-gps")
    before = simulation.odometry()
    simulation.advance(1.0)
    after = simulation.odometry()
    assert (
        after.stamp == pytest.approx(before.stamp + 1) and after.tracking and (after.position == before.position).all()
    )
    assert simulation.dji.gps_health == 0


def test_a_reset_comes_back_away_from_its_new_origin():
    simulation = flown_into("odometry-reset")
    assert simulation.camera_faults.odometry_muted
    simulation.advance(1.5)
    odometry = simulation.odometry()
    assert not simulation.camera_faults.odometry_muted
    assert np.linalg.norm(odometry.position) == pytest.approx(2.0 * 1.8, abs=0.15)
    assert yaw_of(rotation_of(odometry.orientation)) == pytest.approx(0, abs=0.01)


def test_without_gps_a_released_aircraft_coasts_and_a_kept_one_meets_the_failsafe():
    released, kept = flown_into("lost-gps"), flown_into("lost-gps")
    released.dji.release_authority()
    kept.dji.joystick(0.0, 0.0, 0.0, 0.0)
    for simulation in (released, kept):
        simulation.advance(4.0)
    assert released.airframe.velocity[0] > 1.2 and abs(kept.airframe.velocity[0]) < 0.01 and kept.dji.authority
    kept.advance(1.0)
    assert not kept.dji.authority


def test_the_true_mount_and_airframe_differ_from_the_declared():
    assert rotation_of(simulated("upside-down-camera").odometry().orientation)[2, 2] == pytest.approx(-1)
    true = simulated("weak-brakes").scenario.airframe
    assert (true.radius, true.acceleration, true.jerk) == (0.72, 2.5, 5.0)


@pytest.mark.parametrize(
    "part, values, message",
    [
        ("camera", {"depth_mute": True}, "no key 'depth_mute'; the keys are depth_muted, "),
        ("camera", {"odometry_offset": [1, 2]}, "odometry_offset must be a list of 3 numbers"),
        ("camera", {"depth_delay": "1"}, "depth_delay must be a number"),
        ("dji", {"self": 1}, "no key 'self'"),
        ("dji", {"gps_health": 2.5}, "gps_health must be a whole number"),
        ("dji", {"gps_health": 300}, "gps_health must be from 0 to 5"),
        ("dji", {"authority": "no"}, "authority must be true or false"),
        ("dji", {"in_air": None, "battery": math.nan}, "in_air must be true or false"),
    ],
)
def test_a_bad_change_is_refused_whole(part, values, message):
    simulation = simulated("specks")
    before = simulation.camera_faults, simulation.dji.circumstances
    with pytest.raises(InputError, match=message):
        (simulation.change_camera if part == "camera" else simulation.dji.change)(**values)
    assert (simulation.camera_faults, simulation.dji.circumstances) == before
