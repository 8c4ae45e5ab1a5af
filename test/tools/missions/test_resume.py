import dataclasses
import math

import numpy as np
import pytest
from plans import HOME, item, offset, plan, waypoint
from routes import OVER_HOME, WIDE, itinerary, route

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import MissedWaypoint, Phase, Progress
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_tools.missions.bookmark import BookmarkFile
from dronerl_tools.missions.frame import Anchor
from dronerl_tools.missions.itinerary import itinerary_of
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.route import route_of
from dronerl_tools.missions.tally import Tally, exit_code

LINE = "x,y,z\n10,0,0\n20,0,0\n40,0,0\n50,0,0\n"
# After a restart: 5 m north of home, facing north, in a map with another origin.
ELSEWHERE = Anchor(np.array([100.0, 200.0, -6.0]), math.pi / 2, 0.0, *offset(0, 5), height=4.0, map_began=77.0)


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def stopped(placed, index, position, missed=(), earlier=None):
    tally = Tally(placed, earlier)
    tally.update(Progress(Phase.FLYING, index, len(placed.points), 0.0, missed=missed), np.array(position, float))
    return tally


def resumed(tmp_path, content, bookmark, anchor):
    read = itinerary(tmp_path, content).plan
    BookmarkFile(read, Options(), "simulation").write(bookmark)
    kept = BookmarkFile(read, Options(first=3), "simulation").read()
    fence = shape_about([*anchor.position, math.pi / 2], WIDE.fence)
    return route_of(itinerary_of(read, Options(), kept.step), anchor, fence, WIDE, kept), kept


def test_a_mission_in_metres_goes_on_in_the_same_place_after_a_restart_and_is_counted_whole(tmp_path):
    tally = stopped(route(tmp_path, LINE), 2, (31, 2, 4), (MissedWaypoint(1, 2.0, "a trunk"),))
    assert tally.account() == [
        "Reached 1 of 4 waypoints.",
        "Missed item 2 by 2.0 m: a trunk.",
        "Not flown: items 3, 4.",
    ]
    placed, kept = resumed(tmp_path, LINE, tally.bookmark(), ELSEWHERE)
    np.testing.assert_allclose(placed.corners[1:], [(x + 100, 195, -6) for x in (28, 40, 50)], atol=0.02)
    assert stopped(placed, 0, (110, 198, -6), earlier=kept).bookmark() == kept
    again = stopped(placed, 1, (136, 195, -6), earlier=kept)
    np.testing.assert_allclose(
        resumed(tmp_path, LINE, again.bookmark(), OVER_HOME)[0].corners[1], (33, 0, 4), atol=0.02
    )
    again.pass_up_to(3)
    assert again.account()[0] == "Reached 3 of 4 waypoints." and again.bookmark() is None


def test_a_survey_climbs_again_and_takes_no_pictures_on_the_way_back_to_its_lane(tmp_path):
    lanes = [waypoint(0, 10, 4), item(206, [2, 0, 0, 0, 0, 0, 0], frame=2), waypoint(0, 60, 4), waypoint(9, 60, 4)]
    content = plan([item(22, [0, 0, 0, None, 0, 0, 4]), *lanes, item(20, [0] * 7, frame=2)])
    placed, _ = resumed(tmp_path, content, stopped(route(tmp_path, content), 2, (1, 43, 4)).bookmark(), ELSEWHERE)
    assert [(point.number, point.camera.metres) for point in placed.points] == [(1, 0), (4, 0), (4, 2), (5, 2), (6, 0)]
    np.testing.assert_allclose(placed.points[1].position, (100, 235, -6), atol=0.02)
    assert stopped(route(tmp_path, content), 4, (5, 30, 4)).bookmark() is None


def test_an_arc_is_flown_again_whole(tmp_path):
    content = plan([waypoint(0, 10, 4), item(36, [180, 0, 0, 0, *offset(0, 50), 4])])
    whole = route(tmp_path, content)
    placed, _ = resumed(tmp_path, content, stopped(whole, 5, whole.corners[5]).bookmark(), OVER_HOME)
    np.testing.assert_allclose(placed.corners, whole.corners, atol=0.02)


def test_without_gps_it_goes_on_only_in_the_same_map(tmp_path):
    blind = dataclasses.replace(OVER_HOME, latitude=math.nan, longitude=math.nan, map_began=5.0)
    bookmark = stopped(route(tmp_path, LINE, blind), 3, (41, 0, 4)).bookmark()
    moved = dataclasses.replace(blind, position=np.array([30.0, 9.0, 4.0]), yaw=2.0, heading=math.pi / 2 - 2.0)
    np.testing.assert_allclose(
        resumed(tmp_path, LINE, bookmark, moved)[0].corners[1:], [(40, 0, 4), (50, 0, 4)], atol=1e-6
    )
    with pytest.raises(InputError, match="restarted.*--from N"):
        resumed(tmp_path, LINE, bookmark, dataclasses.replace(moved, map_began=99.0))


def test_a_bookmark_is_for_one_mission_on_one_graph_and_a_damaged_one_is_named(tmp_path):
    content = plan([waypoint(0, 9, 4, HOME), waypoint(9, 9, 4)])
    read, edited = itinerary(tmp_path, content).plan, itinerary(tmp_path, plan([waypoint(0, 9, 5)])).plan
    file = BookmarkFile(read, Options(), "simulation")
    file.write(stopped(route(tmp_path, content), 1, (3, 9, 4)).bookmark())
    for other in (BookmarkFile(read, Options(), "aircraft"), BookmarkFile(edited, Options(), "simulation")):
        with pytest.raises(InputError, match="no flight of this mission"):
            other.read()
    for damaged in ("", "[]", file.path.read_text().replace('"step": 1', '"step": null')):
        file.path.write_text(damaged)
        with pytest.raises(InputError, match="cannot be read"):
            file.read()


def test_the_exit_code_tells_the_endings_apart():
    endings = (True, False, False), (False, True, True), (True, True, True), (True, False, True)
    assert [exit_code(*ending) for ending in endings] == [0, 1, 3, 4]
