"""The colour camera, and the monocular task's pilot and scoring."""

import numpy as np
import pytest
from scenes import scenario_in, settings_for, stand

from dronerl_sim.sensors.colour_camera import Traits, apply_camera_model
from dronerl_sim.simulation import Simulation
from dronerl_sim.tasks.monocular.domains import Domain
from dronerl_sim.tasks.monocular.environment import Leg, score
from dronerl_sim.tasks.monocular.expert import CHOICES, coarsened, preferences
from dronerl_sim.tasks.monocular.freer_side import LEFT, NEITHER, RIGHT, freer_side
from dronerl_sim.world.scenery import SCENERIES

PLAIN = Traits(readout=0.0, blur=0.0, noise=0.0)


def view(scenery):
    simulation = Simulation(scenario_in(stand((3, 1, 0.3)), settings_for()), None, 0.0, scenery=SCENERIES[scenery])
    return simulation.colour()[1].astype(int), simulation.depth()[1]


def test_colour_shows_the_trunk_where_depth_does():
    image, depth = view("summer")
    trunk, browner = depth[50] < 4, image[50, :, 0] > image[50, :, 1]
    assert trunk.sum() > 10 and (trunk != browner).sum() <= 2


def test_summer_ground_is_green_and_winter_ground_is_white():
    (red, green, blue), snow = (view(name)[0][-8:, 100:].mean(axis=(0, 1)) for name in ("summer", "winter"))
    assert green > red > blue and snow.min() > green and np.ptp(snow) < 25


def test_varied_scenery_looks_different_in_each_frame_and_repeats_with_its_seed():
    def frames():
        leg = Leg(Domain("varied", settings_for()), 9, np.random.default_rng(1))
        return np.array([leg.image() for _ in range(12)])

    ground = frames()[:, -6:].mean(axis=(1, 2))
    assert np.array_equal(frames(), frames()) and (ground.std(axis=0) > 15).all()


@pytest.mark.parametrize(
    "trunks, side",
    [
        ([(3, 1, 0.3)], RIGHT),
        ([(4, -0.6, 0.3), (9, 1, 0.3)], LEFT),
        ([(7, 1, 0.3)], NEITHER),
        ([(3, 1, 0.3), (4, -1, 0.3)], NEITHER),
    ],
)
def test_the_freer_side_is_away_from_the_one_near_trunk_whatever_the_ground(trunks, side):
    depth = Simulation(scenario_in(stand(*trunks), settings_for()), None, 0.0).depth()[1]
    assert freer_side(np.nan_to_num(depth, posinf=20.0)) == side


def edge(traits, sweep=(0.0, 0.0)):
    light = np.full((40, 100, 3), 0.2, np.float32)
    light[:, 50:] = 0.6
    return apply_camera_model(light, np.full((40, 100), 2, np.float32), 100.0, sweep, traits, np.random.default_rng(0))[
        ..., 0
    ]


@pytest.mark.parametrize("sweep", [(2.0, 0.0), (0.0, 4.0)])
def test_a_rolling_shutter_leans_an_upright_edge_when_the_camera_moves_left(sweep):
    top, bottom = (edge(PLAIN._replace(readout=0.05), sweep) > 100).argmax(axis=1)[[0, -1]]
    assert (top, bottom) == (45, 55) and np.ptp((edge(PLAIN, sweep) > 100).argmax(axis=1)) == 0


def test_blur_noise_and_exposure_each_do_their_part():
    assert len(np.unique(edge(PLAIN))) == 2 < len(np.unique(edge(PLAIN._replace(blur=0.02))))
    assert edge(PLAIN._replace(noise=0.04))[:, 60:].std() == pytest.approx(0.04 * 255, rel=0.1)
    assert edge(PLAIN._replace(exposure=0.2)).mean() < 0.7 * edge(PLAIN).mean()


@pytest.mark.parametrize("left, side", [(0.2, -1), (-0.2, 1), (3.0, 0)])
def test_the_pilot_steers_away_from_a_trunk_ahead(left, side):
    shares = preferences(np.array([[2.5, left, 0.3]]), np.zeros(3), 0.3)
    assert np.sign(CHOICES[shares.argmax()]) == side
    assert coarsened(shares[None])[0] @ CHOICES == pytest.approx(0.9 * side, abs=1e-6)


def test_a_random_policy_crashes_as_often_as_geometry_says_and_the_pilot_does_not():
    domain = Domain("winter", settings_for())
    random, expert = (score(domain, 9, steer, 500, 0) for steer in ("random", "expert"))
    assert random.between_crashes == pytest.approx(9 / (2 * (0.3 + 0.2)), rel=0.35)
    assert expert.between_crashes > 10 * random.between_crashes
    assert expert.trees == pytest.approx(expert.metres * 4 / 9, rel=0.25)
