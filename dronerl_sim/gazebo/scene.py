"""The SDF file that Gazebo is given: our world or the user's, with the aircraft and the systems that it needs."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import parse

from dronerl_core.common.errors import InputError
from dronerl_sim.gazebo import server
from dronerl_sim.gazebo.quadcopter import plugin
from dronerl_sim.world.interface import World
from dronerl_sim.world.sdf import element, world_element

VERSION = "1.9"
SYSTEMS = {
    "physics": "Physics",
    "sensors": "Sensors",
    "contact": "Contact",
    "scene-broadcaster": "SceneBroadcaster",
    "user-commands": "UserCommands",
}


def write_scene(path: Path, world: World | Path, aircraft: Element) -> None:
    root = _read(world) if isinstance(world, Path) else Element("sdf", version=VERSION)
    if not isinstance(world, Path):
        root.append(world_element(world))
    (scene,) = root.findall("world")
    present = {(found.get("name") or "").rpartition("::")[2] for found in scene.findall("plugin")}
    scene.extend(plugin(library, system) for library, system in SYSTEMS.items() if system not in present)
    for physics in scene.findall("physics"):
        scene.remove(physics)
    scene.append(element("physics", name="lockstep", max_step_size=server.PHYSICS_STEP, real_time_factor=0))
    scene[-1].set("type", "ignored")
    scene.append(aircraft)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _read(path: Path) -> Element:
    try:
        root = parse(path).getroot()
    except OSError as error:
        raise InputError(f"cannot read the world {path}: {error.strerror}") from None
    except (ParseError, DefusedXmlException, LookupError) as error:
        raise InputError(f"{path} is not SDF: {error}") from None
    if root is None or root.tag != "sdf" or len(root.findall("world")) != 1:
        raise InputError(f"{path} must hold exactly one <world>; a model's file goes in a world's <include>")
    for uri in root.iter("uri"):  # The copy lies in another folder.
        beside = path.resolve().parent / (uri.text or "").strip().replace("file://", "", 1)
        if uri.text and beside.exists():
            uri.text = str(beside)
    return root
