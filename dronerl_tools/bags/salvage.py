"""What can still be read of an MCAP file that was cut short, or damaged anywhere."""

from __future__ import annotations

import contextlib
import io
import mmap
import re
import struct
import zlib
from pathlib import Path
from typing import Any, Iterator

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC, Writer

DAMAGE = Exception  # Damaged bytes make the databases, codecs and parsers raise errors that share no narrower base.
LARGEST_RECORD = 2**30  # bytes

# A chunk's opcode, length, two times, size and checksum, the name of its compression, and the length of its data.
_CHUNK = re.compile(rb"\x06(.{8}).{16}(.{8}).{4}(\x04\0\0\0zstd|\x03\0\0\0lz4|\0\0\0\0)(.{8})", re.DOTALL)
_FOOTER = struct.Struct("<9xQ8xI8x")  # where the summary starts, and its checksum


def is_finished(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(len(MCAP0_MAGIC), file.stat().st_size - len(MCAP0_MAGIC)))
        return stream.read() == MCAP0_MAGIC


def is_intact(file: Path) -> bool:
    """Whether it is finished, every checksum holds, and the index lists the chunks that are there."""
    if not is_finished(file):
        return False
    with file.open("rb") as stream, contextlib.suppress(DAMAGE):
        chunks = indexed = 0
        found = _in_order(stream, emit_chunks=True)
        if getattr(next(found), "profile", "") != "ros2":
            return False
        for record in found:
            if isinstance(record, records.Chunk):
                _, size = get_chunk_data_stream(record, validate_crc=True)
                chunks += size == record.uncompressed_size
            indexed += isinstance(record, records.ChunkIndex)
        stream.seek(-_FOOTER.size, io.SEEK_END)
        start, checksum = _FOOTER.unpack(stream.read())
        stream.seek(start)
        return indexed in (0, chunks) and not (checksum and checksum != zlib.crc32(stream.read()[:-12]))
    return False


def salvage(file: Path, copy: Path) -> int:
    """Writes a finished copy of every message whose chunk passes its checksum, and returns how many there are."""
    writer = Writer(str(copy))
    writer.start(profile="ros2")
    schemas: dict[int, records.Schema] = {}
    channels: dict[int, records.Channel] = {}
    # The summary repeats the definitions, which matters if the chunk that first gave them is lost.
    with file.open("rb") as stream, contextlib.suppress(DAMAGE):
        summary: Any = SeekingReader(stream, record_size_limit=LARGEST_RECORD).get_summary()
        schemas, channels = summary.schemas, summary.channels
    copied: dict[int, int] = {}
    count = 0
    for record in _surviving(file):
        if isinstance(record, records.Schema):
            schemas[record.id] = record
        elif isinstance(record, records.Channel):
            channels[record.id] = record
        elif isinstance(record, records.Message) and record.channel_id in channels:
            channel = channels[record.channel_id]
            if channel.message_encoding != "cdr" or channel.schema_id not in schemas:
                continue
            if channel.id not in copied:
                schema = schemas[channel.schema_id]
                number = writer.register_schema(schema.name, schema.encoding, schema.data)
                copied[channel.id] = writer.register_channel(channel.topic, "cdr", number, channel.metadata)
            writer.add_message(copied[channel.id], record.log_time, record.data, record.publish_time)
            count += 1
    writer.finish()
    return count


def _in_order(stream: Any, emit_chunks: bool = False) -> Iterator[records.McapRecord]:
    return StreamReader(stream, emit_chunks=emit_chunks, validate_crcs=True, record_size_limit=LARGEST_RECORD).records


def _surviving(file: Path) -> Iterator[records.McapRecord]:
    """Chunks are found by their own shape, since a damaged length would lose everything after it."""
    if not file.stat().st_size:
        return
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at, chunked = 0, False
        while found := _CHUNK.search(data, at):
            at = found.start() + 1
            length, size, stored = (int.from_bytes(found[group], "little") for group in (1, 2, 4))
            if length == found.end() - found.end(1) + stored and 0 < size <= LARGEST_RECORD:
                with contextlib.suppress(DAMAGE):
                    chunk = records.Chunk.read(ReadDataStream(io.BytesIO(data[found.end(1) : found.end() + stored])))
                    yield from breakup_chunk(chunk, validate_crc=True)
                    at, chunked = found.end() + stored, True
        if not chunked:  # rosbag2's `fastwrite` profile
            with contextlib.suppress(DAMAGE):
                yield from _in_order(stream)
