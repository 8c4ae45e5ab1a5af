import math

import numpy as np
import pytest
from dead_reckoning import Traveller

from dronerl_core.common.frames import turned
from dronerl_core.estimation.fusion import dead_reckoning_sigma
from dronerl_core.estimation.places import MOST_KEYFRAMES, Keyframe, Places, landmarks_of, shift_between
from dronerl_tools.benchmarks import real_gps

LOOP = [(120, 0), (120, 60), (0, 60), (0, 0)]


def rms(errors):
    return math.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize(("gps", "most"), [("open", 1.2), ("canopy", 4.6)])  # Raw, with its steps, canopy is 5.1.
def test_the_position_on_the_earth_is_good_and_its_uncertainty_honest(gps, most):
    rows = np.vstack([Traveller(gps, seed).go(*LOOP) for seed in range(8)])
    assert rms(rows[:, 2]) < most
    for error, stated in (rows[:, :2].T, rows[:, 2:].T):
        assert np.mean(error <= stated) > 0.93 and rms(stated) < 4 * rms(error)


def test_without_gps_the_uncertainty_covers_the_drift_and_is_what_a_mission_check_foretells():
    for seed in range(4):
        rows = Traveller("none", seed).go((200, 0))
        assert (rows[5:, 0] < rows[5:, 1]).all()
        assert rows[-1, 1] == pytest.approx(2.45 * dead_reckoning_sigma(200, 200), rel=0.1)


@pytest.mark.parametrize("scale", [0.7, 1.3])
def test_a_wrong_scale_is_mended_without_a_step(scale):
    traveller, steps = Traveller("open", 1, scale), []
    for _ in range(80):
        before = traveller.body.position
        traveller.step(np.array([1.0, 0.0, 0.0]))
        steps.append(math.dist(traveller.body.position, before))
    assert steps[0] == pytest.approx(scale, abs=0.07) and steps[-1] == pytest.approx(1, abs=0.07)
    assert 0.6 < min(steps) < max(steps) < 1.4 and traveller.rows[-1][0] < 2.5


def test_a_sound_scale_is_left_alone():
    for seed, gps in enumerate(("open", "canopy") * 3):
        traveller = Traveller(gps, seed)
        traveller.go((150, 0))
        assert traveller.where.scale == 1


def test_a_receiver_that_overstates_its_accuracy_tenfold_is_found_out():
    rows = []
    for seed in range(4):
        traveller = Traveller("canopy", seed)
        traveller.accuracy = 0.4
        rows.append(traveller.go(*LOOP)[10:])
    _, _, error, stated = np.vstack(rows).T
    assert np.mean(error <= stated) > 0.9


@pytest.mark.parametrize(("offset", "seconds"), [(15.0, 5), (3000.0, 5), (3000.0, 60)])
def test_a_jump_of_the_fixes_does_not_move_home(offset, seconds):
    traveller = Traveller("open", 2)
    traveller.go((60, 0))
    traveller.gps_offset = np.array([0.0, offset, 0.0])
    traveller.go((60 + seconds, 0), speed=1.0)
    traveller.gps_offset = np.zeros(3)
    assert traveller.go((160, 0))[:, 0].max() < 4


def test_an_echo_that_steps_aside_and_back_is_waited_out():
    steady, echoed = Traveller("open", 2), Traveller("open", 2)
    for traveller, offset in ((steady, 0.0), (echoed, 10.0)):
        traveller.go((60, 0))
        traveller.gps_offset = np.array([0.0, offset, 0.0])
        traveller.go((65, 0), speed=1.0)
        traveller.gps_offset = np.zeros(3)
        traveller.go((68, 0), speed=1.0)
    assert echoed.rows[-1][2:] == pytest.approx(steady.rows[-1][2:], abs=0.15)


def test_an_outage_widens_the_uncertainty_until_gps_is_back():
    traveller = Traveller("open", 3)
    before, reception = traveller.go((90, 0))[-1, 1], traveller.gps.reception
    traveller.gps.reception = reception._replace(health=0)
    error, during = traveller.go((90, 300))[-1, :2]
    assert traveller.where.source == "odometry alone" and during > max(2 * before, error)
    traveller.gps.reception = reception
    assert traveller.go((90, 330))[-1, 1] < min(during / 2, 3.2) and traveller.where.source == "GPS"


@pytest.mark.parametrize("gps", ["open", "none"])
def test_the_map_stays_put_when_odometry_resets(gps):
    traveller = Traveller(gps, 4)
    before = traveller.go((30, 0))[-1, 0]
    traveller.step(np.zeros(3))
    traveller.resets, traveller.turn, traveller.shift = 1, traveller.turn + 2, np.array([40.0, -7.0, 9.0])
    traveller.step(np.zeros(3))
    assert traveller.rows[-1][0] == pytest.approx(before, abs=0.3)
    assert traveller.go((30, 20))[-1, 0] < before + 1.5
    assert traveller.where.to_map(traveller.body.position)[2] == pytest.approx(0, abs=0.1)


