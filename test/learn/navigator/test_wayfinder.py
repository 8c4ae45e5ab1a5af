import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scenes import observed

from dronerl_core.policy.model import find_model
from dronerl_learn.export import load_weights
from dronerl_learn.navigator.network import Navigator
from dronerl_learn.navigator.state import Named


@pytest.fixture(scope="module")
def shipped():
    network = Navigator()
    load_weights(network, find_model("navigator"))
    return network.requires_grad_(False)


def way_of(network, **scene):
    rays, state = map(torch.from_numpy, observed(**scene))
    return network.wayfinder(rays, Named(state))[0].tolist()


def wall(x, half_width):
    return [(x, y, z) for y in np.arange(-half_width, half_width + 0.01, 0.25) for z in np.arange(-3, 6, 0.25)]


@pytest.mark.parametrize("goal", [(15, 0, 0), (4, 0, 3), (0.5, 0, -0.2), (0, 0, 2)])
def test_untrained_it_points_at_the_goal(goal):
    assert way_of(Navigator(), goal=goal) == pytest.approx(np.array(goal) / np.linalg.norm(goal), abs=1e-3)


@pytest.mark.parametrize("side", [-1, 1])
def test_square_before_a_wall_it_keeps_to_the_side_that_it_has_turned_to(shipped, side):
    assert way_of(shipped, points=wall(3.0, 2.0), yaw=0.6 * side)[1] * side > 0.6


@given(
    arrays(float, (6, 3), elements=st.floats(-4, 4)),
    st.tuples(*[st.floats(-20, 20)] * 3),
    st.floats(-3.15, 3.15),
    st.tuples(*[st.floats(-8, 8)] * 3),
    st.floats(0.5, 7),
)
def test_any_scene_gives_a_finite_command_within_the_limits(shipped, points, goal, yaw, velocity, speed):
    command = shipped(*map(torch.from_numpy, observed(points, goal, yaw, velocity, speed)))[0]
    assert command[:3].norm() <= speed * 1.0001 and abs(command[2]) <= 2 and abs(command[3]) <= 1.5
