"""`dronerl bench pictures`."""

import json

import cv2
import numpy as np
import pytest
from scenes import scenario_in, settings_for, stand

from dronerl_sim.simulation import Simulation
from dronerl_tools.cli import main


def scored(data, tmp_path, *words):
    assert main(["bench", "pictures", "--data", str(data), "--json", str(tmp_path / "figures.json"), *words]) == 0
    return json.loads((tmp_path / "figures.json").read_text())


def test_only_one_sided_pictures_count_and_the_depth_decides_what_is_right(tmp_path):
    for name, left, flipped in (("true/a", 0.6, 0), ("true/b", -0.6, 0), ("true/far", 30, 0), ("false/a", 0.6, 1)):
        simulation = Simulation(scenario_in(stand((3, left, 0.3)), settings_for()), None, 0.0)
        millimetres = (1000 * np.nan_to_num(simulation.depth()[1], posinf=20).clip(0, 20)).astype(np.uint16)
        path = tmp_path / "colour_depth" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(f"{path}.jpg", simulation.colour()[1][..., ::-1])
        cv2.imwrite(f"{path}.depth.png", np.fliplr(millimetres) if flipped else millimetres)
    figures = scored(tmp_path, tmp_path, "--model", "monocular")
    assert figures["pictures"] == {"false": 1, "true": 2, "all": 3}
    assert [each["freer"] for each in figures["models"]["monocular"].values()] == [0, 1, pytest.approx(2 / 3)]


def test_without_pictures_it_says_what_it_needs(tmp_path, capsys):
    assert main(["bench", "pictures", "--data", str(tmp_path)]) == 2
    assert "NAME.depth.png" in capsys.readouterr().err
