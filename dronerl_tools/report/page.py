"""Puts the analyses on one HTML page that needs no other file and no network."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dronerl_core.parameters.settings import Settings
from dronerl_tools.bags.flight import RecordedFlight, open_flight
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.pages import rendered
from dronerl_tools.report import analysis, figures
from dronerl_tools.report.response import Response, fit_response
from dronerl_tools.report.timeline import Kind, timeline_of

NO_ODOMETRY = "This needs odometry."
NO_COMMANDS = "This needs odometry, and a time when dronerl had control."


@dataclass
class Section:
    title: str
    text: str  # how to read it, or why it is empty
    figure: Figure | None = None
    facts: dict[str, str] = field(default_factory=dict)
    code: str = ""


def write_report(bag: Path, out: Path) -> None:
    with open_flight(bag) as flight:
        Report(flight).save(out)


def airframe_parameters(response: Response) -> str:
    return "\n".join(["airframe:", *(f"  {name}: {value}" for name, value in response.parameters.items())])


class Report:
    def __init__(self, flight: RecordedFlight) -> None:
        self.flight = flight
        acceleration = flight.settings.airframe.acceleration
        self.track = track = analysis.track_of(flight)
        self.sent = analysis.sent_velocities(flight, track) if track else []
        self.stretches = analysis.stretches_of(track, self.sent, acceleration) if track else []
        self.response = fit_response(self.stretches, acceleration)
        self.around = analysis.surroundings_of(flight)
        self.entries = timeline_of(flight, track)
        self.end = float(track.times[-1]) if track else flight.start + flight.bag.duration

    def save(self, out: Path) -> None:
        page = self._html()
        with writing(out):
            out.write_text(page, encoding="utf-8")

    def _html(self) -> str:
        flight = self.flight
        sections = (self._path, self._timeline, self._tracking, self._response, self._gps, self._heading)
        defaults = Settings().values()
        return rendered(
            "report/page.html",
            flight=flight,
            name=flight.bag.path.absolute().name,
            when="Simulated time"
            if flight.simulated_time
            else time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(flight.bag.start)),
            headline=self.headline(),
            sections=[section() for section in (*sections, self._clearance, self._latency)],
            entries=self.entries,
            parameters=[(name, value, value != defaults[name]) for name, value in flight.settings.values().items()],
        )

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
        seen = "Dark points are what the camera saw at the aircraft's height, and pale ones the ground and the canopy."
        figure = figures.path_among_obstacles(self.flight, self.track, self.sent, self.around, self.entries)
        return Section(title, f"From above, by odometry. {seen if self.around else 'Obstacles need depth.'}", figure)

    def _timeline(self) -> Section:
        if not self.entries:
            return Section("Timeline", "The bag holds no supervisor's status, and its odometry has no jump or gap.")
        figure = figures.timeline(self.entries, self.sent, self.flight.start, self.end)
        return Section("Timeline", "Every change of authority, hold and limit, with the supervisor's reason.", figure)

    def _tracking(self) -> Section:
        title = "Commanded against flown"
        if not (self.track and self.sent):
            return Section(title, NO_COMMANDS)
        track = self.track
        drifts = [each.followed_perfectly(track.at(each.times)[0])[-1] - track.at(each.times)[-1] for each in self.sent]
        text = "The commanded path is where the aircraft would be had it taken up each velocity at once, in still air."
        facts = {"Apart at the end": f"{np.linalg.norm(drifts, axis=1).max():.2f} m"}
        return Section(title, text, figures.commanded_and_flown(track, self.sent, self.flight.start), facts)

    def _response(self) -> Section:
        title, response, airframe = "The aircraft's delay and lag", self.response, self.flight.settings.airframe
        if not self.stretches:
            return Section(title, NO_COMMANDS)
        if not response:
            return Section(title, "The flight is too short or too steady to tell. Fly a minute with turns and stops.")
        facts = {
            "Delay": f"{response.delay:.3f} ± {response.delay_error:.1g} s",
            "Lag": f"{response.lag:.3f} ± {response.lag_error:.1g} s",
            "Fitted to": f"{response.seconds:.0f} s",
            "The guard allowed for": f"{airframe.delay:g} s and {airframe.lag:g} s",
        }
        slower = (
            response.delay - response.delay_error > airframe.delay or response.lag - response.lag_error > airframe.lag
        )
        text = "The aircraft is SLOWER than the guard allowed for. " * slower + (
            "Level velocity is fitted as a delay and then a first-order lag; each ± is one standard error. "
            "The parameters below put the fit in the middle of the range that the guard and the trainer allow for."
        )
        longest = max(self.stretches, key=lambda stretch: len(stretch.times))
        figure = figures.fitted_response(longest, response, airframe.acceleration, self.flight.start)
        return Section(title, text, figure, facts, airframe_parameters(response))

    def _gps(self) -> Section:
        title = "Odometry against GPS"
        compared = analysis.compare_gps(self.flight, self.track) if self.track else None
        if not compared:
            return Section(title, "This needs odometry, and a few seconds of GPS fixes beside it.")
        paths = (compared.odometry, compared.gps)
        facts = {
            "Start to end": _against(*(float(np.linalg.norm(path[-1] - path[0])) for path in paths)),
            "Distance": _against(*map(analysis.path_length, paths)),
            "Apart, RMS": f"{np.sqrt(np.mean(compared.errors**2)):.2f} m",
        }
        text = "Both are averaged over each second, and odometry is turned and shifted to fit, but not scaled."
        return Section(title, text, figures.odometry_and_gps(compared, self.flight.start), facts)

    def _heading(self) -> Section:
        title = "Camera heading against the autopilot's"
        compared = analysis.compare_headings(self.flight, self.track) if self.track else None
        if not compared:
            return Section(title, "This needs odometry, and the autopilot's attitude beside it.")
        apart = np.abs(compared.camera - compared.autopilot)
        facts = {"Apart, RMS": f"{np.sqrt(np.mean(apart**2)):.2f}°", "At most": f"{apart.max():.2f}°"}
        text = "The camera knows no north, so the mean offset is taken off. A slope is drift, and a wave the compass."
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


def _against(odometry: float, gps: float) -> str:
    share = f" ({100 * (odometry / gps - 1):+.1f} %)" if gps >= 5 else ""  # of less, it would be GPS noise
    return f"{odometry:.1f} m, by GPS {gps:.1f} m{share}"
