"""The variables that keep a process on the loopback interface. test_who_may_command.py tries them from another host."""

import pytest

from dronerl_core.common.errors import InputError
from dronerl_nodes.ros import network


def test_fast_dds_2_and_3_get_the_same_profile_whatever_was_set():
    confined = network.confinement({"FASTDDS_DEFAULT_PROFILES_FILE": "everywhere.xml"})
    assert confined["FASTDDS_DEFAULT_PROFILES_FILE"] == confined["FASTRTPS_DEFAULT_PROFILES_FILE"]
    assert confined["FASTDDS_DEFAULT_PROFILES_FILE"].endswith("dds/fastdds.xml")


@pytest.mark.parametrize("middleware", ["rmw_zenoh_cpp", "rmw_connextdds"])
def test_middleware_that_cannot_be_confined_needs_an_open_network(middleware):
    with pytest.raises(InputError, match=f"{middleware} cannot be kept to this computer"):
        network.confinement({"RMW_IMPLEMENTATION": middleware})
    assert network.confinement({"RMW_IMPLEMENTATION": middleware, network.SWITCH: "open"}) == {}
