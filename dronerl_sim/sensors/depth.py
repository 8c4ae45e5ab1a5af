"""What a stereo camera makes of the true depth."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import strict_jit
from dronerl_core.common.messages import Intrinsics
from dronerl_core.parameters.camera import Camera
from dronerl_sim.sensors.conditions import FALSE_SKY, FAR_SKY, Conditions

WIDTH, HEIGHT = 192, 108  # pixels, unless another size is asked for
PATCH = 8  # pixels
SKY_RANGE = 60.0  # m; whatever is farther is sky
FALSE_SKY_RANGES, SPECK_RANGES = (4.0, 12.0), (0.5, 3.0)  # m
EDGE = 1.2  # the ratio of two neighbours' depths that makes an edge
THIN = math.radians(1.0)

# Drawing 20,000 normals a frame would cost more than rendering it, so each row reads this table from a random place.
NORMALS = np.random.default_rng(0).standard_normal(1 << 17).astype(np.float32)
# The least of a few such draws has half their spread, and lies about a sigma too near.
LEAST_OF_NORMALS = np.float32(0.5) * NORMALS[: 1 << 15] - np.float32(1.1)
UNIFORMS = np.random.default_rng(1).random(1 << 15)


class DepthModel(NamedTuple):
    """One flight's depth faults, as compiled code takes them. `Conditions` describes most."""

    near: float
    far: float
    depth_noise: float
    stereo_noise: float
    lost_patches: float
    flying_pixels: float
    thin_missed: float
    specks: float
    sky_range: float  # infinite if the sky is simply far
    false_sky: float  # the share of its patches that get a false depth; the rest are unknown
    fx: float
    fy: float
    patch_rows: int
    patch_columns: int


