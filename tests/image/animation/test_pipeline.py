"""The limits that hold for a whole pass over an animation: bytes, threads, memory and pixels."""

import tracemalloc

import numpy as np
import pytest
from animation_helpers import FORMATS, footage
from helpers import encoded
from PIL import Image

from quantize import QuantizeError, reduce_image


def peak_memory(stills, **options):
    tracemalloc.start()
    try:
        reduce_image(stills, threads=1, **options)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak


def frames_of_100_pixels(n_frames):
    return [Image.new("L", (10, 10), level) for level in range(n_frames)]


@pytest.mark.parametrize("limit", [20_000, 5_000])
@pytest.mark.parametrize("format", FORMATS)
def test_max_size_holds_for_an_animation(format, limit):
    picture = reduce_image(footage(4, pan=7), format=format, max_size=limit)
    assert 0.8 * limit < len(picture.data) <= limit


def test_threads_change_no_byte():
    clip = footage(5, pan=5, size=(180, 240))
    results = {reduce_image(clip, format="gif", threads=threads).data for threads in (1, 2, 5)}
    assert len(results) == 1


@pytest.mark.parametrize(
    "options", [{"format": "gif"}, {"format": "gif", "k": 64}, {"format": "webp", "effort": "fast"}], ids=str
)
def test_memory_does_not_grow_with_the_frames(monkeypatch, options):
    monkeypatch.setattr("quantize.image.read.single_image.CACHED_PIXELS", 0)
    pair = [encoded(Image.new("RGB", (200, 150), (red, 9, 9)), "PNG") for red in (0, 99)]
    peak_memory(pair * 2, **options)  # which does the imports
    short_peak = peak_memory(pair * 20, **options)
    long_peak = peak_memory(pair * 100, **options)
    assert long_peak < 1.3 * short_peak


def test_memory_does_not_grow_with_the_frames_in_true_color(monkeypatch):
    monkeypatch.setattr("quantize.image.read.single_image.CACHED_PIXELS", 0)
    across, down = np.meshgrid(np.arange(200), np.arange(150))
    ramps = [np.dstack([across, down, np.full_like(down, blue)]).astype(np.uint8) for blue in (0, 99)]
    pair = [encoded(Image.fromarray(ramp), "PNG") for ramp in ramps]
    options = {"format": "png", "quality": 100, "effort": "fast"}
    peak_memory(pair * 2, **options)  # which does the imports
    assert peak_memory(pair * 50, **options) < 1.3 * peak_memory(pair * 17, **options)


def test_the_pixel_limit_holds_for_each_frame():
    with pytest.raises(QuantizeError, match="limit of 99"):
        reduce_image(frames_of_100_pixels(2), max_pixels=99)


def test_all_frames_together_may_have_forty_times_the_pixel_limit():
    assert reduce_image(frames_of_100_pixels(40), max_pixels=100).n_frames == 40
    with pytest.raises(QuantizeError, match=r"41 frames .* limit of 4,000"):
        reduce_image(frames_of_100_pixels(41), max_pixels=100)
