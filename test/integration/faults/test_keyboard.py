"""The keyboard and the terminal, on the fake clock."""

import math

import numpy as np
import pytest
from integration.faults.rig import Rig

from dronerl_core.safety.messages import OperatorInput, State

pytestmark = pytest.mark.faults


class Keyboard:
    def __init__(self, rig):
        self.rig, self.velocity, self.yaw_rate, self.sequence = rig, (0, 0, 0), 0.0, 0
        rig.each_tick = self.report

    def report(self, leaving=False):
        self.sequence += 1
        keys = OperatorInput(
            self.sequence, self.rig.now, 400, np.array(self.velocity, float), self.yaw_rate, True, leaving
        )
        self.rig.supervisor.on_operator(keys, self.rig.now)


def test_the_keyboard_steers_a_hover_and_the_aircraft_stays_where_it_is_left():
    rig = Rig(conditions="clean", heading=0.0).engage()
    rig.hover, rig.velocity = True, (-1.0, 0, 0)  # the mission, pulling back to its hover point
    keyboard, start = Keyboard(rig), rig.airframe.position.copy()
    keyboard.velocity = (1, 0, 0.5)
    rig.run(3.0)
    keyboard.velocity = (0, 0, 0)
    rig.run(6.0)
    assert rig.airframe.position - start == pytest.approx((3, 0, 1.5), abs=0.25) and rig.speed < 0.05


def test_the_keyboard_cannot_steer_against_a_goal():
    rig = Rig().cruise()
    Keyboard(rig).velocity = (0, 0, 1)
    rig.run(0.5)
    assert rig.safe.velocity[2] == 0 and "keys are ignored" in rig.status.limit


@pytest.mark.parametrize("velocity", [(math.nan, 0, 0), (1, 0)])
def test_malformed_keys_are_ignored(velocity):
    rig = Rig().engage()
    rig.hover, Keyboard(rig).velocity = True, velocity
    rig.run(0.5)
    assert rig.dji.authority and not any(rig.log[-1].joystick)


def test_a_key_from_a_terminal_that_froze_lapses_long_before_the_terminal_is_given_up():
    rig = Rig().engage()
    rig.hover, Keyboard(rig).velocity = True, (1, 0, 0)
    rig.run(2.0)
    rig.each_tick = lambda: None
    rig.run(0.35)
    assert not any(rig.log[-1].joystick)
    rig.run(4.0)
    assert not rig.dji.authority
    rig.engage().run(2.0)
    assert rig.supervisor.state is State.ACTIVE, "the lost terminal has no bearing on the next engagement"


def test_a_terminal_that_leaves_in_good_order_does_not_stop_the_flight():
    rig = Rig().cruise()
    keyboard = Keyboard(rig)
    rig.run(0.5)
    keyboard.report(leaving=True)
    rig.each_tick = lambda: None
    rig.run(2.0)
    assert State.HOLD not in rig.states


def test_a_turn_key_turns_until_its_terminal_leaves():
    rig = Rig().engage()
    rig.hover, keyboard = True, Keyboard(rig)
    keyboard.yaw_rate = 0.4
    rig.step()
    assert rig.safe.yaw_rate == 0.4
    keyboard.report(leaving=True)
    rig.each_tick = lambda: None
    rig.step()
    assert rig.safe.yaw_rate == 0


@pytest.mark.parametrize("alive", [False, True])
def test_only_a_terminal_that_still_reports_belongs_to_the_next_engagement(alive):
    rig = Rig().engage()
    Keyboard(rig)
    rig.run(0.5)
    rig.supervisor.release(rig.now)
    if not alive:
        rig.each_tick = lambda: None
    rig.run(0.3)
    assert rig.request() == []
    rig.run(0.3)
    rig.each_tick = lambda: None
    rig.run(2.0)
    assert rig.supervisor.state is (State.HOLD if alive else State.ACTIVE)
