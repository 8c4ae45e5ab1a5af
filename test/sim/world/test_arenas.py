"""The arenas against their descriptions in docs/movers.md."""

import numpy as np

from dronerl_sim.world.arenas import navrl_arena, p2m_arena


def test_navrl_s_has_no_narrow_gap_and_movers_that_keep_near_their_origins():
    arena, movers, start, goal = navrl_arena(100, np.random.default_rng(0))
    boxes = arena.solids.boxes
    apart = np.abs(boxes[:, None, :2] - boxes[:, :2]) - boxes[:, None, 3:5] - boxes[:, 3:5]
    gaps = np.linalg.norm(np.maximum(apart, 0), axis=2)
    assert len(boxes) == 350 and not ((gaps > 0.2) & (gaps < 1.0)).any()
    assert 0.45 < np.mean(2 * boxes[:, 5] > 4) < 0.65 and (goal - start).tolist() == [0, -48, 0]
    speeds = np.array([np.linalg.norm(movers.velocities(time), axis=1) for time in range(1, 36, 2)])
    assert speeds.max() <= 1.5 and 0.9 < speeds.mean() < 1.1 and np.count_nonzero(movers.velocities(1)[:, 2]) == 50
    assert np.abs(movers.centres(35) - movers.centres(0)).max() < 8


def test_p2m_s_movers_stay_in_it_at_their_speeds():
    arena, movers, _, _ = p2m_arena(25, 19, np.random.default_rng(0))
    times = np.arange(0.05, 40, 0.5)
    places, velocities = (np.array([query(time) for time in times]) for query in (movers.centres, movers.velocities))
    assert len(arena.solids.capsules) == 19 and np.abs(places[..., :2] - (15, 0)).max(axis=(0, 1)).tolist() <= [12.5, 5]
    assert 2.5 < np.abs(velocities).max() <= 1.68 * 2.1
