import numpy as np
import pytest
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import Intrinsics
from dronerl_core.perception.obstacles import pack_intrinsics
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.world.geometry import clearance_along, nearest_surface
from dronerl_sim.world.raycast import render

INTRINSICS = Intrinsics.from_field_of_view(48, 27, 102, 69)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["forest-9", "clutter", "canopy", "walls"])
def test_each_ray_ends_on_a_surface_and_crosses_none(name, seed):
    """Against the distance functions, which share no arithmetic with the ray caster."""
    scenario, random = draw_scenario(name, "small", "clean", seed), np.random.default_rng(seed)
    rotation = euler2mat(*random.uniform(-0.6, 0.6, 2), random.uniform(-1.5, 1.5))
    image = np.empty((27, 48), np.float32)
    render(scenario.world, scenario.start, rotation, pack_intrinsics(INTRINSICS), 20.0, 0.0, image)
    assert (image < 20).mean() > 0.05
    for row, column in zip(random.integers(27, size=120), random.integers(48, size=120)):
        ray = rotation @ [1, (INTRINSICS.cx - column) / INTRINSICS.fx, (INTRINSICS.cy - row) / INTRINSICS.fy]
        end = scenario.start + ray * min(float(image[row, column]), 20.0)
        assert clearance_along(scenario.world, scenario.start, end) > -1e-3
        if image[row, column] < 20:
            assert abs(nearest_surface(scenario.world, *end)[0]) < 1e-3
