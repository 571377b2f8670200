"""The rules of docs/images.md about how files are read: frames, timing, color tags and damage."""

import itertools
import re
import struct
import zlib

import numpy as np
import pytest
from helpers import (
    CASES,
    FAULTS,
    animated,
    assert_stripes,
    decode,
    encoded,
    frame_durations,
    make_png,
    opened,
    png_chunk,
    rgba,
    small_photo,
)
from PIL import Image

from quantize import QuantizeError, reduce_image

BRICK = [200, 80, 60]
P3_PROFILE = opened(CASES / "display_p3.png").info["icc_profile"]
P3_BRICK_IN_SRGB = [216, 69, 50]


def in_srgb(source):
    """Return the pixels that quantize takes a file to show. A GIF has no color tags, so it is converted to sRGB."""
    return rgba(reduce_image(source, format="gif").data)


def turned_photos(*angles):
    return [small_photo().rotate(angle) for angle in angles]


# Any format

CONTAINERS = sorted(
    [
        *CASES.glob("anim*"),
        *FAULTS.glob("*.gif"),
        *FAULTS.glob("*.avif"),
        FAULTS / "piped.apng",
        FAULTS / "planar16.tif",
    ]
)
HEADER_BYTES = 900  # damage is done this near to the start, where the structure is


def damaged(data, generator):
    """Return a file with up to two bytes replaced by up to two others."""
    start = generator.integers(min(len(data), HEADER_BYTES))
    inserted = generator.bytes(generator.integers(3))
    end = start + generator.integers(3)
    return data[:start] + inserted + data[end:]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", CONTAINERS, ids=lambda path: path.name)
def test_a_damaged_file_gives_frames_or_one_line_of_error(path):
    generator = np.random.default_rng(0)
    data = path.read_bytes()
    for _ in range(25):
        try:
            pixels = decode(damaged(data, generator), max_pixels=10**6)
        except QuantizeError as error:
            assert str(error) != ""
            assert "\n" not in str(error)
        else:
            assert pixels.shape[-1] == 4


@pytest.mark.parametrize("form", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "PPM"])
def test_pictures_in_a_row_are_refused(form):
    stream = b"".join(encoded(photo, form) for photo in turned_photos(0, 90))
    with pytest.raises(QuantizeError, match="several pictures in a row"):
        reduce_image(stream)


def test_an_animation_too_large_to_keep_is_decoded_again_to_the_same_result(monkeypatch):
    data = animated(turned_photos(0, 5, 10), "PNG", duration=40)
    kept = reduce_image(data, 32)
    monkeypatch.setattr("quantize.image.read.single_image.CACHED_PIXELS", 0)
    streamed = reduce_image(data, 32)
    assert streamed.data == kept.data
    assert streamed.report[0]["rms"] == kept.report[0]["rms"]


@pytest.mark.parametrize(
    ("stated_ms", "played_ms", "is_slower"),
    [(0, 100, False), (10, 100, False), (15, 20, True), (20, 20, False)],
)
def test_a_gif_plays_as_browsers_play_its_source(stated_ms, played_ms, is_slower):
    picture = reduce_image(animated(turned_photos(0, 90, 180), "PNG", duration=stated_ms), 4, format="gif")
    assert set(frame_durations(picture.data)) == {played_ms}
    assert any("slower" in notice for notice in picture.notices) == is_slower


# PNG

APNG = (CASES / "anim.png").read_bytes()  # three frames, played three times


def animation_control(n_frames):
    return png_chunk(b"acTL", struct.pack(">II", n_frames, 3))


@pytest.mark.parametrize("n_declared", [0, 1, 2, 9])
def test_an_apng_gives_the_frames_that_it_has_whatever_it_declares(n_declared):
    misdeclared = APNG.replace(animation_control(3), animation_control(n_declared))
    assert misdeclared != APNG
    np.testing.assert_array_equal(decode(misdeclared), decode(APNG))


@pytest.mark.parametrize("lost", ["middle frame", "last frame"])
def test_an_apng_that_lacks_a_frame_is_refused(lost):
    _, second, third = (found.start() for found in re.finditer(b"....fcTL", APNG, re.DOTALL))
    if lost == "middle frame":
        broken = APNG[:second] + APNG[third:]
    else:
        broken = APNG[:third]
    with pytest.raises(QuantizeError, match="others are missing"):
        decode(broken)


# The chunks that state a color space, from the strongest to the weakest, and how `BRICK` looks under each.
COLOR_CHUNKS = {
    "cICP": bytes([1, 13, 0, 1]),  # sRGB
    "iCCP": b"p\0\0" + zlib.compress(P3_PROFILE),
    "sRGB": b"\0",
    "gAMA": struct.pack(">I", 100_000),  # linear
}
BRICK_UNDER = {"cICP": BRICK, "iCCP": P3_BRICK_IN_SRGB, "sRGB": BRICK, "gAMA": [229, 152, 133]}

chunk_combinations = pytest.mark.parametrize(
    "kinds",
    [kinds for count in (1, 2, 4) for kinds in itertools.combinations(COLOR_CHUNKS, count)],
    ids="+".join,
)


