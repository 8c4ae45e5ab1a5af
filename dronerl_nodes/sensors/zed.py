"""A ZED through Stereolabs' `pyzed.sl`, SDK 4.2 or 5. No ROS here: the camera node publishes what `read` returns."""

from __future__ import annotations

import importlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_core.parameters.settings import Settings

OLDEST_SDK = (4, 2)
INSTALL = (
    "Install the ZED SDK for your JetPack from stereolabs.com, then run `python3 /usr/local/zed/get_python_api.py`. "
    "For another camera, launch with camera:=topics."
)

LEFT_EYE = {"camera.forward": -0.01, "camera.left": 0.06}  # from the middle of a ZED 2i

# A full frame takes 10 ms to cross DDS and is sometimes lost. 320x180 is still five times finer than the policy's grid.
WIDEST = 336
# Without a frame for this long the SDK's own reconnection has failed, and the camera is opened afresh.
REOPEN_AFTER = 5.0
# The SDK stamps a frame when it reaches this computer, two to three frames after its exposure.
FRAMES_IN_TRANSIT = 2.5

# Results are told apart by name: 4.2 cannot order them, and "up to SUCCESS" would let CAMERA_REBOOTING through.
USABLE = {
    "SUCCESS",
    "CONFIGURATION_FALLBACK",
    "SENSORS_DATA_REQUIRED",
    "POTENTIAL_CALIBRATION_ISSUE",
    "SENSOR_CONFIGURATION_CHANGED",
}
PASSING = {"CORRUPTED_FRAME", "CAMERA_REBOOTING", "FAILURE"}
CABLE = "check the cable and that it is in a USB 3 port"
# Why `open` can fail now and work a moment later. Any other failure needs a person.
WORTH_RETRYING = {
    "CAMERA_NOT_DETECTED": CABLE,
    "CAMERA_DETECTION_ISSUE": CABLE,
    "CAMERA_REBOOTING": CABLE,
    "LOW_USB_BANDWIDTH": CABLE,
    "SENSORS_NOT_AVAILABLE": CABLE,
    "CAMERA_FAILED_TO_SETUP": "check that Stereolabs' udev rules are installed",
    "CANNOT_START_CAMERA_STREAM": "close any other program that uses the camera",
    "FAILURE": CABLE,
}
FIXES = {
    "CALIBRATION_FILE_NOT_AVAILABLE": "start once with internet access, so that the SDK can fetch the calibration",
    "INVALID_SVO_FILE": "check hardware.zed_svo",
    "NOT_ENOUGH_GPU_MEMORY": "close other GPU programs, or choose a lighter hardware.zed_depth_mode",
}


@dataclass(frozen=True)
class Capture:
    """Depth and pose of the left eye, from one exposure and stamped with its time."""

    metres: np.ndarray
    intrinsics: Intrinsics
    odometry: Odometry
    colour: np.ndarray | None  # blue, green, red and alpha, at the depth's size; only if it was asked for


def load_binding() -> Any:
    """`pyzed.sl`, or an `InputError` that says how to get it."""
    try:
        sl = importlib.import_module("pyzed.sl")
    except ModuleNotFoundError as error:
        if error.name == "pyzed":
            raise InputError(f"the ZED SDK's Python binding is not installed. {INSTALL}") from None
        if error.name == "pyzed.sl":
            raise InputError(f"this pyzed is PyPI's unrelated package: `pip uninstall pyzed`. {INSTALL}") from None
        raise InputError(f"pyzed needs {error.name}. If it came from PyPI, `pip uninstall pyzed`. {INSTALL}") from None
    except (ImportError, ValueError) as error:  # a binding built for another NumPy raises ValueError
        raise InputError(f"pyzed does not match this SDK or NumPy {np.__version__} ({error}). {INSTALL}") from None
    version = sl.Camera.get_sdk_version()
    if tuple(int(part) for part in version.split(".")[:2]) < OLDEST_SDK:
        raise InputError(f"ZED SDK {version} is too old: 4.2 or later is needed. {INSTALL}")
    return sl


