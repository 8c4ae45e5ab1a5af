"""Many simulated aircraft flown at once, through the obstacle memory and the observation that fly for real."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.frames import length, turned
from dronerl_core.common.jit import jit
from dronerl_core.common.messages import Intrinsics
from dronerl_core.estimation.mount import mount_of
from dronerl_core.perception.pinhole import pack_intrinsics
from dronerl_core.planning.follower import HORIZON
from dronerl_core.policy.observation import RAYS, STATE, observe
from dronerl_core.safety.guard.guard import SHORTEST_COMMITMENT
from dronerl_core.vehicle.model import VehicleModel, braking_distance
from dronerl_sim.sensors.depth import HEIGHT, WIDTH, DepthModel, DepthNoise, degrade_cells, mask_propellers
from dronerl_sim.sensors.odometry import NO_ERROR, OdometryNoise, true_mount
from dronerl_sim.tasks.navigator.curriculum import DASH_END, DASH_START, Curriculum, clear_spot
from dronerl_sim.tasks.navigator.memory import TrainingMemory, cells_of
from dronerl_sim.tasks.navigator.teacher import ADVICE, PrivilegedTeacher
from dronerl_sim.vehicle.airframe import SimulatedAirframe, attitude, draw_response
from dronerl_sim.vehicle.wind import Wind
from dronerl_sim.world.geometry import Solids, around, ground_height, nearest_surface
from dronerl_sim.world.raycast import render

STEP = 0.1  # s
EPISODE_STEPS = 220
DASH_SPREAD, DASH_LEFT = 2.0, 7.0  # m: how far a dash's ends vary, and how far short of its goal it is cut off
CONTACT = 0.1  # m of clearance at which the stopping path counts as blocked
RENDER_RANGE = 15.0  # m; the observation's rays are shorter
CELL_SPREAD = 0.013  # rad; half a cell, so that a stem thinner than one still shows in it
ODOMETRY_DELAYS = (0.0, 0.08)  # s; late odometry acts as more delay

# What `fly` records after each step: the outcome, and privileged facts about the true world.
OUTCOME = {
    "velocity": slice(0, 3),
    "yaw": slice(3, 4),
    "height": slice(4, 5),
    "clearance": slice(5, 6),  # between the airframe and the nearest surface
    "clearance_grows": slice(6, 9),
    "path_clearance": slice(9, 10),  # the same, at the tightest point of the path to a stop
    "path_clearance_grows": slice(10, 13),
    "tightest_share": slice(13, 14),
    "overrun": slice(14, 15),  # how much of that path lies past a contact
    "delay": slice(15, 16),
    "lag": slice(16, 17),
}
OUTCOME_SIZE = 17


class CellCamera(NamedTuple):
    """Renders the cells of a reduced depth frame directly, which costs a twentieth of rendering its pixels."""

    position: np.ndarray  # on the airframe
    rotation: np.ndarray
    intrinsics: np.ndarray
    image: np.ndarray
    render_range: float
    mask: tuple[float, float]  # shares of the height and the width
    depth: tuple  # a `DepthModel`


class Rollout:
    """Flies one episode, goal after goal: takes commands, keeps the aircraft and its memory, and gives observations.

    Airframe, wind, depth noise and odometry errors are those of `Simulation`. There is no estimator, so the policy
    sees the true velocity, and odometry makes none of the jumps that an estimator would absorb.
    """

    def __init__(self, curriculum: Curriculum, random: np.random.Generator) -> None:
        self._episode = episode = curriculum.episode(random)
        self._curriculum, self._random = curriculum, random
        self._solids, conditions, camera = tuple(episode.world.solids), episode.conditions, episode.camera
        delay, lag = draw_response(episode.airframe, conditions, random)
        start = clear_spot(episode.world, random, 2.0, DASH_START if episode.is_dash else None, DASH_SPREAD)
        yaw = random.uniform(-math.pi, math.pi)
        delay += random.uniform(*ODOMETRY_DELAYS)
        self.airframe = SimulatedAirframe(episode.airframe, start, yaw, delay, lag, conditions.jerk_limited)
        declared = VehicleModel.declared(episode.airframe)
        self._facts = episode.airframe.radius, delay, lag, tuple(declared)
        self._wind = Wind(conditions.gusts, STEP, random)
        self._odometry, self._error = OdometryNoise(conditions._replace(jump_rate=0.0), random, random), NO_ERROR
        self._time = 0.0

        # Fewer cells than in flight, spent across for trunks and down for branches.
        columns, rows = (40, 30) if episode.thin_branches else (64, 18)
        view = Intrinsics.from_field_of_view(columns, rows, camera.view_across, camera.view_down)
        noise = DepthNoise(conditions, camera, view, random, binning=(HEIGHT / rows, WIDTH / columns))
        mount = true_mount(mount_of(camera), conditions, random)
        cell_camera = CellCamera(
            mount.position,
            mount.rotation,
            pack_intrinsics(view),
            np.empty((rows, columns), np.float32),
            noise.reach if noise.reach > camera.max_range else min(camera.max_range, RENDER_RANGE),
            (camera.propeller_height, camera.propeller_width),
            tuple(noise.model),
        )
        self._camera = tuple(cell_camera)  # Numba takes in a plain tuple much sooner than a named one.
        self._intrinsics = cell_camera.intrinsics
        self.memory = TrainingMemory((rows, columns), episode.airframe.radius, camera.max_range, conditions.specks > 0)
        self.steps_left = int(EPISODE_STEPS * random.uniform(0.3, 1))
        self._goal_steps = 0
        self._next_goal()

    def sense(self, draw: int, rays: np.ndarray, state: np.ndarray, advice: np.ndarray) -> None:
        """Observes with the memory as it was, then adds this view to it: depth arrives one step late."""
        motion, error, vehicle = self.airframe.motion, self._error, self._episode.vehicle
        goal = self.goal
        if self._episode.is_dash:
            goal = motion[:3] + (goal - motion[:3]) * (HORIZON / length(goal - motion[:3]))
        _observe(self.memory.points, motion, error.drift, goal, self.speed, vehicle, rays, state)
        cells, pose = _look(self._solids, self._camera, motion, error.drift, error.rotation, draw)
        self.memory.add(cells, pose, self._intrinsics, motion[:3] + error.drift)
        self._teacher.advise(motion, self.speed, advice)

    def fly(self, command: np.ndarray, outcome: np.ndarray) -> None:
        airframe, before = self.airframe, self.airframe.position
        airframe.command(turned(command[:3], airframe.yaw).tolist(), command[3])
        self._wind.step()
        airframe.advance(STEP, self._wind.velocity)
        self._time += STEP
        self._error = self._odometry.after(airframe.position - before, self._time)
        _record(self._solids, airframe.motion, *self._facts, outcome)
        self.steps_left -= 1
        self._goal_steps -= 1
        remaining = length(self.goal - before)
        if self._episode.is_dash and remaining < DASH_LEFT:
            self.steps_left = 0
        if remaining < 0.6:
            self._goal_steps = min(self._goal_steps, 8)
        if self._goal_steps <= 0:
            self._next_goal()

    def _next_goal(self) -> None:
        random, position, episode = self._random, self.airframe.position, self._episode
        where = (DASH_END, DASH_SPREAD) if episode.is_dash else (position if random.random() < 0.15 else None,)
        spots = [clear_spot(episode.world, random, episode.airframe.radius + 1.0, *where) for _ in range(2)]
        self.goal = max(spots, key=lambda spot: length(spot - position))
        self._teacher = PrivilegedTeacher(self._episode, position, self.goal)
        self.speed = self._curriculum.speed(episode, random)
        self._goal_steps = int(random.uniform(40, 260))  # Some are dropped on the way, as the router would drop them.


class NavigatorVectorEnv:
    """Takes a command for each of `size` rollouts, starts a new one when one ends, and gives their observations."""

    def __init__(self, size: int, curriculum: Curriculum, random: np.random.Generator) -> None:
        self._curriculum, self._random = curriculum, random
        self._rollouts = [Rollout(curriculum, random) for _ in range(size)]
        self.episodes = np.arange(size)  # changes when a rollout starts afresh

    def yaws(self) -> np.ndarray:
        return np.array([rollout.airframe.yaw for rollout in self._rollouts], np.float32)

    def sense(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The observation's rays and state, and the privileged teacher's advice."""
        size = len(self._rollouts)
        rays, state, advice = (np.empty((size, width), np.float32) for width in (RAYS, len(STATE), ADVICE))
        for index, draw in enumerate(self._random.integers(2**32, size=size).tolist()):
            self._rollouts[index].sense(draw, rays[index], state[index], advice[index])
        return rays, state, advice

    def fly(self, commands: np.ndarray) -> np.ndarray:
        size = len(self._rollouts)
        outcome = np.empty((size, OUTCOME_SIZE), np.float32)
        for index, rollout in enumerate(self._rollouts):
            rollout.fly(commands[index], outcome[index])
            if outcome[index, OUTCOME["clearance"].start] < -0.1:  # A few steps more show which way led out.
                rollout.steps_left = min(rollout.steps_left, 3)
            if rollout.steps_left <= 0:
                self._rollouts[index] = Rollout(self._curriculum, self._random)
                self.episodes[index] += size
        return outcome


