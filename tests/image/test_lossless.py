"""A result is called lossless only if every sample of its input survives."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, encoded, make_png, video
from PIL import Image

from quantize import reduce_image

LEVELS = np.arange(64 * 64).reshape(64, 64) // 512
GRAY = Image.fromarray((30 * LEVELS).astype(np.uint8))
CUT = "the cut to 8 bits"


def cutout(hidden):
    image = Image.new("RGBA", (64, 64), (*hidden, 0))
    image.paste("red", (8, 8, 40, 40))
    return image


def clip(**options):
    return encoded(GRAY, "PNG", save_all=True, append_images=[GRAY.rotate(90), GRAY.rotate(180)], **options)


LOSSES = {
    "16-bit PNG": (lambda: encoded(Image.fromarray(LEVELS.astype(np.uint16)), "PNG"), {}, CUT),
    "16-bit RGB PNG": (lambda: make_png(1, 1, 16, 2, b"\0" + b"\1\2" * 3), {}, CUT),
    "16-bit TIFF": (lambda: CASES / "rgb16.tif", {}, CUT),
    "16-bit PPM": (lambda: b"P6 1 1 65535 " + b"\1\2" * 3, {}, CUT),
    "uint16 array": (lambda: LEVELS.astype(np.uint16), {}, CUT),
    "float array": (lambda: LEVELS / 1000, {}, CUT),
    "a later deep frame": (lambda: [GRAY, LEVELS.astype(np.uint16)], {}, CUT),
    "scaled": (lambda: GRAY, {"width": 20}, "the scaling"),
    "converted": (lambda: CASES / "gama_linear.png", {"format": "gif"}, "the conversion to sRGB"),
    "flattened": (lambda: cutout((0, 0, 0)), {"background": "white"}, "the background"),
    "hidden colors": (lambda: cutout((9, 9, 9)), {}, "the colors of transparent pixels"),
    "resampled": (lambda: clip(duration=50), {"fps": 5}, "the change of frame rate"),
    "poster": (lambda: clip(default_image=True), {}, "the default image"),
    "pages": (lambda: encoded(GRAY, "TIFF", save_all=True, append_images=[GRAY]), {}, "the other pages"),
    "video": (lambda: video([GRAY.convert("RGB")] * 2), {}, "the video's conversion to frames"),
}


@pytest.mark.parametrize("kind", LOSSES)
def test_a_loss_before_the_palette_is_named(kind):
    make, options, loss = LOSSES[kind]
    record = reduce_image(make(), **options).report[0]
    assert (record["psnr"], record["lossless"], record["losses"]) == (None, False, [loss])


@pytest.mark.parametrize(
    "make",
    [lambda: GRAY, lambda: cutout((0, 0, 0)), clip, lambda: CASES / "gama_linear.png", lambda: encoded(GRAY, "AVIF")],
)
def test_a_picture_that_survives_whole_is_lossless(make):
    assert reduce_image(make()).report[0]["lossless"]


def test_the_summary_says_what_was_lost(run):
    Path("ids.png").write_bytes(LOSSES["16-bit PNG"][0]())
    line = run("ids.png").err
    assert "no loss beyond the cut to 8 bits" in line and "lossless" not in line
    GRAY.save("gray.png")
    assert "lossless" in run("gray.png").err
