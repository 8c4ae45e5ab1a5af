"""Files that other people saved, against places that a separate, plain parser took from them."""

import json
import math

import numpy as np
import pyproj
import pytest
from routes import WIDE

from dronerl_core.common.errors import InputError
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_tools.missions import check
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.itinerary import itinerary_of
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.route import assumed_anchor, route_of

WIDEST = WIDE.updated({"fence.radius": 5000, "fence.floor": 500, "fence.ceiling": 500})


def checked(path, **options):
    """Latitude, longitude and height of each point that the file places, as `mission --check` would have it flown."""
    itinerary = itinerary_of(read_mission(path, Options(**options)), Options(**options))
    anchor = assumed_anchor(itinerary, None)
    fence = shape_about([*anchor.position, math.pi / 2], WIDEST.fence)
    route = route_of(itinerary, anchor, fence, WIDEST)
    check.refuse_unflyable(route, fence, WIDEST)
    placed = {move.step for move in itinerary.moves if move.position.place}
    local = pyproj.Proj(proj="aeqd", lat_0=anchor.latitude, lon_0=anchor.longitude, ellps="WGS84")
    points = [point.position for point in route.points if point.step in placed and not point.added_for]
    return np.reshape([(*local(x, y, inverse=True)[::-1], z) for x, y, z in points], (-1, 3))


def test_each_is_read_rightly_or_refused_by_its_cause(test_data):
    folder = test_data / "missions"
    if not folder.is_dir():
        pytest.skip("the outside data has no missions")
    expected = json.loads((folder / "expected.json").read_text())
    for each in expected:
        path, options = folder / each["file"], each["options"]
        if options:
            with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
                checked(path)
        if "refusal" in each:
            with pytest.raises(InputError, match=each["refusal"]):
                checked(path, **options)
        else:
            errors = np.abs(checked(path, **options) - np.reshape(each["places"], (-1, 3)))
            assert (errors < (1e-7, 1e-7, 0.01)).all(), path.name
    assert sum("places" in each for each in expected) >= 0.9 * len(expected) >= 27
