import copy
import json
import math

import numpy as np
import pytest
from plans import HOME, change_speed, circle, item, offset, plan, polygon, waypoint

from dronerl_core.common.errors import InputError
from dronerl_tools.missions.files import read_mission
from dronerl_tools.missions.geodesy import east_north
from dronerl_tools.missions.plan import parse_plan
from dronerl_tools.missions.route import Anchor, place

# The nose points east, and along the odometry frame's y: so east is +y and north is -x.
ANCHOR = Anchor(np.array([10.0, 20.0, -1.0]), math.pi / 2, math.pi / 2, *HOME, height=3.0)


def placed(tmp_path, name, content, anchor=ANCHOR):
    path = tmp_path / name
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return place(read_mission(path), anchor)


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
    (only,) = placed(tmp_path, "mission.csv", content).waypoints
    np.testing.assert_allclose(only.position, [-30, 120, 1], atol=0.01)
    assert only.speed == 1.5


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_a_point_on_the_compass_heading_lies_ahead_of_the_nose(tmp_path, degrees):
    heading, yaw = math.radians(degrees), 0.7
    content = plan([waypoint(50 * math.sin(heading), 50 * math.cos(heading), 3)])
    route = placed(tmp_path, "a.plan", content, Anchor(np.zeros(3), yaw, heading, *HOME, height=3.0))
    np.testing.assert_allclose(route.corners[1], [50 * math.cos(yaw), 50 * math.sin(yaw), 0], atol=0.01)


@pytest.mark.parametrize("origin", [HOME, (-33.9, 151.2), (64.1, -21.9), (0.0, 179.999)])
def test_distances_hold_anywhere_on_earth(origin):
    np.testing.assert_allclose(east_north(np.array([offset(700, -700, origin)]), origin), [[700, -700]], atol=0.2)


def test_a_plan_keeps_its_speeds_its_survey_and_its_fence(tmp_path):
    survey = {"type": "ComplexItem", "TransectStyleComplexItem": {"Items": [waypoint(0, 30, 4), waypoint(9, 30, 4)]}}
    takeoff = item(22, [15, 0, 0, None, 0, 0, 4])
    items = [
        takeoff,
        waypoint(0, 10, 4),
        change_speed(2),
        change_speed(-1),
        survey,
        change_speed(-2),
        waypoint(0, 0, 4),
    ]
    content = plan(items, [polygon([(-5, -5), (-5, 40), (20, 0)], True)], [circle(5, 15, 2, False)])
    route = placed(tmp_path, "a.PLAN", "\ufeff" + json.dumps(content, indent=4).replace("\n", "\r\n"))
    assert [point.speed for point in route.waypoints] == [5, 5, 2, 2, 5]
    assert route.labels == ("item 1", "item 2", "item 5.1", "item 5.2", "item 7")
    np.testing.assert_allclose(route.corners[1:3], [[10, 20, 0], [0, 20, 0]], atol=0.01)
    inside, outside = route.zones
    assert (inside.keep_out, outside.keep_out, outside.radius) == (False, True, 2)
    np.testing.assert_allclose(inside.vertices, [[15, 15], [-30, 15], [10, 40]], atol=0.01)
    np.testing.assert_allclose(outside.vertices, [[-5, 25]], atol=0.01)


def test_everything_that_cannot_be_honoured_is_named_at_once():
    items = [
        waypoint(0, 10, 490, frame=0),
        waypoint(0, 20, 4, frame=10),
        item(206, [25, 0, 1, 0, 0, 0, 0], frame=2),
        item(16, [5, 0, 0, None, *HOME, 4]),
        item(16, [0, 0, 0, 90, *HOME, 4]),
        item(16, [0, 0, 3, None, *HOME, 4]),
        waypoint(0, 20, 4, autoContinue=False),
        {"type": "ComplexItem", "complexItemType": "StructureScan"},
        item(178, [2, 1, -1, 0, 0, 0, 0], frame=2),
        item(20, [0] * 7, frame=2),
    ]
    with pytest.raises(InputError) as refusal:
        parse_plan(json.dumps(plan(items)))
    causes = ["MAV_FRAME_GLOBAL (0)", "TERRAIN_ALT", "DO_SET_CAM_TRIGG_DIST", "hold of 5 s", "heading (90°)"]
    causes += ["pass radius", "autoContinue", "StructureScan", "ground speed", "RETURN_TO_LAUNCH"]
    lines = str(refusal.value).splitlines()[1:]
    assert len(lines) == len(causes)
    for number, (line, cause) in enumerate(zip(lines, causes), 1):
        assert f"item {number}:" in line and cause in line


def test_a_heading_of_zero_means_none_only_to_ardupilot():
    items = [item(16, [0, 0, 0, 0, *HOME, 4])]
    assert len(parse_plan(json.dumps(plan(items, firmwareType=3))).points) == 1
    with pytest.raises(InputError, match="heading"):
        parse_plan(json.dumps(plan(items)))


def places_in(tree, trail=()):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield (*trail, key)
        yield from places_in(value, (*trail, key))


def test_no_wrong_value_anywhere_in_a_plan_gives_a_traceback():
    good = plan(
        [change_speed(1), waypoint(0, 9, 4)], [polygon([(0, 0), (0, 9), (9, 0)], True)], [circle(0, 0, 5, False)]
    )
    refused = 0
    for trail in places_in(good):
        for wrong in (None, "x", [], {}, -1, 10**400, math.nan, True, [[1]]):
            spoilt = parent = copy.deepcopy(good)
            for key in trail[:-1]:
                parent = parent[key]
            parent[trail[-1]] = wrong
            try:
                assert np.isfinite(place(parse_plan(json.dumps(spoilt)), ANCHOR).corners).all()
            except InputError:
                refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "lon,lat,alt\n47.39,8.54,4\n", "latitude and longitude swapped"),
        ("a.csv", "lat,lon,alt\n-47.3977419,-171.454406,4\n", "km away"),
        ("a.csv", "lat,lon,alt\n473977419,85455940,4\n", "line 2: 4.73977e+08"),
        ("a.csv", "lat,lon,altitude(ft)\n47.39,8.54,4\n", "altitude is in ft"),
        ("a.csv", "lat,lon,alt,altitudemode,hold\n47.39,8.54,4,1,0\n", "cannot honour the column altitudemode, hold"),
        ("a.csv", "x,y,z,speed\n1,2,3,\n1,2,3,-1\n", "line 3: the speed is negative"),
        ("a.csv", "x,y,z\n" + "1,2,3\n" * 2001, "1 to 2000 waypoints"),
        ("a.plan", '{"fileType": "Plan",\n', "line 2: not valid JSON"),
        ("a.plan", plan([change_speed(1)]), "1 to 2000 waypoints, not 0"),
        ("a.waypoints", "QGC WPL 110\n", "save it from QGroundControl as a .plan"),
    ],
)
def test_a_mission_that_may_be_misread_is_refused(tmp_path, name, content, cause):
    with pytest.raises(InputError) as refusal:
        placed(tmp_path, name, content)
    assert cause in str(refusal.value)


def test_a_global_mission_needs_a_fix_and_a_height(tmp_path):
    content = plan([waypoint(0, 10, 4)])
    with pytest.raises(InputError, match="no GPS fix"):
        placed(tmp_path, "a.plan", content, Anchor(np.zeros(3), 0, 0, height=3))
    with pytest.raises(InputError, match="--height"):
        placed(tmp_path, "a.plan", content, Anchor(np.zeros(3), 0, 0, *HOME))
