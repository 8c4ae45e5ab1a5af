"""Small scans and meshes, written as the usual libraries write them."""

import laspy
import numpy as np
import pyproj
import trimesh

UTM = np.array([470_600.0, 3_810_200.0, 2280.0])


def room(door=1.8):
    """16 x 8 m and 3.5 m high, with a wall across it at x = 8 whose door, 2.6 m high, is centred on y = 5.5."""
    left, right = 5.5 - door / 2, 5.5 + door / 2
    slabs = [
        [(0, 0, -0.1), (16, 8, 0)],
        [(0, 0, 3.5), (16, 8, 3.6)],
        *([(x, 0, 0), (x + 0.1, 8, 3.5)] for x in (-0.1, 16)),
        *([(0, y, 0), (16, y + 0.1, 3.5)] for y in (-0.1, 8)),
        [(7.95, 0, 0), (8.05, left, 3.5)],
        [(7.95, right, 0), (8.05, 8, 3.5)],
        [(7.95, 5, 2.6), (8.05, 6, 3.5)] if not door else [(7.95, left, 2.6), (8.05, right, 3.5)],
    ]
    return trimesh.util.concatenate([trimesh.creation.box(bounds=bounds) for bounds in slabs])


def hillside(x, y):
    return 0.3 * x + np.sin(y / 4)


def wooded_hill():
    """30 m square, with a trunk of radius 0.3 m at 15, 15 whose crown hides the ground from the scanner."""
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 30, (2, 40_000))
    ground = np.column_stack([x, y, hillside(x, y) + 9 * (np.hypot(x - 15, y - 15) < 3)])
    angle, z = random.uniform(0, 2 * np.pi, 20_000), hillside(15, 15) + random.uniform(0, 9, 20_000)
    return np.vstack([ground, np.column_stack([15 + 0.3 * np.cos(angle), 15 + 0.3 * np.sin(angle), z])])


def write_las(path, points, system=None, version="1.4", scale=0.001, classes=0):
    header = laspy.LasHeader(version=version, point_format=6 if version == "1.4" else 1)
    header.scales, header.offsets = np.array([scale, scale, 0.001]), np.median(points, axis=0).round()
    if system:
        header.add_crs(pyproj.CRS(system))
    cloud = laspy.LasData(header)
    cloud.xyz = points
    cloud.classification = np.broadcast_to(np.uint8(classes), len(points))
    cloud.write(path)
    return path
