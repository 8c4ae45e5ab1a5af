"""A list of records that lies mostly in a temporary file, so that memory hardly grows with a bag's length."""

from __future__ import annotations

import os
import pickle
import tempfile
import weakref
from array import array
from typing import IO, Any, Callable, Iterator, Sequence, TypeVar

import numpy as np

from dronerl_core.common.errors import InputError

T = TypeVar("T")

PAGE, KEPT_PAGES = 256, 2  # records; and pages that stay open, for a reader that looks a little way back


class PagedList(Sequence[T]):
    """Quick to read in order, or near the last place read. The numeric fields named in `columns` stay in memory."""

    def __init__(self, *columns: str) -> None:
        self._columns = {name: array("d") for name in columns}
        self._newest: list[T] = []
        self._file: IO[bytes] | None = None
        self._offsets = [0]  # of each page in the file, and of its end
        self._open_pages: dict[int, list[T]] = {}

    def append(self, record: T) -> None:
        for name, column in self._columns.items():
            column.append(getattr(record, name))
        self._newest.append(record)
        if len(self._newest) == PAGE:
            self._put_away()

    def column(self, name: str) -> np.ndarray:
        """Once it has been asked for, nothing more can be appended."""
        return np.frombuffer(self._columns[name])

    def finder(self, key: str, before: float) -> Callable[[int], T | None]:
        """Gives the last record with that value in the column `key`, of those whose time is `before`."""
        (rows,) = np.nonzero(self.column("time") < before)
        rows = rows[np.argsort(self.column(key)[rows], kind="stable")]
        keys = self.column(key)[rows]

        def find(value: int) -> T | None:
            place = keys.searchsorted(float(value), "right") - 1
            return self[int(rows[place])] if place >= 0 and keys[place] == value else None

        return find

    def __len__(self) -> int:
        return PAGE * (len(self._offsets) - 1) + len(self._newest)

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return self._page(chosen // PAGE)[chosen % PAGE]

    def __iter__(self) -> Iterator[T]:
        for number in range(len(self._offsets)):
            yield from self._page(number)

    def _put_away(self) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="dronerl-bag-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            pickle.dump(self._newest, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise InputError(f"the bag does not fit in the temporary folder ({error}): set TMPDIR to another") from None
        self._offsets.append(self._file.tell())
        self._newest = []

    def _page(self, number: int) -> list[T]:
        if self._file is None or number == len(self._offsets) - 1:
            return self._newest
        if number not in self._open_pages:
            if len(self._open_pages) == KEPT_PAGES:
                del self._open_pages[next(iter(self._open_pages))]
            start, end = self._offsets[number : number + 2]
            self._open_pages[number] = pickle.loads(os.pread(self._file.fileno(), end - start, start))
        return self._open_pages[number]
