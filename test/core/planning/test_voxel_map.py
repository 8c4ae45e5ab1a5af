"""What the lasting map keeps, what it forgets, and what the costmap makes of it."""

import dataclasses

import numpy as np
from scenes import engaged, run, settings_for, walled
from scipy.spatial import KDTree

from dronerl_core.common.messages import FAR_MM, Pose
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.perception.pinhole import pack_pose
from dronerl_core.planning import costmap
from dronerl_core.planning.voxel_map import CLOSE, SPARE_BLOCKS, VoxelMap

SETTINGS = settings_for()
SCENE = warm_up_scene(SETTINGS)  # from the origin, along x, of a wall 2 m off


def view(x=0.0, obstacles=(), free_to=0):
    position, depths = np.array([x, 0.0, 0.0]), np.full_like(SCENE.free.depths, free_to)
    return dataclasses.replace(
        SCENE,
        body=dataclasses.replace(SCENE.body, position=position),
        obstacles=np.array(obstacles, np.float32).reshape(-1, 3),
        free=dataclasses.replace(SCENE.free, depths=depths, poses=pack_pose(Pose(position, np.eye(3)))[None]),
    )


def test_a_surface_stays_until_a_view_passes_through_it():
    lasting = VoxelMap(0.2, 0.3)
    lasting.update(view(0.0, [(4.1, 0.1, 0.1)]))
    for later in (view(500.0, free_to=FAR_MM), view(0.0), view(0.0, free_to=3000), view(6.0, free_to=FAR_MM)):
        lasting.update(later)
        np.testing.assert_allclose(lasting.occupied(), [(4.1, 0.1, 0.1)])
    lasting.update(view(0.0, free_to=FAR_MM))
    assert not len(lasting.occupied())


def test_it_tells_free_from_unknown():
    lasting = VoxelMap(0.2, 0.3)
    lasting.update(view(free_to=8000))
    seen = [lasting.is_seen(np.array(point, float)) for point in ((5, 0, 0), (9, 0, 0), (-5, 0, 0), (2, 0, 6))]
    assert seen == [True, False, False, False]


def test_a_full_map_drops_what_is_farthest():
    lasting, places, sizes = VoxelMap(0.2, 0.3, SPARE_BLOCKS + 2000), np.arange(0.0, 2000.0, 20.0), []
    for x in places:
        lasting.update(view(x, [(x + 4.1, 0.1, 0.1)], 9000))
        sizes.append(lasting.size)
    kept = np.sort(lasting.occupied()[:, 0])
    assert 5 < len(kept) < len(places) and max(sizes) < 2e6
    np.testing.assert_allclose(kept, places[-len(kept) :] + 4.1, atol=0.11)


def test_a_tile_holds_each_voxels_true_distance_from_the_surfaces():
    lasting = VoxelMap(0.2, 0.3)
    lasting.update(view(0.0, np.random.default_rng(0).uniform(-1.5, 4.7, (60, 3))))
    lasting.blocks.cells[1:] |= CLOSE
    tiles = costmap.new_tiles()
    rules = costmap.Rules(
        (0, 0, 0), np.zeros(costmap.ROOMY + 1), np.empty((0, 7)), 0.0, 0.0, 99.0, 0.0, 0.0, np.empty((0, 4))
    )
    tile = costmap.build_tile(tiles, lasting.blocks, rules, 0, 0, 0)
    true = KDTree(lasting.occupied() / 0.2 - 0.5).query(np.indices((16, 16, 16)).reshape(3, -1).T)[0] ** 2
    np.testing.assert_array_equal(tiles.distances[tile].ravel(), np.minimum(true.round(), costmap.ROOMY))


def test_it_is_filled_while_hovering_and_emptied_when_odometry_resets():
    loop = engaged(walled((6, 0, 0.15, 5)), SETTINGS)
    run(loop, 1)
    planner = loop.onboard.mission.leg_planner
    assert len(planner.planner.map.occupied()) > 300
    planner.observe(dataclasses.replace(view(), body=dataclasses.replace(SCENE.body, resets=1)))
    planner.catch_up()
    assert not len(planner.planner.map.occupied())
