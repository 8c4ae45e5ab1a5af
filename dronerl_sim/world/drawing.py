"""Any world from above: dark at the heights that were flown, and faint above and below them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Polygon
from scipy.spatial import KDTree

from dronerl_sim.world.geometry import Solids
from dronerl_sim.world.interface import World
from dronerl_sim.world.primitives import PrimitiveWorld
from dronerl_sim.world.surveyed.world import SurveyedWorld

SOLID, FAINT = "#5b4a3a", "#d9d2c7"
PIXELS = 500  # along a scan's or a mesh's picture
FAINT_BAND = 0.6  # m above and below the airframe; much more, and a floor or a ceiling would fill the picture


class View(NamedTuple):
    """A point of the world is drawn at (xy - origin) @ turn."""

    origin: np.ndarray
    turn: np.ndarray
    extent: tuple[float, float, float, float]  # left, right, bottom and top


def draw_world(axes: Axes, world: World, view: View, flown: np.ndarray, radius: float) -> None:
    """`flown` has rows of the airframe's place in the picture, and its z."""
    if isinstance(world, PrimitiveWorld):
        _draw_solids(axes, world.solids, view, (flown[:, 2].min() - radius, flown[:, 2].max() + radius))
    elif isinstance(world, SurveyedWorld):
        _draw_section(axes, world, view, flown, radius)


def _draw_section(axes: Axes, world: SurveyedWorld, view: View, flown: np.ndarray, radius: float) -> None:
    """Each pixel is cut at the height of the nearest point of the flight."""
    left, right, bottom, top = view.extent
    pixel = max(right - left, top - bottom) / PIXELS
    across, along = np.meshgrid(np.arange(bottom, top, pixel), np.arange(left, right, pixel), indexing="ij")
    places = np.column_stack([along.ravel(), across.ravel()]) + pixel / 2
    flown = flown[:: len(flown) // 100 + 1]
    points = np.column_stack([view.origin + places @ view.turn.T, flown[KDTree(flown[:, :2]).query(places)[1], 2]])
    shade, step = np.zeros(len(points)), max(pixel, 0.04)
    undecided = np.flatnonzero(world.within(points, radius + FAINT_BAND + step))
    layers = int((radius + FAINT_BAND) / step)
    for rise in sorted(np.arange(-layers, layers + 1) * step, key=abs):
        solid = world.within(points[undecided] + (0, 0, rise), 0.6 * step)
        shade[undecided[solid]], undecided = 2 if abs(rise) <= radius else 1, undecided[~solid]
    extent = (left, left + pixel * along.shape[1], bottom, bottom + pixel * along.shape[0])
    colours = ListedColormap(["white", FAINT, SOLID])
    axes.imshow(
        shade.reshape(along.shape), colours, vmin=0, vmax=2, origin="lower", extent=extent, interpolation="nearest"
    )


def _draw_solids(axes: Axes, world: Solids, view: View, heights: tuple[float, float]) -> None:
    origin, turn, (left, right, bottom, top) = view
    reach = math.hypot(max(right, -left), max(top, -bottom))
    shapes, dark = [], []
    for *ends, radius in world.capsules[np.hypot(*(world.capsules[:, :2] - origin).T) < reach + 15]:
        a, b = np.array(ends[:3]), np.array(ends[3:])
        dark.append(min(a[2], b[2]) - radius < heights[1] and max(a[2], b[2]) + radius > heights[0])
        if abs(b[2] - a[2]) > 1:
            a, b = (a + (b - a) * np.clip((height - a[2]) / (b[2] - a[2]), 0, 1) for height in heights)
        a, b = (a[:2] - origin) @ turn, (b[:2] - origin) @ turn
        around = math.atan2(*(b - a)[::-1]) + np.linspace(-math.pi / 2, math.pi / 2, 12)
        cap = radius * np.column_stack([np.cos(around), np.sin(around)])
        shapes.append(Polygon(np.concatenate([b + cap, a - cap])))
    for x, y, z, half_x, half_y, half_z, yaw in world.boxes:
        sides = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]]) * [[half_x], [half_y]]
        shapes.append(Polygon(((x, y) + np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) @ sides - origin) @ turn))
        dark.append(z - half_z < heights[1] and z + half_z > heights[0])
    for colour, wanted in ((FAINT, False), (SOLID, True)):
        chosen = [shape for shape, is_dark in zip(shapes, dark) if is_dark == wanted]
        axes.add_collection(PatchCollection(chosen, color=colour, linewidths=0.5))
