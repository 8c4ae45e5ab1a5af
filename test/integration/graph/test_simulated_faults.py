"""Faults in a launch: by name, and by message."""

import numpy as np
import pytest
from harness import START_TIME, launched

from dronerl_nodes.ros import convert, topics
from dronerl_nodes.simulation import simulated_aircraft, simulated_camera

pytestmark = pytest.mark.graph


def test_a_named_fault_reaches_the_topics_and_a_bad_change_gets_a_plain_message(tmp_path):
    with launched(tmp_path, world="thesis", fault="depth-in-whole-metres", pace=0) as graph:
        images = graph.listen(topics.DEPTH, lambda image: image)
        image = graph.until(lambda: images, START_TIME)[0]
        assert image.encoding == "16UC1" and 10 < np.frombuffer(image.data, "<u2").max() <= 20

        graph.change(simulated_aircraft.CHANGE, mode_swich=1)
        graph.change(simulated_camera.CHANGE, odometry_offset=[1, 2])
        graph.publish(simulated_camera.CHANGE, convert.ros_type(simulated_camera.CHANGE.type)(data="depth_muted"))
        messages = ("no key 'mode_swich'; the keys are mode_switch", "must be a list of 3 numbers", "it is not JSON")
        graph.until(lambda: all(message in graph.launch.output() for message in messages))
        graph.wait(0.5)
        assert "Traceback" not in graph.launch.output()
