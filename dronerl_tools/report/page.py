"""Puts the analyses on one HTML page that needs no other file and no network."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.settings import Settings
from dronerl_sim.world.interface import World
from dronerl_tools.bags.flight import RecordedFlight, open_flight
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.pages import rendered
from dronerl_tools.report import analysis, figures
from dronerl_tools.report.outcome import outcome_of, troubles_of
from dronerl_tools.report.response import Fit, Response, fit_response
from dronerl_tools.report.timeline import Kind, timeline_of

CLOSE_CALL = 0.15  # m of clearance
NOTABLE_DRIFT = 5.0  # m between odometry and GPS
NOTABLY_FARTHER = 1.05  # than the declared stopping distance
NO_ODOMETRY = "This needs odometry."
NO_COMMANDS = "This needs odometry, and a time when dronerl had control."


@dataclass
class Section:
    title: str
    text: str  # how to read it, or why it is empty
    figure: Figure | None = None
    facts: dict[str, str] = field(default_factory=dict)
    code: str = ""


def write_report(bag: Path, out: Path, world: World | None = None) -> None:
    with open_flight(bag) as flight:
        Report(flight, world).save(out)


def airframe_parameters(response: Response, airframe: Airframe) -> str:
    return "\n".join(["airframe:", *(f"  {name}: {value}" for name, value in response.parameters(airframe).items())])


def fitted_values(fit: Fit) -> dict[str, str]:
    return {
        name: f"{value:.3g} ± {fit.errors[name]:.1g} {unit}" if math.isfinite(value) else "not seen"
        for (name, value), unit in zip(fit.values.items(), ("s", "s", "m/s²", "m/s³"))
    }


class Report:
    """Analyses a flight once, and gives its `outcome`, its `attention` list and the page.

    `world` is the simulated one that it was flown in, if that is known.
    """

    def __init__(self, flight: RecordedFlight, world: World | None = None) -> None:
        self.flight, self._world = flight, world
        acceleration = flight.settings.airframe.acceleration
        self.track = track = analysis.track_of(flight)
        self.sent = analysis.sent_velocities(flight, track) if track else []
        self.stretches = analysis.stretches_of(track, self.sent, acceleration) if track else []
        self.response = fit_response(self.stretches)
        self.north = analysis.turn_to_north(flight, track) if track else None
        self.gps = analysis.compare_gps(flight, track) if track else None
        self.outcome = outcome_of(flight)
        self.around = analysis.surroundings_of(flight)
        self.entries = timeline_of(flight, track)
        self.end = float(track.times[-1]) if track else flight.start + flight.bag.duration

    def save(self, out: Path) -> None:
        page = self._html()
        with writing(out):
            out.write_text(page, encoding="utf-8")

    def _html(self) -> str:
        flight = self.flight
        maps = (self._path, self._true_path) if self._world and flight.truths else (self._path,)
        sections = (*maps, self._timeline, self._tracking, self._response, self._gps, self._heading)
        movers = (self._movers,) if self.around and self.around.movers else ()
        defaults = Settings().values()
        return rendered(
            "report/page.html",
            flight=flight,
            name=flight.bag.path.absolute().name,
            when="Simulated time"
            if flight.simulated_time
            else time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(flight.bag.start)),
            outcome=self.outcome,
            attention=self.attention(),
            headline=self.headline(),
            sections=[section() for section in (*sections, self._clearance, *movers, self._latency)],
            events=[entry for entry in self.entries if not entry.routine],
            routine=[entry for entry in self.entries if entry.routine],
            parameters=[(name, value, value != defaults[name]) for name, value in flight.settings.values().items()],
        )

    def attention(self) -> list[str]:
        flight, settings = self.flight, self.flight.settings
        lines = troubles_of(self.entries, flight.start)
        lines += [
            f"The aircraft stops more slowly than declared: {stop.fitted:.2f} m from {stop.speed:g} m/s "
            f"({stop.axes}), not {stop.declared:.2f} m. Declare the fitted response"
            for stop in (self.response.stops(settings.airframe) if self.response else ())
            if stop.fitted > NOTABLY_FARTHER * stop.declared
        ]
        if self.around and np.any(self.around.clearances < CLOSE_CALL):
            least = np.nanargmin(self.around.clearances)
            gap, when = self.around.clearances[least], self.around.times[least] - flight.start
            how = f"came within {gap:.2f} m of" if gap > 0 else "overlapped"
            lines.append(f"The airframe {how} a point that it had seen, at {when:.1f} s")
        if self.around and np.any(self.around.rooms < settings.flight.mover_clearance / 2):
            least = np.nanargmin(self.around.rooms)
            gap, when = max(self.around.rooms[least], 0.0), self.around.times[least] - flight.start
            lines.append(f"A mover came within {gap:.2f} m of the airframe, at {when:.1f} s")
        if self.gps and self.gps.errors[-1] > NOTABLE_DRIFT:
            lines.append(f"Odometry and GPS end {self.gps.errors[-1]:.0f} m apart")
        return [*lines, *flight.notes, *(f"The bag lacks {lack}" for lack in flight.lacks())]

    def headline(self) -> dict[str, str]:
        facts = {"Recorded": f"{self.end - self.flight.start:.1f} s"}
        if self.track:
            facts["Distance"] = f"{analysis.path_length(self.track.positions):.1f} m"
            facts["Top speed"] = f"{np.linalg.norm(self.track.velocities, axis=1).max():.1f} m/s"
        if self.flight.statuses:
            facts["In control"] = f"{sum(each.times[-1] - each.times[0] for each in self.sent):.1f} s"
            facts["Limited"] = _times(sum(entry.kind is Kind.GUARD for entry in self.entries))
            facts["Held"] = _times(sum(entry.kind is Kind.HOLD for entry in self.entries))
        if self.around and np.isfinite(self.around.clearances).any():
            facts["Least clearance"] = f"{np.nanmin(self.around.clearances):.2f} m"
        return facts

    def _path(self) -> Section:
        title = "Path among the obstacles seen"
        if not self.track:
            return Section(title, NO_ODOMETRY)
        seen = "Dark points were seen nearby at the aircraft's height; pale ones are the ground and the canopy."
        figure = figures.path_among_obstacles(
            self.flight, self.track, self._view(self.track), self.sent, self.around, self.entries
        )
        up = "in its own axes, since the bag has no compass" if self.north is None else "with north up"
        text = f"From above, by odometry, {up}. {seen if self.around else 'Obstacles need depth.'}"
        return Section(title, text, figure)

    def _view(self, track: analysis.Track) -> figures.View:
        return figures.View(track.positions[0], self.north)

    def _true_path(self) -> Section:
        assert self._world
        path = np.array([truth.position for truth in self.flight.truths])
        figure = figures.path_in_world(self._world, path, self.flight.settings.airframe.radius)
        facts = {"True least clearance": f"{self.flight.truths[-1].least_clearance:.2f} m"}
        text = "Where the simulated aircraft really was, among everything at the heights that it flew."
        return Section("True path in the simulated world", text, figure, facts)

    def _timeline(self) -> Section:
        if not self.entries:
            return Section("Timeline", "The bag holds no supervisor's status, and its odometry has no jump or gap.")
        figure = figures.timeline(self.entries, self.sent, self.flight.start, self.end)
        return Section("Timeline", "Every change of authority and of goal, and every hold, with its reason.", figure)

    def _tracking(self) -> Section:
        title = "Commanded against flown"
        if not (self.track and self.sent):
            return Section(title, NO_COMMANDS)
        track = self.track
        drifts = [each.followed_perfectly(track.at(each.times)[0])[-1] - track.at(each.times)[-1] for each in self.sent]
        text = "The commanded path is where the aircraft would be had it taken up each velocity at once, in still air."
        facts = {"Apart at the end": f"{np.linalg.norm(drifts, axis=1).max():.2f} m"}
        return Section(
            title, text, figures.commanded_and_flown(track, self._view(track), self.sent, self.flight.start), facts
        )

    def _response(self) -> Section:
        title, response, airframe = "The aircraft's response", self.response, self.flight.settings.airframe
        if not self.stretches:
            return Section(title, NO_COMMANDS)
        if not response:
            return Section(title, "The flight is too short or too steady to tell. Fly a minute with turns and stops.")
        facts = {f"Level {name}": text for name, text in fitted_values(response.level).items()}
        if response.vertical:
            facts.update({f"Vertical {name}": text for name, text in fitted_values(response.vertical).items()})
        for stop in response.stops(airframe):
            facts[f"Stop from {stop.speed:g} m/s, {stop.axes}"] = f"{stop.fitted:.2f} m; declared {stop.declared:.2f} m"
        text = (
            f"The guard's vehicle model, fitted to {response.level.seconds:.0f} s of flight; each ± is one standard "
            "error. The parameters below add a margin, and leave out a limit that this flight did not show."
        )
        text += "" if response.vertical else " To fit the vertical response too, climb and descend briskly."
        longest = max(self.stretches, key=lambda stretch: len(stretch.times)).along(slice(0, 2))
        figure = figures.fitted_response(longest, response.level, self.flight.start)
        return Section(title, text, figure, facts, airframe_parameters(response, airframe))

    def _gps(self) -> Section:
        title, compared = "Odometry against GPS", self.gps
        if not compared:
            return Section(title, "This needs odometry, and a few seconds of GPS fixes beside it.")
        facts = {
            "Apart at the end": f"{compared.errors[-1]:.1f} m",
            "At most": f"{compared.errors.max():.1f} m",
        }
        if math.isfinite(compared.scale):
            facts["Odometry's scale"] = f"{100 * (compared.scale - 1):+.1f} %"
        turn = "to fit, since the bag has no compass" if self.north is None else "by the compass at the start"
        text = f"The paths start at one point, and are averaged over each second. Odometry is turned {turn}."
        if compared.fused is not None:
            text += " Goals, the fence and home go by the fused path."
            facts["Stated uncertainty at the end"] = f"{compared.fused[-1, 2]:.1f} m"
        return Section(title, text, figures.odometry_and_gps(compared, self.flight.start), facts)

    def _heading(self) -> Section:
        title = "Camera heading against the autopilot's"
        compared = analysis.compare_headings(self.flight, self.track) if self.track else None
        if not compared:
            return Section(title, "This needs odometry, and the autopilot's attitude beside it.")
        apart = np.abs(compared.camera - compared.autopilot)
        facts = {"Apart, RMS": f"{np.sqrt(np.mean(apart**2)):.2f}°", "At most": f"{apart.max():.2f}°"}
        text = "The camera knows no north, so both start alike. A slope is drift, and a wave the compass."
        return Section(title, text, figures.headings(compared, self.flight.start), facts)

    def _clearance(self) -> Section:
        around, flight = self.around, self.flight
        if not (around and np.isfinite(around.clearances).any()):
            return Section("Clearance", "This needs depth with odometry, and something seen in it.")
        least = np.nanargmin(around.clearances)
        facts = {"Least": f"{around.clearances[least]:.2f} m", "At": f"{around.times[least] - flight.start:.1f} s"}
        text = (
            f"From the airframe's sphere of {flight.settings.airframe.radius:g} m radius to the nearest remembered "
            "point, the ground included. What the camera never saw is not counted."
        )
        return Section(
            "Clearance", text, figures.clearance(around, flight.settings.flight.clearance, flight.start), facts
        )

    def _movers(self) -> Section:
        around, flight = self.around, self.flight
        assert around
        least = np.nanargmin(around.rooms)
        facts = {"Tracked": str(len(around.movers)), "Least room": f"{around.rooms[least]:.2f} m"}
        facts["At"] = f"{around.times[least] - flight.start:.1f} s"
        text = (
            "From the airframe's sphere to the nearest mover, where the tracker had it, in sight or not. The map above "
            "shows where each was seen, with a dot at its last place."
        )
        return Section(
            "Movers", text, figures.room(around, flight.settings.flight.mover_clearance, flight.start), facts
        )

    def _latency(self) -> Section:
        latencies = analysis.latencies_of(self.flight)
        if not latencies:
            return Section("Latency", "This needs a bag that dronerl recorded.")
        facts = {
            f"{stage.capitalize()}: median, 99 %": "{:.0f}, {:.0f} ms".format(
                *np.percentile(1000 * rows[:, 1], (50, 99))
            )
            for stage, rows in latencies.items()
        }
        text = "How long after its stamp each depth frame reached each stage."
        text += (
            " Simulated time waits for the computer, so this is only the camera's own age." * self.flight.simulated_time
        )
        return Section("Latency", text, figures.latency(latencies, self.flight.start), facts)


def _times(count: int) -> str:
    return {0: "never", 1: "once"}.get(count, f"{count} times")
