"""Scenery that is never the same twice (domain randomisation), so that a policy learns shapes and not a palette."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from dronerl_core.common.jit import jit
from dronerl_core.perception.pinhole import ray
from dronerl_sim.world.geometry import Solids, from_capsule
from dronerl_sim.world.raycast import GROUND, render_labelled

PATTERNS, SIDE, LEVELS = 96, 64, 4  # each pattern is a tile, in that many degrees of blur
REACH = 20.0  # m within which solids are drawn
# Rows of a look's surfaces. Each has two colours, a pattern, and the pattern's texels a metre across and up.
EARTH, PATCHES, SKY, FIRST_FAR, FIRST_SOLID, SURFACES = 0, 1, 2, 3, 11, 43
SECTORS = 64  # of the skyline
NATURAL = np.array(  # leaf, grass, bark, soil, stone, brick and sky, at a brightness of 1
    [
        (0.8, 1.2, 0.6),
        (1.05, 1.15, 0.55),
        (1.2, 0.98, 0.75),
        (1.15, 1.0, 0.85),
        (1.0, 1.0, 1.02),
        (1.45, 0.85, 0.7),
        (0.72, 1.0, 1.35),
    ]
)


class Look(NamedTuple):
    """One frame's colours, textures and light."""

    surfaces: np.ndarray
    skyline: np.ndarray  # for each sector, the tangent of its height and its surface
    sun: np.ndarray
    sunshine: float
    haze: np.ndarray
    visibility: float  # m at which the haze takes half the contrast
    horizon: float  # m at which the far things stand
    band: float  # m; a solid changes its surface this often on the way up, as a person's clothes do


