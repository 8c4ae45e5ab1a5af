"""From a scan or a mesh as it was saved to a world in metres, with z up, near the origin."""

from __future__ import annotations

import importlib.util
import math
from pathlib import Path

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_sim.world.coordinates import Coordinates
from dronerl_sim.world.surveyed.clouds import voxel_grid, without_strays
from dronerl_sim.world.surveyed.readers import FEET, IN_DEGREES, METRES, US_FEET, Contents, read_contents
from dronerl_sim.world.surveyed.terrain import terrain_under
from dronerl_sim.world.surveyed.voxels import Voxels
from dronerl_sim.world.surveyed.world import SurveyedWorld

UNITS = {"m": METRES, "cm": 0.01, "mm": 0.001, "ft": FEET, "us-ft": US_FEET, "in": 0.0254}
UPS = {"z-up": "z", "y-up": "y"}
NARROWEST, WIDEST, TALLEST = 1.0, 5000.0, 1000.0  # m
ORIGIN_STEP = 100.0  # in the file's units; a site about the file's own origin keeps it
SURFACE_SAMPLES = 400_000  # of a mesh, to find its ground


def load_world(path: Path, hints: list[str]) -> SurveyedWorld:
    """`hints` are keys of UNITS and UPS, and overrule the file."""
    try:
        return _world(_as_hinted(read_contents(path), hints), any(hint in UPS for hint in hints))
    except InputError as error:
        raise InputError(f"{path} {error}") from None


def _as_hinted(contents: Contents, hints: list[str]) -> Contents:
    for hint in hints:
        if hint not in UNITS and hint not in UPS:
            raise InputError(f"may be followed by @{', @'.join([*UNITS, *UPS])}, but not by @{hint}")
        contents = contents._replace(up=UPS[hint]) if hint in UPS else contents._replace(units=(UNITS[hint],) * 2)
    return contents


def _world(contents: Contents, up_is_given: bool) -> SurveyedWorld:
    points, faces, (level, vertical), up, crs = contents
    if faces is not None:
        if not (faces.min() >= 0 and faces.max() < points.shape[1] and np.isfinite(points).all()):
            raise InputError("is damaged: a face has a corner that is missing or is not a number")
        used, faces = np.unique(faces, return_inverse=True)
        points, faces = np.ascontiguousarray(points[:, used]), faces.reshape(-1, 3)
    sample = points[:, :: 1 if faces is not None else points.shape[1] // 100_000 + 1]
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    if not sample.size:
        raise InputError("holds no point that is a number")
    bulk = np.percentile(sample, (1, 99) if faces is None else (0, 100), axis=1)
    if faces is None and np.ptp(bulk, axis=0).max() * level > WIDEST:  # Many scanners save a missed ray as 0, 0, 0.
        bulk = np.percentile(sample[:, sample.any(axis=0)], (1, 99), axis=1)
    origin = np.round(bulk.mean(axis=0) / ORIGIN_STEP) * ORIGIN_STEP
    units = (level, level, vertical) if up == "z" else (level, vertical, level)
    coordinates = Coordinates(tuple(origin.tolist()), units, up, crs)
    _check_degrees(bulk)
    bulk = np.sort(coordinates.from_file(bulk), axis=0)
    _check_size(bulk[1] - bulk[0])
    if faces is None:
        _check_precision(sample)
    elif not up_is_given:
        _check_upright(bulk[1] - bulk[0], up)
    points -= origin[:, None]
    points *= np.array(units)[:, None]
    if up == "y":
        points[1:] = -points[2], points[1].copy()
    return _scan(points, bulk, coordinates) if faces is None else _mesh(points, faces, bulk, coordinates)


def _check_degrees(bulk: np.ndarray) -> None:
    across = np.ptp(bulk[:, :2], axis=0).max()
    if 0 < across < 0.1 and 1 < np.abs(bulk[:, :2]).max() <= 360:
        raise InputError(IN_DEGREES)


def _check_size(sides: np.ndarray) -> None:
    if not (NARROWEST <= sides[:2].max() <= WIDEST and sides[2] <= TALLEST):
        raise InputError(
            f"measures {_measures(sides)}, but a world is {NARROWEST:g} to {WIDEST:,.0f} m across and at most "
            f"{TALLEST:,.0f} m high: crop it or, if it is not in metres, add its unit to its name, such as @mm or @ft"
        )


def _check_precision(sample: np.ndarray) -> None:
    step = float(np.spacing(np.float32(np.abs(np.median(sample, axis=1)).max())))
    if step > 0.1 and (sample == sample.astype(np.float32)).all():
        raise InputError(
            f"holds map coordinates as 32-bit floats, which has rounded its points to {step:g} m: "
            "export it again as LAS, with doubles, or shifted to a local origin"
        )


def _check_upright(sides: np.ndarray, up: str) -> None:
    """Modelling programs disagree on which way is up, whatever the format says. Most sites are wider than tall."""
    if sides[1] < 0.6 * sides[2] and sides[1] < sides[0]:
        raise InputError(
            f"measures {_measures(sides)} with {up} up, so it may be lying on its side: "
            "add @y-up or @z-up to its name to say which way is up"
        )


def _scan(points: np.ndarray, bulk: np.ndarray, coordinates: Coordinates) -> SurveyedWorld:
    count, points = points.shape[1], without_strays(points, bulk)
    if points.shape[1] < count / 2:
        raise InputError(
            "is too sparse to have surfaces: most of its points are metres from any other, or are not numbers. "
            "If it is not in metres, add its unit to its name, such as @mm or @ft"
        )
    bounds = np.array([points.min(axis=1), points.max(axis=1)])
    corner, size = voxel_grid(points, bounds)
    strays = f", {count - points.shape[1]:,} strays dropped" if count > points.shape[1] else ""
    summary = f"{points.shape[1]:,} points as {size * 100:.3g} cm voxels{strays}, {_described(bounds, coordinates)}"
    return SurveyedWorld(Voxels(points, corner, size), terrain_under(points, size / 2), bounds, coordinates, summary)


def _mesh(points: np.ndarray, faces: np.ndarray, bounds: np.ndarray, coordinates: Coordinates) -> SurveyedWorld:
    if not importlib.util.find_spec("embreex"):
        raise InputError("is a mesh, and needs the embreex package, which is built only for x86-64 and macOS")
    import trimesh

    from dronerl_sim.world.surveyed.triangles import Triangles

    mesh = trimesh.Trimesh(points.T, faces, process=False)
    if not mesh.area > 0:
        raise InputError("has no triangle with any area")
    samples = trimesh.sample.sample_surface(mesh, SURFACE_SAMPLES, seed=0)[0]
    terrain = terrain_under(np.ascontiguousarray(np.hstack([points, samples.T])))
    summary = f"{len(faces):,} triangles, {_described(bounds, coordinates)}"
    return SurveyedWorld(Triangles(np.ascontiguousarray(points.T), faces), terrain, bounds, coordinates, summary)


def _measures(sides: np.ndarray) -> str:
    return f"{sides[0]:,.1f} x {sides[1]:,.1f} m and {sides[2]:,.1f} m high"


def _described(bounds: np.ndarray, coordinates: Coordinates) -> str:
    names = [
        next((name for name, size in UNITS.items() if math.isclose(size, unit, rel_tol=1e-7)), f"units of {unit:g} m")
        for unit in coordinates.units
    ]
    return f"{_measures(bounds[1] - bounds[0])}; read in {' and '.join(dict.fromkeys(names))}, {coordinates.up} up"
