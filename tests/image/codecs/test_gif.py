"""Writing GIF."""

import numpy as np
import pytest
from helpers import MARBLE, frames, rgba

from quantize import QuantizeError
from quantize.image.codecs import gif
from quantize.image.codecs.base import Hints
from quantize.image.frames import IndexedFrame, Metadata

BLACK_AND_WHITE = np.uint8([[0, 0, 0, 255], [255, 255, 255, 255]])


def blinking(n_frames, duration):
    """Return an encoded animation of one pixel, whose frames each last so many milliseconds."""
    stream = [IndexedFrame(np.uint8([[index % 2]]), BLACK_AND_WHITE, duration) for index in range(n_frames)]
    return gif.encode(stream, Metadata(plays=0), Hints())


def test_alpha_is_rounded_with_a_notice(run):
    done = run(MARBLE, "-o", "out.gif")
    expected_alphas = np.where(rgba(MARBLE)[..., 3] >= 128, 255, 0)
    np.testing.assert_array_equal(rgba("out.gif")[..., 3], expected_alphas)
    assert "partial transparency" in done.err


def test_rounded_delays_do_not_drift():
    _, durations = frames(blinking(30, duration=1000 / 30).data)
    assert set(durations) == {30, 40}
    assert sum(durations) == 1000


def test_frames_too_short_for_browsers_are_slowed_with_a_notice():
    result = blinking(3, duration=15)
    _, durations = frames(result.data)
    assert durations == (20, 20, 20)
    assert "plays slower" in result.notices[0]


def test_a_side_past_the_limit_is_refused():
    frame = IndexedFrame(np.zeros((1, 65536), np.uint8), BLACK_AND_WHITE)
    with pytest.raises(QuantizeError, match="65,535"):
        gif.encode([frame], Metadata(), Hints())
