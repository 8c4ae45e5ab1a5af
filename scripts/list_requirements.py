"""Usage: list_requirements.py SETUP_CFG [EXTRA...]. Prints what pip should add to a machine that has its own ROS 2."""

from __future__ import annotations

import configparser
import importlib.util
import sys

# Vendors ship these under other distribution names, and pip would put its own build over theirs.
VENDOR_BUILDS = {"onnxruntime": "onnxruntime", "opencv-python-headless": "cv2"}


def requirements(setup_cfg: str, extras: list[str]) -> list[str]:
    config = configparser.ConfigParser()
    config.read(setup_cfg)
    lists = [config["options"]["install_requires"], *(config["options.extras_require"][extra] for extra in extras)]
    present = tuple(name for name, module in VENDOR_BUILDS.items() if importlib.util.find_spec(module))
    return [line for line in "\n".join(lists).splitlines() if line and not line.startswith(present)]


if __name__ == "__main__":
    print("\n".join(requirements(sys.argv[1], sys.argv[2:])))
