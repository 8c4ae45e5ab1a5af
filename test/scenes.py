"""Small made-up worlds, and an aircraft engaged in them."""

import numpy as np

from dronerl_core.parameters.settings import Settings
from dronerl_sim.flight import Loop
from dronerl_sim.geometry import trunks, world_of
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation

START = (0.0, 0.0, 3.0)


def settings_for(airframe="small", **flight):
    return Settings.from_values(
        {"airframe.name": airframe, **{f"flight.{name}": value for name, value in flight.items()}}
    )


def stand(*rows):
    """Of trunks, each x, y and radius."""
    return world_of(trunks(*np.array(rows, float).reshape(-1, 3).T))


def walled(*walls):
    """Each is x, y, and half its size in x and in y."""
    return world_of(np.empty(0), np.array([(x, y, 15, half_x, half_y, 15, 0) for x, y, half_x, half_y in walls]))


def scenario_in(world, settings, goal=(20.0, 0.0, 3.0), conditions="field", seed=0):
    return draw_scenario(world, settings.airframe, conditions, seed, route=(START, goal))


def engaged(world, settings, conditions="field", seed=0, policy=None, rate=20.0):
    """Facing along x."""
    loop = Loop(
        Simulation(scenario_in(world, settings, conditions=conditions, seed=seed), heading=0.0), settings, policy, rate
    )
    assert loop.engage() == ""
    return loop


def run(loop, seconds):
    end = loop.simulation.time + seconds
    while loop.simulation.time < end:
        loop.cycle()
