"""The deflate encoder for photographs, against zlib's decoder and libdeflate's encoder."""

import zlib

import deflate
import numpy as np
import pytest
from helpers import PHOTO, opened, rgba

import quantize
from quantize import parallel
from quantize.image.codecs import photo_deflate
from quantize.image.codecs.bit_packing import packed_rows
from quantize.image.codecs.photo_deflate import SECTION_BYTES, STRIP_BYTES, WINDOW_BYTES, zlib_compress


def assert_round_trips(data):
    assert zlib.decompress(zlib_compress(data)) == data.tobytes()


def repetitive_bytes(rng, size):
    """Return noise from a skewed alphabet, with runs and with copies of all lengths and distances laid over it."""
    shares = rng.dirichlet(np.full(256, 10 ** rng.uniform(-2.5, 1)))
    data = rng.choice(256, size, p=shares).astype(np.uint8)
    for _ in range(int(rng.integers(0, 300))):
        start = int(rng.integers(size))
        length = min(int(2 ** rng.uniform(0, 10)), size - start)
        distance = int(2 ** rng.uniform(0, 17))
        if distance <= start:
            data[start : start + length] = np.resize(data[start - distance : start], length)
    return data


@pytest.mark.parametrize("seed", range(60))
def test_any_bytes_come_back_whole(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(photo_deflate, "STRIP_BYTES", int(2 ** rng.uniform(12, 18)))
    monkeypatch.setattr(photo_deflate, "MAX_THOROUGH_BYTES", seed % 2 * 10**9)
    assert_round_trips(repetitive_bytes(rng, int(2 ** rng.uniform(0, 18))))


@pytest.mark.parametrize("size", [1, 2, 3, 4, 259, 260, SECTION_BYTES, SECTION_BYTES + 1, STRIP_BYTES + 1])
@pytest.mark.parametrize("byte", [0, 255])
def test_a_run_of_any_length_comes_back_whole(size, byte):
    assert_round_trips(np.full(size, byte, np.uint8))


def test_counts_that_would_make_a_tree_too_deep_come_back_whole(monkeypatch):
    monkeypatch.setattr(photo_deflate, "SECTION_BYTES", STRIP_BYTES)
    rare = np.repeat(np.arange(12), np.rint(1.7 ** np.arange(12)).astype(int))
    rng = np.random.default_rng(0)
    assert_round_trips(rng.permutation(np.append(rare, rng.integers(20, 256, 200_000))).astype(np.uint8))


@pytest.mark.parametrize(("period", "most_share"), [(WINDOW_BYTES, 0.3), (WINDOW_BYTES + 1, 1.01)])
def test_a_copy_reaches_to_the_end_of_the_window(period, most_share):
    data = np.tile(np.random.default_rng(0).integers(0, 256, period, np.uint8), 4)
    assert_round_trips(data)
    assert len(zlib_compress(data)) < most_share * len(data)


def test_the_bytes_do_not_depend_on_the_threads():
    data = repetitive_bytes(np.random.default_rng(0), 3 * STRIP_BYTES)
    with parallel.thread_limit(1):
        alone = zlib_compress(data)
    with parallel.thread_limit(3):
        assert zlib_compress(data) == alone


def test_optimal_parsing_gains_under_two_percent_on_a_photograph():
    picture = quantize.reduce_image(PHOTO)
    scanlines = packed_rows(picture.frame.indices, 8, margin=1).ravel()
    stream = zlib_compress(scanlines)
    assert stream in picture.data
    assert len(deflate.zlib_compress(scanlines.data, 11)) > 0.98 * len(stream)


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_a_gray_photograph_is_filtered_and_keeps_every_pixel(effort):
    gray = opened(PHOTO).convert("L")
    picture = quantize.reduce_image(gray, effort=effort)
    assert (rgba(picture.data) == rgba(gray)).all()
    assert len(picture.data) < 0.85 * len(deflate.zlib_compress(gray.tobytes(), 11))
