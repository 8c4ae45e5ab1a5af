import contextlib
import os
import subprocess
import sys
import zlib

import pytest
from harness import ros
from integration.drivers import rigs
from integration.drivers.bench import Bench
from integration.drivers.stand_ins import dji_interfaces, ros2_interfaces
from integration.drivers.stand_ins.aircraft import Aircraft

from dronerl_core.parameters.settings import Settings
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation


@pytest.fixture(scope="session")
def osdk_setup(tmp_path_factory):
    imports = "import genpy, geometry_msgs, numpy, rosmaster, rospy, sensor_msgs"
    if subprocess.run(["env", "-i", dji_interfaces.ROS1_PYTHON, "-c", imports], capture_output=True).returncode:
        pytest.skip("ROS 1 is not installed: .ci/run lists Debian's packages")
    return dji_interfaces.generate_osdk(tmp_path_factory.mktemp("dji_osdk_ros"))


@pytest.fixture(scope="session")
def interfaces(pytestconfig):
    """Call it with a package's name, to import that here. It returns the variables that another process needs."""

    def loaded(package):
        inputs = repr((ros2_interfaces.sources(package), os.environ["ROS_DISTRO"], sys.version_info))
        folder = pytestconfig.cache.mkdir(f"{package}-{zlib.crc32(inputs.encode()):x}")  # kept between runs
        if not (folder / "finished").exists():
            ros2_interfaces.build(package, folder)
            (folder / "finished").touch()
        return ros2_interfaces.load(folder / "install")

    return loaded


@pytest.fixture(scope="session")
def psdk_install(interfaces):
    return interfaces("psdk_interfaces")


@pytest.fixture(scope="session")
def open_rig(request):
    @contextlib.contextmanager
    def opened(kind, simulation, **options):
        built = request.getfixturevalue({"osdk": "osdk_setup", "psdk": "psdk_install"}[kind]) if "sdk" in kind else kind
        aircraft = Aircraft(simulation)
        rig = {"osdk": rigs.OsdkRig, "psdk": rigs.PsdkRig}.get(kind, rigs.MavlinkRig)(aircraft, built, **options)
        try:
            yield rig
        finally:
            aircraft.stop()
            rig.close()

    return opened


@pytest.fixture(scope="session")
def open_bench(open_rig):
    @contextlib.contextmanager
    def opened(kind, values=None, **options):
        airframe = Settings.from_values({"airframe.name": "small"}).airframe
        simulation = Simulation(draw_scenario("thesis", airframe, "clean", seed=0))
        with ros(), open_rig(kind, simulation, **options) as rig, contextlib.closing(Bench(rig, values)) as bench:
            yield bench

    return opened


@pytest.fixture(scope="module")
def shared_bench(kind, open_bench):
    """One for each `kind` that the module gives."""
    with open_bench(kind) as bench:
        yield bench
