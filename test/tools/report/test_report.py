import dataclasses
import math
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from bags import RECORDED
from PIL import Image
from plans import offset

from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.messages import State
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main
from dronerl_tools.report import analysis
from dronerl_tools.report.page import Report, airframe_parameters
from dronerl_tools.report.response import Stretch, fit_response
from dronerl_tools.report.timeline import Kind, timeline_of

MARKUP = "<img src=x onerror=\"document.title='ran'\"> & $x^$"


def fitted_and_true(airframe, seed, odometry_noise=0.0):
    """A 40 m forest crossing under `field` conditions, fitted from what a bag would hold."""
    settings = Settings.from_values({"airframe.name": airframe, "flight.speed": 2})
    scenario = draw_scenario("forest-25", settings.airframe, "field", seed)
    simulation = Simulation(scenario, settings.camera)
    flight = SimpleNamespace(settings=settings, odometry=[], safe_commands=[])
    measure, random = simulation.odometry, np.random.default_rng(seed)

    def recording_odometry():
        odometry = measure()
        flight.odometry.append(dataclasses.replace(odometry, position=random.normal(odometry.position, odometry_noise)))
        return odometry

    simulation.odometry = recording_odometry
    fly(
        scenario,
        settings,
        watch=lambda loop: flight.safe_commands.append(loop.onboard.safe_command),
        simulation=simulation,
    )
    track, acceleration = analysis.track_of(flight), settings.airframe.acceleration
    stretches = analysis.stretches_of(track, analysis.sent_velocities(flight, track), acceleration)
    return fit_response(stretches, acceleration), simulation.airframe


@pytest.mark.parametrize("airframe", ["small", "m300"])
@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(3, 21))])
def test_the_fitted_delay_and_lag_are_within_15_percent_of_the_simulators(airframe, seed):
    fitted, true = fitted_and_true(airframe, seed)
    assert (fitted.delay, fitted.lag) == pytest.approx((true.delay, true.lag), rel=0.15)
    printed = Settings().airframe.updated(yaml.safe_load(airframe_parameters(fitted))["airframe"])
    assert printed.delay_range[0] < true.delay < printed.delay_range[1]
    assert printed.lag_range[0] < true.lag < printed.lag_range[1]


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_steady_flight_gives_no_fit_rather_than_a_wrong_one(noise):
    times = np.arange(600) * 0.05
    positions = np.random.default_rng(0).normal(np.outer(times, [1.0, 0.0]), noise)
    assert fit_response([Stretch(times, np.tile([1.0, 0.0], (600, 1)), times, positions)], 4.0) is None


def test_odometry_is_turned_to_fit_gps_and_the_compass_but_keeps_its_errors():
    times = np.arange(0, 60, 0.1)
    course = 0.1 * times  # counter-clockwise from east, round a circle of 20 m
    true = 20 * np.column_stack([np.sin(course), 1 - np.cos(course), 0 * times])
    drift = math.radians(0.1) * times
    track = analysis.Track(times, 1.03 * analysis.turned(true, 2.0) + 7, true, course + 2.0 + drift, 0 * times)
    flight = SimpleNamespace(
        fixes=np.array([(time, *offset(east, north)) for time, (east, north, _) in zip(times, true)]),
        headings=np.column_stack([times, (math.pi / 2 - course + math.pi) % math.tau - math.pi]),
    )
    gps, headings = analysis.compare_gps(flight, track), analysis.compare_headings(flight, track)
    assert analysis.path_length(gps.odometry) / analysis.path_length(gps.gps) == pytest.approx(1.03, abs=1e-3)
    assert gps.errors == pytest.approx(0.6, abs=0.05)
    np.testing.assert_allclose(headings.camera - headings.autopilot, 3 - 0.1 * times, atol=0.01)


