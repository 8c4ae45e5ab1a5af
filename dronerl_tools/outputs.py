"""Files that a command was asked to write."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator

from dronerl_core.errors import InputError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Makes the file's folder, and tells a failure to write there as the user's to fix."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise InputError(f"cannot write {error.filename or path}: {error.strerror}") from None
