"""A run in place keeps every sample of a picture that may be data."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    PHOTO,
    animated,
    distinct,
    frame_pixels,
    make_png,
    opened,
    png_chunk,
    png_chunks,
    rgba,
    screenshot,
    small_photo,
)
from in_place_helpers import few_colors, loose_png, shrunk, unfiltered_rows, with_chunks
from PIL import Image, ImageOps

from quantize.image.in_place.exactness import is_normal_map

# (200, 240): squares of 20 pixels, numbered from 0 to 119, as in a segmentation mask.
IDS = np.add.outer(np.arange(200) // 20 * 12, np.arange(240) // 20)


def normal_map(steepness=0.03):
    """Return the (height, width, 3) colors that encode the unit normals of the photo, taken as a landscape."""
    heights = np.asarray(small_photo().convert("L"), float)
    slope_down, slope_across = np.gradient(heights)
    normals = np.dstack([steepness * slope_down, steepness * slope_across, np.ones_like(heights)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    return np.rint(127.5 * (normals + 1)).astype(np.uint8)


def with_hidden_colors():
    """Return a picture whose top is transparent, but still has its colors."""
    pixels = np.array(few_colors().convert("RGBA"))
    pixels[:100, :, 3] = 0
    return pixels


def png_of(samples, dtype=np.uint8):
    return loose_png(Image.fromarray(samples.astype(dtype)))


DATA_PICTURES = {
    "16-bit ids": lambda: png_of(IDS, np.uint16),
    "class mask": lambda: png_of(IDS),
    "gray with alpha": lambda: loose_png(Image.merge("LA", small_photo().split()[:2])),
    "one bit": lambda: loose_png(screenshot().convert("1")),
    "close colors": lambda: png_of(np.dstack([IDS, IDS // 50, np.zeros_like(IDS)])),
    "hidden colors": lambda: png_of(with_hidden_colors()),
    "color key": lambda: loose_png(few_colors(), transparency=few_colors().getpixel((0, 0))),
    "lookup table": lambda: loose_png(opened(PHOTO).crop((0, 200, 512, 216))),
    "normal map": lambda: png_of(normal_map()),
}


@pytest.mark.parametrize("options", [{}, {"quality": 30}, {"lossy": 80}, {"max_error": 10}], ids=str)
@pytest.mark.parametrize("make_png_file", DATA_PICTURES.values(), ids=DATA_PICTURES)
def test_data_shrinks_without_losing_a_sample(make_png_file, options):
    before = make_png_file()
    after = shrunk(before, **options)
    assert len(after) < len(before)

    old = opened(before)
    new = opened(after)
    if old.mode in ("RGB", "RGBA"):  # colors may get a palette, but gray must stay gray
        old = old.convert("RGBA")
        new = new.convert("RGBA")
    assert new.mode == old.mode
    np.testing.assert_array_equal(new, old)


@pytest.mark.parametrize(("color_type", "n_channels"), [(2, 3), (4, 2), (6, 4)], ids=["RGB", "gray with alpha", "RGBA"])
def test_16_bit_colors_keep_their_low_bytes(color_type, n_channels):
    samples = np.dstack([IDS * 3] * n_channels).astype(">u2")
    scanlines = b"".join(b"\0" + row.tobytes() for row in samples)
    height, width = IDS.shape
    before = make_png(width, height, depth=16, color_type=color_type, scanlines=scanlines)
    chunks = png_chunks(shrunk(before, k=4, width=100))
    assert chunks["IHDR"] == png_chunks(before)["IHDR"]
    assert unfiltered_rows(zlib.decompress(chunks["IDAT"]), height, pixel_bytes=2 * n_channels) == samples.tobytes()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_gray_picture_gets_better_filters(dtype):
    samples = np.asarray(small_photo().convert("L")).astype(dtype) * (np.iinfo(dtype).max // 255)
    scanlines = b"".join(b"\0" + row.tobytes() for row in samples)
    before = make_png(160, 160, depth=8 * samples.itemsize, color_type=0, scanlines=scanlines)
    after = shrunk(before)
    assert len(after) < 0.95 * len(zlib.compress(scanlines, 9))
    np.testing.assert_array_equal(opened(after), samples)


def test_a_picture_whose_metadata_describes_its_samples_keeps_them():
    five_significant_bits = png_chunk(b"sBIT", bytes([5, 5, 5]))
    before = with_chunks(loose_png(small_photo()), five_significant_bits)
    np.testing.assert_array_equal(rgba(shrunk(before, quality=50)), rgba(before))


def test_a_nine_patch_is_known_by_its_name():
    after = shrunk(loose_png(screenshot()), "button.9.png")
    np.testing.assert_array_equal(rgba(after), rgba(screenshot()))


def test_an_animation_of_few_colors_keeps_them():
    grays = np.dstack([IDS] * 3).astype(np.uint8)
    stills = [Image.fromarray(np.roll(grays, shift, axis=1)) for shift in (0, 20, 40)]
    before = animated(stills, "PNG", compress_level=1, duration=100)
    after = shrunk(before)
    assert len(after) < len(before)
    np.testing.assert_array_equal(frame_pixels(after), frame_pixels(before))


def test_an_apng_keeps_its_default_image():
    stills = [small_photo().rotate(angle) for angle in (0, 90, 180)]
    before = animated(stills, "PNG", compress_level=1, default_image=True, duration=100)
    after = shrunk(before, quality=50)
    assert opened(after).info["default_image"]
    np.testing.assert_array_equal(frame_pixels(after), frame_pixels(before))


@pytest.mark.parametrize(
    ("options", "max_colors"),
    [pytest.param({"k": 8, "quality": 10}, 8, id="k"), pytest.param({"max_size": 3000}, 39, id="max_size")],
)
def test_a_picture_of_40_colors_gives_some_up_when_that_is_asked_for(options, max_colors):
    after = shrunk(loose_png(few_colors()), **options)
    assert len(opened(after).getcolors()) <= max_colors


@pytest.fixture
def deep_file(folder):
    """Return the path of a 16-bit PNG, which gets no palette."""
    path = Path("ids.png")
    path.write_bytes(png_of(IDS, np.uint16))
    return path


def test_a_file_with_no_palette_has_none_to_save(run, deep_file):
    assert "no palette" in run(deep_file, "--in-place", "--save-table", "p.gpl", status=1).err


def test_a_file_with_no_palette_is_reported_as_lossless(run, deep_file):
    done = run(deep_file, "--in-place", "--report", "-")
    assert "every pixel is kept, as it has 16 bits" in done.err
    record = json.loads(done.stdout)
    assert record["lossless"] is True
    assert record["k"] is None
    assert record["bytes"] == deep_file.stat().st_size


@pytest.mark.parametrize("steepness", [0.005, 0.03, 0.2])
@pytest.mark.parametrize("blue", [None, 0, 255], ids=["z in blue", "blue at 0", "blue at 255"])
def test_a_normal_map_is_recognized_whatever_its_blue_holds(steepness, blue):
    colors = normal_map(steepness).reshape(-1, 3)
    if blue is not None:
        colors[:, 2] = blue
    assert is_normal_map(np.unique(colors, axis=0))


@pytest.mark.parametrize(
    "make_picture",
    [small_photo, screenshot, lambda: ImageOps.invert(screenshot().convert("RGB"))],
    ids=["photo", "screenshot", "dark screenshot"],
)
def test_an_ordinary_picture_is_no_normal_map(make_picture):
    assert not is_normal_map(distinct(rgba(make_picture())))


def test_bluish_colors_with_many_dark_ones_are_no_normal_map():
    levels = np.arange(256)
    blends = np.column_stack([levels, levels, (levels + 60).clip(0, 255), np.full(256, 255)]).astype(np.uint8)
    assert not is_normal_map(blends)