def test_the_timeline_tells_each_intervention_once_with_its_reason_and_length():
    def status(time, state, summary):
        return SimpleNamespace(time=time, state=state, summary=summary)

    limits = [(2.0, "trunk at 3.0 m"), (2.5, "trunk at 2.1 m"), (2.6, ""), (2.7, "fence"), (9.0, "trunk at 1.0 m")]
    flight = SimpleNamespace(
        statuses=[
            status(0, State.IDLE, "Ready"),
            status(1, State.ACTIVE, "Flying"),
            status(4, State.HOLD, "Holding: no depth"),
            status(5, State.HOLD, "Holding: no depth"),
            status(6, State.ACTIVE, "Flying"),
            status(10, State.RELEASED, "Released: a stick moved"),
        ],
        safe_commands=[SimpleNamespace(time=time, state=State.ACTIVE, limit=limit) for time, limit in limits],
        mission_statuses=[],
        gaps=[],
    )
    assert [dataclasses.astuple(entry) for entry in timeline_of(flight, None)] == [
        (1, 1, Kind.AUTHORITY, "Flying"),
        (2.0, 2.5, Kind.GUARD, "trunk at 3.0 m"),
        (2.7, 2.7, Kind.GUARD, "fence"),
        (4, 6, Kind.HOLD, "Holding: no depth"),
        (6, 6, Kind.AUTHORITY, "Flying"),
        (9.0, 9.0, Kind.GUARD, "trunk at 1.0 m"),
        (10, 10, Kind.AUTHORITY, "Released: a stick moved"),
    ]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with open_flight(shutil.copytree(RECORDED, tmp_path_factory.mktemp("report") / MARKUP)) as flight:
        yield Report(flight)


def test_clearance_and_distance_agree_with_the_simulators_truth(report):
    truths = [message for _, _, message in report.flight.bag.messages(["/dronerl_replay/truth"])]
    assert np.nanmin(report.around.clearances) == pytest.approx(truths[-1].least_clearance, abs=0.3)
    flown = analysis.path_length(np.array([truth.position for truth in truths]))
    assert analysis.path_length(report.track.positions) == pytest.approx(flown, rel=0.05)


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and its driver: apt install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_works_alone_in_a_real_browser(report, browser, tmp_path):
    report.save(tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())
    assert browser.title == f"Flight report: {MARKUP}"
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    drawn = browser.execute_script("return [...document.images].filter(i => i.naturalWidth > 600).map(i => i.alt)")
    assert drawn == [heading.text for heading in browser.find_elements("tag name", "h2")][:-1]
    assert len(drawn) == 8
    events = browser.find_element("id", "events").get_attribute("textContent")
    assert "Arrived at the goal" in events and "Released: the operator" in events
    assert report.flight.model.sha256 in browser.find_element("id", "recording").text

    parameters = browser.find_elements("tag name", "details")[-1]
    assert "flight.speed" not in parameters.text
    parameters.find_element("tag name", "summary").click()
    assert "flight.speed" in parameters.text
    browser.set_window_size(500, 800)
    assert browser.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")


def test_the_command_writes_an_animation_and_never_over_a_bag(tmp_path, capsys):
    assert main(["report", str(RECORDED), "--out", str(tmp_path / "bag_0.mcap")]) == 2
    assert main(["report", str(RECORDED), "--out", f"{tmp_path}/a.html", "--animation", f"{tmp_path}/a.gif"]) == 0
    assert re.search(r"airframe:\n  delay: 0\.\d+\n  lag: 0\.\d+", capsys.readouterr().out)
    with Image.open(tmp_path / "a.gif") as animation:
        assert 30 < animation.n_frames <= 121


@pytest.mark.parametrize(
    ("bag", "lacks", "figures"), [("realsense_bag", "lacks odometry", 0), ("odometry_bag", "lacks depth images", 3)]
)
def test_real_bags_give_what_they_can_and_name_what_they_lack(test_data, tmp_path, bag, lacks, figures):
    assert main(["report", str(test_data / bag), "--out", str(tmp_path / "a.html")]) == 0
    page = (tmp_path / "a.html").read_text()
    assert lacks in page
    assert page.count("<img") == figures
