"""Depth from a real matcher, OpenCV's semi-global one, on a rendered stereo pair. Its errors are the matcher's own."""

from __future__ import annotations

import math

import cv2
import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import Intrinsics
from dronerl_core.parameters.camera import Camera
from dronerl_core.perception.pinhole import pack_intrinsics
from dronerl_sim.world.interface import World

STEREO_SIZE = (384, 216)  # An 8 cm bough at 5 m is then two or three pixels thick.
BASELINE = 0.12  # m, as on a ZED 2i
DISPARITIES = 32  # searched; with a ZED's view, nothing nearer than 0.6 m can be matched
BLOCK = 3  # pixels
SKY_RANGE, SKY = 60.0, 215.0  # m; the grey level of everything farther
BLUR, NOISE, RIGHT_GAIN = 0.6, 1.5, 1.03  # sigma in pixels; sigma in grey levels; the two exposures never quite agree

_random = np.random.default_rng(0)
_FREQUENCY = np.hypot(*np.meshgrid(np.fft.fftfreq(256), np.fft.fftfreq(256)))
_PINK = np.fft.ifft2(np.fft.fft2(_random.standard_normal((256, 256))) / (_FREQUENCY + 0.03)).real
_TEXTURE = (_PINK / _PINK.std()).astype(np.float32)  # It tiles, and has more coarse marks than fine, as nature does.
_NOISE = (NOISE * _random.standard_normal(1 << 19)).astype(np.float32)


class StereoCamera:
    """Takes a world and the left camera's pose, and gives the depth that the matcher finds, as on `camera/depth`.

    Surfaces carry a texture that stays put in the world, and the sky has none. Nothing is filtered but by the matcher's
    own uniqueness, left-right and speckle checks, so the sky's false matches stay in.
    """

    def __init__(self, world: World, camera: Camera, intrinsics: Intrinsics, random: np.random.Generator) -> None:
        self._world, self._camera, self._view, self._random = world, camera, intrinsics, random
        self._packed = pack_intrinsics(intrinsics)
        self._matcher = cv2.StereoSGBM.create(
            numDisparities=DISPARITIES,
            blockSize=BLOCK,
            P1=8 * BLOCK**2,
            P2=32 * BLOCK**2,
            disp12MaxDiff=1,
            preFilterCap=63,
            uniquenessRatio=10,
            speckleWindowSize=100,
            speckleRange=1,
            mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
        )
        cv2.setNumThreads(0)  # The matcher gives each thread a stripe, so its answer could depend on the machine.
        with np.errstate(divide="ignore"):
            metres = intrinsics.fx * BASELINE / (np.arange(16 * DISPARITIES + 1) / 16)
        metres = np.where(metres > camera.max_range, np.inf, np.where(metres < camera.min_range, -np.inf, metres))
        self._metres = np.append(metres, np.full(16, np.nan)).astype(np.float32)  # by sixteenths; no match is -16

    def pair(self, position: np.ndarray, rotation: np.ndarray, time: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The left and the right image, as grey bytes."""
        left = self._image(position, rotation, 1.0, time)
        return left, self._image(position - BASELINE * rotation[:, 1], rotation, RIGHT_GAIN, time)

    def depth(self, position: np.ndarray, rotation: np.ndarray, time: float = 0.0) -> np.ndarray:
        """The first DISPARITIES columns are unknown, since their search would leave the right image."""
        return self._metres.take(np.asarray(self._matcher.compute(*self.pair(position, rotation, time)), np.int16))

    def _image(self, position: np.ndarray, rotation: np.ndarray, gain: float, time: float) -> np.ndarray:
        depth = np.empty((self._view.height, self._view.width), np.float32)
        self._world.render_depth(position, rotation, self._packed, SKY_RANGE, depth, time)
        light = cv2.GaussianBlur(_shade(depth, position, rotation, self._packed, _TEXTURE), (3, 3), BLUR)
        start = self._random.integers(len(_NOISE) - light.size)
        noise = _NOISE[start : start + light.size].reshape(light.shape)
        return cv2.addWeighted(light, gain, noise, 1.0, 0.0, dtype=cv2.CV_8U)


@jit
def _shade(
    depth: np.ndarray, position: np.ndarray, rotation: np.ndarray, intrinsics: np.ndarray, texture: np.ndarray
) -> np.ndarray:
    """Each point is projected onto the texture along a slanting line, which few surfaces contain."""
    light = np.full(depth.shape, SKY, np.float32)
    onto = np.array([[0.8, -0.6, 0.1], [0.33, 0.45, 0.83]])
    u_0, v_0 = (onto * position).sum(axis=1)
    u_axis, v_axis = (onto[0].reshape(3, 1) * rotation).sum(axis=0), (onto[1].reshape(3, 1) * rotation).sum(axis=0)
    fx, fy, cx, cy = intrinsics
    # Marks finer than a pixel would alias, so their size doubles with each doubling of the depth.
    marks = np.array([fx / 2.0 ** math.ceil(math.log2((step + 1) / 2)) for step in range(2 * int(SKY_RANGE))])
    for row in range(depth.shape[0]):
        up = (cy - row) / fy
        for column in range(depth.shape[1]):
            away, left = depth[row, column], (cx - column) / fx
            if 0 < away < SKY_RANGE:
                u = u_0 + away * (u_axis[0] + u_axis[1] * left + u_axis[2] * up)
                v = v_0 + away * (v_axis[0] + v_axis[1] * left + v_axis[2] * up)
                per_metre = marks[int(2 * away)]
                lit = 95 + 22 * _sample(texture, 0.7 * u, 0.7 * v)  # sun and shade
                light[row, column] = lit * (1 + 0.16 * _sample(texture, per_metre * u, per_metre * v))
    return light


@jit
def _sample(texture: np.ndarray, u: float, v: float) -> float:
    i, j = math.floor(u), math.floor(v)
    a, b, c, d = np.uint8(i & 255), np.uint8(j & 255), np.uint8(i + 1 & 255), np.uint8(j + 1 & 255)
    low = texture[a, b] + (u - i) * (texture[c, b] - texture[a, b])
    return low + (v - j) * (texture[a, d] + (u - i) * (texture[c, d] - texture[a, d]) - low)
