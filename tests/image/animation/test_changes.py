"""Joining equal frames, comparing each frame with the screen, and choosing disposals."""

import numpy as np
import pytest
from animation_helpers import BLACK, BLUE, CLEAR, RED, WHITE, canvas, delta_frames, prepared_frames, with_patch

from quantize.image.animation.changes import after_disposal, join_equal_frames
from quantize.image.frames import Disposal

WHOLE = np.s_[0:16, 0:16]
MARK = np.s_[2:6, 3:8]
OTHER_MARK = np.s_[10:12, 11:13]
PAGE = canvas(WHITE)
MARKED = with_patch(PAGE, MARK, RED)


def joined_timings(clip, *, duration=100, enabled=True):
    """Return each joined frame's duration and number of source frames."""
    joined = join_equal_frames(prepared_frames(clip, duration), enabled=enabled)
    return [(frame.duration, frame.n_source_frames) for frame in joined]


def disposals(clip, *, disposes=True):
    return [frame.disposal for frame in delta_frames(clip, disposes=disposes)]


def test_equal_frames_in_a_row_are_joined():
    assert joined_timings([PAGE, PAGE, PAGE, MARKED, PAGE]) == [(300, 3), (100, 1), (100, 1)]


def test_no_frames_are_joined_if_that_is_turned_off():
    assert joined_timings([PAGE, PAGE], enabled=False) == [(100, 1), (100, 1)]


@pytest.mark.parametrize("duration", [10, 400_000], ids=["browsers slow it down", "no format holds the sum"])
def test_frames_are_not_joined_where_that_would_play_differently(duration):
    assert joined_timings([PAGE, PAGE], duration=duration) == [(duration, 1), (duration, 1)]


def test_a_change_of_hidden_color_is_no_change():
    clip = [with_patch(PAGE, MARK, hidden) for hidden in (0x00123456, 0x00654321)]
    _, second = delta_frames(clip, disposes=False)
    assert not second.changed.any()


def test_the_first_frame_covers_the_canvas_though_little_of_it_is_visible():
    [first] = delta_frames([with_patch(canvas(CLEAR), MARK, RED)])
    assert first.area == WHOLE


def test_a_later_frame_has_only_its_changes():
    _, second = delta_frames([PAGE, MARKED])
    assert second.area == MARK
    np.testing.assert_array_equal(second.changed, MARKED == RED)


def test_a_mark_that_stays_is_kept():
    assert disposals([PAGE, MARKED, with_patch(MARKED, OTHER_MARK, BLUE)]) == [Disposal.KEEP] * 3


def test_a_mark_that_goes_is_restored_away():
    _, second, third = delta_frames([PAGE, MARKED, with_patch(PAGE, OTHER_MARK, BLUE)])
    assert second.disposal == Disposal.RESTORE
    assert third.area == OTHER_MARK


def test_a_mark_is_kept_where_restoring_saves_little():
    two_fifths_left = with_patch(PAGE, np.s_[2:6, 3:5], RED)
    assert disposals([PAGE, MARKED, two_fifths_left])[1] == Disposal.KEEP


def test_a_frame_grows_to_clear_what_vanishes_after_it():
    _, second, _ = delta_frames([PAGE, MARKED, with_patch(MARKED, OTHER_MARK, CLEAR)])
    assert second.disposal == Disposal.CLEAR
    assert second.area == np.s_[2:12, 3:13]


def test_the_last_frame_clears_the_way_for_the_first():
    assert disposals([with_patch(PAGE, MARK, CLEAR), PAGE]) == [Disposal.KEEP, Disposal.CLEAR]


def test_a_codec_that_can_replace_pixels_leaves_every_frame_in_place():
    clip = [PAGE, MARKED, PAGE, with_patch(PAGE, MARK, CLEAR)]
    assert disposals(clip, disposes=False) == [Disposal.KEEP] * 4


@pytest.mark.parametrize("seed", range(20))
def test_drawing_only_the_changes_over_the_screen_plays_the_clip(seed):
    generator = np.random.default_rng(seed)
    clip = [PAGE]
    for _ in range(8):
        top, left = generator.integers(12, size=2)
        earlier = clip[generator.integers(len(clip))]
        clip.append(with_patch(earlier, np.s_[top : top + 6, left : left + 6], generator.choice([CLEAR, RED, BLACK])))

    screen = canvas(CLEAR)
    for frame, expected in zip(delta_frames(clip) * 2, clip * 2, strict=True):  # twice, since it loops
        before = screen.copy()
        is_drawn = (frame.changed & (frame.pixels != CLEAR))[frame.area]  # a GIF cannot draw transparency
        screen[frame.area][is_drawn] = frame.pixels[frame.area][is_drawn]
        np.testing.assert_array_equal(screen, expected)
        if frame.disposal == Disposal.CLEAR:
            screen[frame.area] = CLEAR
        elif frame.disposal == Disposal.RESTORE:
            screen = before


@pytest.mark.parametrize(
    ("disposal", "color_left"), [(Disposal.KEEP, RED), (Disposal.RESTORE, WHITE), (Disposal.CLEAR, CLEAR)]
)
def test_a_disposal_changes_only_the_frames_area(disposal, color_left):
    left = after_disposal(disposal, MARK, before=PAGE, after=MARKED)
    np.testing.assert_array_equal(left, with_patch(PAGE, MARK, color_left))
