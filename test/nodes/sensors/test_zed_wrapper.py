"""zed-ros2-wrapper's releases, with the defaults that each has for a ZED 2i."""

from pathlib import Path

import pytest
import yaml

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.camera import Camera
from dronerl_nodes.sensors.zed_wrapper import implied_settings

NAMES = [f"general.{name}" for name in ("grab_resolution", "grab_frame_rate", "pub_resolution", "pub_frame_rate")]
NAMES += ["depth.max_depth", "depth.depth_stabilization"]
COMMON = {"general.pub_downscale_factor": 2.0, "pos_tracking.reset_odom_with_loop_closure": True}
RELEASES = {
    release: {**COMMON, **dict(zip(NAMES, values))}
    for release, values in {
        "4.2.5": ("HD720", 30, "CUSTOM", 30.0, 10.0, 30),
        "5.1.0": ("HD1080", 15, "CUSTOM", 15.0, 15.0, 30),
        "5.4.1": ("HD720", 60, "NATIVE", 0.0, 15.0, -1),
    }.items()
}
HARMLESS = {"pos_tracking.reset_odom_with_loop_closure": False, "depth.depth_stabilization": 0}
SHIPPED = yaml.safe_load((Path(__file__).parents[3] / "params/drivers/zed_ros2_wrapper.yaml").read_text())
OVERRIDE = {
    f"{group}.{name}": value for group, own in SHIPPED["/**"]["ros__parameters"].items() for name, value in own.items()
}


def implied(wrapper):
    return list(implied_settings(wrapper, Camera(max_range=20.0), "ours.yaml").values())


@pytest.mark.parametrize("release", RELEASES)
def test_the_defaults_are_refused_and_the_shipped_file_cures_them(release):
    with pytest.raises(InputError, match="resets odometry.*delays a new obstacle.*override_path:=ours.yaml"):
        implied(RELEASES[release])
    assert implied({**RELEASES[release], **OVERRIDE}) == [0.083, 0.083, 20.0]


def test_delays_and_range_follow_the_wrapper():
    assert implied({**RELEASES["5.1.0"], **HARMLESS}) == [0.167, 0.167, 15.0]


def test_full_size_depth_at_60_hz_is_refused():
    with pytest.raises(InputError, match="221 MB/s"):
        implied({**RELEASES["5.4.1"], **HARMLESS})


def test_another_node_is_refused():
    with pytest.raises(InputError, match="no zed-ros2-wrapper"):
        implied({"use_sim_time": False})
