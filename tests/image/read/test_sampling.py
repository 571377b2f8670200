"""`fps` and `width`."""

import numpy as np
import pytest
from helpers import CASES, encoded, frame_durations, opened, rgba
from image_read_helpers import gray, levels

from quantize import reduce_image
from quantize.image.read.timing import resampled


@pytest.fixture
def red_on_hidden_green():
    """A red square, with transparent pixels around it that are green."""
    pixels = np.full((90, 90, 4), (0, 255, 0, 0), np.uint8)
    pixels[20:71, 20:71] = (255, 0, 0, 255)
    return pixels


@pytest.mark.parametrize(
    ("fps", "expected_levels", "expected_durations"),
    [
        (5, [0, 40, 100], [200] * 3),  # the last tick shows the last frame
        (20, [0, 20, 40, 60, 80, 100], [100] * 6),
    ],
)
def test_fps_resamples_an_animation_over_the_same_length(fps, expected_levels, expected_durations):
    first, *rest = [gray(level) for level in range(0, 120, 20)]
    source = encoded(first, "GIF", save_all=True, append_images=rest, duration=100)
    data = reduce_image(source, fps=fps).data
    assert levels(data) == expected_levels
    assert frame_durations(data) == expected_durations


def test_a_frame_that_begins_just_after_a_tick_is_on_time():
    frames = [("a", 101), ("b", 99), ("c", 100)]
    assert list(resampled(frames, fps=10)) == [("a", 100), ("b", 100), ("c", 100)]


def test_width_scales_down_without_aliasing():
    stripes = np.tile(np.uint8([0, 255]), (60, 150))
    reds = rgba(reduce_image(stripes, width=70).data)[:, 3:-3, 0]
    assert np.abs(reds.astype(int) - 128).max() <= 2


def test_width_scales_down_without_fringes(red_on_hidden_green):
    pixels = rgba(reduce_image(red_on_hidden_green, width=31).data)
    assert pixels.shape == (31, 31, 4)
    visible = pixels[pixels[..., 3] > 0]
    assert (visible[:, :3] == [255, 0, 0]).all()


def test_width_never_scales_up(red_on_hidden_green):
    assert opened(reduce_image(red_on_hidden_green, width=500).data).size == (90, 90)


def test_width_is_that_of_the_upright_picture(run):
    sideways = CASES / "orientation6.jpg"
    width, height = opened(reduce_image(sideways).data).size
    result = run(sideways, "--width", width // 2, "-o", "-").stdout
    assert opened(result).size == (width // 2, height // 2)
