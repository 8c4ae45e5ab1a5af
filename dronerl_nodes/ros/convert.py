"""Between dronerl_core's dataclasses and ROS messages.

A dataclass and the file in msg/ with its name have the same fields, and every number comes back bit for bit. Reading
only looks at attributes and imports no ROS, so it also serves the messages that `rosbags` makes.
"""

from __future__ import annotations

import array
import dataclasses
import enum
import functools
import importlib
import math
import operator
import sys
from typing import Any, Callable, Iterator, Mapping

import numpy as np

from dronerl_core.common import localization, messages, records
from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_core.perception.scan import FIELD_TYPES
from dronerl_core.planning import mission_event
from dronerl_core.safety import messages as safety_messages
from dronerl_core.vehicle import dji, link
from dronerl_nodes.ros import topics

UNTRACKED_VARIANCE = 1e6  # nav_msgs/Odometry has no flag for lost tracking
XYZ = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]
LIVOX = [*XYZ, ("intensity", "<f4"), ("tag", "u1"), ("line", "u1"), ("timestamp", "<f8")]

_KINDS = {
    name: kind
    for module in (dji, link, localization, messages, records, mission_event, safety_messages)
    for name, kind in vars(module).items()
    if dataclasses.is_dataclass(kind)
}
# ROS arrays are flat.
_SHAPES = {
    "rotation": (3, 3),
    "vertices": (-1, 2),
    "obstacles": (-1, 3),
    "route": (-1, 3),
    "covariance": (2, 2),
    "earth_covariance": (2, 2),
    "poses": (-1, 12),
    "lenses": (-1, 6),
    "gazes": (-1, 2),
    "balls": (-1, 4),
}
_SCALARS = {"double": float, "float": float, "boolean": bool, "string": str}
_TYPECODES = {"double": "d", "float": "f", "uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"}


@functools.lru_cache(maxsize=None)
def ros_type(name: Any) -> Any:
    """The class that "package/msg/Name" stands for. A class stands for itself."""
    if not isinstance(name, str):
        return name
    module, _, kind = name.rpartition("/")
    return getattr(importlib.import_module(module.replace("/", ".")), kind)


def to_message(value: Any) -> Any:
    kind = ros_type(f"dronerl/msg/{type(value).__name__}")
    return kind(**{name: write(getattr(value, name)) for name, write in _writers(kind)})


class MessageReader:
    """Makes dataclasses from messages, whose definitions may be older than the classes.

    A field that a message lacks takes its value from `fills`, by the name "Message.field", or else its default.
    """

    def __init__(self, fills: Mapping[str, Callable[[Any], Any]]) -> None:
        self._fills = fills
        self._plans: dict[tuple[type, type], list[tuple[str, Callable, Callable]]] = {}

    def read(self, message: Any, kind: Any = None) -> Any:
        """`kind` is needed only for a dataclass from outside the modules listed above."""
        kind = kind or _KINDS[_name_of(message)]
        key = kind, type(message)
        if key not in self._plans:
            self._plans[key] = list(self._plan(message, kind))
        return kind(**{name: read(get(message)) for name, get, read in self._plans[key]})

    def _plan(self, message: Any, kind: Any) -> Iterator[tuple[str, Callable, Callable]]:
        names = vars(sys.modules[kind.__module__])
        for field in dataclasses.fields(kind):
            name = f"{kind.__name__}.{field.name}"
            get = operator.attrgetter(field.name) if hasattr(message, field.name) else self._fills.get(name)
            if get:
                yield field.name, get, self._reader(field.name, str(field.type), names)
            elif field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
                raise ValueError(f"it lacks {name}")

    def _reader(self, name: str, annotation: str, names: dict[str, Any]) -> Callable:
        if name == "colour":
            return _colour_from
        if annotation == "np.ndarray":
            return lambda values: _array_from(values, _SHAPES.get(name, (-1,)))
        if annotation.startswith("tuple["):
            read = self._reader(name, annotation[len("tuple[") :].partition(",")[0], names)
            return lambda values: tuple(read(value) for value in values)
        kind = names.get(annotation)
        if isinstance(kind, enum.EnumMeta):
            return kind
        if kind is not None:
            return lambda message: self.read(message, kind)
        return {"float": float, "int": int, "bool": bool, "str": str}[annotation]


from_message = MessageReader({}).read


def packed(values: Any, typecode: str) -> array.array:
    """For a ROS sequence, which Humble would otherwise check element by element."""
    return array.array(typecode, np.asarray(values, dtype=typecode).tobytes())


def _name_of(message: Any) -> str:
    return type(message).__name__.rpartition("__")[2]  # rosbags calls it dronerl__msg__Name


@functools.lru_cache(maxsize=None)
def _writers(kind: Any) -> list[tuple[str, Callable]]:
    return [(name, _writer(declared)) for name, declared in kind.get_fields_and_field_types().items()]


