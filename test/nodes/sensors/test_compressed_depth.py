"""compressedDepth, as compressed_depth_image_transport writes it."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dronerl_core.common.errors import InputError
from dronerl_nodes.sensors.compressed_depth import decompress

MILLIMETRES = np.array([[0, 0, 1500, 1503], [1490, 0, 65535, 300], [0, 0, 0, 0]], np.uint16)
RVL = struct.pack("<II", 4, 3) + bytes.fromhex("69e58f23afb92a3134efce3d00000000")  # by that package's own encoder
PNG = cv2.imencode(".png", MILLIMETRES)[1].tobytes()


def message(form, picture, scale=0.0, offset=0.0):
    return SimpleNamespace(format=form, data=struct.pack("<iff", 0, scale, offset) + picture)


@pytest.mark.parametrize(("codec", "picture"), [("", PNG), (" png", PNG), (" rvl", RVL)], ids=["humble", "png", "rvl"])
def test_millimetres(codec, picture):
    metres = decompress(message(f"16UC1; compressedDepth{codec}", picture))
    assert metres.dtype == np.float32
    np.testing.assert_allclose(metres, np.where(MILLIMETRES, MILLIMETRES / 1000, np.nan), rtol=1e-6)


def test_inverse_depth_comes_back_within_its_quantisation():
    depth = np.array([[0.3, 1.0, 5.0, 9.9]])
    scale = 100 * 101  # the sender's defaults: a quantisation of 100, and 10 m
    offset = 1 - scale / 10
    codes = np.append(scale / depth + offset, [[0]], axis=1).astype(np.uint16)
    metres = decompress(message("32FC1; compressedDepth png", cv2.imencode(".png", codes)[1].tobytes(), scale, offset))
    assert metres.dtype == np.float32
    np.testing.assert_allclose(metres, [[0.3, 1.0, 5.0, 9.9, np.nan]], atol=0.011)


@pytest.mark.parametrize(
    ("form", "picture", "words"),
    [
        ("bgr8; jpeg compressed bgr8", PNG, "not compressedDepth"),
        ("16UC1; compressedDepth", b"", "cut short"),
        ("16UC1; compressedDepth", PNG[:40], "no whole 16-bit PNG"),
        ("16UC1; compressedDepth", cv2.imencode(".png", np.ones((2, 2), np.uint8))[1].tobytes(), "16-bit"),
        ("16UC1; compressedDepth", PNG[:16] + struct.pack(">II", 9999, 9999) + PNG[24:], "9999x9999"),
        ("16UC1; compressedDepth rvl", RVL[:12], "no whole RVL"),
        ("16UC1; compressedDepth rvl", struct.pack("<II", 2**31, 2**31), "outside the supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(form, picture, words):
    with pytest.raises(InputError, match=words):
        decompress(message(form, picture))


@given(st.binary(max_size=64))
def test_any_rvl_gives_a_picture_of_its_size_or_an_error(noise):
    try:
        assert decompress(message("16UC1; compressedDepth rvl", RVL[:8] + noise)).shape == (3, 4)
    except InputError as error:
        assert "RVL" in str(error)
