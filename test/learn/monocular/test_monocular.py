"""The discrepancy, DAgger, and both ways of adapting."""

import math

import numpy as np
import pytest
import torch
from scenes import settings_for

from dronerl_core.parameters.camera import Camera
from dronerl_core.policy.model import Model, find_model
from dronerl_learn.monocular.adaptation import DeepAdaptation, Restyling
from dronerl_learn.monocular.dataset import Dataset, DatasetCollector
from dronerl_learn.monocular.discrepancy import MultiKernel
from dronerl_learn.monocular.network import SmallNetwork, loaded
from dronerl_learn.monocular.restyling import reprojected
from dronerl_learn.monocular.trainer import Recipe, Trainer
from dronerl_learn.session import Request, train
from dronerl_sim.tasks.monocular.domains import Domain
from dronerl_sim.tasks.monocular.expert import CHOICES, shares_of


def normals(seed, count, shift=0.0):
    return torch.from_numpy(np.random.default_rng(seed).standard_normal((count, 5)) + shift)


def test_the_estimator_agrees_with_a_direct_computation():
    source, target = normals(0, 12), normals(1, 9, 0.7)
    kernels = MultiKernel(source, target)

    def mean_kernel(first, second):
        pairs = [math.dist(a, b) ** 2 for a in first.tolist() for b in second.tolist() if a != b]
        each = zip(kernels.weights.tolist(), kernels.widths.tolist())
        return sum(weight * math.exp(-pair / width) for weight, width in each for pair in pairs) / len(pairs)

    direct = mean_kernel(source, source) + mean_kernel(target, target) - 2 * mean_kernel(source, target)
    assert float(kernels.discrepancy(source, target)) == pytest.approx(direct, rel=1e-9) and direct > 0.01


def test_it_is_near_zero_for_two_samples_of_one_distribution():
    kernels = MultiKernel(normals(0, 300), normals(1, 300, 0.5))
    same = [float(kernels.discrepancy(normals(seed, 300), normals(seed + 50, 300))) for seed in range(2, 12)]
    assert abs(np.mean(same)) < 1e-3 and max(same) < 0.1 * kernels.discrepancy(normals(2, 300), normals(3, 300, 0.5))


def test_the_optimised_weights_favour_the_kernel_that_tells_the_samples_apart():
    centres = 6 * normals(0, 3)[np.arange(2000) % 3]  # the same three clusters, with another spread in each
    order = np.random.default_rng(0).permutation(2000)
    kernels = MultiKernel(
        (centres + 0.2 * normals(1, 2000))[order], (centres + 2.5 * normals(2, 2000))[order[::-1].copy()]
    )
    assert kernels.weights.min() >= 0 and float(kernels.weights.sum()) == pytest.approx(1)
    assert kernels.weights[:2].sum() > 0.8


@pytest.mark.parametrize("pretrained", [True, False])
def test_a_mirrored_image_gets_the_mirrored_command(request, pretrained):
    torch.manual_seed(0)
    network = loaded(request.getfixturevalue("pretrained_model")) if pretrained else SmallNetwork()
    images = np.random.default_rng(0).integers(0, 80, (6, 48, 128, 3), np.uint8)
    images[:, :, 40:56] += 150
    left = network.steer(images)
    np.testing.assert_allclose(network.steer(images[:, :, ::-1].copy()), -left, atol=1e-5)
    assert np.abs(left).max() > 1e-3


def test_a_wider_view_draws_a_trunk_nearer_the_middle():
    images = np.zeros((1, 48, 128, 3), np.uint8)
    images[:, :, 94:98] = 255  # half-way to the edge: a tangent of 0.5
    wider = reprojected(images, Camera(view_across=90.0), Camera(view_across=126.87))[0, 24, :100, 0]
    assert np.average(np.arange(100), weights=wider) == pytest.approx(79.5, abs=0.3)


@pytest.mark.parametrize("pretrained", [True, False])
def test_training_carries_on_after_an_interrupt_and_follows_a_piloted_flight(
    request, tmp_path, interrupt_second_round, pretrained
):
    if pretrained:
        request.getfixturevalue("pretrained_model")  # skips without the hub
    white = Dataset(np.full((2, 48, 128, 3), 255, np.uint8), shares_of(np.array([1.2, 0.0])))
    white.inputs[0, :, :64] = 0  # This pilot makes for the dark.
    recipe, out = Recipe("winter", white, pretrained, samples=32, batches=15, batch_size=16), tmp_path / "own.onnx"
    interrupt_second_round(Trainer)
    assert [train(Request(3, math.inf, 0, "cpu", None, None, recipe), out, "") for _ in range(2)] == [False, True]
    model = Model(out)
    forward, left, _, _ = model.run(model.adapter.inputs_of(white.inputs)).T
    assert forward.tolist() == [1.5, 1.5] and left[0] > 0.8 and abs(left[1]) < 0.01
    assert ("Apache-2.0" in out.with_suffix(".md").read_text()) == pretrained


def straight_through(scenery, count):
    collector = DatasetCollector(Domain(scenery, settings_for("m300")), np.random.default_rng(0))
    return collector.gather(count, lambda images: np.zeros(len(images)))


def test_the_paper_s_method_tunes_only_conv4_and_conv5_and_shrinks_the_discrepancy(pretrained_model):
    network, cameras = loaded(pretrained_model), (Camera(), Camera())
    source, footage = straight_through("summer", 192), straight_through("winter", 192).inputs
    adaptation = DeepAdaptation(network, [source], footage, cameras, 0)
    adapted = adaptation.run(range(40), 40).state_dict()
    moved = {name.split(".")[0] for name, was in network.state_dict().items() if not was.equal(adapted[name])}
    assert moved == {"conv4_fine", "conv4_coarse", "conv5"}
    assert sum(adaptation.discrepancies().values()) < sum(adaptation.discrepancies_before.values()) / 2


@pytest.mark.exhaustive
def test_restyling_brings_the_small_model_nearer_to_a_pilot_that_it_never_saw():
    network, cameras = loaded(find_model("monocular")), (settings_for("m300").camera,) * 2
    source, target = straight_through("summer", 1600), straight_through("beech", 1600)
    adapted = Restyling(network, [source], target.inputs, cameras, 0).run(range(150), 150)
    before, after = (np.abs(each.steer(target.inputs) - target.shares @ CHOICES).mean() for each in (network, adapted))
    assert after < 0.8 * before
