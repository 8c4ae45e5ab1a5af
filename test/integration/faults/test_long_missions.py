"""The whole onboard chain, with the shipped policy, to and fro through a forest. Nothing may hold or release."""

import math

import psutil
import pytest

from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.messages import State
from dronerl_sim.evaluation.flight import Loop, fenced
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation


def patrol(minutes, rate=20.0, gps_health=None, flight=0):
    """Returns the process's size in MB after each minute."""
    scenario = draw_scenario("forest-36", "m300", "outdoor", seed=7, flight=flight)
    loop = Loop(Simulation(scenario), fenced(Settings.from_values({"flight.speed": 2.0}), scenario), rate=rate)
    simulation, supervisor, mission = loop.simulation, loop.onboard.supervisor, loop.onboard.mission
    if gps_health is not None:
        loop.dji.change(gps_health=gps_health)
    assert loop.engage() == ""
    here, flown, sizes = loop.onboard.perception.body.position, 0.0, []
    ends = [simulation.to_odometry(scenario.goal), here]
    while len(sizes) < minutes:
        if mission.progress.phase is not Phase.FLYING:
            mission.start([Waypoint(ends[0])], supervisor.engagement)
            ends.reverse()
        before = simulation.airframe.position
        loop.cycle()
        flown += math.dist(before, simulation.airframe.position)
        assert supervisor.state is State.ACTIVE and loop.dji.authority, supervisor.status(simulation.time).summary
        if simulation.time >= 60 * (len(sizes) + 1):
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    print(f"{flown:.0f} m, least clearance {simulation.least_clearance:.2f} m, MB by the minute: {sizes}")
    assert not simulation.collided and flown > 30 * minutes
    return sizes


@pytest.mark.faults
def test_a_minute_with_depth_at_8_hz_and_poor_gps():
    patrol(1, rate=8.0, gps_health=2)


@pytest.mark.exhaustive
@pytest.mark.parametrize("flight", range(5))
@pytest.mark.parametrize("hardship", [{"rate": 8.0}, {"gps_health": 2}], ids=["8 Hz", "poor GPS"])
def test_minutes_of_each_hardship(hardship, flight):
    patrol(2, flight=flight, **hardship)


@pytest.mark.exhaustive
@pytest.mark.timeout(1800)
def test_half_an_hour_with_flat_memory():
    sizes = patrol(30)
    assert sizes[-1] - sizes[4] < 5.0
