"""From a mission file's content to its route, as `dronerl mission` goes."""

import json
import math

import numpy as np
from plans import HOME

from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.frame import Anchor
from dronerl_tools.missions.itinerary import itinerary_of
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.route import route_of

WIDE = Settings.from_values({"fence.radius": 1000, "fence.floor": 100, "fence.ceiling": 100})
# Hovering 4 m over home, so that the odometry frame is east, north and height above take-off.
OVER_HOME = Anchor(np.array([0.0, 0.0, 4.0]), 0.0, math.pi / 2, *HOME, height=4.0)


def itinerary(folder, content, **options):
    path = folder / "mission"
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return itinerary_of(read_mission(path, Options(**options)), Options(**options))


def route(folder, content, anchor=OVER_HOME, settings=WIDE, **options):
    fence = shape_about([*anchor.position, anchor.yaw + anchor.heading], settings.fence)
    return route_of(itinerary(folder, content, **options), anchor, fence, settings)


def own_points(placed):
    """Without those that dronerl adds, to the decimetre."""
    return [tuple(np.round(point.position, 1).tolist()) for point in placed.points if not point.added_for]