def test_real_multipath_is_smoothed_and_covered(test_data):
    raw, fused, stated = real_gps.errors_on(test_data / real_gps.FILE).T
    assert rms(fused) < rms(raw) and np.mean(fused <= stated) >= 0.95


def posts(places):
    return np.array([(x, y, z) for x, y in places for z in np.arange(0, 4, 0.3)], np.float32)


def test_only_what_stands_upright_is_a_landmark():
    ground = [(x, y, 0.2 * x) for x in np.arange(-6, 6, 0.2) for y in np.arange(-6, 6, 0.2)]
    points = np.vstack([posts([(5, 1), (5.2, 1), (-2, 3), (30, 0)]), ground], dtype=np.float32)
    assert landmarks_of(points, np.array([1.0, 0.0, 2.0])) == pytest.approx(np.array([(-3, 3), (4.1, 1)]), abs=0.15)


def test_a_place_is_recognised_and_another_is_not():
    found, mistaken = 0, 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        known, shift = random.uniform(-9, 9, (10, 2)), random.uniform(-2.5, 2.5, 2)
        seen = np.vstack([known[3:] - shift + random.normal(0, 0.15, (7, 2)), random.uniform(-9, 9, (3, 2))])
        answer = shift_between(seen, known, 3.0)
        found += answer is not None
        mistaken += answer is not None and math.dist(answer, shift) > 0.5
        mistaken += shift_between(random.uniform(-9, 9, (10, 2)), known, 3.0) is not None
    assert found >= 95 and mistaken <= 1


def test_a_plain_wall_does_not_say_where_along_it_the_aircraft_is():
    wall = np.column_stack([np.arange(-9, 9, 0.9), np.full(20, 2.0)])
    assert shift_between(wall[2:-2], wall, 3.0) is None


def test_the_keyframes_are_bounded_and_keep_home():
    places = Places()
    for number in range(MOST_KEYFRAMES + 10):
        places.add(np.array([3.0 * number, 0, 0]), Keyframe(np.zeros((1, 2)), number, 3.0 * number))
    assert len(places) <= MOST_KEYFRAMES and places.best_near(np.zeros(3), 100.0)[0].odometer == 0


def test_a_stuck_fix_is_dropped_however_it_jitters():
    traveller, random = Traveller("open", 5), np.random.default_rng(0)
    stuck = np.array(traveller.gps.fix(np.zeros(3), 1.0))
    traveller.gps.fix = lambda *_: stuck + random.normal(0, 2e-7, 3)
    error, stated = traveller.go((60, 0))[-1, :2]
    assert error < stated < 15 and traveller.where.scale == 1 and traveller.where.source == "odometry alone"


def test_a_compass_or_a_fix_that_was_wrong_at_first_is_put_right_while_the_pilot_flies():
    traveller = Traveller("open", 6, compass_error=0.5, engaged=False, gps_offset=(50_000.0, 0.0, 0.0))
    traveller.compass_error, traveller.gps_offset = 0.0, np.zeros(3)
    for _ in range(30):
        traveller.step(np.zeros(3))
    traveller.engaged = True
    assert traveller.go((60, 0))[31:, [0, 2]].max() < 3


def test_a_step_of_the_clock_does_not_turn_the_map():
    traveller = Traveller("none", 7)
    traveller.go((60, 0))
    yaw, traveller.clock_error = traveller.where.yaw, 3600.0
    traveller.go((63, 0))
    assert traveller.where.yaw == pytest.approx(yaw, abs=0.05)


@pytest.mark.parametrize(("gps", "most"), [("open", 3.0), ("none", 25.0)])
def test_movement_that_an_outage_hid_is_found_by_gps_or_owned_up_to(gps, most):
    traveller = Traveller(gps, 8)
    traveller.go((9, 0))
    traveller.engaged, traveller.clock_error, hidden = False, 10.0, np.array([0.0, 20.0, 0.0])
    traveller.position, traveller.shift = traveller.position + hidden, traveller.shift - turned(hidden, traveller.turn)
    error, stated = traveller.go((12, 20))[-1, :2]
    assert error < most and (gps == "open" or error < stated)


def test_a_new_zero_of_height_does_not_bend_the_flight_and_a_landing_clears_home():
    traveller = Traveller("open", 9)
    traveller.go((20, 0))
    traveller.height_error = 6.0
    traveller.go((120, 0))
    assert traveller.where.to_map(traveller.body.position)[2] == pytest.approx(0, abs=0.1)
    traveller.engaged, traveller.landings = False, 1
    traveller.step(np.zeros(3))
    assert not traveller.where.has_home
