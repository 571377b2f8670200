"""Reading video: its size and rate, its colors, and its orientation."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import frame_durations, opened, rgba, video
from image_read_helpers import (
    BT601,
    BT709,
    BT2020,
    CHART_COLORS,
    chart,
    gray,
    levels,
    patch_colors,
    yuv_frame,
)
from PIL import Image

from quantize import QuantizeError, reduce_image

LIMITED_RANGE = 1  # FFmpeg's codes
FULL_RANGE = 2


@pytest.fixture(scope="module")
def wide_video():
    """One second that is over both defaults: 30 ever lighter frames, 1,000 pixels wide."""
    return video([gray(index * 8, (1000, 50)) for index in range(30)], rate=30)


@pytest.fixture(scope="module")
def default_gif(wide_video):
    return reduce_image(wide_video).data


@pytest.fixture
def clip(run, wide_video):
    """The name of a file that holds the wide video."""
    Path("clip.mp4").write_bytes(wide_video)
    return "clip.mp4"


def test_a_video_is_brought_within_the_defaults(default_gif):
    assert opened(default_gif).size == (800, 40)
    assert frame_durations(default_gif) == [50] * 20
    frames_shown = np.arange(20) * 3 // 2
    assert np.abs(levels(default_gif) - frames_shown * 8).max() <= 2


def test_the_command_tells_of_the_defaults_that_it_applied(run, clip, default_gif):
    assert "800 wide at 20 frames a second" in run(clip).err
    assert Path("clip-q.gif").read_bytes() == default_gif


def test_a_video_is_read_from_a_path(clip, default_gif):
    assert reduce_image(clip).data == default_gif


def test_a_video_is_read_from_a_pipe(run, wide_video, default_gif):
    assert run(stdin=wide_video).stdout == default_gif


def test_options_lift_the_defaults(run, clip):
    done = run(clip, "--width", 1000, "--fps", 30, "-o", "-", "-q")
    assert opened(done.stdout).size == (1000, 50)
    assert opened(done.stdout).n_frames == 30
    assert not done.err


def test_a_burst_of_fast_frames_is_resampled_though_the_mean_rate_is_low():
    data = video([gray(index * 20) for index in range(12)], rate=120, times=[*range(11), 240], bf="0")
    assert sum(frame_durations(reduce_image(data).data)) == pytest.approx(2000, abs=60)


@pytest.mark.parametrize("color_range", [LIMITED_RANGE, FULL_RANGE])
@pytest.mark.parametrize(("matrix_code", "weights"), [(1, BT709), (6, BT601), (9, BT2020)])
def test_the_tags_of_the_color_encoding_are_respected(matrix_code, weights, color_range):
    def tag(stream):
        stream.codec_context.colorspace = matrix_code
        stream.codec_context.color_range = color_range

    frame = yuv_frame(chart(), weights, full_range=color_range == FULL_RANGE)
    data = video([frame, frame], layout="yuv444p", prepare=tag)
    assert np.abs(patch_colors(reduce_image(data).data) - CHART_COLORS).max() <= 2


@pytest.mark.parametrize(("height", "weights"), [(64, BT601), (720, BT709)])
def test_an_untagged_matrix_goes_by_size_as_in_players(height, weights):
    frame = yuv_frame(chart(height, height * 3 // 2), weights)
    data = video([frame], layout="yuv444p", preset="ultrafast")
    assert np.abs(patch_colors(reduce_image(data, width=96).data) - CHART_COLORS).max() <= 2


@pytest.mark.parametrize(("layout", "margin"), [("yuv444p", 8), ("yuv420p", 16)])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_video_is_shown_upright_with_square_pixels(quarter_turns, mirrored, layout, margin):
    """The colors are sampled `margin` pixels from the edges of the patches.

    In 4:2:0, chroma has half the resolution, and this video's is stretched to four times its width. Lanczos reaches
    three samples, so it rings for 12 pixels beside an edge, by up to 9 levels at 8 pixels. That says nothing of the
    rotation, so that layout is sampled further in.
    """

    def tag(stream):
        stream.set_display_rotation(90 * quarter_turns, hflip=mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    data = video([Image.fromarray(chart(64, 96))], layout=layout, prepare=tag)
    shown = rgba(reduce_image(data, lossy=0).data)[..., :3].astype(int)
    expected = np.rot90(chart(64, 192), quarter_turns)
    if mirrored:
        expected = expected[:, ::-1]
    assert shown.shape == expected.shape
    assert np.abs(shown - expected)[margin::32, margin::32].max() <= 8


def test_a_webms_alpha_is_kept():
    alphas = np.tile(np.uint8([0, 255]).repeat(48), (64, 1))
    frame = av.VideoFrame.from_ndarray(np.dstack([chart(), alphas]), "rgba")
    data = video([frame, frame], form="webm", codec="libvpx-vp9", layout="yuva420p", lossless="1")
    np.testing.assert_array_equal(rgba(reduce_image(data).data)[..., 3], alphas)


def test_a_video_that_changes_size_is_refused():
    parts = [video([gray(9, size)] * 3, form="mpeg", codec="mpeg2video") for size in ((64, 48), (32, 32))]
    with pytest.raises(QuantizeError, match="from 64 x 48 to 32 x 32"):
        reduce_image(b"".join(parts))


def test_without_the_extra_one_line_says_how_to_get_it(tmp_path):
    path = tmp_path / "clip.mp4"
    path.write_bytes(video([gray(0)]))
    program = "import sys; sys.modules['av'] = None; from quantize.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "pip install '.[video]'" in done.stderr
