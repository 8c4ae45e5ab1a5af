"""Fits the core's vehicle model to how an aircraft answered its velocity commands, level and vertically.

Wind pushes the aircraft and the policy answers the wind, so a plain least-squares fit of velocity is biased. This is a
prediction-error fit: the misfit is first whitened by an autoregression, which stands for gusts and sensor noise alike.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple, Sequence

import numpy as np
from scipy.optimize import least_squares

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import ZERO
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.vehicle.model import VehicleModel, follow, stopping_distance

NAMES = ("delay", "lag", "acceleration", "jerk")
LEAST, MOST = np.array([0.0, 0.03, 0.2, 0.5]), np.array([1.2, 2.5, 40.0, 400.0])  # wider than can be declared
NO_LIMIT = 1e6
NOISE_ORDER = 6
UNEXPLAINED = 0.001  # the share of the misfit's variance that the cautious fit lets no noise model explain
LEAST_CLIMB = 0.8  # m/s
LEAST_SAMPLES = 60
PIECE, MOST_PIECES = 600, 8  # samples; of a long flight, only the liveliest pieces are fitted
WORST_ERROR = 0.25  # a standard error above this share of the value is no measurement
EVIDENCE = 25.0  # twice the log-likelihood that a limit must gain to count as reached
SHORTEST_DELAY = 0.04  # s; the error of a shorter one is judged against this
LIMIT_MARGIN = 0.9  # of a fitted acceleration or jerk, to declare


@dataclass(frozen=True)
class Stretch:
    """A time under our control with no gap or jump, along the two level axes or the vertical one."""

    command_times: np.ndarray
    commands: np.ndarray  # (commands, axes), m/s
    times: np.ndarray
    positions: np.ndarray  # (samples, axes), m

    @property
    def velocities(self) -> np.ndarray:
        """The mean between each sample and the next."""
        return np.diff(self.positions, axis=0) / np.diff(self.times)[:, None]

    def along(self, axes: slice) -> Stretch:
        return dataclasses.replace(self, commands=self.commands[:, axes], positions=self.positions[:, axes])

    def modelled(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        """What `velocities` would be in still air, for these values of `NAMES`."""
        axes = self.commands.shape[1]
        # Until the first command acts, the aircraft goes on as it was.
        sent = np.zeros((len(self.commands) + 1, 4))
        sent[0, 0], sent[0, 1 : 1 + axes] = -1e18, self.velocities[0]
        sent[1:, 0], sent[1:, 1 : 1 + axes] = self.command_times, self.commands
        return _mean_velocities(sent, np.ascontiguousarray(self.times), _model(values))[:, :axes]


@dataclass(frozen=True)
class Fit:
    """The values of `NAMES`, and one standard error of each. A limit that the flight never reached is infinite."""

    values: dict[str, float]
    errors: dict[str, float]
    seconds: float  # of flight behind it
    speed: float  # the fastest in them

    @property
    def model(self) -> VehicleModel:
        return _model(list(self.values.values()))


class Stop(NamedTuple):
    """How far the aircraft goes after a zero is sent at `speed`, in metres."""

    axes: str
    speed: float
    fitted: float
    declared: float


@dataclass(frozen=True)
class Response:
    level: Fit
    vertical: Fit | None

    def parameters(self, airframe: Airframe) -> dict[str, float]:
        """What to declare in place of the values in `airframe`. A limit that the flight did not show is left alone.

        A declared delay or lag is the guard's worst case and the top of the trainer's range, centred here on the fit.
        """
        margins = {"delay": 4 / 3, "lag": 6 / 5, "acceleration": LIMIT_MARGIN, "jerk": LIMIT_MARGIN}
        values = _declarable({name: margins[name] * value for name, value in self.level.values.items()})
        if self.vertical:
            # The model's one vertical parameter must also make up for a longer delay or lag there.
            name, limit = "vertical_acceleration", LIMIT_MARGIN * self.vertical.values["acceleration"]
            for trial in np.geomspace(limit if math.isfinite(limit) else airframe.vertical_acceleration, 0.1, 50):
                values.update(_declarable({name: trial}))
                stop = self.stops(airframe.updated(values))[1]
                if stop.declared > stop.fitted:
                    break
        return values

    def stops(self, airframe: Airframe) -> list[Stop]:
        """From the top speed flown. These judge the whole response, in which a delay can pass for a jerk limit."""
        level = VehicleModel.declared(airframe)
        vertical = level._replace(acceleration=level.vertical_acceleration)
        return [
            Stop(axes, fit.speed, stopping_distance(fit.speed, fit.model), stopping_distance(fit.speed, declared))
            for axes, fit, declared in (("level", self.level, level), ("vertical", self.vertical, vertical))
            if fit
        ]


def _declarable(values: dict[str, float]) -> dict[str, float]:
    ranges = {field.name: field.metadata["within"] for field in dataclasses.fields(Airframe)}
    return {name: round(float(np.clip(x, *ranges[name])), 3) for name, x in values.items() if math.isfinite(x)}


def fit_response(stretches: Sequence[Stretch]) -> Response | None:
    """From stretches along x, y and z. None when the flight is too short or too steady to tell."""
    level = fit_axes([stretch.along(slice(0, 2)) for stretch in stretches])
    if level is None:
        return None
    # Small corrections of height mostly show how the autopilot shares its limits with the level axes.
    climbs = [stretch.along(slice(2, 3)) for stretch in stretches]
    return Response(level, fit_axes([climb for climb in climbs if _top_speed([climb]) >= LEAST_CLIMB]))


def _top_speed(stretches: Sequence[Stretch]) -> float:
    speeds = np.linalg.norm(np.concatenate([stretch.velocities for stretch in stretches]), axis=1)
    return round(float(np.percentile(speeds, 98)), 1)


def fit_axes(stretches: Sequence[Stretch]) -> Fit | None:
    stretches = _liveliest([stretch for stretch in stretches if len(stretch.times) > 3 * NOISE_ORDER])
    if sum(len(stretch.times) for stretch in stretches) < LEAST_SAMPLES:
        return None
    # No autopilot is quite our model. On a clean signal the plain fit may then match the first instants of each step
    # exactly, and call all the rest noise. The cautious fit cannot, but gusts bias it.
    plain, cautious = _Misfit(stretches, 0.0), _Misfit(stretches, UNEXPLAINED)
    misfit, best, fallback = plain, _best(plain), _best(cautious)
    if plain.size(best) > 1.5 * plain.size(fallback):
        misfit, best = cautious, fallback
    errors = misfit.errors(best)
    if np.any(errors[:2] > WORST_ERROR * np.maximum(best[:2], SHORTEST_DELAY)) or np.any(best[:2] > 0.99 * MOST[:2]):
        return None
    seconds = float(sum(stretch.times[-1] - stretch.times[0] for stretch in stretches))
    return Fit(dict(zip(NAMES, best.tolist())), dict(zip(NAMES, errors.tolist())), seconds, _top_speed(stretches))


def _best(misfit: _Misfit) -> np.ndarray:
    grid = [
        np.array([delay, lag, acceleration, jerk])
        for delay in (0.03, 0.1, 0.2, 0.35, 0.55, 0.8)
        for lag in (0.15, 0.3, 0.6, 1.2)
        for acceleration in (1.0, 2.5, 6.0)
        for jerk in (4.0, 12.0, 40.0)
    ]
    costs = np.array([misfit.cost(point) for point in grid])
    # A jerk limit looks much like a delay, so the search starts from the best point with each.
    starts = [grid[first + 3 * int(costs[first::3].argmin())] for first in range(3)]
    best = min((misfit.refined(start) for start in starts), key=misfit.cost)
    for limit in (3, 2):
        without = misfit.refined(np.where(np.arange(4) == limit, math.inf, best))
        gain = misfit.samples * math.log(misfit.cost(without) / misfit.cost(best))
        if gain < EVIDENCE or misfit.errors(best)[limit] > WORST_ERROR * best[limit]:
            best = without
    return best


def _liveliest(stretches: list[Stretch]) -> list[Stretch]:
    pieces = []
    for stretch in stretches:
        for part in np.array_split(np.arange(len(stretch.times)), max(1, round(len(stretch.times) / PIECE))):
            times = stretch.times[part]
            used = (stretch.command_times >= times[0] - 2 * MOST[0]) & (stretch.command_times <= times[-1])
            pieces.append(Stretch(stretch.command_times[used], stretch.commands[used], times, stretch.positions[part]))
    pieces.sort(key=lambda piece: -np.abs(np.diff(piece.commands, axis=0)).sum())
    before = np.cumsum([0, *(len(piece.times) for piece in pieces)])
    return [piece for piece, samples in zip(pieces, before) if samples < PIECE * MOST_PIECES]


class _Misfit:
    """A point holds the values of `NAMES`. An infinite one is left as it is."""

    def __init__(self, stretches: Sequence[Stretch], unexplained: float) -> None:
        self._stretches, self._unexplained = stretches, unexplained
        self._measured = [stretch.velocities for stretch in stretches]
        self.samples = sum(measured[NOISE_ORDER:].size for measured in self._measured)

    def cost(self, point: np.ndarray) -> float:
        return float(np.sum(self._whitened(point) ** 2))

    def size(self, point: np.ndarray) -> float:
        """Before whitening."""
        return float(np.linalg.norm(self._windows(point)[:, -1]))

    def refined(self, point: np.ndarray) -> np.ndarray:
        free = np.isfinite(point)

        def filled(values: np.ndarray) -> np.ndarray:
            whole = point.copy()
            whole[free] = values
            return whole

        options = {"bounds": (LEAST[free], MOST[free]), "x_scale": _scale(point)[free], "diff_step": 0.01}
        found = least_squares(lambda x: self._whitened(filled(x)), point[free], ftol=1e-4, max_nfev=20, **options)
        return filled(found.x)

    def errors(self, point: np.ndarray) -> np.ndarray:
        """From the slopes of the whitened misfit, less what the noise model could explain instead."""
        free, windows = np.flatnonzero(np.isfinite(point)), self._windows(point)
        whitener, past = _whitener(windows, self._floor(windows)), windows[:, :-1]
        nudges = [0.01 * _scale(point)[index] * (np.arange(4) == index) for index in free]
        slopes = np.column_stack(
            [(self._windows(point + n) - self._windows(point - n)) @ whitener / (2 * n.sum()) for n in nudges]
        )
        slopes -= past @ np.linalg.lstsq(past, slopes, rcond=None)[0]
        variance = np.mean((windows @ whitener) ** 2) + 1e-12
        errors = np.zeros(4)
        errors[free] = np.sqrt(np.abs(np.diag(np.linalg.inv(slopes.T @ slopes / variance + 1e-6 * np.eye(len(free))))))
        return errors

    def _floor(self, windows: np.ndarray) -> float:
        return self._unexplained * float(windows[:, -1] @ windows[:, -1]) + 1e-12

    def _whitened(self, point: np.ndarray) -> np.ndarray:
        windows = self._windows(point)
        whitener = _whitener(windows, self._floor(windows))
        return np.append(windows @ whitener, math.sqrt(self._floor(windows)) * whitener)

    def _windows(self, point: np.ndarray) -> np.ndarray:
        """A row for each sample of each axis: the misfits before it, then its own."""
        series = (measured - stretch.modelled(point) for measured, stretch in zip(self._measured, self._stretches))
        views = (np.lib.stride_tricks.sliding_window_view(values, NOISE_ORDER + 1, axis=0) for values in series)
        return np.concatenate([view.reshape(-1, NOISE_ORDER + 1) for view in views])


def _model(values: Sequence[float] | np.ndarray) -> VehicleModel:
    delay, lag, acceleration, jerk = (min(float(value), NO_LIMIT) for value in values)
    return VehicleModel(delay, lag, acceleration, acceleration, jerk)


def _scale(point: np.ndarray) -> np.ndarray:
    return np.maximum(point, 0.1)


def _whitener(windows: np.ndarray, floor: float) -> np.ndarray:
    moments = windows.T @ windows + floor * np.eye(NOISE_ORDER + 1)
    return np.append(-np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1], rcond=None)[0], 1.0)


@jit
def _mean_velocities(sent: np.ndarray, times: np.ndarray, model: VehicleModel) -> np.ndarray:
    means = np.empty((len(times) - 1, 2))
    velocity, acceleration = (sent[0, 1], sent[0, 2], sent[0, 3]), ZERO
    for sample in range(len(means)):
        start, end = times[sample], times[sample + 1]
        moved, velocity, acceleration = follow((ZERO, velocity, acceleration), ZERO, sent, model, start, end)
        means[sample, 0], means[sample, 1] = moved[0] / (end - start), moved[1] / (end - start)
    return means
