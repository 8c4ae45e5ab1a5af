"""The view in real Chromium, on a real launch. With `--basetemp DIR`, the screenshots are left there to look at."""

import contextlib
import functools
import http.server
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from browser import OTHER_SITE, chromium
from harness import START_TIME, ros, started
from tab import LAPTOP, TABLET, Radio, Tab

from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.safety.events import Event
from dronerl_nodes.operator.client import Client
from dronerl_nodes.ros import convert, topics
from dronerl_tools.flying.launched import Launched, private_domain
from dronerl_tools.view.server import address_in

pytestmark = pytest.mark.graph

RECORDED = Path(__file__).parents[2] / "recorded" / "bag"
LAUNCH = (sys.executable, "-u", "-m", "dronerl_nodes.launching")
MARKUP = "<img src=x>&amp;"
# Three times real time, and so three times the shipped timeout for the operator.
FLIGHT = {"world": "forest-64", "seed": 2, "speed": 2, "pace": 3, "safety.operator_timeout": 3.0, "fence.radius": 30}


def on_both_devices(usual):
    """Software rendering is slow, so only an exhaustive run takes the other."""
    devices = [pytest.param(each, marks=() if each is usual else pytest.mark.exhaustive) for each in (LAPTOP, TABLET)]
    return pytest.mark.parametrize("device", devices, ids=lambda device: device.name)


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    """Its client only watches, and time does not wait for it."""
    arguments = {**FLIGHT, "record": False, "view": True, "view_port": 0}
    with ros(), contextlib.ExitStack() as cleanup:
        client = cleanup.enter_context(contextlib.closing(Client(topics.SIMULATION, simulated_time=True)))
        launch = Launched("sim.launch.py", arguments, tmp_path_factory.mktemp("view") / "log")
        cleanup.callback(launch.close)
        client.patience, client.alive = START_TIME, lambda: launch.running
        address = client.wait_for(lambda: client.mission and address_in(launch.output()), "the view")
        client.patience, truth = 60.0, []
        client.subscribe(topics.TRUTH, lambda message: truth.append(convert.from_message(message)))
        yield SimpleNamespace(client=client, launch=launch, address=address, truth=truth)
        assert not truth[-1].collided
    assert "Traceback" not in launch.output()


@pytest.fixture
def open_tab(browser, simulation):
    """Each test finds the pilot flying, and leaves no error in the browser's log."""
    client = simulation.client
    with contextlib.ExitStack() as tabs:

        def opened(device, address=simulation.address):
            tab = Tab(browser, address, device, lambda seconds: client.linger(lambda: False, seconds))
            tabs.callback(tab.close)
            return tab

        client.wait_for(lambda: not client.status.refusals, "the supervisor")
        yield opened
        assert not [entry for entry in browser.get_log("browser") if entry["source"] != "network"]
    assert client.release()


def engage(tab):
    tab.press("engage")
    tab.press("confirm")
    tab.shows("state", "ACTIVE")
    tab.shows("graph", "this page is the operator")


def place_goal(tab, right, down):
    """From above, where north is up. Returns the distance and the bearing that the page gives."""
    tab.press("above")
    tab.until(lambda: tab.browser.find_element("id", "above").get_attribute("aria-pressed") == "true")
    tab.press("over", right, down)
    return map(float, re.match(r"([\d.]+) m on (\d+)°", tab.shows("where", " m on ")).groups())


def set_off(tab, client):
    """On a long way across the fence's circle."""
    engage(tab)
    east, north, _ = client.mission.localization.to_map(client.mission.body.position) - client.mission.localization.home
    place_goal(tab, -np.copysign(0.14, east), np.copysign(0.28, north))
    tab.press("go")
    tab.until(
        lambda: client.mission.progress.phase is Phase.FLYING and np.linalg.norm(client.mission.body.velocity) > 1
    )


def where(simulation):
    simulation.client.linger(lambda: False, 0.2)
    return simulation.truth[-1].position


def share_green(pixels):
    """Of the scene, only the map is."""
    red, green, blue = np.moveaxis(pixels, 2, 0)
    return np.mean((green > red + 60) & (green > blue + 5) & (green < blue + 35))


