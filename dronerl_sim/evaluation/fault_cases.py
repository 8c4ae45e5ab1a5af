"""The fault benchmark's rows: which named faults each flies, where, and with which right result."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Callable, NamedTuple

import numpy as np

from dronerl_core.parameters.presets import PRESETS
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation import fault_checks as checks
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.evaluation.fault_trial import Trial
from dronerl_sim.faults import draw_faulty_scenario
from dronerl_sim.scenarios import Scenario

MOST_COLLISIONS = 2  # in all rows together
SPEED_STREAM = 101


@dataclass(frozen=True)
class FaultyCampaign(Campaign):
    """`dronerl eval`'s flights, each with the same named fault."""

    fault: str = ""

    def scenario(self, number: int) -> Scenario:
        route = None if self.routes is None else self.routes[number % len(self.routes)]
        return draw_faulty_scenario(self.fault, self.world, self.settings, self.conditions, self.seed, number, route)


class FaultCase(NamedTuple):
    fault: str
    check: Callable[[Trial], None]
    world: str = "slalom"  # unless the fault brings its own
    label: str = ""  # tells the cases of one fault apart
    speeds: tuple[float, float] = (1.0, 5.0)
    rate: float = 20.0

    @property
    def name(self) -> str:
        return f"{self.fault}, {self.label}" if self.label else self.fault


def _by_key_and_goal(*faults: str) -> list[FaultCase]:
    ways = {"key": checks.survives_key, "goal": checks.survives_goal}
    return [FaultCase(fault, check, label=label) for fault in faults for label, check in ways.items()]


# What the operator must be shown is a pattern, in which any one of the words will do.
_LENS, _POSE = "lens|cover|blind", "odometry|pose"
_FROZEN = ("frozen-position", "frozen-position-canopy", "frozen-position-no-gps", "frozen-pose-no-gps")

FAULT_ROWS = {
    "lens": [
        *(FaultCase(fault, checks.hovers_then_arrives) for fault in ("leaf", "leaf-touching", "legs-in-view")),
        FaultCase("leaf-at-speed", checks.arrives),
        FaultCase("lens-covered", partial(checks.hovers_and_says, _LENS), "forest-25"),
        FaultCase("lens-covered-touching", partial(checks.hovers_and_says, _LENS), "forest-25"),
        FaultCase("lens-covered-at-speed", partial(checks.stops_then_releases, _LENS), "forest-25"),
    ],
    "depth-units": [
        FaultCase("depth-in-millimetres", partial(checks.refuses_or_holds, "millimetres")),
        FaultCase("depth-in-whole-metres", partial(checks.refuses_or_holds, r"\bmetres|unit")),
        FaultCase("depth-too-large", partial(checks.refuses_or_holds, "scale|unit|times|too large")),
        FaultCase("depth-all-far", partial(checks.refuses_or_holds, "depth|ground")),
    ],
    "blind-start": [
        *_by_key_and_goal("ground-below", "branch-above", "wall-behind"),
        *_by_key_and_goal("ground-2m-below", "branch-2m-above", "wall-2m-behind"),
        FaultCase("low-ceiling", checks.survives_hover_and_goal),
    ],
    "occupied-goal": [FaultCase(fault, checks.stops_beside_goal) for fault in ("goal-in-trunk", "goal-beside-trunk")],
    "brakes": [
        FaultCase("weak-brakes", checks.survives_goal, "forest-25"),
        FaultCase("weak-brakes-at-wall", checks.survives_key),
        FaultCase("weak-brakes-at-wall", checks.survives_key, label="5 m/s", speeds=(5.0, 5.0)),
    ],
    "pose-noise": [FaultCase("pose-noise-at-wall", checks.stands_still_at_wall)],
    "frozen-pose": [
        *(FaultCase(fault, partial(checks.stops_then_releases, _POSE), "forest-25") for fault in _FROZEN),
        *(
            FaultCase(fault, partial(checks.stops_then_releases, _POSE), "forest-25", "under 1 m/s", (0.4, 1.0))
            for fault in ("frozen-position", "frozen-position-no-gps")
        ),
    ],
    "ignored-setpoints": [
        FaultCase("ignored-setpoints", partial(checks.releases, "follow")),
        FaultCase("ignored-setpoints", partial(checks.releases, "follow"), label="1 m/s", speeds=(1.0, 1.0)),
    ],
    "lost-tracking": [FaultCase("lost-tracking", partial(checks.holds_position, "tracking"), "forest-9")],
    "lost-gps": [FaultCase("lost-gps", partial(checks.stops_then_releases, "GPS"), "forest-25")],
    "odometry-reset": [FaultCase("odometry-reset", checks.arrives_after_all)],
    "sideways": [FaultCase("pole-ahead", checks.survives_sideways_key)],
    "yaw-correction": [FaultCase("yaw-correction", checks.turns_as_without_it, rate=30.0)],
    "upside-down": [FaultCase("upside-down-camera", partial(checks.refuses, "upside|roll"))],
    "false-depth": [
        *(FaultCase(fault, checks.arrives) for fault in ("unknown-sky", "specks", "drop", "drop-with-depth")),
        *_by_key_and_goal("textureless-wall"),
    ],
}


@dataclass(frozen=True)
class FaultResult:
    case: str
    airframe: str
    speed: float
    outcome: str  # collided, refused, held, released, blocked, arrived, or still active
    wrong: str  # empty if the right result was met
    reason: str  # as shown to the operator at the end
    least_clearance: float


@dataclass(frozen=True)
class FaultRow:
    """The flights of one row. They take its cases in turn, and each case takes the airframes in turn."""

    name: str
    seed: int = 0
    conditions: str = "field"
    model: str = "navigator"

    def case(self, number: int) -> FaultCase:
        cases = FAULT_ROWS[self.name]
        return cases[number % len(cases)]

    def settings(self, number: int) -> Settings:
        case, (turn, place) = self.case(number), divmod(number, len(FAULT_ROWS[self.name]))
        values = {
            "airframe.name": list(PRESETS)[(turn + place) % len(PRESETS)],
            "flight.speed": np.random.default_rng([self.seed, number, SPEED_STREAM]).uniform(*case.speeds),
            "flight.model": self.model,
            "flight.beyond_training": True,
        }
        return Settings.from_values(values)

    def trial(self, number: int) -> Trial:
        case, settings = self.case(number), self.settings(number)
        scenario = draw_faulty_scenario(case.fault, case.world, settings, self.conditions, self.seed, number)
        return Trial(scenario, settings, case.rate)

    def fly(self, number: int) -> FaultResult:
        case, trial, wrong = self.case(number), self.trial(number), ""
        try:
            case.check(trial)
        except checks.Wrong as error:
            wrong = str(error)
        settings, simulation = trial.settings, trial.simulation
        return FaultResult(
            case=case.name,
            airframe=settings.airframe.name,
            speed=settings.flight.speed,
            outcome=trial.outcome,
            wrong="collided" if simulation.collided else wrong,
            reason=trial.reason,
            least_clearance=simulation.least_clearance,
        )
