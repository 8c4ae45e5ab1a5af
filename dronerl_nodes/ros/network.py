"""Who may command: unless the network is opened, DDS listens on the loopback interface alone.

ROS's own switch is not enough. Jazzy's LOCALHOST discovery range only stops a node from calling out, and it still
answers another host that names this one as a static peer.
"""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

from dronerl_core.common.errors import InputError

SWITCH = "DRONERL_NETWORK"
CHOICES = ("localhost", "open")

_PROFILES = Path(__file__).resolve().parents[1] / "dds"


def confinement(environment: Mapping[str, str], shared_memory: bool = False) -> dict[str, str]:
    """The variables to set before a process joins the graph.

    Shared memory carries full-size images, but a process that is frozen or killed can leave it locked. So only the two
    ends of the camera's topics use it, and supervisor and bridge never do.
    """
    network = environment.get(SWITCH, "localhost")
    if network not in CHOICES:
        raise InputError(f"{SWITCH} must be {' or '.join(CHOICES)}, not {network!r}")
    if network == "open":
        return {}
    images = str(_PROFILES / "fastdds_images.xml")
    keep_images = shared_memory or environment.get("FASTRTPS_DEFAULT_PROFILES_FILE") == images
    fast_dds = images if keep_images else str(_PROFILES / "fastdds.xml")
    return {
        # Either of ROS's settings would replace the transports of the profiles.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "FASTRTPS_DEFAULT_PROFILES_FILE": fast_dds,
        "CYCLONEDDS_URI": (_PROFILES / "cyclonedds.xml").as_uri(),
    }
