"""Imports point one way, and what is declared in two places agrees."""

import ast
import configparser
import re
import subprocess
import sys
from pathlib import Path

import graphlib
import pytest

from dronerl_core.parameters import reference
from dronerl_tools.cli import COMMANDS

ROOT = Path(__file__).parent.parent
ROS = re.compile(r"rclpy|rospy|dronerl|launch|launch_ros|tf2_ros|ament_\w+|\w+_(msgs|srvs|interfaces)")
MAY_IMPORT = {
    "dronerl_core": set(),
    "dronerl_sim": {"dronerl_core"},
    "dronerl_learn": {"dronerl_core", "dronerl_sim", "torch"},
    "dronerl_nodes": {"dronerl_core", "ROS"},
    "dronerl_tools": {"dronerl_core", "dronerl_sim", "dronerl_learn", "dronerl_nodes"},
}
EXCEPTIONS = {"dronerl_nodes/nodes/simulator.py": {"dronerl_sim"}}


def layers_imported(source):
    """Wherever the statement stands, inside a function too."""
    names = set()
    for node in ast.walk(ast.parse(source, feature_version=(3, 8))):
        if isinstance(node, ast.Import):
            names.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module.partition(".")[0])
    return {"ROS" if ROS.fullmatch(name) else name for name in names} & {*MAY_IMPORT, "ROS", "torch"}


def test_the_check_sees_hidden_imports():
    source = (
        "import numpy\ndef f():\n    from dronerl.msg import Pose\n    import torch.nn, dronerl_sim.world.generators"
    )
    assert layers_imported(source) == {"ROS", "torch", "dronerl_sim"}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    files = {path.relative_to(ROOT).as_posix(): path for path in (ROOT / package).rglob("*.py")}
    allowed = MAY_IMPORT[package] | {package}
    wrong = {
        name: layers_imported(path.read_text()) - allowed - EXCEPTIONS.get(name, set()) for name, path in files.items()
    }
    assert files and not {name: layers for name, layers in wrong.items() if layers}


def imported_modules(source, modules):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom) and node.module in modules:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in names)


def cycle_among(sources, depth):
    """A cycle of imports, or None, taking modules whose names share their first `depth` parts as one."""
    graph = {}
    for module, source in sources.items():
        importer = ".".join(module.split(".")[:depth])
        imported = {".".join(name.split(".")[:depth]) for name in imported_modules(source, sources)}
        graph.setdefault(importer, set()).update(imported - {importer})
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " imports ".join(reversed(error.args[1]))
    return None


def test_the_check_sees_a_cycle_between_folders_that_no_two_modules_make():
    sources = {"p.a.x": "def f():\n    from p.b import y", "p.a.z": "", "p.b": "", "p.b.y": "", "p.b.w": "import p.a.z"}
    assert cycle_among(sources, 3) is None and "p.a imports p.b" in cycle_among(sources, 2)


@pytest.mark.parametrize("depth", [2, 9], ids=["folders", "modules"])
def test_there_is_no_import_cycle(depth):
    files = [path for package in MAY_IMPORT for path in (ROOT / package).rglob("*.py")]
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts).replace(".__init__", "") for path in files)
    assert cycle_among({name: path.read_text() for name, path in zip(names, files)}, depth) is None


def test_help_loads_nothing_heavy():
    program = "import sys; from dronerl_tools import cli; cli._parser('--help'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout
    assert not {"numpy", "rclpy"} & set(loaded.split())


def test_every_command_is_listed():
    assert set(COMMANDS) == {path.stem for path in (ROOT / "dronerl_tools" / "commands").glob("[a-z]*.py")}


def test_pip_and_colcon_install_the_same_version():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    assert f"<version>{setup['metadata']['version']}</version>" in (ROOT / "package.xml").read_text()


def test_the_parameter_page_is_current():
    page = (ROOT / "docs" / "parameters.md").read_text()
    assert page == reference.refreshed(page), (
        "run: ./run python -m dronerl_core.parameters.reference docs/parameters.md"
    )


@pytest.mark.parametrize("module", ["nodes.bridge", "nodes.recorder", "launching.__main__", "operator.client"])
def test_a_process_that_computes_nothing_does_not_wait_for_numba(module):
    pytest.importorskip("rclpy", reason="needs ROS 2: use ./run test")
    program = f"import sys, dronerl_nodes.{module}; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
