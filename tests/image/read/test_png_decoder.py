"""Decoding a PNG's pixels: its filters, its depths and its color keys."""

import struct

import numpy as np
import pytest
from helpers import decode, make_png, opened

from quantize import QuantizeError
from quantize.image.read import png_decoder

GRAY = 0
RGB = 2
RGBA = 6
N_FILTERS = 5
HEIGHT = 40


@pytest.fixture(params=[1, 2, 3, 37, 64, 301])
def width(request):
    return request.param


@pytest.fixture(params=[RGB, RGBA])
def color_type(request):
    return request.param


@pytest.fixture
def scanlines(width, color_type):
    """Rows with every filter, in a random order, whose bytes are those that are likely to overflow or to tie."""
    generator = np.random.default_rng([width, color_type])
    n_channels = 4 if color_type == RGBA else 3
    lines = generator.choice([0, 1, 2, 127, 128, 254, 255], (HEIGHT, 1 + width * n_channels)).astype(np.uint8)
    lines[:, 0] = generator.permutation(HEIGHT) % N_FILTERS
    return lines


def test_every_filter_is_undone_as_pillow_undoes_it(width, color_type, scanlines):
    for first_filter in range(N_FILTERS):  # the first row has nothing above it
        scanlines[0, 0] = first_filter
        data = make_png(width, HEIGHT, 8, color_type, scanlines.tobytes())
        np.testing.assert_array_equal(decode(data)[0], opened(data).convert("RGBA"))


@pytest.mark.parametrize("band_rows", [1, 7])
def test_bands_that_threads_share_are_undone_alike(width, color_type, scanlines, band_rows, monkeypatch):
    monkeypatch.setattr(png_decoder, "BAND_PIXELS", band_rows * width)
    data = make_png(width, HEIGHT, 8, color_type, scanlines.tobytes())
    np.testing.assert_array_equal(decode(data)[0], opened(data).convert("RGBA"))


def test_an_unknown_filter_is_damage(width, color_type, scanlines):
    scanlines[(width - 1) % HEIGHT, 0] = N_FILTERS
    with pytest.raises(QuantizeError, match="damaged"):
        decode(make_png(width, HEIGHT, 8, color_type, scanlines.tobytes()))


@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
def test_a_gray_key_is_matched_before_the_samples_are_scaled(depth):
    white = 2**depth - 1
    key = 1
    samples = [0, white, key, white - 1, white // 3, key, 0, 0]
    bits = "".join(f"{sample:0{depth}b}" for sample in samples)
    scanline = b"\0" + int(bits, 2).to_bytes(depth)
    pixels = decode(make_png(8, 1, depth, GRAY, scanline, tRNS=struct.pack(">H", key)))[0]

    for sample, pixel in zip(samples, pixels[0].tolist(), strict=True):
        level = round(sample * 255 / white)
        assert pixel == ([0, 0, 0, 0] if sample == key else [level, level, level, 255])


def test_a_16_bit_color_key_needs_its_low_bytes_too():
    key = struct.pack(">3H", 0x1234, 0, 0)
    nearly_key = struct.pack(">3H", 0x1235, 0, 0)
    pixels = decode(make_png(2, 1, 16, RGB, b"\0" + key + nearly_key, tRNS=key))[0]
    assert pixels[0, :, 3].tolist() == [0, 255]
