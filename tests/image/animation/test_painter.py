"""Painting frames over the screen."""

import numpy as np
import pytest
from animation_helpers import BLACK, BLUE, CLEAR, RED, WHITE, canvas, delta_frames, one_palette, with_patch

from quantize.image.animation.painter import Painter
from quantize.image.animation.plan import plan_painting
from quantize.image.codecs.base import codec_for
from quantize.image.frames import Disposal, pack

COLORS = [BLACK, WHITE, RED, BLUE, CLEAR]
DARK_RED = 0xFF0000C0
PAGE = canvas(WHITE)
MARK = np.s_[3:7, 5:11]
# Two corners of the mark, between which the page shows.
CORNERS = with_patch(with_patch(PAGE, np.s_[3, 5], RED), np.s_[6, 10], RED)


def planned(clip, *, format="gif", colors=COLORS):
    frames = delta_frames(clip, disposes=codec_for(format).disposes)
    return list(plan_painting(frames, one_palette(colors, format=format), alignment=1, joins_frames=True))


def paint(frames_and_plans, *, format="gif", remembers=False):
    painter = Painter(codec_for(format), remembers=remembers)
    return [painter.paint(frame, plan) for frame, plan in frames_and_plans]


def play(written_frames):
    """Yield the screen after each frame, as a decoder would make it."""
    screen = canvas(CLEAR)
    for frame in written_frames:
        before = screen.copy()
        top, left = frame.corner
        height, width = frame.indices.shape
        rectangle = screen[top : top + height, left : left + width]
        is_drawn = frame.indices != frame.keep
        rectangle[is_drawn] = pack(frame.palette)[frame.indices[is_drawn]]
        yield screen.copy()
        if frame.disposal == Disposal.CLEAR:
            rectangle[:] = CLEAR
        elif frame.disposal == Disposal.RESTORE:
            screen = before


@pytest.mark.parametrize("format", ["gif", "png"])
def test_the_screen_is_what_a_decoder_makes_of_the_written_frames(format):
    clip = [PAGE, with_patch(PAGE, MARK, DARK_RED), CORNERS, with_patch(CORNERS, np.s_[9:, :4], CLEAR), PAGE]
    painted = paint(planned(clip, format=format), format=format)
    decoded = play(frame.written for frame in painted)
    np.testing.assert_array_equal([frame.screen for frame in painted], list(decoded))


def test_a_color_that_the_palette_lacks_takes_the_nearest_entry():
    _, second = paint(planned([PAGE, with_patch(PAGE, MARK, DARK_RED)]))
    np.testing.assert_array_equal(second.screen, with_patch(PAGE, MARK, RED))


def test_only_the_plans_area_is_written():
    _, second = paint(planned([PAGE, CORNERS]))
    assert second.written.corner == (3, 5)
    assert second.written.indices.shape == (4, 6)


def test_a_frame_without_a_plan_leaves_the_screen():
    _, second = paint(planned([CORNERS, CORNERS]))
    assert second.written is None
    np.testing.assert_array_equal(second.screen, CORNERS)


def test_the_codec_may_keep_the_pixels_that_do_not_change():
    _, second = paint(planned([PAGE, CORNERS]))
    np.testing.assert_array_equal(second.written.kept, CORNERS[MARK] == WHITE)


def test_an_unchanged_pixel_stays_though_the_frames_palette_lacks_its_color():
    first, _ = planned([PAGE, CORNERS])
    _, second = planned([PAGE, CORNERS], colors=[RED, BLACK])
    painted = paint([first, second])
    *_, last_screen = play(frame.written for frame in painted)
    np.testing.assert_array_equal(last_screen, CORNERS)


def test_an_apng_frame_that_erases_pixels_keeps_none():
    _, second = paint(planned([PAGE, with_patch(CORNERS, np.s_[4, 7], CLEAR)], format="png"), format="png")
    assert second.written.keep is None


@pytest.mark.parametrize(("remembers", "expected"), [(True, RED), (False, DARK_RED)])
def test_a_pixel_that_comes_back_is_painted_as_before_if_the_painter_remembers(remembers, expected):
    clip = [canvas(DARK_RED), PAGE, canvas(DARK_RED)]
    # The last frame is given a better entry, which stands for dithering that would now come out differently.
    first, second, _ = planned(clip, format="png")
    *_, third = planned(clip, format="png", colors=[*COLORS, DARK_RED])
    *_, last = paint([first, second, third], format="png", remembers=remembers)
    np.testing.assert_array_equal(last.screen, canvas(expected))
