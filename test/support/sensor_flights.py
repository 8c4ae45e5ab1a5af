"""A recorded flight by other sensors than one camera."""

import math

from dronerl_core.common.messages import FIRST_CAMERA
from dronerl_core.parameters.settings import Settings
from dronerl_sim.scenarios import draw_scenario
from dronerl_tools import cli
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.doctor.listening import Listener
from dronerl_tools.flying.graph_flight import TIMEOUT, simulated_graph

SET_UPS = {
    "lidar": {"lidar.name": "mid360", "camera.depth": False},
    "cameras": {"camera2.depth": True, "camera2.yaw": math.pi},
}


def fly_and_replay(launch_file, sensors, folder, capsys):
    (world := folder / "trunks.csv").write_text("x,y,radius\n4,0,0.3\n-3,1,0.3\n")
    settings = Settings.from_values(sensors)
    route = {"start": (0, 0, 2), "goal": (8, 0, 2)}
    arguments = {"world": world, **route, "heading": 90, "airframe": "small", "speed": 3.0, "pace": 0, **sensors}
    with simulated_graph({**arguments, "recording.directory": folder / "bag"}, folder / "log", launch_file) as graph:
        doctor = Listener(graph.client, settings)
        assert graph.client.linger(lambda: doctor.scan or doctor.frames.get("camera2"), TIMEOUT)
        flight, released = graph.fly(draw_scenario(world, "small", "field", 0, route=[*route.values()]), 3.0)
        assert flight.outcome == "arrived" and released and not graph.truth[-1].collided

    with open_flight(folder / "bag") as recorded:
        heard = {each.sensor for frame in recorded.frames() for each in frame.measurements}
        assert not any("Without" in status.summary for status in recorded.statuses if status.engagement)
    assert heard == set(settings.sensors) != {FIRST_CAMERA}
    assert cli.main(["replay", str(folder / "bag"), "--tolerance", "0"]) == 0, capsys.readouterr().out
