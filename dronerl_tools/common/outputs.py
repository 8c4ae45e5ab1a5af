"""Files that a command was asked to write."""

from __future__ import annotations

import contextlib
import shlex
import sys
from pathlib import Path
from typing import Iterator

from dronerl_core.common.errors import InputError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Makes the file's folder, and tells a failure to write there as the user's to fix."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise InputError(f"cannot write {error.filename or path}: {error.strerror}") from None


def check_new_model(out: Path, *also_written: str) -> None:
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise InputError(f"--out must name an .onnx file, not {out}")
    for path in (out, *map(out.with_suffix, (".md", *also_written))):
        if path.exists():
            raise InputError(f"{path} exists: choose another name, or delete it first")


def command_line() -> str:
    """For a model's card, which gets shared, as this machine's folders should not be."""
    return shlex.join(["dronerl", *(Path(word).name for word in sys.argv[1:])])
