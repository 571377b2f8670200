"""Our SSIMULACRA2 gives the scores of its reference implementation."""

import numpy as np
import pytest
from helpers import MARBLE, PHOTO, rgba
from quality_helpers import banded, score_pixels, shifted, tinted, top_left

from quantize.image.measure import ssimulacra2


# From the `ssimulacra2` package, version 0.3.0. The marble has the lower of its scores over black and over white.
@pytest.mark.parametrize(
    ("source", "height", "width", "damage", "expected"),
    [
        (PHOTO, 512, 512, banded, 55.97),
        (PHOTO, 301, 257, tinted, 93.06),
        (PHOTO, 260, 391, shifted, 5.11),
        (PHOTO, 131, 500, banded, 65.38),
        (PHOTO, 33, 47, banded, 80.15),
        (PHOTO, 9, 130, shifted, 85.50),
        (MARBLE, 128, 128, banded, 48.91),
    ],
    ids=lambda value: getattr(value, "stem", None),
)
def test_the_score_agrees_with_the_reference(source, height, width, damage, expected):
    bottom_left = np.ascontiguousarray(rgba(source)[-height:, :width])
    assert score_pixels(bottom_left, damage(bottom_left)) == pytest.approx(expected, abs=0.05)


def test_working_in_slabs_changes_no_score(monkeypatch):
    pixels = top_left(height=301, width=257)
    whole = score_pixels(pixels, banded(pixels))
    monkeypatch.setattr(ssimulacra2, "SLAB_PIXELS", 257 * 50)
    assert score_pixels(pixels, banded(pixels)) == pytest.approx(whole, abs=1e-3)


small_and_thin = pytest.mark.parametrize(("height", "width"), [(1, 1), (3, 200), (200, 7), (64, 64)])


@small_and_thin
def test_no_change_scores_100(height, width):
    pixels = top_left(height, width)
    assert score_pixels(pixels, pixels) == 100


@small_and_thin
def test_a_change_scores_under_100(height, width):
    pixels = top_left(height, width)
    assert score_pixels(pixels, pixels ^ np.uint8([16, 16, 0, 0])) < 100
