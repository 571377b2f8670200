"""Choosing between a frame's own palette and the file's."""

from types import SimpleNamespace

import numpy as np
from animation_helpers import (
    BLACK,
    BLUE,
    CLEAR,
    RED,
    WHITE,
    animation_settings,
    canvas,
    delta_frames,
    grain,
    with_patch,
)

from quantize.image.animation.frame_palettes import FramePalettes
from quantize.image.animation.plan import plan_painting
from quantize.image.animation.targets import choose_targets
from quantize.image.codecs.base import codec_for
from quantize.image.frames import pack

SIZE = 48, 48
DARK = grain(SIZE, low=0, high=60)
LIGHT = grain(SIZE, low=190, high=250)


def chooser_for(*, k=None, is_footage=False):
    source = SimpleNamespace(palette=None, is_footage=is_footage)
    return FramePalettes(source, codec_for("gif"), animation_settings(k=k, lossy=20, lossy_is_auto=True))


def plans(clip, chooser):
    frames = choose_targets(iter(delta_frames(clip, disposes=False)), chooser)
    return [plan for _, plan in plan_painting(frames, chooser, alignment=1, joins_frames=True)]


def colors_of(palette):
    return set(pack(palette.colors).tolist())


def test_the_files_palette_grows_by_the_colors_of_exact_frames():
    chooser = chooser_for()
    planned = plans([canvas(WHITE), canvas(RED), canvas(BLUE)], chooser)
    assert not any(plan.has_own_palette for plan in planned)
    assert colors_of(chooser.file_palette) == {WHITE, RED, BLUE, CLEAR}


def test_an_exact_frame_gets_its_own_palette_once_the_files_is_full():
    first = with_patch(canvas(WHITE), np.s_[:4], BLACK)
    second = with_patch(canvas(RED), np.s_[:4], BLUE)
    _, plan = plans([first, second], chooser_for(k=4))
    assert plan.has_own_palette
    assert colors_of(plan.remapper.palette) == {RED, BLUE, CLEAR}


def test_a_new_scene_gets_its_own_palette():
    first, second = plans([DARK, LIGHT], chooser_for())
    assert not first.has_own_palette
    assert second.has_own_palette


def test_a_scene_that_comes_back_uses_the_files_palette():
    *_, third = plans([DARK, LIGHT, DARK], chooser_for())
    assert not third.has_own_palette


def test_a_palette_that_is_not_tracked_serves_the_next_frame_of_its_scene():
    _, second, third = plans([DARK, LIGHT, np.roll(LIGHT, 1, axis=1)], chooser_for(k=32))
    assert third.remapper is second.remapper


def test_a_small_change_gets_a_small_palette():
    mark = np.s_[:20, :20]
    _, second = plans([DARK, with_patch(DARK, mark, LIGHT[mark])], chooser_for())
    assert second.has_own_palette
    assert len(second.remapper.palette.colors) <= 64


def test_many_grays_are_exact_unless_they_are_footage():
    levels = np.random.default_rng(0).integers(0, 200, SIZE, dtype=np.uint32)
    [frame] = delta_frames([levels * 0x010101 | BLACK])
    assert len(chooser_for().exact_colors(frame)) == 200
    assert chooser_for(is_footage=True).exact_colors(frame) is None


def test_changes_that_fill_a_palette_are_not_exact_among_pixels_of_other_colors():
    changed = with_patch(canvas(WHITE), np.s_[0, 0], RED)
    changed[5, 5] = BLUE
    _, frame = delta_frames([canvas(WHITE), changed])
    assert chooser_for(k=2).exact_colors(frame) is None
    assert chooser_for(k=3).exact_colors(frame).tolist() == [RED, BLUE]
