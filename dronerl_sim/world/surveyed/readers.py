"""Scans and meshes as their libraries read them. Each library is imported only when its format is opened."""

from __future__ import annotations

import io
import itertools
import re
import struct
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError

MOST_POINTS, MOST_TRIANGLES = 50_000_000, 5_000_000
LARGEST_MESH_FILE = 600_000_000  # bytes; OBJ, STL and GLB are read whole before their triangles can be counted
CHUNK = 1_000_000  # points
NOISE_CLASSES = (7, 18)  # LAS: low and high noise
METRES, FEET, US_FEET = 1.0, 0.3048, 1200 / 3937
GEOTIFF_UNITS = {9001: METRES, 9002: FEET, 9003: US_FEET}
LINEAR_UNITS_KEY, VERTICAL_SYSTEM_KEY, VERTICAL_UNITS_KEY = 3076, 4096, 4099
IN_DEGREES = "is in degrees of latitude and longitude: export it in a projected system, such as UTM"


class Contents(NamedTuple):
    points: np.ndarray  # 3 x N float64, in the file's coordinates
    faces: np.ndarray | None = None  # of a mesh
    units: tuple[float, float] = (METRES, METRES)  # level and vertical
    up: str = "z"
    crs: str = ""


def read_contents(path: Path) -> Contents:
    suffix = path.suffix.lower()
    try:
        if not path.stat().st_size:
            raise InputError("is empty")
        contents = READERS[suffix](path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None
    except Exception as error:  # The libraries raise whatever their parsers trip on.
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"is truncated, damaged or not in {suffix[1:].upper()} format ({cause})") from None
    if not contents.points.size:
        raise InputError("holds no points or triangles")
    return contents


def _check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(f"has {count:,} {things}, more than the supported {most:,}: crop or thin it")


def _check_complete(found: int, declared: int, things: str) -> None:
    if found < declared:
        raise InputError(f"is truncated: it has {found:,} of its {declared:,} {things}")


