"""An AGX Xavier's software: Python 3.8, NumPy 1 and ONNX Runtime 1.16, in an environment of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.installation, pytest.mark.timeout(800)]

ROOT = Path(__file__).parents[1]
XAVIER = ["numpy==1.24.4", "onnxruntime==1.16.3", "numba==0.58.1", "scipy==1.10.1", "transforms3d==0.4.2"]
XAVIER += ["pyyaml==6.0.2", "pymavlink==2.4.49", "tqdm==4.67.1", "opencv-python-headless==4.10.0.84"]
XAVIER += ["pymap3d==3.1.0"]

PARSE_AND_IMPORT = """
import importlib, pathlib, pkgutil, sys
import dronerl_core, dronerl_nodes.links, dronerl_nodes.sensors.zed

assert sys.version_info[:2] == (3, 8)
for folder in (*pathlib.Path().glob("dronerl_*"), "launch", "scripts", "test"):
    for path in pathlib.Path(folder).rglob("*.py"):
        compile(path.read_bytes(), str(path), "exec")
for package in (dronerl_core, dronerl_nodes.links):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
"""

FLY = """
import json, sys
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.campaign import Campaign

settings = [Settings.from_values({"flight.model": model}) for model in sys.argv[1:]]
routes = [[(0, 0, 3), (9, 0, 3)]]
print(json.dumps([Campaign("thesis", each, "thesis", routes=routes).fly(0).outcome for each in settings]))
"""


def find_python38():
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    for python in filter(None, (shutil.which("python3.8"), *pyenv.glob("versions/3.8*/bin/python3.8"))):
        if subprocess.run([python, "-c", ""], env={}, capture_output=True).returncode == 0:
            return python
    pytest.skip("there is no Python 3.8 on PATH or under pyenv")


@pytest.fixture(scope="module")
def xavier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xavier")
    plain = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    plain["NUMBA_OPT"] = "0"  # most of the time here goes in compiling
    plain["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    python = folder / "bin" / "python"

    def run(*command):
        result = subprocess.run(command, cwd=ROOT, env=plain, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("uv", "venv", "--no-project", "--python", find_python38(), folder)
    run("uv", "pip", "install", "--python", python, *XAVIER)
    return lambda script, *arguments: run(python, "-c", script, *arguments)


def test_everything_parses_and_what_flies_imports(xavier):
    xavier(PARSE_AND_IMPORT)


def test_a_model_of_each_method_flies_round_a_trunk_through_the_onboard_code(xavier):
    models = ["navigator", "thesis-1ms", "monocular"]
    assert json.loads(xavier(FLY, *models)) == ["arrived"] * len(models)
