import numpy as np
import pytest
from scenes import settings_for

from dronerl_core.policy.model import Model, find_model
from dronerl_core.policy.policy import Policy
from dronerl_learn.session import Request, train
from dronerl_learn.thesis.network import in_torch
from dronerl_learn.thesis.trainer import Recipe, Trainer
from dronerl_sim.tasks.thesis.rewards import TERMS
from dronerl_tools.benchmarks import thesis

TINY = Recipe(speed=3.0, drones=3, steps=40, epochs=1, batch_size=60)


def request(start_from=None):
    return Request(3, float("inf"), 0, "cpu", start_from, None, TINY)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("thesis") / "tiny.onnx"
    assert train(request(), out, "")
    return out


def test_a_run_ends_with_a_model_for_both_airframes_and_a_curve_of_each_term(trained):
    for airframe in ("small", "m300"):
        assert Policy(settings_for(airframe, model=str(trained), speed=3.0)).provider == "cpu"
    header, *rounds = trained.with_suffix(".curve.csv").read_text().splitlines()
    assert set(TERMS) < set(header.split(",")) and len(rounds) == 3


def test_an_interrupted_run_resumes_to_the_very_same_model(trained, tmp_path, interrupt_second_round):
    out = tmp_path / "again.onnx"
    interrupt_second_round(Trainer)
    assert not train(request(), out, "")
    assert train(request(), out, "") and out.read_bytes() == trained.read_bytes()


@pytest.mark.parametrize("name", thesis.SHIPPED)
def test_onnx_matches_torch(name):
    seen = Trainer(TINY, request()).trained().samples
    in_onnx = Model(find_model(name)).run(seen)
    assert np.abs(in_onnx - in_torch(find_model(name))(**seen)).max() < 1e-5 < np.ptp(in_onnx, axis=0).max()


def test_fine_tuning_keeps_the_new_speed(tmp_path):
    assert train(request(find_model("thesis-1ms")), tmp_path / "faster.onnx", "")
    open_air = {"depth": np.full((1, 2304), 20, np.float32), "state": np.float32([[15, 0, 0, 0, 0, 0, 0]])}
    slow, fast = (Model(path).run(open_air)[0, 0] for path in (find_model("thesis-1ms"), tmp_path / "faster.onnx"))
    assert fast == pytest.approx(3 * slow, rel=0.2)


def test_the_shipped_models_pass_a_trunk_by_the_paper_s_rules():
    cells = (thesis.Cell("thesis-1ms", 1.0), thesis.Cell("thesis-3ms", 3.0))
    assert [thesis._fly_each(cells, number) for number in range(5)] == [["reached", "reached"]] * 5
