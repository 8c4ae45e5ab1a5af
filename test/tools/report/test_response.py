from types import SimpleNamespace

import numpy as np
import pytest

from dronerl_core.common.localization import NOT_LOCALIZED
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.policy import Policy
from dronerl_core.vehicle.model import VehicleModel, stopping_distance
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.vehicle.airframe import SimulatedAirframe
from dronerl_tools.report import analysis
from dronerl_tools.report.response import Fit, Response, Stretch, fit_response

M300 = Settings().airframe


def declared(response):
    """As a user would: the printed parameters over the default airframe, which the navigator must then accept."""
    settings = Settings.from_values({f"airframe.{name}": x for name, x in response.parameters(M300).items()})
    Policy(settings)
    return settings.airframe


def stepped(name, delay, lag, steps, seed=0):
    """The simulator's airframe, which shares no code with the fitted model, under steps of 4 s and 3 mm of noise."""
    parameters = Settings.from_values({"airframe.name": name}).airframe
    airframe = SimulatedAirframe(parameters, np.zeros(3), 0.0, delay, lag, jerk_limited=True)
    commands, positions = np.repeat(np.array(steps, float), 80, axis=0), []
    for command in commands:
        positions.append(airframe.position)
        airframe.command(command, 0.0)
        airframe.advance(0.05, np.zeros(3))
    times = 0.05 * np.arange(len(commands))
    return Stretch(times, commands, times, np.random.default_rng(seed).normal(positions, 0.003))


STEPS = [(0, 0, 0), (4, 0, 0), (0, 0, 0), (0, -1, 0), (0, 0, 0), (0, 0, 2), (0, 0, 0), (0, 0, -1), (0, 0, 0)]


def test_steps_give_the_whole_model_level_and_vertical():
    response = fit_response([stepped("ardupilot", 0.12, 0.4, STEPS)])
    level = {"delay": 0.12, "lag": 0.4, "acceleration": 2.5, "jerk": 5.0}
    assert response.level.values == pytest.approx(level, rel=0.15)
    assert response.vertical.values["acceleration"] == pytest.approx(1.0, rel=0.1)
    assert all(stop.fitted > 1.15 * stop.declared for stop in response.stops(M300))
    assert all(stop.fitted < stop.declared < 1.4 * stop.fitted for stop in response.stops(declared(response)))


def test_a_limit_that_the_flight_did_not_reach_is_not_recommended():
    response = fit_response([stepped("px4", 0.05, 0.5, [(0, 0, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0)] * 2)])
    assert response.vertical is None and "acceleration" not in response.parameters(M300)


@pytest.mark.parametrize("firmware", ["ardupilot", "ardupilot_tuned", "px4"])
def test_the_fit_stops_as_the_real_firmware_did_and_its_parameters_allow_for_that(test_data, firmware):
    rows = np.loadtxt(test_data / "autopilot_steps" / f"{firmware}.csv", delimiter=",", skiprows=1)
    stretches, stops = [], {}
    for speed in (1.0, 3.0, 5.0):
        _, times, commanded, flown = rows[rows[:, 0] == speed].T
        x = np.append(0, np.cumsum(np.diff(times) * (flown[1:] + flown[:-1]) / 2))
        stretches.append(Stretch(times, np.outer(commanded, (1, 0, 0)), times[::3], np.outer(x[::3], (1, 0, 0))))
        stops[speed] = x[commanded == 0].max() - x[commanded == 0][0]
    response = fit_response(stretches)
    recommended = VehicleModel.declared(declared(response))
    for speed, stop in stops.items():
        assert stopping_distance(speed, response.level.model) == pytest.approx(stop, rel=0.06, abs=0.15)
        assert stop < stopping_distance(speed, recommended) < 1.4 * stop + 0.2


@pytest.mark.parametrize("values", [(0.0, 0.03, 40.0, 400.0), (1.1, 2.4, 0.2, 0.5)], ids=["briskest", "slowest"])
def test_whatever_is_fitted_can_be_declared(values):
    fit = Fit(dict(zip(("delay", "lag", "acceleration", "jerk"), values)), {}, 60.0, 2.0)
    assert len(Response(fit, fit).parameters(M300)) == 5
    assert declared(Response(fit, fit)) != M300


@pytest.mark.parametrize("airframe", ["small", "m300"])
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(2, 21))])
def test_a_forest_crossing_gives_the_delay_and_lag_to_15_percent(airframe, seed):
    """Under `field` conditions, from what a bag would hold."""
    settings = Settings.from_values({"airframe.name": airframe, "flight.speed": 2})
    scenario = draw_scenario("forest-25", settings.airframe, "field", seed)
    simulation = Simulation(scenario, settings.camera)
    flight = SimpleNamespace(settings=settings, odometry=[], safe_commands=[], localization_at=lambda _: NOT_LOCALIZED)
    measure = simulation.odometry

    def recording_odometry():
        flight.odometry.append(measure())
        return flight.odometry[-1]

    simulation.odometry = recording_odometry
    fly(
        scenario,
        settings,
        watch=lambda loop: flight.safe_commands.append(loop.onboard.safe_command),
        simulation=simulation,
    )
    track, true = analysis.track_of(flight), simulation.airframe
    response = fit_response(
        analysis.stretches_of(track, analysis.sent_velocities(flight, track), settings.airframe.acceleration)
    )
    fitted, printed = response.level.values, declared(response)
    assert (fitted["delay"], fitted["lag"]) == pytest.approx((true.delay, true.lag), rel=0.15)
    assert printed.delay / 2 < true.delay < printed.delay
    assert printed.lag * 2 / 3 < true.lag < printed.lag


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_steady_flight_gives_no_fit_rather_than_a_wrong_one(noise):
    times = np.arange(600) * 0.05
    positions = np.random.default_rng(0).normal(np.outer(times, [1.0, 0.0, 0.0]), noise)
    assert fit_response([Stretch(times, np.tile([1.0, 0.0, 0.0], (600, 1)), times, positions)]) is None
