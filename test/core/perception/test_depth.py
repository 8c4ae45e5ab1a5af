import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Intrinsics
from dronerl_core.parameters.camera import Camera
from dronerl_core.perception.depth import DepthReducer, decode

UNMASKED = Camera(propeller_width=0.0)


def reduced(metres, camera=UNMASKED):
    height, width = metres.shape
    return DepthReducer(camera).reduce(metres, Intrinsics.from_field_of_view(width, height, 102, 69), 0.0)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("encoding, code, scale", [("32FC1", "f4", 1), ("16UC1", "u2", 1000), ("mono16", "u2", 1000)])
def test_padded_rows_decode_to_metres(encoding, code, scale, big_endian):
    metres = np.array([[1.5, 0.0, 2.25], [7.0, 3.0, 0.5]])
    rows = [(row * scale).astype((">" if big_endian else "<") + code).tobytes() + b"\xff" * 3 for row in metres]
    np.testing.assert_allclose(decode(b"".join(rows), encoding, 3, 2, len(rows[0]), big_endian), metres, rtol=1e-6)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ((b"x" * 12, "rgb8", 2, 2, 6), "rgb8"),
        ((b"x" * 15, "32FC1", 2, 2, 8), "15 bytes"),
        ((b"", "32FC1", 0, 0, 0), "0x0"),
    ],
)
def test_a_bad_image_is_refused_by_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        decode(*arguments)


@pytest.mark.parametrize(
    "value, millimetres, known",
    [
        (np.nan, UNKNOWN_MM, 0),
        (0, UNKNOWN_MM, 0),
        (-2, UNKNOWN_MM, 0),
        (np.inf, FAR_MM, 1),
        (65.5, FAR_MM, 1),
        (-np.inf, 150, 1),
        (3.2, 3200, 1),
    ],
)
def test_special_values_follow_rep_117(value, millimetres, known):
    small = reduced(np.full((108, 192), value, np.float32))
    assert (small.millimetres == millimetres).all()
    assert small.known_share == known


@given(st.integers(20, 700), st.integers(20, 400), st.floats(0, 1))
def test_a_line_one_pixel_thick_survives_at_any_size_and_place(width, height, place):
    metres = np.full((height, width), np.inf, np.float32)
    column = round(place * (width - 1))
    metres[:, column] = 2.0
    small = reduced(metres)
    assert (small.millimetres.min(axis=1) == 2000).all()
    full, cells = Intrinsics.from_field_of_view(width, height, 102, 69), small.intrinsics
    found = (small.millimetres[0].argmin() - cells.cx) / cells.fx
    assert found == pytest.approx((column - full.cx) / full.fx, abs=0.5 / cells.fx + 0.5 / full.fx)


def test_a_lone_false_return_is_dropped():
    metres = np.full((108, 192), 9.0, np.float32)
    metres[50, 90] = metres[0, 0] = 0.5
    assert (reduced(metres).millimetres == 9000).all()


def test_a_speck_of_sky_does_not_make_an_unknown_cell_free():
    metres = np.full((720, 1280), np.nan, np.float32)
    metres[:4, :4] = np.inf
    assert (reduced(metres).millimetres == UNKNOWN_MM).all()


def test_propellers_are_masked_out_of_the_upper_corners():
    metres = np.full((108, 192), 5.0, np.float32)
    metres[:27, :48] = metres[:27, -48:] = 0.4
    small = reduced(metres, Camera())
    assert set(np.unique(small.millimetres)) == {UNKNOWN_MM, 5000}
    assert small.known_share == 1


def test_a_drawn_mask_replaces_the_corners(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.array([[255, 255], [0, 255]], np.uint8))
    cells = reduced(np.full((108, 192), 5.0, np.float32), Camera(mask_file=str(tmp_path / "mask.png"))).millimetres
    assert (cells[0, 0], cells[-1, 0], cells[-1, -1]) == (5000, UNKNOWN_MM, 5000)


def test_an_uncalibrated_camera_is_refused():
    with pytest.raises(InputError, match="not calibrated"):
        DepthReducer(UNMASKED).reduce(np.ones((9, 9), np.float32), Intrinsics(9, 9, 0.0, 0.0, 0.0, 0.0), 0.0)
