"""The pretrained backbone, and how it is joined to the shipped head."""

import shutil
import time

import huggingface_hub
import numpy as np
import onnx
import pytest

from dronerl_core.common.resources import share_path
from dronerl_core.policy.model import Model
from dronerl_learn.backbone import FILE, REPOSITORY, Backbone
from dronerl_learn.monocular.shipping import HEAD, write_head
from dronerl_tools.cli import main


def cut_off(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)


def test_a_folder_gives_the_same_model_as_the_hub_and_a_card_that_credits_it(pretrained_model, tmp_path, monkeypatch):
    shutil.copy(huggingface_hub.hf_hub_download(REPOSITORY, FILE, local_files_only=True), tmp_path)
    cut_off(monkeypatch)
    assert main(["join", "--backbone", str(tmp_path), "--out", str(tmp_path / "new/own.onnx")]) == 0
    card, digest = (tmp_path / "new/own.md").read_text(), Model(pretrained_model).sha256
    assert Model(tmp_path / "new/own.onnx").sha256 == digest
    assert all(words in card for words in ("# own.onnx", REPOSITORY, "Apache-2.0", digest))


@pytest.mark.parametrize("command", [["join"], ["train", "monocular"]])
@pytest.mark.parametrize("folder, cause", [("", "cannot be downloaded"), ("empty", "not exist"), ("other", "damaged")])
def test_without_the_weights_it_says_what_to_fetch(tmp_path, monkeypatch, capsys, command, folder, cause):
    cut_off(monkeypatch)
    for name in ("empty", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "other" / FILE).write_text("other weights")
    named = ["--backbone", str(tmp_path / folder)] if folder else []
    assert main([*command, *named, "--out", str(tmp_path / "own.onnx")]) == 2
    said = capsys.readouterr().err
    assert all(words in said for words in (cause, REPOSITORY, FILE)) and not (tmp_path / "own.onnx").exists()


def test_the_shipped_head_holds_nothing_of_the_backbone(pretrained_model, tmp_path):
    def weights(model):
        return {each.raw_data for each in model.graph.initializer}

    write_head(pretrained_model, tmp_path / HEAD)
    shipped, again = (weights(onnx.load(at / HEAD, format="protobuf")) for at in (share_path("models"), tmp_path))
    frozen = weights(Backbone.inside(pretrained_model).graph)
    assert shipped == again and len(frozen) > 50 and not shipped & frozen


def test_a_frame_takes_well_under_half_a_core_at_15_hz(pretrained_model):
    model, image = Model(pretrained_model), np.zeros((180, 320, 3), np.uint8)
    model.run(model.adapter.inputs_of([image]))
    began = time.process_time()
    for _ in range(15):
        model.run(model.adapter.inputs_of([image]))
    assert time.process_time() - began < 0.5
