"""A mission file from a page, before it is flown."""

import json
import math
import time
from types import SimpleNamespace

import numpy as np
import pytest

from dronerl_core.common.errors import InputError
from dronerl_core.common.localization import Localization
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_tools.missions.frame import Anchor
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.placing import Site
from dronerl_tools.view.missions import Previews, options_from

SITE = Site(Anchor(np.zeros(3), 0.0, math.pi / 2), shape_about([0, 0, 0, math.pi / 2], Settings().fence), Settings())
X_IS_NORTH = Localization(since=0.0, yaw=math.pi / 2)


def loaded(previews, content, name="a.csv"):
    previews.load(name, content, Options(), SITE, X_IS_NORTH)
    reading = previews.newest
    while "Reading" in reading.part:
        time.sleep(0.01)
        reading = previews.newest
    return json.loads(reading.part)


def report(x):
    return SimpleNamespace(localization=X_IS_NORTH, body=SimpleNamespace(position=np.array([x, 0.0, 0.0])))


def test_only_what_was_drawn_is_flown_and_only_from_where_it_was_placed():
    previews = Previews()
    first, second = (loaded(previews, b"east,north,up\n0,%d,0\n" % north) for north in (5, 9))
    assert second["points"] == [[9, 0, 0]] and second["labels"] == ["1"]
    assert previews.route_to_fly(second["number"], report(1.0)).length == pytest.approx(9)
    with pytest.raises(InputError, match="no longer the mission"):
        previews.route_to_fly(first["number"], report(0.0))
    with pytest.raises(InputError, match="3.0 m from where the mission was placed"):
        previews.route_to_fly(second["number"], report(3.0))
    refused = loaded(previews, b"east,north,up\n0,90,0\n")
    assert "fence" in refused["objection"] and refused["points"]
    with pytest.raises(InputError):
        previews.route_to_fly(refused["number"], report(0.0))


@pytest.mark.parametrize("content", [b"", b"\0\1\2", b"PK\x03\x04", b"<kml>"])
def test_a_bad_file_is_refused_by_its_own_name(content):
    objection = loaded(Previews(), content, "../a b.kml")["objection"]
    assert objection.startswith("Refused: ../a b.kml") and "dronerl-mission" not in objection


def test_the_options_are_the_command_s():
    form = {"first": "3", "route": "", "xy": "degrees", "above_home": "on", "height": "2.5"}
    assert options_from(form) == (Options(first=3, xy="degrees", above_home=True), 2.5)
    for bad in ({"first": "1.5"}, {"altitude": "nan"}, {"xy": "feet"}, {"altitude": "0", "above_home": "on"}):
        with pytest.raises(InputError, match="--"):
            options_from(bad)
