import math

import pytest
from plans import HOME, change_speed, item, offset, plan, waypoint
from routes import itinerary, own_points, route

from dronerl_core.common.errors import InputError

ARDUPILOT, PX4 = 3, 12


def command(number, *params):
    return item(number, [*params, *[0] * (7 - len(params))], frame=2)


def numbers(tmp_path, content, **options):
    return [move.number for move in itinerary(tmp_path, content, **options).moves]


@pytest.mark.parametrize("firmware, visits", [(ARDUPILOT, [1, 2, 2, 1, 2, 2, 5]), (PX4, [1, 2, 2, 1, 2, 5])])
def test_nested_jumps_repeat_as_the_plan_s_firmware_would(tmp_path, firmware, visits):
    written = [waypoint(0, 9, 4), waypoint(9, 9, 4), command(177, 2, 1), command(177, 1, 1), waypoint(9, 0, 4)]
    assert numbers(tmp_path, plan(written, firmwareType=firmware)) == visits


def test_a_speed_set_late_in_a_loop_holds_for_the_next_lap(tmp_path):
    written = [command(600, 7), waypoint(0, 9, 4), change_speed(2), change_speed(-1), waypoint(9, 9, 4)]
    written += [command(601, 7, 1), change_speed(-2), waypoint(0, 0, 4)]
    assert [move.speed for move in itinerary(tmp_path, plan(written)).moves] == [5, 2, 2, 2, 5]


@pytest.mark.parametrize("jump, cause", [((1, 5000), "1 to 2,000"), ((2, 1e9), "100,000 items"), ((9, 1), "to go to")])
def test_a_jump_is_bounded(tmp_path, jump, cause):
    with pytest.raises(InputError, match=cause):
        itinerary(tmp_path, plan([waypoint(0, 9, 4), command(177, *jump)]))


def test_an_endless_jump_is_taken_as_often_as_the_operator_says(tmp_path):
    patrol = plan([waypoint(0, 9, 4), waypoint(9, 9, 4), command(177, 1, -1), command(20)])
    assert numbers(tmp_path, patrol, repeats=2) == [1, 2, 1, 2, 1, 2, 4]
    with pytest.raises(InputError, match="item 3: .* for ever .* --repeats N"):
        itinerary(tmp_path, patrol)


def test_everything_that_cannot_be_honoured_is_named_at_once(tmp_path):
    written = {
        "MAV_FRAME_LOCAL_NED (1)": waypoint(0, 10, 4, frame=1),
        "autoContinue": waypoint(0, 20, 4, autoContinue=False),
        "StructureScan": {"type": "ComplexItem", "complexItemType": "StructureScan"},
        "for ever": command(177, 1, -1),
        "time of day": command(93, -1, 12),
        "MAV_CMD_DO_SET_HOME (179)": command(179),
        "a radius": item(18, [1, 0, 0, None, *HOME, 4]),
    }
    with pytest.raises(InputError) as refusal:
        itinerary(tmp_path, plan(list(written.values())))
    lines = str(refusal.value).splitlines()[1:]
    assert len(lines) == len(written)
    for number, (line, cause) in enumerate(zip(lines, written), 1):
        assert f"item {number}:" in line and cause in line


def test_an_endless_loiter_ends_the_mission_and_what_follows_is_listed(tmp_path):
    read = itinerary(tmp_path, plan([item(17, [0, 0, 0, None, *HOME, 4]), waypoint(0, 9, 4), command(179)]))
    assert [move.number for move in read.moves] == [1] and "(items 2, 3)" in read.skipped[0]


def test_from_keeps_the_take_off_s_climb_the_speed_and_an_inherited_height(tmp_path):
    written = [item(22, [0, 0, 0, 0, 0, 0, 9]), waypoint(0, 30, 12), change_speed(2), command(179), waypoint(30, 30, 0)]
    placed = route(tmp_path, plan(written, firmwareType=ARDUPILOT), first=5)
    assert own_points(placed) == [(0, 0, 9), (30, 30, 12)] and placed.points[-1].speed == 2
    with pytest.raises(InputError, match="its last is item 5"):
        itinerary(tmp_path, plan(written), first=6)


def test_above_home_settles_the_terrain_and_leaves_a_known_sea_level_alone(tmp_path):
    content = plan([waypoint(0, 30, 5, frame=10), waypoint(0, 60, 486, frame=0)])
    read = itinerary(tmp_path, content, above_home=True)
    assert [move.position.altitude for move in read.moves] == [5, -2] and "Item 2 is at or below" in read.notes[-1]


def test_a_landing_on_the_way_ends_one_flight_and_says_how_to_fly_the_next(tmp_path):
    take_off, land = item(22, [0, 0, 0, None, 0, 0, 4]), item(21, [0, 0, 0, None, 0, 0, 0])
    content = plan([take_off, waypoint(0, 9, 4), land, take_off, waypoint(9, 9, 4), command(20), land])
    first = itinerary(tmp_path, content)
    assert [move.number for move in first.moves] == [1, 2, 3] and first.next_flight == 3
    assert "--from 4" in first.notes[-1] and numbers(tmp_path, content, first=4) == [4, 5, 6]


def test_triggers_and_a_point_of_interest_hold_from_where_they_are_set(tmp_path):
    look_at = item(195, [0, 0, 0, 0, *offset(10, 10), 0])
    written = [waypoint(0, 10, 4), command(206, 2), look_at, waypoint(10, 20, 4), command(203, 0, 0, 0, 0, 1)]
    written += [command(206, 0), command(197), item(16, [0, 3, 0, 270, *offset(20, 20), 4])]
    first, second, third = route(tmp_path, plan(written)).points
    assert [point.camera[1:] for point in (first, second, third)] == [(0, 0, False), (2, 0, True), (0, 0, False)]
    assert math.isnan(first.yaw) and (second.yaw, third.yaw) == pytest.approx((-math.pi / 2, -math.pi), abs=0.01)
    assert third.radius == 3 and not route(tmp_path, plan(written), first=4).points[0].camera.metres
