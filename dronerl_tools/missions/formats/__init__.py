"""A reader for each kind of mission file. The content says which it is, whatever the file is called."""

from __future__ import annotations

from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_core.common.tables import MAX_BYTES, read_bytes, read_text
from dronerl_tools.missions.formats import containers, geojson, gpx, kml, qgroundcontrol, table, waypoints, wpml
from dronerl_tools.missions.items import MissionPlan
from dronerl_tools.missions.options import Options

XML_STARTS = (b"<", b"\xff\xfe<", b"\xfe\xff\x00<")


def read_mission(path: str | Path, options: Options | None = None) -> MissionPlan:
    options = options or Options()
    content = read_bytes(path, MAX_BYTES).lstrip(b"\xef\xbb\xbf \t\r\n")
    text = "" if content.startswith((b"PK\x03\x04", *XML_STARTS)) else read_text(path)
    try:
        if content.startswith(b"PK\x03\x04"):
            return _from_kmz(containers.Archive(content), options)
        if content.startswith(XML_STARTS):
            return _from_xml(containers.parse_xml(content), options)
        named_json = Path(path).suffix.lower() in (".plan", ".json", ".geojson") and not waypoints.HEADER.match(text)
        if content.startswith((b"{", b"[")) or named_json:
            return _from_json(containers.parse_json(text), options)
        if waypoints.HEADER.match(text) or Path(path).suffix.lower() == ".waypoints":
            return waypoints.read(text, options)
        return table.read(text, options)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def _from_kmz(archive: containers.Archive, options: Options) -> MissionPlan:
    waylines, document = archive.xml(".wpml"), archive.xml("doc.kml", ".kml")
    if waylines is not None:
        return wpml.read(waylines, document, options)
    if document is None:
        raise InputError("an archive with no KML in it; if it is a workbook, save it as CSV UTF-8")
    return _from_xml(document, options)


def _from_xml(root: containers.Element, options: Options) -> MissionPlan:
    if root.tag == "gpx":
        return gpx.read(root, options)
    if root.tag not in ("kml", "Document"):
        raise InputError(f"XML that is neither KML nor GPX: it begins with <{root.tag[:40]}>")
    return kml.read(root, options) if root.find(".//missionConfig") is None else wpml.read(root, None, options)


def _from_json(tree: object, options: Options) -> MissionPlan:
    if isinstance(tree, dict) and tree.get("fileType") == "Plan":
        return qgroundcontrol.read(tree)
    if isinstance(tree, dict) and "type" in tree:
        return geojson.read(tree, options)
    raise InputError('JSON that is neither GeoJSON, with a type, nor a QGroundControl plan, whose fileType is "Plan"')
