"""image_transport's `compressedDepth`, as metres. It imports no ROS, so it serves live messages and bags alike.

Twelve bytes of header come before a 16-bit picture, in PNG or RVL. The picture holds millimetres for 16UC1, and
quantised inverse depth for 32FC1. Its 0 stands for unknown and for anything past the sender's `depth_max` alike.
"""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.jit import jit
from dronerl_core.perception.depth import ENCODINGS, refuse_size

TYPE = "sensor_msgs/msg/CompressedImage"
_HEADER = struct.Struct("<iff")  # a format, then the scale and the offset of inverse depth
_PNG_SIZE = struct.Struct(">16xII")
_RVL_SIZE = struct.Struct("<II")


def is_compressed_depth(message: Any) -> bool:
    return "compressedDepth" in message.format


def decompress(message: Any) -> np.ndarray:
    """Float32 metres, with NaN for unknown."""
    encoding, _, codec = message.format.partition(";")
    if encoding not in ENCODINGS or not is_compressed_depth(message):
        raise InputError(f"the image's format is {message.format!r}, not compressedDepth of {', '.join(ENCODINGS)}")
    data = np.frombuffer(message.data, np.uint8)
    if data.size < _HEADER.size + _RVL_SIZE.size:
        raise InputError(f"a compressedDepth image of {data.size} bytes is cut short")
    _, scale, offset = _HEADER.unpack_from(data.data)
    codes = (_from_rvl if "rvl" in codec else _from_png)(data[_HEADER.size :]).astype(np.float32)
    codes[codes == 0] = np.nan
    with np.errstate(divide="ignore"):
        return scale / (codes - offset) if encoding == "32FC1" else codes * np.float32(0.001)


def warm_up() -> None:
    """Loads both decoders, which in flight would be a stall."""
    import cv2  # noqa: F401

    _expand_runs(np.zeros(0, np.uint8), np.zeros(1, np.uint16))


def _from_png(data: np.ndarray) -> np.ndarray:
    import cv2  # Slow to load, and only this needs it.

    codes = None
    if data.size >= _PNG_SIZE.size and data[1:4].tobytes() == b"PNG":
        refuse_size(*_PNG_SIZE.unpack_from(data.data))
        codes = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    if codes is None or codes.dtype != np.uint16 or codes.ndim != 2:
        raise InputError("a compressedDepth image holds no whole 16-bit PNG")
    return codes


def _from_rvl(data: np.ndarray) -> np.ndarray:
    width, height = _RVL_SIZE.unpack_from(data.data)
    refuse_size(width, height)
    # Little-endian words of 32 bits, each read from its highest four bits down.
    body = data[_RVL_SIZE.size :]
    octets = body[: body.size // 4 * 4].reshape(-1, 4)[:, ::-1].ravel()
    codes = np.zeros(width * height, np.uint16)
    if not _expand_runs(np.column_stack([octets >> 4, octets & 15]).ravel(), codes):
        raise InputError("a compressedDepth image holds no whole RVL picture")
    return codes.reshape(height, width)


@jit
def _expand_runs(nibbles: np.ndarray, codes: np.ndarray) -> bool:
    """RVL (Wilson, 2017) repeats: a count of zeros, a count of values, and each value's step from the one before.

    A number is three bits a nibble, lowest first, until a nibble's top bit is clear. Says whether `codes` was filled.
    """
    at = value = number = shift = 0
    left = -1  # values to come in this run; -1 before its count of zeros, and 0 before its count of values
    for nibble in nibbles:
        number |= (nibble & 7) << shift
        shift += 3
        if shift > 30:
            return False
        if nibble & 8:
            continue
        if left < 0:
            at, left = at + number, 0
        elif left == 0:
            left = number if number else -1
        else:
            value += -(number + 1) // 2 if number & 1 else number // 2
            codes[at] = value
            at, left = at + 1, left - 1 if left > 1 else -1
        if at >= codes.size:
            return at == codes.size
        number = shift = 0
    return False
