"""The thesis and monocular models through the onboard code."""

import dataclasses

import numpy as np
import pytest
from scenes import scenario_in, settings_for, stand

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import NO_COLOUR, Horizon
from dronerl_core.perception import colour
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.messages import State
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.simulation import Simulation


def by_colour(**values):
    return settings_for("m300", model="monocular", speed=1.5).updated({"camera.depth": False, **values})


@pytest.mark.parametrize("model, speed", [("thesis-1ms", 1.0), ("thesis-3ms", 3.0), ("monocular", 1.5)])
@pytest.mark.parametrize("heading", [0.0, 2.5])
def test_alone_each_turns_to_the_goal_passes_a_trunk_and_stops_there(model, speed, heading):
    settings = settings_for(model=model, speed=speed, guard=False, routing=False)
    scenario = scenario_in(stand((7, 0.1, 0.3)), settings, goal=(14, 0, 4))
    simulation, asked = Simulation(scenario, settings.camera, heading), []
    flight = fly(
        scenario, settings, watch=lambda loop: asked.append(loop.onboard.command.velocity), simulation=simulation
    )
    assert flight.outcome == "arrived"
    assert 0.8 * speed < np.linalg.norm(asked, axis=1).max() < speed * 1.0001


def test_the_pretrained_model_passes_a_trunk_by_colour_alone(pretrained_model):
    settings = by_colour(**{"flight.model": str(pretrained_model)})
    assert fly(scenario_in(stand((7, 0.1, 0.3)), settings, goal=(14, 0, 3)), settings).outcome == "arrived"


@pytest.mark.parametrize(
    "settings, cause",
    [
        (by_colour(**{"flight.model": "navigator"}), "cannot fly by colour"),
        (by_colour(**{"flight.model": "straight"}), "cannot fly by colour"),
        (by_colour(**{"flight.speed": 1.6, "flight.beyond_training": True}), "at most 1.5"),
        (settings_for(model="monocular", speed=2.0, guard=False, beyond_training=True), "at most 1.5"),
        (settings_for(model="thesis-1ms", speed=3.0), "flight.speed is 3"),
    ],
)
def test_a_flight_that_the_model_cannot_make_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Policy(settings)


def test_a_recording_with_no_colour_is_refused_by_name():
    settings = settings_for(model="monocular")
    ahead = Horizon(1, 0.0, 1, 1, np.array([9.0, 0, 0]), 1.0, False, np.zeros(3), np.zeros(3))
    with pytest.raises(InputError, match="needs colour"):
        Policy(settings).step(dataclasses.replace(warm_up_scene(settings), colour=NO_COLOUR), ahead, 0.0)


@pytest.mark.parametrize("fault", ["capped", "frozen"])
@pytest.mark.parametrize("depth", [False, True])
def test_a_blank_or_frozen_colour_image_stops_the_aircraft(fault, depth):
    settings = by_colour(**{"camera.depth": depth})
    scenario, held = scenario_in(stand((9, 4, 0.3)), settings, goal=(30, 0, 3)), []
    simulation = Simulation(scenario, settings.camera, 0.0)

    def watch(loop):
        if 4.0 < simulation.time < 4.06:
            stamp, image = simulation.colour()
            simulation.colour = lambda: (stamp, image * (fault == "frozen"))
        if loop.onboard.supervisor.state is State.HOLD:
            held.append(simulation.time)

    flight = fly(scenario, settings, watch=watch, simulation=simulation)
    assert flight.outcome == "stopped" and "colour image" in flight.reason and 4.0 < held[0] < 4.4


@pytest.mark.parametrize(
    "encoding, pixel", [("rgb8", [9, 5, 1]), ("bgr8", [1, 5, 9]), ("rgba8", [9, 5, 1, 0]), ("bgra8", [1, 5, 9, 0])]
)
def test_every_encoding_with_padded_rows_gives_red_green_blue(encoding, pixel):
    row = bytes(pixel * 130) + b"\xff" * 7
    image = colour.decode(row * 70, encoding, 130, 70, len(row), (64, 36))
    assert image.shape == (36, 64, 3) and (image == [9, 5, 1]).all()


def test_grey_is_taken_and_another_encoding_is_named():
    assert (colour.decode(b"\x07" * 6, "mono8", 3, 2, 3, (64, 36)) == 7).all()
    with pytest.raises(InputError, match="bayer_rggb8"):
        colour.decode(b"\x07" * 6, "bayer_rggb8", 3, 2, 3, (64, 36))
