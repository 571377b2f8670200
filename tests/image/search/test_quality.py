"""The search for the smallest file that reaches a `quality`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from helpers import (
    CASES,
    MARBLE,
    animated,
    encoded,
    frame_pixels,
    read_report,
    rgba,
    run_command,
    screenshot,
    small_photo,
)
from PIL import Image
from quality_helpers import region_score, score, score_pixels

from quantize import QuantizeError, palettize, reduce_image

shares_runs = pytest.mark.xdist_group(__name__)  # one worker makes the runs that several tests look at


# Stills


class Search(NamedTuple):
    """The outcome of one search."""

    quality: int  # what was asked for
    reported_score: float
    true_score: float  # of the written file, as Pillow reads it
    reported_region: float
    true_region: float
    size: int


@pytest.fixture(
    scope="module",
    params=[(make, form) for make in (screenshot, small_photo) for form in ("png", "gif", "webp")],
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def searches(request):
    """Return the outcomes for one picture in one format, at three falling qualities."""
    make, form = request.param
    outcomes = []
    for quality in (75, 65, 50):
        picture = reduce_image(make(), format=form, quality=quality)
        outcome = Search(
            quality=quality,
            reported_score=picture.report[0]["ssimulacra2"],
            true_score=score(make(), picture.data),
            reported_region=picture.report[0]["worst_region"],
            true_region=region_score(make(), picture.data),
            size=len(picture.data),
        )
        outcomes.append(outcome)
    return outcomes


@shares_runs
def test_the_reported_score_is_that_of_the_written_pixels(searches):
    for search in searches:
        assert search.reported_score == pytest.approx(search.true_score)


@shares_runs
def test_the_search_stops_just_above_the_quality(searches):
    for search in searches:
        assert search.quality <= min(search.true_score, search.true_region) < search.quality + 6


@shares_runs
def test_the_reported_worst_region_is_that_of_the_written_pixels(searches):
    for search in searches:
        assert search.reported_region == pytest.approx(search.true_region)


@shares_runs
def test_a_lower_quality_takes_fewer_bytes(searches):
    high, middle, low = searches
    assert high.size > middle.size > low.size


def test_the_quality_holds_over_any_ground():
    source = screenshot(shadow=True)
    result = Image.fromarray(rgba(reduce_image(source, quality=85).data))
    for color in ("black", "white"):
        ground = Image.new("RGBA", source.size, color)
        assert score(Image.alpha_composite(ground, source), Image.alpha_composite(ground, result)) > 84.9


def test_a_small_colorful_part_is_not_spoiled_for_a_good_mean():
    page = Image.new("RGB", (500, 300), "white")
    page.paste(small_photo().resize((40, 40)), (400, 200))
    assert region_score(page, reduce_image(page, quality=85).data) >= 85


def test_bits_go_to_the_worst_region_rather_than_everywhere():
    steered = reduce_image(screenshot(), 256, quality=85)
    evenly = (reduce_image(screenshot(), lossy=lossy).data for lossy in range(70, 0, -5))
    first_to_pass = next(data for data in evenly if region_score(screenshot(), data) >= 85)
    assert len(steered.data) < len(first_to_pass)


def test_flat_areas_of_nearly_one_gray_stay_exact():
    page = np.full((240, 320, 4), 255, np.uint8)
    page[:, :100] = rgba(screenshot(shadow=True).convert("RGB"))[:, 220:]
    page[200:, :256, :3] = np.arange(256)[:, None]
    for top, level in (20, 246), (80, 248), (140, 247):
        page[top : top + 40, 120:300, :3] = level
    result = rgba(reduce_image(page, quality=75).data)
    np.testing.assert_array_equal(result[:190, 110:], page[:190, 110:])


@pytest.mark.parametrize("options", [{"k": 256}, {"k": 32}, {"format": "gif"}], ids=str)
def test_small_flat_areas_among_similar_colors_stay_exact(options):
    page = rgba(small_photo().resize((240, 240)))
    patches = [np.s_[top : top + 12, left : left + 12] for top in (40, 120, 200) for left in (20, 100, 180)]
    for patch in patches:
        page[patch] = page[patch][6, 6]
    result = rgba(reduce_image(page, quality=30, **options).data)
    for patch in patches:
        np.testing.assert_array_equal(result[patch], page[patch])


def test_a_worst_region_that_a_palette_cannot_mend_gets_a_notice():
    page = Image.new("RGB", (500, 300), "white")
    page.paste(small_photo().resize((40, 40)), (400, 200))
    picture = reduce_image(page, 4, quality=70)
    assert picture.report[0]["ssimulacra2"] >= 70 > picture.report[0]["worst_region"]
    assert "its worst region could score only" in picture.notices[0]


def test_a_tiny_icon_is_not_spoiled_for_a_score_that_cannot_see_it():
    icon = Image.open(MARBLE).resize((12, 12))
    np.testing.assert_array_equal(rgba(reduce_image(icon, quality=50).data), rgba(icon))


@pytest.fixture
def few_colors():
    return screenshot().convert("RGB").quantize(200).convert("RGB")


def test_a_quality_of_100_is_lossless_where_the_colors_fit(few_colors):
    np.testing.assert_array_equal(rgba(reduce_image(few_colors, quality=100).data), rgba(few_colors))


def test_a_lower_quality_gives_up_colors_that_would_fit(few_colors):
    assert len(reduce_image(few_colors, quality=80).data) < len(reduce_image(few_colors).data)


# Other options bind the search


def test_the_search_stays_within_k():
    assert len(reduce_image(screenshot(), 24, quality=40).palette) <= 24


def test_the_search_keeps_a_locked_color():
    assert reduce_image(screenshot(), quality=60, lock="#123456").palette[0].tolist() == [0x12, 0x34, 0x56, 255]


def test_the_search_keeps_to_the_given_bits():
    levels = reduce_image(screenshot(), quality=40, bits="444").palette
    assert (levels % 0x11 == 0).all()


def test_the_search_keeps_to_nearest_colors_if_told_to():
    picture = reduce_image(screenshot(), quality=60, lossy=0, dither="none")
    nearest = palettize(screenshot(), map=picture.palette, dither="none")
    np.testing.assert_array_equal(rgba(picture.data), rgba(nearest))


def test_a_free_search_beats_one_that_keeps_to_nearest_colors():
    free = reduce_image(screenshot(), quality=60)
    bound = reduce_image(screenshot(), quality=60, lossy=0, dither="none")
    assert len(free.data) < len(bound.data)


# Indexed inputs


def test_an_indexed_still_keeps_its_bytes():
    once = reduce_image(screenshot(shadow=True), quality=90).data
    assert reduce_image(once, quality=50, lossy=90).data == once


@pytest.fixture
def gif_of_photos():
    negative = small_photo().rotate(90).point(lambda level: 255 - level)
    return animated([small_photo().quantize(256), negative.quantize(256)], "GIF", duration=300)


def test_a_gif_gives_up_detail_as_far_as_the_quality(gif_of_photos):
    result = reduce_image(gif_of_photos, quality=70).data
    assert len(result) < 0.8 * len(gif_of_photos)
    for before, after in zip(frame_pixels(gif_of_photos), frame_pixels(result), strict=True):
        assert score_pixels(before, after) >= 65
        assert region_score(Image.fromarray(before), Image.fromarray(after)) >= 70


@pytest.mark.parametrize("quality", [99, 100])
def test_a_gif_keeps_its_bytes_where_loss_would_not_pay(gif_of_photos, quality):
    assert reduce_image(gif_of_photos, quality=quality).data == gif_of_photos


def test_a_gif_with_one_palette_keeps_its_pixels_at_100():
    path = CASES / "anim_patches.gif"
    np.testing.assert_array_equal(frame_pixels(reduce_image(path, quality=100).data), frame_pixels(path))


# Animations


def frame_scores(stills, picture, places=slice(None)):
    """Return the scores of some frames. The stills must each differ from the one before, so that none are joined."""
    written = frame_pixels(picture.data)
    assert len(written) == len(stills)
    return [score_pixels(rgba(still), pixels) for still, pixels in zip(stills[places], written[places], strict=True)]


def flat_slides(count):
    """Return stills that are black and white in turn. They lose nothing, so they raise an animation's mean score."""
    return [Image.new("RGB", (160, 160), "white" if number % 2 else "black") for number in range(count)]


