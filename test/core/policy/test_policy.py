import dataclasses
import json

import numpy as np
import onnx
import pytest
from scenes import SLOW_NAVIGATOR, observed, scenario_in, settings_for, stand

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Horizon, Intrinsics
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.policy.model import METADATA_KEY, find_model
from dronerl_core.policy.observation import BEARINGS, LONGEST_RAY, STATE, TIGHT_CLEARANCE
from dronerl_core.policy.policy import Policy
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.world.generators import barred

AHEAD = Horizon(1, 0.0, 1, 1, np.array([9.0, 0, 0]), 1.0, False, np.zeros(3), np.zeros(3))


def test_a_ray_is_how_far_the_widened_airframe_gets():
    (rays,), (state,) = observed([3 * np.cos(BEARINGS[30]), 3 * np.sin(BEARINGS[30]), 0], airframe="small")
    assert rays[30] == pytest.approx(3 - 0.3 - TIGHT_CLEARANCE, abs=2e-3)
    assert rays[0] == LONGEST_RAY
    assert state[STATE.index("nearest_gap")] == pytest.approx(2.7)


def test_the_rays_turn_with_the_goal():
    points = np.random.default_rng(0).uniform(-6, 6, (200, 3))
    turned = np.column_stack([-points[:, 1], points[:, 0], points[:, 2]])
    np.testing.assert_allclose(observed(points)[0], observed(turned, (0.0, 9.0, 0.0))[0], atol=5e-3)


@pytest.mark.parametrize(
    "values, cause",
    [
        ({"flight.speed": 9.0, "flight.model": str(SLOW_NAVIGATOR)}, "flight.speed is 9"),
        ({"airframe.radius": 1.5}, "airframe.radius is 1.5"),
        ({"flight.provider": "tensorrt"}, "tensorrt"),
        ({"flight.model": "missing"}, "navigator, thesis-1ms"),
        ({"flight.model": __file__}, "not an ONNX model"),
    ],
)
def test_a_mismatch_stops_start_up(values, cause):
    with pytest.raises(InputError, match=cause):
        Policy(settings_for().updated(values))


@pytest.mark.parametrize(
    "change, cause",
    [({"format_version": 2}, "format 2"), ({"inputs": {"rays": 3}}, "takes inputs"), (None, "no dronerl metadata")],
)
def test_a_foreign_model_is_refused(tmp_path, change, cause):
    model = onnx.load(find_model("navigator"))
    written = json.loads(model.metadata_props[0].value)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps({**written, **change})} if change else {})
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(InputError, match=cause):
        Policy(settings_for(model=str(tmp_path / "other.onnx")))


def test_a_camera_too_narrow_for_the_model_is_refused():
    scene = warm_up_scene(settings_for())
    narrow = dataclasses.replace(scene.depth, intrinsics=Intrinsics.from_field_of_view(64, 36, 40, 25))
    with pytest.raises(InputError, match="40 degrees"):
        Policy(settings_for()).step(dataclasses.replace(scene, depth=narrow), AHEAD, 0.0)


@pytest.mark.parametrize("speed, rate", [(0.3, 20.0), (2.0, 10.0), (2.0, 30.0), (6.0, 20.0)])
def test_the_shipped_model_alone_passes_a_trunk_smoothly_and_level(speed, rate):
    settings, commands = settings_for(speed=speed, guard=False, routing=False), []
    distance = 6 + 4 * speed
    scenario = scenario_in(stand((distance / 2, 0.1, 0.3)), settings, goal=(distance, 0, 3))
    flight = fly(scenario, settings, rate=rate, watch=lambda loop: commands.append(loop.onboard.command.velocity))
    assert flight.outcome == "arrived"
    assert np.abs(flight.path[:, 3] - 3).max() < 0.8
    assert np.linalg.norm(commands, axis=1).max() <= speed * 1.0001
    assert np.median(np.linalg.norm(np.diff(commands, axis=0), axis=1)) < 0.08 * speed


@pytest.mark.parametrize("assisted", [False, True])
@pytest.mark.parametrize("airframe", ["small", "m300"])
@pytest.mark.parametrize("bottom, top", [(0, 4), (3, 12)])
def test_it_climbs_a_hedge_and_ducks_a_bridge_without_looking_for_a_way_round(bottom, top, airframe, assisted):
    settings = settings_for(airframe, speed=2.0, guard=assisted, routing=assisted)
    flight = fly(scenario_in(barred(14, bottom, top), settings, goal=(26, 0, 3)), settings)
    assert flight.outcome == "arrived" and flight.pace > 0.6
