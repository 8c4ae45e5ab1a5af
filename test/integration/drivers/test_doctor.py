"""Each of the doctor's checks passes what is right, and gives the fix for what is wrong."""

import dataclasses
import math
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from transforms3d.euler import euler2mat

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import quaternion_of
from dronerl_core.common.messages import Odometry
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import decode, propeller_mask
from dronerl_core.perception.scan import scan_of
from dronerl_core.vehicle.link import Telemetry
from dronerl_nodes.links.inbox import unheard
from dronerl_tools.doctor import agreement, computer, failsafes, propellers, streams
from dronerl_tools.doctor.findings import Level

pytestmark = pytest.mark.drivers

DEFAULTS = Settings()
LEVEL = Telemetry(0.01, False, True, 0.0, 0.0, 0.0, np.zeros(3), True, True, np.zeros(4))


def carried(settings=DEFAULTS, mount=(0, 0, 0), lean=0.0, turn=0.0, scale=1.0, speed=1.0):
    """Three seconds of a banked aircraft moving along its nose, as its camera and its autopilot each see them."""
    tracker, pairs, position = Estimator(settings.camera), [], np.zeros(3)
    frame = euler2mat(0, lean, 1.1)
    for step in range(90):
        yaw = 0.4 + turn * step / 90
        body, velocity = euler2mat(0.1, 0.05, yaw), speed * np.array([math.cos(yaw), math.sin(yaw), 0])
        position = position + velocity / 30
        eye = position + body @ [settings.camera.forward, settings.camera.left, settings.camera.up]
        state = tracker.update(
            Odometry(step / 30, scale * frame @ eye, quaternion_of(frame @ body @ euler2mat(*mount)))
        )
        attitude = {"roll": 0.1, "pitch": -0.05, "heading": math.pi / 2 - yaw}
        pairs.append((state, dataclasses.replace(LEVEL, velocity_ned=velocity[[1, 0, 2]], **attitude)))
    return pairs[15:]


@pytest.mark.parametrize("turn", [0.0, 3.0])
def test_a_true_mount_agrees(turn):
    pairs = carried(turn=turn)
    assert agreement.check_tilt(pairs, DEFAULTS).level is agreement.check_velocity(pairs).level is Level.OK


@pytest.mark.parametrize("turn", [0.0, 3.0])
def test_the_advised_mount_cures_a_tilted_camera(turn):
    finding = agreement.check_tilt(carried(mount=(-0.05, 0.12, 0), turn=turn), DEFAULTS)
    assert finding.level is Level.FAIL and ("may lean instead" in finding.advice) == (turn == 0)
    pitch, roll = map(float, re.findall(r"-?\d\.\d{3}", finding.advice))
    assert (roll, pitch) == pytest.approx((-0.05, 0.12), abs=0.005)
    cured = Settings.from_values({"camera.pitch": pitch, "camera.roll": roll})
    assert agreement.check_tilt(carried(cured, mount=(-0.05, 0.12, 0), turn=turn), cured).level is Level.OK


def test_a_leaning_odometry_frame_is_told_from_the_mount():
    finding = agreement.check_tilt(carried(lean=math.radians(4), turn=3.0), DEFAULTS)
    assert finding.level is Level.FAIL and "2.8 m of height" in finding.text and "frame leans 4.0" in finding.advice


@pytest.mark.parametrize("fault", [{"scale": 0.5}, {"scale": -1.0}, {"mount": (0, 0, 0.5)}])
def test_odometry_of_the_wrong_scale_or_direction_fails(fault):
    assert agreement.check_velocity(carried(**fault)).level is Level.FAIL


def test_velocity_is_not_passed_at_rest_or_without_gps():
    blind = [(body, dataclasses.replace(telemetry, velocity_valid=False)) for body, telemetry in carried(scale=0.5)]
    assert agreement.check_velocity(carried(speed=0)).level is agreement.check_velocity(blind).level is Level.SKIPPED


def test_without_odometry_the_autopilot_is_not_blamed():
    assert "needs odometry" in agreement.check_velocity([]).text


def test_the_supervisors_reasons_for_refusing_are_shown():
    ready = SimpleNamespace(engagement=0, refusals=(), summary="Ready")
    assert streams.check_supervisor(ready).level is Level.OK
    finding = streams.check_supervisor(SimpleNamespace(engagement=0, refusals=("one", "two")))
    assert finding.level is Level.WARN and finding.text.endswith("one; two")


def stream(rate=15, age=0.08, **changes):
    stamps = list(1000 + np.arange(0, 2, 1 / rate))
    heard = streams.Stream("depth", "/depth", ["Image"], 5.0, "hurry", [t + age for t in stamps], stamps, ["Image"])
    return dataclasses.replace(heard, **changes)