class VariedScenery:
    """Draws a new look for every frame, from the generator that it was given."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random

    def on_some_day(self, random: np.random.Generator) -> VariedScenery:
        return VariedScenery(random)

    def light(
        self, world: Solids, position: np.ndarray, rotation: np.ndarray, intrinsics: np.ndarray, depth: np.ndarray
    ) -> np.ndarray:
        return _paint(world, _drawn_look(self._random), _patterns(), position, rotation, intrinsics, depth)


def _drawn_look(random: np.random.Generator) -> Look:
    garish, rough, alike, open_sky, banded, misty, brightness, bearing, height, sunshine, horizon = random.random(11)
    tints = NATURAL[random.integers(len(NATURAL) - 1, size=(SURFACES, 1))]
    tints[SKY] = NATURAL[-1] + (1 - NATURAL[-1]) * brightness
    wild = np.where(random.random((SURFACES, 1, 1)) < 0.5 * garish, 0.6, 0.07)
    tints = tints * np.exp(wild * random.standard_normal((SURFACES, 1, 3)) + random.normal(0, 0.08, (SURFACES, 2, 3)))
    greys = np.exp(random.uniform(-2.2, -0.2, (SURFACES, 1)))
    greys[SKY] = random.uniform(0.5, 1.0)
    spread = random.uniform(0.05, 0.5 + 0.6 * rough, (SURFACES, 1)) * (-1, 1)
    spread[SKY] *= 0.4
    colours = (tints / tints.mean(-1, keepdims=True) * (greys * np.exp(spread))[..., None]).reshape(SURFACES, 6)
    texels = np.exp(random.uniform(1.6, 4.2, (SURFACES, 1)) + random.uniform(-0.7, 0.7, (SURFACES, 2)))
    texels[:FIRST_SOLID] *= np.array([[0.8], [0.1], [0.04]] + [[0.25]] * (FIRST_SOLID - FIRST_FAR))
    surfaces = np.column_stack([colours.clip(0, 1.3), random.integers(PATTERNS, size=SURFACES), texels])
    if alike < 0.4:  # a stand of one kind of tree
        surfaces[FIRST_SOLID:] = surfaces[FIRST_SOLID + np.arange(SURFACES - FIRST_SOLID) % 2]
    blocks = np.cumsum(random.random(SECTORS) < 0.3)
    heights = random.random(SECTORS + 1) ** 2 * (0.7 if open_sky < 0.6 else 3.0) + 0.02
    skyline = np.column_stack([heights[blocks], random.integers(FIRST_FAR, FIRST_SOLID, SECTORS + 1)[blocks]])
    return Look(
        surfaces.astype(np.float32),
        skyline.astype(np.float32),
        np.array([math.cos(math.tau * bearing), math.sin(math.tau * bearing), 2 * height]) / math.hypot(1, 2 * height),
        0.8 * sunshine,
        colours[SKY, :3],
        20.0 if misty < 0.15 else 200.0,
        12 + 30 * horizon,
        0.4 + banded if banded < 0.5 else 1e4,
    )


@functools.lru_cache(maxsize=None)
def _patterns() -> np.ndarray:
    """Clouds of noise, fallen leaves and brickwork, from 0 to 1."""
    random, tiles = np.random.default_rng(0), []
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(SIDE, 1 / SIDE)] * 2)) + 1

    def filtered(tile: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return np.fft.ifft2(np.fft.fft2(tile) * gains).real

    for number in range(PATTERNS):
        tile = filtered(random.standard_normal((SIDE, SIDE)), frequency ** -random.uniform(0.3, 1.6))
        tile = 0.5 + (tile - tile.mean()) / tile.std() * random.uniform(0.2, 0.6)
        if number % 4 == 1:
            for x, y, size, shade in random.random((250, 4)):
                cv2.circle(tile, (int(x * SIDE), int(y * SIDE)), int(1 + 7 * size**3), shade, -1)
        elif number % 4 == 2:
            across, up = (np.arange(SIDE) % period < random.uniform(1, period) for period in random.choice([8, 16], 2))
            tile = 0.4 * tile + 0.6 * np.outer(across, up)
        tiles.append([filtered(tile.clip(0, 1), np.exp(-(((frequency - 1) * 2**k / 45) ** 2))) for k in range(LEVELS)])
    return np.array(tiles, np.float32)


@jit
def _paint(
    world: Solids,
    look: Look,
    patterns: np.ndarray,
    position: np.ndarray,
    rotation: np.ndarray,
    intrinsics: np.ndarray,
    depth: np.ndarray,
) -> np.ndarray:
    rows, columns = depth.shape
    labels, light = np.full((rows, columns), GROUND, np.int32), np.empty((rows, columns, 3), np.float32)
    capsules = render_labelled(world, position, rotation, intrinsics, REACH, 0.0, depth, labels).capsules
    surfaces, skyline, sun, haze, per_fx = look.surfaces, look.skyline, look.sun, look.haze, 1 / intrinsics[0]
    pose = np.concatenate((position, rotation.ravel()))
    for row in range(rows):
        for column in range(columns):
            away, label = depth[row, column], labels[row, column]
            dx, dy, dz = ray(row, column, pose, intrinsics)
            x, y, z = position[0] + away * dx, position[1] + away * dy, position[2] + away * dz
            lit = 1.0
            if label >= 0:
                solid = to_fixed_tuple(capsules[label], 7)
                _, nx, ny, nz = from_capsule(solid, x, y, z)
                own = int(solid[6] * 1e6)  # No two solids have quite the same radius.
                surface = FIRST_SOLID + (own + int(abs(z) / look.band)) % (SURFACES - FIRST_SOLID)
                lit += look.sunshine * (1.6 * max(nx * sun[0] + ny * sun[1] + nz * sun[2], 0.0) - 0.7)
                u, v, pixel = y + 0.5 * x, z, away * per_fx
            elif away < look.horizon:
                surface, u, v, pixel = EARTH, x, y, away * per_fx * (1 + 0.3 * away)
                lit += (0.3 + look.sunshine) * (_mix(surfaces, patterns, PATCHES, x, y, pixel) - 0.5)
            else:
                level = 1 / math.sqrt(dx * dx + dy * dy + 1e-9)
                sector, away = int((dy * level + 1) * SECTORS / 2) % SECTORS, look.horizon
                surface, u, v, pixel = int(skyline[sector, 1]), away * dy * level, away * dz * level, away * per_fx
                ragged = (surface & 1) * (_mix(surfaces, patterns, surface, u, v, 4 * pixel) - 0.5)  # crowns, not roofs
                if dz * level > skyline[sector, 0] * (1 + ragged):
                    surface = SKY
            mix, clear = _mix(surfaces, patterns, surface, u, v, pixel), 1 / (1 + (away / look.visibility) ** 2)
            for channel in range(3):
                colour = surfaces[surface, channel] * (1 - mix) + surfaces[surface, 3 + channel] * mix
                light[row, column, channel] = colour * lit * clear + haze[channel] * (1 - clear)
    return light


@jit
def _mix(surfaces: np.ndarray, patterns: np.ndarray, surface: int, u: float, v: float, pixel: float) -> float:
    """The surface's pattern at u and v, blurred to suit a pixel that many metres wide."""
    across, up = surfaces[surface, 7], surfaces[surface, 8]
    texels = pixel * max(across, up)
    level = (texels > 1.5) + (texels > 3) + (texels > 6)
    return patterns[int(surfaces[surface, 6]), level, int(u * across + 2**20) % SIDE, int(v * up + 2**20) % SIDE]
