"""Tables of numbers in CSV files, as people and their spreadsheets really save them."""

from __future__ import annotations

import csv
import difflib
import io
import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from dronerl_core.common.errors import InputError

MAX_BYTES = 20_000_000
MAX_TITLE_LINES = 50
DELIMITERS = ",;\t| "
METRES = dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0)

_HEADING = re.compile(
    r"(?P<name>.*?)\s*(?:[(\[]\s*(?P<unit>.*?)\s*[)\]]|[_ ](?P<suffix>m|mps|deg|cm|mm|km|ft|feet|kmh|mph|ms|s))?"
)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])")  # but not a spreadsheet's #N/A, #DIV/0! or ####
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|somme|suma|gesamt|average|mean):?", re.IGNORECASE)
_TYPED_SIGNS = str.maketrans("\u2212\u2013\uff0d\uff0e", "---.")


@dataclass(frozen=True)
class Table:
    layout: tuple[str, ...]
    values: np.ndarray  # rows by the layout's columns
    lines: np.ndarray  # each row's line in the file, from 1


@dataclass(frozen=True)
class Sheet:
    """Takes named columns of text, and gives those that are asked for as numbers, or says which cell is wrong."""

    names: list[str]  # in lower case, without units
    units: list[str]
    rows: list[list[str]]
    lines: list[int]  # of each row, in the file
    noun: str = "line"  # what those count
    delimiter: str = ","
    totals: tuple[int, ...] = ()  # the lines left out, since they sum up the others

    def text(self, name: str) -> list[str]:
        if self.names.count(name) > 1:
            raise InputError(f"there are two columns for {name}")
        column = self.names.index(name)
        return [row[column] for row in self.rows]

    def numbers(self, units: Mapping[str, Mapping[str, float]], may_be_empty: Collection[str] = ()) -> np.ndarray:
        """A column for each name in `units`, which gives the units that it may be in, with their sizes.

        An empty cell is an error, or NaN in a column that `may_be_empty`.
        """
        rows = list(zip((f"{self.noun} {line}" for line in self.lines), zip(*map(self.text, units))))
        scales = []
        for name, allowed in units.items():
            unit = self.units[self.names.index(name)]
            if unit and unit not in allowed:
                raise InputError(f"{name} is in {unit}; give it in {next(iter(allowed), 'no unit')}")
            scales.append(allowed.get(unit, 1.0))
        _check_decimal_mark(rows, self.delimiter)
        values = []
        for label, cells in rows:
            for name, cell in zip(units, cells):
                values.append(_number(cell))
                if not math.isfinite(values[-1]) and (cell or name not in may_be_empty):
                    raise InputError(f"{label}: {name} is " + (f"{cell[:40]!r}, not a number" if cell else "empty"))
        return np.array(values).reshape(len(rows), -1) * scales


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    names: list[str]
    units: list[str]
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


def read_table(path: str | Path, layouts: Sequence[tuple[str, ...]]) -> Table:
    """In metres, the columns of the longest layout that the header names, in any order and case, and no others."""
    text = read_text(path)
    try:
        layout, sheet = parse_sheet(text, sorted(layouts, key=len, reverse=True))
        values = sheet.numbers(dict.fromkeys(layout, METRES))
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    return Table(layout, values, np.array(sheet.lines))


def parse_sheet(
    text: str,
    layouts: Sequence[tuple[str, ...]],
    aliases: Mapping[str, str] | None = None,
    optional: Collection[str] = (),
) -> tuple[tuple[str, ...], Sheet]:
    """The first of the layouts that the header names, and every column. `aliases` maps other names to known ones."""
    lines = io.StringIO(text).readlines()
    header = _find_header(lines, layouts, aliases or {}, optional)
    rows = dict(_rows(lines, header))
    remarks = [column for column, name in enumerate(header.names) if name not in (*header.layout, *optional)]
    totals = [line for line, cells in rows.items() if any(_TOTAL.fullmatch(cells[column]) for column in remarks)]
    for line in totals:
        del rows[line]
    if not rows:
        raise InputError(f"line {header.line}: the header has no rows under it")
    return header.layout, Sheet(
        header.names, header.units, list(rows.values()), list(rows), "line", header.delimiter, tuple(totals)
    )


