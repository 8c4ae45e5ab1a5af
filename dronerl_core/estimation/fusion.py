"""Odometry, compass and GPS in one level position: an interacting-multiple-model Kalman filter.

A receiver's own accuracy cannot be believed, nor odometry's scale. So twelve extended Kalman filters run side by side,
each with its own idea of how bad the GPS is and of whether the scale has gone wrong, and the measurements weigh them.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import wrap

# The state. The position is kept twice: from home, which GPS hardly knows, and on the Earth, which only GPS does.
POSITION, EARTH, DRIFT, GPS_ERROR = (slice(start, start + 2) for start in (0, 2, 4, 6))
YAW, YAW_RATE, SCALE, COMPASS_ERROR = range(8, 12)  # YAW turns odometry into east and north; SCALE is 0 when right
SIZE = 12

# One sigma of each error, and the seconds or metres over which it changes.
DRIFT_SIGMA, DRIFT_LENGTH = 0.02, 2000.0  # on each axis, as a share of the distance flown
WALK = 0.03  # m for each root of a metre flown
SCALE_SIGMA, SCALE_TIME = 0.02, 1800.0
YAW_RATE_SIGMA, YAW_RATE_TIME = math.radians(0.07), 600.0
YAW_WALK = math.radians(0.05)  # for each root of a second
COMPASS_SIGMA, COMPASS_TIME, COMPASS_NOISE = math.radians(2.5), 600.0, math.radians(2.0)
GPS_SIGMA, GPS_TIME, GPS_NOISE = 0.75, 60.0, 0.05  # the first and last for each metre of reported accuracy
MULTIPATH, MULTIPATH_NOISE = 8.0, 0.1  # So great an overstatement is echoes, which also jump from fix to fix.

MOST_RESCALING = 1.5  # If GPS asks for more, it is GPS that is wrong.
WILD_FIX = 25.0  # squared sigmas, by the model that expects the worst
STEP, LONGEST_STEP = 5.0, 8.0  # m by which fixes step aside against odometry, and s for which that is waited out
WRONG_SCALE, WRONG_SCALE_CHANCE, WRONG_SCALE_RATE, LEARNING_TIME = 0.25, 0.003, 1e-5, 30.0  # rate per s
OVERSTATEMENTS = np.array([1.0, 2.0, 4.0, 8.0, 16.0, 32.0])  # the true error, over the reported one
OVERSTATEMENT_CHANCES = np.array([0.8, 0.15, 0.035, 0.01, 0.004, 0.001])
LINGERING = 0.5  # of the present error's variance, which is renewed however good the reception seems
RECEPTION_TIME = 40.0  # s for which the reception usually stays as it is

_OVERSTATED = np.tile(OVERSTATEMENTS, 2)
_GPS_NOISES = np.where(_OVERSTATED < MULTIPATH, GPS_NOISE, MULTIPATH_NOISE) * _OVERSTATED
_SCALE_WRONG = np.repeat([False, True], len(OVERSTATEMENTS))
_DIAGONAL = np.arange(SIZE)
_SLOW, _SLOW_TIMES = [YAW_RATE, SCALE, COMPASS_ERROR], np.array([YAW_RATE_TIME, SCALE_TIME, COMPASS_TIME])
_SIGMAS = np.zeros(SIZE)
_SIGMAS[DRIFT], _SIGMAS[_SLOW] = DRIFT_SIGMA, (YAW_RATE_SIGMA, SCALE_SIGMA, COMPASS_SIGMA)


class PositionFilter:
    """Takes odometry's steps, compass readings and fixes, and gives the `mean` state and its `covariance`."""

    def __init__(self, yaw: float) -> None:
        """`yaw` is the compass's first word on how odometry is turned."""
        self._weights = np.kron([1 - WRONG_SCALE_CHANCE, WRONG_SCALE_CHANCE], OVERSTATEMENT_CHANCES)
        self._states = np.zeros((len(self._weights), SIZE))
        self._covariances = np.zeros((len(self._weights), SIZE, SIZE))
        self._accuracy, self._rescaled = 0.0, 1.0
        self._offset, self._aside_for = np.zeros(2), 0.0  # of the last fix from the estimate; s left to wait
        self._doubt = 0.0  # sigma of the movement since that fix
        self._covariances[:, _DIAGONAL, _DIAGONAL] = _SIGMAS**2
        self._covariances[_SCALE_WRONG, SCALE, SCALE] = WRONG_SCALE**2
        self.realign(yaw)

    @property
    def mean(self) -> np.ndarray:
        return self._weights @ self._states

    @property
    def covariance(self) -> np.ndarray:
        spread = self._states - self.mean
        return np.tensordot(self._weights, self._covariances, 1) + (spread.T * self._weights) @ spread

    def predict(self, step: np.ndarray, elapsed: float) -> None:
        """`step` is the level movement in odometry's own axes."""
        self._mix(elapsed)
        self._aside_for = max(self._aside_for - elapsed, 0.0)
        states, distance = self._states, math.hypot(*step.tolist())
        cos, sin = np.cos(states[:, YAW]), np.sin(states[:, YAW])
        turned = np.column_stack([cos * step[0] - sin * step[1], sin * step[0] + cos * step[1]])
        scaled = turned * (1 + states[:, SCALE, None])
        moved = scaled + states[:, DRIFT] * distance

        # Each error that comes and goes keeps this share of itself, and gains what holds its sigma steady.
        kept, sigmas = np.ones_like(states), np.tile(_SIGMAS, (len(states), 1))
        kept[:, DRIFT], kept[:, _SLOW] = math.exp(-distance / DRIFT_LENGTH), np.exp(-elapsed / _SLOW_TIMES)
        # A large error that holds steady for a while is no sign that it was never there.
        present = (states[:, GPS_ERROR] ** 2).sum(axis=1) + self._covariances[:, GPS_ERROR, GPS_ERROR].trace(0, 1, 2)
        kept[:, GPS_ERROR] = math.exp(-elapsed / GPS_TIME)
        sigmas[:, GPS_ERROR] = np.maximum(self._gps_sigmas(), np.sqrt(LINGERING * present / 2))[:, None]
        jacobians = kept[:, None] * np.eye(SIZE)
        jacobians[:, YAW, YAW_RATE] = elapsed
        states[:, YAW] += states[:, YAW_RATE] * elapsed
        states *= kept
        for position in (POSITION, EARTH):
            states[:, position] += moved
            jacobians[:, position, YAW] = scaled[:, ::-1] * (-1, 1)
            jacobians[:, position, SCALE] = turned
            jacobians[:, position, DRIFT] = np.eye(2) * distance
        self._covariances = jacobians @ self._covariances @ jacobians.transpose(0, 2, 1)
        self._covariances[:, _DIAGONAL, _DIAGONAL] += sigmas**2 * (1 - kept**2)
        self._covariances[:, YAW, YAW] += YAW_WALK**2 * elapsed
        self.displace(np.zeros(2), WALK * math.sqrt(distance))

    def displace(self, moved: np.ndarray, sigma: float) -> None:
        """A movement east and north that odometry did not see."""
        self._doubt += sigma
        self._states[:, : EARTH.stop] += np.tile(moved, 2)
        self._covariances[:, : EARTH.stop, : EARTH.stop] += np.tile(np.eye(2), (2, 2)) * sigma**2

    def realign(self, yaw: float) -> None:
        """Odometry is in a new frame, which the compass says is turned by `yaw`."""
        self._restart(slice(YAW, YAW + 1), np.array([yaw]), slice(COMPASS_ERROR, COMPASS_ERROR + 1), COMPASS_NOISE)

    def on_compass(self, yaw: float) -> bool:
        """Returns whether it was believable."""
        residuals = wrap(yaw - self.mean[YAW]) + self.mean[YAW] - self._states[:, YAW] - self._states[:, COMPASS_ERROR]
        return self._update(_sum_of(YAW, COMPASS_ERROR, 1), residuals[:, None], np.full(len(residuals), COMPASS_NOISE))

    def start_gps(self, fix: np.ndarray, accuracy: float) -> None:
        """The first fix, or one after which the earlier ones are not to be believed."""
        self._accuracy, self._offset, self._aside_for = accuracy, np.zeros(2), 0.0
        self._states[:, GPS_ERROR] = self._covariances[:, GPS_ERROR] = self._covariances[:, :, GPS_ERROR] = 0.0
        self._covariances[:, GPS_ERROR, GPS_ERROR] = np.eye(2) * self._gps_sigmas()[:, None, None] ** 2
        self._restart(EARTH, fix, GPS_ERROR, _GPS_NOISES[:, None, None] * accuracy)

    def on_gps(self, fix: np.ndarray, accuracy: float, lag_error: float) -> bool:
        """`fix` is in metres, and `lag_error` what its unknown age may add. Returns whether it was believable."""
        self._accuracy = accuracy
        if self._has_stepped_aside(fix):
            return False
        residuals = fix - self._states[:, EARTH] - self._states[:, GPS_ERROR]
        sigmas = np.hypot(_GPS_NOISES * accuracy, lag_error)
        return self._update(_sum_of(EARTH.start, GPS_ERROR.start, 2), residuals, sigmas)

    def relocate(self, position: np.ndarray, variance: float) -> None:
        """The position from home is known anew, with this variance on its two axes together."""
        shrink = math.sqrt(variance / max(np.trace(self.covariance[POSITION, POSITION]), 1e-9))
        self._states[:, POSITION] = position + (self._states[:, POSITION] - self.mean[POSITION]) * shrink
        self._covariances[:, POSITION] *= shrink
        self._covariances[:, :, POSITION] *= shrink

    def rescale(self, ratio: float) -> None:
        """From now on, odometry's steps come multiplied by this."""
        self._states[:, SCALE] = (1 + self._states[:, SCALE]) / ratio - 1
        self._rescaled *= ratio
        self._covariances[:, SCALE] /= ratio
        self._covariances[:, :, SCALE] /= ratio

    def _has_stepped_aside(self, fix: np.ndarray) -> bool:
        """An echo moves a steady receiver's fixes at once, and soon lets them step back."""
        last, self._offset = self._offset, fix - self.mean[EARTH]
        is_steady = self._weights[_OVERSTATED < MULTIPATH].sum() > 0.5
        step, self._doubt = math.dist(self._offset, last) - 3 * self._doubt, 0.0
        if step > max(STEP, 2 * self._accuracy):
            self._aside_for = LONGEST_STEP if is_steady and not self._aside_for else 0.0
        return self._aside_for > 0

    def _gps_sigmas(self) -> np.ndarray:
        return GPS_SIGMA * self._accuracy * _OVERSTATED

    def _restart(self, part: slice, measured: np.ndarray, error: slice, noise: np.ndarray | float) -> None:
        """All that is known of `part` is one measurement, which is off by `error` and by some noise."""
        self._states[:, part] = measured - self._states[:, error]
        self._covariances[:, part] = -self._covariances[:, error]
        self._covariances[:, :, part] = -self._covariances[:, :, error]
        self._covariances[:, part, part] += np.eye(len(measured)) * noise**2

    def _update(self, observed: np.ndarray, residuals: np.ndarray, sigmas: np.ndarray) -> bool:
        shared = self._covariances @ observed.T
        expected = observed @ shared + np.eye(len(observed)) * sigmas[:, None, None] ** 2
        precision = np.linalg.inv(expected)
        surprises = np.einsum("ki,kij,kj->k", residuals, precision, residuals)
        if not surprises.min() < WILD_FIX:
            return False
        gains = shared @ precision
        self._states += np.einsum("kij,kj->ki", gains, residuals)
        least, most = (scale / self._rescaled - 1 for scale in (1 / MOST_RESCALING, MOST_RESCALING))
        self._states[:, SCALE] = self._states[:, SCALE].clip(least, most)
        self._covariances -= gains @ shared.transpose(0, 2, 1)
        self._covariances = (self._covariances + self._covariances.transpose(0, 2, 1)) / 2
        self._weights = self._weights * np.exp(-surprises / 2) * np.sqrt(np.linalg.det(precision))
        self._weights /= self._weights.sum()
        return True

    def _mix(self, elapsed: float) -> None:
        """Each model starts its step from what all those believe that may just have turned into it."""
        changes, fails, mends = (
            -math.expm1(-elapsed * rate) for rate in (1 / RECEPTION_TIME, WRONG_SCALE_RATE, 1 / LEARNING_TIME)
        )
        reception = (1 - changes) * np.eye(len(OVERSTATEMENTS)) + changes * OVERSTATEMENT_CHANCES
        shares = self._weights[:, None] * np.kron([[1 - fails, fails], [mends, 1 - mends]], reception)
        self._weights = shares.sum(axis=0)
        shares /= self._weights
        mixed = shares.T @ self._states
        spread = self._states - mixed[:, None]
        self._states = mixed
        self._covariances = np.tensordot(shares.T, self._covariances, 1)
        self._covariances += spread.transpose(0, 2, 1) * shares.T[:, None] @ spread
        self._covariances[:, SCALE, SCALE] += _SCALE_WRONG * shares[~_SCALE_WRONG].sum(axis=0) * WRONG_SCALE**2


def dead_reckoning_sigma(distance: float, displacement: float) -> float:
    """Without GPS, after flying `distance` to a place `displacement` from the start: along the worst direction."""
    return math.hypot(DRIFT_SIGMA * distance, WALK * math.sqrt(distance), COMPASS_SIGMA * displacement)


def _sum_of(first: int, second: int, count: int) -> np.ndarray:
    """The matrix that adds two parts of the state."""
    return np.eye(count, SIZE, first) + np.eye(count, SIZE, second)
