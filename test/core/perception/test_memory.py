import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import settings_for
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, BodyState, Intrinsics, Pose, SmallDepth
from dronerl_core.perception.free_space import FREE, SOLID, UNSEEN, cut_short, look_up
from dronerl_core.perception.obstacles import CAPACITY, MOST_MISSES
from dronerl_core.perception.perceiver import Perceiver

CELLS = Intrinsics.from_field_of_view(64, 36, 102, 69)


def look(perceiver, cells, position=(0, 0, 0), yaw=0.0, resets=0, engagement=1, frames=3):
    pose = Pose(np.array(position, float), euler2mat(0, 0, yaw))
    body = BodyState(0.0, pose.position, pose.rotation, np.zeros(3), yaw, 0.0, resets=resets)
    depth = SmallDepth(0.0, np.broadcast_to(np.uint16(cells), (36, 64)), CELLS, 1.0)
    return [perceiver.remember(depth, pose, body, engagement, 0.0) for _ in range(frames)][-1]


def post(millimetres):
    cells = np.full((36, 64), FAR_MM)
    cells[10:26, 31:33] = millimetres
    return cells


@pytest.fixture
def perceiver():
    return Perceiver(settings_for())


@given(st.tuples(*[st.floats(-3000, 3000)] * 3), st.floats(-3, 3), st.integers(500, 14000))
def test_a_post_is_remembered_where_it_stands(position, yaw, millimetres):
    points = look(Perceiver(settings_for()), post(millimetres), position, yaw).obstacles
    ahead, left, _ = ((points - position) @ euler2mat(0, 0, yaw)).T
    np.testing.assert_allclose(ahead, millimetres / 1000, atol=2e-3)
    assert np.abs(left).max() < 0.025 * millimetres / 1000 + 2e-3


@pytest.mark.parametrize(
    "next_view, kept",
    [
        ({"cells": FAR_MM, "yaw": np.pi}, True),
        ({"cells": UNKNOWN_MM}, True),
        ({"cells": 1000}, True),
        ({"cells": FAR_MM, "position": (-8, 0, 0)}, True),
        ({"cells": FAR_MM}, False),
        ({"cells": UNKNOWN_MM, "resets": 1}, False),
    ],
    ids=["turned away", "blind", "hidden", "missed from afar", "seen through", "odometry jumped"],
)
def test_it_is_forgotten_only_for_good_reason(perceiver, next_view, kept):
    look(perceiver, post(2000))
    points = look(perceiver, **next_view, frames=MOST_MISSES).obstacles
    assert (np.abs(points[:, 0] - 2.0) < 0.01).any() == kept


def test_memory_stays_bounded_and_keeps_every_direction(perceiver):
    random = np.random.default_rng(0)
    for turn in range(150):
        seen = look(perceiver, random.integers(500, 15000, (36, 64)), random.normal(size=3), turn * 0.7)
        assert len(seen.obstacles) <= CAPACITY
    bearings = np.arctan2(seen.obstacles[:, 1], seen.obstacles[:, 0])
    assert np.histogram(bearings, 12)[0].min() > 50
    assert seen.free.depths.nbytes + seen.free.balls.nbytes < 100_000


@pytest.mark.parametrize(
    "point, verdict",
    [
        ((1, 0, 0), FREE),
        ((9, 3, 0), FREE),
        ((2.3, 0, 0), SOLID),
        ((5, 0, 0), UNSEEN),
        ((-1, 0, 0), UNSEEN),
        ((1, 0, 2), UNSEEN),
    ],
)
def test_only_space_that_a_ray_crossed_is_free(perceiver, point, verdict):
    free = look(perceiver, post(2000)).free
    assert look_up(*map(float, point), free.depths, free.poses, free.lenses) == verdict


@pytest.mark.parametrize("engagement, extends", [(0, True), (1, False)])
def test_only_the_pilot_extends_the_trail_through_unseen_space(perceiver, engagement, extends):
    for back in np.arange(0, 4, 0.1):
        balls = look(perceiver, UNKNOWN_MM, (-back, 0, 0), engagement=engagement).free.balls
    assert (balls[:, 0].min() < -3) == extends


@pytest.mark.parametrize("free_to, verdict", [(20_000, UNSEEN), (5_400, SOLID)])
def test_a_view_that_is_cut_short_puts_no_surface_in_open_sky(free_to, verdict):
    depths = cut_short(np.full((1, 36, 64), free_to, np.uint16), np.ones((1, 36, 64), bool))
    poses = np.array([[0, 0, 0, *np.eye(3).ravel()]], np.float32)
    lenses = np.array([[CELLS.fx, CELLS.fy, CELLS.cx, CELLS.cy, 15, 15]], np.float32)
    assert [look_up(ahead, 0.0, 0.0, depths, poses, lenses) for ahead in (4.5, 5.7)] == [FREE, verdict]
