"""Any bag as a stream of messages: rosbag2 or ROS 1, whole, cut short or damaged."""

from __future__ import annotations

import contextlib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Collection, Iterator

import yaml
import zstandard
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from dronerl_core.common.errors import InputError
from dronerl_core.common.resources import share_path
from dronerl_tools.bags.salvage import DAMAGE, is_finished, is_intact, salvage

STORAGE_SUFFIXES = (".mcap", ".db3", ".bag", ".mcap.zstd", ".db3.zstd")


@dataclass(frozen=True)
class Stored:
    type: str
    count: int


class Bag:
    """Made by `open_bag`. `notes` says what is wrong with the files, in words, and grows as damage is met."""

    def __init__(self, path: Path, reader: AnyReader, notes: list[str]) -> None:
        self.path = path
        self.notes = notes
        self.topics = {name: Stored(info.msgtype or "", info.msgcount) for name, info in reader.topics.items()}
        self.start = reader.start_time / 1e9
        self.duration = reader.duration / 1e9
        self._reader = reader

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """Topic, time of recording and message, in order of time. What is damaged is left out."""
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        if not connections:
            return
        time = self.start
        try:
            for connection, nanoseconds, data in self._reader.messages(connections):
                time, message = nanoseconds / 1e9, _decoded(self._reader, data, connection.msgtype)
                if message is None:
                    self._note(f"Some messages on {connection.topic} are damaged, and are left out")
                else:
                    yield connection.topic, time, message
        except DAMAGE as error:
            self._note(f"The bag is damaged after {time - self.start:.1f} s, and is read up to there: {error}")

    def first(self, topic: str) -> Any:
        for _, _, message in self.messages([topic]):
            return message
        raise InputError(f"{self.path} is damaged: no message on {topic} can be read")

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@contextlib.contextmanager
def open_bag(path: str | Path) -> Iterator[Bag]:
    """`path` is a bag's folder, its metadata.yaml, one .mcap, .db3 or .bag file, or a folder of those."""
    path = Path(path).expanduser()
    if path.name == "metadata.yaml":
        path = path.parent
    if (path / "bag").is_dir():  # the demo's output folder
        path = path / "bag"
    notes: list[str] = []
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dronerl-bag-")))
        try:
            sources = [_readable(file, scratch, notes) for file in _files(path, notes)]
            reader = stack.enter_context(AnyReader(sources, default_typestore=_known_types(sources)))
        except InputError:
            raise
        except DAMAGE as error:
            raise InputError(f"{path} cannot be read as a bag: {error}") from None
        if not reader.message_count:
            raise InputError(f"{path} holds no messages")
        yield Bag(path, reader, notes)


def _files(path: Path, notes: list[str]) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    files = sorted(path.iterdir(), key=_in_counting_order) if path.is_dir() else [path]
    for file in files:
        if file.name.endswith(".bag.active"):
            raise InputError(f"{file} was never closed: run `rosbag reindex` and `rosbag fix` on it")
    # `ros2 bag play` leaves an unpacked copy beside a compressed file.
    files = [file for file in files if file.name.endswith(STORAGE_SUFFIXES) and Path(f"{file}.zstd") not in files]
    if not files:
        raise InputError(f"{path} is not a bag: expected a rosbag2 folder or a .mcap, .db3 or .bag file")
    return _listed(files, path / "metadata.yaml", notes) if (path / "metadata.yaml").exists() else files


def _listed(files: list[Path], metadata: Path, notes: list[str]) -> list[Path]:
    """Those that the metadata names. Nothing else is taken from it: each file describes itself."""
    try:
        listed = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]["relative_file_paths"]
        names = {Path(name).name for name in listed}
    except DAMAGE:
        notes.append("metadata.yaml is empty or damaged, so every file beside it is read")
        return files
    missing = sorted(names - {file.name for file in files})
    if missing:
        notes.append(f"metadata.yaml lists {', '.join(missing)}, which is not there; every file beside it is read")
    return [file for file in files if missing or not names or file.name in names]


def _in_counting_order(file: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)


def _readable(file: Path, scratch: Path, notes: list[str]) -> Path:
    """The file itself, or a copy that is unpacked or mended."""
    if file.suffix == ".zstd":
        with file.open("rb") as packed, (scratch / file.stem).open("wb") as unpacked:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        file = scratch / file.stem
    if file.suffix != ".mcap" or is_intact(file):
        return file
    copy = scratch / f"salvaged_{file.name}"
    count = salvage(file, copy)
    cause = "is damaged" if is_finished(file) else "was cut short, by a power cut or a killed recorder"
    notes.append(f"{file.name} {cause}; the {count:,} messages that are whole are read")
    return copy


def _decoded(reader: AnyReader, data: bytes, kind: str) -> Any:
    """None if it is damaged. rosbag2 may compress each message, and no CDR begins as zstd does."""
    try:
        packed = reader.is2 and data[:4] == zstandard.FRAME_HEADER
        return reader.deserialize(
            zstandard.ZstdDecompressor().decompressobj().decompress(data) if packed else data, kind
        )
    except DAMAGE:
        return None


def _known_types(sources: list[Path]) -> Typestore | None:
    """Humble's sqlite3 bags store no definitions. They get Humble's, and those of our newest format that fits."""
    if not any(source.suffix == ".db3" for source in sources):
        return None
    today = [(file.stem, file) for file in share_path("msg").glob("*.msg")]
    older = sorted(Path(__file__).parent.glob("format_*.msg"), key=_in_counting_order, reverse=True)
    stores = []
    for definitions in (today, *([("Format", file)] for file in older)):
        stores.append(get_typestore(Stores.ROS2_HUMBLE))
        for name, file in definitions:
            stores[-1].register(get_types_from_msg(file.read_text(encoding="utf-8"), f"dronerl/msg/{name}"))
        with AnyReader(sources, default_typestore=stores[-1]) as reader:
            own = (each for each in reader.connections if each.msgtype.startswith("dronerl/") and each.msgcount)
            if all(_decoded(reader, next(reader.messages([each]))[2], each.msgtype) for each in own):
                return stores[-1]
    return stores[0]
