"""The track and the camera's triggers as GPX 1.1, GeoJSON (RFC 7946), KML 2.2 or CSV."""

from __future__ import annotations

import csv
import heapq
import itertools
import json
import math
from datetime import datetime, timezone
from typing import Iterable, Iterator, NamedTuple, TextIO
from xml.sax.saxutils import escape

from dronerl_core import __version__
from dronerl_core.common.frames import yaw_of
from dronerl_tools.export.earth import geodetic
from dronerl_tools.export.survey import Survey

REAL_CLOCK = 1e9  # s; a stamp under this is simulated, or from a computer whose clock was never set
DECIMALS = (3, 8, 8, 3, 3, 3, 3, 2, 2, 2)  # of a point's numbers; a millimetre is 1e-8 degrees
KML_COLOURS = {"pilot": "ff909090", "computer": "ff0e7fff"}  # alpha, blue, green, red
XML = '<?xml version="1.0" encoding="UTF-8"?>\n'


class Point(NamedTuple):
    """As it is written, and in the order of a CSV's columns. What is unknown is empty."""

    time: str
    seconds: str
    latitude: str
    longitude: str
    altitude: str
    x: str
    y: str
    z: str
    heading: str
    speed: str
    uncertainty: str
    flown_by: str
    segment: int
    trigger: str = ""  # its number, on a row that is one


def _fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:.{decimals}f}" if math.isfinite(value) else ""  # The sum makes -0 into 0.


def _points(survey: Survey) -> Iterator[tuple[Point, bool]]:
    """Each with whether a gap comes before it."""
    start = None
    for chunk in survey.track.chunks():
        places = (
            geodetic(chunk["position"], survey.origin).tolist() if survey.on_earth else [[math.nan] * 3] * len(chunk)
        )
        for row, (longitude, latitude, altitude) in zip(chunk.tolist(), places):
            stamp, position, heading, speed, uncertainty, engaged, segment, after_gap = row
            start = stamp if start is None else start
            numbers = stamp - start, latitude, longitude, altitude, *position, heading, speed, uncertainty
            who = "computer" if engaged else "pilot"
            yield Point._make([_time(stamp), *map(_fixed, numbers, DECIMALS), who, segment, ""]), after_gap


def _triggers(survey: Survey) -> list[Point]:
    """Placed by the same origin as the track, which is surer than the latitude that each was given in flight."""
    points, start = [], float(next(survey.track.chunks())["stamp"][0])
    for trigger in survey.triggers():
        position = trigger.position
        longitude, latitude, altitude = (
            geodetic(position[None], survey.origin)[0] if survey.on_earth else [math.nan] * 3
        )
        heading = math.degrees(math.pi / 2 - yaw_of(trigger.rotation)) % 360
        numbers = trigger.stamp - start, latitude, longitude, altitude, *position, heading, math.nan, math.nan
        row = _time(trigger.stamp), *map(_fixed, numbers, DECIMALS), "computer", 0, str(trigger.number)
        points.append(Point._make(row))
    return points


