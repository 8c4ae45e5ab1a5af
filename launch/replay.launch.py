"""A bag played into the live depth, mission and policy nodes, for RViz. Nothing here can reach an aircraft."""

from __future__ import annotations

import math
import sys

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, OpaqueFunction, Shutdown

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.reference import typed
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.launching import common, operator
from dronerl_nodes.ros import topics
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.bags.foreign import ROLES

CAMERA_ROLES = ("depth", "info", "odometry")
OPTIONS = {
    "bag": ("", "A rosbag2 folder, or a .mcap, .db3 or .bag file"),
    "pace": ("1", "Times real time; 0 is as fast as the nodes can go"),
    "stay": ("", "Keep running after the bag has ended; the default is true with RViz or the view"),
    **{role: ("", f"Where several topics would fit, the one with {ROLES[role].words}") for role in CAMERA_ROLES},
}
SHARED = ("model", "params_file", "rviz", "view", "view_port")


def generate_launch_description() -> LaunchDescription:
    shared = [argument for argument in common.flight_arguments() if argument.name in SHARED]
    return LaunchDescription([*common.declare(OPTIONS), *shared, OpaqueFunction(function=replay)])


def replay(context: LaunchContext) -> list[Action]:
    arguments = dict(context.launch_configurations)
    if not arguments["bag"]:
        raise InputError("name the recording with bag:=PATH")
    pace = typed("pace", arguments["pace"], 1.0)
    if type(pace) not in (int, float) or not 0 <= pace < math.inf:
        raise InputError(f"pace must be a number of 0 or more, not {arguments['pace']!r}")
    with open_flight(arguments["bag"], arguments) as flight:
        lacks = flight.lacks(*CAMERA_ROLES)
        if lacks:
            raise InputError(f"{flight.bag.path} opens, but a replay also needs {'; '.join(lacks)}")
        usual = Settings().values().items()
        hardware = {
            name: value
            for name, value in usual
            if name.startswith("hardware.") or name.endswith((".topic", ".depth_topic", ".info_topic"))
        }
        # The small depth was masked before it was recorded.
        unmasked = {} if "depth" in flight.topics else {"camera.mask_file": "", "camera.propeller_width": 0.0}
        changes = {"flight.provider": "cpu", **unmasked, **common.given_values(arguments)}
        settings = flight.changed_settings({**changes, **hardware, "hardware.autopilot": "sim"})

    stay = any(operator.is_true(name, arguments) for name in (["stay"] if arguments["stay"] else ["rviz", "view"]))
    chosen = [f"--{role}={arguments[role]}" for role in CAMERA_ROLES]
    player = ExecuteProcess(
        cmd=[sys.executable, "-m", "dronerl_tools.replay.playback", f"--pace={pace}", *chosen, "--", arguments["bag"]],
        name="playback",
        output="both",
        additional_env=common.ONE_THREAD,
        on_exit=lambda event, context: common.stop_with(event, context) or (None if stay else Shutdown()),
    )
    return [
        common.node(
            "pipeline", settings, own={"use_sim_time": True}, namespace=topics.REPLAY, on_exit=common.stop_with
        ),
        *operator.viewers(settings, arguments, topics.REPLAY, simulated_time=True),
        *operator.view(arguments, *chosen, "--", arguments["bag"]),
        player,
    ]
