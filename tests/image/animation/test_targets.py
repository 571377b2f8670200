"""Looking ahead for the colors to aim for, and for how much their errors count."""

import numpy as np
import pytest
from animation_helpers import BLACK, WHITE, brighter, canvas, delta_frames, grain, one_palette, with_patch

from quantize.image.animation.targets import LIFETIME_POWER, choose_targets, look_ahead

GRAIN = grain(size=(14, 18))  # its last blocks are cut short


def lifetimes(clip, duration=100):
    """Return how long each block of the first frame is expected to stay, in frames of 100 ms."""
    frame = look_ahead(delta_frames(clip, duration=duration))
    boosts = frame.texture.weights / frame.prepared.texture.weights
    return boosts ** (1 / LIFETIME_POWER)


def test_without_loss_a_frame_aims_for_its_own_pixels():
    clip = [GRAIN, brighter(GRAIN, 1)]
    frames = choose_targets(iter(delta_frames(clip)), one_palette([BLACK, WHITE], lossy=0))
    for frame, pixels in zip(frames, clip, strict=True):
        assert not frame.allows_loss
        np.testing.assert_array_equal(frame.targets, pixels)


def test_with_loss_every_frame_comes_out_in_order():
    clip = [brighter(GRAIN, levels) for levels in range(9)]
    frames = choose_targets(iter(delta_frames(clip)), one_palette([BLACK, WHITE], lossy=20))
    for frame, pixels in zip(frames, clip, strict=True):
        assert frame.allows_loss
        np.testing.assert_array_equal(frame.pixels, pixels)


def test_a_block_that_stays_lives_as_long_as_its_frames():
    assert lifetimes([GRAIN] * 4) == pytest.approx(4, rel=1e-4)


def test_a_block_that_is_replaced_lives_for_one_frame():
    assert lifetimes([GRAIN, brighter(GRAIN, 80), GRAIN]) == pytest.approx(1, rel=1e-4)


def test_a_frame_that_is_shown_for_long_counts_as_several():
    assert lifetimes([GRAIN], duration=300) == pytest.approx(3, rel=1e-4)


def test_a_faint_drift_is_averaged_over_time():
    later = brighter(GRAIN, 1)
    frame = look_ahead(delta_frames([GRAIN, later, later, later]))
    np.testing.assert_array_equal(frame.targets, later)


def test_a_flat_block_keeps_its_color_though_it_drifts():
    block = np.s_[4:8, 4:8]
    first = with_patch(GRAIN, block, 0xFF666666)
    later = brighter(first, 1)
    frame = look_ahead(delta_frames([first, later, later, later]))
    np.testing.assert_array_equal(frame.targets[block], first[block])


def test_a_graphic_is_not_averaged():
    first = canvas(0xFF666666)
    first[:4] = grain(size=(4, 16))
    later = brighter(first, 1)
    frame = look_ahead(delta_frames([first, later, later, later]))
    np.testing.assert_array_equal(frame.targets, first)