@jit
def _observe(
    memory: np.ndarray,
    motion: np.ndarray,
    drift: np.ndarray,
    goal: np.ndarray,
    speed: float,
    vehicle: np.ndarray,
    rays: np.ndarray,
    state: np.ndarray,
) -> None:
    """The goal drifts with the odometry, so that the teacher's advice still leads to it."""
    believed, ahead = motion.copy(), goal - motion[:3]
    believed[:3] += drift
    horizon = believed[:3] + ahead * min(1.0, HORIZON / math.sqrt((ahead**2).sum() + 1e-9))
    observe(memory, believed, horizon, speed, vehicle, rays, state)


@jit
def _look(
    solids: tuple,
    camera_fields: tuple,
    motion: np.ndarray,
    drift: np.ndarray,
    rotation_error: np.ndarray,
    draw: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The view's cells, and where odometry says that it was taken."""
    body, camera = attitude(motion), CellCamera(*camera_fields)
    model = DepthModel(*camera.depth)
    position = motion[:3] + _product(body, camera.position.reshape(3, 1))[:, 0]
    rotation = _product(body, camera.rotation)
    render(Solids(*solids), position, rotation, camera.intrinsics, camera.render_range, CELL_SPREAD, camera.image)
    degrade_cells(camera.image, model, draw)
    mask_propellers(camera.image, camera.mask[0], camera.mask[1])
    pose = np.concatenate((position + drift, _product(rotation_error, rotation).ravel())).astype(np.float32)
    return cells_of(camera.image, model.near), pose


@jit
def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Numba's own matrix product calls BLAS, which is slow on three rows."""
    product = np.zeros(right.shape)
    for i, j in np.ndindex(*right.shape):
        for k in range(3):
            product[i, j] += left[i, k] * right[k, j]
    return product


@jit
def _record(
    solids: tuple, motion: np.ndarray, radius: float, delay: float, lag: float, declared: tuple, outcome: np.ndarray
) -> None:
    world = Solids(*solids)
    x, y, z, vx, vy, vz = motion[0], motion[1], motion[2], motion[3], motion[4], motion[5]
    speed = math.sqrt(vx * vx + vy * vy + vz * vz + 1e-9)
    stop = speed * SHORTEST_COMMITMENT + braking_distance(speed, VehicleModel(*declared))
    nearby = around(world, x + vx * stop / speed / 2, y + vy * stop / speed / 2, stop / 2 + radius + 1.5)
    here = nearest_surface(nearby, x, y, z)
    tightest, tightest_at, contact, along, found = here, 0.0, stop, 0.0, here
    while along < stop:
        along = min(along + max(found[0] - max(tightest[0], radius + 0.3), 0.12), stop)
        found = nearest_surface(nearby, x + vx * along / speed, y + vy * along / speed, z + vz * along / speed)
        if found[0] < tightest[0]:
            tightest, tightest_at = found, along
            if found[0] < radius + CONTACT:
                contact = min(contact, along)
        elif contact < stop:  # Past the first thing hit, nothing matters.
            break
    outcome[:5] = vx, vy, vz, motion[6], z - ground_height(world, x, y)
    outcome[5:9] = here[0] - radius, here[1], here[2], here[3]
    outcome[9:13] = tightest[0] - radius, tightest[1], tightest[2], tightest[3]
    outcome[13:17] = tightest_at / stop, stop - contact, delay, lag
