import pytest

from dronerl_core.common.errors import InputError
from dronerl_sim.gazebo.process import VARIABLE, installation


@pytest.fixture(autouse=True)
def gazebo():
    try:
        return installation()
    except InputError:
        pytest.skip(f"{VARIABLE} does not name an installed Gazebo, and gz is not on PATH: see docs/gazebo.md")
