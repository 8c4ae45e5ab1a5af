"""sim.launch.py with Gazebo's physics, depth camera and contacts. `world` may also be an SDF file."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from dronerl_nodes.launching import common


def generate_launch_description() -> LaunchDescription:
    engine = DeclareLaunchArgument("engine", default_value="gazebo", choices=["gazebo"], description="Fixed here")
    simulation = PythonLaunchDescriptionSource(str(common.share("launch", "sim.launch.py")))
    return LaunchDescription([engine, IncludeLaunchDescription(simulation)])
