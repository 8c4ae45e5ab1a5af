"""Where the package's models, parameters and message definitions are, with or without ROS."""

from __future__ import annotations

from pathlib import Path

from dronerl_core.common.errors import InputError


def share_path(name: str) -> Path:
    """A folder such as `models`: beside the sources in a checkout, else in the share/dronerl of colcon or pip."""
    root = Path(__file__).resolve().parents[2]
    candidates = [root / name] if (root / "package.xml").is_file() else []
    candidates += [prefix / "share" / "dronerl" / name for prefix in (root, *root.parents)]
    for folder in candidates:
        if folder.is_dir():
            return folder
    raise InputError(f"this installation of dronerl has no share/dronerl/{name}: install it again")
