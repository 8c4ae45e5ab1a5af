"""Worlds from files: CSV tables of trunks or spheres, scans and meshes."""

from __future__ import annotations

import functools
import re
from pathlib import Path

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.tables import read_table
from dronerl_sim.world.generators import NAMES
from dronerl_sim.world.interface import World
from dronerl_sim.world.primitives import spheres, trunks, world_of
from dronerl_sim.world.surveyed.readers import READERS

TRUNK_COLUMNS, SPHERE_COLUMNS = ("x", "y", "radius"), ("x", "y", "z", "radius")
UNREAD = (
    ".e57",
    ".gltf",
    ".fbx",
    ".dae",
    ".3ds",
    ".usd",
    ".usdz",
    ".ifc",
    ".rcp",
    ".pts",
    ".ptx",
    ".xyz",
    ".tif",
    ".zip",
)


def read_world(name: str | Path) -> World:
    """A scan's or a mesh's name may end in hints, as in `site.obj@mm@y-up`. The last two worlds read are kept."""
    hinted = re.fullmatch(r"(.*\.\w{3})((?:@[\w-]+)+)", str(name))
    path, hints = (Path(hinted[1]), hinted[2].lower()) if hinted and not Path(name).is_file() else (Path(name), "")
    if not path.is_file():
        raise InputError(f"world {str(path)!r} is neither a file nor one of {NAMES}")
    return _read(path, hints, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=2)
def _read(path: Path, hints: str, modified: int) -> World:
    if path.suffix.lower() in READERS:
        from dronerl_sim.world.surveyed.loading import load_world  # Generated worlds start sooner without SciPy.

        return load_world(path, hints.split("@")[1:])
    if path.suffix.lower() in UNREAD:
        raise InputError(f"{path} is in a format that is not read: export it as one of {', '.join(READERS)}")
    if hints:
        raise InputError(f"{path} is a table, which is always in metres with z up: leave out {hints}")
    table = read_table(path, (TRUNK_COLUMNS, SPHERE_COLUMNS))
    radius = table.values[:, -1]
    for line in np.asarray(table.lines)[(radius <= 0) | (radius > 100)][:1]:
        raise InputError(f"{path}, line {line}: a radius must be more than 0 and at most 100 m")
    if table.layout == SPHERE_COLUMNS:
        return world_of(spheres(table.values[:, :3], radius))
    return world_of(trunks(table.values[:, 0], table.values[:, 1], radius))
