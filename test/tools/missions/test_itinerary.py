import pytest
from plans import HOME, change_speed, item, plan, waypoint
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


def test_everything_that_cannot_be_honoured_is_named_at_once(tmp_path):
    written = {
        "MAV_FRAME_LOCAL_NED (1)": waypoint(0, 10, 4, frame=1),
        "autoContinue": waypoint(0, 20, 4, autoContinue=False),
        "StructureScan": {"type": "ComplexItem", "complexItemType": "StructureScan"},
        "for ever": command(177, 1, -1),
        "time of day": command(93, -1, 12),
        "MAV_CMD_DO_SET_HOME (179)": command(179),
        "a landing": item(21, [0, 0, 0, None, *HOME, 0]),
        "a return": command(20),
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
