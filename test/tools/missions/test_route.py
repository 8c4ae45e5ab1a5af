import dataclasses
import math

import numpy as np
import pytest
from plans import HOME, circle, item, offset, plan, polygon, waypoint
from routes import OVER_HOME, WIDE, own_points, route

from dronerl_core.common.errors import InputError
from dronerl_core.common.geodesy import east_north
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.messages import FenceShape, Zone
from dronerl_tools.missions.detours import Detours
from dronerl_tools.missions.frame import Anchor

# The nose points east, and along the odometry frame's y: so east is +y and north is -x.
TURNED = Anchor(np.array([10.0, 20.0, -1.0]), math.pi / 2, math.pi / 2, *HOME, height=3.0)
RETURN = item(20, [0] * 7, frame=2)


def along(corners, step=0.1):
    return np.concatenate([np.linspace(a, b, int(math.dist(a, b) / step) + 2) for a, b in zip(corners, corners[1:])])


@pytest.mark.parametrize(
    "content",
    [
        "x,y,z,speed\n100,40,2,1.5\n",
        "\ufeffNorth field\r\n\r\nName;Forward (m);Left (m);Up (m);Speed (m/s)\r\ngate;100;40;2,0;1,5\r\n;;;;\r\n",
        "north,east,up,speed\n40,100,2,1.5\n",
        "Lat,Lon,Alt,Speed\n{},{},5,1.5\n".format(*offset(100, 40)),
    ],
)
def test_one_waypoint_written_four_ways_lands_in_one_place(tmp_path, content):
    (only,) = route(tmp_path, content, TURNED).points
    np.testing.assert_allclose(only.position, [-30, 120, 1], atol=0.01)
    assert only.speed == 1.5


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_a_point_on_the_compass_heading_lies_ahead_of_the_nose(tmp_path, degrees):
    heading, yaw = math.radians(degrees), 0.7
    content = plan([waypoint(50 * math.sin(heading), 50 * math.cos(heading), 3)])
    placed = route(tmp_path, content, Anchor(np.zeros(3), yaw, heading, *HOME, height=3.0))
    np.testing.assert_allclose(placed.corners[1], [50 * math.cos(yaw), 50 * math.sin(yaw), 0], atol=0.01)


@pytest.mark.parametrize("origin", [HOME, (-33.9, 151.2), (64.1, -21.9), (0.0, 179.999)])
def test_distances_hold_anywhere_on_earth(origin):
    np.testing.assert_allclose(east_north(np.array([offset(700, -700, origin)]), origin), [[700, -700]], atol=0.2)