def test_an_animations_score_weighs_its_frames_by_time():
    stills = [small_photo(), screenshot().convert("RGB").crop((20, 20, 180, 180))]
    durations = [150, 50]
    picture = reduce_image(animated(stills, "PNG", duration=durations), quality=60)
    mean = np.average(frame_scores(stills, picture), weights=durations)
    assert picture.report[0]["ssimulacra2"] == pytest.approx(mean)
    assert mean >= 60


@pytest.mark.parametrize(
    ("n_slides", "place", "duration"),
    [
        pytest.param(10, 3, 5000, id="long among few"),
        pytest.param(100, 41, 300, id="brief among many"),
        pytest.param(100, 100, 300, id="brief after many"),
    ],
)
def test_no_lasting_frame_falls_far_under_the_quality(n_slides, place, duration):
    stills = flat_slides(n_slides)
    durations = [100] * n_slides
    stills.insert(place, small_photo())
    durations.insert(place, duration)
    picture = reduce_image(animated(stills, "PNG", duration=durations), quality=70)
    (photo_score,) = frame_scores(stills, picture, slice(place, place + 1))
    assert photo_score >= 65


def test_a_picture_that_lasts_over_many_brief_frames_keeps_its_quality():
    photos = [small_photo().convert("RGB") for _ in range(6)]
    for number, photo in enumerate(photos):
        photo.putpixel((0, 0), (40 * number, 0, 0))  # so that the frames are not joined
    stills = [*flat_slides(90), *photos, *flat_slides(110)]
    picture = reduce_image(animated(stills, "PNG", duration=50), quality=70)
    assert min(frame_scores(stills, picture, slice(90, 96))) >= 64


