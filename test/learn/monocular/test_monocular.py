"""The discrepancy, DAgger, and both ways of adapting."""

import math

import numpy as np
import pytest
import torch
from scenes import settings_for

from dronerl_core.parameters.camera import Camera
from dronerl_core.policy.model import find_model
from dronerl_core.policy.policy import Policy
from dronerl_learn.export import load_weights
from dronerl_learn.monocular.adaptation import DeepAdaptation, Restyling
from dronerl_learn.monocular.dataset import Dataset, DatasetCollector
from dronerl_learn.monocular.discrepancy import MultiKernel
from dronerl_learn.monocular.network import Dodger
from dronerl_learn.monocular.restyling import reprojected
from dronerl_learn.monocular.trainer import Recipe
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


def test_a_mirrored_image_has_the_mirrored_label():
    images = np.zeros((1, 36, 64, 3), np.uint8)
    images[:, :, :10] = 255
    batch, shares = Dataset(images, shares_of(np.array([-0.9]))).batch(2, np.random.default_rng(0))
    assert [(bool(image[0, 0, 0]), round(CHOICES @ share.numpy(), 3)) for image, share in zip(batch, shares)] == [
        (False, 0.9),
        (True, -0.9),
    ]


def test_a_wider_view_draws_a_trunk_nearer_the_middle():
    images = np.zeros((1, 36, 64, 3), np.uint8)
    images[:, :, 47:49] = 255  # half-way to the edge: a tangent of 0.5
    wider = reprojected(images, Camera(view_across=90.0), Camera(view_across=126.87))[0, 18, :50, 0]
    assert np.average(np.arange(50), weights=wider) == pytest.approx(39.5, abs=0.3)


def test_training_ends_with_a_model_that_follows_a_piloted_flight(tmp_path):
    white = Dataset(np.full((4, 36, 64, 3), 255, np.uint8), shares_of(np.zeros(4)))
    white.images[:2, :, :32], white.shares[:2] = 0, shares_of(np.full(2, 1.2))  # This pilot makes for the dark.
    recipe = Recipe(piloted=white, samples=64, batches=30, batch_size=32)
    assert train(Request(2, math.inf, 0, "cpu", None, None, recipe), tmp_path / "own.onnx", "")
    model = Policy(settings_for(model=str(tmp_path / "own.onnx"))).model
    forward, left, _, _ = model.run({"colour": white.images[1:3].reshape(2, -1).astype(np.float32)}).T
    assert forward.tolist() == [1.5, 1.5] and left[0] > 1 and abs(left[1]) < 0.3


@pytest.fixture(scope="module")
def shift():
    network, settings = Dodger(), settings_for("m300")
    load_weights(network, find_model("monocular"))
    source, target = (
        DatasetCollector(Domain(scenery, settings), np.random.default_rng(0)).gather(
            1600, lambda images: np.zeros(len(images))
        )
        for scenery in ("summer", "beech")
    )
    return network, source, target, (settings.camera, settings.camera)


def test_the_paper_s_method_freezes_the_early_convolutions_and_shrinks_the_discrepancy(shift):
    network, source, target, cameras = shift
    adaptation = DeepAdaptation(network, source, target.images, cameras, 0)
    adapted = adaptation.run(range(100), 100)
    moved = {
        name.split(".")[0] for name, was in network.state_dict().items() if not was.equal(adapted.state_dict()[name])
    }
    assert moved == {"late", "fc6", "fc7", "fc8"}
    assert all(
        after < adaptation.discrepancies_before[layer] / 2 for layer, after in adaptation.discrepancies().items()
    )


def test_restyling_comes_nearer_to_a_pilot_that_it_never_saw(shift):
    network, source, target, cameras = shift
    adapted = Restyling(network, source, target.images, cameras, 0).run(range(150), 150)
    before, after = (np.abs(each.steer(target.images) - target.shares @ CHOICES).mean() for each in (network, adapted))
    assert after < 0.8 * before
