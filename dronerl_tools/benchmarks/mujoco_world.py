"""A world of upright trunks rebuilt in MuJoCo, whose rays and contacts owe nothing to ours."""

from __future__ import annotations

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from dronerl_core.common.messages import Intrinsics
from dronerl_sim.world.interface import NO_HIT

TRUNK_HALF_HEIGHT = 20.0  # m; taller than any ray within range can reach
_SCENERY = np.array([1, 0, 0, 0, 0, 0], np.uint8)


class MujocoWorld:
    def __init__(self, trunks: np.ndarray, radius: float = 0.3) -> None:
        """`trunks` are rows of x, y and radius; `radius` is the aircraft's."""
        spec = mujoco.MjSpec()
        spec.memory = 1 << 20
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        for x, y, *_, trunk_radius in trunks.tolist():
            # A body each, because MuJoCo culls rays by body.
            trunk = spec.worldbody.add_body(pos=[x, y, TRUNK_HALF_HEIGHT])
            trunk.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[trunk_radius, TRUNK_HALF_HEIGHT, 0])
        aircraft = spec.worldbody.add_body(pos=[0, 0, 100])
        aircraft.add_freejoint()
        aircraft.add_geom(size=[radius, 0, 0], group=1, margin=1.0)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        mujoco.mj_kinematics(self.model, self.data)

    def clearance(self, position: np.ndarray) -> float:
        """Of the aircraft's sphere, up to a metre."""
        self.data.qpos[:3] = position
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return float(self.data.contact.dist.min(initial=1.0))


class MujocoCamera:
    def __init__(self, intrinsics: Intrinsics, far: float) -> None:
        rays = intrinsics.rays()
        self._lengths = np.linalg.norm(rays, axis=-1)
        self._rays = (rays / self._lengths[..., None]).reshape(-1, 3)
        self._corners, self._reach = far * rays[[0, 0, -1, -1], [0, -1, 0, -1]], far * self._lengths.max()
        self._hit, self._distances = np.empty(len(self._rays), np.int32), np.empty(len(self._rays))

    def aim(self, rotation: np.ndarray) -> np.ndarray:
        return (self._rays @ rotation.T).ravel()

    def in_view(self, trunks: np.ndarray, position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """Those that a ray could reach. MuJoCo tries every ray on every trunk, so a scene of these alone is quicker."""
        footprint = ConvexHull(np.vstack([np.zeros(2), self._corners @ rotation[:2].T])).equations
        outside = (trunks[:, :2] - position[:2]) @ footprint[:, :2].T + footprint[:, 2]
        return trunks[outside.max(axis=1) <= trunks[:, -1]]

    def cast(self, world: MujocoWorld, position: np.ndarray, rays: np.ndarray) -> None:
        results = self._hit, self._distances, None
        mujoco.mj_multiRay(
            world.model, world.data, position, rays, _SCENERY, True, -1, *results, len(self._hit), self._reach
        )

    def depth(self) -> np.ndarray:
        """Of the last cast."""
        distances = self._distances.reshape(self._lengths.shape)
        return np.where(distances < 0, NO_HIT, distances / self._lengths).astype(np.float32)
