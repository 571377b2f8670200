"""A review's crops are the worst region of the input and of the file that was written."""

import re

import numpy as np
import pytest
from helpers import CASES, MARBLE, animated, encoded, frame_pixels, mse, opened, rgba, screenshot, small_photo, video
from PIL import Image
from quality_helpers import score
from review_helpers import Page

from quantize import reduce_image

pytestmark = pytest.mark.usefixtures("folder")


def reviewed(source, **options):
    """Return a picture, and the article of its review."""
    picture = reduce_image(source, review="review.html", **options)
    (article,) = Page("review.html").articles
    return picture, article


def shown_area(article):
    """Return the rows and columns that an article says that its crops are from."""
    left, top = map(int, re.match(r"x (\d+), y (\d+)", article.facts["at"]).groups())
    height, width = article.pictures["after"].shape[:2]
    return np.s_[top : top + height, left : left + width]


def assert_shows(article, before, after):
    area = shown_area(article)
    np.testing.assert_array_equal(article.pictures["before"], before[area])
    np.testing.assert_array_equal(article.pictures["after"], after[area])


@pytest.mark.parametrize("format", ["png", "gif", "webp", "bmp"])
def test_the_crops_have_the_pixels_of_both_files(format):
    picture, article = reviewed(small_photo(), k=8, format=format)
    assert_shows(article, rgba(small_photo()), rgba(picture.data))
    assert float(article.facts["score"]) == pytest.approx(score(small_photo(), picture.data), abs=0.1)


def test_the_crops_keep_partial_alpha():
    picture, article = reviewed(MARBLE, k=8)
    assert_shows(article, rgba(MARBLE), rgba(picture.data))


@pytest.mark.parametrize("seed", range(4))
def test_the_crop_holds_the_one_spot_that_was_spoiled(seed):
    x, y = np.random.default_rng(seed).integers([295, 195]).tolist()
    image = Image.new("RGB", (300, 200), "white")
    image.paste("red", (x, y, x + 5, y + 5))
    _, article = reviewed(image, map="#fff,#000")
    assert (article.pictures["before"] == [255, 0, 0, 255]).all(axis=2).sum() == 25


@pytest.mark.parametrize("arguments", ["--in-place", "-k 8 -f -o a.png"])
def test_an_input_that_is_written_over_is_shown_as_it_was(run, arguments):
    screenshot().save("a.png")
    run("a.png", *arguments.split(), "--review", "review.html")
    assert_shows(Page("review.html").articles[0], rgba(screenshot()), rgba("a.png"))


def test_a_pipe_is_reviewed(run):
    written = run("-k", 8, "--review", "review.html", stdin=encoded(small_photo(), "PNG")).stdout
    assert_shows(Page("review.html").articles[0], rgba(small_photo()), rgba(written))


def test_an_edit_is_not_shown_as_damage():
    _, article = reviewed(screenshot(shadow=True), width=160, background="red")
    assert float(article.facts["worst region"]) > 70
    assert article.pictures["before"][..., 3].min() == 255


def test_a_conversion_to_srgb_is_not_shown_as_damage():
    profile = opened(CASES / "display_p3.png").info["icc_profile"]
    tagged = encoded(screenshot(), "PNG", icc_profile=profile)
    _, article = reviewed(tagged, format="gif")
    assert float(article.facts["worst region"]) > 70


def test_an_animation_shows_its_worst_frame_though_others_were_joined():
    blank = Image.new("RGB", (160, 160), "white")
    stills = [blank, blank, blank, small_photo().convert("RGB"), blank]
    picture, article = reviewed(animated(stills, "WEBP", duration=300, lossless=True), k=8, format="gif")
    assert article.facts["at"].endswith("at 0.90 s")
    assert_shows(article, rgba(small_photo()), frame_pixels(picture.data)[1])


@pytest.mark.parametrize("options", [{"fps": 30}, {"max_size": "50k"}], ids=["rounded times", "a search for a size"])
def test_frames_are_matched_with_those_that_they_were_made_from(options):
    stills = [small_photo().convert("RGB").crop((4 * step, 0, 4 * step + 64, 64)) for step in range(24)]
    _, article = reviewed(video(stills, rate=30), **options)
    before, after = (Image.fromarray(article.pictures[name]) for name in ("before", "after"))
    assert mse(before, after) < mse(stills[0], stills[1]) / 10