def _time(stamp: float) -> str:
    return (datetime.fromtimestamp(stamp, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z") * (
        stamp > REAL_CLOCK
    )


def _lines(survey: Survey) -> Iterator[tuple[Point, Iterable[Point]]]:
    """Each segment's first point, and its line: two points or more, joined to the last unless after a gap."""
    last: Point | None = None

    def line(first: Point, after_gap: bool, rest: Iterator[tuple[Point, bool]]) -> Iterator[Point]:
        nonlocal last
        if last and not after_gap:
            yield last
        yield first
        last = first
        for last, _ in rest:
            yield last
        if last is first and after_gap:
            yield first

    for _, points in itertools.groupby(_points(survey), lambda pair: pair[0].segment):
        first, after_gap = next(points)
        yield first, line(first, after_gap, points)  # noqa: B031 (what is left of it)


def _name(survey: Survey) -> str:
    """A file's name may hold what neither XML nor UTF-8 can."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in survey.name)


def _coordinates(point: Point) -> str:
    return ",".join(filter(None, (point.longitude, point.latitude, point.altitude)))


def _gpx_known(point: Point) -> str:
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in (("ele", point.altitude), ("time", point.time)) if text)


def write_gpx(file: TextIO, survey: Survey) -> None:
    file.write(f'{XML}<gpx version="1.1" creator="dronerl {__version__}" xmlns="http://www.topografix.com/GPX/1/1">\n')
    for point in _triggers(survey):
        named = f"<name>{point.trigger}</name><desc>heading {point.heading}</desc><type>trigger</type>"
        file.write(f'<wpt lat="{point.latitude}" lon="{point.longitude}">{_gpx_known(point)}{named}</wpt>\n')
    file.write(f"<trk><name>{escape(_name(survey))}</name>\n<trkseg>\n")
    for point, after_gap in _points(survey):
        if after_gap and point.segment > 1:
            file.write("</trkseg>\n<trkseg>\n")
        file.write(f'<trkpt lat="{point.latitude}" lon="{point.longitude}">{_gpx_known(point)}</trkpt>\n')
    file.write("</trkseg>\n</trk>\n</gpx>\n")


def write_geojson(file: TextIO, survey: Survey) -> None:
    file.write('{"type": "FeatureCollection", "features": [')
    for first, line in _lines(survey):
        properties = {"name": _name(survey), "segment": first.segment, "flown_by": first.flown_by}
        described = json.dumps({**properties, "seconds": float(first.seconds), "time": first.time or None})
        file.write(f'{"," * (first.segment > 1)}\n{{"type": "Feature", "properties": {described}, ')
        file.write('"geometry": {"type": "LineString", "coordinates": [')
        file.writelines(f"{',' * bool(index)}\n[{_coordinates(point)}]" for index, point in enumerate(line))
        file.write("]}}")
    for point in _triggers(survey):
        numbers = {"trigger": int(point.trigger), "heading": float(point.heading), "seconds": float(point.seconds)}
        described = json.dumps({"name": _name(survey), **numbers, "time": point.time or None})
        file.write(f',\n{{"type": "Feature", "properties": {described}, ')
        file.write(f'"geometry": {{"type": "Point", "coordinates": [{_coordinates(point)}]}}}}')
    file.write("\n]}\n")


def _kml_mode(point: Point) -> str:
    return f"<altitudeMode>{'absolute' if point.altitude else 'clampToGround'}</altitudeMode>"


def write_kml(file: TextIO, survey: Survey) -> None:
    file.write(f'{XML}<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>{escape(_name(survey))}</name>\n')
    for who, colour in KML_COLOURS.items():
        file.write(f'<Style id="{who}"><LineStyle><color>{colour}</color><width>3</width></LineStyle></Style>\n')
    for first, line in _lines(survey):
        file.write(f"<Placemark><name>{first.segment}: {first.flown_by}</name><styleUrl>#{first.flown_by}</styleUrl>")
        file.write(f"<LineString>{_kml_mode(first)}<coordinates>\n")
        file.writelines(f"{_coordinates(point)}\n" for point in line)
        file.write("</coordinates></LineString></Placemark>\n")
    for point in _triggers(survey):
        when = f"<TimeStamp><when>{point.time}</when></TimeStamp>" if point.time else ""
        file.write(f"<Placemark><name>trigger {point.trigger}</name><description>heading {point.heading}</description>")
        file.write(
            f"{when}<Point>{_kml_mode(point)}<coordinates>{_coordinates(point)}</coordinates></Point></Placemark>\n"
        )
    file.write("</Document></kml>\n")


def write_csv(file: TextIO, survey: Survey) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(Point._fields)
    triggers, segment = _triggers(survey), 1
    for point in heapq.merge((point for point, _ in _points(survey)), triggers, key=lambda point: float(point.seconds)):
        segment = point.segment or segment
        writer.writerow(point._replace(segment=segment))


TRACK_WRITERS = {".gpx": write_gpx, ".geojson": write_geojson, ".kml": write_kml, ".csv": write_csv}
