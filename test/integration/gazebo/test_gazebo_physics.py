"""Gazebo's camera, dynamics and contacts, each against what our own simulator computes."""

import contextlib
import dataclasses
import math

import numpy as np
import pytest

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.parameters.presets import PRESETS
from dronerl_core.parameters.settings import Settings
from dronerl_sim.gazebo.simulation import GazeboSimulation, sdf_scenario
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.vehicle.airframe import SimulatedAirframe
from dronerl_sim.world.primitives import trunks, world_of

pytestmark = pytest.mark.gazebo

WALL_AS_A_MESH = "v 0 -5 0\nv 0 5 0\nv 0 5 6\nv 0 -5 6\nvn -1 0 0\nf 1//1 3//1 2//1\nf 1//1 4//1 3//1\n"
WALL = "<geometry><mesh><uri>meshes/wall.obj</uri></mesh></geometry>"
SITE = f"""<sdf version="1.8"><world name="site">
  <physics name="own" type="ignored"><max_step_size>0.003</max_step_size></physics>
  <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
  <model name="wall"><static>true</static><pose>4 0 0 0 0 0</pose>
    <link name="link"><collision name="face">{WALL}</collision><visual name="face">{WALL}</visual></link>
  </model>
</world></sdf>"""


def in_gazebo(scenario, settings, **options):
    return contextlib.closing(GazeboSimulation(scenario, settings.camera, **options))


def among(posts, settings):
    world = world_of(trunks(*np.array(posts, float).T))
    return draw_scenario(world, settings.airframe, "clean", 0, route=((0, 0, 3), (0, 20, 3)))


def hold(simulation, velocity, yaw_rate, seconds):
    for _ in range(round(seconds / 0.05)):
        simulation.airframe.command(velocity, yaw_rate)
        simulation.advance(0.05)


def stopping_distance(parameters, speed):
    airframe, calm = (
        SimulatedAirframe(parameters, np.zeros(3), 0.0, parameters.delay, parameters.lag, True),
        np.zeros(3),
    )
    airframe.command((speed, 0.0, 0.0), 0.0)
    airframe.advance(10.0, calm)
    braked_at = airframe.position[0]
    airframe.command(calm, 0.0)
    airframe.advance(10.0, calm)
    return airframe.position[0] - braked_at


@pytest.mark.parametrize("world", ["clutter", "walls"])
def test_its_depth_is_ours_while_the_aircraft_tilts_and_turns(world):
    settings = Settings.from_values({"camera.pitch": 0.2, "camera.roll": 0.1, "camera.left": 0.1})
    with in_gazebo(draw_scenario(world, settings.airframe, "clean", 0), settings) as simulation:
        for _ in range(8):
            hold(simulation, (0.3, 0.3, 0.2), 1.5, 0.4)
            theirs, ours = simulation.depth()[1], Simulation._true_depth(simulation, simulation.pose_at_age(0.0))
            near = ours < 19.0
            assert near.mean() > 0.2 and np.mean(np.abs(theirs[near] / ours[near] - 1) < 0.01) > 0.98
            assert np.isposinf(theirs[ours > 21.0]).mean() > 0.98


@pytest.mark.parametrize("name", PRESETS)
def test_it_follows_a_command_and_stops_within_what_the_airframe_declares(name):
    settings = Settings.from_values({"airframe.name": name})
    scenario = among([(-20, -20, 0.3)], settings)
    with in_gazebo(scenario, settings, heading=2.0) as simulation:
        airframe = simulation.airframe
        hold(simulation, (3.0, 0.0, 0.5), 0.6, 4.0)
        assert airframe.velocity == pytest.approx((3.0, 0.0, 0.5), abs=0.15)
        assert airframe.yaw_rate == pytest.approx(0.6, abs=0.05)
        braked_at = airframe.position
        hold(simulation, (0.0, 0.0, 0.0), 0.0, 4.0)
        distance = airframe.position[0] - braked_at[0]
    declared = stopping_distance(settings.airframe, 3.0)
    print(f"{name} stops from 3 m/s in {distance:.2f} m, and the slowest that it declares in {declared:.2f} m")
    assert length(airframe.velocity) < 0.05 and declared / 2 < distance <= declared


@pytest.mark.parametrize(("gap", "touches"), [(0.05, False), (-0.05, True)])
def test_its_contact_sensor_tells_a_graze_from_a_near_miss(gap, touches):
    settings = Settings.from_values({})
    with in_gazebo(
        among([(6, settings.airframe.radius + 0.2 + gap, 0.2)], settings), settings, heading=0.0
    ) as simulation:
        hold(simulation, (3.0, 0.0, 0.0), 0.0, 4.0)
        assert simulation.airframe.position[0] > 7 and simulation.collided == touches
        assert ("cylinder" in simulation.touched) == touches


def test_a_user_s_world_is_seen_and_is_solid_with_a_mesh_that_lies_beside_it(tmp_path):
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes" / "wall.obj").write_text(WALL_AS_A_MESH)
    (site := tmp_path / "site.sdf").write_text(SITE)
    settings = Settings.from_values({"airframe.name": "small"})
    scenario = sdf_scenario(settings.airframe, "clean", (0, 0), (), ())
    with in_gazebo(scenario, settings, heading=0.0, sdf=site) as simulation:
        assert simulation.depth()[1][50, 96] == pytest.approx(4.0, abs=0.01) and math.isinf(simulation.least_clearance)
        hold(simulation, (2.0, 0.0, 0.0), 0.0, 3.0)
        assert simulation.touched == "wall::link::face" and simulation.least_clearance == 0
    with pytest.raises(InputError, match="puts the airframe in wall::link::face"):
        in_gazebo(dataclasses.replace(scenario, start=np.array([3.9, 0.0, 2.0])), settings, sdf=site)


def test_a_world_that_gazebo_cannot_load_is_refused_with_its_reason(tmp_path, capfd):
    (site := tmp_path / "site.sdf").write_text(
        SITE.replace("<static>", "<include><uri>model://lost</uri></include><static>")
    )
    settings = Settings.from_values({})
    with pytest.raises(InputError, match="Gazebo ended"):
        in_gazebo(sdf_scenario(settings.airframe, "clean", (0, 0), (), ()), settings, sdf=site)
    assert "model://lost" in "".join(capfd.readouterr())
