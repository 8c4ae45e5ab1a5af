import csv
import re
import shutil

import bags
import numpy as np
import onnx
import pytest
import yaml
from bags import RECORDED
from rosbags.highlevel import AnyReader

from dronerl_core.policy.model import find_model
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main
from dronerl_tools.replay.comparison import Comparison


@pytest.fixture
def replay(capsys):
    def run(*words):
        code = main(["replay", *map(str, words)])
        return code, "".join(capsys.readouterr())

    return run


def outputs(text):
    """For each stage, how many differ and how many were compared."""
    return {stage: (int(differ), int(of)) for stage, differ, of in re.findall(r"(\w+) +(\d+) of (\d+) outputs", text)}


def assert_matches_in_full(code, text):
    assert code == 0, f"{text}\nIf the change is meant, record the bag again as docs/replay.md says."
    assert list(outputs(text)) == ["mission", "policy", "supervisor"]
    assert all(compared > 80 for _, compared in outputs(text).values())
    assert "gap" not in text.lower()


def test_our_recorded_flight_replays_exactly(replay):
    assert_matches_in_full(*replay(RECORDED))


def test_in_that_flight_the_guard_acts_for_an_obstacle_and_for_the_fence(replay):
    with open_flight(RECORDED) as flight:
        limits = [command.limit for command in flight.safe_commands]
    assert sum("obstacle" in limit for limit in limits) >= 5 and sum("fence" in limit for limit in limits) >= 5
    for without in ("flight.guard=false", "fence.polygon=[]"):
        code, text = replay(RECORDED, "--set", without)
        assert code == 1 and outputs(text)["supervisor"][0] >= 5


