"""Many simulated aircraft flown at once, through the obstacle memory and the observation that fly for real."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Intrinsics
from dronerl_core.estimation.mount import mount_of
from dronerl_core.perception.obstacles import pack_intrinsics, remember
from dronerl_core.planning.router import HORIZON
from dronerl_core.policy.observation import RAYS, STATE, observe
from dronerl_core.safety.guard.guard import SHORTEST_COMMITMENT
from dronerl_core.safety.guard.stopping import braking_distance
from dronerl_learn.navigator.curriculum import Curriculum, clear_spot
from dronerl_learn.navigator.teacher import ADVICE, PrivilegedTeacher
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.vehicle.airframe import MOTION_SIZE, YAW, _move, attitude
from dronerl_sim.vehicle.wind import GUST_TIME, VERTICAL_GUSTS
from dronerl_sim.world.geometry import World, around, ground_height, nearest_surface
from dronerl_sim.world.raycast import render

STEP = 0.1  # s
EPISODE_STEPS = 220
CONTACT = 0.1  # m of room at which the stopping path counts as blocked

# What `fly` records after each step: the outcome, and privileged facts about the true world.
OUTCOME = {
    "velocity": slice(0, 3),
    "yaw": slice(3, 4),
    "height": slice(4, 5),
    "room": slice(5, 6),  # between the airframe and the nearest surface
    "room_grows": slice(6, 9),
    "path_room": slice(9, 10),  # the same, at the tightest point of the path to a stop
    "path_room_grows": slice(10, 13),
    "tightest_share": slice(13, 14),
    "overrun": slice(14, 15),  # how much of that path lies past a contact
    "delay": slice(15, 16),
    "lag": slice(16, 17),
}
OUTCOME_SIZE = 17


class Aircraft(NamedTuple):
    motion: np.ndarray
    commands: np.ndarray  # the last few, newest first
    wind: np.ndarray
    vehicle: np.ndarray  # what the policy is told
    delay: float  # the truth
    lag: float
    gusts: float
    mount: np.ndarray  # rotation, with the position as a fourth column
    intrinsics: np.ndarray
    image: np.ndarray
    noise: tuple[float, float, float]  # flat, growing with the square of depth, and the share of cells lost
    mask: tuple[int, int]
    far: float


class Rollout:
    """One sortie: goal after goal through one world, until it collides or its time is up."""

    def __init__(self, curriculum: Curriculum, random: np.random.Generator) -> None:
        episode = curriculum.episode(random)
        self._episode, self._curriculum, self._random = episode, curriculum, random
        self.world, vehicle, camera = episode.world, episode.vehicle, episode.camera
        motion = np.zeros(MOTION_SIZE)
        motion[:3], motion[6] = clear_spot(self.world, random, 2.0), random.uniform(-math.pi, math.pi)
        # Fewer rays than the real small depth, spent across for trunks and down for branches.
        columns, rows = (40, 30) if episode.thin_branches else (64, 18)
        view_down = math.degrees(
            2 * math.atan(math.tan(math.radians(camera.view_down / 2)) * _zoom(episode.view_across, camera.view_across))
        )
        intrinsics = pack_intrinsics(Intrinsics.from_field_of_view(columns, rows, episode.view_across, view_down))
        faults = CONDITIONS[str(random.choice(["field", "gusty", "thesis", "clean"], p=[0.65, 0.2, 0.1, 0.05]))]
        mount = mount_of(camera)
        self.aircraft = Aircraft(
            motion=motion,
            commands=np.zeros((int(vehicle[2] / STEP) + 3, 4)),
            wind=np.zeros(3),
            vehicle=vehicle,
            delay=vehicle[2] * random.uniform(0.5, 1) + random.uniform(0, 0.08),  # Late odometry acts as more delay.
            lag=vehicle[3] * random.uniform(2 / 3, 1),
            gusts=faults.gusts,
            mount=np.column_stack([mount.rotation, mount.position]),
            intrinsics=intrinsics,
            image=np.empty((rows, columns), np.float32),
            noise=(faults.depth_noise, faults.stereo_noise, faults.lost_patches),
            mask=(round(rows * camera.propeller_height), round(columns * camera.propeller_width)),
            far=camera.max_range,
        )
        self.memory = np.empty((0, 4), np.float32)
        self.steps_left = int(EPISODE_STEPS * random.uniform(0.3, 1))
        self._goal_steps = 0
        self._next_goal()

    def sense(self, noise: np.ndarray, rays: np.ndarray, state: np.ndarray, advice: np.ndarray) -> None:
        self.memory = _sense(self.world, self.aircraft, self.memory, self.goal, self.speed, noise, rays, state)
        self._teacher.advise(self.aircraft.motion, self.speed, advice)

    def fly(self, command: np.ndarray, gust: np.ndarray, outcome: np.ndarray) -> None:
        _fly(self.world, self.aircraft, command, gust, outcome)
        self.steps_left -= 1
        self._goal_steps -= 1
        if length(self.goal - self.aircraft.motion[:3]) < 0.6:
            self._goal_steps = min(self._goal_steps, 8)
        if self._goal_steps <= 0:
            self._next_goal()

    def _next_goal(self) -> None:
        random, position = self._random, self.aircraft.motion[:3]
        nearby = random.random() < 0.15
        spots = [
            clear_spot(self.world, random, self.aircraft.vehicle[0] + 1.0, position if nearby else None)
            for _ in range(2)
        ]
        self.goal = max(spots, key=lambda spot: length(spot - position))
        self._teacher = PrivilegedTeacher(self._episode, position, self.goal)
        self.speed = self._curriculum.speed(random)
        self._goal_steps = int(random.uniform(40, 260))  # Some are dropped on the way, as the router would drop them.


def _zoom(view: float, usual: float) -> float:
    return math.tan(math.radians(view / 2)) / math.tan(math.radians(usual / 2))


class NavigatorVectorEnv:
    def __init__(self, size: int, curriculum: Curriculum, random: np.random.Generator) -> None:
        self._curriculum, self._random = curriculum, random
        self._flights = [Rollout(curriculum, random) for _ in range(size)]
        self._noise = random.standard_normal(1 << 16).astype(np.float32)
        self.episodes = np.arange(size)  # changes when a flight starts afresh

    def yaws(self) -> np.ndarray:
        return np.array([flight.aircraft.motion[YAW] for flight in self._flights], np.float32)

    def sense(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The observation's rays and state, and the guide's advice."""
        size = len(self._flights)
        rays, state, advice = (np.empty((size, width), np.float32) for width in (RAYS, len(STATE), ADVICE))
        for index, start in enumerate(self._random.integers(len(self._noise) // 2, size=size).tolist()):
            self._flights[index].sense(self._noise[start:], rays[index], state[index], advice[index])
        return rays, state, advice

    def fly(self, commands: np.ndarray) -> np.ndarray:
        size = len(self._flights)
        outcome, gusts = np.empty((size, OUTCOME_SIZE), np.float32), self._random.standard_normal((size, 3))
        for index, flight in enumerate(self._flights):
            flight.fly(commands[index], gusts[index], outcome[index])
            if outcome[index, 5] < -0.1:  # A few steps more show which way led out.
                flight.steps_left = min(flight.steps_left, 3)
            if flight.steps_left <= 0:
                self._flights[index] = Rollout(self._curriculum, self._random)
                self.episodes[index] += size
        return outcome


@jit
def _sense(
    world: World,
    aircraft: Aircraft,
    memory: np.ndarray,
    goal: np.ndarray,
    speed: float,
    noise: np.ndarray,
    rays: np.ndarray,
    state: np.ndarray,
) -> np.ndarray:
    """Observes with the memory as it was, then adds this view to it: depth arrives one step late."""
    motion, image = aircraft.motion, aircraft.image
    ahead = goal - motion[:3]
    horizon = motion[:3] + ahead * min(1.0, HORIZON / math.sqrt((ahead**2).sum() + 1e-9))
    observe(memory, motion, horizon, speed, aircraft.vehicle, rays, state)

    body, placed = attitude(motion), np.zeros((3, 4))
    for i in range(3):
        for j in range(4):
            for k in range(3):
                placed[i, j] += body[i, k] * aircraft.mount[k, j]
    position, rotation = motion[:3] + placed[:, 3], placed[:, :3].copy()
    render(world, position, rotation, aircraft.intrinsics, min(aircraft.far, 15.0), 0.013, image)

    rows, columns = image.shape
    flat, growing, lost = aircraft.noise
    cells = np.empty((rows, columns), np.uint16)
    for row in range(rows):
        for column in range(columns):
            depth, draw = min(image[row, column], 30.0), noise[row * columns + column]
            # The least of a cell's noisy pixels lies about a sigma too near.
            depth += flat * (0.5 * draw - 1.1) + growing * depth * depth * (0.75 * draw - 0.75)
            cells[row, column] = FAR_MM if depth > aircraft.far else max(depth, 0.15) * 1000
    for hole in range(int(lost * image.size / 4)):
        row, column = int(abs(noise[4000 + hole]) * 1e4) % rows, int(abs(noise[5000 + hole]) * 1e4) % columns
        cells[row : row + 2, column : column + 2] = UNKNOWN_MM
    cells[: aircraft.mask[0], : aircraft.mask[1]] = cells[: aircraft.mask[0], columns - aircraft.mask[1] :] = UNKNOWN_MM
    pose = np.concatenate((position, rotation.ravel())).astype(np.float32)
    return remember(memory, cells, pose, aircraft.intrinsics, motion[:3], aircraft.vehicle[0])


@jit
def _fly(world: World, aircraft: Aircraft, command: np.ndarray, gust: np.ndarray, outcome: np.ndarray) -> None:
    motion, commands, wind, vehicle = aircraft.motion, aircraft.commands, aircraft.wind, aircraft.vehicle
    commands[1:] = commands[:-1].copy()
    cos, sin = math.cos(motion[6]), math.sin(motion[6])
    commands[0] = cos * command[0] - sin * command[1], sin * command[0] + cos * command[1], command[2], command[3]
    kept = math.exp(-STEP / GUST_TIME)
    for axis in range(3):
        wind[axis] = kept * wind[axis] + math.sqrt(1 - kept**2) * aircraft.gusts * gust[axis] * (
            VERTICAL_GUSTS if axis == 2 else 1
        )
    whole, part = int(aircraft.delay / STEP), aircraft.delay % STEP
    limits = (aircraft.lag, vehicle[4], vehicle[4], 0.0, vehicle[5], vehicle[6])
    _move(motion, commands[whole + 1], wind, limits, max(part, 1e-6))
    _move(motion, commands[whole], wind, limits, max(STEP - part, 1e-6))

    x, y, z, vx, vy, vz = motion[0], motion[1], motion[2], motion[3], motion[4], motion[5]
    speed = math.sqrt(vx * vx + vy * vy + vz * vz + 1e-9)
    stop = speed * SHORTEST_COMMITMENT + braking_distance(speed, vehicle[3], vehicle[4])
    nearby = around(world, x + vx * stop / speed / 2, y + vy * stop / speed / 2, stop / 2 + vehicle[0] + 1.5)
    here = nearest_surface(nearby, x, y, z)
    tightest, tightest_at, contact, along, found = here, 0.0, stop, 0.0, here
    while along < stop:
        along = min(along + max(found[0] - max(tightest[0], vehicle[0] + 0.3), 0.12), stop)
        found = nearest_surface(nearby, x + vx * along / speed, y + vy * along / speed, z + vz * along / speed)
        if found[0] < tightest[0]:
            tightest, tightest_at = found, along
            if found[0] < vehicle[0] + CONTACT:
                contact = min(contact, along)
        elif contact < stop:  # Past the first thing hit, nothing matters.
            break
    outcome[:5] = vx, vy, vz, motion[6], z - ground_height(world, x, y)
    outcome[5:9] = here[0] - vehicle[0], here[1], here[2], here[3]
    outcome[9:13] = tightest[0] - vehicle[0], tightest[1], tightest[2], tightest[3]
    outcome[13:17] = tightest_at / stop, stop - contact, aircraft.delay, aircraft.lag