@on_both_devices(TABLET)
def test_a_whole_flight_by_clicks_alone(open_tab, simulation, device, tmp_path):
    client, mission = simulation.client, tmp_path / f"{MARKUP}.csv"
    mission.write_text("east,north,up,hold\n-4,0,0,1\n-4,3,0,0\n")
    with Radio(urlsplit(simulation.address).port) as radio:
        tab = open_tab(device, radio.address)
        tab.press("engage")
        assert "simulation" in tab.shows("question", "Give the computer control") and tab.reachable("release")
        tab.photograph(tmp_path, "1-confirmation")
        tab.press("decline")
        start = where(simulation)
        assert not client.status.engagement
        engage(tab)
        assert re.fullmatch(r"\d+ %", tab.text("battery")) and re.fullmatch(r"±[\d.]+ m", tab.text("uncertainty"))

        tab.drag("over", 60, 20)
        assert not tab.text("where"), "turning the scene places no goal"
        distance, bearing = place_goal(tab, 0.0, -0.25)
        assert distance > 9 and abs((bearing + 180) % 360 - 180) < 3
        for _ in range(2):
            tab.press("higher")
        tab.shows("where", "m up")
        tab.photograph(tmp_path, "2-goal")
        tab.press("go")
        tab.press("pause")
        tab.shows("phase", "Paused")
        tab.press("follow")
        tab.press("resume")
        tab.shows("notice", "Arrived")
        assert where(simulation) - start == pytest.approx([0, distance, 1.0], abs=1.5)
        assert where(simulation)[2] - start[2] == pytest.approx(1.0, abs=0.6)
        tab.photograph(tmp_path, "3-arrived")

        placed_at = where(simulation)
        tab.load(mission)
        assert "It holds for 1 s" in tab.shows("lines", "2 waypoints") and tab.text("name") == mission.name
        tab.photograph(tmp_path, "4-preview")
        assert tab.reachable("release") and client.mission.progress.phase is Phase.ARRIVED
        tab.press("fly")
        tab.shows("phase", " of 2")
        tab.photograph(tmp_path, "5-mission")
        tab.shows("notice", "Reached 2 of 2 waypoints")
        assert where(simulation) - placed_at == pytest.approx([-4, 3, 0], abs=1.5)

        tab.press("follow")
        tab.press("home")
        tab.shows("summary", "Returning home")
        tab.photograph(tmp_path, "6-home")
        tab.shows("phase", "Arrived: home")
        assert where(simulation) == pytest.approx(simulation.truth[0].position, abs=2.0)
        tab.press("release")
        tab.shows("notice", "The pilot has control of the simulation")
        tab.until(lambda: client.status.released_by)  # The page may hear of it first.
        assert client.status.released_by == "OPERATOR_RELEASED"
        tab.shows("graph", "watching")
        fetched = tab.browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
        assert fetched and all(name.startswith(radio.address) for name in fetched)


@on_both_devices(LAPTOP)
@pytest.mark.exhaustive
def test_a_refusal_appears_in_words(open_tab, simulation, device, tmp_path):
    tab = open_tab(device)
    tab.until(lambda: tab.reachable("engage"))
    tab.press("over")
    tab.shows("notice", "The pilot has control: engage before placing a goal")
    (tmp_path / "far.csv").write_text("east,north,up\n0,80,0\n")
    tab.load(tmp_path / "far.csv")
    assert "fence.radius:=" in tab.shows("objection", "Refused: item 1")
    tab.photograph(tmp_path, "refused-mission")
    (tmp_path / "damaged.plan").write_text("{")
    tab.load(tmp_path / "damaged.plan")
    tab.shows("objection", "Refused: damaged.plan, line 1: not valid JSON")
    assert not simulation.client.engage()
    tab.shows("state", "ACTIVE")
    assert not tab.reachable("fly")
    tab.press("discard")

    tab.press("above")
    for _ in range(3):
        tab.press("farther")
    tab.press("over", 0.42, 0.0)
    tab.press("go")
    assert "fence" in tab.shows("notice", "Refused: the goal")
    tab.shows("graph", "watching")
    tab.photograph(tmp_path, "refused-goal")
    assert simulation.client.mission.progress.phase is Phase.IDLE


@on_both_devices(LAPTOP)
def test_a_tab_closed_in_flight_stops_the_aircraft_and_hands_it_back(open_tab, simulation, device):
    client, watcher, tab = simulation.client, open_tab(LAPTOP), open_tab(device)
    set_off(tab, client)
    tab.close()
    client.wait_for(lambda: client.mission.progress.phase is Phase.PAUSED, "the pause")
    client.wait_for(lambda: not client.status.engagement, "the release")
    assert Event.OPERATOR_LOST.words in client.status.summary
    assert np.linalg.norm(simulation.truth[-1].velocity) < 1.0
    watcher.browser.switch_to.window(watcher.browser.window_handles[-1])  # Its being open was no help.
    watcher.shows("summary", Event.OPERATOR_LOST.words)


