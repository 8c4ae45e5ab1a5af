"""When the router leads the policy round, and when it leaves the way over or under to it."""

import numpy as np
import pytest
from scenes import settings_for

from dronerl_core.planning.router import Router

HERE, GOAL = np.array([0.0, 0.0, 3.0]), np.array([30.0, 0.0, 3.0])


def face(x, half_width, bottom, top):
    ys, zs = np.arange(-half_width, half_width + 0.01, 0.2), np.arange(bottom, top + 0.01, 0.2)
    return np.array([(x, y, z) for y in ys for z in zs], np.float32)


def routes_round(points, router=None):
    router = router or Router(settings_for("m300"))
    return not np.array_equal(router.aim(HERE, GOAL, points, 0.0), GOAL)


@pytest.mark.parametrize("bottom, top, wanted", [(0, 10, True), (0, 4, False), (3, 10, False), (1.5, 10, True)])
def test_it_leads_round_a_wall_but_not_a_hedge_or_a_bridge_with_room(bottom, top, wanted):
    assert routes_round(face(10, 10, bottom, top)) == wanted


def test_the_top_of_the_view_is_not_taken_for_the_top_of_a_wall():
    for distance in (2.0, 3.0, 5.0):
        assert routes_round(face(distance, 10, 0, 3 + distance * np.tan(np.radians(30))))


def test_after_a_stall_it_leads_round_the_hedge_too():
    router = Router(settings_for("m300"))
    router.blacklist(HERE, GOAL)
    assert routes_round(face(10, 10, 0, 4), router)


@pytest.mark.parametrize("top, wanted", [(10, True), (4, False)])
def test_an_endless_barrier_is_no_way_only_if_it_is_tall(top, wanted):
    router = Router(settings_for("m300"))
    assert not routes_round(face(10, 25, 0, top), router)
    assert router.no_way == wanted
