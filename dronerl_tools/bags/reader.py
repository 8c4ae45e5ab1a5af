"""Any bag as a stream of messages: rosbag2 or ROS 1, whole or cut short."""

from __future__ import annotations

import contextlib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Collection, Iterator

from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from dronerl_core.common.errors import InputError
from dronerl_core.common.resources import share_path

STORAGE_SUFFIXES = (".mcap", ".db3", ".bag")
_DAMAGE = Exception  # Damaged bytes make the databases, codecs and parsers raise errors that share no narrower base.


@dataclass(frozen=True)
class Stored:
    type: str
    count: int


class Bag:
    """Made by `open_bag`. `notes` says what is wrong with the files, in words."""

    def __init__(self, path: Path, reader: AnyReader, notes: list[str]) -> None:
        self.path = path
        self.notes = notes
        self.topics = {name: Stored(info.msgtype or "", info.msgcount) for name, info in reader.topics.items()}
        self.start = reader.start_time / 1e9
        self.duration = reader.duration / 1e9
        self._reader = reader

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """Topic, time of recording and message, in order of time."""
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        if not connections:
            return
        try:
            for connection, nanoseconds, data in self._reader.messages(connections):
                yield connection.topic, nanoseconds / 1e9, self._reader.deserialize(data, connection.msgtype)
        except _DAMAGE as error:
            raise InputError(f"{self.path} is damaged: {error}") from None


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
            sources = _sources(path, scratch, notes)
            reader = stack.enter_context(AnyReader(sources, default_typestore=_known_types(sources)))
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{path} cannot be read as a bag: {error}") from None
        if not reader.message_count:
            raise InputError(f"{path} holds no messages")
        yield Bag(path, reader, notes)


def _sources(path: Path, scratch: Path, notes: list[str]) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.suffix == ".zstd" and (path.parent / "metadata.yaml").exists():
        return [path.parent]
    files = sorted(path.iterdir(), key=_in_counting_order) if path.is_dir() else [path]
    for file in files:
        if file.name.endswith(".bag.active"):
            raise InputError(f"{file} was never closed: run `rosbag reindex` and `rosbag fix` on it")
    files = [file for file in files if file.suffix in STORAGE_SUFFIXES]
    cut_short = [file for file in files if file.suffix == ".mcap" and not _is_finished(file)]
    if (path / "metadata.yaml").exists() and not cut_short:
        return [path]
    if not files:
        raise InputError(f"{path} is not a bag: expected a rosbag2 folder or a .mcap, .db3 or .bag file")
    notes += [
        f"{file.name} was cut short, by a power cut or a killed recorder; its start is read" for file in cut_short
    ]
    return [_salvaged(file, scratch) if file in cut_short else file for file in files]


def _in_counting_order(file: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)


def _is_finished(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(len(MCAP0_MAGIC), file.stat().st_size - len(MCAP0_MAGIC)))
        return stream.read() == MCAP0_MAGIC


def _salvaged(file: Path, scratch: Path) -> Path:
    """A finished copy of every record before the first one that is torn or fails its checksum."""
    copy = scratch / file.name
    writer = Writer(str(copy))
    writer.start(profile="ros2")
    schemas: dict[int, int] = {}
    channels: dict[int, int] = {}
    with file.open("rb") as stream, contextlib.suppress(_DAMAGE):
        for record in StreamReader(stream, validate_crcs=True, record_size_limit=2**30).records:
            if isinstance(record, records.Message):
                writer.add_message(channels[record.channel_id], record.log_time, record.data, record.publish_time)
            elif isinstance(record, records.Schema) and record.id not in schemas:
                schemas[record.id] = writer.register_schema(record.name, record.encoding, record.data)
            elif isinstance(record, records.Channel) and record.id not in channels:
                schema = schemas.get(record.schema_id, 0)
                channels[record.id] = writer.register_channel(
                    record.topic, record.message_encoding, schema, record.metadata
                )
    writer.finish()
    return copy


def _known_types(sources: list[Path]) -> Typestore | None:
    """Humble's sqlite3 bags carry no definitions, so they are read with Humble's and our own."""
    if not any(source.suffix == ".db3" or any(source.glob("*.db3*")) for source in sources):
        return None
    store = get_typestore(Stores.ROS2_HUMBLE)
    for file in share_path("msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(encoding="utf-8"), f"dronerl/msg/{file.stem}"))
    return store
