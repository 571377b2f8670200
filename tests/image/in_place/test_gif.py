"""What a run in place does with a GIF's pixels and its extensions."""

import numpy as np
import pytest
from helpers import animated, frame_durations, frame_pixels, opened, small_photo
from in_place_helpers import (
    GIF_COMMENT,
    GIF_LOOP,
    GIF_PIXEL_ASPECT,
    GIF_PROFILE,
    GIF_XMP,
    PLAIN_TEXT,
    gif_extension,
    gif_with_extensions,
    shrunk,
)
from quality_helpers import score_pixels

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the runs that tests share

FRAME_START = b"!\xf9\x04"  # of the graphic control extension that each frame has
PIXEL_ASPECT_OFFSET = 12


@pytest.fixture(scope="module")
def before():
    return gif_with_extensions()


@pytest.fixture(scope="module")
def by_default(before):
    return shrunk(before, "a.gif")


@pytest.fixture(scope="module")
def with_fewer_colors(before):
    return shrunk(before, "a.gif", k=16, quality=10)


@pytest.fixture(params=["by_default", "with_fewer_colors"])
def after(request):
    """Return each of the two results above in turn."""
    return request.getfixturevalue(request.param)


def test_the_file_shrinks(before, after):
    assert len(after) < len(before)


def test_the_shape_of_a_pixel_stays(after):
    assert after[PIXEL_ASPECT_OFFSET] == GIF_PIXEL_ASPECT


def test_extensions_keep_their_places_among_the_frames(after):
    def n_frames_before(extension):
        return after[: after.index(extension)].count(FRAME_START)

    assert n_frames_before(GIF_LOOP + GIF_PROFILE) == 0
    assert n_frames_before(GIF_COMMENT) == 1
    assert n_frames_before(GIF_XMP) == 3


def test_the_loop_is_stated_once(after):
    assert after.count(b"NETSCAPE") == 1


def test_equal_frames_are_not_joined(after):
    assert frame_durations(after) == [70, 70, 70]


def test_the_pixels_stay_at_a_quality_of_100(before):
    np.testing.assert_array_equal(frame_pixels(shrunk(before, "a.gif", quality=100)), frame_pixels(before))


@pytest.fixture(scope="module")
def footage():
    frames = [small_photo().rotate(3 * turn).quantize(256) for turn in range(3)]
    return animated(frames, "GIF", duration=300)


@pytest.fixture(scope="module")
def lossy_footage(footage):
    return shrunk(footage, "a.gif", quality=75)


def test_footage_gives_up_detail_as_far_as_the_quality(footage, lossy_footage):
    assert len(lossy_footage) < 0.8 * len(footage)
    assert np.mean(list(map(score_pixels, frame_pixels(footage), frame_pixels(lossy_footage), strict=True))) >= 75


def test_lossy_is_the_most_that_is_given_up(footage, lossy_footage):
    assert len(lossy_footage) < len(shrunk(footage, "a.gif", quality=75, lossy=2, k=256))


@pytest.mark.parametrize("options", [{"quality": 30}, {"strip": True}], ids=str)
def test_loss_is_never_added_to_loss(lossy_footage, options):
    np.testing.assert_array_equal(frame_pixels(shrunk(lossy_footage, "a.gif", **options)), frame_pixels(lossy_footage))


def test_the_pixels_change_when_fewer_colors_are_asked_for(before, with_fewer_colors):
    assert not np.array_equal(frame_pixels(with_fewer_colors), frame_pixels(before))


def test_strip_leaves_only_the_loop(before):
    stripped = shrunk(before, "a.gif", strip=True)
    for words in (b"profile", b"second frame", b"xmpmeta"):
        assert words not in stripped
    assert opened(stripped).info["loop"] == 3


def test_a_gif_with_text_to_draw_is_left(before):
    with_text = before.removesuffix(b";") + gif_extension(PLAIN_TEXT, bytes(12), b"The end") + b";"
    assert shrunk(with_text, "a.gif") == with_text
