"""A stand-in for Stereolabs' `pyzed.sl`.

Every public name here exists in the binding at tags v4.2 and v5.4.0, with that version's defaults, and objects take no
other attribute. ZED_STAND_IN is JSON: the `version`, and a `script` of what successive grabs meet (see `Camera.grab`).
The scene is a wall 4 m ahead with a wire at 2 m; the camera moves forward 1 cm a frame.
"""

import enum
import json
import os
import time
from types import SimpleNamespace

import numpy as np

_plan = json.loads(os.environ.get("ZED_STAND_IN", "{}"))
_version = _plan.get("version", "5.4.0")
_five = _version.startswith("5")
_script = [event for event, count in _plan.get("script", []) for _ in range(count)]
_open_results = list(_plan.get("open", []))


def _codes(name, common, since_five=""):
    return enum.Enum(name, (common + " " + since_five * _five).split())


ERROR_CODE = _codes(
    "ERROR_CODE",
    "CONFIGURATION_FALLBACK CORRUPTED_FRAME CAMERA_REBOOTING SUCCESS FAILURE CAMERA_NOT_DETECTED CUDA_ERROR "
    "CAMERA_NOT_INITIALIZED END_OF_SVOFILE_REACHED CALIBRATION_FILE_NOT_AVAILABLE INVALID_SVO_FILE",
    "POTENTIAL_CALIBRATION_ISSUE",
)
RESOLUTION = _codes("RESOLUTION", "AUTO HD1080 HD720 VGA")
DEPTH_MODE = _codes("DEPTH_MODE", "PERFORMANCE QUALITY ULTRA NEURAL NEURAL_PLUS", "NEURAL_LIGHT")
UNIT = _codes("UNIT", "MILLIMETER METER")
COORDINATE_SYSTEM = _codes("COORDINATE_SYSTEM", "IMAGE RIGHT_HANDED_Z_UP_X_FWD")
FLIP_MODE = _codes("FLIP_MODE", "OFF ON AUTO")
MEASURE = _codes("MEASURE", "DEPTH")
VIEW = _codes("VIEW", "LEFT RIGHT")
MEM = _codes("MEM", "CPU")
TIME_REFERENCE = _codes("TIME_REFERENCE", "IMAGE CURRENT")
REFERENCE_FRAME = _codes("REFERENCE_FRAME", "WORLD CAMERA")
POSITIONAL_TRACKING_STATE = _codes("POSITIONAL_TRACKING_STATE", "SEARCHING OK OFF")
ODOMETRY_STATUS = _codes("ODOMETRY_STATUS", "OK UNAVAILABLE", "INSUFFICIENT_FEATURES")


class _Closed:
    """Like a Cython class, it refuses an attribute that it does not have."""

    def __init__(self, **defaults):
        vars(self).update(defaults)

    def __setattr__(self, name, value):
        getattr(self, name)
        vars(self)[name] = value


class InitParameters(_Closed):
    def __init__(self):
        super().__init__(
            camera_resolution=RESOLUTION.AUTO,
            camera_fps=0,
            camera_image_flip=FLIP_MODE.AUTO,
            depth_mode=DEPTH_MODE.NEURAL if _five else DEPTH_MODE.PERFORMANCE,
            depth_stabilization=30 if _five else 1,
            coordinate_units=UNIT.MILLIMETER,
            coordinate_system=COORDINATE_SYSTEM.IMAGE,
            depth_minimum_distance=-1.0,
            depth_maximum_distance=-1.0,
            enable_image_validity_check=_five,
            async_grab_camera_recovery=False,
            svo_real_time_mode=False,
            _svo="",
        )

    def set_from_svo_file(self, svo_input_filename):
        self._svo = svo_input_filename


class RuntimeParameters(_Closed):
    def __init__(self):
        super().__init__(enable_fill_mode=False, confidence_threshold=95)


class PositionalTrackingParameters(_Closed):
    def __init__(self):
        super().__init__(enable_area_memory=True, enable_imu_fusion=True, set_gravity_as_origin=True)


class Translation(_Closed):
    def __init__(self):
        super().__init__(_value=None)

    def get(self):
        return np.array(self._value)


class Orientation(Translation):
    pass


class Pose(_Closed):
    def __init__(self):
        super().__init__(valid=False, _position=(0.0, 0.0, 0.0))

    def get_translation(self, py_translation):
        py_translation._value = self._position
        return py_translation

    def get_orientation(self, py_orientation):
        py_orientation._value = (0.0, 0.0, 0.0, 1.0)
        return py_orientation


class Mat(_Closed):
    def __init__(self):
        super().__init__(_buffer=None)

    def get_data(self):
        return self._buffer


