"""Small made-up worlds, and an aircraft engaged in them."""

import dataclasses
from pathlib import Path

import numpy as np

from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.observation import RAYS, STATE, observe, vehicle_parameters
from dronerl_sim.evaluation.flight import Loop
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.moving import BOX, ROUND, KeyframedMovers
from dronerl_sim.world.primitives import trunks, world_of

NO_HEIGHT_BAND = CONDITIONS["field"]._replace(free_flight=True)
START = (0.0, 0.0, 3.0)
SLOW_NAVIGATOR = Path(__file__).parents[1] / "recorded/0.2.0/navigator.onnx"  # trained to 7 m/s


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


def observed(points=(), goal=(15.0, 0.0, 0.0), yaw=0.0, velocity=(0.0, 0.0, 0.0), speed=2.0, airframe="m300"):
    """The navigator's rays and state at the origin, as a batch of one."""
    rays, state = np.empty((1, RAYS), np.float32), np.empty((1, len(STATE)), np.float32)
    motion, points = np.array([0, 0, 0, *velocity, yaw, 0.0]), np.array(points, np.float32).reshape(-1, 3)
    observe(points, motion, np.array(goal, float), speed, vehicle_parameters(settings_for(airframe)), rays[0], state[0])
    return rays, state


def scenario_in(world, settings, goal=(20.0, 0.0, 3.0), conditions="field", seed=0):
    return draw_scenario(world, settings.airframe, conditions, seed, route=(START, goal))


def engaged(world, settings, conditions="field", seed=0, policy=None, rate=20.0):
    """Facing along x."""
    loop = Loop(
        Simulation(scenario_in(world, settings, conditions=conditions, seed=seed), heading=0.0), settings, policy, rate
    )
    assert loop.engage() == ""
    return loop


def engaged_among(movers, world, settings, conditions="field", seed=0, start=(0.0, 0.0, 1.5), goal=(30.0, 0.0, 1.5)):
    """Facing along x. Each mover is half its length, width and height, and then rows of t, x, y, z for its centre."""
    shapes = np.array([[*half, 0.0, BOX if half[0] != half[1] else ROUND] for half, *_ in movers])
    traffic = KeyframedMovers([np.array(rows, float) for _, *rows in movers], shapes)
    scenario = draw_scenario(world, settings.airframe, conditions, seed, route=(start, goal))
    loop = Loop(Simulation(dataclasses.replace(scenario, movers=traffic), heading=0.0), settings)
    assert loop.engage() == ""
    return loop


def walker(start, velocity):
    (x, y), (east, north) = start, velocity
    return (0.25, 0.25, 0.9), (0, x, y, 0.9), (100, x + 100 * east, y + 100 * north, 0.9)


def run(loop, seconds):
    end = loop.simulation.time + seconds
    while loop.simulation.time < end:
        loop.cycle()
