"""The flight graph, for an aircraft. sim.launch.py includes it."""

from __future__ import annotations

import os

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import LogInfo, OpaqueFunction

from dronerl_core.parameters.settings import Settings
from dronerl_nodes.launching import common, hardware, operator
from dronerl_nodes.ros import network


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*common.flight_arguments(), OpaqueFunction(function=flight_graph)])


def flight_graph(context: LaunchContext) -> list[Action]:
    arguments = dict(context.launch_configurations)
    values = common.given_values(arguments)
    settings = hardware.resolved(Settings.from_values(values), set(values))
    # Simulated time waits for every stage, so it would stand still for ever after one had died.
    vital = {"on_exit": common.stop_with} if arguments.get(common.SIMULATED_CLOCK) == "lockstep" else {}
    opened = os.environ.get(network.SWITCH) == "open"
    return [
        *[LogInfo(msg="The network is open: any host that can reach this one may engage and send goals.")] * opened,
        common.node("pipeline", settings, images=common.SIMULATED_CLOCK not in arguments, **vital),
        common.node("supervisor", settings, **vital),
        common.node("bridge", settings, **vital),
        *hardware.actions(settings, arguments),
        *operator.actions(settings, arguments),
    ]