def test_a_model_with_slightly_different_weights_fails_and_shows_where(replay, tmp_path):
    model = onnx.load(find_model("navigator"))
    weights = max(model.graph.initializer, key=lambda tensor: np.prod(tensor.dims))
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights) * np.float32(1.01), weights.name))
    onnx.save(model, tmp_path / "other.onnx")
    code, text = replay(RECORDED, "--model", tmp_path / "other.onnx", "--out", tmp_path / "out")
    assert code == 1 and "SHA-256 was" in text and "at worst" in text
    differing = outputs(text)
    assert differing["mission"][0] == 0 and differing["policy"][0] > 20 and differing["supervisor"][0] > 20
    with (tmp_path / "out" / "policy.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == differing["policy"][1]
    assert any(row["recorded_forward"] != row["replayed_forward"] for row in rows)
    assert (tmp_path / "out" / "differences.png").stat().st_size > 10_000
    assert replay(RECORDED, "--model", tmp_path / "other.onnx", "--tolerance", 100)[0] == 0


def test_a_safety_parameter_changes_only_the_supervisor(replay):
    code, text = replay(RECORDED, "--set", "fence.radius=3")
    assert code == 1 and "and is now 3.0" in text
    assert [differ > 0 for differ, _ in outputs(text).values()] == [False, False, True]


def split(folder):
    """In eleven files, so that the tenth would sort before the second."""
    folder.mkdir()
    for number in range(11):
        part = bags.copied(folder.parent / f"a_{number}", keep=lambda _, t, n=number: min(int(t / 0.4), 10) == n)
        shutil.move(part / f"a_{number}.mcap", folder)
    metadata = yaml.safe_load((part / "metadata.yaml").read_text())
    information = metadata["rosbag2_bagfile_information"]
    information["relative_file_paths"] = [f"a_{number}.mcap" for number in range(11)]
    for topic in information["topics_with_message_count"]:
        topic["message_count"] += 1
    (folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return folder


CONTAINERS = {
    "sqlite3": lambda path: bags.copied(path, "SQLITE3"),
    "each file compressed": lambda path: bags.copied(path, "SQLITE3", "FILE"),
    "each message compressed": lambda path: bags.copied(path, "MCAP", "MESSAGE"),
    "Humble's, without definitions or metadata": bags.as_humble_leaves_it,
    "split": split,
    "a bare .mcap": lambda path: next(RECORDED.glob("*.mcap")),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_flight(replay, tmp_path, container):
    assert_matches_in_full(*replay(CONTAINERS[container](tmp_path / "bag")))


def test_a_gap_is_named(replay, tmp_path):
    _, text = replay(bags.copied(tmp_path / "bag", keep=lambda _, seconds: not 2.01 < seconds < 2.51))
    assert "10 depth frames were not recorded" in text
    assert "The supervisor's replay ends at" in text


def test_a_bag_of_a_later_format_is_refused(replay, tmp_path):
    code, text = replay(
        bags.copied(tmp_path / "bag", edit=lambda _, data: re.sub(rb'"format": \d', b'"format": 9', bytes(data)))
    )
    assert code == 2 and "bag format 9: it needs a newer dronerl" in text


def test_what_is_no_bag_is_refused_in_words(replay, tmp_path):
    assert "does not exist" in replay(tmp_path / "absent")[1]
    assert "is not a bag" in replay(tmp_path)[1]
    for name in ("a.bag", "a.db3", "a.mcap", "a.bag.active", "metadata.yaml"):
        folder = tmp_path / name.replace(".", "_")
        folder.mkdir()
        (folder / name).write_bytes(np.random.default_rng(0).bytes(5000))
        code, text = replay(folder / name)
        assert code == 2 and str(folder) in text


def test_another_stacks_ros1_bag_is_flown_along_and_its_trunk_avoided(replay, tmp_path):
    world = tmp_path / "trunk.csv"
    world.write_text("x,y,radius\n5.5,0,0.5\n")
    bag = bags.another_stacks(tmp_path / "two cameras.bag", world, cameras=("front", "down"))
    code, text = replay(bag)
    assert code == 2 and "choose with --depth among /down/depth/image, /front/depth/image" in text
    assert replay(bag, "--depth", "/front/colour/image")[0] == 2

    code, text = replay(
        bag, "--depth", "/front/depth/image", "--goal", 20, 0, 0, "--set", "flight.speed=1.5", "--out", tmp_path
    )
    assert code == 0 and "/front/depth/info" in text
    with (tmp_path / "commands.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) >= 58
    assert float(rows[3]["forward"]) > 0.7
    assert float(rows[-1]["guarded_forward"]) < 0.5


@pytest.fixture(scope="module")
def grove(tmp_path_factory):
    world = tmp_path_factory.mktemp("world") / "grove.csv"
    world.write_text("x,y,radius\n7.5,0,0.5\n5,2.5,0.3\n6,-2.5,0.4\n9,3,0.4\n10,-2,0.3\n")
    return world


@pytest.mark.parametrize(
    "sent",
    [
        {"pose": "PoseStamped", "depth": "compressedDepth", "axes": "optical"},
        {"pose": "VehicleOdometry", "axes": "ned"},
    ],
    ids=lambda sent: sent["pose"],
)
def test_other_messages_and_declared_axes_give_the_same_commands(replay, grove, tmp_path, sent):
    def commands(name, **options):
        bag = bags.another_stacks(tmp_path / f"{name}.bag", grove, seconds=1.5, **options)
        declared = f"hardware.odometry_axes={options.get('axes', 'ros')}", "hardware.odometry_of=camera"
        code, text = replay(
            bag, "--goal", 20, 0, 0, "--set", declared[0], "--set", declared[1], "--out", tmp_path / name
        )
        assert code == 0, text
        return np.loadtxt(tmp_path / name / "commands.csv", delimiter=",", skiprows=1, usecols=range(4))

    usual, other = commands("usual"), commands("other", **sent)
    assert len(usual) >= 28 and np.median(np.abs(usual - other).max(axis=1)) < 0.05


WRONG = {
    "float millimetres": ({"depth": "32FC1", "scale": 1000}, "seems to be in millimetres"),
    "16-bit metres": ({"scale": 0.001}, "seems to be in metres"),
    "four times too large": ({"depth": "32FC1", "scale": 4}, "check the depth's unit"),
    "all far": ({"depth": "32FC1", "scale": np.inf}, "depth shows nothing"),
    "NED": ({"axes": "ned", "velocity": (1.2, 0.8, 0.3)}, "hardware.odometry_axes"),
    "optical": ({"axes": "optical"}, "hardware.odometry_axes"),
    "optical child": ({"axes": "optical_child"}, "hardware.odometry_axes"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_wrong_units_or_axes_in_another_stacks_bag_are_refused_by_name(replay, grove, tmp_path, fault):
    options, words = WRONG[fault]
    code, text = replay(bags.another_stacks(tmp_path / "a.bag", grove, seconds=4.0, **options), "--out", tmp_path)
    assert code == 2 and words in text and not (tmp_path / "commands.csv").exists()


def test_wrong_units_in_a_bag_of_ours_are_refused_after_the_comparison(replay, tmp_path):
    with AnyReader([RECORDED]) as reader:
        store = reader.typestore

    def in_millimetres(topic, data):
        if not topic.endswith("/frame"):
            return data
        frame = store.deserialize_cdr(data, "dronerl/msg/Frame")
        frame.depth.first_decile *= 1000
        frame.depth.millimetres.data = np.full_like(frame.depth.millimetres.data, 65535)
        return store.serialize_cdr(frame, "dronerl/msg/Frame")

    code, text = replay(bags.copied(tmp_path / "bag", keep=lambda _, seconds: seconds < 2.99, edit=in_millimetres))
    assert code == 2 and "seems to be in millimetres" in text and outputs(text)["supervisor"][0] > 20


@pytest.mark.parametrize(
    ("bag", "lacks", "has"),
    [
        ("realsense_bag", "nav_msgs/Odometry", "sensor_msgs/Image"),
        ("odometry_bag", "sensor_msgs/Image", "nav_msgs/Odometry"),
    ],
)
def test_real_bags_open_and_what_they_lack_is_named(replay, test_data, bag, lacks, has):
    code, text = replay(test_data / bag)
    assert code == 2 and "opens, but" in text and lacks in text and has not in text


def test_nan_matches_only_nan():
    stage = Comparison("policy", ("a", "b"))
    for time, recorded, replayed in ((0, np.nan, np.nan), (1, np.inf, np.inf), (2, 1.0, np.nan), (4, 1.0, 1.00005)):
        stage.add(time, [0.0, recorded], [0.0, replayed])
    assert [(each.start, each.end, each.column) for each in stage.differences(1e-4)] == [(2, 2, "b")]
