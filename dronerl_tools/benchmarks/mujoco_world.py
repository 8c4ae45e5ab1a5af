"""A world of upright trunks rebuilt in MuJoCo, whose rays and contacts owe nothing to ours."""

from __future__ import annotations

import mujoco
import numpy as np

from dronerl_core.messages import Intrinsics
from dronerl_sim.geometry import World
from dronerl_sim.raycast import NO_HIT

TRUNK_HALF_HEIGHT = 20.0  # m; taller than any ray within range can reach
_SCENERY = np.array([1, 0, 0, 0, 0, 0], np.uint8)


class MujocoWorld:
    def __init__(self, world: World, intrinsics: Intrinsics, radius: float = 0.3) -> None:
        spec = mujoco.MjSpec()
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        for x, y, *_, trunk_radius in world.capsules:
            # A body each, because MuJoCo culls rays by body.
            trunk = spec.worldbody.add_body(pos=[x, y, TRUNK_HALF_HEIGHT])
            trunk.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[trunk_radius, TRUNK_HALF_HEIGHT, 0])
        aircraft = spec.worldbody.add_body(pos=[0, 0, 100])
        aircraft.add_freejoint()
        aircraft.add_geom(size=[radius, 0, 0], group=1, margin=1.0)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        mujoco.mj_forward(self._model, self._data)

        rows, columns = np.mgrid[: intrinsics.height, : intrinsics.width]
        rays = np.dstack(
            [np.ones(rows.shape), (intrinsics.cx - columns) / intrinsics.fx, (intrinsics.cy - rows) / intrinsics.fy]
        )
        self._lengths = np.linalg.norm(rays, axis=-1)
        self._rays = (rays / self._lengths[..., None]).reshape(-1, 3)
        self._hit, self._distances = np.empty(rows.size, np.int32), np.empty(rows.size)

    def aim(self, rotation: np.ndarray) -> np.ndarray:
        return (self._rays @ rotation.T).ravel()

    def cast(self, position: np.ndarray, rays: np.ndarray, far: float) -> None:
        reach = far * self._lengths.max()
        mujoco.mj_multiRay(
            self._model,
            self._data,
            position,
            rays,
            _SCENERY,
            True,
            -1,
            self._hit,
            self._distances,
            None,
            len(self._hit),
            reach,
        )

    def depth(self) -> np.ndarray:
        """Of the last cast."""
        distances = self._distances.reshape(self._lengths.shape)
        return np.where(distances < 0, NO_HIT, distances / self._lengths).astype(np.float32)

    def clearance(self, position: np.ndarray) -> float:
        """Of the aircraft's sphere, up to a metre."""
        self._data.qpos[:3] = position
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        return float(self._data.contact.dist.min(initial=1.0))
