"""JSON, XML and ZIP, opened within limits, and the values in them, checked."""

from __future__ import annotations

import io
import json
import math
import reprlib
import zipfile
import zlib
from collections import Counter
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from dronerl_core.common.errors import InputError
from dronerl_core.common.tables import MAX_BYTES
from dronerl_tools.missions.items import on_the_globe

MAX_ELEMENTS = 500_000
MAX_MEMBERS = 10_000
LARGEST = 1e12


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise InputError("nested too deeply to be a mission") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise InputError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0][:40]!r} is given twice in one object")
    return members


def parse_xml(content: bytes) -> Element:
    """With no namespaces in the tags, since each version of a format has its own. Entities are refused."""
    from defusedxml import DefusedXmlException, ElementTree

    if content.count(b"<") - content.count(b"</") > MAX_ELEMENTS:
        raise InputError(f"more than the limit of {MAX_ELEMENTS:,} XML elements")
    try:
        root: Element = ElementTree.fromstring(content)
    except DefusedXmlException:
        raise InputError("XML that declares entities of its own is not read") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML ({error})") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


class Archive:
    """A KMZ file. Nothing is written to disk, and only the members asked for are unpacked."""

    _DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)

    def __init__(self, content: bytes) -> None:
        if content.count(b"PK\x01\x02") > MAX_MEMBERS:
            raise InputError(f"an archive of more than the limit of {MAX_MEMBERS:,} files")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except self._DAMAGE as error:
            raise InputError(f"a damaged archive ({error})") from None

    def xml(self, *endings: str) -> Element | None:
        """The member whose name has the first ending that any has."""
        members = [member for member in self._zip.infolist() if not member.filename.startswith("__MACOSX/")]
        for ending in endings:
            found = [member for member in members if member.filename.lower().endswith(ending)]
            if len(found) > 1:
                raise InputError(f"an archive with {len(found)} {ending} files: unpack it, and name the one to fly")
            if found:
                return parse_xml(self._unpacked(found[0]))
        return None

    def _unpacked(self, member: zipfile.ZipInfo) -> bytes:
        name = reprlib.repr(member.filename)
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} is encrypted, or packed in a way that KMZ does not allow")
        if member.file_size > MAX_BYTES:
            raise InputError(f"{name} unpacks to more than the limit of {MAX_BYTES / 1e6:g} MB")
        try:
            with self._zip.open(member) as file:
                return file.read(MAX_BYTES)
        except self._DAMAGE as error:
            raise InputError(f"a damaged archive ({error})") from None


def member(parent: Any, key: str, kind: type, label: str, default: Any = None) -> Any:
    """Of a JSON object, whose numbers are all floats."""
    value = parent.get(key, default) if isinstance(parent, dict) else None
    if kind is int and type(value) is float and value.is_integer() and abs(value) < LARGEST:
        return int(value)
    if type(value) is not kind:
        found = "missing" if value is None else f"{reprlib.repr(value)}, which is invalid"
        raise InputError(f"{label}: {key} is {found}")
    return value


def number(written: Any, label: str) -> float:
    """From JSON or from text."""
    try:
        value = float(written) if isinstance(written, (str, float)) else math.nan
    except ValueError:
        value = math.nan
    if not abs(value) < LARGEST:
        raise InputError(f"{label} is " + ("missing" if written is None else f"{reprlib.repr(written)}, not a number"))
    return value


def place(latitude: Any, longitude: Any, label: str) -> tuple[float, float]:
    degrees = number(latitude, f"{label}: the latitude"), number(longitude, f"{label}: the longitude")
    if not on_the_globe(*degrees):
        raise InputError(f"{label}: latitude {degrees[0]:g} and longitude {degrees[1]:g} are not both in degrees")
    return degrees


def text_of(parent: Element, path: str) -> str:
    return (parent.findtext(path) or "").strip()
