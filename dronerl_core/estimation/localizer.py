"""Where the odometry frame lies in the map, by compass, GPS, height and the places recognised."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length, turned, wrap
from dronerl_core.common.geodesy import degrees_at, east_north
from dronerl_core.common.localization import NOT_LOCALIZED, NOWHERE, AutopilotFix, Localization
from dronerl_core.common.messages import BodyState, Perception
from dronerl_core.estimation.fusion import DRIFT, EARTH, POSITION, SCALE, YAW, PositionFilter
from dronerl_core.estimation.places import MATCH_SIGMA, SPACING, Keyframe, Places, landmarks_of, shift_between

PERIOD = 0.5  # s between the filter's steps
OLDEST_FIX = 0.5  # s from the odometry that it is paired with
GPS_LAG = 0.05  # s by which the age of a fix may vary
UNSTATED_ACCURACY, BEST_ACCURACY, WORST_ACCURACY = 1.5, 0.3, 50.0  # m; DJI's drivers state none
GPS_OUTAGE, GPS_DISBELIEF = 3.0, 30.0  # s without a believable fix: it is out; the earlier ones were the wrong ones
PILOTED_SPEED, HOLDING_SPEED = 2.0, 0.3  # m/s at which it may move while odometry is out
HEIGHT_LENGTH, HEIGHT_CLIMB = 50.0, 5.0  # m of flight or of climb, over which the autopilot's height takes over
NARROWEST_SEARCH, WIDEST_SEARCH, SEARCH_GROWTH = 3.0, 10.0, 0.08  # m, and m for each metre since the last match
WRONG_SCALE, MOST_RESCALING = 0.1, 1.5
MATCH_LIFETIME = 15.0  # m of flight for which a match is named as the source


class Localizer:
    """Takes each perception with the autopilot's fix, keeps the map frame and home in it, and gives a `Localization`.

    The map is east, north and up. It begins at the first compass reading, and is pinned to the ground at home, the
    first engagement point of a flight. Of odometry itself it corrects only a scale that is plainly wrong, which would
    misplace obstacles.
    """

    def __init__(self, shadow: bool = False) -> None:
        self._shadow = shadow
        self._filter: PositionFilter | None = None
        self._datum: tuple[float, float] | None = None  # about which the filter counts its metres on the Earth
        self._origin = self._home = NOWHERE
        self._fix = AutopilotFix()
        self._believed_at = self._fixed_at = self._matched_at = -math.inf  # the last in metres flown
        self._height_of_zero = math.nan
        self._odometer = self._looked_at = 0.0
        self._scale, self._shift = 1.0, np.zeros(3)
        self.places = Places()
        shift_between(landmarks_of(np.zeros((1, 3), np.float32), np.zeros(3)), np.zeros((1, 2)), NARROWEST_SEARCH)

    def update(self, perception: Perception, fix: AutopilotFix) -> Localization:
        body = perception.body
        if not abs(fix.stamp - body.stamp) <= OLDEST_FIX:
            fix = AutopilotFix()
        if self._filter is None:
            if not (body.tracking and math.isfinite(fix.heading)):
                return NOT_LOCALIZED
            self._filter, self._since = PositionFilter(_compass_yaw(body, fix)), body.stamp
            self._z = fix.height if math.isfinite(fix.height) else 0.0
            self._stepped = self._body = body
            self._measure(self._filter, body, fix)
        if body.tracking:
            self._follow(self._filter, perception, fix)
        position = self._position(self._body)
        return Localization(
            self._since,
            self._yaw,
            position - turned(self._body.position, self._yaw),
            self._covariance[POSITION, POSITION],
            self._origin,
            self._covariance[EARTH, EARTH],
            self._home,
            self._source(),
            self._scale,
            self._shift,
        )

    def _follow(self, estimate: PositionFilter, perception: Perception, fix: AutopilotFix) -> None:
        body, last, engaged = perception.body, self._body, bool(perception.engagement)
        reset, comes_home = body.resets != last.resets, engaged and not math.isfinite(self._home[0])
        if not engaged and (self._shadow or not fix.in_air):
            self._home = NOWHERE
        self._body = body
        if not (reset or comes_home or abs(body.stamp - self._stepped.stamp) >= PERIOD - 1e-6):
            return
        if reset:
            self._bridge_reset(estimate, last, body, fix, engaged)
        self._advance(estimate, body, fix)
        self._measure(estimate, body, fix)
        self._mend_scale(estimate, body)
        if comes_home:
            estimate.relocate(estimate.mean[POSITION], 0.0)
            self._home, self.places = self._position(body), Places()
            self._looked_at = -math.inf
        if math.isfinite(self._home[0]) and self._odometer >= self._looked_at + SPACING:
            self._look_around(estimate, perception)
        self._summarize(estimate, fix)

    def _advance(self, estimate: PositionFilter, body: BodyState, fix: AutopilotFix) -> None:
        step = body.position - self._stepped.position
        estimate.predict(step[:2], max(abs(body.stamp - self._stepped.stamp), 1e-3))
        self._stepped, self._odometer, self._z = body, self._odometer + length(step), self._z + step[2]
        if math.isfinite(fix.height):
            if not math.isfinite(self._height_of_zero):
                self._height_of_zero = fix.height - self._z
            # Odometry drifts with movement and a barometer with time, so a hover trusts the one and a flight the other.
            height = fix.height + body.velocity[2] * (body.stamp - fix.stamp) - self._height_of_zero
            self._z += (height - self._z) * min(length(step[:2]) / HEIGHT_LENGTH + abs(step[2]) / HEIGHT_CLIMB, 1.0)

    def _bridge_reset(
        self, estimate: PositionFilter, last: BodyState, body: BodyState, fix: AutopilotFix, engaged: bool
    ) -> None:
        """Odometry is in a new frame, and says nothing of the movement between `last` and `body`."""
        self._advance(estimate, last, AutopilotFix())
        gap, yaw = abs(body.stamp - last.stamp), float(estimate.mean[YAW])
        coasted = turned(last.velocity, yaw) * min(gap, 0.5)
        speed = HOLDING_SPEED if engaged else max(PILOTED_SPEED, length(last.velocity))
        estimate.displace(coasted[:2], length(coasted) + speed * gap)
        estimate.realign(_compass_yaw(body, fix) if math.isfinite(fix.heading) else yaw + last.yaw - body.yaw)
        height = fix.height - self._height_of_zero
        self._z, self._stepped = height if math.isfinite(height) else self._z, body

    def _measure(self, estimate: PositionFilter, body: BodyState, fix: AutopilotFix) -> None:
        if math.isfinite(fix.heading):
            estimate.on_compass(_compass_yaw(body, fix))
        place, accuracy = (fix.latitude, fix.longitude), fix.accuracy
        accuracy = max(accuracy, BEST_ACCURACY) if 0 < accuracy < math.inf else UNSTATED_ACCURACY
        repeated = place == (self._fix.latitude, self._fix.longitude)  # A driver may repeat its last for ever.
        if math.isfinite(sum(place)) and accuracy <= WORST_ACCURACY and not repeated:
            first, self._datum, self._fix = self._datum is None, self._datum or place, fix
            since_fix = turned(body.velocity, estimate.mean[YAW])[:2] * (body.stamp - fix.stamp)
            metres = east_north(np.array([place]), self._datum)[0] + since_fix
            if not first and estimate.on_gps(metres, accuracy, GPS_LAG * length(body.velocity)):
                self._believed_at = body.stamp
            elif first or self._fixed_at > self._believed_at + GPS_DISBELIEF:
                estimate.start_gps(metres, accuracy)
                self._believed_at = body.stamp
            self._fixed_at = body.stamp
        self._summarize(estimate, fix)

    def _mend_scale(self, estimate: PositionFilter, body: BodyState) -> None:
        """About the aircraft, so that the odometry frame does not step."""
        error, sigma = float(self._mean[SCALE]), math.sqrt(self._covariance[SCALE, SCALE])
        if abs(error) > max(WRONG_SCALE if self._scale == 1 else WRONG_SCALE / 2, 2 * sigma):
            ratio = min(max(self._scale * (1 + error), 1 / MOST_RESCALING), MOST_RESCALING) / self._scale
            self._scale, self._shift = self._scale * ratio, self._shift * ratio + body.position * (1 - ratio)
            estimate.rescale(ratio)

    def _look_around(self, estimate: PositionFilter, perception: Perception) -> None:
        body, self._looked_at = perception.body, self._odometer
        cos, sin = math.cos(self._yaw), math.sin(self._yaw)
        seen = landmarks_of(perception.obstacles, np.array(body.position)) @ np.array([[cos, sin], [-sin, cos]])
        position, variance = self._position(body), float(np.trace(estimate.covariance[POSITION, POSITION]))
        known = self.places.best_near(position, self._odometer)
        matched_variance = known.variance + 2 * MATCH_SIGMA**2 if known else math.inf
        # Without GPS the old map is always followed, since the way home is drawn in it. With GPS, only if far better.
        if known and not (self._has_gps() and matched_variance > variance / 2):
            drifted = SEARCH_GROWTH * (self._odometer - max(known.odometer, self._matched_at))
            window = min(
                max(1 + min(drifted, 3 * math.sqrt(variance + known.variance)), NARROWEST_SEARCH), WIDEST_SEARCH
            )
            shift = shift_between(seen, known.landmarks - position[:2], window)
            if shift is not None:
                estimate.relocate(position[:2] + shift, matched_variance)
                self._matched_at = self._odometer
                return
        self.places.add(position, Keyframe(seen + position[:2], variance, self._odometer))

    def _summarize(self, estimate: PositionFilter, fix: AutopilotFix) -> None:
        self._mean, self._covariance = estimate.mean, estimate.covariance
        self._yaw = wrap(float(self._mean[YAW]))
        if self._datum:
            east, north = (self._mean[EARTH] - self._mean[POSITION]).tolist()
            known, altitude = self._origin[2], fix.altitude - self._z
            altitude = (
                known + 0.02 * (altitude - known) if math.isfinite(known + altitude) else np.fmin(known, altitude)
            )
            self._origin = np.array([*degrees_at(east, north, self._datum), altitude])

    def _position(self, body: BodyState) -> np.ndarray:
        """The filter's, carried on by odometry since its last step."""
        east, north, up = turned(body.position - self._stepped.position, self._yaw).tolist()
        (x, y), (drift_x, drift_y) = self._mean[POSITION].tolist(), self._mean[DRIFT].tolist()
        scale, distance = 1 + float(self._mean[SCALE]), math.hypot(east, north)
        return np.array([x + scale * east + drift_x * distance, y + scale * north + drift_y * distance, self._z + up])

    def _has_gps(self) -> bool:
        return self._body.stamp - self._believed_at <= GPS_OUTAGE

    def _source(self) -> str:
        if self._odometer - self._matched_at <= MATCH_LIFETIME:
            return "places recognised"
        return "GPS" if self._has_gps() else "odometry alone"


def _compass_yaw(body: BodyState, fix: AutopilotFix) -> float:
    """From the odometry frame to east, north and up."""
    return wrap(math.pi / 2 - fix.heading - body.yaw - body.yaw_rate * (fix.stamp - body.stamp))
