import copy
import io
import json
import math
import re
import zipfile

import numpy as np
import pytest
from plans import HOME, change_speed, circle, item, offset, plan, polygon, waypoint
from routes import itinerary, own_points, route

from dronerl_core.common.errors import InputError
from dronerl_tools.missions import items

THREE = [(10, 20, 4), (-30, 40, 6), (-30, 0, 5)]
ROWS = [(*offset(east, north), up) for east, north, up in THREE]


def each(template, rows=ROWS):
    return "".join(
        template.format(n=n, i=n - 1, lat=lat, lon=lon, alt=alt, sea=alt + 488, ft=alt / 0.3048)
        for n, (lat, lon, alt) in enumerate(rows, 1)
    )


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(".".join(name.rsplit("_", 1)), content)
    return archive.getvalue()


def kml(body):
    return f'<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:d="urn:d"><Document>{body}</Document></kml>'


def path(mode="relativeToGround", point="{lon},{lat},{alt} "):
    line = f"<altitudeMode>{mode}</altitudeMode><coordinates>{each(point)}</coordinates>"
    return f"<Placemark><LineString>{line}</LineString></Placemark>"


def wpml(mode="relativeToStartPoint", height="{alt}", finish="noAction", more="", folders=1):
    placemarks = each(
        "<Placemark><Point><coordinates>\n{lon},{lat}\n</coordinates></Point><d:index>{i}</d:index>"
        f"<d:executeHeight>{height}</d:executeHeight><d:waypointSpeed>{{n}}</d:waypointSpeed>{more}</Placemark>"
    )
    return kml(
        f"<d:missionConfig><d:finishAction>{finish}</d:finishAction>"
        "<d:globalTransitionalSpeed>7</d:globalTransitionalSpeed></d:missionConfig>"
        + f"<Folder><d:executeHeightMode>{mode}</d:executeHeightMode>{placemarks}</Folder>"
        * folders
    )


def action(kind):
    return (
        "<d:actionGroup><d:actionGroupStartIndex>{i}</d:actionGroupStartIndex><d:actionGroupEndIndex>{i}"
        f"</d:actionGroupEndIndex><d:action><d:actionActuatorFunc>{kind}</d:actionActuatorFunc>"
        "<d:actionActuatorFuncParam><d:hoverTime>2</d:hoverTime></d:actionActuatorFuncParam></d:action></d:actionGroup>"
    )


def points(height=lambda alt: [alt], properties=lambda alt: {}):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [lon, lat, *height(alt)]},
            "properties": properties(alt),
        }
        for lat, lon, alt in ROWS
    ]
    return {"type": "FeatureCollection", "features": features}


WPL = "QGC WPL 110\n0\t1\t0\t16\t0\t0\t0\t0\t{}\t{}\t488\t1\n".format(*HOME)
WPL_ROW = "{n}\t0\t3\t16\t0\t0\t0\t0\t{lat}\t{lon}\t{alt}\t1\n"
GPX = "<gpx><rte>" + each('<rtept lat="{lat}" lon="{lon}"><ele>{sea}</ele></rtept>') + "</rte></gpx>"
LITCHI = "latitude,longitude,altitude(ft),curvesize(ft),gimbalmode,actiontype1,actionparam1,altitudemode,speed(m/s)\n"
REFERENCE = kml("<d:missionConfig><d:takeOffRefPoint>{},{},488</d:takeOffRefPoint></d:missionConfig>".format(*HOME))
LINE = {"type": "LineString", "coordinates": [[lon, lat, alt] for lat, lon, alt in ROWS]}
PLAIN = {
    "plan": plan([waypoint(*point) for point in THREE]),
    "plan above the sea": plan([waypoint(east, north, up + 488, frame=0) for east, north, up in THREE]),
    "plan from Windows": "\ufeff"
    + json.dumps(plan([waypoint(*point) for point in THREE]), indent=1).replace("\n", "\r\n"),
    "waypoints": WPL + each(WPL_ROW),
    "waypoints with spaces": (WPL + "# note\n\n" + each(WPL_ROW)).replace("\t", "  "),
    "waypoints with decimal commas": (WPL + each(WPL_ROW)).replace(".", ","),
    "kml": kml(path()),
    "kml in UTF-16": kml(path(point="\n{lon}, {lat}, {alt}")).encode("utf-16"),
    "kml placemarks": kml(each("<Placemark><Point><coordinates>{lon},{lat},{alt}</coordinates></Point></Placemark>")),
    "kml track": kml(f"<Placemark><d:Track>{each('<d:coord>{lon} {lat} {alt}</d:coord>')}</d:Track></Placemark>"),
    "kmz": zipped(**{"doc_kml": kml(path()), "other_kml": "", "__MACOSX/_doc_kml": "\0"}),
    "wpml": zipped(**{"wpmz/waylines_wpml": wpml(), "wpmz/template_kml": kml("")}),
    "wpml on the ellipsoid": zipped(waylines_wpml=wpml("WGS84", "{sea}"), template_kml=REFERENCE),
    "geojson line": LINE,
    "geojson points": points(),
    "geojson with a column of heights": points(lambda alt: [0], lambda alt: {"Alt (m)": alt, "species": "oak"}),
    "litchi in feet": LITCHI + each("{lat},{lon},{ft},0,0,-1,0,0,0\n"),
    "table": "fid;Lon;Lat;Height;Elevation;Species\n" + each("{n};{lon};{lat};{alt};488;oak\n").replace(".", ","),
    "table with names and a total": "name,lat,lon,alt\n" + each("#{n},{lat},{lon},{alt}\n") + "Total,142,25,15\n",
}


