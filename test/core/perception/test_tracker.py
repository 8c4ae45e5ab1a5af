"""The tracker on simulated depth, against the true movers."""

import numpy as np
import pytest
from scenes import engaged_among, run, settings_for, stand, walker

from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.evaluation.tracker_score import TrackerScore

SETTINGS = settings_for("m300", speed=2.0)


def watched(loop, seconds):
    score, ids = TrackerScore(), set()
    for _ in range(20 * seconds):
        loop.cycle()
        score(loop)
        ids |= {mover.id for mover in loop.onboard.perception.movers}
    return score, ids


@pytest.mark.parametrize(("start", "velocity"), [((6, -6), (0, 1.2)), ((12, 4), (-1.2, 0)), ((3, 3), (1.0, 0))])
def test_a_walker_gets_one_track_with_its_velocity_and_size(start, velocity):
    loop = engaged_among([walker(start, velocity)], stand(), SETTINGS, "outdoor")
    score, ids = watched(loop, 6)
    assert len(ids) == 1 and not score.false_frames
    assert len(score.velocity_errors) > 15 and np.mean(score.velocity_errors) < 0.15
    assert loop.onboard.perception.movers[0].size[:2] == pytest.approx([0.5, 0.5], abs=0.3)


def test_it_keeps_its_id_behind_a_thick_trunk():
    loop = engaged_among([walker((7, -6), (0, 1.2))], stand((4, 0, 0.6)), SETTINGS)
    run(loop, 3)
    (before,), unseen = loop.onboard.perception.movers, []
    for _ in range(90):
        loop.cycle()
        (mover,) = loop.onboard.perception.movers
        unseen.append(mover.unseen)
    assert max(unseen) > 0.8 and mover.unseen < 0.2 and mover.id == before.id


@pytest.mark.parametrize(("start", "velocity"), [((6, -4), (0, 1.2)), ((13, 4), (-1.3, 0))])
def test_it_leaves_no_trail_in_the_memory_or_the_map(start, velocity):
    loop = engaged_among([walker(start, velocity)], stand(), SETTINGS)
    run(loop, 10)
    ground = loop.simulation.to_odometry(np.zeros(3))[2]
    for points in (loop.onboard.perception.obstacles, loop.onboard.mission.leg_planner.planner.map.occupied()):
        assert len(points) > 200 and not (points[:, 2] > ground + 0.7).any()


def test_one_who_stops_becomes_an_obstacle():
    stopping = (0.25, 0.25, 0.9), (0, 6, -4, 0.9), (3, 6, 0, 0.9), (100, 6, 0, 0.9)
    loop = engaged_among([stopping], stand(), SETTINGS)
    run(loop, 3)
    assert loop.onboard.perception.movers
    run(loop, 4)
    seen, place = loop.onboard.perception, loop.simulation.to_odometry(np.array([6, 0, 1.3]))
    assert not seen.movers and np.linalg.norm(seen.obstacles - place, axis=1).min() < 0.5


@pytest.mark.parametrize("period", [1.0, 3.0])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_swaying_bough_is_no_mover(period, axis):
    times = np.arange(0, 10, 0.05)
    rows = np.column_stack([times, np.tile([4.0, 0.0, 2.0], (len(times), 1))])
    rows[:, 1 + axis] += 0.3 * np.sin(2 * np.pi * times / period)
    _, ids = watched(engaged_among([((0.3, 0.3, 0.6), *rows)], stand(), SETTINGS, "outdoor"), 6)
    assert not ids


@pytest.mark.exhaustive
def test_a_flight_through_still_clutter_finds_next_to_none():
    score, campaign = TrackerScore(), Campaign("clutter", settings_for(speed=3.0), "outdoor", seed=41)
    for number in range(2):
        fly(campaign.scenario(number), campaign.settings, watch=score)
    assert score.frames > 500 and score.false_frames <= 0.02 * score.frames


def test_a_van_keeps_its_size_as_it_leaves_the_view():
    van = (2.5, 1.0, 1.25), (0, 22, 4, 1.25), (10, -18, 4, 1.25)
    loop, diagonals = engaged_among([van], stand(), SETTINGS.updated({"flight.mover_clearance": 0.3})), []
    for _ in range(110):
        loop.cycle()
        diagonals += [np.hypot(*mover.size[:2]) for mover in loop.onboard.perception.movers[:1] if mover.unseen > 0.3]
    assert diagonals and min(diagonals) > 3.0
