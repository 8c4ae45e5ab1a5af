import numpy as np
import pytest
import torch
from scenes import settings_for

from dronerl_core.common.errors import InputError
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.guard.guard import safety_margin
from dronerl_learn.export import load_weights
from dronerl_learn.navigator import costs
from dronerl_learn.navigator.network import Navigator
from dronerl_learn.navigator.trainer import Recipe, Trainer
from dronerl_learn.session import Request, train
from dronerl_sim.tasks.navigator.curriculum import Curriculum
from dronerl_sim.tasks.navigator.environment import OUTCOME, OUTCOME_SIZE, STEP
from dronerl_sim.vehicle.airframe import SimulatedAirframe

TINY = Recipe(flights=4, steps=5, batches=2, batch_size=16)


def request(seed=0, start_from=None, own=None, rounds=4):
    return Request(rounds, float("inf"), seed, "cpu", start_from, own, TINY)


def weights(path):
    network = Navigator()
    load_weights(network, path)
    return torch.cat([tensor.flatten() for tensor in network.state_dict().values()])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("training") / "tiny.onnx"
    assert train(request(), out, "the command")
    return out


def test_a_run_ends_with_a_model_that_loads_its_card_and_logs(trained):
    assert Policy(settings_for(model=str(trained))).model.sha256 in trained.with_suffix(".md").read_text()
    assert sorted(path.name for path in trained.parent.iterdir()) == ["tiny.logs", "tiny.md", "tiny.onnx"]


def test_an_interrupted_run_resumes_to_the_very_same_model(trained, tmp_path, interrupt_second_round):
    out = tmp_path / "again.onnx"
    interrupt_second_round(Trainer)
    assert not train(request(), out, "") and not out.exists()
    with pytest.raises(InputError, match="other options"):
        train(request(seed=1), out, "")
    assert train(request(), out, "")
    assert torch.equal(weights(out), weights(trained))


def test_fine_tuning_starts_from_the_model_and_admits_the_users_airframe(trained, tmp_path):
    own, out = settings_for("m300").updated({"airframe.radius": 1.1}), tmp_path / "own.onnx"
    assert train(request(seed=1, start_from=trained, own=own, rounds=1), out, "")
    assert 0 < (weights(out) - weights(trained)).abs().max() < 0.01
    assert Policy(own.updated({"flight.model": str(out)})).provider == "cpu"


def test_the_gradient_follows_the_simulated_airframe(monkeypatch):
    monkeypatch.setattr(costs, "BLAME_KEPT", 1.0)
    outcome, nudge = torch.zeros(1, 12, OUTCOME_SIZE), torch.zeros(1, 12, 3)
    outcome[..., OUTCOME["delay"]], outcome[..., OUTCOME["lag"]], nudge[0, 2, 0] = 0.15, 0.5, 1.0
    faster, farther = costs._consequences(nudge, costs.Steps(*[None] * 8, outcome, torch.zeros(1, 12, 1)))
    airframe = SimulatedAirframe(settings_for("m300").airframe, np.zeros(3), 0.0, 0.15, 0.5)
    for step in range(12):
        airframe.command(nudge[0, step].tolist(), 0.0)
        airframe.advance(STEP, np.zeros(3))
        assert (faster[0, step, 0], farther[0, step, 0]) == pytest.approx(
            (airframe.velocity[0], airframe.position[0]), abs=1e-3
        )


@pytest.mark.exhaustive
def test_forty_rounds_already_cut_the_collisions():
    torch.set_num_threads(1)
    trainer = Trainer(Recipe(flights=48, batches=8, batch_size=256), Curriculum(), seed=0)
    grazing = [trainer.round(0.0)["grazing"] for _ in range(40)]
    assert np.mean(grazing[-12:]) < np.mean(grazing[:6]) / 2


def test_training_keeps_the_margin_that_the_guard_does():
    cases = np.random.default_rng(0).uniform(0.0, (0.6, 1.0, 5.0), (200, 3))
    assert costs.stop_margin(*torch.tensor(cases).T).tolist() == pytest.approx([safety_margin(*case) for case in cases])
