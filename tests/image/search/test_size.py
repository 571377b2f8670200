"""Where the search for a size looks, on a stand-in for an image whose size is a known function of its settings."""

import math
from types import SimpleNamespace

import pytest

from quantize import QuantizeError
from quantize.image.options import ImageOptions
from quantize.image.search.base import MAX_LOSSY, STILL_KNEE
from quantize.image.search.size import CLOSE_ENOUGH, SizeSearch
from quantize.image.settings import resolve


def size_of(k, lossy):
    """Bytes grow with the bits of an index, and halve with each 50 of loss."""
    return round(10_000 * math.log2(k) * 2 ** (-lossy / 50))


class StandInQuantizer:
    min_k = 2
    max_k = 256
    image = SimpleNamespace(is_animation=False)

    def __init__(self, **options):
        self.settings = resolve(ImageOptions.parse(options))

    def parses(self):
        return False

    def quantize_with(self, k, settings):
        lossy = settings.remap.lossy
        return SimpleNamespace(k=k, lossy=lossy, encode=lambda: SimpleNamespace(data=bytes(size_of(k, lossy))))


def search(limit, **options):
    return SizeSearch(StandInQuantizer(**options), limit).run()


def test_a_generous_limit_loses_nothing():
    best = search(size_of(256, 0))
    assert (best.k, best.lossy) == (256, 0)


def test_loss_is_spent_before_colors():
    best = search(size_of(256, 30))
    assert best.k == 256
    assert 30 <= best.lossy < STILL_KNEE


def test_colors_are_dropped_from_the_knee_on():
    best = search(size_of(40, STILL_KNEE))
    assert best.k <= 40
    assert best.lossy == STILL_KNEE


def test_loss_past_the_knee_is_the_last_resort():
    best = search(size_of(2, 90))
    assert best.k == 2
    assert STILL_KNEE < best.lossy <= MAX_LOSSY


def test_a_loss_that_was_typed_stays():
    assert search(size_of(20, 10), lossy=10).lossy == 10


@pytest.mark.parametrize("limit", range(2_600, 80_000, 3_700))
def test_any_limit_in_reach_is_nearly_filled(limit):
    best = search(limit)
    assert CLOSE_ENOUGH * limit <= size_of(best.k, best.lossy) <= limit


def test_a_limit_out_of_reach_is_refused_with_the_smallest_size():
    with pytest.raises(QuantizeError, match=f"the smallest that was reached is {size_of(2, MAX_LOSSY):,}"):
        search(100)