# The command


class Comparison(NamedTuple):
    """What a run with --quality 80 and --compare left."""

    stderr: str
    records: list[dict]  # one for each method, with the written one first
    true_score: float


@pytest.fixture(scope="module")
def comparison(in_new_folder):
    with in_new_folder():
        screenshot().save("a.png")
        done = run_command("a.png", "--quality", 80, "--compare", "--report", "report.jsonl")
        return Comparison(done.err, read_report("report.jsonl"), score("a.png", "a-q.png"))


@shares_runs
def test_every_compared_method_reaches_the_quality(comparison):
    assert min(record["ssimulacra2"] for record in comparison.records) >= 80


@shares_runs
def test_the_command_reports_the_score_of_the_file_that_it_wrote(comparison):
    assert comparison.records[0]["ssimulacra2"] == pytest.approx(comparison.true_score)


@shares_runs
def test_the_report_has_the_bytes_of_the_input(comparison):
    assert comparison.records[0]["input_bytes"] == len(encoded(screenshot(), "PNG"))


@shares_runs
def test_the_score_is_shown_in_the_summary_as_in_the_comparison(comparison):
    assert comparison.stderr.count("SSIMULACRA2") == 2


def test_the_score_is_not_shown_unless_a_quality_was_asked_for(run):
    screenshot().save("a.png")
    assert "SSIMULACRA2" not in run("a.png").err


def test_a_quality_out_of_reach_is_refused_with_the_best_score(refused):
    small_photo().save("a.png")
    assert "the best score that was reached is 7" in refused("a.png", "--quality", 99, "-k", 256)


def test_a_quality_out_of_reach_passes_the_input_through_if_asked_to(run):
    small_photo().save("a.png")
    assert "passed through" in run("a.png", "--quality", 99, "-k", 256, "--skip-if-larger").err
    assert Path("a-q.png").read_bytes() == Path("a.png").read_bytes()


def test_pixels_in_memory_are_no_file_to_pass_through():
    with pytest.raises(QuantizeError, match="best score"):
        reduce_image(small_photo(), 256, quality=99, skip_if_larger=True)