def tagged_brick(kinds):
    """Return a PNG of one pixel with some color chunks. The strongest comes last, so it cannot win by being first."""
    chunks = {kind: COLOR_CHUNKS[kind] for kind in reversed(kinds)}
    return make_png(1, 1, depth=8, color_type=2, scanlines=bytes([0, *BRICK]), **chunks)


@chunk_combinations
def test_the_strongest_color_chunk_decides(kinds):
    assert_stripes(in_srgb(tagged_brick(kinds)), [BRICK_UNDER[kinds[0]]], tolerance=2)


@chunk_combinations
def test_a_written_png_keeps_the_color_space_that_was_decided(kinds):
    written = reduce_image(tagged_brick(kinds)).data
    assert_stripes(in_srgb(written), [BRICK_UNDER[kinds[0]]], tolerance=2)


# AVIF. The offsets count from a box's version byte, and hold for version 1.

EDIT_FLAGS_OFFSET = 3  # in elst; its lowest bit says that the edit repeats
EDIT_DURATION_OFFSET = 8  # in elst
TRACK_DURATION_OFFSET = 28  # in tkhd


def start_of_box(data, kind):
    """Return where the version byte of a box is."""
    start = data.index(kind) + len(kind)
    assert data[start] == 1
    return start


@pytest.fixture(scope="module")
def endless_avif():
    return animated(turned_photos(0, 90), "AVIF", duration=100)


def with_three_edits_of_time(avif):
    """Return an AVIF whose track lasts three times as long as its edit."""
    data = bytearray(avif)
    (edit_duration,) = struct.unpack_from(">Q", data, start_of_box(data, b"elst") + EDIT_DURATION_OFFSET)
    struct.pack_into(">Q", data, start_of_box(data, b"tkhd") + TRACK_DURATION_OFFSET, 3 * edit_duration)
    return bytes(data)


def test_an_avif_of_endless_duration_plays_forever(endless_avif):
    assert reduce_image(endless_avif).metadata.plays == 0


def test_an_avif_plays_as_often_as_its_edit_fits_in_its_track(endless_avif):
    assert opened(reduce_image(with_three_edits_of_time(endless_avif)).data).info["loop"] == 3


def test_an_avif_whose_edit_does_not_repeat_plays_once(endless_avif):
    data = bytearray(with_three_edits_of_time(endless_avif))
    data[start_of_box(data, b"elst") + EDIT_FLAGS_OFFSET] = 0
    assert opened(reduce_image(bytes(data)).data).info["loop"] == 1


def test_an_avif_is_cropped_before_it_is_turned():
    """The file is 16 x 8, with stripes of red, green, blue and white. Its crop keeps green and blue."""
    pixels = decode(FAULTS / "cropped.avif")[0]
    assert pixels.shape == (8, 4, 4)
    assert_stripes(pixels.transpose(1, 0, 2), [[0, 0, 255], [0, 255, 0]], tolerance=0)


# BMP and TIFF

BMP_FILE_HEADER_BYTES = 14
BMP_V5_HEADER_BYTES = 124
BMP_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)  # red, green, blue and alpha

either_compression = pytest.mark.parametrize("compression", [0, 3], ids=["BI_RGB", "BI_BITFIELDS"])


def bmp_v5(row, compression, profile=b""):
    """Return a BMP of one row of RGBA colors, at 32 bits, with an alpha mask."""
    samples = bytes(level for red, green, blue, alpha in row for level in (blue, green, red, alpha))
    color_space = b"DEBM" if profile else b"BGRs"  # "MBED" and "sRGB", little-endian
    header = b"".join(
        [
            struct.pack("<IiiHHI20x", BMP_V5_HEADER_BYTES, len(row), 1, 1, 32, compression),
            struct.pack("<4I4s52x", *BMP_MASKS, color_space),
            struct.pack("<II4x", BMP_V5_HEADER_BYTES + len(samples), len(profile)),
        ]
    )
    samples_start = BMP_FILE_HEADER_BYTES + BMP_V5_HEADER_BYTES
    file_size = samples_start + len(samples) + len(profile)
    return struct.pack("<2sI4xI", b"BM", file_size, samples_start) + header + samples + profile


@either_compression
def test_a_bmp_has_its_alpha(compression):
    row = [[9, 8, 7, 255], [1, 2, 3, 100]]
    assert decode(bmp_v5(row, compression)).tolist() == [[row]]


@either_compression
def test_a_bmp_whose_alpha_is_all_zero_is_opaque(compression):
    assert decode(bmp_v5([[9, 8, 7, 0]], compression)).tolist() == [[[[9, 8, 7, 255]]]]


@either_compression
def test_a_bmp_has_its_profile(compression):
    data = bmp_v5([[*BRICK, 255]], compression, P3_PROFILE)
    assert_stripes(in_srgb(data), [P3_BRICK_IN_SRGB], tolerance=2)


def test_an_uncompressed_ycbcr_tiff_is_converted():
    image = Image.new("RGB", (8, 8), tuple(BRICK)).convert("YCbCr")
    assert_stripes(decode(encoded(image, "TIFF"))[0], [BRICK], tolerance=2)
