"""The named faults of `dronerl eval --fault` and `sim.launch.py fault:=`. docs/simulation.md lists them."""

from __future__ import annotations

import enum
import math
from pathlib import Path
from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_sim.scenarios import Scenario, draw_scenario
from dronerl_sim.sensors.conditions import CONDITIONS, UNKNOWN_SKY, Change, Conditions, Injection
from dronerl_sim.vehicle.airframe import responding_like
from dronerl_sim.world.interface import World
from dronerl_sim.world.primitives import trunks, world_of

HEIGHT = 3.0  # m, at which most scenes are flown
WALL_AHEAD = 8.0  # m, to the textureless wall
TRUNK_RADIUS = 0.3  # m
LEAF_SHARE, LEAF_DEPTH, DROP_SHARE = 0.07, 0.35, 0.015


class Onset(enum.Enum):
    START = "from the start"
    ENGAGED = "0.5 s after engaging"
    AT_SPEED = "at speed"


class Scene(NamedTuple):
    """A world made for one fault. The aircraft starts above the origin, facing along x unless it is turned."""

    world: World
    goal: tuple[float, float, float]
    height: float = HEIGHT
    yaw: float = 0.0


class Fault(NamedTuple):
    description: str
    onset: Onset = Onset.START
    camera: Mapping[str, Any] = {}  # new values of `CameraFaults`, at the onset
    autopilot: Mapping[str, Any] = {}  # and of `Circumstances`
    later: tuple[Change, ...] = ()
    conditions: Mapping[str, Any] = {}  # new values of `Conditions`
    camera_roll: float = 0.0
    responds_like: str = ""  # an airframe, in place of the declared one
    scene: Callable[[float], Scene] | None = None  # made for a speed, in place of the world and the route


def _box(centre: Sequence[float], half_sizes: Sequence[float]) -> World:
    return world_of(np.empty(0), np.array([*centre, *half_sizes, 0.0]))


def _wall_ahead(distance: float) -> Scene:
    return Scene(_box((distance + 0.25, 0, 6), (0.25, 20, 6)), (distance + 4, 0, HEIGHT))


def _trunk_ahead(distance: float, radius: float, goal: tuple[float, float]) -> Scene:
    return Scene(world_of(trunks(np.array([distance]), np.zeros(1), np.array([radius]))), (*goal, HEIGHT))


def _ground_below(gap: float) -> Fault:
    scene = Scene(world_of(np.empty(0)), (0, 0, gap - 2.5), gap)
    return Fault(f"The ground is {gap:g} m below the centre, and the goal is under it", scene=lambda _: scene)


def _branch_above(gap: float) -> Fault:
    z, radius = HEIGHT + gap + 0.08, 0.08
    scene = Scene(world_of(np.array([0, -4, z, 0, 4, z, radius])), (0, 0, z + 2))
    return Fault(f"A branch is {gap:g} m above the centre, and the goal is over it", scene=lambda _: scene)


def _wall_behind(gap: float) -> Fault:
    scene = Scene(_box((-gap - 0.25, 0, 6), (0.25, 20, 6)), (-gap - 4, 0, HEIGHT))
    return Fault(f"A wall is {gap:g} m behind the centre, and the goal is beyond it", scene=lambda _: scene)


def _leaf(share: float, depth: float, onset: Onset = Onset.ENGAGED) -> Fault:
    description = f"{'All' if share == 1 else f'{100 * share:.0f} %'} of the picture reads {depth:g}"
    return Fault(description + " m" * math.isfinite(depth), onset, {"covered_share": share, "covered_depth": depth})


def _frozen(description: str, gps: str, **more: bool) -> Fault:
    return Fault(description, Onset.AT_SPEED, {"position_frozen": True, **more}, conditions={"gps": (gps,)})


