"""What it takes for a cell to become an obstacle, or free space."""

import numpy as np
import pytest
from scenes import settings_for

from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, BodyState, Intrinsics, Pose, SmallDepth
from dronerl_core.perception.free_space import FREE, look_up
from dronerl_core.perception.obstacles import NO_POINTS, remember
from dronerl_core.perception.perceiver import Perceiver
from dronerl_core.perception.pinhole import pack_intrinsics, pack_pose

CELLS = Intrinsics.from_field_of_view(64, 36, 102, 69)
HEIGHT = 3.0


def ground_under(sky):
    sinking = (np.arange(36) - CELLS.cy) / CELLS.fy
    metres = HEIGHT / np.maximum(sinking, 1e-6)
    rows = np.where(metres > 60, sky, np.where(metres > 20, FAR_MM, 1000 * metres))
    return np.repeat(rows[:, None], 64, axis=1).astype(np.uint16)


def watch(frames, speed=0.0):
    perceiver, seen = Perceiver(settings_for()), []
    for index, cells in enumerate(frames):
        pose = Pose(np.array([speed * index / 20, 0, HEIGHT]), np.eye(3))
        body = BodyState(index / 20, pose.position, pose.rotation, np.zeros(3), 0.0, 0.0)
        seen.append(perceiver.remember(SmallDepth(index / 20, cells, CELLS, 1.0), pose, body, 1, index / 20))
    return seen


def aloft(perception):
    return perception.obstacles[perception.obstacles[:, 2] > 0.5]


def is_seen_free(perception, x, z=HEIGHT + 0.3):
    free = perception.free
    return look_up(float(x), 0.0, z, free.depths, free.poses, free.lenses) == FREE


def test_specks_are_never_obstacles():
    random, frames = np.random.default_rng(0), [ground_under(FAR_MM) for _ in range(300)]
    for cells in frames:
        row, column = random.integers(20), random.integers(63)
        cells[row, column : column + 2] = random.uniform(500, 3000)
    assert not any(len(aloft(each)) for each in watch(frames))


def test_a_twig_that_is_lost_in_half_the_frames_stays_an_obstacle():
    frames = [ground_under(FAR_MM) for _ in range(20)]
    for cells in frames[::2]:
        cells[17, 20:44] = 2500
    assert all(len(aloft(each)) for each in watch(frames)[2:])


def test_false_patches_in_the_sky_are_no_wall_and_a_trunk_among_them_is_kept():
    random, frames = np.random.default_rng(0), [ground_under(UNKNOWN_MM) for _ in range(60)]
    for cells in frames:
        patches = random.uniform(4000, 12000, (6, 22)) * (random.random((6, 22)) < 0.5)
        cells[:18] = np.kron(patches, np.ones((3, 3)))[:, :64]
        cells[:30, 20:23] = 5000
    last = watch(frames)[-1]
    on_the_trunk = np.abs(aloft(last)[:, 0] - 5.0) < 0.01
    assert aloft(last)[on_the_trunk, 2].max() > HEIGHT + 2 and (~on_the_trunk).sum() < 10
    assert is_seen_free(last, 4.5) and last.free.depths[0, :18].max() == 5000


def test_unmeasured_sky_is_free_and_an_unmeasured_wall_is_not():
    sky, wall = ground_under(UNKNOWN_MM), ground_under(UNKNOWN_MM)
    wall[wall > 8000] = UNKNOWN_MM
    assert is_seen_free(watch([sky] * 4)[-1], 14.0)
    before_the_wall = watch([wall] * 4)[-1]
    assert is_seen_free(before_the_wall, 6.5) and not is_seen_free(before_the_wall, 8.1)


@pytest.mark.parametrize(("millimetres", "speed"), [(150, 0.0), (350, 0.0), (1500, 1.0)])
def test_what_moves_with_the_camera_is_masked_and_looked_past(millimetres, speed):
    cells = ground_under(FAR_MM)
    cells[12:22, 29:38] = millimetres
    last = watch([cells] * 14, speed)[-1]
    assert not len(aloft(last)) and not is_seen_free(last, 4.0, HEIGHT)
    assert 0.04 < last.covered_share < 0.06 and last.clear_bearing > 0.2


def test_a_post_that_stays_put_and_level_ground_are_not_masked():
    frames = [ground_under(FAR_MM) for _ in range(20)]
    for index, cells in enumerate(frames):
        cells[:, 30:34] = 2500 - 50 * index
    seen = watch(frames, speed=1.0)
    assert all(each.covered_share == 0 for each in seen) and len(aloft(seen[-1]))


def test_thinning_ends_however_many_voxels_there_are():
    random, pose = np.random.default_rng(0), pack_pose(Pose(np.zeros(3), np.eye(3)))
    points = np.column_stack([random.uniform(-12, 12, (200_000, 3)), np.zeros((200_000, 3))]).astype(np.float32)
    blind = np.zeros((36, 64), np.uint16)
    kept = remember(np.concatenate([NO_POINTS, points]), blind, blind, pose, pack_intrinsics(CELLS), np.zeros(3), 0.3)
    assert 1000 < len(kept) <= 6000


def test_changing_depths_in_the_sky_between_trunks_are_no_ceiling_and_a_bough_among_them_is_kept():
    random, frames = np.random.default_rng(0), [ground_under(FAR_MM) for _ in range(60)]
    for cells in frames:
        cells[:16] = np.kron(random.uniform(3000, 9000, (16, 8)), np.ones((1, 8)))
        cells[13, 20:44] = 2500
    points = aloft(watch(frames)[-1])
    on_the_bough = np.abs(points[:, 0] - 2.5) < 0.01
    assert on_the_bough.sum() > 8 and (~on_the_bough).sum() < 100
