"""The map as LAZ, LAS or PLY: in UTM where there was GPS, and otherwise in the map's own metres."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

import laspy
import numpy as np

from dronerl_core import __version__
from dronerl_tools.export.earth import Utm
from dronerl_tools.export.survey import Survey

RESOLUTION = 0.001  # m


def _points(survey: Survey, utm: Utm | None) -> Iterator[np.ndarray]:
    assert survey.cloud
    return map(utm.projected, survey.cloud.chunks()) if utm else survey.cloud.chunks()


def write_las(path: Path, survey: Survey, utm: Utm | None) -> None:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.generating_software, header.scales = f"dronerl {__version__}", np.full(3, RESOLUTION)
    header.global_encoding.wkt = True  # This point format requires it, even with no system to name.
    if utm:
        header.add_crs(utm.crs)
        header.offsets = utm.projected(np.zeros((1, 3)))[0].round()
    with laspy.open(path, "w", header=header) as writer:
        for points in _points(survey, utm):
            record = laspy.ScaleAwarePointRecord.zeros(len(points), header=header)
            record.x, record.y, record.z = points.T
            record.return_number[:] = record.number_of_returns[:] = 1
            writer.write_points(record)


def write_ply(path: Path, survey: Survey, utm: Utm | None) -> None:
    """By hand, since the libraries want the whole cloud at once. In doubles: a float is coarse at 5,000 km."""
    assert survey.cloud
    header = (
        "ply",
        "format binary_little_endian 1.0",
        f"comment dronerl {__version__}, in {utm.crs.to_string() if utm else 'local metres'}",
        f"element vertex {survey.cloud.count}",
        *(f"property double {axis}" for axis in "xyz"),
        "end_header\n",
    )
    with path.open("wb") as file:
        file.write("\n".join(header).encode("ascii"))
        for points in _points(survey, utm):
            file.write(points.astype("<f8").tobytes())


MAP_WRITERS = {".laz": write_las, ".las": write_las, ".ply": write_ply}
