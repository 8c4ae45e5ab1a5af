"""`dronerl sitl`, as far as it goes without a firmware."""

import math
import subprocess
import sys

import numpy as np
import pytest
from transforms3d.euler import euler2quat

from dronerl_tools import cli
from dronerl_tools.sitl.px4_quadcopter import STEP, Quadcopter
from dronerl_tools.sitl.truth import Track, TrackedAirframe

INSIDE = """
import os, socket
from dronerl_tools.sitl.isolation import leave_the_network
before = os.readlink("/proc/self/ns/net")
leave_the_network()
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
print(before != os.readlink("/proc/self/ns/net"), len(open("/proc/net/route").readlines()[1:]))
"""


def test_the_private_network_has_loopback_and_no_route_out():
    result = subprocess.run([sys.executable, "-c", INSIDE], capture_output=True, text=True)
    if "user namespaces" in result.stderr:
        pytest.skip("this computer forbids user namespaces")
    assert result.stdout.split() == ["True", "0"], result.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "there is no file"),
        (b"", "is not a simulator build"),
        (b'{"description": "ArduCopter V4.6.2"}', "is not a simulator build"),
        (b"\x7fELF ArduPlane V4.6.2", "is not a simulator build"),
        (b"\x7fELF ArduCopter V4.6.2", "chmod +x"),
    ],
)
def test_a_wrong_binary_is_named(tmp_path, capsys, content, words):
    if content is not None:
        (tmp_path / "firmware").write_bytes(content)
    assert cli.main(["sitl", str(tmp_path / "firmware")]) == 2
    assert words in capsys.readouterr().err


def test_rounded_and_late_reports_give_a_smooth_pose_in_our_axes():
    track, random = Track(), np.random.default_rng(0)
    nose_down_facing_north = euler2quat(0, -0.2, 0)
    for moment in np.arange(0, 3, 0.02):
        position = np.round([0.0, 5 * moment, 2.0], 2)
        track.add(moment + random.uniform(0, 0.004), position, (5, 0, 0), nose_down_facing_north)
    airframe, north = TrackedAirframe(track, 1.0), []
    for _ in range(30):
        airframe.advance(0.05)
        north.append(airframe.position[1])
    assert np.diff(north) == pytest.approx(0.25, abs=0.005) and north[-1] == pytest.approx(12.5, abs=0.02)
    assert airframe.yaw == pytest.approx(math.pi / 2) and airframe.rotation[2, 0] == pytest.approx(-math.sin(0.2))


def test_the_quadcopter_rests_below_half_thrust_and_rolls_away_from_its_stronger_side():
    body = Quadcopter()
    for commands, seconds in (([0.45] * 4, 1.0), ([0.7, 0.6, 0.6, 0.7], 0.2)):  # rotors 1 and 4 are on the right
        assert not body.position.any()
        for _ in range(round(seconds / STEP)):
            body.advance(commands)
    assert body.position[2] < 0 and body.rates[0] < 0 and body.velocity[1] < 0
