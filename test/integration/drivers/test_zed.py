"""The ZED logic against the stand-in binding, as SDK 4.2 and as 5."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.sensors import zed

pytestmark = pytest.mark.drivers

STAND_IN = Path(__file__).parent / "stand_ins" / "zed"


@pytest.fixture(autouse=True)
def forget_pyzed():
    yield
    for name in ("pyzed", "pyzed.sl"):
        sys.modules.pop(name, None)


@pytest.fixture(params=["4.2.5", "5.4.0"])
def camera(request, monkeypatch):
    def make(values=None, **plan):
        monkeypatch.syspath_prepend(STAND_IN)
        monkeypatch.setenv("ZED_STAND_IN", json.dumps({"version": request.param, **plan}))
        return zed.Zed(zed.load_binding(), Settings.from_values(values or {}))

    make.version = request.param
    return make


def read(camera, count, period=1 / 30):
    """The first read opens the camera."""
    return [camera.read(index * period, time.time()) for index in range(count + 1)][1:]


def test_the_left_image_comes_at_the_depth_s_size_and_only_when_asked_for(camera):
    opened = camera()
    assert read(opened, 1)[0].colour is None
    colour = opened.read(1.0, time.time(), with_colour=True).colour
    assert colour.shape == (180, 320, 4) and (colour == (10, 20, 200, 255)).all()


def test_depth_is_in_metres_and_keeps_a_wire_and_the_special_values(camera):
    first, second = read(camera(), 2)
    assert first.metres.shape == (180, 320)
    assert first.metres[90, 100] == pytest.approx(3.99), "the SDK reuses its buffer for the next frame"
    assert (first.metres[:, 150] == 2.0).all()
    np.testing.assert_array_equal(first.metres[0, [0, 2, 4]], [np.inf, -np.inf, np.nan])
    assert second.odometry.position == pytest.approx([0.02, 0, 0])
    assert second.odometry.tracking


def test_intrinsics_are_the_cameras_own_at_the_published_size(camera):
    intrinsics = read(camera(), 1)[0].intrinsics
    assert (intrinsics.width, intrinsics.height) == (320, 180)
    assert (intrinsics.fx, intrinsics.cx, intrinsics.cy) == pytest.approx((130.25, 159.45, 88.475))


@pytest.mark.parametrize(("resolution", "shape"), [("VGA", (188, 336)), ("HD1080", (180, 320))])
def test_other_resolutions(camera, resolution, shape):
    assert read(camera({"hardware.zed_resolution": resolution}), 1)[0].metres.shape == shape


def test_the_stamp_is_the_exposure_not_the_arrival(camera):
    before = time.time()
    stamp = read(camera(), 1)[0].odometry.stamp
    assert before <= stamp + 2.5 / 30 + 1e-6 and stamp + 2.5 / 30 <= time.time() + 1e-6


def test_closing_a_loop_does_not_move_the_pose(camera):
    before, after = read(camera(script=[["frame", 1], ["loop", 1]]), 2)
    assert np.linalg.norm(after.odometry.position - before.odometry.position) < 0.02


@pytest.mark.parametrize("loss", ["searching", "featureless"])
def test_lost_tracking_is_reported_and_recovers(camera, loss):
    captures = read(camera(script=[["frame", 1], [loss, 2]]), 4)
    assert [capture.odometry.tracking for capture in captures] == [True, False, False, True]


@pytest.mark.parametrize("event", ["CORRUPTED_FRAME", "CAMERA_REBOOTING", "FAILURE", "repeat"])
def test_a_bad_frame_is_dropped_and_tracking_goes_on(camera, event):
    before, *bad, after = read(camera(script=[["frame", 1], [event, 3]]), 5)
    assert bad == [None] * 3
    assert after.odometry.position[0] > before.odometry.position[0], "the camera was opened again"


def test_a_warning_keeps_the_frame_and_is_passed_on(camera):
    subject = camera(script=[["CONFIGURATION_FALLBACK", 1]])
    assert read(subject, 1)[0] is not None
    assert "CONFIGURATION_FALLBACK" in subject.trouble


@pytest.mark.parametrize("script", [[["CAMERA_NOT_DETECTED", 1]], [["CAMERA_REBOOTING", 13]]])
def test_an_unplugged_camera_is_opened_again_with_its_new_calibration(camera, script):
    subject = camera(script=[["frame", 1], *script], open=["SUCCESS", "CAMERA_NOT_DETECTED", "CAMERA_NOT_DETECTED"])
    captures = [capture for capture in read(subject, 30, period=0.5) if capture]
    assert captures[-1].intrinsics.fx == 522 / 4
    assert captures[-1].odometry.tracking and subject.trouble == ""


def test_a_slow_opening_is_not_taken_for_a_lost_camera(camera):
    subject = camera(script=[["FAILURE", 2]])
    subject.read(0.0, time.time())
    captures = [subject.read(300 + index / 30, time.time()) for index in range(3)]
    assert captures[-1].intrinsics.fx == 521 / 4


def test_a_missing_camera_is_waited_for_but_a_missing_calibration_is_not(camera):
    subject = camera(open=["CAMERA_NOT_DETECTED", "CALIBRATION_FILE_NOT_AVAILABLE"])
    assert subject.read(0.0, 0.0) is None and "USB 3" in subject.trouble
    with pytest.raises(InputError, match="internet"):
        subject.read(2.0, 0.0)


def test_a_recording_plays_on_todays_clock_until_its_end(camera, tmp_path):
    (tmp_path / "wood.svo2").touch()
    values = {"hardware.zed_svo": str(tmp_path / "wood.svo2"), "safety.shadow": True}
    subject = camera(values, script=[["frame", 3], ["END_OF_SVOFILE_REACHED", 1]])
    *frames, end = [subject.read(index / 30, 5000 + index / 30) for index in range(5)][1:]
    assert [frame.odometry.stamp for frame in frames] == pytest.approx(5000 + (np.arange(1, 4) - 2.5) / 30, abs=1e-5)
    assert end is None and subject.finished


@pytest.mark.parametrize(("shadow", "message"), [(False, "never steer"), (True, "no file")])
def test_a_recording_needs_shadow_and_a_file(camera, shadow, message):
    with pytest.raises(InputError, match=message):
        camera({"hardware.zed_svo": "/nowhere.svo2", "safety.shadow": shadow})


def test_a_depth_mode_that_this_sdk_lacks_is_named(camera):
    values = {"hardware.zed_depth_mode": "neural_light"}
    if camera.version.startswith("5"):
        assert read(camera(values), 1)[0]
    else:
        with pytest.raises(InputError, match="4.2.5 has no NEURAL_LIGHT"):
            camera(values)


def test_an_old_sdk_is_refused(camera):
    with pytest.raises(InputError, match="4.0.8 is too old"):
        camera(version="4.0.8")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"__init__.py": ""}, "pip uninstall pyzed"),
        ({"__init__.py": "import a_package_it_needs"}, "pip uninstall pyzed"),
        ({"sl.py": "raise ValueError('numpy.dtype size changed')"}, "does not match this SDK or NumPy"),
    ],
)
def test_the_wrong_pyzed_gets_advice(tmp_path, monkeypatch, files, message):
    (tmp_path / "pyzed").mkdir()
    for name, text in files.items():
        (tmp_path / "pyzed" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=message):
        zed.load_binding()


@pytest.mark.parametrize(
    "values",
    [{"zed_fps": 20}, {"mavlink_url": "/home/me/flight.tlog"}, {"mavlink_url": "udpin:14550"}, {"link_name": ""}],
)
def test_impossible_hardware_settings_are_named(values):
    with pytest.raises(InputError, match=f"hardware.{next(iter(values))}"):
        Settings.from_values({f"hardware.{name}": value for name, value in values.items()})
