"""Coming down: only where the aircraft took off, or on ground that it has seen to be level and clear."""

from __future__ import annotations

import dataclasses
import math
from typing import Iterator

import numpy as np

from dronerl_core.common.frames import length, turned
from dronerl_core.common.messages import Perception, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.moves import Aim, Blocked, Moves
from dronerl_core.planning.take_off_place import TakeOffPlace
from dronerl_core.planning.terrain import LANDING_ROOM, Site, judge_site, nearest_tall
from dronerl_core.planning.travel import Terms
from dronerl_core.safety.manoeuvres import APPROACHED, is_approached

APPROACH_HEIGHT = 2.5  # m above the ground, to which it descends under the guard
HIGHEST_START = 4.0  # m, from which the autopilot may take it straight down
SAME_PLACE, OVER_IT, CENTRED = 3.0, 1.2, 0.3  # m: meant as the take-off place; above a spot; and ready to descend
LOOKS = (0.0, math.pi)  # rad from the nose: the ways in which it flies out, to look back at the spot
LOOK_SPEED, LOOK_SLACK = 1.5, 3.0  # m/s; and m more than brings the spot into view, in which to turn
COMMITTED_HEIGHT = 1.2  # m; any lower, the camera is not to be trusted and stopping is no safer than landing
MOST_DRIFT = LANDING_ROOM + 0.3  # m
TALL_ROOM = MOST_DRIFT + 0.5  # m beside the airframe; it drifts on a little after it is stopped
LONGEST_WAIT = 20.0  # s
ANYWHERE = Terms(None, math.inf)


class Landing:
    """Takes every perception, keeps the take-off place, and gives the generator that lands or raises `Blocked`."""

    def __init__(self, settings: Settings, moves: Moves) -> None:
        self._settings, self._moves = settings, moves
        self._take_off_place = TakeOffPlace()

    def observe(self, perception: Perception) -> None:
        self._take_off_place.observe(perception)

    def steps(self, asked: np.ndarray) -> Iterator[Aim]:
        """`asked` is in the odometry frame. It ends only by being blocked: touchdown ends the engagement."""
        moves = self._moves
        moves.doing = "coming in to land"
        moves.travel.terrain.forget()
        stood = self._take_off_place.in_odometry(moves.seen)
        place = stood if stood is not None and math.dist(stood[:2], asked[:2]) <= SAME_PLACE else asked
        spot = Waypoint.in_map(place, moves.seen.localization, LOOK_SPEED)
        yaw = moves.seen.body.yaw
        for look in (None, *LOOKS * self._settings.guarded):
            if look is not None:
                moves.doing = "looking at the ground to land on"
                out = spot.in_odometry(moves.seen.localization) + turned(np.array([self._sight(), 0, 0]), yaw + look)
                yield from moves.leg(
                    self._low_over(Waypoint.in_map(out, moves.seen.localization, LOOK_SPEED)), ANYWHERE
                )
            yield from self._approach(spot)
            site = self._site()
            if site.fault or moves.seen.body.position[2] - site.z <= HIGHEST_START:
                break
        yield from self._wait_for_movers()
        if refusal := self._refusal(site := self._site()):
            raise Blocked(f"it will not land here: {refusal}")
        yield from self._descend(site.z)

    def _approach(self, spot: Waypoint) -> Iterator[Aim]:
        moves = self._moves
        ending = yield from moves.arrive(self._low_over(spot), ANYWHERE)
        reached, wanted = moves.here(ending.aim).position, spot.in_odometry(moves.seen.localization)
        if math.dist(reached[:2], wanted[:2]) > OVER_IT:
            raise Blocked(f"it will not land here, since it cannot get over the spot: {ending.reason}", reached)
        yield from moves.stay(moves.here(reached), within=CENTRED)

    def _wait_for_movers(self) -> Iterator[Aim]:
        """The guard may step aside meanwhile."""
        moves = self._moves
        over, began = moves.here(), moves.now
        while is_approached(moves.seen, self._settings) and moves.now - began < LONGEST_WAIT:
            moves.doing = "waiting for the ground to clear"
            yield from moves.stay(over, 1.0, within=CENTRED)

    def _low_over(self, place: Waypoint) -> Waypoint:
        """It keeps a height that is low enough already, since a forward camera makes a descent slow."""
        seen = self._moves.seen
        ground = self._moves.travel.terrain.height_at(place.in_odometry(seen.localization), seen)
        height = float(seen.body.position[2]) - ground
        height = height if COMMITTED_HEIGHT <= height <= APPROACH_HEIGHT + 0.7 else APPROACH_HEIGHT
        return dataclasses.replace(place, position=np.append(place.position[:2], height), above_terrain=True)

    def _sight(self) -> float:
        """The distance from which the whole spot is in view."""
        camera = self._settings.camera
        lowest = max(math.radians(camera.view_down) / 2 + camera.pitch, 0.2)
        return APPROACH_HEIGHT / math.tan(lowest) + self._settings.airframe.radius + LANDING_ROOM + LOOK_SLACK

    def _site(self) -> Site:
        """Beneath the aircraft. It has a z only if it was seen, or stood on."""
        seen = self._moves.seen
        position, stood = seen.body.position, self._take_off_place.in_odometry(seen)
        stood_at = float(stood[2]) if stood is not None and math.dist(stood[:2], position[:2]) <= OVER_IT else math.nan
        return judge_site(seen.obstacles, position, self._settings.airframe.radius, stood_at)

    def _refusal(self, site: Site) -> str:
        seen = self._moves.seen
        height = float(seen.body.position[2]) - site.z
        if is_approached(seen, self._settings):
            return APPROACHED
        if site.fault:
            return site.fault
        if math.isnan(height):
            return "it could not see the ground from low enough, and this is not known to be where it took off"
        if height > HIGHEST_START:
            return f"it could get no lower than {height:.1f} m above the ground; fence.floor may be in the way"
        away = nearest_tall(seen.obstacles, seen.body.position, site.z)
        if away < self._settings.airframe.radius + TALL_ROOM:
            return f"something stands {away:.1f} m away, and a gust could carry it there"
        return ""

    def _descend(self, ground: float) -> Iterator[Aim]:
        moves = self._moves
        moves.doing, start, resets = "landing", moves.here(), moves.seen.body.resets
        watching = True
        while True:
            body = moves.seen.body
            watching = watching and body.resets == resets and body.position[2] - ground > COMMITTED_HEIGHT
            if watching and body.tracking and (drift := length((body.position - start.position)[:2])) > MOST_DRIFT:
                raise Blocked(f"it drifted {drift:.1f} m from the spot while landing")
            if watching and is_approached(moves.seen, self._settings):
                raise Blocked(f"it stopped landing: {APPROACHED}")
            yield Aim(start.position, True, start.yaw, land=True)
