"""Depth memory, mission, policy and supervisor, given the recorded inputs in the recorded order.

Each stage takes the replayed output of the one before it, but the aircraft moves as it did on the day.
"""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from typing import Any, Callable, Iterator

import numpy as np

from dronerl_core.common.frames import turned
from dronerl_core.common.messages import Command, Horizon, Perception, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.pipeline import Pipeline
from dronerl_core.safety.guard.guard import Guard
from dronerl_core.safety.journal import Call, apply
from dronerl_core.safety.messages import SafeCommand
from dronerl_core.safety.supervisor import Supervisor
from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.replay.comparison import Comparison
from dronerl_tools.replay.sensor_check import SensorCheck

VELOCITY = ("forward", "left", "up", "yaw_rate")
KEPT_FRAMES = 60  # the supervisor names a perception or a command that is at most a few old
RAGGED_END = 1.0  # s; when a recording stops, its topics do not all stop at once


class Rerun:
    """Making one loads the model and the compiled code; `run` does the work, once."""

    def __init__(self, flight: RecordedFlight, settings: Settings) -> None:
        self.pipeline = Pipeline(settings)
        self.sensors = SensorCheck(flight, settings)
        self.horizons = Comparison("mission", ("x", "y", "z", "speed"))
        self.commands = Comparison("policy", VELOCITY)
        self.safe_commands = Comparison("supervisor", (*VELOCITY, "state"))
        self.notes: list[str] = []
        self._flight = flight
        self._supervisor = Supervisor(settings, flight.journals[0].sender if flight.journals else 0)
        self._supervisor.warm_up()
        # Sequence numbers begin again after a restart, and would name two things each.
        self._end = min((gap.end for gap in flight.gaps if gap.restart), default=math.inf)
        if self._end < math.inf:
            self.notes.append(f"A node restarted at {self._end - flight.start:.1f} s; the replay ends there")
        self._stream = (seen for seen in flight.perceptions(self.pipeline.depth) if seen.time < self._end)
        self._events = deque(event for event in flight.mission_events if event.time < self._end)
        self._recorded_horizons = flight.horizons.finder("perception_sequence", self._end)
        self._recorded_commands = flight.commands.finder("perception_sequence", self._end)
        self._perceptions: deque[Perception] = deque(maxlen=KEPT_FRAMES)
        self._commands: deque[Command] = deque(maxlen=KEPT_FRAMES)

    def run(self) -> list[Comparison]:
        self._run_supervisor()
        while self._step_pipeline():
            pass
        return [self.horizons, self.commands, self.safe_commands]

    def _step_pipeline(self) -> bool:
        seen = next(self._stream, None)
        if seen is None:
            return False
        self._perceptions.append(seen)
        self.sensors.on_perception(seen)
        was_horizon, was_command = self._recorded_horizons(seen.sequence), self._recorded_commands(seen.sequence)
        while self._events and was_horizon and self._events[0].next_horizon <= was_horizon.sequence:
            event = self._events.popleft()
            self.pipeline.on_mission_event(event)
        horizon, command = self.pipeline.decide(seen, was_horizon.time if was_horizon else seen.time)
        if was_horizon:
            self.horizons.add(horizon.time, _aim(was_horizon), _aim(horizon))
        if was_command:
            self.commands.add(was_command.time, _motion(was_command), _motion(command))
            as_named = dataclasses.replace(command, sequence=was_command.sequence, sender=was_command.sender)
            self._commands.append(dataclasses.replace(as_named, time=was_command.time))
        return True

    def _perception(self, sequence: int) -> Perception | None:
        while (not self._perceptions or self._perceptions[-1].sequence < sequence) and self._step_pipeline():
            pass
        return next((seen for seen in reversed(self._perceptions) if seen.sequence == sequence), None)

    def _run_supervisor(self) -> None:
        flight = self._flight
        find_safe = flight.safe_commands.finder("sequence", self._end)
        find_command = flight.commands.finder("sequence", self._end)

        def command(sequence: int) -> Command | None:
            if was_command := find_command(sequence):
                self._perception(was_command.perception_sequence)
            return next((each for each in reversed(self._commands) if each.sequence == sequence), None)

        look_up: dict[Call, Callable[[int], Any]] = {
            Call.PERCEPTION: self._perception,
            Call.COMMAND: command,
            Call.AIRCRAFT: flight.aircraft.finder("sequence", self._end),
        }
        for expected, journal in enumerate(flight.journals, 1):
            for kind, now, key, subject in journal.entries():
                if kind in look_up:
                    subject = look_up[kind](int(key))
                if journal.sequence != expected or now >= self._end or (kind in look_up and subject is None):
                    if now < min(self._end, flight.journals[-1].times[-1] - RAGGED_END):
                        self.notes.append(f"The supervisor's replay ends at {now - flight.start:.1f} s, at a gap")
                    return
                result = apply(self._supervisor, kind, now, key, subject)
            if was_safe := find_safe(journal.sequence):
                self.safe_commands.add(result.time, _decision(was_safe), _decision(result))


def fly_along(
    flight: RecordedFlight, settings: Settings, goal: np.ndarray, sensors: SensorCheck
) -> Iterator[tuple[Command, np.ndarray, str]]:
    """For another stack's bag: each command towards `goal`, with what the guard leaves of it and why."""
    pipeline, guard = Pipeline(settings), Guard(settings)
    pipeline.mission.start([Waypoint(goal)], 1)
    before = -math.inf
    for seen in flight.perceptions(pipeline.depth, engagement=1):
        sensors.on_perception(seen)
        _, command = pipeline.decide(seen, seen.time)
        period, before = min(seen.time - before, 1 / settings.safety.min_depth_rate), seen.time
        desired = turned(command.velocity, seen.body.yaw)
        verdict = guard.limit(desired, seen.body, seen, np.zeros((0, 4)), seen.time, period)
        yield command, turned(verdict.velocity, -seen.body.yaw), verdict.reason


def _aim(horizon: Horizon) -> list[float]:
    return [*horizon.position.tolist(), horizon.speed]


def _motion(command: Command | SafeCommand) -> list[float]:
    return [*command.velocity.tolist(), command.yaw_rate]


def _decision(command: SafeCommand) -> list[float]:
    return [*_motion(command), float(command.state)]
