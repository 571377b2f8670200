"""The worst region is where Butteraugli's reference implementation has it, and as bad."""

import numpy as np
import pytest
from quality_helpers import banded, shifted, tinted, top_left

from quantize.image.frames import pack
from quantize.image.measure import worst_region as module
from quantize.image.measure.frame_regions import FrameRegions
from quantize.image.measure.worst_region import distance_for, worst_region


# From butteraugli_main, of libjxl 0.7.
@pytest.mark.parametrize(
    ("height", "width", "damage", "expected"),
    [
        (512, 512, banded, 6.130),
        (301, 257, tinted, 0.533),
        (260, 391, shifted, 36.752),
        (33, 47, banded, 2.308),
    ],
)
def test_the_distance_is_that_of_the_reference(height, width, damage, expected):
    original = top_left(height, width)
    assert distance_for(worst_region(original, damage(original)).score) == pytest.approx(expected, rel=0.04)


def with_blot(pixels, top, left):
    """Return the pixels with 6 x 6 of them made redder."""
    changed = pixels.copy()
    changed[top : top + 6, left : left + 6, 0] ^= 0x40
    return changed


@pytest.mark.parametrize(("top", "left"), [(0, 0), (70, 120), (144, 194)])
def test_the_region_holds_the_damage_and_lies_in_the_picture(top, left):
    original = top_left(150, 200)[..., :3]
    region = worst_region(original, with_blot(original, top, left))
    assert 0 <= region.top <= top <= region.top + region.height - 6 <= 144
    assert 0 <= region.left <= left <= region.left + region.width - 6 <= 194


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (70, 70)])
def test_no_change_scores_100(size):
    assert worst_region(top_left(*size), top_left(*size)).score == 100


@pytest.mark.parametrize("level", [0, 255], ids=["black", "white"])
def test_a_hole_counts_though_one_ground_hides_it(level):
    original = np.full((60, 60, 4), (level, level, level, 255), np.uint8)
    original[0, 0, 3] = 0
    holed = original.copy()
    holed[20:30, 20:30, 3] = 0
    assert worst_region(original, holed).score < 0


def test_slabs_give_what_the_whole_does(monkeypatch):
    original = top_left(301, 100)
    whole = module.DistanceMeter(pack(original)).distances(pack(banded(original)))
    monkeypatch.setattr(module, "SLAB_PIXELS", 1)
    monkeypatch.setattr(module, "MIN_SLAB_ROWS", 70)
    in_slabs = module.DistanceMeter(pack(original)).distances(pack(banded(original)))
    np.testing.assert_allclose(in_slabs, whole, rtol=0.01)


@pytest.mark.parametrize("lefts", [(0,), (701,), (3, 1530), (500, 640)])
def test_a_few_changes_are_measured_as_in_the_whole_width(monkeypatch, lefts):
    original = np.tile(top_left(41, 512), (1, 3, 1))
    damaged = original
    for left in lefts:
        damaged = with_blot(damaged, 20, left)
    in_parts = module.DistanceMeter(pack(original)).distances(pack(damaged))
    monkeypatch.setattr(module, "FEW_COLUMNS_SHARE", 0)
    whole = module.DistanceMeter(pack(original)).distances(pack(damaged))
    np.testing.assert_allclose(in_parts, whole, atol=0.001 * whole.max())


def test_an_animation_has_the_worst_region_of_its_lasting_frames():
    original = top_left(400, 300)
    damaged = with_blot(original, 201, 151)
    regions = FrameRegions()
    for screen in original, damaged, original:
        regions.add(pack(original), pack(screen), duration=250)
    assert regions.worst_score == pytest.approx(worst_region(original, damaged).score, abs=0.1)
