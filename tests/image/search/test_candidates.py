"""Which way of writing a picture a `quality` takes: a palette, true color, WebP's lossy mode, or no loss."""

import numpy as np
import pytest
from helpers import CASES, encoded, opened, rgba, screenshot, small_photo
from PIL import Image
from quality_helpers import region_score, score

from quantize import QuantizeError, palettize, reduce_image


def cutout():
    """Return the photo with alpha that fades from clear on the left to opaque on the right."""
    pixels = rgba(small_photo()).copy()
    pixels[..., 3] = (4 * np.arange(160) - 200).clip(0, 255)
    return Image.fromarray(pixels)


@pytest.mark.parametrize("form", ["png", "webp"])
@pytest.mark.parametrize("make", [small_photo, cutout])
def test_a_quality_beyond_a_palette_is_reached_in_true_color(make, form):
    picture = reduce_image(make(), format=form, quality=92)
    assert picture.image.mode in ("RGB", "RGBA")
    assert min(score(make(), picture.data), region_score(make(), picture.data)) >= 92
    assert len(picture.data) < 0.8 * len(encoded(make(), "PNG", optimize=True))
    np.testing.assert_array_equal(rgba(picture.data)[..., 3], rgba(make())[..., 3])


@pytest.mark.parametrize("form", ["png", "webp"])
@pytest.mark.parametrize("make", [small_photo, cutout, screenshot, lambda: small_photo().resize((20, 20))])
def test_100_is_lossless(make, form):
    picture = reduce_image(make(), format=form, quality=100)
    np.testing.assert_array_equal(rgba(picture.data), rgba(make()))
    assert picture.report[0]["lossless"]


def test_the_report_describes_true_color():
    picture = reduce_image(small_photo(), quality=90)
    errors = rgba(picture.data).astype(float) - rgba(small_photo())
    assert picture.report[0]["k"] is None
    assert picture.report[0]["mse"] == pytest.approx(np.square(errors).sum(axis=2).mean(), rel=1e-4)


def test_true_color_keeps_the_color_profile():
    source = opened(CASES / "display_p3.png")
    tagged = encoded(small_photo(), "PNG", icc_profile=source.info["icc_profile"])
    assert opened(reduce_image(tagged, quality=92).data).info["icc_profile"] == source.info["icc_profile"]


def test_flat_areas_stay_exact_in_true_color():
    photo = small_photo().convert("RGB")
    photo.paste((201, 77, 13), (30, 50, 90, 80))
    picture = reduce_image(photo, quality=92)
    assert not picture.report[0]["lossless"]
    assert (rgba(picture.data)[50:80, 30:90] == (201, 77, 13, 255)).all()


def test_a_gradient_that_is_smallest_without_loss_loses_nothing():
    across, down = np.meshgrid(np.arange(200), np.arange(200))
    gradient = np.dstack([across, down, 255 - across]).astype(np.uint8)
    np.testing.assert_array_equal(rgba(reduce_image(gradient, quality=80).data)[..., :3], gradient)


def test_a_photo_takes_the_lossy_mode_of_webp():
    free = reduce_image(small_photo(), format="webp", quality=55)
    indexed = reduce_image(small_photo(), 256, format="webp", quality=55)
    assert free.data[12:16] == b"VP8 "
    assert len(free.data) < len(indexed.data)


def test_a_screenshot_stays_out_of_the_lossy_mode_of_webp():
    assert reduce_image(screenshot(), format="webp", quality=60).data[12:16] == b"VP8L"


def test_a_lossy_of_0_allows_true_color_only_without_loss():
    assert reduce_image(small_photo(), quality=92, lossy=0).report[0]["lossless"]


@pytest.mark.parametrize(
    "options",
    [{"k": 256}, {"lock": "#123456"}, {"bits": "666"}, {"dither": "none"}, {"method": "wu"}, {"save_table": "a.gpl"}],
    ids=str,
)
def test_an_option_about_the_palette_rules_out_true_color(folder, options):
    with pytest.raises(QuantizeError, match="best score"):
        reduce_image(small_photo(), quality=95, **options)


def test_palettize_never_leaves_the_palette():
    with pytest.raises(QuantizeError, match="best score"):
        palettize(small_photo(), quality=95)


def test_the_empty_palette_of_true_color_is_refused_with_a_reason():
    picture = reduce_image(small_photo(), quality=100)
    with pytest.raises(QuantizeError, match="picture is in true color"):
        palettize(small_photo(), map=picture.palette)


def test_the_bytes_do_not_depend_on_the_threads():
    photo = small_photo().resize((400, 300))
    assert reduce_image(photo, quality=92, threads=1).data == reduce_image(photo, quality=92, threads=3).data


def test_the_command_writes_true_color(run):
    small_photo().save("a.png")
    assert "quality 9" in run("a.png", "--quality", 90).err
    assert opened("a-q.png").mode == "RGB"
