"""Moving an earlier frame's palette to a later frame."""

import numpy as np
import pytest
from animation_helpers import animation_settings, delta_frames
from helpers import small_photo

from quantize.image.animation.needed_pixels import NeededPixels
from quantize.image.animation.tracking import may_track, tracked_palette
from quantize.image.frames import pack
from quantize.image.palette.fit import PaletteFitter

K = 256
SETTINGS = animation_settings(lossy=20).palette
PHOTO = np.array(small_photo().convert("RGBA").resize((200, 160)))
MAGENTA = 255, 0, 255, 255


def all_needed(pixels):
    [frame] = delta_frames([pack(pixels)], disposes=False)
    return NeededPixels(frame, frame.changed, frame.area, keeps_flat_areas=True)


def new_fit(pixels):
    return PaletteFitter(all_needed(pixels).histogram(SETTINGS), SETTINGS, for_mixes=False).fit_k(K)


def tracked(pixels, *, after=PHOTO, k=K):
    return tracked_palette(all_needed(pixels), new_fit(after), k, SETTINGS)


def mean_error(pixels, palette):
    """Return the mean squared distance to the nearest opaque entry, over every seventh pixel."""
    points = SETTINGS.space.points(pack(pixels).ravel()[::7])
    entries = SETTINGS.space.points(pack(palette.colors[palette.colors[:, 3] > 0]))
    return np.square(points[:, None] - entries).sum(axis=2).min(axis=1).mean()


@pytest.mark.parametrize("channels", [[0, 1, 2, 3], [2, 0, 1, 3]], ids=["same scene", "after a cut"])
def test_a_tracked_palette_serves_about_as_well_as_a_new_fit(channels):
    later = np.ascontiguousarray(PHOTO[20:, 20:][..., channels])
    assert mean_error(later, tracked(later)) < 1.3 * mean_error(later, new_fit(later))


@pytest.mark.parametrize("k", [16, 64, 256])
def test_it_has_at_most_k_entries_of_which_one_is_transparent(k):
    alphas = tracked(PHOTO, k=k).colors[:, 3]
    assert 0.9 * k <= len(alphas) <= k
    assert sorted(alphas)[:2] == [0, 255]


@pytest.mark.parametrize("place", [np.s_[40:56, 40:56], np.s_[81, 10:190]], ids=["flat area", "thin line"])
def test_a_new_mark_gets_its_exact_color(place):
    later = PHOTO.copy()
    later[place] = MAGENTA
    assert list(MAGENTA) in tracked(later).colors.tolist()


def test_a_small_new_light_gets_an_entry_near_its_color():
    later = PHOTO.copy()
    later[70:76, 90:96, :3] = np.random.default_rng(0).integers(8, size=(6, 6, 3)) + np.array([0, 240, 0])
    distances = np.abs(tracked(later).colors.astype(int) - [4, 244, 4, 255]).max(axis=1)
    assert distances.min() <= 6


def test_few_colors_call_for_a_new_fit():
    assert tracked(PHOTO | np.uint8(0x3F)) is None


@pytest.mark.parametrize("change", [{"effort": "best"}, {"method": "wu"}, {"restarts": 3}, {"k": 16}], ids=str)
def test_a_fit_that_was_asked_for_is_not_tracked(change):
    assert may_track(SETTINGS)
    assert not may_track(SETTINGS.with_params(**change))
