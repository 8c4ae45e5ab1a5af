"""Tables of numbers in CSV files, as people and their spreadsheets really save them."""

from __future__ import annotations

import csv
import difflib
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Collection, Iterator, Mapping, Sequence

import numpy as np

from dronerl_core.common.errors import InputError

MAX_BYTES = 20_000_000
MAX_TITLE_LINES = 50
DELIMITERS = ",;\t| "
UNITS = ("m", "metre", "metres", "meter", "meters", "m/s", "mps", "s", "deg", "degrees", "°")

_HEADING = re.compile(r"(?P<name>.*?)\s*(?:[(\[]\s*(?P<unit>.*?)\s*[)\]]|[_ ](?P<suffix>m|mps|deg|cm|mm|km|ft))?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])")  # but not a spreadsheet's #N/A, #DIV/0! or ####
_TYPED_MINUS = str.maketrans("\u2212\u2013", "--")


@dataclass(frozen=True)
class Table:
    layout: tuple[str, ...]
    values: np.ndarray  # rows by the layout's columns
    lines: np.ndarray  # each row's line in the file, from 1
    ignored: tuple[str, ...]  # the names of the other columns


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    names: list[str]
    layout: tuple[str, ...]


def read_bytes(path: str | Path, limit: int) -> bytes:
    """A file of the user's, of at most `limit` bytes."""
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 1e6:g} MB")
    return content


def read_text(path: str | Path) -> str:
    """A small text file of the user's. Bytes that are not UTF-8 survive only where they do no harm, as in a title."""
    text = io.TextIOWrapper(io.BytesIO(read_bytes(path, MAX_BYTES)), encoding="utf-8-sig", errors="replace").read()
    if "\0" in text:
        raise InputError(f"{path} is a workbook, UTF-16 or binary: save it as UTF-8 text (in Excel, CSV UTF-8)")
    return text


def read_table(
    path: str | Path,
    layouts: Sequence[tuple[str, ...]],
    aliases: Mapping[str, str] | None = None,
    may_be_empty: Collection[str] = (),
) -> Table:
    """The columns of the longest layout that the header names, in any order and case. Other columns are ignored.

    `aliases` maps other names to a layout's. An empty cell is an error, or NaN in a column that `may_be_empty`.
    """
    lines = io.StringIO(read_text(path)).readlines()
    try:
        header = _find_header(lines, layouts, aliases or {})
        rows = list(_rows(lines, header))
        if not rows:
            raise InputError(f"line {header.line}: the header has no rows under it")
        values = _numbers(rows, header, may_be_empty)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    ignored = tuple(name for name in header.names if name not in header.layout)
    return Table(header.layout, values, np.array([line for line, _ in rows]), ignored)


def _find_header(lines: list[str], layouts: Sequence[tuple[str, ...]], aliases: Mapping[str, str]) -> _Header:
    for line, text in enumerate(lines[:MAX_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([text[:10_000].lstrip("# ")], delimiter=delimiter, skipinitialspace=True), [])
            names, units = _names_and_units(cells, aliases)
            layout = max((layout for layout in layouts if set(layout) <= set(names)), key=len, default=None)
            # A title may mention the columns; a header divided by spaces holds nothing else.
            if layout and (delimiter != " " or set(names) <= {*layout, ""}):
                _check_header(line, names, units, layout, layouts)
                return _Header(line, delimiter, cells, names, layout)
    wanted = " or ".join(",".join(layout) for layout in layouts)
    line, text = next(((line, text.strip()) for line, text in enumerate(lines, 1) if text.strip()), (1, ""))
    found = f"it begins {text[:60]!r}" if text else "it is empty"
    raise InputError(f"line {line}: no header names the columns {wanted}; {found}")


def _names_and_units(cells: list[str], aliases: Mapping[str, str]) -> tuple[list[str], list[str]]:
    names, units = [], []
    for cell in cells:
        heading = _HEADING.fullmatch(" ".join(cell.casefold().split()))
        assert heading
        name = re.sub(r"[ .-]", "_", heading["name"])
        names.append(aliases.get(name, name))
        units.append(heading["unit"] or heading["suffix"] or "")
    return names, units


def _check_header(
    line: int, names: list[str], units: list[str], layout: tuple[str, ...], layouts: Sequence[tuple[str, ...]]
) -> None:
    """Refuse whatever would be read as something that the writer did not mean."""
    unused = sorted({name for other in layouts if set(layout) < set(other) for name in other} - set(layout))
    for name, unit in zip(names, units):
        if name in layout:
            if names.count(name) > 1:
                raise InputError(f"line {line}: there are two columns for {name}")
            if unit and unit not in UNITS:
                raise InputError(f"line {line}: {name} is in {unit}; only metres, seconds and degrees are read")
        else:
            for meant in difflib.get_close_matches(name, unused, n=1, cutoff=0.7):
                if meant not in names:
                    raise InputError(f"line {line}: there is no column called {name}; did you mean {meant}?")


def _rows(lines: list[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and the layout's cells, without comments, empty rows and repeats of the header."""
    body = ("\n" if _COMMENT.match(text) else text for text in lines[header.line :])
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    columns = [header.names.index(name) for name in header.layout]
    width = max(column for column, cell in enumerate(header.cells, 1) if cell.strip())
    try:
        for cells in reader:
            line = header.line + reader.line_num
            if not "".join(cells).strip() or cells == header.cells:
                continue
            if "".join(cells[width:]).strip():
                hint = "; with decimal commas, put semicolons between the columns" if header.delimiter == "," else ""
                raise InputError(f"line {line}: {len(cells)} cells under a header of {width}{hint}")
            cells += [""] * (width - len(cells))
            yield line, [cells[column].strip() for column in columns]
    except csv.Error as error:
        raise InputError(f"line {header.line + reader.line_num}: a quotation mark is out of place ({error})") from None


def _numbers(rows: list[tuple[int, list[str]]], header: _Header, may_be_empty: Collection[str]) -> np.ndarray:
    _check_decimal_mark(rows, header.delimiter)
    values = []
    for line, cells in rows:
        for name, cell in zip(header.layout, cells):
            try:
                value = float((cell if cell.isascii() else cell.translate(_TYPED_MINUS)).replace(",", "."))
            except ValueError:
                value = math.nan
            if not math.isfinite(value) and (cell or name not in may_be_empty):
                raise InputError(f"line {line}: {name} is " + (f"{cell[:40]!r}, not a number" if cell else "empty"))
            values.append(value)
    return np.array(values).reshape(len(rows), -1)


def _check_decimal_mark(rows: list[tuple[int, list[str]]], delimiter: str) -> None:
    """A comma in a number is taken as the decimal mark, so refuse a file where it may group thousands."""
    commas = [(line, cell) for line, cells in rows for cell in cells if "," in cell]
    if not commas:
        return
    line, cell = commas[0]
    for point_line, point in ((line, cell) for line, cells in rows for cell in cells if "." in cell):
        raise InputError(
            f"line {line}: {cell!r} has a comma and {point!r} on line {point_line} has a point; "
            "use one decimal mark and no thousands separator"
        )
    if delimiter != ";" and all(_MAY_BE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        either = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
        raise InputError(f"line {line}: {cell!r} may mean {either}; write it as one of those")
