"""The geofence: its geometry, and flights at its lines."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from integration.faults.rig import Rig

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.safety import Fence
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import Corridor, Geofence, shape_about, values_around
from dronerl_core.safety.messages import State, Zone
from dronerl_core.safety.supervisor import Supervisor

pytestmark = pytest.mark.faults

L_SHAPE = (-10, -10, 20, -10, 20, 5, 5, 5, 5, 20, -10, 20)
EAST_IS_X = (0.0, 0.0, 0.0, math.pi / 2)
SQUARE = Zone(True, np.array([[-8.0, -8], [-4, -8], [-4, -4], [-8, -4]]))
FENCE = Geofence(shape_about(EAST_IS_X, Fence(radius=21, polygon=L_SHAPE, keep_out=(12, -4, 2)), [SQUARE]))


@pytest.mark.parametrize(
    ("point", "clearance"),
    [
        ((0, 0, 0), 4),
        ((0, 0, 9), 1),
        ((4, 10, 0), 1),
        ((8, 9, 0), -3),
        ((12, -3, 0), -1),
        ((-6, -5, 0), -1),
        ((-3, -6, 0), 1),
    ],
)
def test_clearance_is_the_signed_distance_to_the_nearest_line(point, clearance):
    assert FENCE.clearance(point) == pytest.approx(clearance)


def points(half_width):
    level = st.floats(-half_width, half_width)
    return st.tuples(level, level, st.floats(-3, 3)).map(np.array)


@settings(max_examples=150)
@given(points(20), points(15), points(15))
def test_whatever_the_planes_allow_keeps_the_margin(position, leg_start, leg_end):
    corridor = Corridor(leg_start, leg_end, 15.0)
    assume(FENCE.clearance(position) > 1.1 and corridor.clearance(*position[:2]) > 1.1)
    planes = FENCE.planes(position, 8.0, corridor)
    assert (planes[:, :3] @ position <= planes[:, 3]).all(), "staying put is allowed"
    stops = position + np.random.default_rng(0).uniform(-4.6, 4.6, (40, 3))
    for stop in stops[(stops @ planes[:, :3].T <= planes[:, 3]).all(axis=1)]:
        assert min(FENCE.clearance(stop), corridor.clearance(*stop[:2])) >= 1.0 - 1e-6


@pytest.mark.parametrize(
    ("goals", "refusal"),
    [
        ([(15, 2, 0), (0, 0, 0), (0, 15, 5)], ""),
        ([(0, 0, 12)], "the goal is 2.0 m beyond the fence's ceiling"),
        ([(0, 0, -3.5)], "the goal is 0.5 m from the fence's floor, inside the margin of 1 m"),
        ([(0, 0, 0), (-30, 0, 0)], "waypoint 2 is 9.0 m beyond the fence's 21 m radius"),
        ([(8, 9, 0)], "the goal is 3.0 m beyond the fence's polygon"),
        ([(12, -4, 0)], "the goal is 2.0 m beyond the edge of a keep-out zone"),
        ([(18, -6, 0)], "the way to the goal crosses the edge of a keep-out zone"),
        ([(15, 2, 0), (2, 15, 0)], "the way to waypoint 2 crosses the fence's polygon"),
        ([(math.nan, 0, 0)], "the goal is nan m beyond"),
    ],
)
def test_a_route_is_refused_up_front_with_its_reason(goals, refusal):
    answer = FENCE.route_refusal((0, 0, 0), goals)
    assert answer.startswith(refusal) and bool(answer) == bool(refusal)


def test_a_fence_sized_to_a_route_accepts_it():
    start, goal = (5.0, 5.0, 3.0), (305.0, 5.0, -20.0)
    fence = Settings().updated(values_around(start, [goal])).fence
    assert Geofence(shape_about((*start, 0.0), fence)).route_refusal(start, [goal]) == ""


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"fence.ceiling": -5}, "fence.ceiling must be between"),
        ({"fence.floor": 0.8}, "fence.floor must be more than the margin"),
        ({"fence.polygon": [0, 0, 1, 1]}, "three corners"),
        ({"fence.polygon": [5, 5, 9, 5, 9, 9]}, "engagement point"),
        ({"fence.keep_out": [5, 5, 0]}, "positive radius"),
        ({"fence.keep_out": [1, 1, 3]}, "engagement point"),
        ({"fence.keep_out": [9, 9, 1] * 1001}, "at most 1000 corners"),
    ],
)
def test_bad_limits_stop_the_start(values, complaint):
    with pytest.raises(InputError, match=complaint):
        Supervisor(Settings.from_values(values))


@pytest.mark.parametrize(
    ("fence", "direction", "line"),
    [
        ({"fence.radius": 15}, (1, 0, 0), (15, 0, 0)),
        ({"fence.corridor": 15}, (0, 1, 0), (0, 15, 0)),
        ({}, (0, 0, 1), (0, 0, 10)),
        ({"fence.floor": 1.8}, (0, 0, -1), (0, 0, -1.8)),
        ({"fence.polygon": [-9, -9, 12, -9, 12, 12, -9, 12]}, (1, 1, 0), (12, 12, 0)),
        ({"fence.keep_out": [20, 0, 6]}, (1, 0, 0), (14, 0, 0)),
    ],
    ids=["radius", "leg", "ceiling", "floor", "corner", "keep-out"],
)
@pytest.mark.parametrize("airframe", ["m300", "small"])
def test_full_speed_at_a_line_in_gusts_stops_short_of_it(airframe, fence, direction, line):
    rig = Rig({"flight.speed": 5.0, **fence}, airframe, "gusty", heading=0.0).engage()
    start, nearest, reasons = rig.airframe.position.copy(), math.inf, set()
    rig.velocity = 5.0 * np.array(direction)
    for _ in range(200):
        rig.step()
        nearest = min(nearest, np.dot(line - (rig.airframe.position - start), direction) / np.linalg.norm(direction))
        reasons.add(rig.status.summary)
    assert rig.dji.authority and State.HOLD not in rig.states
    assert nearest < 3.5 and "Flying: the fence is near" in reasons


def test_sliding_along_the_circle_at_speed_stays_inside():
    rig = Rig({"flight.speed": 7.0, "fence.radius": 15}, "m300", "gusty").engage()
    rig.velocity, rig.yaw_rate = (7.0, 0, 0), 0.25
    rig.run(25.0)
    assert rig.dji.authority


def test_the_thirty_metre_rule_is_measured_from_the_leg():
    rig = Rig({"flight.speed": 5.0, "fence.radius": 200}, "small", "clean").engage()
    start = rig.body.position
    rig.leg, rig.velocity = (start, start + rig.body.rotation @ (40, 0, 0)), (5.0, 0, 0)
    rig.run(20.0)
    assert math.dist(rig.body.position, start) == pytest.approx(40 + 30 - 1, abs=0.5)


@pytest.mark.parametrize("line", ["fence.radius", "fence.corridor"])
def test_a_breach_gives_a_zero_and_a_release(line):
    rig = Rig({line: 4.0}, conditions="clean").engage()
    start = rig.body.position
    rig.dji.change(setpoints_ignored=True)
    rig.airframe.command((0.2, 0, 0), 0.0)  # a push too slow to count as ignoring commands
    rig.supervisor._monitors.tracking.update = lambda *_: None
    while math.dist(rig.body.position, start) < 4.0:
        assert rig.dji.authority
        rig.step()
    rig.step()
    assert rig.supervisor.state is not State.ACTIVE
    rig.run(6.0)
    assert [(entry.kind, any(entry.joystick)) for entry in rig.log[-2:]] == [("joystick", False), ("release", False)]
    assert rig.status.released_by == "FENCE_BREACHED"


def fly_by_hand(rig, velocity, seconds):
    rig.airframe.command(velocity, 0.0)
    rig.run(seconds)
    rig.airframe.hold_position()
    rig.run(3.0)


def released(rig):
    rig.supervisor.release(rig.now)
    rig.run(0.2)
    return rig


@pytest.mark.parametrize("restart", [False, True])
def test_the_fence_stays_about_the_first_engagement_point_until_a_landing(restart):
    rig = released(Rig({"fence.radius": 5}).engage())
    if restart:
        rig.supervisor = Supervisor(rig.settings, sender=101)
    fly_by_hand(rig, (2.0, 0, 0), 4.0)
    assert rig.request() == ["the aircraft is outside the fence"]
    for in_air in (False, True):
        rig.dji.change(in_air=in_air)
        rig.run(0.2)
    rig.engage()


def test_a_mission_can_narrow_the_fence_for_one_engagement_and_never_widen_it():
    rig = Rig({"fence.radius": 10}, conditions="clean")
    assert "engage first" in rig.supervisor.narrow_fence([])[0]
    start = rig.engage().body.position
    centre = start[None, :2]
    assert rig.supervisor.narrow_fence([Zone(True, centre, 1.0)]) == ["the aircraft is outside the new fence"]
    assert "a zone must be" in rig.supervisor.narrow_fence([Zone(False, centre * math.nan, 5.0)])[0]
    rig.velocity = (2.0, 0, 0)
    for radius, reached in ((5.0, 4.0), (100.0, 9.0)):
        assert rig.supervisor.narrow_fence([Zone(False, centre, radius)]) == []
        rig.run(8.0)
        assert math.dist(rig.body.position, start) == pytest.approx(reached, abs=0.4)
    assert len(released(rig).status.fence.zones) == 1
