"""The edits in space, on stills, animations and video alike."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import animated, distinct, encoded, frame_pixels, opened, palette, rgba, small_photo, video
from image_read_helpers import chart, gray
from PIL import Image, ImageOps

from quantize import QuantizeError, reduce_image

ORIENTATION_TAG = 274


@pytest.fixture
def mosaic():
    """A picture of 30 x 20 pixels in 200 random colors, so that every result is exact and no two parts are alike."""
    generator = np.random.default_rng(0)
    colors = generator.integers(256, size=(200, 3), dtype=np.uint8)
    return Image.fromarray(colors[generator.integers(200, size=(20, 30))])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_crop_is_of_the_picture_as_shown_before_it_is_turned(mosaic, orientation, degrees):
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    source = encoded(mosaic, "PNG", exif=exif)
    expected = ImageOps.exif_transpose(opened(source)).crop((2, 5, 13, 12)).rotate(-degrees, expand=True)
    np.testing.assert_array_equal(rgba(reduce_image(source, crop="11x7+2+5", rotate=degrees).data), rgba(expected))


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"height": 10}, (15, 10)),
        ({"height": 50}, (30, 20)),
        ({"width": 12, "height": 12}, (12, 8)),
        ({"width": 12, "height": 12, "rotate": 90}, (8, 12)),
        ({"width": 5, "crop": "10x20+0+0"}, (5, 10)),
        ({"width": 12, "height": 13, "fit": "cover"}, (12, 13)),
        ({"width": 90, "height": 70, "fit": "cover", "rotate": 270}, (90, 70)),
        ({"width": 12, "height": 13, "fit": "pad"}, (12, 13)),
        ({"width": 90, "height": 70, "fit": "pad", "rotate": 90}, (90, 70)),
    ],
)
def test_every_kind_of_input_gets_the_same_size(mosaic, options, size):
    stills = [mosaic, ImageOps.flip(mosaic)]
    for source in (mosaic, stills, animated(stills, "GIF"), video(stills)):
        assert opened(reduce_image(source, **options).data).size == size


def test_cover_keeps_the_middle(mosaic):
    result = reduce_image(mosaic, width=20, height=20, fit="cover").data
    np.testing.assert_array_equal(rgba(result), rgba(mosaic.crop((5, 0, 25, 20))))


@pytest.mark.parametrize(("background", "color"), [(None, (0, 0, 0, 0)), ("red", (255, 0, 0, 255))])
def test_padding_is_the_background_or_else_clear(mosaic, background, color):
    expected = Image.new("RGBA", (30, 30), color)
    expected.paste(mosaic, (0, 5))
    result = reduce_image(mosaic, width=30, height=30, fit="pad", background=background).data
    np.testing.assert_array_equal(rgba(result), rgba(expected))


def test_an_indexed_picture_keeps_its_palette_through_a_crop_or_a_turn(mosaic):
    indexed = mosaic.quantize(16)
    source = encoded(indexed, "PNG")
    result = reduce_image(source, crop="11x7+2+5", rotate=90).data
    np.testing.assert_array_equal(opened(result), indexed.crop((2, 5, 13, 12)).rotate(-90, expand=True))
    np.testing.assert_array_equal(palette(result), palette(source))


@pytest.mark.parametrize("form", ["PNG", "GIF"])
@pytest.mark.parametrize(
    "edit", [{"rotate": 180}, {"crop": "160x159+0+0"}, {"height": 159}, {"width": 160, "height": 170, "fit": "pad"}]
)
def test_an_edited_picture_is_never_passed_through(form, edit):
    source = reduce_image(small_photo(), k=2, format=form.lower(), effort="best").data
    result = reduce_image(source, skip_if_larger=True, **edit)
    assert not result.passed_through
    assert not np.array_equal(rgba(result.data), rgba(source))


def test_a_crop_is_not_called_lossless(mosaic):
    [record] = reduce_image(mosaic, crop="5x5+0+0").report
    assert record["losses"] == ["the crop"]


@pytest.mark.parametrize(("left", "top"), [(8, 4), (7, 3), (30, 17)])
def test_a_videos_crop_has_the_pixels_of_the_whole_frame(left, top):
    data = video([Image.fromarray(chart())], prepare=lambda stream: stream.set_display_rotation(90))
    whole = rgba(reduce_image(data, lossy=0).data).astype(int)
    part = rgba(reduce_image(data, lossy=0, crop=f"25x61+{left}+{top}").data)
    inside = np.s_[6:-6, 6:-6]  # chroma is filtered without what lies beyond the cut
    assert np.abs(part - whole[top : top + 61, left : left + 25])[inside].max() <= 3


def test_a_crop_counts_square_pixels():
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    data = video([Image.fromarray(chart(64, 96))], layout="yuv444p", prepare=widen)
    result = rgba(reduce_image(data, crop="48x24+136+36").data)
    assert result.shape == (24, 48, 4)
    assert np.abs(result[..., :3].astype(int) - chart()[-1, -1]).max() <= 3


def test_a_video_is_scaled_with_premultiplied_alpha():
    pixels = np.zeros((90, 90, 4), np.uint8)
    pixels[20:71, 20:71] = 255
    data = video([av.VideoFrame.from_ndarray(pixels, "rgba")], form="mov", codec="qtrle", layout="argb")
    assert distinct(frame_pixels(reduce_image(data, width=31, background="white").data)).min() >= 250


def test_the_command_takes_the_edits(run, mosaic):
    mosaic.save("in.png")
    run("in.png", "--crop", "20x10+1+2", "--rotate", 90, "--width", 10, "--height", 8, "--fit", "cover")
    expected = mosaic.crop((1, 2, 21, 12)).rotate(-90, expand=True).crop((0, 6, 10, 14))
    np.testing.assert_array_equal(rgba("in-q.png"), rgba(expected))


def test_a_crop_without_a_corner_is_centered(mosaic):
    np.testing.assert_array_equal(rgba(reduce_image(mosaic, crop="10x8").data), rgba(mosaic.crop((10, 6, 20, 14))))


def test_enlarging_gets_a_notice(mosaic):
    assert "is enlarged from 20 x 20" in reduce_image(mosaic, width=40, height=40, fit="cover").notices[0]
    assert not reduce_image(mosaic, width=20, height=20, fit="cover").notices


@pytest.mark.parametrize("crop", ["31x5", "5x21", "31x5+0+0", "5x5+26+0", "5x5+0+99"])
def test_a_crop_that_reaches_outside_is_refused_with_the_size(mosaic, crop):
    with pytest.raises(QuantizeError, match="is 30 x 20"):
        reduce_image(mosaic, crop=crop)


def test_padding_is_held_to_the_limit_of_pixels():
    with pytest.raises(QuantizeError, match="over the limit"):
        reduce_image(gray(0), width=10**6, height=10**6, fit="pad")


@pytest.mark.parametrize(
    "edit",
    ["--crop 2x2+0+0", "--rotate 90", "--width 9 --height 9 --fit pad", "--trim 1-", "--speed 2", "--plays 0"],
)
def test_an_edit_is_refused_in_place(refused, edit):
    Path("in.gif").write_bytes(animated([gray(0), gray(9)], "GIF"))
    assert "--in-place only makes files smaller" in refused("in.gif", "--in-place", *edit.split(), status=2)
