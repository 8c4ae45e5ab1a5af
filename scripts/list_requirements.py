"""Usage: list_requirements.py SETUP_CFG [EXTRA...]

Prints what `pip install --upgrade` should add to a machine that has its own ROS 2. Upgrading replaces a distribution's
SciPy or Matplotlib, which work only with the NumPy that they came with.
"""

from __future__ import annotations

import configparser
import re
import subprocess
import sys
from importlib import metadata

# Vendors ship their own builds of these modules, which pip would put its own over.
VENDOR_BUILDS = {"onnxruntime": "onnxruntime", "opencv-python-headless": "cv2", "torch": "torch"}
# Later wheels are reported to abort on import on a Jetson Orin.
CAPS = {"onnxruntime": 'onnxruntime<1.21; platform_machine == "aarch64"'}


def requirements(setup_cfg: str, extras: list[str]) -> list[str]:
    config = configparser.ConfigParser()
    config.read(setup_cfg)
    lists = [config["options"]["install_requires"], *(config["options.extras_require"][extra] for extra in extras)]
    lines = [(re.split(r"[^\w.-]", line)[0], line) for line in "\n".join(lists).splitlines() if line]
    names = {name for name, _ in lines} - {"dronerl"}
    kept = {name for name, module in VENDOR_BUILDS.items() if name in names and imports(module)}
    wanted = [line for name, line in lines if name in names - kept]
    wanted += [cap for name, cap in CAPS.items() if name not in kept]
    if kept or imports("pyzed.sl"):  # Each was compiled for the NumPy that is here now.
        wanted.append(f"numpy=={metadata.version('numpy').partition('.')[0]}.*")
    return wanted


def imports(module: str) -> bool:
    """In a process of its own, since a build that does not suit this machine may abort."""
    return subprocess.run([sys.executable, "-c", f"import numpy, {module}"], capture_output=True).returncode == 0


if __name__ == "__main__":
    print("\n".join(requirements(sys.argv[1], sys.argv[2:])))
