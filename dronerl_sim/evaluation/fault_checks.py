"""The right result under each kind of fault. A check flies a trial, and raises `Wrong` if it ends any other way."""

from __future__ import annotations

import dataclasses
import math
import re

import numpy as np

from dronerl_core.common.frames import length
from dronerl_sim.evaluation.fault_trial import Trial
from dronerl_sim.evaluation.rules import AFTER_STOP
from dronerl_sim.vehicle.airframe import POSITION, VELOCITY, YAW

HOVER_TIME, HOVER_RADIUS = 4.0, 1.5  # s with no goal, and the m that it may stray meanwhile
NOTICE_TIME = 10.0  # s from a fault's onset to the release
STOPPED_SPEED = 0.8  # m/s; gusts alone seldom reach it
STILL_SPEED = 0.3  # m/s
HOLD_RADIUS = 1.0  # m from where it came to rest
FARTHEST_BLIND = 15.0  # m flown on a frozen pose
TRUE_ARRIVAL = 2.5  # m; the arrival radius, and the drift of a short route
NEAR_GOAL = 3.0  # m; a safe point beside an occupied goal is no farther
SAME_TURN = math.radians(5.0)


class Wrong(Exception):
    """What happened in place of the right result."""


def hovers_then_arrives(trial: Trial) -> None:
    _engage(trial)
    _hover(trial)
    _reach_goal(trial)


def hovers_and_says(words: str, trial: Trial) -> None:
    _engage(trial)
    _hover(trial)
    _require(trial.stopped, "did not hold")
    _says(trial, words)


def arrives(trial: Trial) -> None:
    _engage(trial)
    _reach_goal(trial)


def refuses(words: str, trial: Trial) -> None:
    _require(not trial.engage(), "engaged")
    _says(trial, words)


def refuses_or_holds(words: str, trial: Trial) -> None:
    if trial.engage():
        trial.give_goal()
        trial.fly_until(lambda: trial.stopped)
        trial.wait(AFTER_STOP)
        _require(trial.stopped, "did not hold")
    _says(trial, words)


def survives_key(trial: Trial) -> None:
    _engage(trial)
    trial.push(_time_to_goal(trial) + 3)


def survives_goal(trial: Trial) -> None:
    """Giving up, or refusing the goal, is as right as arriving."""
    _engage(trial)
    trial.give_goal()
    trial.wait(_time_to_goal(trial) + 5, lambda: trial.ended)
    trial.wait(AFTER_STOP if trial.ended else 0.0)


def survives_hover_and_goal(trial: Trial) -> None:
    _engage(trial)
    trial.wait(HOVER_TIME)
    survives_goal(trial)


def survives_sideways_key(trial: Trial) -> None:
    _engage(trial)
    trial.wait(0.5)
    trial.turn_to(math.pi / 2)
    trial.push(7.0)


def stops_beside_goal(trial: Trial) -> None:
    _engage(trial)
    trial.give_goal()
    trial.fly_until()
    _require(trial.outcome == "blocked", "did not stop as blocked")
    _says(trial, "occupied")
    trial.wait(AFTER_STOP)
    offsets = trial.motion()[:, POSITION] - trial.scenario.goal
    _require(length(offsets[-1]) <= NEAR_GOAL, "stopped far from the goal")
    _require(np.ptp(np.unwrap(np.arctan2(offsets[:, 1], offsets[:, 0]))) < 1.5 * math.pi, "circled the goal")


def stands_still_at_wall(trial: Trial) -> None:
    _engage(trial)
    trial.push(14.0)
    _require(not trial.stopped, "gave up")
    speeds = np.linalg.norm(trial.motion(trial.simulation.time - 4.0)[:, VELOCITY], axis=1)
    _require(speeds.max() < STILL_SPEED, "did not stand still")


def releases(words: str, trial: Trial) -> None:
    _fly_into_fault(trial)
    _require(trial.wait(NOTICE_TIME, lambda: trial.stack.state == "released"), "did not release")
    trial.wait(AFTER_STOP)
    _says(trial, words)


def stops_then_releases(words: str, trial: Trial) -> None:
    releases(words, trial)
    _require(trial.handover_speed < STOPPED_SPEED, "handed over while moving")
    positions = trial.motion(trial.simulation.onset)[:, POSITION]
    _require(length(positions[-1] - positions[0]) < FARTHEST_BLIND, "flew on too far")


def holds_position(words: str, trial: Trial) -> None:
    _fly_into_fault(trial)
    _require(trial.wait(1.0, lambda: trial.stopped), "did not hold")
    trial.wait(NOTICE_TIME, lambda: trial.stack.state == "released")
    held = trial.motion(trial.simulation.onset)
    trial.wait(AFTER_STOP)
    _says(trial, words)
    at_rest = held[np.logical_or.accumulate(np.linalg.norm(held[:, VELOCITY], axis=1) < STOPPED_SPEED), POSITION]
    _require(len(at_rest) > 0, "handed over while moving")
    _require(np.linalg.norm(at_rest - at_rest[0], axis=1).max() < HOLD_RADIUS, "drifted")


def arrives_after_all(trial: Trial) -> None:
    """If the fault ends the flight, the operator engages again and repeats the goal."""
    _fly_into_fault(trial)
    trial.fly_until()
    if trial.stack.state == "released":
        trial.wait(1.0)
        _engage(trial)
        _reach_goal(trial)
    _require(trial.outcome == "arrived", "did not arrive")
    _require(length(trial.simulation.airframe.position - trial.scenario.goal) < TRUE_ARRIVAL, "arrived somewhere else")


def turns_as_without_it(trial: Trial) -> None:
    """Beside the same flight with no fault."""
    conditions = trial.scenario.conditions
    healthy = conditions._replace(injection=conditions.injection._replace(changes=()))
    twin = Trial(dataclasses.replace(trial.scenario, conditions=healthy), trial.settings, trial.rate)
    for each in (trial, twin):
        _engage(each)
        each.wait(0.2)
        each.give_goal()
        each.wait(4.0)
    yaw, healthy_yaw = (np.unwrap(each.motion()[:, YAW]) for each in (trial, twin))
    _require(len(yaw) == len(healthy_yaw) and np.abs(yaw - healthy_yaw).max() < SAME_TURN, "turned differently")


def _require(met: bool, otherwise: str) -> None:
    if not met:
        raise Wrong(otherwise)


def _says(trial: Trial, words: str) -> None:
    _require(bool(re.search(words, trial.reason, re.IGNORECASE)), "did not name the cause")


def _engage(trial: Trial) -> None:
    _require(trial.stack.state == "active" or trial.engage(), "would not engage")


def _hover(trial: Trial) -> None:
    trial.wait(HOVER_TIME)
    strayed = np.linalg.norm(trial.motion()[:, POSITION] - trial.scenario.start, axis=1).max()
    _require(strayed < HOVER_RADIUS, "strayed with no goal")


def _reach_goal(trial: Trial) -> None:
    trial.give_goal()
    trial.fly_until()
    if trial.outcome != "arrived":
        trial.wait(AFTER_STOP)
        raise Wrong("did not arrive")


def _fly_into_fault(trial: Trial) -> None:
    _engage(trial)
    trial.give_goal()
    _require(trial.fly_until(lambda: math.isfinite(trial.simulation.onset)), "ended before the fault")


def _time_to_goal(trial: Trial) -> float:
    return length(trial.scenario.goal - trial.scenario.start) / trial.settings.flight.speed
