import numpy as np
import pytest

from dronerl_core.common.messages import Intrinsics
from dronerl_core.parameters.camera import Camera
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.sensors.stereo import DISPARITIES, STEREO_SIZE, StereoCamera
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.primitives import world_of

VIEW = Intrinsics.from_field_of_view(*STEREO_SIZE, 102, 69)
EYE = np.array([0.0, 0.0, 3.0])


def camera_in(world):
    return StereoCamera(world, Camera(), VIEW, np.random.default_rng(0))


@pytest.mark.parametrize("distance", [1.0, 3.0, 6.0])
def test_a_wall_is_matched_to_a_fraction_of_a_pixel(distance):
    wall = world_of(np.empty(0), np.array([distance + 0.5, 0, 10, 0.5, 30, 10, 0]))
    depth = camera_in(wall).depth(EYE, np.eye(3))
    errors = VIEW.fx * 0.12 * np.abs(1 / depth[40:140, 60:-20] - 1 / distance)
    assert (errors < 0.5).mean() > 0.97
    assert np.isnan(depth[:, :DISPARITIES]).all()


def test_plain_sky_is_unknown_or_wrong():
    camera = camera_in(world_of(np.empty(0)))
    assert camera.pair(EYE, np.eye(3))[0][:100].std() < 2
    sky = np.array([camera.depth(EYE, np.eye(3))[:100, DISPARITIES:] for _ in range(4)])
    assert np.isnan(sky).mean() > 0.3 and np.isfinite(sky).mean() > 0.02


def test_a_bough_is_seen_at_two_metres():
    world, true = world_of(np.array([2.0, -1, 2.6, 2.0, 1, 3.2, 0.04])), np.empty(STEREO_SIZE[::-1], np.float32)
    world.render_depth(EYE, np.eye(3), np.array([VIEW.fx, VIEW.fy, VIEW.cx, VIEW.cy], np.float32), 20.0, true)
    assert (np.abs(camera_in(world).depth(EYE, np.eye(3))[true < 2.1] - 2) < 0.3).mean() > 0.6


def test_the_stereo_conditions_use_it_and_repeat():
    simulation, again = (Simulation(draw_scenario("boughs", "m300", "stereo", 0)) for _ in range(2))
    depth = simulation.depth()[1]
    assert depth.shape == (simulation.intrinsics.height, simulation.intrinsics.width) == STEREO_SIZE[::-1]
    assert np.isnan(depth[:, :DISPARITIES]).all() and np.isnan(depth[:50, -90:]).all()  # and the propellers
    np.testing.assert_array_equal(depth, again.depth()[1])
