"""What a world looks like: bark, foliage, ground and sky, under one sun and some haze."""

from __future__ import annotations

import math
from typing import NamedTuple, Tuple

import cv2
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from dronerl_core.common.errors import InputError
from dronerl_core.common.jit import jit
from dronerl_core.perception.pinhole import ray
from dronerl_sim.world.geometry import Solids, from_capsule
from dronerl_sim.world.interface import NO_HIT, World
from dronerl_sim.world.primitives import PrimitiveWorld
from dronerl_sim.world.raycast import BOX, GROUND, render_labelled
from dronerl_sim.world.varied_scenery import VariedScenery

Colour = Tuple[float, float, float]  # red, green and blue, from 0 to 1
HAZE_RANGE = 22.0  # m; everything has faded by then, so that nothing pops into view

_WHITE = np.tile(np.random.default_rng(0).standard_normal((128, 128)), (2, 2))  # so that it joins up with itself
_SMOOTH = cv2.GaussianBlur(_WHITE, (0, 0), 1.3)[64:192, 64:192]
_NOISE = np.clip(0.5 + 0.3 * _SMOOTH / _SMOOTH.std(), 0, 1).astype(np.float32)


class Scenery(NamedTuple):
    """A surface is a pair of colours, which its texture mixes."""

    bark: tuple[Colour, Colour]
    foliage: tuple[Colour, Colour]
    ground: tuple[Colour, Colour]
    sky: tuple[Colour, Colour]  # behind the near trees: far crowns, and the gaps between them
    haze: Colour
    bark_grain: float  # how many times longer its marks are up the trunk than round it
    leafiness: float  # 1 has a crown on most trees and a bush on every 16 m²
    sunshine: float  # the share of the light that is direct
    visibility: float = 20.0  # m at which the haze takes half the contrast
    sun: Colour = (0.0, 0.0, 1.0)  # the direction toward it

    def on_some_day(self, random: np.random.Generator) -> Scenery:
        bearing, height = random.uniform(0, math.tau), random.uniform(0.3, 1.2)
        sun = math.cos(bearing) * math.cos(height), math.sin(bearing) * math.cos(height), math.sin(height)
        sunshine, visibility = self.sunshine * random.uniform(0.3, 1.3), self.visibility * random.uniform(0.8, 1.3)
        return self._replace(sun=sun, sunshine=sunshine, visibility=visibility)

    def light(
        self, world: Solids, position: np.ndarray, rotation: np.ndarray, intrinsics: np.ndarray, depth: np.ndarray
    ) -> np.ndarray:
        return paint(world, self, position, rotation, intrinsics, depth)


SCENERIES = {
    "summer": Scenery(
        bark=((0.20, 0.14, 0.10), (0.46, 0.36, 0.27)),
        foliage=((0.05, 0.16, 0.04), (0.33, 0.54, 0.16)),
        ground=((0.16, 0.24, 0.08), (0.38, 0.42, 0.18)),
        sky=((0.16, 0.34, 0.12), (0.62, 0.78, 0.80)),
        haze=(0.30, 0.42, 0.28),
        bark_grain=6.0,
        leafiness=1.0,
        sunshine=0.5,
    ),
    "winter": Scenery(
        bark=((0.13, 0.13, 0.14), (0.48, 0.48, 0.52)),
        foliage=((0.55, 0.58, 0.62), (0.90, 0.92, 0.96)),
        ground=((0.74, 0.78, 0.88), (0.96, 0.97, 1.00)),
        sky=((0.58, 0.60, 0.66), (0.86, 0.88, 0.93)),
        haze=(0.72, 0.74, 0.80),
        bark_grain=6.0,
        leafiness=0.0,
        sunshine=0.2,
    ),
    "beech": Scenery(
        bark=((0.42, 0.43, 0.42), (0.76, 0.76, 0.72)),
        foliage=((0.28, 0.20, 0.04), (0.72, 0.56, 0.14)),
        ground=((0.26, 0.13, 0.06), (0.58, 0.34, 0.14)),
        sky=((0.44, 0.34, 0.12), (0.78, 0.78, 0.74)),
        haze=(0.46, 0.38, 0.24),
        bark_grain=0.4,
        leafiness=0.5,
        sunshine=0.4,
    ),
    "pine": Scenery(
        bark=((0.24, 0.11, 0.07), (0.62, 0.34, 0.18)),
        foliage=((0.02, 0.08, 0.08), (0.14, 0.28, 0.24)),
        ground=((0.22, 0.15, 0.24), (0.52, 0.46, 0.40)),
        sky=((0.10, 0.14, 0.18), (0.92, 0.62, 0.38)),
        haze=(0.32, 0.27, 0.33),
        bark_grain=2.0,
        leafiness=0.7,
        sunshine=0.7,
    ),
}


