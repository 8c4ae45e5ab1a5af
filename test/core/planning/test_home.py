"""The way home and the fence in true position, through the whole stack."""

import dataclasses
import math

import numpy as np
import pytest
from scenes import engaged, run, settings_for, stand

from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.battery import BatteryBudget
from dronerl_core.planning.breadcrumbs import MOST_CRUMBS, Breadcrumbs
from dronerl_sim.evaluation import position_trials
from dronerl_sim.evaluation.position_trials import LongFlight
from dronerl_sim.world.primitives import world_of

SMALL = {"airframe.name": "small", "flight.speed": 3.0, "fence.radius": 200.0}


def walked(*corners, step=0.15):
    trail, here = Breadcrumbs(np.zeros(3)), np.zeros(3)
    for corner in corners:
        there = np.array([*corner, 0.0])
        for position in np.linspace(here, there, max(round(math.dist(here, there) / step), 2)):
            trail.drop(position)
        here = there
    return trail


def test_the_way_home_keeps_to_corners_and_cuts_loops():
    way = walked((15, 0), (15, 15)).way_home()
    assert way[-1].tolist() == [0, 0, 0] and len(way) <= 3 and min(math.dist(point, (15, 0, 0)) for point in way) < 1.5
    looped = walked((30, 0), (30, 10), (20, 10), (20, -10))
    assert looped.distance == pytest.approx(30, abs=1.5) and looped.way_home()[:, 0].max() < 21.5


@pytest.mark.parametrize("seed", range(5))
def test_every_point_of_the_way_home_is_near_where_it_has_been(seed):
    corners = np.random.default_rng(seed).uniform(-25, 25, (8, 2))
    flown = np.vstack([np.linspace(a, b, 400) for a, b in zip([(0, 0), *corners], corners)])
    way = np.vstack([corners[-1], walked(*corners).way_home()[:, :2]])
    back = np.vstack([np.linspace(a, b, 30) for a, b in zip(way, way[1:])])
    assert np.linalg.norm(back[:, None] - flown, axis=2).min(axis=1).max() < 1.3


def test_an_hour_at_ten_metres_a_second_fits_and_still_leads_home():
    trail = walked((18_000, 0), (18_000, 18_000), step=1.05)
    assert len(trail) <= MOST_CRUMBS and trail.distance == pytest.approx(36_000, rel=0.001)
    assert trail.way_home()[-1].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("endurance", "step", "noise"), [(300, 0.01, 0), (2400, 0.01, 0), (300, 0.05, 0), (300, 0.01, 0.015)]
)
def test_the_rate_of_use_is_learnt_from_a_coarse_gauge_and_never_flattered(endurance, step, noise):
    budget, random = BatteryBudget(0.25, 2.0), np.random.default_rng(0)
    for now in np.arange(0, 150, 0.1):
        budget.update(
            step * round((0.9 - now / endurance - 0.2 * (now > 70) + random.normal(0, noise)) / step), now, 1.0, 2.0
        )
    assert 0.9 < budget.rate * endurance < 1.5 and budget.pace == pytest.approx(0.5, abs=0.02)
    assert budget.time_left(0.0) > budget.time_left(100.0) + 100


def test_without_gps_it_comes_home_by_the_places_that_it_passed():
    flight = LongFlight([(70, 0)], 25.0, "none", SMALL, (1, 0))
    flight.fly_out()
    far = flight.stack.localization.uncertainty
    flight.fly_home()
    assert flight.result().ending == "arrived" and flight.result().from_home < 1
    assert flight.stack.localization.uncertainty < 1.5 < far and "by places recognised" in flight.stack.summary


def test_with_nothing_to_match_it_says_how_unsure_it_is():
    flight = LongFlight([(40, 0)], 1e9, "none", SMALL, (1, 1))
    flight.fly_out()
    flight.fly_home()
    assert 1.5 < flight.result().from_home < flight.stack.localization.uncertainty
    assert f"within {flight.stack.localization.uncertainty:.1f} m by odometry alone" in flight.stack.summary


def test_a_tree_that_has_since_fallen_across_the_way_is_passed():
    flight = LongFlight([(35, 0)], 50.0, "open", {**SMALL, "airframe.name": "m300", "flight.speed": 2.0}, (1, 2))
    flight.fly_out()
    simulation = flight.simulation
    fallen = [(15, -9, 2.4, 16, 9, 3.6, 0.4)]
    world = world_of(np.vstack([simulation.scenario.world.solids.capsules, fallen]))
    simulation.scenario, simulation.world = dataclasses.replace(simulation.scenario, world=world), world
    flight.fly_home()
    assert flight.result().ending == "arrived" and flight.result().from_home < 1.5


