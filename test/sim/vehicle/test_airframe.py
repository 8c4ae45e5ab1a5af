"""The simulated airframes respond as the benchmark states, and stop as the real firmware does."""

import numpy as np
import pytest
from scenes import settings_for

from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.vehicle.airframe import ACCELERATION, SimulatedAirframe, draw_response

STILL_AIR = np.zeros(3)
RESPONSES = {
    "m300": ((0.10, 0.20), (0.4, 0.6)),
    "small": ((0.05, 0.10), (0.2, 0.3)),
    "ardupilot": ((0.10, 0.15), (0.35, 0.45)),
    "px4": ((0.03, 0.08), (0.45, 0.55)),
}


def typical(name, jerk_limited=False):
    """In the middle of its ranges."""
    delay, lag = np.mean(RESPONSES[name], axis=1).tolist()
    return SimulatedAirframe(settings_for(name).airframe, np.zeros(3), 0.0, delay, lag, jerk_limited)


def motions(airframe, seconds, period=0.01):
    rows = []
    for _ in range(round(seconds / period)):
        airframe.advance(period, STILL_AIR)
        rows.append(airframe.motion.copy())
    return np.array(rows)


def test_a_command_is_delayed_then_tracked_under_the_limit_and_the_body_tilts():
    airframe = typical("m300")
    airframe.command((6.0, 0, 0), 0.0)
    speeds = []
    for seconds in (0.15, 0.5, 0.5, 0.5):
        airframe.advance(seconds, STILL_AIR)
        speeds.append(airframe.velocity[0])
        if len(speeds) == 2:
            assert airframe.rotation[2, 0] == pytest.approx(-np.sin(np.arctan(4 / 9.81)))
    assert speeds == pytest.approx([0, 2, 4, 6 - 2 / np.e], abs=0.01)


@pytest.mark.parametrize("name", RESPONSES)
@pytest.mark.parametrize("conditions, slower", [("field", 1.0), ("outdoor", 1.3)])
def test_delay_and_lag_are_drawn_from_the_stated_ranges(name, conditions, slower):
    random, airframe = np.random.default_rng(0), settings_for(name).airframe
    drawn = np.array([draw_response(airframe, CONDITIONS[conditions], random) for _ in range(1000)])
    quickest, slowest = np.transpose(RESPONSES[name])
    assert drawn.min(axis=0) == pytest.approx(quickest, abs=0.003)
    assert drawn.max(axis=0) == pytest.approx(slowest * slower, abs=0.003)


@pytest.mark.parametrize(
    "name, outdoor, level, vertical, jerk",
    [
        ("m300", True, 4, 4, 15),
        ("small", True, 6, 6, 30),
        ("ardupilot", False, 2.5, 1, 5),
        ("px4", False, 6.5, 6.5, 24),
    ],
)
def test_acceleration_and_jerk_reach_their_limits_and_no_more(name, outdoor, level, vertical, jerk):
    for axis, limit in ((0, level), (2, vertical)):
        airframe = typical(name, outdoor)
        for speed in (-7.0, 7.0):
            airframe.command(speed * np.eye(3)[axis], 0.0)
            acceleration = motions(airframe, 6.0)[:, ACCELERATION][:, axis]
        assert acceleration.max() >= 0.85 * limit
        assert acceleration.max() <= limit + 1e-9
        assert np.abs(np.diff(acceleration)).max() / 0.01 == pytest.approx(jerk)


@pytest.mark.parametrize("name", ["ardupilot", "px4"])
@pytest.mark.parametrize("speed", [1, 3, 5])
def test_stopping_distances_are_within_a_tenth_of_the_real_firmwares(name, speed, test_data):
    steps = np.loadtxt(test_data / "autopilot_steps" / f"{name}.csv", delimiter=",", skiprows=1)
    _, time, _, flown = steps[(steps[:, 0] == speed) & (steps[:, 2] == 0)].T
    real = np.cumsum((flown[1:] + flown[:-1]) / 2 * np.diff(time)).max()

    airframe = typical(name)
    airframe.command((flown[0], 0, 0), 0.0)
    braked_at = motions(airframe, 8.0)[-1, 0]
    airframe.command((0, 0, 0), 0.0)
    simulated = motions(airframe, time[-1] - time[0])[:, 0].max() - braked_at
    print(f"{name} from {speed} m/s: {simulated:.2f} m simulated, {real:.2f} m real")
    assert simulated == pytest.approx(real, rel=0.1)


@pytest.mark.parametrize("name", RESPONSES)
def test_the_pilots_hold_settles_on_the_slowest_airframe(name):
    delay, lag = 1.3 * np.max(RESPONSES[name], axis=1)
    airframe = SimulatedAirframe(settings_for(name).airframe, np.zeros(3), 0.0, delay, lag, jerk_limited=True)
    airframe.command((5.0, 0, 2.0), 0.0)
    airframe.advance(6.0, STILL_AIR)
    airframe.hold_position()
    assert np.abs(motions(airframe, 15.0, 0.05)[-60:, 3:6]).max() < 0.05


def test_with_no_position_to_hold_by_it_coasts():
    airframe = typical("ardupilot")
    airframe.command((1.2, 0, 0), 0.0)
    released_at = motions(airframe, 5.0)[-1, 0]
    airframe.coast()
    assert motions(airframe, 60.0, 0.05)[-1, 0] - released_at == pytest.approx(12, abs=1.5)
