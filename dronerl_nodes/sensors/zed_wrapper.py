"""What zed-ros2-wrapper's own parameters mean for ours. Its defaults change from release to release."""

from __future__ import annotations

from typing import Any, Mapping

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.camera import Camera
from dronerl_nodes.sensors.zed import FRAMES_IN_TRANSIT

PIXELS = {"HD2K": 2208 * 1242, "HD1200": 1920 * 1200, "HD1080": 1920 * 1080, "SVGA": 960 * 600, "VGA": 672 * 376}
HD720 = 1280 * 720
MOST_DEPTH = 100e6  # bytes a second; a little under HD720 at 30 Hz
# Each must be off, and what it does when it is on.
HARMFUL = {
    "pos_tracking.reset_odom_with_loop_closure": "resets odometry in mid-flight",
    "pos_tracking.two_d_mode": "holds the height fixed",
    "depth.depth_stabilization": "delays a new obstacle",
    "debug.use_pub_timestamps": "hides a frame's age",
}


def implied_settings(wrapper: Mapping[str, Any], camera: Camera, override_file: str) -> dict[str, float]:
    """Ours, by dotted name. Raises `InputError` if the wrapper cannot be flown by as it is set."""
    rate = wrapper.get("general.grab_frame_rate")
    if not rate:
        raise InputError("it has no general.grab_frame_rate, so it is no zed-ros2-wrapper on a live camera")
    faults = [f"{name} {harm}" for name, harm in HARMFUL.items() if wrapper.get(name)]
    flow = _depth_flow(wrapper, rate)
    if flow > MOST_DEPTH:
        faults.append(f"its depth is {flow / 1e6:.0f} MB/s, more than the {MOST_DEPTH / 1e6:.0f} that dronerl takes")
    if faults:
        raise InputError(f"{'; '.join(faults)}. Launch the wrapper with ros_params_override_path:={override_file}")
    # Pose and depth are both stamped on arrival. Past its own range the wrapper reports "far", not what is there.
    delay = round(FRAMES_IN_TRANSIT / rate, 3)
    reach = min(camera.max_range, wrapper.get("depth.max_depth") or camera.max_range)
    return {"camera.exposure_delay": delay, "hardware.odometry_delay": delay, "camera.max_range": reach}


def _depth_flow(wrapper: Mapping[str, Any], grab_rate: float) -> float:
    shrink = (
        wrapper.get("general.pub_downscale_factor", 1.0) if wrapper.get("general.pub_resolution") == "CUSTOM" else 1
    )
    pixels = PIXELS.get(wrapper.get("general.grab_resolution", ""), HD720) / shrink**2
    rate = wrapper.get("general.pub_frame_rate", 0.0)
    return pixels * (2 if wrapper.get("depth.openni_depth_mode") else 4) * (rate if 0 < rate < grab_rate else grab_rate)
