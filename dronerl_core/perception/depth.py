"""From a driver's depth image to the nearest surface in each cell of a small grid."""

from __future__ import annotations

from typing import Any

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.jit import jit, strict_jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Intrinsics, SmallDepth
from dronerl_core.parameters.camera import Camera

COLUMNS, ROWS = 64, 36
MOST_PIXELS = 4096 * 2304
ENCODINGS = {"32FC1": ("f4", 1.0), "16UC1": ("u2", 0.001), "mono16": ("u2", 0.001)}

# Ranked so that the least of several pixels is the one that matters: any surface, else far, else unknown.
_UNKNOWN_RANK = FAR_MM + 1
_MEASURED = np.array([np.finfo(np.float32).tiny, np.inf], np.float32)  # A measured depth lies between these.


def decode(data: Any, encoding: str, width: int, height: int, step: int, big_endian: bool = False) -> np.ndarray:
    """An Image's bytes as float32 metres. NaN and 0 are unknown, +inf is far and -inf too close (REP 117, 118)."""
    if encoding not in ENCODINGS:
        raise InputError(f"depth is encoded as {encoding!r}; it must be one of {', '.join(ENCODINGS)}")
    code, scale = ENCODINGS[encoding]
    image = pixels_of(data, np.dtype((">" if big_endian else "<") + code), width, height, step)
    return np.ascontiguousarray(image, np.float32) if scale == 1.0 else image * np.float32(scale)


def refuse_size(width: int, height: int) -> None:
    if not 0 < width * height <= MOST_PIXELS:
        raise InputError(f"an image of {width}x{height} is outside the supported 1 to {MOST_PIXELS:,} pixels")


def pixels_of(data: Any, pixel: np.dtype, width: int, height: int, step: int) -> np.ndarray:
    """An Image's bytes as rows of pixels, without the padding and without a copy."""
    raw = np.frombuffer(data, np.uint8)
    refuse_size(width, height)
    if step < width * pixel.itemsize or raw.size < step * height:
        raise InputError(f"{raw.size} bytes in rows of {step} cannot hold a {width}x{height} image")
    return np.ndarray((height, width), pixel, raw, strides=(step, pixel.itemsize))


def without_depth(intrinsics: Intrinsics, stamp: float) -> SmallDepth:
    """The frame of a camera that has only colour."""
    return SmallDepth(stamp, np.full((ROWS, COLUMNS), UNKNOWN_MM, np.uint16), _cells_of(intrinsics, COLUMNS, ROWS), 0.0)


def _cells_of(intrinsics: Intrinsics, width: int, height: int) -> Intrinsics:
    sizes = (intrinsics.width, intrinsics.height, intrinsics.fx, intrinsics.fy)
    if not (np.isfinite([*sizes, intrinsics.cx, intrinsics.cy]).all() and min(sizes) > 0):
        raise InputError("CameraInfo gives no size or focal length: the camera is not calibrated")
    return intrinsics.resized(min(COLUMNS, width), min(ROWS, height))


def propeller_mask(camera: Camera, width: int, height: int) -> np.ndarray:
    """True where a pixel is to be ignored."""
    if camera.mask_file:
        import cv2  # Slow to load, and only this needs it.

        drawn = cv2.imread(camera.mask_file, cv2.IMREAD_GRAYSCALE)
        if drawn is None:
            raise InputError(f"camera.mask_file: cannot read an image from {camera.mask_file}")
        return cv2.resize(drawn, (width, height), interpolation=cv2.INTER_AREA) < 128
    mask = np.zeros((height, width), bool)
    rows, columns = round(height * camera.propeller_height), round(width * camera.propeller_width)
    mask[:rows, :columns] = mask[:rows, width - columns :] = True
    return mask