def names_and_units(headings: Iterable[str], aliases: Mapping[str, str]) -> tuple[list[str], list[str]]:
    names, units = [], []
    for heading in headings:
        parts = _HEADING.fullmatch(" ".join(unicodedata.normalize("NFKC", heading[:200]).casefold().split()))
        assert parts
        name = re.sub(r"[ ._-]+", "_", parts["name"]).strip("_")
        names.append(aliases.get(name, name))
        units.append(parts["unit"] or parts["suffix"] or "")
    return names, units


def _find_header(
    lines: list[str], layouts: Sequence[tuple[str, ...]], aliases: Mapping[str, str], optional: Collection[str]
) -> _Header:
    for line, text in enumerate(lines[:MAX_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            cells = _cells(text.lstrip("# "), delimiter)
            names, units = names_and_units(cells, aliases)
            layout = next((layout for layout in layouts if set(layout) <= set(names)), None)
            # A title may mention the columns; a header divided by spaces holds nothing else.
            if layout and (delimiter != " " or set(names) <= {*layout, *optional, ""}):
                longer = {name for other in layouts if set(layout) < set(other) for name in other}
                _refuse_misspelt(line, names, {*layout, *longer, *optional})
                return _Header(line, delimiter, cells, names, units, layout)
    wanted = " or ".join(",".join(layout) for layout in sorted(layouts, key=len))
    line, text = next(((line, text.strip()) for line, text in enumerate(lines, 1) if text.strip()), (1, ""))
    found = f"it begins {text[:60]!r}" if text else "it is empty"
    raise InputError(f"line {line}: no header names the columns {wanted}; {found}")


def _cells(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text[:10_000]], delimiter=delimiter, skipinitialspace=True), [])


def _refuse_misspelt(line: int, names: list[str], known: set[str]) -> None:
    for name in names:
        for meant in difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.8):
            if meant not in names:
                raise InputError(f"line {line}: there is no column called {name}; did you mean {meant}?")


def _rows(lines: list[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells, without comments, empty rows and repeats of the header."""
    body = _without_comments(lines[header.line :], header)
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = max(column for column, cell in enumerate(header.cells, 1) if cell.strip())
    try:
        for cells in reader:
            line = header.line + reader.line_num
            if not "".join(cells).strip() or cells == header.cells:
                continue
            if "".join(cells[width:]).strip():
                hint = "; with decimal commas, put semicolons between the columns" if header.delimiter == "," else ""
                raise InputError(f"line {line}: {len(cells)} cells under a header of {width}{hint}")
            yield line, [cell.strip() for cell in cells] + [""] * (len(header.cells) - len(cells))
    except csv.Error as error:
        raise InputError(f"line {header.line + reader.line_num}: a quotation mark is out of place ({error})") from None


def _without_comments(body: list[str], header: _Header) -> Iterator[str]:
    """A whole row that starts with # may be commented out, or may have a name such as #1."""
    columns = [header.names.index(name) for name in header.layout]
    numbered = any(re.match(r"\s*\d+\s*[,;\t|]", text) for text in body)
    for line, text in enumerate(body, header.line + 1):
        if not _COMMENT.match(text):
            yield text
            continue
        cells = [cell.strip() for cell in _cells(text, header.delimiter)]
        whole = all(column < len(cells) and math.isfinite(_number(cells[column])) for column in columns)
        if whole and re.match(r"#\s*\d", cells[0]) and not numbered:
            yield text
        elif whole and not cells[0].startswith("# "):
            raise InputError(
                f"line {line}: {cells[0][:40]!r} may be a name or start a comment; "
                "take the # away to keep the row, or put a space after it to leave the row out"
            )
        else:
            yield "\n"


def _number(cell: str) -> float:
    cell = cell.translate(_TYPED_SIGNS)
    return float(cell.replace(",", ".")) if len(cell) < 400 and _NUMBER.fullmatch(cell) else math.nan


def _check_decimal_mark(rows: Sequence[tuple[str, Sequence[str]]], delimiter: str) -> None:
    """A comma in a number is taken as the decimal mark, so refuse a file where it may group thousands."""
    commas = [(label, cell) for label, cells in rows for cell in cells if "," in cell]
    if not commas:
        return
    label, cell = commas[0]
    for other, point in ((label, cell) for label, cells in rows for cell in cells if "." in cell):
        raise InputError(
            f"{label}: {cell!r} has a comma and {point!r} on {other} has a point; "
            "use one decimal mark and no thousands separator"
        )
    if delimiter != ";" and all(_MAY_BE_THOUSANDS.fullmatch(cell) for _, cell in commas):
        either = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
        raise InputError(f"{label}: {cell!r} may mean {either}; write it as one of those")
