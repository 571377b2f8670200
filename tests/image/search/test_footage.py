"""The size, the rate and the loss at which a clip fits in a number of bytes."""

from pathlib import Path

import numpy as np
import pytest
from helpers import PHOTO, animated, frame_durations, frame_pixels, opened, screenshot, small_photo, video
from PIL import Image

from quantize import QuantizeError, progress, reduce_image

pytestmark = pytest.mark.xdist_group(__name__)

N_FRAMES = 40


@pytest.fixture(scope="module")
def pan():
    """Frames of 256 x 192 that move across a photo."""
    photo = Image.open(PHOTO).convert("RGB")
    return [photo.crop((5 * number, 2 * number, 256 + 5 * number, 192 + 2 * number)) for number in range(N_FRAMES)]


@pytest.fixture(scope="module")
def film(pan):
    """Two seconds."""
    return video(pan, rate=20, preset="ultrafast")


@pytest.fixture(scope="module")
def fitted(film):
    """The film in 100 kB, and how many frames were read for that."""
    amounts = []
    with progress.listening(lambda _unit, amount, _total: amounts.append(amount)):
        return reduce_image(film, max_size="100k", threads=1), sum(amounts)


def test_a_film_nearly_fills_its_budget(fitted):
    picture, _ = fitted
    assert 80_000 <= len(picture.data) <= 100_000


def test_a_film_gives_up_size_as_well_as_rate(fitted):
    picture, _ = fitted
    assert 114 <= opened(picture.data).height < 192
    assert 6 <= picture.n_frames / 2 < 20
    assert sum(frame_durations(picture.data)) == pytest.approx(2000, abs=160)


def test_the_choice_is_told(fitted):
    picture, _ = fitted
    width, height = opened(picture.data).size
    [notice] = picture.notices
    assert f"{width} x {height} and 6.67 frames a second" in notice


def test_the_search_reads_few_frames(fitted):
    _, n_frames_read = fitted
    assert n_frames_read <= 3 * N_FRAMES


def test_the_command_gives_the_same_bytes_on_other_threads(run, film, fitted):
    Path("film.mp4").write_bytes(film)
    assert run("film.mp4", "--max-size", "100k", "--threads", 3, "-o", "-").stdout == fitted[0].data


def test_a_width_that_was_given_stays(film):
    picture = reduce_image(film, max_size="60k", width=120)
    assert len(picture.data) <= 60_000
    assert opened(picture.data).width == 120
    assert picture.n_frames < N_FRAMES


def test_the_rate_of_stills_stays(pan):
    picture = reduce_image(pan[:10], max_size="40k", fps=25)
    assert 32_000 <= len(picture.data) <= 40_000
    assert frame_durations(picture.data) == [40] * 10


def test_a_loss_that_was_given_stays(film):
    assert reduce_image(film, max_size="50k", lossy=15, trim="-1").notices[0].endswith("--lossy 15")


def test_a_generous_budget_gives_a_better_picture_than_a_plain_run(film):
    plain = reduce_image(film, trim="-0.2")
    generous = reduce_image(film, max_size="9M", trim="-0.2")
    assert frame_pixels(generous.data).shape == frame_pixels(plain.data).shape
    assert generous.report[0]["mse"] < plain.report[0]["mse"]


def test_frames_of_few_colors_stay_exact_if_they_fit(pan):
    posters = [frame.quantize(40).convert("RGB") for frame in pan[:3]]
    assert reduce_image(posters, fps=5, max_size="9M").report[0]["lossless"]


def test_a_screen_recording_gives_up_rate_but_not_size():
    window = np.array(screenshot().convert("RGB"))
    scrolling = video([Image.fromarray(np.roll(window, 3 * number, axis=0)) for number in range(30)], rate=15, qp="0")
    budget = len(reduce_image(scrolling).data) // 3
    picture = reduce_image(scrolling, max_size=budget)
    assert len(picture.data) <= budget
    assert opened(picture.data).size == (320, 240)
    assert picture.n_frames < 30


def test_a_film_between_black_bars_is_still_a_film(pan):
    boxed = [frame.crop((-170, 0, 426, 192)) for frame in pan[:20]]
    picture = reduce_image(video(boxed, rate=20, preset="ultrafast"), max_size="90k")
    assert picture.n_frames >= 6
    assert opened(picture.data).width < 596


def test_a_pointer_over_a_wallpaper_is_a_screen_recording(pan):
    desktops = [pan[0].copy() for _ in range(20)]
    for number, desktop in enumerate(desktops):
        desktop.paste("white", (9 * number, 50, 9 * number + 6, 60))
    budget = len(reduce_image(desktops, format="gif").data) * 2 // 3
    assert opened(reduce_image(desktops, format="gif", max_size=budget).data).size == (256, 192)


def test_colors_go_when_nothing_else_may(film):
    picture = reduce_image(film, max_size="6k", width=96, fps=4)
    assert len(picture.data) <= 6000
    assert "a lower --width or a lower --fps" in picture.notices[0]


def test_a_budget_out_of_reach_is_refused_with_advice(film):
    with pytest.raises(QuantizeError, match=r"does not fit in 50 bytes.*so try a shorter --trim"):
        reduce_image(film, max_size=50, trim="-0.5")


def test_an_animation_that_barely_fits_is_told_what_would_help():
    source = animated([small_photo().rotate(angle) for angle in (0, 10)], "GIF", duration=100)
    picture = reduce_image(source, max_size="4k")
    assert opened(picture.data).size == (160, 160)
    assert "a lower --width or a lower --fps" in picture.notices[0]


def test_a_fixed_size_that_costs_most_of_the_frames_is_told_to_be_lower(film):
    options = {"width": 96, "height": 96, "fit": "cover", "lossy": 20}
    budget = len(reduce_image(film, fps=6, **options).data)
    picture = reduce_image(film, max_size=budget, **options)
    assert "look better with a lower --width and --height" in picture.notices[-1]