def _writer(declared: str) -> Callable:
    if declared.startswith("sequence<"):
        item = declared[len("sequence<") : -1]
        if item in _TYPECODES:
            return lambda values: packed(values, _TYPECODES[item])
        write = _writer(item)
        return lambda values: [write(value) for value in values]
    if declared.endswith("]"):
        return lambda values: np.asarray(values, dtype=_TYPECODES[declared.partition("[")[0]]).ravel()
    if declared == "dronerl/Millimetres":
        return lambda values: ros_type("dronerl/msg/Millimetres")(shape=list(values.shape), data=packed(values, "H"))
    return to_message if "/" in declared else _SCALARS.get(declared, int)


def _array_from(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    if _name_of(values) == "Millimetres":
        values, shape = values.data, tuple(values.shape)
    # A copy, because a bag's arrays are read-only and unaligned, and numba would compile its code again for them.
    return np.array(values).reshape(shape)


def _colour_from(values: Any) -> np.ndarray:
    """The message holds no shape, but each size has its own length."""
    width, _ = messages.FINE_COLOUR if len(values) == 3 * math.prod(messages.FINE_COLOUR) else messages.COARSE_COLOUR
    return _array_from(values, (-1, width, 3))


def seconds_from(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def stamp_message(seconds: float) -> Any:
    """Gives back, through `seconds_from`, any time that came from a stamp."""
    whole = math.floor(seconds)
    carry, nanoseconds = divmod(round((seconds - whole) * 1e9), 10**9)
    return ros_type("builtin_interfaces/msg/Time")(sec=whole + carry, nanosec=nanoseconds)


def header_message(seconds: float, frame: str) -> Any:
    return ros_type("std_msgs/msg/Header")(stamp=stamp_message(seconds), frame_id=frame)


def odometry_from(message: Any) -> Odometry:
    position, turn = message.pose.pose.position, message.pose.pose.orientation
    return Odometry(
        stamp=seconds_from(message.header.stamp),
        position=np.array([position.x, position.y, position.z]),
        orientation=np.array([turn.x, turn.y, turn.z, turn.w]),
        tracking=bool(message.pose.covariance[0] < UNTRACKED_VARIANCE),
    )


def odometry_message(odometry: Odometry) -> Any:
    message = ros_type(topics.ODOMETRY.type)(
        header=header_message(odometry.stamp, topics.ODOMETRY_FRAME), child_frame_id=topics.CAMERA_FRAME
    )
    position, turn = message.pose.pose.position, message.pose.pose.orientation
    position.x, position.y, position.z = map(float, odometry.position)
    turn.x, turn.y, turn.z, turn.w = map(float, odometry.orientation)
    if not odometry.tracking:
        message.pose.covariance[::7] = UNTRACKED_VARIANCE
    return message


def intrinsics_from(info: Any) -> Intrinsics:
    """Depth is rectified, so P applies; some drivers fill in only K."""
    fx, fy, cx, cy = (info.p[i] for i in (0, 5, 2, 6)) if info.p[0] else (info.k[i] for i in (0, 4, 2, 5))
    return Intrinsics(int(info.width), int(info.height), float(fx), float(fy), float(cx), float(cy))


def camera_info_message(intrinsics: Intrinsics, stamp: float) -> Any:
    matrix = np.array([[intrinsics.fx, 0, intrinsics.cx, 0], [0, intrinsics.fy, intrinsics.cy, 0], [0, 0, 1.0, 0]])
    return ros_type(topics.CAMERA_INFO.type)(
        header=header_message(stamp, topics.OPTICAL_FRAME),
        width=intrinsics.width,
        height=intrinsics.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=matrix.ravel(),
    )


def depth_message(metres: np.ndarray, stamp: float) -> Any:
    return _image_message(np.asarray(metres, dtype="<f4"), "32FC1", stamp)


def colour_message(pixels: np.ndarray, stamp: float, encoding: str = "rgb8") -> Any:
    return _image_message(pixels, encoding, stamp)


def cloud_message(points: np.ndarray, stamp: float, frame: str, times: np.ndarray | None = None) -> Any:
    """With each point's seconds after the stamp, it is laid out as Livox's driver does it."""
    rows = np.zeros(len(points), XYZ if times is None else LIVOX)
    rows["x"], rows["y"], rows["z"] = points.T
    if times is not None:
        rows["timestamp"] = (stamp + times) * 1e9
        stamp += float(times.min()) if len(times) else 0.0
    codes = {np.dtype(kind): code for code, kind in FIELD_TYPES.items()}
    field = ros_type("sensor_msgs/msg/PointField")
    return ros_type(topics.POINTS.type)(
        header=header_message(stamp, frame),
        height=1,
        width=len(rows),
        fields=[
            field(name=name, offset=about[1], datatype=codes[about[0]], count=1)
            for name, about in dict(rows.dtype.fields or {}).items()
        ],
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        data=array.array("B", rows.tobytes()),
        is_dense=True,
    )


def _image_message(pixels: np.ndarray, encoding: str, stamp: float) -> Any:
    (height, width), data = pixels.shape[:2], array.array("B")
    data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))  # one copy, where `tobytes` would make two
    return ros_type(topics.DEPTH.type)(
        header=header_message(stamp, topics.OPTICAL_FRAME),
        width=width,
        height=height,
        encoding=encoding,
        step=pixels.nbytes // height,
        data=data,
    )
