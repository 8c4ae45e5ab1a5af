"""Where the odometry frame lies in the map, by compass, GPS, height and the places recognised."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length, turned, wrap
from dronerl_core.common.geodesy import degrees_at
from dronerl_core.common.localization import NOT_LOCALIZED, NOWHERE, AutopilotFix, Localization
from dronerl_core.common.messages import BodyState, Perception
from dronerl_core.estimation.fusion import DRIFT, EARTH, POSITION, SCALE, YAW, PositionFilter
from dronerl_core.estimation.gps_feed import GpsFeed
from dronerl_core.estimation.places import (
    BEHIND_FACE,
    MATCH_SIGMA,
    SPACING,
    Keyframe,
    Places,
    landmarks_of,
    shift_between,
)

PERIOD = 0.5  # s between the filter's steps
OLDEST_FIX = 0.5  # s from the odometry that it is paired with
OUTAGE, LONGEST_OUTAGE = 1.0, 60.0  # s without a tracked frame; a longer gap may be a step of the clock
PILOTED_SPEED, HOLDING_SPEED = 2.0, 0.3  # m/s at which it may move meanwhile
COMPASS_DISBELIEF = 2.0  # s of readings that cannot be believed, after which the earlier ones were the wrong ones
HEIGHT_LENGTH, HEIGHT_CLIMB = 50.0, 5.0  # m of flight or of climb, over which the autopilot's height takes over
HEIGHT_STEP = 2.0  # m against odometry at once, which is the autopilot choosing a new zero
NARROWEST_SEARCH, WIDEST_SEARCH, SEARCH_GROWTH = 3.0, 10.0, 0.08  # m, and m for each metre since the last match
WRONG_SCALE = 0.1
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
        self._gps, self._places = GpsFeed(), Places()
        self._origin = self._home = NOWHERE
        self._engaged, self._landings = False, 0
        self._height_of_zero, self._height_error = math.nan, 0.0
        self._odometer = self._looked_at = 0.0  # m flown, like the next
        self._matched_at, self._slipped = -math.inf, 0.0  # and the sigma of what outages have hidden since
        self._scale, self._shift = 1.0, np.zeros(3)
        shift_between(landmarks_of(np.zeros((1, 3), np.float32), np.zeros(3)), np.zeros((1, 2)), NARROWEST_SEARCH)

    def update(self, perception: Perception, fix: AutopilotFix) -> Localization:
        body = perception.body
        if not abs(fix.stamp - body.stamp) <= OLDEST_FIX:
            fix = AutopilotFix(landings=fix.landings)
        if self._filter is None:
            if not (body.tracking and math.isfinite(fix.heading)):
                return NOT_LOCALIZED
            self._filter = PositionFilter(_compass_yaw(body, fix))
            self._since = self._compass_at = body.stamp
            self._z = fix.height if math.isfinite(fix.height) else 0.0
            self._stepped = self._body = body
            self._measure(self._filter, body, fix)
            self._place_origin(fix)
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
        body, last, held = perception.body, self._body, self._engaged and bool(perception.engagement)
        self._body, self._engaged = body, bool(perception.engagement)
        if not held and (self._shadow or fix.landings != self._landings):
            self._home, self._landings = NOWHERE, fix.landings
        broken = body.resets != last.resets or not 0 <= body.stamp - last.stamp <= OUTAGE
        comes_home = self._engaged and not self._has_home()
        if not (broken or comes_home or body.stamp - self._stepped.stamp >= PERIOD - 1e-6):
            return
        if broken:
            self._bridge_gap(estimate, last, body, fix, held)
        self._advance(estimate, body)
        self._follow_height(body, fix, broken)
        self._stepped = body
        self._measure(estimate, body, fix)
        self._mend_scale(estimate, body)
        if comes_home:
            estimate.relocate(estimate.mean[POSITION], 0.0)
            self._home, self._places = self._position(body), Places()
            self._looked_at, self._matched_at, self._slipped = -math.inf, -math.inf, 0.0
        if self._has_home() and self._odometer >= self._looked_at + SPACING:
            self._look_around(estimate, perception)
        self._summarize(estimate)
        self._place_origin(fix)

    def _advance(self, estimate: PositionFilter, body: BodyState) -> None:
        step = body.position - self._stepped.position
        estimate.predict(step[:2], min(max(body.stamp - self._stepped.stamp, 1e-3), PERIOD + OUTAGE))
        self._odometer, self._z = self._odometer + length(step), self._z + step[2]

    def _follow_height(self, body: BodyState, fix: AutopilotFix, broken: bool) -> None:
        """Odometry drifts with movement and a barometer with time: a hover trusts the one, and a flight the other."""
        height = fix.height + body.velocity[2] * (body.stamp - fix.stamp)
        if not math.isfinite(height):
            return
        error, step = height - self._height_of_zero - self._z, body.position - self._stepped.position
        if not (self._has_home() and math.isfinite(error)):
            self._height_of_zero, error = height - self._z, 0.0
        elif abs(error - self._height_error) > HEIGHT_STEP and not broken:
            self._height_of_zero, error = height - self._z - self._height_error, self._height_error
        share = 1.0 if broken else min(length(step[:2]) / HEIGHT_LENGTH + abs(step[2]) / HEIGHT_CLIMB, 1.0)
        self._z, self._height_error = self._z + error * share, error * (1 - share)

    def _bridge_gap(
        self, estimate: PositionFilter, last: BodyState, body: BodyState, fix: AutopilotFix, held: bool
    ) -> None:
        """Odometry may have missed some of the movement between `last` and `body`, or all of it if it was reset."""
        gap, yaw = min(abs(body.stamp - last.stamp), LONGEST_OUTAGE), float(estimate.mean[YAW])
        sigma, coasted = gap * (HOLDING_SPEED if held else max(PILOTED_SPEED, length(last.velocity))), np.zeros(3)
        if body.resets != last.resets:
            self._advance(estimate, last)
            coasted, yaw = turned(last.velocity, yaw) * min(gap, 0.5), yaw + last.yaw - body.yaw
            self._stepped = body
        estimate.displace(coasted[:2], sigma + length(coasted))
        estimate.realign(_compass_yaw(body, fix) if math.isfinite(fix.heading) else yaw)
        self._slipped += sigma + length(coasted)

    def _measure(self, estimate: PositionFilter, body: BodyState, fix: AutopilotFix) -> None:
        if not math.isfinite(fix.heading) or estimate.on_compass(_compass_yaw(body, fix)):
            self._compass_at = body.stamp
        elif not self._engaged and abs(body.stamp - self._compass_at) >= COMPASS_DISBELIEF:
            estimate.realign(_compass_yaw(body, fix))
        self._gps.feed(estimate, body, fix, self._engaged)
        self._summarize(estimate)

    def _mend_scale(self, estimate: PositionFilter, body: BodyState) -> None:
        """About the aircraft, so that the odometry frame does not step."""
        error, sigma = float(self._mean[SCALE]), math.sqrt(self._covariance[SCALE, SCALE])
        if abs(error) > max(WRONG_SCALE if self._scale == 1 else WRONG_SCALE / 2, 2 * sigma):
            ratio = 1 + error
            self._scale, self._shift = self._scale * ratio, self._shift * ratio + body.position * (1 - ratio)
            estimate.rescale(ratio)

    def _look_around(self, estimate: PositionFilter, perception: Perception) -> None:
        body, self._looked_at = perception.body, self._odometer
        cos, sin = math.cos(self._yaw), math.sin(self._yaw)
        seen = landmarks_of(perception.obstacles, np.array(body.position)) @ np.array([[cos, sin], [-sin, cos]])
        position, variance = self._position(body), float(np.trace(estimate.covariance[POSITION, POSITION]))
        seen += BEHIND_FACE * turned(body.rotation[:, 0], self._yaw)[:2]
        for known in self._places.best_near(position, self._odometer):
            matched_variance = known.variance + 2 * MATCH_SIGMA**2
            # Without GPS the old map is always followed, since the way home is drawn in it. With GPS, if far better.
            if self._has_gps() and matched_variance > variance / 2:
                break
            drifted = SEARCH_GROWTH * (self._odometer - max(known.odometer, self._matched_at)) + 3 * self._slipped
            window = min(
                max(1 + min(drifted, 3 * math.sqrt(variance + known.variance)), NARROWEST_SEARCH), WIDEST_SEARCH
            )
            shift = shift_between(seen, known.landmarks - position[:2], window)
            if shift is not None:
                estimate.relocate(position[:2] + shift, matched_variance)
                self._matched_at, self._slipped = self._odometer, 0.0
                return
        self._places.add(position, Keyframe(seen + position[:2], variance, self._odometer))

    def _summarize(self, estimate: PositionFilter) -> None:
        self._mean, self._covariance = estimate.mean, estimate.covariance
        self._yaw = wrap(float(self._mean[YAW]))

    def _place_origin(self, fix: AutopilotFix) -> None:
        if self._gps.datum:
            east, north = (self._mean[EARTH] - self._mean[POSITION]).tolist()
            altitude, measured = self._origin[2], fix.altitude - self._z
            if math.isfinite(measured):
                altitude = altitude + 0.04 * (measured - altitude) if math.isfinite(altitude) else measured
            self._origin = np.array([*degrees_at(east, north, self._gps.datum), altitude])

    def _position(self, body: BodyState) -> np.ndarray:
        """The filter's, carried on by odometry since its last step."""
        east, north, up = turned(body.position - self._stepped.position, self._yaw).tolist()
        (x, y), (drift_x, drift_y) = self._mean[POSITION].tolist(), self._mean[DRIFT].tolist()
        scale, distance = 1 + float(self._mean[SCALE]), math.hypot(east, north)
        return np.array([x + scale * east + drift_x * distance, y + scale * north + drift_y * distance, self._z + up])

    def _has_home(self) -> bool:
        return math.isfinite(self._home[0])

    def _has_gps(self) -> bool:
        return self._gps.is_believed(self._body.stamp)

    def _source(self) -> str:
        if self._odometer - self._matched_at <= MATCH_LIFETIME:
            return "places recognised"
        return "GPS" if self._has_gps() else "odometry alone"


def _compass_yaw(body: BodyState, fix: AutopilotFix) -> float:
    """From the odometry frame to east, north and up."""
    return wrap(math.pi / 2 - fix.heading - body.yaw - body.yaw_rate * (fix.stamp - body.stamp))
