"""Who may command: unless the network is opened, DDS listens on the loopback interface alone.

ROS's own switch is not enough. Jazzy's LOCALHOST discovery range only stops a node from calling out, and it still
answers another host that names this one as a static peer. Middleware that no profile of ours confines is refused:
rmw_zenoh, for one, talks through a router that someone else starts, and that listens on every interface.
"""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

from dronerl_core.common.errors import InputError

SWITCH = "DRONERL_NETWORK"
CHOICES = ("localhost", "open")
CONFINABLE = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp")

_PROFILES = Path(__file__).resolve().parents[1] / "dds"


def confinement(environment: Mapping[str, str], shared_memory: bool = False) -> dict[str, str]:
    """The variables to set before a process joins the graph.

    Shared memory carries full-size images, but a process that is frozen or killed can leave it locked. So only the two
    ends of the camera's topics use it, and supervisor and bridge never do.
    """
    if _is_open(environment):
        return {}
    refuse_unconfined(environment.get("RMW_IMPLEMENTATION") or CONFINABLE[0], environment)
    images = str(_PROFILES / "fastdds_images.xml")
    keep_images = shared_memory or environment.get("FASTRTPS_DEFAULT_PROFILES_FILE") == images
    fast_dds = images if keep_images else str(_PROFILES / "fastdds.xml")
    return {
        # Any of ROS's settings would replace the transports of the profiles.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS2_EASY_MODE": "",
        "FASTRTPS_DEFAULT_PROFILES_FILE": fast_dds,  # Fast DDS 2
        "FASTDDS_DEFAULT_PROFILES_FILE": fast_dds,  # Fast DDS 3
        "CYCLONEDDS_URI": (_PROFILES / "cyclonedds.xml").as_uri(),
    }


def refuse_unconfined(middleware: str, environment: Mapping[str, str]) -> None:
    if middleware not in CONFINABLE and not _is_open(environment):
        raise InputError(
            f"{middleware} cannot be kept to this computer, so other hosts could command the aircraft: set "
            f"RMW_IMPLEMENTATION to {CONFINABLE[0]} or {CONFINABLE[-1]}, or accept that with {SWITCH}=open"
        )


def _is_open(environment: Mapping[str, str]) -> bool:
    network = environment.get(SWITCH, "localhost")
    if network not in CHOICES:
        raise InputError(f"{SWITCH} must be {' or '.join(CHOICES)}, not {network!r}")
    return network == "open"
