"""The `dronerl` command. A subcommand is loaded only when it is called, so that help and `release` are quick."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import os
import sys

from dronerl_core.common.errors import InputError

COMMANDS = {
    "demo": "fly a simulated drone through a forest, on the whole ROS 2 graph",
    "sitl": "rehearse on your own software-in-the-loop build of ArduCopter or PX4",
    "doctor": "check the computer, the camera and the autopilot before a flight",
    "engage": "ask for control of the aircraft",
    "goto": "fly to a point",
    "mission": "fly a list of waypoints from a file",
    "home": "fly back along the way flown, and hover where the flight was first engaged",
    "land": "land where it took off, or on ground that it sees to be level and clear",
    "teleop": "steer with the keyboard, under the supervisor",
    "release": "stop, and give control back to the pilot",
    "view": "watch and command a flight in a browser, or look through a recorded one",
    "replay": "run the onboard code again on a recorded flight",
    "report": "write a recorded flight up as one HTML page",
    "export": "write a recorded flight's track and map for GIS",
    "eval": "fly many simulated flights without ROS, and score them",
    "train": "train a policy",
    "adapt": "carry a monocular model to a new camera, season or place, from unlabelled footage",
    "join": "make the pretrained monocular model, from its backbone and the layers that dronerl ships",
    "bench": "run a benchmark",
}
ROS_MODULES = ("rclpy", "dronerl", "launch", "launch_ros", "std_msgs", "ament_index_python")


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    # The matrices are small, and a pool of threads in every process would take cores from the others.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    atexit.register(gc.freeze)  # Collecting Numba's and Matplotlib's objects at exit would take a sixth of a short run.
    try:
        arguments = _parser(argv[0] if argv else "").parse_args(argv)
        status = int(arguments.run_command(arguments))
        sys.stdout.flush()
        return status
    except InputError as error:
        print(f"dronerl {argv[0]}: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(f"dronerl {argv[0]}: {_advice(error.name or '', argv[0])}", file=sys.stderr)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return 2


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dronerl", description="Flies a drone to a goal around obstacles.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == chosen:
            module = importlib.import_module(f"dronerl_tools.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser


def _advice(module: str, command: str) -> str:
    if module.partition(".")[0] in ROS_MODULES:
        return "this command needs ROS 2: source a workspace in which dronerl is built, or use ./run in its checkout"
    extra = "train" if command in ("train", "adapt") or module in ("torch", "stable_baselines3") else "sim"
    extra = "cluster" if module == "distributed" else extra
    return f"the Python package {module} is missing: in dronerl's checkout, use ./run or `pip install '.[{extra}]'`"


if __name__ == "__main__":
    sys.exit(main())