@pytest.mark.parametrize("name", PLAIN)
def test_every_format_gives_the_same_three_waypoints(tmp_path, name):
    assert own_points(route(tmp_path, PLAIN[name])) == THREE


DOUBTFUL = {
    "degrees in x and y": ("X,Y,Z\n" + each("{lon},{lat},{alt}\n"), "--xy degrees", {"xy": "degrees"}),
    "a table above the sea": (
        "lat,lon,alt\n" + each("{lat},{lon},{sea}\n"),
        "--home-elevation",
        {"home_elevation": 488},
    ),
    "gpx": (GPX, "--home-elevation", {"home_elevation": 488}),
    "absolute kml": (kml(path("absolute", "{lon},{lat},{sea} ")), "--home-elevation", {"home_elevation": 488}),
    "wpml with no reference": (wpml("WGS84", "{sea}"), "ellipsoid", {"home_elevation": 488}),
    "two paths": (kml(path(point="0,0,9 ") + path()), "--route N", {"route": 2}),
    "two waylines": (wpml(folders=2), "--route N", {"route": 2}),
    "no row for home": ("QGC WPL 110\n" + each(WPL_ROW.replace("{n}", "{i}")), "--from 0", {"first": 0}),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubt_names_the_option_that_settles_it(tmp_path, name):
    content, doubt, option = DOUBTFUL[name]
    with pytest.raises(InputError, match=doubt):
        route(tmp_path, content)
    assert own_points(route(tmp_path, content, **option)) == THREE


@pytest.mark.parametrize(
    "content",
    [
        re.sub("<ele>.*?</ele>", "", GPX),
        kml(path("clampToGround")),
        points(lambda alt: [0]),
        "lat,lon\n" + each("{lat},{lon}\n"),
    ],
    ids=["gpx", "kml", "geojson", "table"],
)
def test_a_file_with_no_heights_asks_for_one(tmp_path, content):
    with pytest.raises(InputError, match="--altitude M"):
        route(tmp_path, content)
    assert own_points(route(tmp_path, content, altitude=5)) == [(east, north, 5) for east, north, _ in THREE]


def test_dji_s_and_litchi_s_speeds_are_of_the_leg_that_leaves_and_their_holds_are_kept(tmp_path):
    litchi = LITCHI + each("{lat},{lon},{ft},0,0,0,2000,0,{n}\n")
    for content, first in ((wpml(more=action("hover")), 7), (litchi, 0)):
        flown = route(tmp_path, content).points
        assert [point.speed for point in flown] == [first, 1, 2]
        assert [(point.number, point.hold) for point in flown if point.hold] == [(1, 2), (2, 2), (3, 2)]


def test_dji_s_mapping_mission_triggers_by_distance_over_its_group_s_waypoints(tmp_path):
    every = "<d:actionTriggerType>multipleDistance</d:actionTriggerType><d:actionTriggerParam>6</d:actionTriggerParam>"
    group = action("startContinuousShooting").replace("{i}", "0", 1).replace("{i}", "1")
    group = group.replace("<d:action>", f"<d:actionTrigger>{every}</d:actionTrigger><d:action>")
    content = wpml().replace("</Placemark>", group + "</Placemark>", 1)
    assert [point.camera.metres for point in route(tmp_path, content).points] == [0, 6, 0]


def test_a_plan_is_read_into_typed_items(tmp_path):
    survey = {"Items": [waypoint(0, 30, 4), item(206, [6, 0, 1, 0, 0, 0, 0], frame=2)]}
    written = [
        item(22, [0, 0, 0, None, 0, 0, 4]),
        item(195, [0, 0, 0, 0, *HOME, 9]),
        item(16, [5, 2, 0, 90, *HOME, 4], doJumpId=70),
        {"type": "ComplexItem", "TransectStyleComplexItem": survey},
        item(177, [70, 1, 0, 0, 0, 0, 0], frame=2),
        item(19, [8, 0, 0, None, 0, 0, 0]),
        item(21, [0, 0, 0, None, *HOME, 0]),
    ]
    read = itinerary(tmp_path, plan(written))
    assert read.plan.items[1:] == (
        items.TakeOff(1, items.Position(None, 4)),
        items.PointOfInterest(2, items.Position(HOME, 9)),
        items.WaypointItem(3, items.Position(HOME, 4), heading=90, hold=5, acceptance_radius=2),
        items.WaypointItem(4, items.Position(tuple(offset(0, 30)), 4)),
        items.CameraTrigger(5, metres=6),
        items.Jump(6, target=3, repeats=1, resets=False),
        items.Loiter(7, seconds=8),
        items.Land(8, items.Position(HOME)),
    )
    assert not read.skipped


def test_heights_above_the_terrain_are_followed_as_high_as_the_camera_sees_the_ground(tmp_path):
    litchi = LITCHI + each("{lat},{lon},{ft},0,0,-1,0,1,0\n")
    for content in (plan([waypoint(*point, frame=10) for point in THREE]), litchi):
        placed = route(tmp_path, content)
        assert own_points(placed) == THREE and np.hypot(*placed.legs[:, :2].T).max() <= 7
        assert all(each.above_terrain for each in placed.waypoints(placed.points))
    high = plan([waypoint(0, 30, 30, frame=10)])
    with pytest.raises(InputError, match="only from 1 to 8 m.*--above-home"):
        route(tmp_path, high)
    assert not route(tmp_path, high, above_home=True).points[-1].above_terrain


def test_zeros_mean_stay_as_you_are_to_ardupilot(tmp_path):
    rows = "1 0 3 22 0 0 0 0 1 1 5 0\n2 0 3 16 0 0 0 0 {} {} 0 0\n3 0 3 16 0 0 0 0 0 0 5.2 0\n".format(*offset(0, 30))
    assert own_points(route(tmp_path, WPL + rows)) == [(0, 0, 5), (0, 30, 5), (0, 30, 5.2)]


def test_what_a_map_holds_beside_its_route_is_listed(tmp_path):
    marker = "<Placemark><Point><coordinates>1,1</coordinates></Point></Placemark>"
    skipped = itinerary(tmp_path, kml(path() + marker + "<Placemark><Polygon/></Placemark><NetworkLink/>")).skipped
    assert len(skipped) == 3 and all(word in str(skipped) for word in ("area", "--route 2", "links"))


REFUSED = {
    "latitude and longitude swapped": "lon,lat,alt\n47.39,8.54,4\n",
    "km away": "lat,lon,alt\n-47.3977419,-171.454406,4\n",
    "item 1: 4.73977e+08": "lat,lon,alt\n473977419,85455940,4\n",
    "map coordinates": "X,Y,Z\n465000,5250000,4\n",
    "altitude is in yd": "lat,lon,altitude(yd)\n47.39,8.54,4\n",
    "cannot honour the column 'altitudemode'": "lat,lon,alt,altitudemode\n47.39,8.54,4,1\n",
    "item 2: the speed is -1": "x,y,z,speed\n1,2,3,\n1,2,3,-1\n",
    "item 1: the speed is 1e-300": "x,y,z,speed\n1,2,3,1e-300\n",
    "the hold is -1 s": "x,y,z,hold\n1,2,3,-1\n",
    "needs a column up": "east,north\n1,2\n",
    "altitude and z give different": "lat,lon,z,height\n47.39,8.54,4,25\n",
    "line 5 is the sum": "x,y,z\n1,2,0\n3,4,0\n5,7,0\n9,13,0\n",
    "not in the order": "order,x,y,z\n2,1,2,0\n1,3,4,0\n",
    "the limit is 2,000": "x,y,z\n" + "1,2,3\n" * 2001,
    "line 2: not valid JSON": '{"fileType": "Plan",\n',
    "given twice": '{"fileType": "Plan", "mission": {}, "mission": {}}',
    "nested too deeply": "[" * 100_000,
    "0 waypoints": plan([change_speed(1)]),
    "saved without its waypoints": plan([{"type": "ComplexItem", "complexItemType": "survey"}]),
    "EPSG:4326": {**LINE, "crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}},
    "line 3: a row has 12 values, not 3": WPL + "1 0 3\n",
    "item 1 follows item 3": WPL + each(WPL_ROW) * 2,
    "this is a fence": WPL + each(WPL_ROW.replace("16", "5001")),
    "an area is not a route": kml("<Placemark><Polygon/></Placemark>"),
    "the action 'dance' is not known": wpml(more=action("dance")),
    "a DJI template": REFERENCE,
    "declares entities": '<!DOCTYPE kml [<!ENTITY a "aaaa">]><kml>&a;</kml>',
    "500,000 XML elements": kml("<a/>" * 500_000),
    "not valid XML": kml(path())[:-9],
    "unpacks to more than the limit": zipped(doc_kml=" " * 20_000_001),
    "a damaged archive": PLAIN["kmz"][:-30],
    "if it is a workbook": zipped(workbook_xml="<a/>"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_may_be_misread_is_refused_by_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        route(tmp_path, REFUSED[cause])


def places_in(tree, trail=()):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield (*trail, key)
        yield from places_in(value, (*trail, key))


def with_each_value_wrong(good):
    if isinstance(good, str):
        for value in re.finditer(r"(?<=[>\t,\"\n])[\w.-]+", good):
            for wrong in ("", "x", "-1", "0", "1e999", "nan", "18", "177"):
                yield good[: value.start()] + wrong + good[value.end() :]
        return
    for trail in places_in(good):
        for wrong in (None, "x", [], {}, -1, 10**400, math.nan, True, [[1]]):
            spoilt = parent = copy.deepcopy(good)
            for key in trail[:-1]:
                parent = parent[key]
            parent[trail[-1]] = wrong
            yield spoilt


FENCE = [polygon([(-9, -9), (-9, 50), (50, -9)], True)], [circle(20, 0, 2, False)]
WHOLE = {
    "plan": plan([change_speed(1), waypoint(0, 9, 4), item(177, [2, 1, 0, 0, 0, 0, 0])], *FENCE),
    "geojson": points(properties=lambda alt: {"speed": 1}),
    "waypoints": PLAIN["waypoints"],
    "wpml": wpml(more=action("hover")),
    "kml": PLAIN["kml"],
    "litchi": PLAIN["litchi in feet"],
}


@pytest.mark.parametrize("name", WHOLE)
def test_no_wrong_value_anywhere_gives_a_traceback(tmp_path, name):
    refused = 0
    for content in with_each_value_wrong(WHOLE[name]):
        try:
            assert np.isfinite(route(tmp_path, content).corners).all()
        except InputError:
            refused += 1
    assert refused > 20


def test_what_the_planners_themselves_forgive_is_read_as_they_read_it(tmp_path):
    rows = "1 0 3 84 0 0 0 0 0 0 5 1\n2 0 3 16 0 0 0 0 {} {} 5 1\n2 0 3 85 0 0 0 0 0 0 0 1\n".format(*offset(0, 30))
    moves = itinerary(tmp_path, WPL.replace("QGC WPL ", "QGC\tWPL\t") + rows).moves
    assert [(move.number, type(move)) for move in moves] == [
        (1, items.TakeOff),
        (2, items.WaypointItem),
        (3, items.Land),
    ]
    actions = ",".join(f"actiontype{n},actionparam{n}" for n in range(1, 16)).replace("type9", "param9")
    cells = ",".join(["-1,0"] * 8 + ["0,4000"] + ["-1,0"] * 6)
    litchi = "latitude,longitude,altitude(m),gimbalmode,{}\n{},{},4,0,{}\n".format(actions, *offset(0, 9), cells)
    assert route(tmp_path, litchi).points[0].hold == 4
