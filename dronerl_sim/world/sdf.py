"""A world of primitives as SDF, the format that Gazebo reads."""

from __future__ import annotations

import math
from typing import Any, Iterator
from xml.etree.ElementTree import Element

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_sim.world.geometry import ENDLESS, Solids
from dronerl_sim.world.interface import World
from dronerl_sim.world.primitives import PrimitiveWorld

MOST_SHAPES = 5000
GROUND_SIZE = 50_000.0  # m; past the end of the longest route
GRASS, BARK = (0.35, 0.45, 0.25, 1), (0.45, 0.33, 0.22, 1)


def element(tag: str, *children: Element, name: str = "", **values: Any) -> Element:
    """Each keyword becomes a child that holds its value: a word, a number, or a row of numbers."""
    made = Element(tag, {"name": name} if name else {})
    for key, value in values.items():
        made.append(Element(key))
        made[-1].text = " ".join(map(str, np.ravel(value).tolist()))
    made.extend(children)
    return made


def visual(name: str, shape: Element, colour: tuple[float, ...], **values: Any) -> Element:
    material = element("material", ambient=colour, diffuse=colour)
    return element("visual", element("geometry", shape), material, name=name, **values)


def world_element(world: World) -> Element:
    """One still model, whose every shape is both seen and solid, under a sun."""
    if not isinstance(world, PrimitiveWorld):
        raise InputError("Gazebo takes no scan or mesh from dronerl: put the mesh in an SDF world, and give that")
    count = len(world.solids.capsules) + len(world.solids.boxes)
    if count > MOST_SHAPES:
        raise InputError(f"this world has {count:,} obstacles, and at most {MOST_SHAPES:,} are given to Gazebo")
    link = element("link", name="link")
    for index, (shape, pose) in enumerate(_shapes(world.solids)):
        name, colour = (f"{shape.tag}_{index}", BARK) if index else ("ground", GRASS)
        link.append(element("collision", element("geometry", shape), name=name, pose=pose))
        link.append(visual(name, shape, colour, pose=pose))
    sun = element("light", name="sun", direction=(-0.5, 0.2, -0.9), diffuse=(0.9, 0.9, 0.9, 1))
    sun.set("type", "directional")
    return element("world", sun, element("model", link, name="scenery", static="true"), name="dronerl")


def _shapes(solids: Solids) -> Iterator[tuple[Element, tuple[float, ...]]]:
    """Each with its position, roll, pitch and yaw. The ground is first."""
    east, north = solids.slope
    yield element("plane", normal=(0, 0, 1), size=(GROUND_SIZE, GROUND_SIZE)), (0, 0, 0, *_upright(-east, -north, 1))
    for row in solids.capsules:
        first, second, radius = row[:3], row[3:6], row[6]
        length, pose = math.dist(first, second), (*(first + second) / 2, *_upright(*second - first))
        if not length:
            yield element("sphere", radius=radius), pose
        else:  # Gazebo builds a mesh for every capsule, and shares one among all cylinders.
            yield element("cylinder" if length > ENDLESS else "capsule", radius=radius, length=length), pose
    for row in solids.boxes:
        yield element("box", size=2 * row[3:6]), (*row[:3], 0, 0, row[6])


def _upright(x: float, y: float, z: float) -> tuple[float, float, float]:
    """The roll, pitch and yaw that turn the z axis into this direction."""
    return 0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x)
