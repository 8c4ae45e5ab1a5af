import copy
import dataclasses
import math
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from bags import RECORDED
from browser import chromium
from PIL import Image
from plans import offset

from dronerl_core.common.localization import NOT_LOCALIZED
from dronerl_core.safety.messages import State
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main
from dronerl_tools.report import analysis, figures
from dronerl_tools.report.outcome import outcome_of, troubles_of
from dronerl_tools.report.page import Report
from dronerl_tools.report.timeline import Kind, timeline_of

MARKUP = "<img src=x onerror=\"document.title='ran'\"> & $x^$"


def test_drift_is_measured_from_a_common_start_with_north_from_the_compass():
    times = np.arange(0, 200, 0.1)
    course = math.tau * times / 200  # counter-clockwise from east, once round a circle
    true = 60 * np.column_stack([np.sin(course), 1 - np.cos(course), 0 * times])
    believed = analysis.turned(true + np.outer(times / 200, (9, 12, 0)), 2.0) + 7
    yaws = course + 2.0 + math.radians(0.01) * times
    track = analysis.Track(times, believed, true, yaws, 0 * times, 0 * times, believed)
    flight = SimpleNamespace(
        localization_at=lambda _: NOT_LOCALIZED,
        fixes=np.array([(time, *offset(east, north)) for time, (east, north, _) in zip(times, true)]),
        headings=np.column_stack([times, (math.pi / 2 - course + math.pi) % math.tau - math.pi]),
    )
    assert analysis.turn_to_north(flight, track) == pytest.approx(-2.0, abs=0.001)
    gps, headings = analysis.compare_gps(flight, track), analysis.compare_headings(flight, track)
    np.testing.assert_allclose(gps.errors, 15 * (gps.times - gps.times[0]) / 200, atol=0.1)
    np.testing.assert_allclose(headings.camera - headings.autopilot, 0.025 - 0.01 * times, atol=0.01)
    assert analysis.GpsComparison(gps.times, gps.gps, 1.03 * analysis.turned(gps.gps, 0.1)).scale == pytest.approx(1.03)
    wandering = gps.gps / 10 + np.random.default_rng(0).normal(0, 3, gps.gps.shape)
    assert math.isnan(analysis.GpsComparison(gps.times, wandering, gps.gps / 10).scale)


def test_the_timeline_tells_each_intervention_once_with_its_reason_and_length():
    def status(time, state, summary):
        return SimpleNamespace(time=time, state=state, summary=summary, alarm=False, released_by="BATTERY_LOW")

    limits = [(2.0, "trunk at 3.0 m"), (2.5, "trunk at 2.1 m"), (2.6, ""), (2.7, "fence"), (9.0, "trunk at 1.0 m")]
    flight = SimpleNamespace(
        localization_at=lambda _: NOT_LOCALIZED,
        statuses=[
            status(0, State.IDLE, "Ready"),
            status(1, State.ACTIVE, "Flying"),
            status(4, State.HOLD, "Holding: no depth"),
            status(5, State.HOLD, "Holding: no depth"),
            status(6, State.ACTIVE, "Flying"),
            status(9.5, State.HOLD, "Stopping to hand back: the battery is low"),
            status(10, State.RELEASED, "Released: the battery is low"),
        ],
        safe_commands=[SimpleNamespace(time=time, state=State.ACTIVE, limit=limit) for time, limit in limits],
        mission_statuses=[],
        gaps=[],
    )
    entries = timeline_of(flight, None)
    assert troubles_of(entries, 0.0) == ["Holding: no depth, at 4.0 s", "Released: the battery is low, at 10.0 s"]
    assert [dataclasses.astuple(entry)[:4] for entry in entries] == [
        (1, 1, Kind.AUTHORITY, "Flying"),
        (2.0, 2.5, Kind.GUARD, "trunk at 3.0 m"),
        (2.7, 2.7, Kind.GUARD, "fence"),
        (4, 6, Kind.HOLD, "Holding: no depth"),
        (6, 6, Kind.AUTHORITY, "Flying"),
        (9.0, 9.0, Kind.GUARD, "trunk at 1.0 m"),
        (9.5, 10, Kind.AUTHORITY, "Stopping to hand back: the battery is low"),
        (10, 10, Kind.AUTHORITY, "Released: the battery is low"),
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


def test_the_map_has_north_up_and_its_waypoints_numbered(report):
    flight = report.flight
    view = figures.View(report.track.positions[0], report.north)
    ends = view.flat(report.track.positions[[-1]])[0], (flight.truths[-1].position - flight.truths[0].position)[:2]
    assert math.dist(*ends) < 0.5
    above = figures.path_among_obstacles(flight, report.track, view, report.sent, None, []).axes[0]
    labels = {text.get_text(): text.xy for text in above.texts}
    assert set(labels) == {"1", "N"} and math.dist(labels["1"], (6, 0)) < 0.3


def test_the_outcome_tells_how_the_goal_and_the_engagement_ended(report):
    def outcome(until=math.inf, **changes):
        flight = copy.copy(report.flight)
        flight.mission_statuses = [each for each in flight.mission_statuses if each.time < flight.start + until]
        vars(flight).update(changes)
        return outcome_of(flight)

    statuses, truth = report.flight.statuses, report.flight.truths[-1]
    battery = {"released_by": "BATTERY_LOW", "summary": "Released: the battery is low"}
    flat = [dataclasses.replace(each, **battery) if each.state is State.RELEASED else each for each in statuses]
    assert outcome().good
    text, good = outcome(2.0, statuses=flat)
    assert re.fullmatch(r"Stopped on the way to the goal, with \d m left. Released: the battery is low.", text)
    assert not good and not outcome(statuses=flat).good
    assert "ends before the pilot has control" in outcome(statuses=statuses[: len(statuses) // 2]).text
    assert "never had control" in outcome(statuses=statuses[:1]).text
    assert outcome(truths=[dataclasses.replace(truth, collided=True)]).text.startswith("Collided at")


@pytest.fixture
def browser():
    with chromium(log_level="ALL") as driver:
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
    assert "limit" not in events and "fence" in browser.find_element("id", "routine").get_attribute("textContent")
    outcome = browser.find_element("id", "outcome")
    assert outcome.text.startswith("Arrived at the goal after") and outcome.location["y"] < 200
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