def render_colour(
    world: World,
    scenery: Scenery | VariedScenery,
    position: np.ndarray,
    rotation: np.ndarray,
    intrinsics: np.ndarray,
    depth: np.ndarray,
) -> np.ndarray:
    """The light that reaches each pixel, as red, green and blue from 0 to 1; `depth` is filled too."""
    if not isinstance(world, PrimitiveWorld):
        raise InputError("the colour camera sees only generated and CSV worlds: fly a depth model in a scan or a mesh")
    return scenery.light(world.solids, position, rotation, intrinsics, depth)


@jit
def paint(
    world: Solids,
    scenery: Scenery,
    position: np.ndarray,
    rotation: np.ndarray,
    intrinsics: np.ndarray,
    depth: np.ndarray,
) -> np.ndarray:
    """The light that reaches each pixel; `depth` is filled too. Spheres are foliage, and other solids bark."""
    rows, columns = depth.shape
    labels, light = np.full((rows, columns), GROUND, np.int32), np.empty((rows, columns, 3), np.float32)
    capsules = render_labelled(world, position, rotation, intrinsics, HAZE_RANGE, 0.0, depth, labels).capsules
    (sun_x, sun_y, sun_z), (red, green, blue) = scenery.sun, scenery.haze
    pose = np.concatenate((position, rotation.ravel()))
    for row in range(rows):
        for column in range(columns):
            away, label = depth[row, column], labels[row, column]
            dx, dy, dz = ray(row, column, pose, intrinsics)
            x, y, z = position[0] + away * dx, position[1] + away * dy, position[2] + away * dz
            clear = max(1 - (away / HAZE_RANGE) ** 2, 0.0) / (1 + (away / scenery.visibility) ** 2)
            sharp = max(1 - 0.06 * away, 0.2)  # Fine marks fade with distance, as they would inside a real pixel.
            if away >= NO_HIT:
                level = 1 / (abs(dx) + abs(dy) + abs(dz))
                (dark, pale), lit, clear = scenery.sky, 1.0, min(max(3 * dz * level, 0.0), 1.0)
                mix = _texture(110 * dy * level + 40 * dx * level, 130 * dz * level)
            elif label == GROUND:
                (dark, pale), mix = scenery.ground, 0.5 + (_texture(9 * x, 9 * y) - 0.5) * sharp
                lit = 1 + scenery.sunshine * (2 * _texture(3 * x + 50, 3 * y) - 1.2)  # dappled by the crowns
            elif label == BOX:
                (dark, pale), mix, lit = scenery.bark, _texture(9 * (x + y), 9 * z), 1.0
            else:
                solid = to_fixed_tuple(capsules[label], 7)
                _, nx, ny, nz = from_capsule(solid, x, y, z)
                lit = 1 + scenery.sunshine * (1.6 * max(nx * sun_x + ny * sun_y + nz * sun_z, 0.0) - 0.7)
                own = (int(solid[6] * 1e6) & 63) / 63  # No two trees have quite the same radius.
                if solid[:3] == solid[3:6]:
                    (dark, pale), mix = scenery.foliage, _texture(9 * (x - y), 9 * z + 5 * (x + y))
                else:
                    (dark, pale), mix = scenery.bark, _texture(9 * nx + 7 * ny + 99 * own, 22 * z / scenery.bark_grain)
                mix = 0.3 + 0.4 * own + (mix - 0.5) * sharp
            of_dark, of_pale, of_haze = lit * clear * (1 - mix), lit * clear * mix, 1 - clear
            light[row, column, 0] = of_dark * dark[0] + of_pale * pale[0] + of_haze * red
            light[row, column, 1] = of_dark * dark[1] + of_pale * pale[1] + of_haze * green
            light[row, column, 2] = of_dark * dark[2] + of_pale * pale[2] + of_haze * blue
    return light


@jit
def _texture(u: float, v: float) -> float:
    return _NOISE[int(u + 2**20) & 127, int(v + 2**20) & 127]