def nearest_in_blocks(metres: np.ndarray, size: int) -> np.ndarray:
    """Shrinks by a whole factor without losing a wire, as resampling would. A block is NaN only if all of it is."""
    rows, columns = metres.shape
    strips = np.fmin.reduce(metres.reshape(rows // size, size, columns), axis=1)
    nearest = strips[:, ::size].copy()
    for offset in range(1, size):
        np.fmin(nearest, strips[:, offset::size], out=nearest)
    return nearest


def shrunk(metres: np.ndarray, intrinsics: Intrinsics) -> tuple[np.ndarray, Intrinsics]:
    width, height = intrinsics.width, intrinsics.height
    size = next(n for n in range(math.ceil(width / WIDEST), 0, -1) if width % n == 0 and height % n == 0)
    return nearest_in_blocks(metres, size), intrinsics.resized(width // size, height // size)


class Zed:
    """Opens the camera, and opens it again whenever it is lost. `trouble` says why frames are missing or doubtful."""

    def __init__(self, sl: Any, settings: Settings) -> None:
        self._sl = sl
        self._svo = settings.hardware.zed_svo
        self._transit = FRAMES_IN_TRANSIT / settings.hardware.zed_fps
        self._opening = _opening_parameters(sl, settings)
        self._grabbing = sl.RuntimeParameters()
        self._grabbing.enable_fill_mode = settings.hardware.zed_fill
        self._grabbing.confidence_threshold = settings.hardware.zed_confidence
        self._camera, self._depth, self._image, self._pose = sl.Camera(), sl.Mat(), sl.Mat(), sl.Pose()
        self._intrinsics: Intrinsics | None = None  # None while closed
        self._next_try = -math.inf
        self._last_frame = -math.inf
        self._last_stamp = 0.0
        self._svo_shift: float | None = None
        # Called before the depth is fetched, so that the pose is on its way meanwhile.
        self.on_odometry: Callable[[Odometry], None] = lambda _: None
        self.trouble = "starting"
        self.finished = False  # the recording has ended

    def read(self, steady: float, now: float, with_colour: bool = False) -> Capture | None:
        """Waits for the next frame. `now` is on the stamps' clock; a recording's stamps are moved onto it."""
        if self._intrinsics is None:
            self._open(steady)
            return None
        result = self._camera.grab(self._grabbing).name
        if result == "END_OF_SVOFILE_REACHED":
            self.finished, self.trouble = True, "the recording has ended"
            return None
        capture = self._capture(self._intrinsics, result, now, with_colour) if result in USABLE else None
        self._last_frame = steady if capture else min(self._last_frame, steady)
        if result not in USABLE:
            self.trouble = f"no usable frame ({result})"
        if result not in USABLE | PASSING or steady - self._last_frame > REOPEN_AFTER:
            self.close()
        return capture

    def close(self) -> None:
        self._camera.close()
        self._intrinsics = None

    def _open(self, steady: float) -> None:
        if steady < self._next_try:
            return
        self._next_try = steady + 1.0
        result = self._camera.open(self._opening).name
        if result in USABLE:
            result = self._camera.enable_positional_tracking(_tracking_parameters(self._sl)).name
        if result not in USABLE:
            self.close()
            if self._svo or result not in WORTH_RETRYING:
                raise InputError(f"cannot start the ZED ({result}): {FIXES.get(result, 'run ZED_Diagnostic')}")
            self.trouble = f"cannot open the ZED ({result}): {WORTH_RETRYING[result]}"
            return
        # Self-calibration can change these at each opening.
        configuration = self._camera.get_camera_information().camera_configuration
        size, eye = configuration.resolution, configuration.calibration_parameters.left_cam
        self._intrinsics = Intrinsics(int(size.width), int(size.height), eye.fx, eye.fy, eye.cx, eye.cy)
        self._last_frame = math.inf  # opening can take minutes, so the wait for a frame starts at the first grab

    def _capture(self, intrinsics: Intrinsics, result: str, now: float, with_colour: bool) -> Capture | None:
        sl = self._sl
        stamp = self._camera.get_timestamp(sl.TIME_REFERENCE.IMAGE).get_nanoseconds() * 1e-9
        if stamp in (0.0, self._last_stamp):
            self.trouble = "the camera repeats a frame"
            return None
        self._last_stamp = stamp
        if self._svo:
            self._svo_shift = now - stamp if self._svo_shift is None else min(self._svo_shift, now - stamp)
            stamp += self._svo_shift
        state = self._camera.get_position(self._pose, sl.REFERENCE_FRAME.WORLD).name
        if state == "OK":
            state = self._camera.get_positional_tracking_status().odometry_status.name
        tracking = state == "OK" and bool(self._pose.valid)
        position = np.array(self._pose.get_translation(sl.Translation()).get(), float)
        orientation = np.array(self._pose.get_orientation(sl.Orientation()).get(), float)
        odometry = Odometry(stamp - self._transit, position, orientation, tracking)
        self.on_odometry(odometry)

        # By position: the third argument has another name in each SDK.
        retrieved = self._camera.retrieve_measure(self._depth, sl.MEASURE.DEPTH, sl.MEM.CPU).name
        if retrieved not in USABLE:
            self.trouble = f"no depth ({retrieved})"
            return None
        metres, small = shrunk(self._depth.get_data(), intrinsics)  # also a copy: the SDK reuses its buffer

        if not tracking:
            self.trouble = f"tracking is lost ({state})"
        else:
            self.trouble = "" if result == "SUCCESS" else f"the SDK warns of {result}"
        colour = self._left_image(small.width, small.height) if with_colour else None
        return Capture(metres, small, odometry, colour)

    def _left_image(self, width: int, height: int) -> np.ndarray | None:
        from dronerl_core.perception.colour import resized  # OpenCV is slow to load, and only this needs it.

        retrieved = self._camera.retrieve_image(self._image, self._sl.VIEW.LEFT, self._sl.MEM.CPU).name
        return resized(self._image.get_data(), (width, height)) if retrieved in USABLE else None


def _opening_parameters(sl: Any, settings: Settings) -> Any:
    hardware = settings.hardware
    if not hasattr(sl.DEPTH_MODE, hardware.zed_depth_mode):
        version = sl.Camera.get_sdk_version()
        raise InputError(f"hardware.zed_depth_mode: ZED SDK {version} has no {hardware.zed_depth_mode}")
    opening = sl.InitParameters()
    opening.camera_resolution = getattr(sl.RESOLUTION, hardware.zed_resolution)
    opening.camera_fps = hardware.zed_fps
    opening.camera_image_flip = sl.FLIP_MODE.OFF  # the mount parameters alone say which way is up
    opening.depth_mode = getattr(sl.DEPTH_MODE, hardware.zed_depth_mode)
    opening.depth_stabilization = hardware.zed_smoothing
    opening.coordinate_units = sl.UNIT.METER
    opening.coordinate_system = sl.COORDINATE_SYSTEM.RIGHT_HANDED_Z_UP_X_FWD
    opening.depth_minimum_distance = settings.camera.min_range
    opening.depth_maximum_distance = settings.camera.max_range
    opening.enable_image_validity_check = True
    opening.async_grab_camera_recovery = True  # otherwise `grab` blocks while the cable is out
    if hardware.zed_svo:
        if not settings.safety.shadow:
            raise InputError("hardware.zed_svo needs shadow:=true: a recording must never steer an aircraft")
        recording = Path(hardware.zed_svo).expanduser()
        if not recording.is_file():
            raise InputError(f"hardware.zed_svo: there is no file {recording}")
        opening.set_from_svo_file(str(recording))
        opening.svo_real_time_mode = True
    return opening


def _tracking_parameters(sl: Any) -> Any:
    tracking = sl.PositionalTrackingParameters()
    tracking.enable_area_memory = False  # closing a loop would make the pose jump
    tracking.enable_imu_fusion = True
    tracking.set_gravity_as_origin = True
    return tracking