class DepthNoise:
    """Takes the conditions and a camera, keeps the kind of sky that it drew, and degrades true depth images in place.

    With `binning`, `model` suits `degrade_cells`: one pixel stands for the nearest of that many rows and columns of the
    camera's own, as a cell of the reduced depth does. Training renders such cells directly.
    """

    def __init__(
        self,
        conditions: Conditions,
        camera: Camera,
        intrinsics: Intrinsics,
        random: np.random.Generator,
        binning: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        self._conditions, self._random = conditions, random
        self.sky = conditions.sky[random.integers(len(conditions.sky))]
        self.reach = camera.max_range if self.sky == FAR_SKY else max(camera.max_range, SKY_RANGE)  # to render to
        self.model = DepthModel(
            near=camera.min_range,
            far=camera.max_range,
            depth_noise=conditions.depth_noise,
            stereo_noise=conditions.stereo_noise,
            lost_patches=conditions.lost_patches,
            flying_pixels=conditions.flying_pixels,
            thin_missed=conditions.thin_missed,
            specks=conditions.specks,
            sky_range=math.inf if self.sky == FAR_SKY else SKY_RANGE,
            false_sky=0.5 if self.sky == FALSE_SKY else 0.0,
            fx=intrinsics.fx,
            fy=intrinsics.fy,
            patch_rows=max(round(PATCH / binning[0]), 1),
            patch_columns=max(round(PATCH / binning[1]), 1),
        )

    def apply(self, depth: np.ndarray) -> None:
        """Afterwards NaN is unknown, and the infinities are out of range, as in REP 117."""
        conditions, random, model = self._conditions, self._random, self.model
        rows, columns = depth.shape
        patches = random.random((-(-rows // model.patch_rows), -(-columns // model.patch_columns), 2))
        starts = random.integers(len(NORMALS) - columns, size=rows)
        _degrade(depth, model, NORMALS, NORMALS, patches, starts)
        pixels = depth.reshape(-1)
        if conditions.false_returns:
            where, ranges = random.random((2, random.binomial(depth.size, conditions.false_returns)))
            pixels[(where * depth.size).astype(np.intp)] = model.near + (model.far - model.near) * ranges
        if conditions.lost_pixels:
            pixels[random.integers(depth.size, size=random.binomial(depth.size, conditions.lost_pixels))] = np.nan
        mask_propellers(depth, conditions.propellers, conditions.propellers)


@strict_jit
def mask_propellers(depth: np.ndarray, share_of_height: float, share_of_width: float) -> None:
    rows, columns = depth.shape
    high, wide = round(rows * share_of_height), round(columns * share_of_width)
    depth[:high, :wide] = np.nan
    depth[:high, columns - wide :] = np.nan


@strict_jit
def degrade_cells(depth: np.ndarray, model: DepthModel, draw: int) -> None:
    """`DepthNoise.apply` for compiled code that renders cells, in which a lone pixel leaves no trace.

    `draw` is any random whole number. It picks places in the tables, since a Generator would cost more than the noise.
    """
    rows, columns = depth.shape
    shape = (-(-rows // model.patch_rows), -(-columns // model.patch_columns), 2)
    count = shape[0] * shape[1] * shape[2]
    first, start = draw % (len(UNIFORMS) - count), draw % (len(LEAST_OF_NORMALS) - depth.size)
    patches = UNIFORMS[first : first + count].copy().reshape(shape)
    _degrade(depth, model, LEAST_OF_NORMALS, NORMALS[:1024], patches, start + columns * np.arange(rows))


@strict_jit
def _degrade(
    depth: np.ndarray, model: DepthModel, own: np.ndarray, shared: np.ndarray, patches: np.ndarray, starts: np.ndarray
) -> None:
    """Every fault that covers more than a lone pixel.

    `own` and `shared` are the normals of pixels and of patches. `patches` holds two uniform draws for each patch, and
    `starts` where each row begins in `own`.
    """
    if model.thin_missed or model.flying_pixels or model.specks or model.sky_range < np.inf:
        np.random.seed(int(patches[0, 0, 1] * 2**32))  # This is Numba's generator, which NumPy's does not notice.
    if model.thin_missed and np.random.random() < model.thin_missed:
        _miss_thin_things(depth, model.fx, model.fy)
    if model.flying_pixels:
        _smear_edges(depth, model.flying_pixels)
    if model.sky_range < np.inf:
        _replace_sky(depth, model)
    _add_noise(depth, model, own, shared, patches, starts)
    if model.specks:
        _add_specks(depth, model.specks)


@strict_jit
def _miss_thin_things(depth: np.ndarray, fx: float, fy: float) -> None:
    """Works on the image, so in any world: a narrow run nearer than both its sides takes the nearer side's depth."""
    rows, columns = depth.shape
    across, down = (
        np.arctan((np.arange(columns + 1) - columns / 2) / fx),
        np.arctan((np.arange(rows + 1) - rows / 2) / fy),
    )
    edge = np.float32(EDGE)
    for row in range(rows):
        above, pixels = depth[max(row - 1, 0)], depth[row]
        for column in range(columns):
            if column and pixels[column] * edge < pixels[column - 1]:
                _fill_run(pixels, column, across)
            if pixels[column] * edge < above[column]:
                _fill_run(depth[:, column], row, down)


@strict_jit
def _fill_run(line: np.ndarray, first: int, borders: np.ndarray) -> None:
    """`borders` are the angles between which each pixel lies."""
    end = first + 1
    while end < len(line) and borders[end] - borders[first] < THIN:
        if line[end] > line[end - 1] * EDGE:
            line[first:end] = min(line[first - 1], line[end])
            return
        end += 1


@strict_jit
def _smear_edges(depth: np.ndarray, share: float) -> None:
    rows, columns = depth.shape
    true, nearest, edge = depth.copy(), np.empty(columns, np.float32), np.float32(EDGE)
    for row in range(rows):
        above, pixels, below = true[max(row - 1, 0)], true[row], true[min(row + 1, rows - 1)]
        nearest[0], nearest[-1] = min(above[0], below[0], pixels[1]), min(above[-1], below[-1], pixels[-2])
        for column in range(columns - 2):
            nearest[column + 1] = min(above[column + 1], below[column + 1], pixels[column], pixels[column + 2])
        for column in range(columns):
            if nearest[column] * edge < pixels[column]:
                between = np.random.random() / share
                if between < 1:
                    depth[row, column] = 1 / (between / nearest[column] + (1 - between) / pixels[column])


@strict_jit
def _replace_sky(depth: np.ndarray, model: DepthModel) -> None:
    rows, columns = depth.shape
    sky, sky_range = np.empty(columns, np.float32), np.float32(model.sky_range)
    for row in range(rows):
        if row % model.patch_rows == 0:
            for first in range(0, columns, model.patch_columns):
                false = np.random.random() < model.false_sky
                sky[first : first + model.patch_columns] = np.random.uniform(*FALSE_SKY_RANGES) if false else np.nan
        pixels = depth[row]
        for column in range(columns):
            pixels[column] = sky[column] if pixels[column] > sky_range else pixels[column]


@strict_jit
def _add_noise(
    depth: np.ndarray,
    model: DepthModel,
    own_normals: np.ndarray,
    normals: np.ndarray,
    patches: np.ndarray,
    starts: np.ndarray,
) -> None:
    rows, columns = depth.shape
    high, wide = model.patch_rows, model.patch_columns
    shared = np.empty(columns, np.float32)
    flat, growing = np.float32(model.depth_noise), np.float32(model.stereo_noise / math.sqrt(2))
    nearest, farthest, infinity = np.float32(model.near), np.float32(model.far), np.float32(np.inf)
    for row in range(rows):
        if row % high == 0:
            for patch in range(patches.shape[1]):
                loss, pick = patches[row // high, patch, 0], patches[row // high, patch, 1]
                value = np.float32(np.nan) if loss < model.lost_patches else normals[int(pick * len(normals))]
                for column in range(patch * wide, min((patch + 1) * wide, columns)):
                    shared[column] = value
        own, pixels = own_normals[starts[row] : starts[row] + columns], depth[row]
        for column in range(columns):
            true = pixels[column]
            noisy = true + flat * own[column] + growing * true * true * (own[column] + shared[column])
            ranged = infinity if (true > farthest) | (noisy > farthest) else -infinity if noisy < nearest else noisy
            pixels[column] = ranged if noisy == noisy else noisy


@strict_jit
def _add_specks(depth: np.ndarray, mean: float) -> None:
    rows, columns = depth.shape
    for _ in range(np.random.poisson(mean)):
        upright = int(np.random.random() < 0.5)
        row, column = int(np.random.random() * (rows - upright)), int(np.random.random() * (columns - 1 + upright))
        depth[row, column] = depth[row + upright, column + 1 - upright] = np.random.uniform(*SPECK_RANGES)
