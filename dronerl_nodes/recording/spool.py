"""Stands between the messages and the disk, so that a slow, full or failing disk costs messages and nothing else."""

from __future__ import annotations

import shutil
import threading
from pathlib import Path
from typing import Callable, Tuple

from dronerl_nodes.recording.bag_writer import BagTopic, BagWriter

SYNC_PERIOD = 0.4  # s; with the recorder's polling and the sync itself, a power cut loses under a second
CAPACITY = 256_000_000  # bytes waiting for the disk
BULKY = 200_000  # bytes; full-size images are larger, and are the first to be dropped

Entry = Tuple[BagTopic, int, bytes]


class Spool:
    """`put` never waits for the disk. `problem` says in words why messages are being lost, or is empty."""

    def __init__(
        self,
        directory: Path,
        keep_free: float,
        open_bag: Callable[[Path], BagWriter] = BagWriter,
        capacity: int = CAPACITY,
    ) -> None:
        self.directory = directory
        self.problem = ""
        self.dropped = 0
        self.size = 0
        self._keep_free = keep_free
        self._capacity = capacity
        self._waiting: list[Entry] = []
        self._held = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, args=(open_bag,), daemon=True)
        self._thread.start()

    def put(self, topic: BagTopic, nanoseconds: int, data: bytes) -> None:
        limit = self._capacity // 2 if len(data) > BULKY else self._capacity
        with self._lock:
            if not self._thread.is_alive():
                self.dropped += 1
            elif self._held + len(data) > limit:
                self.dropped += 1
                self.problem = "the disk is too slow"
            else:
                self._waiting.append((topic, nanoseconds, data))
                self._held += len(data)

    def close(self, timeout: float = 3.0) -> bool:
        """Whether the bag was finished in time. If not, it is as good as one whose power was cut."""
        self._closing.set()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _work(self, open_bag: Callable[[Path], BagWriter]) -> None:
        try:
            bag = open_bag(self.directory)
            while not self._closing.wait(SYNC_PERIOD):
                self._drain(bag)
            self._drain(bag)
            bag.close()
        except OSError as error:
            # A file with a torn record in it cannot be continued.
            self.problem = f"recording has stopped: {error.strerror}"

    def _drain(self, bag: BagWriter) -> None:
        with self._lock:
            entries, self._waiting = self._waiting, []
            dropped = self.dropped
        size = sum(len(data) for _, _, data in entries)
        has_room = shutil.disk_usage(self.directory).free - size >= self._keep_free
        if has_room and entries:
            for entry in entries:
                bag.write(*entry)
            bag.sync()
            self.size = bag.size
        with self._lock:
            self._held -= size
            if not has_room:
                self.dropped += len(entries)
                self.problem = f"the disk has less than {self._keep_free / 1e6:.0f} MB free"
            elif self.dropped == dropped:
                self.problem = ""