def test_a_plan_s_fence_is_placed_with_it(tmp_path):
    content = plan([waypoint(0, 10, 4)], [polygon([(-5, -5), (-5, 40), (20, 0)], True)], [circle(5, 15, 2, False)])
    inside, outside = route(tmp_path, content, TURNED).zones
    assert (inside.keep_out, outside.keep_out, outside.radius) == (False, True, 2)
    np.testing.assert_allclose(inside.vertices, [[15, 15], [-30, 15], [10, 40]], atol=0.01)
    np.testing.assert_allclose(outside.vertices, [[-5, 25]], atol=0.01)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"latitude": math.nan}, "no GPS fix"),
        ({"height": math.nan}, "--height"),
        ({"latitude": HOME[0] + 0.001}, "111 m from the plan's home"),
    ],
)
def test_a_plan_above_sea_level_needs_a_fix_a_height_and_its_own_home(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        route(tmp_path, plan([waypoint(0, 10, 492, frame=0)]), dataclasses.replace(OVER_HOME, **change))


@pytest.mark.parametrize("radius, second_quarter", [(10, (-10, 30)), (-10, (10, 30))])
def test_a_positive_radius_circles_clockwise(tmp_path, radius, second_quarter):
    placed = route(tmp_path, plan([item(18, [2, 0, radius, None, *offset(0, 30), 4])]))
    ring = along(placed.corners[1:])
    np.testing.assert_allclose(np.hypot(ring[:, 0], ring[:, 1] - 30), 10, atol=0.31)
    assert math.dist(ring[len(ring) // 8][:2], second_quarter) < 1
    assert placed.length == pytest.approx(20 + 2 * math.tau * 10, rel=0.02)


def test_a_spline_passes_its_points_with_gentler_turns(tmp_path):
    corners = [(0, 40), (40, 40), (40, 0)]
    placed = route(tmp_path, plan([item(82, [0, 0, 0, None, *offset(*corner), 4]) for corner in corners]))
    assert own_points(placed) == [(*corner, 4) for corner in corners]
    assert np.abs(np.diff(np.unwrap(np.arctan2(placed.legs[:, 1], placed.legs[:, 0])))).max() < math.radians(90) / 2
    assert placed.length < 120 * 1.06


@pytest.mark.parametrize("degrees, east", [(90, 20), (-90, -20), (180, 0), (270, -20), (-450, -20)])
def test_an_arc_turns_through_its_angle_clockwise(tmp_path, degrees, east):
    placed = route(tmp_path, plan([waypoint(0, 10, 4), item(36, [degrees, 0, 0, 0, *offset(0, 50), 6])]))
    spokes = placed.corners[1:, :2] @ [1, 1j] - complex(east, 30)
    np.testing.assert_allclose(abs(spokes), math.hypot(east, 20), atol=0.02)
    assert np.angle(spokes[:-1] / spokes[1:], deg=True).sum() == pytest.approx(degrees, abs=0.1)
    assert np.ptp(placed.legs[1:, 2]) < 1e-6


def test_a_return_is_left_to_the_way_home_and_lands(tmp_path):
    placed = route(tmp_path, plan([waypoint(0, 80, 4), waypoint(80, 80, 4), RETURN], [], [circle(40, 40, 9, False)]))
    assert [(each.home, each.land) for each in placed.waypoints(placed.points)] == [(False, False)] * 2 + [(True, True)]


@pytest.mark.parametrize("leg", [(0, 0, 10), (0, 0, -3), (3, 0, 30), (0, 5, -8), (0, 0, 0.8)])
def test_a_steep_leg_becomes_slopes_that_the_camera_sees_along_inside_the_fence(tmp_path, leg):
    settings = WIDE.updated({"fence.keep_out": (8, 0, 2)})
    placed = route(tmp_path, "east,north,up\n{},{},{}\n".format(*leg), settings=settings)
    np.testing.assert_allclose(placed.legs.sum(axis=0), leg, atol=1e-9)
    assert (placed.legs[:, 2] * leg[2] >= 0).all()
    assert np.degrees(np.arctan2(abs(placed.legs[:, 2]), np.hypot(*placed.legs[:, :2].T))).max() < 21
    assert np.linalg.norm(along(placed.corners)[:, :2] - (8, 0), axis=1).min() > 2.9


@pytest.mark.parametrize("seed", range(12))
def test_a_detour_keeps_the_margin_among_any_zones(seed):
    random = np.random.default_rng(seed)
    angles = np.linspace(0, math.tau, 200 if seed % 2 else 7, endpoint=False)
    wobble = 9 + 4 * np.sin(3 * angles + seed)
    star = np.column_stack([np.cos(angles), np.sin(angles)]) * wobble[:, None] + random.uniform(-3, 3, 2)
    circles = [Zone(True, random.uniform(-20, 20, (1, 2)), random.uniform(1, 6)) for _ in range(4)]
    fence = Geofence(FenceShape(-99, 99, 1.0, (Zone(True, star[:: random.choice([-1, 1])]), *circles)))
    start, end = np.array([-35.0, 0, 0]), np.array([35.0, 0, 7])
    corners = np.array([start, *Detours(fence).between(start, end), end])
    assert min(fence.clearance(point) for point in along(corners, 0.25)) > 1.5
    assert np.linalg.norm(np.diff(corners, axis=0), axis=1).sum() < 100 and (np.diff(corners[:, 2]) > 0).all()


def test_a_leg_is_led_round_the_bay_of_a_polygon_to_stay_in(tmp_path):
    horseshoe = polygon([(-5, -5), (-5, 40), (45, 40), (45, -5), (30, -5), (30, 25), (10, 25), (10, -5)], True)
    placed = route(tmp_path, plan([waypoint(40, 0, 4)], [horseshoe]))
    fence = Geofence(FenceShape(-99, 99, 1.0, placed.zones))
    assert min(fence.clearance(point) for point in along(placed.corners)) > 1.9 and placed.length < 85


def test_a_route_is_one_goal_for_each_2000_points(tmp_path):
    long = route(tmp_path, "x,y,z\n0,0,2\n" + "5,0,2\n9,0,2\n" * 999 + "0,1,2\n")
    assert [len(stretch) for stretch in long.stretches()] == [2000, 1]