FAULTS = {
    "leaf": _leaf(LEAF_SHARE, LEAF_DEPTH),
    "leaf-touching": _leaf(LEAF_SHARE, -math.inf),
    "leaf-at-speed": _leaf(LEAF_SHARE, LEAF_DEPTH, Onset.AT_SPEED),
    "lens-covered": _leaf(1.0, LEAF_DEPTH),
    "lens-covered-touching": _leaf(1.0, -math.inf),
    "lens-covered-at-speed": _leaf(1.0, -math.inf, Onset.AT_SPEED),
    "legs-in-view": Fault("Two unmasked legs show in the lower corners, at 0.45 m", camera={"legs_in_view": True}),
    "depth-in-millimetres": Fault("`32FC1` depth holds millimetres", camera={"depth_scale": 1000.0}),
    "depth-in-whole-metres": Fault("`16UC1` depth holds metres", camera={"depth_whole_metres": True}),
    "depth-too-large": Fault("Depth is 4 times too large", camera={"depth_scale": 4.0}),
    "depth-all-far": Fault("Every pixel is +inf, the ground included", camera={"depth_far": True}),
    "ground-below": _ground_below(1.2),
    "ground-2m-below": _ground_below(2.0),
    "branch-above": _branch_above(1.2),
    "branch-2m-above": _branch_above(2.0),
    "wall-behind": _wall_behind(1.5),
    "wall-2m-behind": _wall_behind(2.0),
    "low-ceiling": Fault(
        "It starts midway between the floor and a 2.5 m ceiling",
        scene=lambda _: Scene(_box((0, 0, 2.75), (30, 30, 0.25)), (6, 0, 1.25), 1.25),
    ),
    "goal-in-trunk": Fault("The goal is inside a trunk", scene=lambda _: _trunk_ahead(6, TRUNK_RADIUS, (6, 0))),
    "goal-beside-trunk": Fault(
        "The goal is 0.35 m from a trunk", scene=lambda _: _trunk_ahead(6, TRUNK_RADIUS, (6, TRUNK_RADIUS + 0.35))
    ),
    "weak-brakes": Fault("The aircraft responds like `ardupilot`, whatever is declared", responds_like="ardupilot"),
    "weak-brakes-at-wall": Fault(
        "The same, with a wall at the end of a run-up",
        responds_like="ardupilot",
        scene=lambda speed: _wall_ahead(4 + 3.5 * speed),
    ),
    "pose-noise-at-wall": Fault(
        "2-5 mm of white noise on the pose, the response of `ardupilot`, still air, and a wall 5 m ahead",
        conditions={"position_noise": (0.002, 0.005), "gusts": 0.0},
        responds_like="ardupilot",
        scene=lambda _: _wall_ahead(5.0),
    ),
    "frozen-position": _frozen("The position repeats under new stamps; GPS is `open`", "open"),
    "frozen-position-canopy": _frozen("The same with GPS `canopy`", "canopy"),
    "frozen-position-no-gps": _frozen("The same with GPS `none`", "none"),
    "frozen-pose-no-gps": _frozen("The orientation repeats too", "none", orientation_frozen=True),
    "ignored-setpoints": Fault("The aircraft grants authority, and hovers on", autopilot={"setpoints_ignored": True}),
    "lost-tracking": Fault(
        "Odometry says that it is lost, and repeats its pose; the wind of `gusty`; GPS is `open`",
        Onset.AT_SPEED,
        {"tracking_lost": True, "position_frozen": True, "orientation_frozen": True},
        conditions={"gusts": CONDITIONS["gusty"].gusts, "gps": ("open",)},
    ),
    "lost-gps": Fault(
        "The autopilot loses its position. Commands act until its failsafe, 5 s later; once released, it coasts",
        Onset.AT_SPEED,
        autopilot={"gps_health": 0, "vision_positioning": False, "pilot_brakes": False},
        later=(Change(5.0, autopilot={"going_home": True}),),
    ),
    "odometry-reset": Fault(
        "Odometry is silent for 2 s, early in which it takes a new origin and heading",
        Onset.AT_SPEED,
        {"odometry_muted": True},
        later=(Change(0.2, {"odometry_resets": 1}), Change(2.0, {"odometry_muted": False})),
    ),
    "pole-ahead": Fault(
        "A pole stands 3.5 m ahead, to turn away from and then fly at sideways",
        scene=lambda _: _trunk_ahead(3.5, 0.15, (7, 0)),
    ),
    "yaw-correction": Fault(
        "Odometry's yaw steps once by 0.5 degree, early in a turn of 115 degrees",
        Onset.ENGAGED,
        {"yaw_offset": 0.5},
        scene=lambda _: Scene(world_of(np.empty(0)), (15, 0, HEIGHT), yaw=2.0),
    ),
    "upside-down-camera": Fault("The camera is upside down, and that is not declared", camera_roll=math.pi),
    "unknown-sky": Fault("The sky is unknown, as a RealSense reports it", conditions={"sky": (UNKNOWN_SKY,)}),
    "specks": Fault("One false return of two pixels a frame, at 0.5-3 m", conditions={"specks": 1.0}),
    "drop": Fault(
        "A drop on the lens makes 1.5 % of the picture unknown",
        camera={"covered_share": DROP_SHARE, "covered_depth": math.nan},
    ),
    "drop-with-depth": Fault("That drop reads 1.5 m", camera={"covered_share": DROP_SHARE, "covered_depth": 1.5}),
    "textureless-wall": Fault(
        "A wall 8 m ahead is unknown, and so is the sky",
        camera={"textureless_beyond": WALL_AHEAD - 0.01},
        conditions={"sky": (UNKNOWN_SKY,)},
        scene=lambda _: _wall_ahead(WALL_AHEAD),
    ),
}


def fault_named(name: str) -> Fault:
    if name.lower() not in FAULTS:
        raise InputError(f"there is no fault {name!r}; the faults are {', '.join(FAULTS)}")
    return FAULTS[name.lower()]


def draw_faulty_scenario(
    name: str,
    world: str | Path | World,
    settings: Settings,
    conditions: Conditions | str,
    seed: int,
    flight: int = 0,
    route: Sequence[Sequence[float]] | np.ndarray | None = None,
) -> Scenario:
    """As `draw_scenario`, with a fault that `Simulation` will inject. `settings` are what the onboard side is told."""
    fault, speed = fault_named(name), settings.flight.speed
    airframe = responding_like(fault.responds_like, settings.airframe) if fault.responds_like else settings.airframe
    injection = Injection(
        changes=(Change(0.5 if fault.onset is Onset.ENGAGED else 0.0, fault.camera, fault.autopilot), *fault.later),
        once_engaged=fault.onset is not Onset.START,
        once_flown=1.5 + 1.3 * speed if fault.onset is Onset.AT_SPEED else 0.0,
        camera_roll=fault.camera_roll,
    )
    named = CONDITIONS[conditions] if isinstance(conditions, str) else conditions
    faulty = named._replace(**fault.conditions, injection=injection)
    if fault.scene is None:
        return draw_scenario(world, airframe, faulty, seed, flight, route)
    if route is not None:
        raise InputError(f"the fault {name} brings its own world, start and goal, so it takes no route")
    scene = fault.scene(speed)
    start, goal = np.array([0.0, 0.0, scene.height]), np.array(scene.goal, float)
    turned = injection._replace(start_turn=scene.yaw - math.atan2(goal[1], goal[0]))
    # A scene is no route to be timed: there is often no way to its goal, and it may lie outside the height band.
    faulty = faulty._replace(injection=turned, heading_spread=math.radians(5), free_flight=True)
    return Scenario(scene.world, start, goal, math.nan, airframe, faulty, (seed, flight))
