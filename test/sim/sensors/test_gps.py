"""Each kind of GPS errs, and reports, as the benchmark states."""

import math

import numpy as np
import pymap3d
import pytest
from scenes import scenario_in, settings_for, stand

from dronerl_core.vehicle.dji import to_telemetry
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.sensors.gps import ORIGIN, SimulatedGps
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.primitives import world_of


def errors(kind, period, count):
    gps, position = SimulatedGps(kind, np.random.default_rng(0)), np.array([349.0, -249.0, 5.0])
    fixes = np.array([gps.fix(position, period * step) for step in range(count)])
    return np.column_stack(pymap3d.geodetic2enu(*fixes.T, *ORIGIN)) - position


@pytest.mark.parametrize("kind, sigma, correlation_time", [("open", 0.7, 60), ("canopy", 3.0, 30)])
def test_the_error_wanders(kind, sigma, correlation_time):
    up = errors(kind, correlation_time, 2000)[:, 2]
    assert up.std() == pytest.approx(sigma, rel=0.06)
    assert np.corrcoef(up[1:], up[:-1])[0, 1] == pytest.approx(1 / math.e, abs=0.06)


def test_degrees_agree_with_geodesy_to_millimetres():
    assert np.abs(errors("exact", 1.0, 1)[0, :2]).max() < 0.002


def test_under_canopy_it_steps_ten_metres_for_five_seconds_about_once_a_minute():
    steps = np.linalg.norm(np.diff(errors("canopy", 0.5, 7200), axis=0), axis=1)
    edges = np.flatnonzero(steps > 6)
    assert 45 <= len(edges) / 2 <= 75 and steps[edges].mean() == pytest.approx(10, abs=0.3)
    assert np.median(edges[1::2] - edges[:-1:2]) * 0.5 == 5


@pytest.mark.parametrize(
    "kind, accuracy, has_fix, has_velocity",
    [("open", 1.0, True, True), ("canopy", 2.5, True, False), ("none", math.inf, False, False)],
)
def test_what_the_autopilot_reports(kind, accuracy, has_fix, has_velocity):
    dji = Simulation(scenario_in(stand(), settings_for(), conditions=CONDITIONS["outdoor"]._replace(gps=(kind,)))).dji
    report = dji.report()
    telemetry = to_telemetry(report, 0.0)
    assert report.gps_accuracy == accuracy and telemetry.can_hold_position
    assert (math.isfinite(telemetry.latitude), telemetry.velocity_valid) == (has_fix, has_velocity)
    assert np.std([dji.report().velocity for _ in range(200)]) == pytest.approx(0.05 if has_velocity else 1.5, rel=0.1)


def test_height_counts_from_the_ground_where_it_took_off():
    hillside = world_of(np.empty(0), slope=(0.1, 0.0))
    scenario = draw_scenario(hillside, "small", "clean", 0, route=((50, 0, 8), (60, 0, 9)))
    assert Simulation(scenario).dji.report().height == pytest.approx(3.0)
