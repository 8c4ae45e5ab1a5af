"""Checks of this computer, which need nothing to be running."""

from __future__ import annotations

import importlib
import platform
import re
import shutil
import sys
from pathlib import Path
from typing import Mapping

from dronerl_core.common.errors import InputError
from dronerl_nodes.sensors import zed
from dronerl_tools.doctor.findings import Finding, Level, judged

OLDEST = {"numpy": (1, 22), "numba": (0, 58), "onnxruntime": (1, 16), "transforms3d": (0, 4, 2), "cv2": (4,)}
REQUIREMENTS = {"cv2": "opencv-python-headless"}
if platform.machine() == "aarch64":
    REQUIREMENTS["onnxruntime"] = "onnxruntime<1.21"  # later wheels are reported to abort on an Orin
TESTED_ROS = ("humble", "jazzy")
USB_3 = 5000  # Mbit/s
CAMERAS = {"2b03": "ZED", "8086": "RealSense"}  # by USB vendor
SPACE_FOR_A_FLIGHT = 3e9  # bytes: an hour of recording


def check_versions(environment: Mapping[str, str]) -> list[Finding]:
    findings, good = [], [f"Python {platform.python_version()}"]
    for name, oldest in OLDEST.items():
        fix = f"`{sys.executable} -m pip install --upgrade '{REQUIREMENTS.get(name, name)}'`"
        try:
            version = importlib.import_module(name).__version__
        except (ImportError, AttributeError, ValueError) as error:  # each is how something made for another NumPy fails
            findings.append(Finding(Level.FAIL, "versions", f"{name} cannot be imported ({error})", fix))
            continue
        if tuple(map(int, re.findall(r"\d+", version))) < oldest:
            findings.append(Finding(Level.FAIL, "versions", f"{name} {version} is too old", fix))
        else:
            good.append(f"{name} {version}")
    return [Finding(Level.OK, "versions", ", ".join(good)), *findings, _check_ros(environment)]


def _check_ros(environment: Mapping[str, str]) -> Finding:
    distro, fix = environment.get("ROS_DISTRO"), "source the setup.bash of ROS 2 Humble or Jazzy"
    if not distro or environment.get("ROS_VERSION") == "1":
        return Finding(Level.FAIL, "ROS 2", "none is sourced", f"{fix}, in a shell without ROS 1")
    if environment.get("DRONERL_PRIVATE_ROS"):
        return Finding(
            Level.WARN, "ROS 2", "this private copy is licensed for simulation and tests, not for flight", fix
        )
    return judged(distro in TESTED_ROS, "ROS 2", distro, fix, Level.WARN)


def check_pyzed() -> Finding:
    try:
        return Finding(Level.OK, "pyzed", f"ZED SDK {zed.load_binding().Camera.get_sdk_version()}")
    except InputError as error:
        text, _, fix = str(error).partition(". ")
        return Finding(Level.FAIL, "pyzed", text, fix)


def check_power_mode(root: Path) -> Finding:
    status, table = root / "var/lib/nvpmodel/status", root / "etc/nvpmodel.conf"
    if not (status.exists() and table.exists()):
        return Finding(
            Level.SKIPPED, "power mode", "this is not a Jetson, or it is a container without nvpmodel's files"
        )
    listed = re.findall(r"^< *POWER_MODEL ID=(\d+) NAME=(\S+) *>", table.read_text(), re.MULTILINE)
    modes = {int(number): name for number, name in listed}
    current = re.search(r"pmode:(\d+)", status.read_text())
    if not current or int(current[1]) not in modes:
        return Finding(Level.WARN, "power mode", f"{status} names no known mode", "see `sudo nvpmodel -q`")

    def power(number: int) -> tuple[bool, list[int]]:
        return "MAXN" in modes[number], [int(watts) for watts in re.findall(r"(\d+)W", modes[number])]

    best = max(modes, key=power)
    fix = f"slower modes delay depth: `sudo nvpmodel -m {best}` ({modes[best]}), then `sudo jetson_clocks`"
    return judged(power(int(current[1])) == power(best), "power mode", modes[int(current[1])], fix, Level.WARN)


def check_usb(root: Path, needs_zed: bool) -> Finding:
    speeds: dict[str, float] = {}
    for vendor in root.glob("sys/bus/usb/devices/*/idVendor"):
        camera = CAMERAS.get(vendor.read_text().strip())
        product = vendor.with_name("product")
        if camera == "ZED" or (camera and product.exists() and camera in product.read_text()):
            # A ZED's IMU is a second, slow device.
            speeds[camera] = max(speeds.get(camera, 0.0), float(vendor.with_name("speed").read_text()))
    if needs_zed and "ZED" not in speeds:
        return Finding(Level.FAIL, "USB", "no ZED is plugged in", "plug it into a USB 3 port, without a hub")
    if not speeds:
        return Finding(Level.SKIPPED, "USB", "no ZED or RealSense is plugged in")
    text = ", ".join(f"{camera} at {speed:g} Mbit/s" for camera, speed in speeds.items())
    return judged(min(speeds.values()) >= USB_3, "USB", text, "use a USB 3 port and cable, and push the plug fully in")


def check_disk(folder: Path, keep_free: float) -> Finding:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    fix = f"recording stops at {keep_free / 1e9:g} GB free: move old flights off, or set recording.directory"
    level = Level.FAIL if free <= keep_free else Level.WARN
    return judged(free > keep_free + SPACE_FOR_A_FLIGHT, "disk", f"{free / 1e9:.1f} GB free in {existing}", fix, level)