def _read_las(path: Path) -> Contents:
    import laspy

    with laspy.open(path) as reader:
        header = reader.header
        _check_count(header.point_count, MOST_POINTS, "points")
        if not header.are_points_compressed:
            room = max(path.stat().st_size - header.offset_to_point_data, 0)
            _check_complete(room // header.point_format.size, header.point_count, "points")
        (units, crs), points, kept = _las_system(header), np.empty((3, header.point_count)), 0
        for chunk in reader.chunk_iterator(CHUNK):
            noise = np.isin(np.asarray(chunk.classification), NOISE_CLASSES) | (np.asarray(chunk.withheld) > 0)
            if noise.any():
                chunk = chunk[~noise]
            for row, values in zip(points, (chunk.x, chunk.y, chunk.z)):
                row[kept : kept + len(chunk)] = values
            kept += len(chunk)
    return Contents(np.ascontiguousarray(points[:, :kept]), units=units, crs=crs)


def _las_system(header: Any) -> tuple[tuple[float, float], str]:
    """The units and the projection, from the WKT or the GeoTIFF keys. Heights may have a unit of their own."""
    if not any(record.user_id == "LASF_Projection" for record in [*header.vlrs, *(header.evlrs or ())]):
        return (METRES, METRES), ""
    import pyproj

    keys = {key.id: key.value_offset for record in header.vlrs.get("GeoKeyDirectoryVlr") for key in record.geo_keys}
    system = header.parse_crs()
    stated = GEOTIFF_UNITS.get(keys.get(LINEAR_UNITS_KEY, 0))
    if system is not None and system.is_geocentric:
        raise InputError("is in Earth-centred coordinates: export it in a projected system, such as UTM")
    if system is not None and system.is_geographic and stated is None:  # A custom projection names only its datum.
        raise InputError(IN_DEGREES)
    axes = [] if system is None or system.is_geographic else system.axis_info
    if 1024 <= keys.get(VERTICAL_SYSTEM_KEY, 0) < 32767 and not 5000 <= keys[VERTICAL_SYSTEM_KEY] < 5200:
        axes = [*axes, *pyproj.CRS.from_epsg(keys[VERTICAL_SYSTEM_KEY]).axis_info]  # Those were GeoTIFF's own codes.
    level = stated or next((axis.unit_conversion_factor for axis in axes if axis.direction != "up"), METRES)
    vertical = next((axis.unit_conversion_factor for axis in axes if axis.direction == "up"), level)
    crs = system.to_wkt() if system is not None and system.is_projected else ""
    return (level, GEOTIFF_UNITS.get(keys.get(VERTICAL_UNITS_KEY, 0), vertical)), crs


def _declared(path: Path, pattern: bytes) -> int:
    """A count in the text at the head of a PLY or PCD file, so that a file too large is never read."""
    with path.open("rb") as file:
        found = re.search(pattern + rb"\s+(\d+)", file.read(16384))
    return int(found[1]) if found else 0


def _read_pcd(path: Path) -> Contents:
    from pypcd4 import PointCloud

    _check_count(_declared(path, rb"\nPOINTS"), MOST_POINTS, "points")
    cloud = PointCloud.from_path(path)
    _check_complete(cloud.pc_data.size, cloud.metadata.points, "points")
    return Contents(np.array([cloud.pc_data[axis].ravel() for axis in "xyz"], np.float64))


def _read_ply(path: Path) -> Contents:
    from trimesh.exchange.ply import load_ply
    from trimesh.geometry import triangulate_quads

    points, polygons = _declared(path, rb"element\s+vertex"), _declared(path, rb"element\s+face")
    _check_count(points, MOST_POINTS, "points")
    _check_count(polygons, MOST_TRIANGLES, "faces")
    with path.open("rb") as file:
        read = load_ply(file, fix_texture=False, skip_materials=True)
    vertices, faces = read.get("vertices", np.empty((0, 3))), read.get("faces", ())
    _check_complete(len(vertices), points, "points")
    _check_complete(len(faces), polygons, "faces")
    return Contents(np.array(vertices.T, np.float64, order="C"), triangulate_quads(faces) if polygons else None)


def _whole(path: Path) -> bytes:
    _check_count(path.stat().st_size, LARGEST_MESH_FILE, "bytes")
    return path.read_bytes()


def _mesh_in(data: bytes, kind: str, up: str = "z") -> Contents:
    import trimesh

    scene = trimesh.load_scene(io.BytesIO(data), kind, process=False, skip_materials=True)
    placed = [(matrix, scene.geometry[name]) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    meshes = [(matrix, part) for matrix, part in placed if len(getattr(part, "faces", ()))]
    _check_count(sum(len(part.faces) for _, part in meshes), MOST_TRIANGLES, "triangles")
    if not meshes:
        raise InputError("holds no triangles: it is truncated, or is not a mesh")
    firsts = itertools.accumulate((len(part.vertices) for _, part in meshes), initial=0)
    faces = np.concatenate([part.faces + first for (_, part), first in zip(meshes, firsts)])
    return Contents(
        np.hstack([matrix[:3, :3] @ part.vertices.T + matrix[:3, 3:] for matrix, part in meshes]), faces, up=up
    )


def _read_obj(path: Path) -> Contents:
    text = _whole(path).decode("utf-8-sig", "replace")
    last = text[text.rfind("\n") + 1 :].split()
    # OBJ states no counts. A file that was cut ends in mid-line, and has vertices that no face came to use.
    if last and not last[0].startswith("#"):
        used = {corner.split("/")[0] for face in re.findall(r"^f\s(.*)", text, re.M) for corner in face.split()}
        unused = used and min(map(int, used)) > 0 and len(used) < len(re.findall(r"^v\s", text, re.M))
        if unused or (last[0] == "f" and len(last) < 4):
            raise InputError("is truncated: it ends in the middle of a line (if it is whole, add a line break)")
    return _mesh_in(text.encode(), "obj")


def _read_stl(path: Path) -> Contents:
    with path.open("rb") as file:
        head = file.read(512)
    if b"\0" in head[80:]:  # binary: an 84-byte header, then 50 bytes a triangle
        declared = struct.unpack_from("<I", head, 80)[0]
        _check_complete((path.stat().st_size - 84) // 50, declared, "triangles")
        _check_count(declared, MOST_TRIANGLES, "triangles")
    return _mesh_in(_whole(path), "stl")


def _read_glb(path: Path) -> Contents:
    with path.open("rb") as file:
        magic, _, size, described = struct.unpack("<4sIII", file.read(16))
        if magic == b"glTF":
            _check_complete(path.stat().st_size, size, "bytes")
            if re.search(rb"_draco_mesh_compression|_meshopt_compression", file.read(min(described, size))):
                raise InputError("is compressed with Draco or meshopt: export it without compression")
    return _mesh_in(_whole(path), "glb", "y")


READERS: dict[str, Callable[[Path], Contents]] = {
    ".las": _read_las,
    ".laz": _read_las,
    ".ply": _read_ply,
    ".pcd": _read_pcd,
    ".obj": _read_obj,
    ".stl": _read_stl,
    ".glb": _read_glb,
}
