"""Depth has the faults that the benchmark states, at their stated sizes."""

import numpy as np
import pytest

from dronerl_core.common.messages import Intrinsics
from dronerl_core.parameters.camera import Camera
from dronerl_sim.sensors.conditions import CONDITIONS, SKIES, Conditions
from dronerl_sim.sensors.depth import DepthNoise

VIEW = Intrinsics.from_field_of_view(192, 108, 102, 69)
OUTDOOR = CONDITIONS["outdoor"]


def frames(conditions, metres, count=60):
    noise, stack = DepthNoise(conditions, Camera(), VIEW, np.random.default_rng(0)), np.empty((count, 108, 192), "f4")
    stack[:] = metres
    for frame in stack:
        noise.apply(frame)
    return stack


def test_field_depth_has_the_stated_faults():
    stack = frames(CONDITIONS["field"], 10.0)
    assert np.isnan(stack[:, :27, :48]).all() and np.isnan(stack[:, :27, -48:]).all()
    error = stack[:, 32:104] - 10
    assert np.isnan(error).mean() == pytest.approx(0.05, rel=0.15)
    assert (np.abs(error) > 2.5).mean() == pytest.approx(0.0002 * 0.75 * 0.95, rel=0.35)
    patches = np.where(np.abs(error) > 2.5, 0, error).reshape(60, 9, 8, 24, 8)
    assert np.nanstd(patches) == pytest.approx(0.4, rel=0.03)
    assert np.nanvar(patches.mean(axis=(2, 4))) == pytest.approx(0.4**2 / 2, rel=0.08)


def test_thesis_depth_has_the_stated_faults():
    stack = frames(CONDITIONS["thesis"], 5.0)
    assert (np.nanstd(stack), np.isnan(stack).mean()) == pytest.approx((0.2, 0.001), rel=0.1)


def test_out_of_range_is_marked_as_rep_117_says():
    assert np.isposinf(frames(Conditions(), 21.0)).all() and np.isneginf(frames(Conditions(), 0.2)).all()


def test_the_sky_is_far_unknown_or_half_false_and_begins_at_sixty_metres():
    drawn = {DepthNoise(OUTDOOR, Camera(), VIEW, np.random.default_rng(seed)).sky for seed in range(20)}
    assert drawn == set(SKIES)
    far, unknown, false = (frames(Conditions(sky=(sky,)), 61.0) for sky in SKIES)
    assert np.isposinf(far).all() and np.isnan(unknown).all()
    assert np.isposinf(frames(Conditions(sky=("unknown",)), 59.0)).all()
    patches = false[:, ::8, ::8]
    np.testing.assert_array_equal(false, patches.repeat(8, axis=1).repeat(8, axis=2)[:, :108])
    assert (np.nanmin(patches), np.nanmax(patches)) == pytest.approx((4, 12), abs=0.01)
    assert np.isnan(patches).mean() == pytest.approx(0.5, abs=0.02)
    assert (np.isnan(patches[1:]) == np.isnan(patches[:-1])).mean() == pytest.approx(0.5, abs=0.02)


def test_half_the_pixels_behind_an_edge_lie_anywhere_between_its_sides_in_disparity():
    true = np.full((108, 192), 10.0)
    true[30:70, 50:100] = 2.0
    stack = frames(Conditions(flying_pixels=OUTDOOR.flying_pixels), true)
    behind = np.zeros(true.shape, bool)
    behind[30:70, [49, 100]] = behind[[29, 70], 50:100] = True
    assert (stack == true)[:, ~behind].all()
    flying = stack[:, behind][stack[:, behind] != 10]
    assert flying.size / stack[:, behind].size == pytest.approx(0.5, abs=0.02)
    assert np.quantile(1 / flying, [0, 0.25, 0.5, 1]) == pytest.approx([0.1, 0.2, 0.3, 0.5], abs=0.01)


@pytest.mark.parametrize(
    "thing, missed",
    [
        (np.s_[:, 96:97], 0.5),  # 0.7 degrees
        (np.s_[:, 96:98], 0.0),  # 1.5 degrees
        (np.s_[:, 4:7], 0.5),  # 0.9 degrees, where pixels are narrower
        (np.s_[54:55, :], 0.5),
        (np.s_[54:56, :], 0.0),
    ],
)
def test_what_is_under_a_degree_wide_is_missed_in_half_the_frames(thing, missed):
    true = np.full((108, 192), 10.0)
    true[thing] = 3.0
    stack = frames(Conditions(thin_missed=OUTDOOR.thin_missed), true, 200)
    gone, whole = (stack == 10).all(axis=(1, 2)), (stack == true).all(axis=(1, 2))
    assert (gone | whole).all() and gone.mean() == pytest.approx(missed, abs=0.1 * bool(missed))


def test_there_is_one_speck_of_two_pixels_a_frame():
    stack = frames(Conditions(specks=OUTDOOR.specks), 10.0, 400)
    specks = stack[stack != 10]
    assert specks.size / 400 == pytest.approx(2, rel=0.15)
    assert (specks.min(), specks.max()) == pytest.approx((0.5, 3), abs=0.05)