@pytest.mark.parametrize(
    ("heard", "levels", "words"),
    [
        (stream(), [Level.OK], "15.0 Hz"),
        (stream(rate=3), [Level.FAIL], "needs 5 Hz: hurry"),
        (stream(stamps=[7.0] * 30), [Level.FAIL], "repeat their stamps"),
        (stream(stamps=[]), [Level.FAIL], "nothing came"),
        (stream(published_types=[]), [Level.FAIL], "nothing publishes"),
        (stream(published_types=["Image", "Image"]), [Level.FAIL], "2 publishers"),
        (stream(published_types=["CompressedImage"]), [Level.FAIL], "CompressedImage"),
        (stream(published_types=["geometry_msgs/msg/PoseStamped"]), [Level.FAIL], "hardware.odometry_source"),
        (stream(deaf=["rviz"]), [Level.OK, Level.WARN], "does not reach rviz"),
    ],
)
def test_topics(heard, levels, words):
    findings = streams.check_stream(heard, seconds=2.0)
    assert [finding.level for finding in findings] == levels and words in str(findings[-1])


def test_a_source_that_nobody_publishes_is_the_only_cause_named():
    (finding,) = streams.check_chain([stream(topic="/vio", published_types=[], stamps=[]), stream(stamps=[])], 2.0)
    assert finding.text == "nothing publishes /vio"


@pytest.mark.parametrize(
    ("age", "rate", "level", "words"),
    [
        (0.08, 15, Level.OK, ""),
        (0.2, 15, Level.WARN, "lighter depth mode"),
        (0.5, 6, Level.FAIL, "lighter depth mode"),
        (0.5, 30, Level.FAIL, "clock seems 0.50 s behind"),
        (-0.1, 15, Level.FAIL, "0.10 s or more ahead"),
        (1.6e9, 15, Level.FAIL, "use_sim_time"),
    ],
)
def test_a_clock_offset_is_told_from_a_slow_driver(age, rate, level, words):
    finding = streams.check_clock([stream(rate, age)], DEFAULTS)
    assert finding.level is level and words in finding.advice


@pytest.mark.parametrize(
    ("encoding", "value", "level"),
    [
        ("32FC1", 4.0, Level.OK),
        ("32FC1", 4000.0, Level.FAIL),
        ("16UC1", 4000, Level.OK),
        ("16UC1", 4, Level.FAIL),
        ("32FC1", math.inf, Level.SKIPPED),
    ],
)
def test_depth_units(encoding, value, level):
    image = np.full((4, 6), value, "<f4" if encoding == "32FC1" else "<u2")
    metres = decode(image.tobytes(), encoding, 6, 4, image.strides[0])
    assert streams.check_depth_units([metres], encoding, DEFAULTS).level is level


@pytest.mark.parametrize(
    ("reports", "levels"),
    [
        ([LEVEL], [Level.OK, Level.OK]),
        ([dataclasses.replace(LEVEL, age=0.9), LEVEL], [Level.FAIL, Level.OK]),
        ([dataclasses.replace(LEVEL, sticks=np.array([0, 0, 0, -1.0]))], [Level.OK, Level.WARN]),
        ([dataclasses.replace(LEVEL, refusals=("too slow: raise it",))], [Level.FAIL, Level.OK, Level.OK]),
        ([unheard("no master: start it")], [Level.FAIL]),
        ([], [Level.FAIL]),
    ],
)
def test_autopilot(reports, levels):
    findings = streams.check_autopilot(reports, DEFAULTS)
    assert [finding.level for finding in findings] == levels and all(finding.advice for finding in findings)


@pytest.mark.parametrize(
    ("autopilot", "facts", "levels", "words"),
    [
        ("osdk", {"horizontal avoidance": 1}, [Level.ASK, Level.ASK], "horizontal is on, upward is unknown"),
        ("mavlink", {}, [Level.ASK], "under trees"),
        ("mavlink", {"FS_THR_ENABLE": 1, "GUID_TIMEOUT": 3}, [Level.ASK, Level.FAIL], "flies on for 3 s, 6.0 m"),
        ("mavlink", {"FS_THR_ENABLE": 0, "GUID_TIMEOUT": 0.5}, [Level.FAIL, Level.OK], "3 (land)"),
        ("mavlink", {"NAV_RCL_ACT": 1, "COM_OBL_RC_ACT": 7}, [Level.OK, Level.FAIL], "5 (hold)"),
    ],
)
def test_failsafes(autopilot, facts, levels, words):
    findings = failsafes.check_failsafes(autopilot, facts, speed=2.0)
    assert [finding.level for finding in findings] == levels
    assert words in " ".join(finding.text + finding.advice for finding in findings)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