def test_a_lost_link_does_the_same_and_looks_stale_and_a_late_click_is_refused(open_tab, simulation, tmp_path):
    client = simulation.client
    with Radio(urlsplit(simulation.address).port) as radio:
        tab = open_tab(TABLET, radio.address)
        set_off(tab, client)
        assert np.ptp(tab.scene()[100:-100], axis=2).max() > 100
        radio.up.clear()
        assert "the aircraft stops" in tab.shows("stale", "No link for")
        assert tab.text("state") == "NO LINK" and tab.reachable("release") and not tab.reachable("home")
        assert np.ptp(tab.scene()[100:-100], axis=2).max() < 20
        tab.photograph(tmp_path, "stale")
        client.wait_for(lambda: not client.status.engagement, "the release")
        assert Event.OPERATOR_LOST.words in client.status.summary

        radio.up.set()
        tab.press("engage")
        tab.until(lambda: tab.reachable("confirm") and not client.status.refusals)
        radio.up.clear()
        tab.press("confirm")
        time.sleep(2.2)
        radio.up.set()
        tab.shows("notice", "Refused: what the page showed was over 2 s old")
        assert not client.status.engagement


@pytest.mark.exhaustive
def test_a_frozen_view_or_a_watcher_that_leaves_does_nothing_to_a_flight(open_tab, simulation):
    client, tab = simulation.client, open_tab(LAPTOP)
    # The client's clock stood still while the browser opened, so a first request may be refused as old.
    assert any(not client.engage() for _ in range(10))
    client.wait_for_mission()
    east, north, up = client.mission.localization.to_map(client.mission.body.position)
    goal = client.fly_to([Waypoint(np.array([east - np.copysign(12, east), north, up]), frame="map")])
    tab.shows("phase", "Flying")
    tab.close()
    (view,) = (child for child in psutil.Process(simulation.launch.process.pid).children() if "view" in child.cmdline())
    assert view.nice() >= 10
    client.linger(lambda: False, 0.3)
    view.suspend()
    try:
        assert client.wait_for(lambda: goal.outcome, "the goal") == "arrived"
    finally:
        view.resume()


def test_a_page_from_another_origin_fails_to_connect(open_tab, simulation, tmp_path):
    attempt = """
    const [host, done] = arguments, socket = new WebSocket(`ws://${host}/socket/other`);
    socket.onmessage = () => done("connected");
    socket.onclose = () => done("failed");
    """
    host = urlsplit(simulation.address).netloc
    rebound = host.replace("localhost", OTHER_SITE)
    tab = open_tab(LAPTOP)
    assert tab.browser.execute_async_script(attempt, host) == "connected"

    (tmp_path / "index.html").write_text(f'<iframe src="{simulation.address}"></iframe>')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("localhost", OTHER_SITE):
            tab.browser.get(f"http://{name}:{site.server_port}/")
            assert tab.browser.execute_async_script(attempt, host) == "failed"
            tab.browser.switch_to.frame(0)
            assert not tab.browser.find_elements("id", "release")
            tab.browser.switch_to.default_content()
        site.shutdown()
    tab.browser.get(f"http://{rebound}/")  # The site's own name now leads to the view.
    assert not tab.browser.find_elements("id", "release")
    assert tab.browser.execute_async_script(attempt, rebound) == "failed"
    tab.browser.get_log("browser")


@pytest.mark.parametrize(
    "command",
    [
        ["dronerl", "view", RECORDED, "--port", "0"],
        pytest.param([*LAUNCH, "replay.launch.py", f"bag:={RECORDED}", "view:=true"], marks=pytest.mark.exhaustive),
    ],
    ids=["command", "launch"],
)
def test_a_replay_has_a_time_slider_and_no_controls(browser, command, tmp_path):
    with private_domain(), started(command, stdout=subprocess.PIPE, text=True) as replay:
        address = next(filter(None, map(address_in, replay.stdout)))
        with contextlib.closing(Tab(browser, address, TABLET)) as tab:
            tab.until(lambda: re.fullmatch(r"0:00.0 / 0:[\d.]+", tab.text("clock")))
            assert not browser.find_elements("css selector", "#release, #controls")
            tab.press("time", 0.49)
            tab.shows("summary", "Released")
            late = tab.scene()
            tab.press("time", -0.1)
            tab.shows("phase", "Flying")
            tab.photograph(tmp_path, "replay")
            assert share_green(late) > 0.001 and np.mean(tab.scene() != late) > 0.02
            then = tab.text("left")
            tab.press("play")
            tab.until(lambda: tab.text("left") != then)


@pytest.mark.exhaustive
def test_the_demo_waits_for_its_page_and_ends_when_that_is_closed(browser, tmp_path):
    command = ["dronerl", "demo", "--view", "--world", "thesis", "--out", tmp_path]
    with started(command, stdout=subprocess.PIPE, text=True) as demo:
        address = next(filter(None, map(address_in, demo.stdout)))
        with contextlib.closing(Tab(browser, address, LAPTOP)) as tab:
            tab.shows("phase", "Flying")
            tab.shows("summary", "Released")
            engage(tab)
            tab.press("release")
            tab.shows("notice", "The pilot has control")
            assert demo.poll() is None
        assert "Report:" in demo.communicate(timeout=120)[0] and demo.returncode == 0
