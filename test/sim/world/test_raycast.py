import numpy as np
import pytest
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import Intrinsics
from dronerl_core.perception.pinhole import pack_intrinsics
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.world.interface import pixel_rays

INTRINSICS = Intrinsics.from_field_of_view(48, 27, 102, 69)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["forest-9", "clutter", "canopy", "walls"])
def test_each_ray_ends_on_a_surface_and_crosses_none(name, seed):
    """Against the distance functions, which share no arithmetic with the ray caster."""
    scenario, random = draw_scenario(name, "small", "clean", seed), np.random.default_rng(seed)
    rotation = euler2mat(*random.uniform(-0.6, 0.6, 2), random.uniform(-1.5, 1.5))
    image = np.empty((27, 48), np.float32)
    scenario.world.render_depth(scenario.start, rotation, pack_intrinsics(INTRINSICS), 20.0, image)
    assert (image < 20).mean() > 0.05
    for row, column in zip(random.integers(27, size=120), random.integers(48, size=120)):
        ray = rotation @ [1, (INTRINSICS.cx - column) / INTRINSICS.fx, (INTRINSICS.cy - row) / INTRINSICS.fy]
        end = scenario.start + ray * min(float(image[row, column]), 20.0)
        assert scenario.world.clearance_along(scenario.start, end) > -1e-3
        if image[row, column] < 20:
            assert abs(scenario.world.nearest_surface(end).distance) < 1e-3


@pytest.mark.parametrize("name", ["clutter", "walls", "canopy"])
def test_single_rays_agree_with_the_camera(name):
    scenario = draw_scenario(name, "small", "clean", 3)
    rotation, image = euler2mat(0.2, 0.1, 0.3), np.empty((INTRINSICS.height, INTRINSICS.width), np.float32)
    scenario.world.render_depth(scenario.start, rotation, pack_intrinsics(INTRINSICS), 20.0, image)
    rays = pixel_rays(*pack_intrinsics(INTRINSICS).tolist(), *image.shape).reshape(-1, 3) @ rotation.T
    lengths = np.linalg.norm(rays, axis=1)
    ranges = scenario.world.cast_rays(scenario.start, rays / lengths[:, None], 20.0)
    assert np.minimum(ranges, 20) == pytest.approx(np.minimum(image.ravel() * lengths, 20), abs=1e-3)