class Camera:
    def __init__(self):
        self._init = None
        self._openings = 0

    @staticmethod
    def get_sdk_version():
        return _version

    def open(self, py_init):
        result = ERROR_CODE[_open_results.pop(0) if _open_results else "SUCCESS"]
        if result is ERROR_CODE.SUCCESS:
            self._init, self._tracking, self._frames, self._stamp = py_init, None, 0, 0
            self._openings += 1
            sizes = {RESOLUTION.HD720: (1280, 720), RESOLUTION.VGA: (672, 376)}
            self._width, self._height = sizes.get(py_init.camera_resolution, (1920, 1080))
            self._metre = 1.0 if py_init.coordinate_units is UNIT.METER else 1000.0
        return result

    def close(self):
        self._init = None

    def enable_positional_tracking(self, py_tracking):
        self._tracking = py_tracking
        return ERROR_CODE.SUCCESS

    def get_camera_information(self):
        focal = 520.0 + self._openings  # self-calibration
        eye = SimpleNamespace(fx=focal, fy=focal, cx=self._width / 2 - 0.7, cy=self._height / 2 - 4.6)
        configuration = SimpleNamespace(
            resolution=SimpleNamespace(width=self._width, height=self._height),
            calibration_parameters=SimpleNamespace(left_cam=eye),
        )
        return SimpleNamespace(camera_configuration=configuration)

    def grab(self, py_runtime):
        """An event is an ERROR_CODE's name, or `frame`, `repeat`, `searching`, `featureless` or `loop`."""
        if self._init is None:
            return ERROR_CODE.CAMERA_NOT_INITIALIZED
        time.sleep(_plan.get("period", 0.0))
        self._runtime, self._event = py_runtime, _script.pop(0) if _script else "frame"
        if self._event == "CAMERA_REBOOTING":
            assert self._init.async_grab_camera_recovery, "grab would block until the cable is back"
            return ERROR_CODE.CAMERA_REBOOTING
        if self._event != "repeat":
            self._frames += 1
            recorded = 1_600_000_000 * 10**9 + self._frames * 10**9 // 30
            self._stamp = recorded if self._init._svo else time.time_ns()
        if self._event == "CORRUPTED_FRAME" and not self._init.enable_image_validity_check:
            return ERROR_CODE.SUCCESS
        return ERROR_CODE[self._event] if self._event.isupper() else ERROR_CODE.SUCCESS

    def get_timestamp(self, time_reference):
        nanoseconds = self._stamp if time_reference is TIME_REFERENCE.IMAGE else time.time_ns()
        return SimpleNamespace(get_nanoseconds=lambda: nanoseconds)

    def retrieve_measure(self, py_mat, measure, memory, /):
        if py_mat._buffer is None:
            py_mat._buffer = np.empty((self._height, self._width), np.float32)
        depth = py_mat._buffer  # reused, as in the SDK
        depth[:] = (4.0 - 0.01 * self._frames % 1.0) * self._metre
        if not self._init.depth_stabilization:  # smoothing has not caught up with the wire yet
            depth[:, 601] = 2.0 * self._metre
        depth[:8, :8], depth[:8, 8:16] = np.inf, -np.inf
        if not self._runtime.enable_fill_mode:
            depth[:8, 16:24] = np.nan
        if self._event == "CORRUPTED_FRAME":
            depth[:] = np.inf
        return ERROR_CODE.SUCCESS

    def retrieve_image(self, py_mat, view, memory, /):
        """Blue, green, red and alpha: a red wall, which only the left eye sees."""
        py_mat._buffer = np.full((self._height, self._width, 4), (10, 20, 200 * (view is VIEW.LEFT), 255), np.uint8)
        return ERROR_CODE.SUCCESS

    def get_position(self, py_pose, reference_frame):
        if self._tracking is None:
            return POSITIONAL_TRACKING_STATE.OFF
        ahead = 0.01 * (self._frames if reference_frame is REFERENCE_FRAME.WORLD else 1)
        ahead = (ahead + 3.0 * (self._event == "loop" and self._tracking.enable_area_memory)) * self._metre
        x_forward = self._init.coordinate_system is COORDINATE_SYSTEM.RIGHT_HANDED_Z_UP_X_FWD
        py_pose._position, py_pose.valid = (ahead, 0.0, 0.0) if x_forward else (0.0, 0.0, ahead), True
        return POSITIONAL_TRACKING_STATE["SEARCHING" if self._event == "searching" else "OK"]

    def get_positional_tracking_status(self):
        lost = "INSUFFICIENT_FEATURES" if _five else "UNAVAILABLE"
        return SimpleNamespace(odometry_status=ODOMETRY_STATUS[lost if self._event == "featureless" else "OK"])
