"""Fit how an aircraft answers velocity commands: a delay, then a first-order lag under an acceleration limit.

Wind pushes the aircraft and the policy answers the wind, so a plain least-squares fit of velocity is biased. This is a
prediction-error fit: the misfit is first whitened by an autoregression, which stands for gusts and sensor noise alike.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from dronerl_core.common.jit import strict_jit

DELAYS = (0.0, 1.0)
LAGS = (0.05, 2.0)
NOISE_ORDER = 6
LEAST_SAMPLES = 60
WORST_ERROR = 0.25  # a standard error above this share of the value is no measurement
SUBSTEP = 0.01  # s


@dataclass(frozen=True)
class Stretch:
    """A time under our control with no gap or jump. Only the level axes are fitted: aircraft climb by another loop."""

    command_times: np.ndarray
    commands: np.ndarray  # (commands, 2), m/s
    times: np.ndarray
    positions: np.ndarray  # (samples, 2), m

    @property
    def velocities(self) -> np.ndarray:
        """The mean between each sample and the next."""
        return np.diff(self.positions, axis=0) / np.diff(self.times)[:, None]

    def modelled(self, delay: float, lag: float, acceleration: float) -> np.ndarray:
        """What `velocities` would be for such an aircraft in still air."""
        start = self.velocities[0]
        return _follow(self.command_times + delay, self.commands, self.times, start[0], start[1], lag, acceleration)


@dataclass(frozen=True)
class Response:
    delay: float
    lag: float
    delay_error: float  # one standard error
    lag_error: float
    seconds: float  # of flight behind the fit

    @property
    def parameters(self) -> dict[str, float]:
        """Airframe parameters are the top of a range that guard and trainer allow for; these centre it on the fit."""
        return {"delay": round(min(self.delay * 4 / 3, DELAYS[1]), 3), "lag": round(min(self.lag * 6 / 5, LAGS[1]), 3)}


def fit_response(stretches: Sequence[Stretch], acceleration: float) -> Response | None:
    """None when the flight is too short or too steady to tell."""
    stretches = [stretch for stretch in stretches if len(stretch.times) > 3 * NOISE_ORDER]
    if sum(len(stretch.times) for stretch in stretches) < LEAST_SAMPLES:
        return None
    misfit = _Misfit(stretches, acceleration)
    grid = [(delay, lag) for delay in np.linspace(0.025, 0.825, 17) for lag in np.geomspace(0.1, 1.6, 7)]
    best = np.array(min(grid, key=lambda point: misfit.cost(np.array(point))))
    least, most = np.transpose([DELAYS, LAGS])
    for _ in range(12):
        residual, slopes = misfit.linearised(best)
        step = -np.linalg.lstsq(slopes, residual, rcond=None)[0]
        trials = [np.clip(best + share * step, least, most) for share in (1.0, 0.5, 0.2, 0.0)]
        best = min(trials, key=misfit.cost)
    residual, slopes = misfit.linearised(best)
    information = slopes.T @ slopes
    if np.linalg.det(information) <= 1e-12:
        return None
    errors = np.sqrt(np.mean(residual**2) * np.diag(np.linalg.inv(information)))
    if np.any(errors > WORST_ERROR * np.maximum(best, 0.04)) or np.any(best >= most):
        return None
    seconds = sum(stretch.times[-1] - stretch.times[0] for stretch in stretches)
    return Response(float(best[0]), float(best[1]), float(errors[0]), float(errors[1]), float(seconds))


class _Misfit:
    def __init__(self, stretches: Sequence[Stretch], acceleration: float) -> None:
        self._stretches = stretches
        self._acceleration = acceleration
        self._measured = [stretch.velocities for stretch in stretches]

    def cost(self, point: np.ndarray) -> float:
        windows = self._errors(point)
        return float(np.sum((windows @ _whitener(windows)) ** 2))

    def linearised(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The whitened misfit, and its slopes by delay and lag less what the noise model could explain instead."""
        windows = self._errors(point)
        whitener = _whitener(windows)
        nudges = 0.002 * np.eye(2)
        slopes = np.column_stack(
            [(self._errors(point + n) - self._errors(point - n)) @ whitener / 0.004 for n in nudges]
        )
        past = windows[:, :-1]
        return windows @ whitener, slopes - past @ np.linalg.lstsq(past, slopes, rcond=None)[0]

    def _errors(self, point: np.ndarray) -> np.ndarray:
        modelled = (stretch.modelled(point[0], point[1], self._acceleration) for stretch in self._stretches)
        return _windows([measured - model for measured, model in zip(self._measured, modelled)])


def _windows(series: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each sample of each axis: the samples before it, then itself."""
    views = (np.lib.stride_tricks.sliding_window_view(values, NOISE_ORDER + 1, axis=0) for values in series)
    return np.concatenate([view.reshape(-1, NOISE_ORDER + 1) for view in views])


def _whitener(windows: np.ndarray) -> np.ndarray:
    moments = windows.T @ windows
    return np.append(-np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1], rcond=None)[0], 1.0)


@strict_jit
def _follow(
    acts_at: np.ndarray, commands: np.ndarray, times: np.ndarray, vx: float, vy: float, lag: float, acceleration: float
) -> np.ndarray:
    means = np.zeros((len(times) - 1, 2))
    wish_x, wish_y, upcoming, now = vx, vy, 0, times[0]
    for sample in range(len(times) - 1):
        end = times[sample + 1]
        while now < end:
            while upcoming < len(acts_at) and acts_at[upcoming] <= now:
                wish_x, wish_y = commands[upcoming, 0], commands[upcoming, 1]
                upcoming += 1
            until = min(end, now + SUBSTEP, acts_at[upcoming] if upcoming < len(acts_at) else end)
            dt, now = until - now, until
            gap = math.hypot(wish_x - vx, wish_y - vy)
            share = min(1 - math.exp(-dt / lag), acceleration * dt / max(gap, 1e-9))
            dx, dy = share * (wish_x - vx), share * (wish_y - vy)
            means[sample, 0] += (vx + dx / 2) * dt
            means[sample, 1] += (vy + dy / 2) * dt
            vx, vy = vx + dx, vy + dy
        means[sample] /= end - times[sample]
    return means
