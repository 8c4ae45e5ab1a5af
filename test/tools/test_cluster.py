"""`eval`, `bench` and `train` on more than one machine."""

import contextlib
import shutil
import socket
import subprocess
import sys

import pytest
from distributed import LocalCluster
from two_hosts import ONBOARD, STATION

from dronerl_sim.evaluation import cluster
from dronerl_tools.cli import main

FLIGHTS = ["eval", "--airframe", "small", "--speed", "3", "--flights", "3"]
SCHEDULER = f"tcp://{STATION}:8786"
PYTHON = [sys.executable, "-m"]


def test_a_cluster_flies_the_same_flights(tmp_path):
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    command = [*FLIGHTS, "--world", "thesis", "--out"]
    assert main([*command, str(tmp_path / "here")]) == 0
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as local:
        assert main([*command, str(tmp_path / "there"), "--cluster", local.scheduler_address]) == 0
        assert local.workers[0].state.executed_count == 3  # the job itself, and all flights but the first
    assert (tmp_path / "here/paths.csv").read_text() == (tmp_path / "there/paths.csv").read_text()


def test_an_address_with_no_scheduler_is_named(monkeypatch, capsys):
    monkeypatch.setattr(cluster, "CONNECTING", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        assert main([*FLIGHTS, "--world", "thesis", "--cluster", address]) == 2
    assert f"found no Dask scheduler at {address}" in capsys.readouterr().err


@contextlib.contextmanager
def running(command, folder):
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.mark.exhaustive
def test_a_worker_on_another_host_gives_the_same_results_and_is_refused_with_another_world(hosts, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    here.mkdir()
    for name in ("same.csv", "other.csv"):
        (here / name).write_text("x,y,radius\n" + "".join(f"{x},{y},0.3\n" for x in (0, 9, 18) for y in (0, 9, 18)))
    shutil.copytree(here, there)
    (there / "other.csv").write_text("x,y,radius\n0,0,0.3\n18,18,0.3\n")

    def dronerl(*words):
        command = [*hosts[STATION], *PYTHON, "dronerl_tools.cli", *words]
        return subprocess.run(command, cwd=here, capture_output=True, text=True)

    scheduler = [*hosts[STATION], *PYTHON, "dask", "scheduler", "--host", STATION, "--no-dashboard"]
    worker = [*hosts[ONBOARD], *PYTHON, "dask", "worker", SCHEDULER, "--nthreads", "1", "--no-dashboard"]
    with running(scheduler, here), running(worker, there):
        bench = ["bench", "faults", "--rows", "sideways", "--flights", "3"]
        for command in ([*FLIGHTS, "--world", "same.csv"], bench):
            alone, spread = dronerl(*command), dronerl(*command, "--cluster", SCHEDULER)
            assert spread.returncode == 0 and spread.stdout == alone.stdout, spread.stderr
        refused = dronerl(*FLIGHTS, "--world", "other.csv", "--cluster", SCHEDULER)
    assert refused.returncode == 2 and "another copy of other.csv" in refused.stderr
    assert "Traceback" not in refused.stderr


@pytest.mark.exhaustive
def test_torchrun_trains_one_model_on_two_hosts(hosts, tmp_path):
    def node(rank, host):
        (tmp_path / host).mkdir()
        torchrun = ["torch.distributed.run", "--nnodes", "2", "--node-rank", str(rank), "--master-addr", STATION]
        train = ["-m", "dronerl_tools.cli", "train", "navigator", "--rounds", "2", "--out", "two.onnx"]
        return running([*hosts[host], "env", "GLOO_SOCKET_IFNAME=eth0", *PYTHON, *torchrun, *train], tmp_path / host)

    with node(0, STATION) as first, node(1, ONBOARD) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert "(2 x " in (tmp_path / STATION / "two.md").read_text()
