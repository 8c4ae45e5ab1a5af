"""`./run launch FILE [NAME:=VALUE ...]`: what `ros2 launch dronerl` does, for a ROS 2 that lacks that verb."""

from __future__ import annotations

import argparse
import signal
import sys
from pathlib import Path

from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import (
    PythonLaunchDescriptionSource,
    get_launch_description_from_python_launch_file,
)

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.declare import refuse_unknown
from dronerl_nodes.launching.common import BAD_INPUT, share


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run launch")
    shipped = ", ".join(sorted(path.name for path in share("launch").glob("*.launch.py")))
    parser.add_argument("file", help=f"{shipped}, or a path")
    parser.add_argument("arguments", nargs="*", metavar="NAME:=VALUE")
    parser.add_argument("-s", "--show-args", action="store_true", help="list the file's arguments")
    options = parser.parse_args()
    path = Path(options.file) if Path(options.file).is_file() else share("launch", options.file)
    if not path.is_file():
        parser.error(f"there is no launch file {options.file}; there are {shipped}")
    declared = {a.name: a for a in get_launch_description_from_python_launch_file(str(path)).get_launch_arguments()}
    if options.show_args:
        print("\n".join(f"{name}:=\n    {argument.description}" for name, argument in declared.items()))
        return 0
    try:
        arguments = dict(_split(text) for text in options.arguments)
        refuse_unknown([name for name in arguments if "." not in name], list(declared))
    except InputError as error:
        parser.error(str(error))

    # Launch hears signals through its wake-up socket. Python's own handler would also throw KeyboardInterrupt into
    # whichever task is running, and a second signal could so kill the one that stops the nodes.
    signal.signal(signal.SIGINT, lambda *_: None)
    service = LaunchService(noninteractive=not sys.stdin.isatty())
    source = PythonLaunchDescriptionSource(str(path))
    service.include_launch_description(
        LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments.items())])
    )
    return BAD_INPUT if service.run() else 0


def _split(text: str) -> tuple[str, str]:
    name, separator, value = text.partition(":=")
    if not separator:
        raise InputError(f"write an argument as NAME:=VALUE, not {text!r}")
    return name, value


if __name__ == "__main__":
    sys.exit(main())
