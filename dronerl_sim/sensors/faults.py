"""The camera's faults that come and go in flight, on top of the noise of the conditions."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

import numpy as np

from dronerl_core.common.frames import quaternion_of, rotation_of, turned, turned_axes, yaw_of
from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_sim.sensors.depth import NORMALS

LEG_DEPTH = 0.45  # m
FLICKER = 0.005  # m; the noise on whatever is fixed in front of the lens


@dataclasses.dataclass(frozen=True)
class CameraFaults:
    """The keys of `simulated_camera/change`. Whoever delivers a stream drops it while it is muted."""

    depth_muted: bool = False
    depth_blind: bool = False  # every pixel is unknown
    depth_far: bool = False  # every pixel is +inf
    depth_stuck: bool = False  # the same picture under new stamps
    depth_delay: float = 0.0  # s, taken off the stamps
    depth_scale: float = 1.0
    depth_whole_metres: bool = False  # a 16UC1 image of metres, which is read as millimetres
    covered_share: float = 0.0  # of the picture, by one round patch
    covered_depth: float = -math.inf  # what that patch reads
    legs_in_view: bool = False
    textureless_beyond: float = math.inf  # surfaces past this x of the world are unknown
    further_muted: bool = False  # every camera but the first
    lidar_muted: bool = False
    lidar_blind: bool = False  # its scans hold no point
    odometry_muted: bool = False
    tracking_lost: bool = False
    position_frozen: bool = False  # under new stamps, as is the next
    orientation_frozen: bool = False
    odometry_offset: Sequence[float] = (0.0, 0.0, 0.0)
    yaw_offset: float = 0.0  # degrees, added to the orientation alone
    odometry_resets: int = 0  # each change of it moves the origin and the zero of yaw to the camera


class FaultyCamera:
    """Takes the faults in force and each healthy sample, keeps what a freeze repeats, and gives the driver's output."""

    def __init__(self, intrinsics: Intrinsics, random: np.random.Generator) -> None:
        self._intrinsics, self._random = intrinsics, random
        self._patch_centre = random.uniform((0.25, 0.35), (0.75, 0.75))  # as shares of the width and the height
        self._image: np.ndarray | None = None
        self._odometry: Odometry | None = None
        self._resets, self._origin, self._zero_yaw = 0, np.zeros(3), 0.0

    def textureless(self, true: np.ndarray, position: np.ndarray, rotation: np.ndarray, beyond: float) -> np.ndarray:
        """Which pixels of a true depth image show a surface past that x."""
        view = self._intrinsics
        rows, columns = np.ogrid[: view.height, : view.width]
        ray_x = rotation[0, 0] + rotation[0, 1] * (view.cx - columns) / view.fx
        ray_x = ray_x + rotation[0, 2] * (view.cy - rows) / view.fy
        return (position[0] + true * ray_x > beyond) & (true < 1000)

    def depth(self, image: np.ndarray, faults: CameraFaults) -> np.ndarray:
        if faults.depth_stuck and self._image is not None:
            return self._image.copy()
        if faults.covered_share > 0:
            self._cover(image, self._patch(faults.covered_share), faults.covered_depth)
        if faults.legs_in_view:
            self._cover(image, self._legs(), LEG_DEPTH)
        if faults.depth_blind or faults.depth_far:
            image.fill(np.nan if faults.depth_blind else np.inf)
        if faults.depth_scale != 1:
            image *= np.float32(faults.depth_scale)
        if faults.depth_whole_metres:
            image = np.floor(np.nan_to_num(image, posinf=0.0, neginf=0.0)) * np.float32(0.001)
        self._image = image.copy()
        return image

    def odometry(self, healthy: Odometry, faults: CameraFaults) -> Odometry:
        position, orientation = healthy.position, healthy.orientation
        if faults.odometry_resets != self._resets:
            self._resets, self._origin = faults.odometry_resets, position
            self._zero_yaw = yaw_of(rotation_of(orientation))
        position = turned(position - self._origin, -self._zero_yaw) + faults.odometry_offset
        turn = math.radians(faults.yaw_offset) - self._zero_yaw
        if turn:
            orientation = quaternion_of(turned_axes(rotation_of(orientation), turn))
        last = self._odometry or healthy
        self._odometry = Odometry(
            healthy.stamp,
            last.position if faults.position_frozen else position,
            last.orientation if faults.orientation_frozen else orientation,
            not faults.tracking_lost,
        )
        return self._odometry

    def _cover(self, image: np.ndarray, mask: np.ndarray, depth: float) -> None:
        image[mask] = depth + FLICKER * self._random.choice(NORMALS, np.count_nonzero(mask))

    def _grid(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's place, as shares of the width and the height."""
        view = self._intrinsics
        return (np.arange(view.width) + 0.5) / view.width, (np.arange(view.height)[:, None] + 0.5) / view.height

    def _patch(self, share: float) -> np.ndarray:
        across, down = self._grid()
        squared = (across - self._patch_centre[0]) ** 2 + (down - self._patch_centre[1]) ** 2
        return squared <= np.quantile(squared, min(share, 1.0))

    def _legs(self) -> np.ndarray:
        """Two bars that splay out through the lower corners."""
        across, down = self._grid()
        return (np.abs(np.abs(across - 0.5) - 0.3 - 0.25 * (down - 0.55)) < 0.02) & (down > 0.55)
