"""What is given to Gazebo, and what is refused before it starts. None of this needs Gazebo."""

import math
import sys
from xml.etree.ElementTree import Element, parse

import numpy as np
import pytest
from transforms3d.euler import euler2mat

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.simulator import Simulator
from dronerl_sim.gazebo import process
from dronerl_sim.gazebo.scene import SYSTEMS, write_scene
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.world.primitives import spheres, world_of
from dronerl_sim.world.sdf import MOST_SHAPES, world_element


def numbers(element, path):
    return np.array(element.findtext(path).split(), float)


def distance_from(collision, point):
    """By SDF's own conventions: each shape is centred on its pose, and lies along z."""
    pose, shape = numbers(collision, "pose"), collision.find("geometry")[0]
    local = euler2mat(*pose[3:]).T @ (point - pose[:3])
    if shape.tag == "plane":
        return local[2]
    if shape.tag == "box":
        return np.linalg.norm(np.maximum(np.abs(local) - numbers(shape, "size") / 2, 0))
    beyond = max(abs(local[2]) - float(shape.findtext("length", "0")) / 2, 0)
    return math.hypot(*local[:2], beyond) - float(shape.findtext("radius"))


@pytest.mark.parametrize("name", ["clutter", "canopy", "walls"])
def test_a_world_as_sdf_has_every_surface_where_ours_has(name):
    scenario = draw_scenario(name, "small", "clean", 0)
    collisions = list(world_element(scenario.world).iter("collision"))
    for point in np.linspace(scenario.start, scenario.goal + (0, 0, 3), 12):
        ours = max(scenario.world.nearest_surface(point).distance, 0)
        assert max(min(distance_from(collision, point) for collision in collisions), 0) == pytest.approx(ours, abs=1e-6)


def test_a_user_s_world_keeps_its_own_systems_and_gains_those_that_are_missing(tmp_path):
    (tmp_path / "barn.dae").touch()
    (tmp_path / "site.sdf").write_text(
        '<sdf version="1.6"><world name="site"><physics type="ode"/><uri>barn.dae</uri><uri>model://sun</uri>'
        '<plugin name="gz::sim::systems::Physics" filename="own"/></world></sdf>'
    )
    write_scene(tmp_path / "scene.sdf", tmp_path / "site.sdf", Element("model"))
    world = parse(tmp_path / "scene.sdf").find("world")
    assert [plugin.get("name").rpartition("::")[2] for plugin in world.iter("plugin")] == list(SYSTEMS.values())
    assert world.find("plugin").get("filename") == "own" and len(world.findall("physics")) == 1
    assert [uri.text for uri in world.iter("uri")] == [str(tmp_path / "barn.dae"), "model://sun"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (None, "cannot read the world"),
        ("<sdf><world>", "is not SDF"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><sdf/>', "is not SDF"),
        ("<sdf><model/></sdf>", "exactly one <world>"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, reason):
    if text:
        (tmp_path / "site.sdf").write_text(text)
    with pytest.raises(InputError, match=reason):
        write_scene(tmp_path / "scene.sdf", tmp_path / "site.sdf", Element("model"))


def test_too_large_a_world_is_refused():
    with pytest.raises(InputError, match="at most 5,000"):
        world_element(world_of(spheres(np.zeros((MOST_SHAPES + 1, 3)), np.ones(MOST_SHAPES + 1))))


def test_only_gazebo_takes_an_sdf_world_and_there_a_start_needs_no_goal():
    assert Simulator(world="site.SDF", engine="gazebo", start=(1.0, 2.0, 3.0)).world_is_sdf
    with pytest.raises(InputError, match="for gazebo.launch.py"):
        Simulator(world="site.sdf")
    with pytest.raises(InputError, match="go together"):
        Simulator(engine="gazebo", start=(1.0, 2.0, 3.0))


def test_a_missing_gazebo_is_named_with_the_command_that_installs_it(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv(process.VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match="no bin/python3.*micromamba create"):
        process.GazeboProcess(tmp_path / "scene.sdf", [])
    (tmp_path / "bin" / "python3").symlink_to(sys.executable)
    with pytest.raises(InputError, match="lacks the Python bindings.*micromamba create"):
        process.GazeboProcess(tmp_path / "scene.sdf", [])
