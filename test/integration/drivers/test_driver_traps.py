"""What only one of the drivers gets wrong, or makes easy to get wrong."""

import subprocess

import pytest
from integration.drivers.stand_ins import dji_interfaces

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.vehicle.link import NedSetpoint
from dronerl_nodes.links.command import link_command

pytestmark = pytest.mark.drivers

NORTH = NedSetpoint(1.0, 0.0, 0.0, 0.0)


def test_the_stand_in_osdk_services_have_djis_checksums(osdk_setup):
    sums = ", ".join(f"{name}._md5sum" for name in dji_interfaces.OSDK_MD5)
    command = [dji_interfaces.ROS1_PYTHON, "-c", f"from dji_osdk_ros import msg, srv; print({sums})"]
    printed = subprocess.check_output(command, env={"PYTHONPATH": str(osdk_setup.parent / "python")}, text=True)
    assert printed.split() == list(dji_interfaces.OSDK_MD5.values())


def test_the_osdk_link_may_start_before_the_master(open_bench):
    with open_bench("osdk") as bench:
        bench.rig.stop_driver()
        bench.start_link_process()
        bench.until(lambda: "no ROS 1 master" in "".join(bench.telemetry.refusals), "it says what is missing")
        bench.rig.start_driver()
        bench.fly(NORTH)


def test_without_dji_osdk_ros_the_link_says_what_to_set(osdk_setup):
    settings = Settings.from_values({"hardware.link_name": f"test-{osdk_setup.parent.stat().st_ino}"})
    result = subprocess.run(link_command(settings), capture_output=True, text=True, timeout=30)
    assert result.returncode == 2
    assert "cannot import dji_osdk_ros" in result.stderr and "hardware.ros1_setup" in result.stderr


@pytest.mark.parametrize("name", ["hardware.ros1_setup", "hardware.ros1_python"])
def test_a_wrong_path_to_ros1_is_named(name):
    with pytest.raises(InputError, match=f"{name}: there is no"):
        link_command(Settings.from_values({name: "/nowhere"}))


def test_psdk_at_its_default_rates_is_refused_with_the_keys_to_change(open_bench):
    with open_bench("psdk") as bench:
        bench.until_heard()
        bench.rig.controller.driver_faults["takeover_rate"] = 10
        keys = "data_frequency.control_information, data_frequency.rc_channels_data, data_frequency.flight_status to 50"
        bench.until(lambda: keys in "".join(bench.telemetry.refusals), "10 Hz is refused")
        del bench.rig.controller.driver_faults["takeover_rate"]
        bench.until(lambda: bench.telemetry.age > 0.8, "the rate is 1 Hz")
        assert keys in "".join(bench.telemetry.refusals)


@pytest.mark.parametrize("kind", ["osdk", "ardupilot"])
def test_a_shadow_link_process_commands_nothing_even_when_told_to(open_bench, kind):
    with open_bench(kind, {"safety.shadow": True}) as bench:
        bench.until_heard()
        bench.acquire()
        bench.pass_time(0.3)
        bench.bridge.release()
        bench.pass_time(0.1)
        aircraft = bench.aircraft
        assert (aircraft.setpoints, aircraft.grants_asked, aircraft.releases_asked) == ([], 0, 0)
