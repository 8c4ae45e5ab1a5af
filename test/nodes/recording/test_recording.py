import errno
import shutil
import threading
import time
from types import SimpleNamespace

import pytest
import yaml
from rosbags.highlevel import AnyReader

from dronerl_core.common.errors import InputError
from dronerl_nodes.recording import spool as spooling
from dronerl_nodes.recording.bag_writer import BagTopic, BagWriter, new_bag_directory
from dronerl_nodes.recording.spool import Spool
from dronerl_tools.bags.reader import open_bag

COUNT = BagTopic("/count", "std_msgs/msg/UInt32", "uint32 data")
FIXED = BagTopic("/fixed", "std_msgs/msg/UInt32", "uint32 data", latched=True)


def cdr(number):
    return b"\0\1\0\0" + number.to_bytes(4, "little")


def counts_in(path):
    with open_bag(path) as bag:
        return [message.data for _, _, message in bag.messages([COUNT.name])]


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(autouse=True)
def quick_syncs(monkeypatch):
    monkeypatch.setattr(spooling, "SYNC_PERIOD", 0.01)


def test_the_bag_is_a_rosbag2_with_what_humbles_parser_asks_for(tmp_path):
    bag = BagWriter(tmp_path / "flight 🌲")
    bag.write(FIXED, 5_000, cdr(9))
    bag.write(COUNT, 2_000, cdr(1))
    bag.close()
    with AnyReader([bag.directory]) as reader:
        assert [(each.topic, time) for each, time, _ in reader.messages()] == [("/count", 2_000), ("/fixed", 5_000)]
    written = yaml.safe_load((bag.directory / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
    extent = {
        "starting_time": {"nanoseconds_since_epoch": 2_000},
        "duration": {"nanoseconds": 3_000},
        "message_count": 2,
    }
    assert written["files"] == [{"path": "flight 🌲_0.mcap", **extent}]
    assert written.items() >= {"version": 5, "storage_identifier": "mcap", "compression_mode": "", **extent}.items()
    offered = [each["topic_metadata"]["offered_qos_profiles"] for each in written["topics_with_message_count"]]
    assert [yaml.safe_load(text)[0]["durability"] for text in offered] == [1, 2]  # transient local, volatile


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["ends there", "zeros follow"])
def test_a_power_cut_at_any_byte_keeps_all_that_was_synced(tmp_path, tail):
    bag, synced = BagWriter(tmp_path / "bag"), []
    for number in range(30):
        bag.write(COUNT, number + 1, cdr(number))
        if number % 10 == 9:
            bag.sync()
            synced.append(bag.size)
    bag.close()
    file = bag.directory / "bag_0.mcap"
    whole = file.read_bytes()
    for cut in [*synced, *range(synced[0], len(whole), 23)]:
        file.write_bytes(whole[:cut] + tail)
        kept = counts_in(bag.directory)
        assert kept == list(range(len(kept)))
        assert len(kept) >= 10 * sum(size <= cut for size in synced)
    file.write_bytes(whole[:40])
    with pytest.raises(InputError, match="holds no messages"):
        counts_in(bag.directory)


def test_a_recording_never_overwrites_another(tmp_path):
    assert new_bag_directory(str(tmp_path / "a[1]")) == tmp_path / "a[1]"
    BagWriter(tmp_path / "a[1]").close()
    assert new_bag_directory(str(tmp_path / "a[1]")) == tmp_path / "a[1]_2"


def test_a_stalled_disk_costs_messages_and_bounded_memory_but_never_a_wait(tmp_path):
    stalled, freed = threading.Event(), threading.Event()

    class Stalling(BagWriter):
        def sync(self):
            stalled.set()
            freed.wait(30)
            super().sync()

    spool = Spool(tmp_path / "bag", 0, Stalling, capacity=80)
    spool.put(COUNT, 1, cdr(0))
    assert stalled.wait(30)
    for number in range(1, 25):
        spool.put(COUNT, number + 1, cdr(number))
    assert (spool.dropped, spool.problem) == (15, "the disk is too slow")
    freed.set()
    until(lambda: not spool.problem)
    spool.put(COUNT, 100, cdr(99))
    assert spool.close(30)
    assert counts_in(tmp_path / "bag") == [*range(10), 99]


def test_a_nearly_full_disk_pauses_recording_until_there_is_room(tmp_path, monkeypatch):
    disk = SimpleNamespace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    spool = Spool(tmp_path / "bag", keep_free=2e6)
    spool.put(COUNT, 1, cdr(1))
    until(lambda: spool.dropped)
    assert spool.problem == "the disk has less than 2 MB free"
    disk.free = 10**9
    spool.put(COUNT, 2, cdr(2))
    assert spool.close(30)
    assert counts_in(tmp_path / "bag") == [2]


def test_a_disk_that_fails_ends_the_recording_in_words_and_keeps_its_start(tmp_path):
    class Failing(BagWriter):
        def write(self, topic, nanoseconds, data):
            if nanoseconds > 1:
                raise OSError(errno.ENOSPC, "No space left on device")
            super().write(topic, nanoseconds, data)

    spool = Spool(tmp_path / "bag", 0, Failing)
    spool.put(COUNT, 1, cdr(1))
    until(lambda: spool.size)
    spool.put(COUNT, 2, cdr(2))
    assert spool.close(30)
    spool.put(COUNT, 3, cdr(3))
    assert (spool.problem, spool.dropped) == ("recording has stopped: No space left on device", 1)
    assert counts_in(tmp_path / "bag") == [1]
