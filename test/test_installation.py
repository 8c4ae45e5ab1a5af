"""dronerl as a user installs it, outside the checkout: with colcon, from a wheel, and by pip from a git URL."""

import filecmp
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.installation, pytest.mark.timeout(800)]

ROOT = Path(__file__).parent.parent.resolve()
ROUTE = "--world thesis --airframe small --speed 2"
UNOPTIMISED = {"NUMBA_OPT": "0"}  # for the kernels that the checkout has not compiled yet


def shell(script, folder, environment=os.environ):
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the working tree as it stands."""
    folder = tmp_path_factory.mktemp("repository")
    for name in shell("git ls-files --cached --others --exclude-standard", ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    shell("git init -q && git add -A && git -c user.name=test -c user.email= commit -q --no-gpg-sign -m test", folder)
    return folder.as_uri()


def lend_kernels(prefix):
    """Compiling them again would take minutes. Numba keeps a kernel for as long as its file's time and size stay."""
    (package,) = prefix.glob("**/*-packages/dronerl_core")
    for compiled in ROOT.glob("dronerl_*/**/__pycache__/*.nb?"):
        source = compiled.parents[1] / f"{compiled.name.partition('.')[0]}.py"
        installed = package.parent / source.relative_to(ROOT)
        if installed.exists() and filecmp.cmp(source, installed, shallow=False):
            shutil.copystat(source, installed)
            (installed.parent / "__pycache__").mkdir(exist_ok=True)
            shutil.copy(compiled, installed.parent / "__pycache__")


def without_the_checkout():
    """ROS 2 stays, and every way to the checkout's own code goes."""
    ours = os.environ["AMENT_PREFIX_PATH"].split(":")[0]
    paths = {
        name: ":".join(part for part in os.environ[name].split(":") if part != str(ROOT) and not part.startswith(ours))
        for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH")
    }
    return {**os.environ, **paths, **UNOPTIMISED}


@pytest.mark.parametrize("option", ["", "--symlink-install"])
@pytest.mark.exhaustive
def test_a_colcon_workspace_flies_the_demo(url, tmp_path, option):
    pytest.importorskip("rclpy", reason="needs ROS 2: use ./run test")
    environment = without_the_checkout()
    build = f'source "${{DRONERL_BUILD_ENV:-/dev/null}}"; colcon build {option} --cmake-args -DBUILD_TESTING=OFF'
    shell(f"git clone -q {url} src/dronerl; {build}", tmp_path, environment)
    if not option:  # Otherwise the modules are links into the clone.
        lend_kernels(tmp_path / "install")
    (tmp_path / "elsewhere").mkdir()
    said = shell(
        f"""source ../install/local_setup.bash
        python3 -c 'import dronerl, dronerl_core; print(dronerl.__file__, dronerl_core.__file__)'
        dronerl eval {ROUTE} --flights 1  # compiles any kernel in one process, and not in five at once
        dronerl demo {ROUTE} --out flight""",
        tmp_path / "elsewhere",
        environment,
    )
    assert all(path.startswith(str(tmp_path)) for path in said.splitlines()[0].split())
    assert ",arrived," in (tmp_path / "elsewhere/flight/flights.csv").read_text()
    assert str(tmp_path / "install") in (tmp_path / "elsewhere/flight/launch.log").read_text()  # the model's path


def test_pip_gives_the_commands_that_need_no_ros(url, tmp_path):
    uv = shutil.which("uv")
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    environment.update(UNOPTIMISED, VIRTUAL_ENV=str(tmp_path / "env"), PATH=f"{tmp_path}/env/bin:/usr/bin:/bin")
    shutil.copytree(ROOT / "test/recorded/bag", tmp_path / "bag")
    locked = " ".join(f"--constraint {ROOT}/requirements/{name}.txt" for name in ("demo", "test"))

    def run(script):
        return shell(script, tmp_path, environment)

    run(f"git clone -q {url} source; {uv} build -q --wheel source --out-dir .")
    run(f"{uv} venv -q --python {sys.executable} env")
    (wheel,) = tmp_path.glob("*.whl")
    run(f"{uv} pip install -q {locked} '{wheel}[sim]'")
    lend_kernels(tmp_path / "env")
    assert "1 arrived" in run(f"dronerl eval {ROUTE} --flights 1")
    run("dronerl replay bag; dronerl report bag --out report.html")
    assert "Flight report" in (tmp_path / "report.html").read_text()
    assert "needs ROS 2" in run("dronerl release 2>&1 || test $? = 2")
    assert ".[train]" in run("dronerl train navigator --out a.onnx 2>&1 || test $? = 2")

    run(f"{uv} pip install -q {locked} --reinstall-package dronerl 'dronerl[sim,train] @ git+{url}'")
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    with zipfile.ZipFile(wheel) as built:
        code = [name for name in built.namelist() if name.startswith("dronerl_")]
        assert code and all((packages / name).read_bytes() == built.read(name) for name in code)
    lend_kernels(tmp_path / "env")
    run("dronerl train navigator --from navigator --rounds 1 --out own.onnx")
    assert "A navigator policy" in (tmp_path / "own.md").read_text()