class DepthReducer:
    """Takes full-size depth images, keeps the propeller mask for their size, and gives a `SmallDepth` of each."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._mask = propeller_mask(camera, COLUMNS, ROWS)  # A bad mask file stops start-up, not the first frame.
        self._source: Intrinsics | None = None

    def reduce(self, metres: np.ndarray, intrinsics: Intrinsics, stamp: float) -> SmallDepth:
        """`intrinsics` may describe the same view at another size, as some drivers' CameraInfo does."""
        if intrinsics != self._source or metres.shape != self._mask.shape:
            self._adopt(intrinsics, *metres.shape)
        small = np.empty((self._cells.height, self._cells.width), np.uint16)
        image = np.ascontiguousarray(metres, np.float32).view()
        image.flags.writeable = False  # One compiled variant serves every caller.
        known = _reduce(image, self._mask, self._camera.min_range, self._camera.max_range, small)
        return SmallDepth(stamp, small, self._cells, known / self._unmasked, _first_decile(image))

    def _adopt(self, intrinsics: Intrinsics, height: int, width: int) -> None:
        self._cells = _cells_of(intrinsics, width, height)
        self._source = intrinsics
        self._mask = propeller_mask(self._camera, width, height)
        self._unmasked = max(1, int((~self._mask).sum()))


def _first_decile(metres: np.ndarray) -> float:
    """Of a few hundred pixels."""
    sample = np.sort(metres[:: len(metres) // 12 + 1, :: metres.shape[1] // 20 + 1], axis=None)
    first, end = sample.searchsorted(_MEASURED).tolist()
    return float(sample[first + (end - first) // 10]) if end - first >= 10 else np.nan


@strict_jit
def _rank_row(metres: np.ndarray, masked: np.ndarray, min_range: float, max_range: float, ranks: np.ndarray) -> None:
    too_close, farthest = np.float32(min_range / 2), np.float32(max_range)
    for x in range(len(metres)):
        value = too_close if metres[x] == -np.inf else metres[x]
        known = (value > 0) & ~masked[x]
        millimetres = np.int32(
            (value if known & (value <= farthest) else farthest) * np.float32(1000) + np.float32(0.5)
        )
        rank = max(millimetres, np.int32(1)) if value <= farthest else np.int32(FAR_MM)
        ranks[x + 1] = rank if known else np.int32(_UNKNOWN_RANK)


@jit
def _fold_row(above: np.ndarray, row: np.ndarray, below: np.ndarray, nearest: np.ndarray, known: np.ndarray) -> None:
    for x in range(len(nearest)):
        # A pixel counts only as near as its nearest neighbour: a lone false return goes, a line one pixel thick stays.
        left = min(above[x], row[x], below[x])
        right = min(above[x + 2], row[x + 2], below[x + 2])
        rank = max(row[x + 1], min(left, right, above[x + 1], below[x + 1]))
        nearest[x] = min(nearest[x], rank)
        known[x] += np.int32(rank < _UNKNOWN_RANK)


@jit
def _reduce(metres: np.ndarray, mask: np.ndarray, min_range: float, max_range: float, small: np.ndarray) -> int:
    """Fills `small` and returns how many pixels were known."""
    height, width = metres.shape
    rows, columns = small.shape
    ranks = np.full((3, width + 2), _UNKNOWN_RANK, np.int32)  # three rows, used in turn
    nearest, known = np.empty(width, np.int32), np.empty(width, np.int32)
    edges = (np.arange(columns + 1) * width + columns // 2) // columns
    _rank_row(metres[0], mask[0], min_range, max_range, ranks[0])
    all_known = 0
    for row in range(rows):
        top, bottom = (row * height + rows // 2) // rows, ((row + 1) * height + rows // 2) // rows
        nearest[:] = _UNKNOWN_RANK
        known[:] = 0
        for y in range(top, bottom):
            if y + 1 < height:
                _rank_row(metres[y + 1], mask[y + 1], min_range, max_range, ranks[(y + 1) % 3])
            else:
                ranks[(y + 1) % 3] = _UNKNOWN_RANK
            _fold_row(ranks[(y + 2) % 3], ranks[y % 3], ranks[(y + 1) % 3], nearest, known)
        for column in range(columns):
            rank, count = _UNKNOWN_RANK, 0
            for x in range(edges[column], edges[column + 1]):
                rank = min(rank, nearest[x])
                count += known[x]
            all_known += count
            # A little sky does not make a mostly unknown cell free.
            mostly_unknown = 2 * count < (bottom - top) * (edges[column + 1] - edges[column])
            small[row, column] = UNKNOWN_MM if rank >= FAR_MM and mostly_unknown else rank
    return all_known
