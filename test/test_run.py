"""How ./run decides what to set up."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent


def step(home, inputs, command):
    script = (
        f'set -euo pipefail; source {ROOT}/scripts/environment.sh; home=$1; work() {{ {command}; }}; step a "$2" A work'
    )
    return subprocess.run(["bash", "-c", script, "-", home, inputs], capture_output=True, text=True, cwd=home)


def test_a_step_runs_again_only_when_its_inputs_change(tmp_path):
    for inputs in ("one", "one", "two", "two"):
        assert step(tmp_path, inputs, f"echo {inputs} >>ran").returncode == 0
    assert (tmp_path / "ran").read_text().split() == ["one", "two"]


def test_a_step_that_was_cut_short_is_done_again_even_with_the_old_inputs(tmp_path):
    step(tmp_path, "one", "true")
    assert step(tmp_path, "two", "kill -KILL $$").returncode != 0
    step(tmp_path, "one", "touch mended")
    assert (tmp_path / "mended").exists()


def test_a_failure_part_way_through_stops_the_step_and_shows_its_output(tmp_path):
    failed = step(tmp_path, "one", "echo no space left; false; touch carried_on")
    assert failed.returncode == 2 and "no space left" in failed.stderr and not (tmp_path / "carried_on").exists()


def test_a_missing_compiler_is_named_before_anything_is_downloaded(tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in ("bash", "cksum", "dirname", "flock", "realpath"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    environment = {"PATH": str(tmp_path / "bin"), "DRONERL_ENVIRONMENT": str(tmp_path / "home")}
    refused = subprocess.run([ROOT / "run", "demo"], env=environment, capture_output=True, text=True)
    assert refused.returncode == 2 and "c++ is missing" in refused.stderr and not (tmp_path / "home").exists()
