"""What one leg flies through: trunks, the foliage round them, and how the camera sees it all."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

import numpy as np

from dronerl_core.parameters.camera import Camera
from dronerl_sim.sensors.colour_camera import Traits
from dronerl_sim.tasks.monocular.domains import VARIED, Domain
from dronerl_sim.world.generators import Area, forest
from dronerl_sim.world.primitives import spheres
from dronerl_sim.world.scenery import SCENERIES, Scenery
from dronerl_sim.world.varied_scenery import VariedScenery

FAMILIAR, FAMILIAR_SHARE = ("summer", "winter", "beech"), 0.2  # of varied legs; `pine` is kept for the held-out shift


class Scene(NamedTuple):
    solids: np.ndarray
    trunks: np.ndarray  # x, y and radius of what stands in the way, in order of x
    height: float  # of the flight
    scenery: Scenery | VariedScenery
    camera: Camera
    traits: Traits


def drawn_scene(
    domain: Domain, area: Area, spacing: float, clearing: float, leafiness: float, random: np.random.Generator
) -> Scene:
    """With a trunk on every `spacing` m², and none within `clearing` of the origin."""
    camera, radius, name = domain.settings.camera, domain.settings.airframe.radius, domain.scenery
    if name == VARIED and random.random() < FAMILIAR_SHARE:
        name = random.choice(FAMILIAR)
    if name == VARIED:
        stems = _cleared(forest(random, area, spacing * random.choice([1.0, 1.0, 2.5]), (0.07, 0.35)), clearing)
        height, scenery = random.uniform(radius + 0.4, 3.0), VariedScenery(random)
        solids, tall = _reshaped(stems, height, random)
        leaves = _foliage(random, area, stems[tall], height, radius, leafiness * random.random() ** 2)
        return Scene(
            np.concatenate([solids, leaves]), stems[:, [0, 1, 6]].copy(), height, scenery, *_varied(camera, random)
        )
    stems, height = _cleared(forest(random, area, spacing), clearing), random.uniform(2.0, 3.0)
    leaves = _foliage(random, area, stems, height, radius, SCENERIES[name].leafiness * leafiness)
    return Scene(
        np.concatenate([stems, leaves]), stems[:, [0, 1, 6]].copy(), height, SCENERIES[name], camera, domain.traits
    )


def _cleared(stems: np.ndarray, clearing: float) -> np.ndarray:
    stems = stems[np.argsort(stems[:, 0])]
    return stems[np.hypot(stems[:, 0], stems[:, 1]) > clearing]


def _reshaped(stems: np.ndarray, height: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Leaning trunks, and posts that end about the height of the flight; also which are the trunks."""
    count = len(stems)
    tall = random.random(count) >= random.choice([0.0, 0.5, 1.0])
    above = np.where(tall, 30.0, random.uniform(-0.3, 0.6, count))[:, None]
    upward = np.column_stack([random.normal(0, random.uniform(0, 0.12), (count, 2)), np.ones(count)])
    level = np.column_stack([stems[:, :2], np.full(count, height)])
    return np.column_stack([level - (height + 1) * upward, level + above * upward, stems[:, 6]]), tall


def _varied(camera: Camera, random: np.random.Generator) -> tuple[Camera, Traits]:
    zoom, pitch = random.uniform(0.75, 1.08), camera.pitch + random.triangular(-0.2, 0.0, 0.4)
    across, down = np.clip(zoom * camera.view_across, 40, 140), np.clip(zoom * camera.view_down, 30, 120)
    camera = dataclasses.replace(
        camera, view_across=float(across), view_down=float(down), pitch=float(np.clip(pitch, -0.5, 0.5))
    )
    least, most = (0.0, 0.0, 0.002, 0.0, 0.3, 0.6, 0.4, 0.9, 0.9), (0.03, 0.005, 0.005, 0.025, 0.55, 1.2, 1.3, 1.1, 1.1)
    readout, shake, blur, noise, exposure, contrast, saturation, red, blue = random.uniform(least, most).tolist()
    return camera, Traits(readout, shake, blur, noise, exposure, contrast, saturation, (red, 1.0, blue))


def _foliage(
    random: np.random.Generator, area: Area, stems: np.ndarray, height: float, radius: float, leafiness: float
) -> np.ndarray:
    """Crowns above the flight and bushes below it: they clutter the view, but cannot be hit."""
    square_metres = (area[1] - area[0]) * (area[3] - area[2])
    count = min(round(leafiness * square_metres / 30), len(stems))
    crown_radius = random.uniform(1.2, 2.4, count)
    lowest = height + radius + random.uniform(0.6, 2.5, count)
    crowns = np.column_stack([stems[random.permutation(len(stems))[:count], :2], lowest + crown_radius])
    count = round(leafiness * square_metres / 16)
    bush_radius = random.uniform(0.3, 1.0, count)
    bushes = random.uniform((area[0], area[2], 0.4), (area[1], area[3], max(height - radius - 0.4, 0.4)), (count, 3))
    bushes[:, 2] = np.minimum(bushes[:, 2] - bush_radius, 0.6 * bush_radius)
    return np.concatenate([spheres(crowns, crown_radius), spheres(bushes, bush_radius)])
