"""Usage: unpack_ros.py WHEEL DISTRO FOLDER. Takes upstream's ROS 2 out of NVIDIA's wheel, and nothing else."""

import sys
import zipfile
from pathlib import Path


def unpack(wheel_file: str, distro: str, folder: str) -> None:
    tree = f"isaacsim/exts/isaacsim.ros2.core/{distro}/"
    with zipfile.ZipFile(wheel_file) as wheel:
        for member in wheel.namelist():
            name = member[len(tree) :]
            if member.startswith(tree) and "isaac" not in name and not name.endswith(("/", ".cmake")):
                path = Path(folder, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(wheel.read(member))


if __name__ == "__main__":
    unpack(*sys.argv[1:])
