"""A result is called lossless only if every sample of its input survives."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, animated, encoded, make_png, video
from PIL import Image

from quantize import reduce_image

# Every picture here has so few colors that its palette loses nothing.
LEVELS = np.arange(64 * 64).reshape(64, 64) // 512  # eight bands, from 0 to 7
GRAY = Image.fromarray((30 * LEVELS).astype(np.uint8))
TURNING = [GRAY, GRAY.rotate(90), GRAY.rotate(180)]
DEEP_PNG = encoded(Image.fromarray(LEVELS.astype(np.uint16)), "PNG")
DEEP_PIXEL = b"\1\2" * 3


def cutout(hidden_color):
    """Return a red square on a transparent ground of some color."""
    image = Image.new("RGBA", (64, 64), (*hidden_color, 0))
    image.paste("red", (8, 8, 40, 40))
    return image


def assert_only_loss(picture, loss):
    record = picture.report[0]
    assert record["psnr"] is None  # the palette added no error
    assert record["lossless"] is False
    assert record["losses"] == [loss]


DEEP_SOURCES = {
    "16-bit PNG": DEEP_PNG,
    "16-bit RGB PNG": make_png(1, 1, depth=16, color_type=2, scanlines=b"\0" + DEEP_PIXEL),
    "16-bit TIFF": CASES / "rgb16.tif",
    "16-bit PPM": b"P6 1 1 65535 " + DEEP_PIXEL,
    "uint16 array": LEVELS.astype(np.uint16),
    "float array": LEVELS / 1000,
    "a later deep frame": [GRAY, LEVELS.astype(np.uint16)],
}


@pytest.mark.parametrize("source", DEEP_SOURCES.values(), ids=DEEP_SOURCES)
def test_the_cut_to_8_bits_is_named(source):
    assert_only_loss(reduce_image(source), "the cut to 8 bits")


# For each loss, a function that makes a source, and the options under which that source suffers it.
OTHER_LOSSES = {
    "the scaling": (lambda: GRAY, {"width": 20}),
    "the conversion to sRGB": (lambda: CASES / "gama_linear.png", {"format": "gif"}),
    "the background": (lambda: cutout((0, 0, 0)), {"background": "white"}),
    "the colors of transparent pixels": (lambda: cutout((9, 9, 9)), {}),
    "the change of frame rate": (lambda: animated(TURNING, "PNG", duration=50), {"fps": 5}),
    "the default image": (lambda: animated(TURNING, "PNG", default_image=True), {}),
    "the other pages": (lambda: animated([GRAY, GRAY], "TIFF"), {}),
    "the video's conversion to frames": (lambda: video([GRAY.convert("RGB")] * 2), {}),
}


@pytest.mark.parametrize("loss", OTHER_LOSSES)
def test_another_loss_before_the_palette_is_named(loss):
    make_source, options = OTHER_LOSSES[loss]
    assert_only_loss(reduce_image(make_source(), **options), loss)


@pytest.mark.parametrize(
    "make_source",
    [
        pytest.param(lambda: GRAY, id="gray"),
        pytest.param(lambda: cutout((0, 0, 0)), id="black under transparent pixels"),
        pytest.param(lambda: animated(TURNING, "PNG"), id="animation"),
        pytest.param(lambda: CASES / "gama_linear.png", id="gamma that is kept"),
        pytest.param(lambda: encoded(GRAY, "AVIF"), id="8-bit AVIF"),
    ],
)
def test_a_picture_that_survives_whole_is_lossless(make_source):
    assert reduce_image(make_source()).report[0]["lossless"]


def test_the_summary_says_what_was_lost(run):
    Path("ids.png").write_bytes(DEEP_PNG)
    summary = run("ids.png").err
    assert "no loss beyond the cut to 8 bits" in summary
    assert "lossless" not in summary


def test_the_summary_says_when_nothing_was_lost(run):
    GRAY.save("gray.png")
    assert "lossless" in run("gray.png").err
