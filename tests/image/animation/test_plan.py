"""Choosing what to paint."""

from types import SimpleNamespace

import numpy as np
import pytest
from animation_helpers import (
    BLACK,
    CLEAR,
    RED,
    WHITE,
    animation_settings,
    brighter,
    canvas,
    delta_frames,
    grain,
    one_palette,
    with_patch,
)

from quantize.image.animation.frame_palettes import FramePalettes
from quantize.image.animation.plan import NeedsOnePaletteError, plan_painting
from quantize.image.animation.targets import choose_targets
from quantize.image.codecs.base import codec_for

SIZE = 400, 400  # smaller frames get a lower rate
GRAIN = grain(SIZE)
MARK = np.s_[21:30, 43:50]


def plans(clip, *, lossy=20, alignment=1, joins_frames=True):
    """Return each frame's plan. No frame looks ahead, so the targets are the pixels."""
    frames = delta_frames(clip, disposes=False)
    if lossy:
        frames = [frame._replace(lossy_texture=frame.prepared.texture) for frame in frames]
    chooser = one_palette([BLACK, WHITE], lossy=lossy)
    return [plan for _, plan in plan_painting(frames, chooser, alignment=alignment, joins_frames=joins_frames)]


def test_without_loss_the_faintest_change_is_painted():
    _, second = plans([GRAIN, brighter(GRAIN, 1)], lossy=0)
    assert second.needed.all()
    assert second.rate == 0


def test_a_frame_of_faint_changes_is_not_painted():
    _, second = plans([GRAIN, brighter(GRAIN, 1)])
    assert second is None


def test_a_frame_of_faint_changes_is_one_pixel_where_all_frames_must_stay():
    _, second = plans([GRAIN, brighter(GRAIN, 1)], joins_frames=False)
    assert not second.needed.any()
    assert second.area == np.s_[0:1, 0:1]


def test_faint_changes_are_painted_once_they_add_up():
    fade = plans([brighter(GRAIN, levels) for levels in range(8)])
    assert fade[1] is None
    assert any(plan is not None for plan in fade[2:])


def test_the_area_leaves_out_the_faint_changes():
    marked = with_patch(brighter(GRAIN, 1), MARK, RED)
    _, second = plans([GRAIN, marked])
    assert second.area == MARK
    np.testing.assert_array_equal(second.needed, marked == RED)


def test_the_area_begins_where_the_codec_allows():
    _, second = plans([GRAIN, with_patch(GRAIN, MARK, RED)], alignment=2)
    assert second.area == np.s_[20:30, 42:50]


def test_any_change_of_a_flat_area_is_painted():
    gray = canvas(0xFF666666, SIZE)
    _, second = plans([gray, brighter(gray, 1)])
    assert second.needed.all()


def test_any_change_of_alpha_is_painted():
    one_level_of_alpha = np.uint32(0x01000000)
    _, second = plans([GRAIN, GRAIN - one_level_of_alpha])
    assert second.needed.all()


def test_repainting_many_colors_after_a_clear_needs_one_palette():
    colorful = grain((32, 32), low=0, high=256)
    source = SimpleNamespace(palette=None, is_footage=False)
    chooser = FramePalettes(source, codec_for("gif"), animation_settings(k=16))
    frames = choose_targets(iter(delta_frames([colorful, with_patch(colorful, np.s_[:4, :4], CLEAR)])), chooser)
    with pytest.raises(NeedsOnePaletteError):
        list(plan_painting(frames, chooser, alignment=1, joins_frames=True))