@pytest.mark.parametrize(
    ("names", "mode", "advice"),
    [
        (["MAXN", "MODE_10W"], 0, None),
        (["MAXN", "MODE_30W_ALL"], 1, "-m 0"),
        (["7W", "15W"], 0, "-m 1"),
        (["15W"], 0, None),
    ],
)
def test_power_mode(tmp_path, names, mode, advice):
    assert computer.check_power_mode(tmp_path).level is Level.SKIPPED
    table = "# < POWER_MODEL ID=9 NAME=MAXN >\n" + "\n".join(
        f"< POWER_MODEL ID={i} NAME={n} >" for i, n in enumerate(names)
    )
    write(tmp_path, {"etc/nvpmodel.conf": table, "var/lib/nvpmodel/status": f"pmode:{mode:04} fmode:quiet"})
    finding = computer.check_power_mode(tmp_path)
    assert finding.level is (Level.WARN if advice else Level.OK) and (advice or "") in finding.advice


@pytest.mark.parametrize(
    ("devices", "level"),
    [
        ([("2b03", "ZED 2i", 5000), ("2b03", "ZED-2i HID INTERFACE", 12), ("8086", "Bluetooth", 12)], Level.OK),
        ([("2b03", "ZED 2i", 480), ("1d6b", "xHCI Host Controller", 10000)], Level.FAIL),
        ([("8086", "Intel(R) RealSense(TM) Depth Camera 435", 5000)], Level.FAIL),
    ],
)
def test_usb(tmp_path, devices, level):
    for port, device in enumerate(devices):
        write(tmp_path / f"sys/bus/usb/devices/1-{port}", dict(zip(("idVendor", "product", "speed"), map(str, device))))
    assert computer.check_usb(tmp_path, needs_zed=True).level is level


@pytest.mark.parametrize(("free", "level"), [(50e9, Level.OK), (1e9, Level.WARN), (1e8, Level.FAIL)])
def test_disk(tmp_path, monkeypatch, free, level):
    monkeypatch.setattr(computer.shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    assert computer.check_disk(tmp_path / "not/yet/made", keep_free=2e8).level is level


def test_versions(monkeypatch):
    assert {finding.level for finding in computer.check_versions({"ROS_DISTRO": "humble"})} == {Level.OK}
    monkeypatch.setitem(sys.modules, "onnxruntime", SimpleNamespace(__version__="1.9.0"))
    monkeypatch.setitem(sys.modules, "numba", None)
    failures = [finding for finding in computer.check_versions({}) if finding.level is Level.FAIL]
    assert [finding.text.split()[0] for finding in failures] == ["numba", "onnxruntime", "none"]


def hovering(count=40):
    """A blade flickers in the upper left, a leg shows too close in the lower right, and false returns come and go."""
    random, frames = np.random.default_rng(0), np.full((count, 108, 192), 8.0, np.float32)
    frames[:, :30] = np.inf
    frames[::4, 5:15, 10:50] = 0.5
    frames[:, 95:, 180:] = -np.inf
    frames[:, 60:70, 60:70] = 0.0
    frames[random.random(frames.shape) < 0.0005] = 0.4
    return list(frames)


def test_the_drawn_mask_covers_the_aircraft_and_little_else(tmp_path):
    propellers.save_mask(propellers.draw_mask(hovering(), DEFAULTS), tmp_path / "mask.png")
    camera = Settings.from_values({"camera.mask_file": str(tmp_path / "mask.png")}).camera
    masked = propeller_mask(camera, 192, 108)
    assert masked[3:17, 8:52].all() and masked[95:, 180:].all() and not masked[22:88].any()
    with pytest.raises(InputError, match="File exists"):
        propellers.save_mask(np.zeros((2, 2), np.uint8), tmp_path / "mask.png")


@pytest.mark.parametrize(("frames", "words"), [(hovering(5), "5 came"), ([np.full((20, 30), 0.4)] * 30, "hover 3 m")])
def test_a_mask_is_refused_from_too_few_frames_or_on_the_ground(frames, words):
    with pytest.raises(InputError, match=words):
        propellers.draw_mask(frames, DEFAULTS)


def test_a_scan_is_judged_by_its_unit_its_times_its_view_and_its_bearings():
    bearings, ups = np.random.default_rng(0).uniform((0, -0.1), (math.tau, 0.8), (5000, 2)).T
    room, times = 5 * np.column_stack([np.cos(bearings), np.sin(bearings), np.tan(ups)]), bearings / 63

    def troubles(points, times=None, **lidar):
        findings = streams.check_scan(scan_of(0.0, points, times), Lidar(**lidar))
        return [finding.subject for finding in findings if finding.level is not Level.OK]

    assert troubles(room, times) == [] and troubles(room) == ["lidar timing"]
    assert troubles(room * 1000, times) == troubles(room[:10]) == ["lidar points"]
    assert troubles(room * (1, -1, -1), times) == ["lidar view"]
    front = np.abs(bearings - math.pi) > 0.6
    assert troubles(room[front], times[front]) == ["lidar bearings"]
    assert troubles(room[front], times[front], blocked=(145, 215)) == []