def draining(values=()):
    flight = LongFlight([(150, 0)], 1e9, "open", {**SMALL, **dict(values)}, (1, 3))
    flight.simulation.dji.change(battery=0.6)
    flight.simulation.dji.drain = 1 / 150
    return flight


def test_it_warns_and_then_turns_home_with_its_reserve():
    flight, said = draining(), []
    flight.fly_out(watch=lambda: said.append(flight.stack.summary))
    trial = flight.result()
    assert trial.ending == "arrived" and trial.from_home < 2 and trial.flown > 30 and trial.battery > 0.25
    first = [next(n for n, line in enumerate(said) if words in line) for words in ("running low", "Returning home")]
    assert first[0] + 40 < first[1]


def test_the_operator_overrides_the_battery_s_return():
    flight = draining()
    stack = flight.stack
    stack.fly_to([(150, 0, 0)])
    while "Returning home" not in stack.summary:
        assert flight.simulation.time < 40
        flight.loop.cycle()
    assert stack.fly_to([(100, 0, 0)]) == ""
    run(flight.loop, 4)
    assert stack.phase == "flying" and flight.simulation.airframe.velocity[0] > 1 and "may not last" in stack.summary


def test_home_needs_control():
    loop = engaged(stand(), settings_for())
    loop.stack.release(loop.simulation.time)
    run(loop, 1)
    assert "engage first" in loop.stack.return_home()


def test_without_gps_it_stops_short_of_the_fence_and_says_why():
    flight = LongFlight([(58, 0)], 1e9, "none", {**SMALL, "fence.radius": 60.0}, (1, 4))
    flight.fly_out()
    trial = flight.result()
    assert "leaves no room at the fence" in trial.ending and 1 < trial.fence_clearance < 10
    flight.fly_home()
    assert flight.result().ending == "arrived"


def test_the_fence_stays_on_the_same_ground_when_odometry_resets():
    loop = engaged(stand(), Settings.from_values({"fence.keep_out": (15, 0, 3)}), "clean")
    loop.stack.fly_to([(3, 4, 0)])
    run(loop, 9)

    def keep_out_from_the_nose():
        body, fence = loop.onboard.perception.body, loop.onboard.supervisor.status(loop.simulation.time).fence
        return (fence.zones[1].vertices[0] - body.position[:2]) @ body.rotation[:2, :2]

    before = keep_out_from_the_nose()
    loop.simulation.change_camera(odometry_resets=1)
    run(loop, 2)
    assert "odometry jumped" in loop.stack.summary and loop.stack.engage(loop.simulation.time) == []
    assert keep_out_from_the_nose() == pytest.approx(before, abs=0.1)


@pytest.mark.exhaustive
def test_a_patrol_with_odometry_s_scale_wrong_finishes_inside_the_fence():
    trial = position_trials.patrol(0, 30)
    assert trial.ending == "arrived" and trial.fence_clearance > 0


def test_after_a_swerve_it_goes_back_to_the_planned_line():
    loop = engaged(stand((12, 0.3, 1.2)), settings_for("m300", speed=2.0), "clean")
    loop.stack.fly_to([(3, 0, 0), (48, 0, 0)])
    asides = {}
    while loop.simulation.airframe.position[0] < 30:
        assert loop.simulation.time < 40
        loop.cycle()
        asides[round(loop.simulation.airframe.position[0])] = abs(loop.simulation.airframe.position[1])
    assert asides[12] > 1.5 and asides[29] < 0.4


def test_a_margin_that_grows_over_the_aircraft_does_not_push_it_into_the_unseen():
    loop = engaged(stand((-1.9, 0, 0.3)), Settings.from_values({"fence.keep_out": (5, 0, 3), "fence.margin": 3.5}))
    run(loop, 8)
    assert loop.stack.state == "active" and loop.simulation.least_clearance > 0.1


def test_after_a_long_outage_without_gps_it_cannot_be_engaged_near_the_fence():
    flight = LongFlight([(10, 0)], 1e9, "none", {**SMALL, "fence.radius": 20.0}, (1, 5))
    flight.fly_out()
    flight.stack.release(flight.simulation.time)
    for lost, seconds in ((False, 1), (True, 3), (False, 2)):
        flight.simulation.change_camera(tracking_lost=lost)
        run(flight.loop, seconds)
    assert any("too uncertain" in refusal for refusal in flight.stack.engage(flight.simulation.time))
