"""A mission flown many times in the simulator, through the onboard code and without ROS."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Phase
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.goals import goal_refusal
from dronerl_core.planning.status_line import outcome_of_release
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_sim.evaluation.flight import RATE, FlightResult, Loop
from dronerl_sim.evaluation.rules import ARRIVED, COLLIDED, LONGEST_WAIT, STOPPED, TIMED_OUT
from dronerl_sim.scenarios import Scenario, draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.interface import World
from dronerl_tools.missions import check, items
from dronerl_tools.missions.frame import Anchor
from dronerl_tools.missions.itinerary import Itinerary
from dronerl_tools.missions.placing import Site, checked_route
from dronerl_tools.missions.route import Route, assumed_anchor, route_of
from dronerl_tools.missions.tally import Tally

HOVER_HEIGHT = 3.0  # m, of a start that the plan does not give
SETTLING = 2.0  # s for the map to begin
PATIENCE, SPARE_TIME = 4.0, 120.0  # times the least duration, and s more


class Rehearsed(NamedTuple):
    flight: FlightResult
    missed: list[tuple[int, float]]  # items' numbers, and by how many metres
    triggers: int = 0


@dataclass(frozen=True)
class Rehearsal:
    """Flight number n is the same on any machine. It starts on the ground if the plan takes off, or else hovering."""

    itinerary: Itinerary
    world: World | str  # or a generated one's name, which is then grown towards the farthest waypoint
    start: np.ndarray  # x and y in the simulator's frame
    settings: Settings
    conditions: str = "field"
    seed: int = 0
    rate: float = RATE

    @property
    def takes_off(self) -> bool:
        return isinstance(self.itinerary.moves[0], items.TakeOff)

    def planned(self) -> Route:
        """As `mission --check` lays it out, about the start. Refuses what that would."""
        anchor = assumed_anchor(self.itinerary, None)
        fence = shape_about([*anchor.position, math.pi / 2], self.settings.fence)
        route = route_of(self.itinerary, anchor, fence, self.settings)
        check.refuse_unflyable(route, fence, self.settings)
        return route

    def scenario(self, number: int) -> Scenario:
        route, world = self.planned(), self.world
        height = HOVER_HEIGHT if self.takes_off or not route.start[2] else route.start[2]
        if isinstance(world, str):
            offsets = route.corners - route.start
            start = np.append(self.start, height)
            ends = np.array([start, start + max(offsets, key=lambda offset: math.hypot(*offset[:2])) * (1, 1, 0)])
        else:
            start = np.append(self.start, world.ground_height(*self.start.tolist()) + height)
            ends = world.coordinates.to_file([start, start])
        return draw_scenario(world, self.settings.airframe, self.conditions, self.seed, number, ends)

    def fly(self, number: int, watch: Callable[[Loop], None] = lambda _: None) -> Rehearsed:
        """`watch` is called after every cycle."""
        simulation = Simulation(self.scenario(number), self.settings.camera, 0.0, on_ground=self.takes_off)
        return RehearsedFlight(Loop(simulation, self.settings, rate=self.rate), watch).fly(self.itinerary)


class RehearsedFlight:
    """Does what the operator and `dronerl mission` would, and keeps the true path."""

    def __init__(self, loop: Loop, watch: Callable[[Loop], None]) -> None:
        self._loop, self._watch = loop, watch
        self._path: list[tuple[float, ...]] = []
        self._triggers = 0

    def fly(self, itinerary: Itinerary) -> Rehearsed:
        simulation, speed = self._loop.simulation, self._loop.stack.settings.flight.speed
        missed: list[tuple[int, float]] = []
        try:
            self._take_control()
            route = self._placed(itinerary)
            tally = Tally(route)
            outcome, reason = self._follow(route, tally)
            missed, length = tally.missed(), route.length
        except InputError as refusal:
            outcome, reason, length = STOPPED, str(refusal), math.nan
        outcome, path = COLLIDED if simulation.collided else outcome, np.array(self._path)
        flight = FlightResult(outcome, simulation.time, path, simulation.least_clearance, length, speed, reason)
        return Rehearsed(flight, missed, self._triggers)

    def _cycle(self) -> None:
        loop = self._loop
        loop.cycle()
        self._path.append((loop.simulation.time, *loop.simulation.airframe.position.tolist()))
        self._triggers = loop.onboard.mission.trigger.number if loop.onboard.mission.trigger else self._triggers
        self._watch(loop)

    def _take_control(self) -> None:
        loop, supervisor = self._loop, self._loop.onboard.supervisor
        ask = supervisor.take_off if loop.dji.manoeuvres.resting else supervisor.engage
        while loop.simulation.time < SETTLING or (refusals := ask(loop.simulation.time)):
            if loop.simulation.time > SETTLING + LONGEST_WAIT:
                raise InputError("; ".join(refusals))
            self._cycle()
        while not (loop.onboard.perception and loop.onboard.perception.engagement and supervisor.map_fence.zones):
            if loop.stack.state == "released":
                raise InputError(loop.stack.summary)
            self._cycle()

    def _placed(self, itinerary: Itinerary) -> Route:
        supervisor, seen = self._loop.onboard.supervisor, self._loop.onboard.perception
        assert seen
        anchor = Anchor.of(seen.body, seen.localization, seen.autopilot.height)
        route = checked_route(itinerary, Site(anchor, supervisor.map_fence, self._loop.stack.settings))
        if refusals := supervisor.narrow_fence(route.zones) if route.zones else []:
            raise InputError("; ".join(refusals))
        return route

    def _follow(self, route: Route, tally: Tally) -> tuple[str, str]:
        """The outcome, and the reason for it."""
        loop, mission, supervisor = self._loop, self._loop.onboard.mission, self._loop.onboard.supervisor
        deadline = PATIENCE * check.least_duration(route, loop.stack.settings.flight.speed) + SPARE_TIME
        for stretch in route.stretches():
            waypoints, first = route.waypoints(stretch), tally.passed
            if refusal := goal_refusal(waypoints, 0, supervisor.status(loop.simulation.time), loop.onboard.perception):
                return STOPPED, refusal
            mission.start(waypoints, supervisor.engagement)
            while mission.progress.phase is Phase.FLYING and supervisor.engagement and not mission.progress.returning:
                if loop.simulation.collided or loop.simulation.time > deadline:
                    return TIMED_OUT, ""
                self._cycle()
                seen, progress = loop.onboard.perception, mission.progress
                if seen and not progress.returning:
                    tally.update(progress, seen.localization.to_map(seen.body.position, route.datum), first)
            if not supervisor.engagement:
                outcome, reason = outcome_of_release(supervisor.status(loop.simulation.time))
                if outcome != "arrived":
                    return STOPPED, reason
            elif mission.progress.phase is not Phase.ARRIVED:
                return STOPPED, mission.progress.reason or f"it turned home {mission.progress.returning}"
            tally.pass_up_to(first + len(stretch))
        return ARRIVED, ""
