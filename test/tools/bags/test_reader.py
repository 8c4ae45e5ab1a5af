import shutil

import bags
import numpy as np
import pytest
from bags import RECORDED
from mcap.reader import make_reader
from mcap.writer import Writer

from dronerl_nodes.recording.bag_writer import BagTopic, BagWriter
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.bags.reader import open_bag
from dronerl_tools.cli import main

COUNT = BagTopic("/count", "std_msgs/msg/UInt32", "uint32 data")


def cdr(number):
    return b"\0\1\0\0" + number.to_bytes(4, "little")


def read(path):
    with open_bag(path) as bag:
        return [message.data for _, _, message in bag.messages([COUNT.name])], bag.notes


@pytest.fixture
def counting(tmp_path):
    """Three chunks of ten messages."""
    bag = BagWriter(tmp_path / "bag")
    for number in range(30):
        bag.write(COUNT, number + 1, cdr(number))
        if number % 10 == 9:
            bag.sync()
    bag.close()
    return bag.directory


@pytest.mark.parametrize("stride", [23, pytest.param(1, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("name", ["bag_0.mcap", "metadata.yaml"])
def test_one_flipped_byte_costs_at_most_its_chunk_and_is_never_read_as_data(counting, name, stride):
    whole = (counting / name).read_bytes()
    for at in range(0, len(whole), stride):
        (counting / name).write_bytes(whole[:at] + bytes([whole[at] ^ (0xFF, 0x01, 0x20)[at % 3]]) + whole[at + 1 :])
        kept, notes = read(counting)
        assert kept == sorted(set(kept) & set(range(30))), at
        assert len(kept) == 30 or (len(kept) == 20 and "is damaged" in notes[0]), at


@pytest.mark.parametrize(
    ("text", "container"),
    [("", ("MCAP", None)), ("\0" * 500, ("SQLITE3", "FILE")), ("a: 1", ("MCAP", "MESSAGE"))],
    ids=["empty", "zeros", "other"],
)
def test_a_bag_is_whole_without_its_metadata(tmp_path, text, container):
    bag = bags.copied(tmp_path / "bag", *container, keep=lambda _, seconds: seconds < 0.99)
    with open_flight(bag) as flight:
        frames = list(flight.frame_times)
    (bag / "metadata.yaml").write_text(text)
    with open_flight(bag) as flight:
        assert frames and list(flight.frame_times) == frames
        assert flight.parameters and "metadata.yaml is empty" in flight.notes[0]


def test_a_stray_copy_is_not_read_twice_and_a_renamed_file_is_still_read(counting):
    shutil.copy(counting / "bag_0.mcap", counting / "bag_0 (1).mcap")
    assert read(counting) == (list(range(30)), [])
    (counting / "bag_0.mcap").unlink()
    assert read(counting)[0] == list(range(30))


def test_an_unchunked_file_is_read_up_to_its_cut(tmp_path):
    writer = Writer(str(tmp_path / "a.mcap"), use_chunking=False)
    writer.start(profile="ros2")
    channel = writer.register_channel("/count", "cdr", writer.register_schema(COUNT.type, "ros2msg", b"uint32 data"))
    for number in range(100):
        writer.add_message(channel, number + 1, cdr(number), number + 1)
    writer.finish()
    assert read(tmp_path / "a.mcap") == (list(range(100)), [])
    (tmp_path / "a.mcap").write_bytes((tmp_path / "a.mcap").read_bytes()[:2000])
    kept, notes = read(tmp_path / "a.mcap")
    assert kept == list(range(len(kept))) and len(kept) > 40 and "cut short" in notes[0]


def test_a_message_that_cannot_be_decoded_is_left_out_and_named(tmp_path):
    bag = BagWriter(tmp_path / "bag")
    for time, data in enumerate((cdr(1), b"\0\1", cdr(3)), 1):
        bag.write(COUNT, time, data)
    bag.close()
    assert read(bag.directory) == ([1, 3], ["Some messages on /count are damaged, and are left out"])


@pytest.mark.parametrize("chunk", [0, 2])
def test_a_damaged_flight_keeps_its_parameters_and_replays(tmp_path, capsys, chunk):
    file = next(shutil.copytree(RECORDED, tmp_path / "bag").glob("*.mcap"))
    with file.open("rb") as stream:
        index = make_reader(stream).get_summary().chunk_indexes[chunk]
    data = np.fromfile(file, np.uint8)
    data[index.chunk_start_offset + index.chunk_length // 2] ^= 0xFF
    data.tofile(file)
    with open_flight(file) as flight:
        assert flight.settings.flight.speed == 2.0 and flight.gaps
    assert main(["replay", str(file)]) in (0, 1)
    assert "is damaged" in capsys.readouterr().out


def test_release_0_2s_flight_opens_from_a_database_that_stores_no_definitions(tmp_path):
    original = RECORDED.parent / "0.2.0" / "bag"
    with open_flight(original) as was, open_flight(bags.as_humble_leaves_it(tmp_path / "bag", original)) as now:
        assert not now.notes and len(now.aircraft) == len(was.aircraft) and len(now.frame_times) == len(was.frame_times)
        assert now.aircraft[-1].telemetry.heading == was.aircraft[-1].telemetry.heading
