"""The whole onboard chain, with the shipped policy, to and fro through a forest. Nothing may hold or release."""

import pytest

from dronerl_sim.evaluation.patrol import patrol


def patrolled(minutes, **hardship):
    """Returns the process's size in MB after each minute."""
    flight = patrol(60 * minutes, seed=7, **hardship)
    print(f"{flight.flown:.0f} m, least clearance {flight.least_clearance:.2f} m, MB by the minute: {flight.megabytes}")
    assert not flight.interruption and flight.least_clearance > 0 and flight.flown > 30 * minutes
    return flight.megabytes


@pytest.mark.faults
def test_a_minute_with_depth_at_8_hz_and_poor_gps():
    patrolled(1, rate=8.0, gps_health=2)


@pytest.mark.exhaustive
@pytest.mark.parametrize("flight", range(5))
@pytest.mark.parametrize("hardship", [{"rate": 8.0}, {"gps_health": 2}], ids=["8 Hz", "poor GPS"])
def test_minutes_of_each_hardship(hardship, flight):
    patrolled(2, flight=flight, **hardship)


@pytest.mark.exhaustive
@pytest.mark.timeout(1800)
def test_half_an_hour_with_flat_memory():
    sizes = patrolled(30)
    assert sizes[-1] - sizes[4] < 5.0
