"""The flight graph, with the simulator in place of the camera and the aircraft."""

from __future__ import annotations

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import SetParameter

from dronerl_core.parameters.reference import typed
from dronerl_core.parameters.settings import Settings
from dronerl_core.parameters.simulator import Simulator
from dronerl_nodes.launching import common

FIXED = {"autopilot": "sim", "camera": "topics"}


def generate_launch_description() -> LaunchDescription:
    fixed = [
        DeclareLaunchArgument(name, default_value=value, choices=[value], description="Fixed in a simulation")
        for name, value in FIXED.items()
    ]
    shared = [argument for argument in common.flight_arguments() if argument.name not in FIXED]
    own = common.declare(common.SIMULATOR_ARGUMENTS)
    return LaunchDescription([*own, *shared, *fixed, OpaqueFunction(function=simulation)])


def simulation(context: LaunchContext) -> list[Action]:
    arguments = dict(context.launch_configurations)
    values = {
        name: typed(name, arguments[name], getattr(Simulator(), name))
        for name in common.SIMULATOR_ARGUMENTS
        if arguments[name]
    }
    options = Simulator().updated(values)
    simulated = {common.SIMULATED_CLOCK: options.clock}
    settings = Settings.from_values(common.given_values({**arguments, **simulated}))
    own = {f"simulator.{name}": getattr(options, name) for name in values}
    flight = PythonLaunchDescriptionSource(str(common.share("launch", "flight.launch.py")))
    return [
        common.node("simulator", settings, own=own, on_exit=common.stop_with),
        SetParameter("use_sim_time", options.clock == "lockstep"),
        IncludeLaunchDescription(flight, launch_arguments=simulated.items()),
    ]
