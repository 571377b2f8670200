"""Reading video: its size and rate, its colors, and its orientation."""

import io
import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import CASES, frame_durations, frame_pixels, opened, rgba, video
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
from PIL import Image, ImageCms

from quantize import reduce_image

LIMITED_RANGE = 1  # FFmpeg's codes
FULL_RANGE = 2


def with_mp4_box(data, kind, body):
    """Return an MP4 whose index comes last, with one more box in the description of its H.264 samples."""
    box = struct.pack(">I4s", 8 + len(body), kind) + body
    grown = bytearray(data)
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        size_field = slice(data.rindex(parent) - 4, data.rindex(parent))
        grown[size_field] = (int.from_bytes(data[size_field]) + len(box)).to_bytes(4)
    place = data.rindex(b"avcC") - 4
    return bytes(grown[:place] + box + grown[place:])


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
    assert frame_durations(default_gif) == [70, 60, 70] * 5
    frames_shown = np.array([*range(0, 28, 2), 29])  # every other one, and the last
    assert np.abs(levels(default_gif) - frames_shown * 8).max() <= 2


def test_the_command_tells_of_the_defaults_that_it_applied(run, clip, default_gif):
    assert "800 x 40 and 15 frames a second" in run(clip).err
    assert Path("clip-q.gif").read_bytes() == default_gif


def test_a_video_within_the_defaults_gets_no_notice():
    assert reduce_image(video([gray(0), gray(99)], rate=20)).notices == []


def test_the_default_limit_is_on_the_long_side():
    assert opened(reduce_image(video([gray(0, (50, 1000))])).data).size == (40, 800)


@pytest.mark.parametrize(
    ("rate", "form", "step"),
    [(24, "mp4", 2), (25, "matroska", 2), (Fraction(30000, 1001), "matroska", 2), (50, "mp4", 3), (60, "flv", 3)],
)
def test_the_default_rate_keeps_motion_steady(rate, form, step):
    data = video([gray(4 * index) for index in range(60)], rate=rate, form=form)
    frames_shown = np.rint(np.divide(levels(reduce_image(data).data), 4))
    assert frames_shown.tolist() == [*range(0, 60 - step, step), 59]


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


@pytest.mark.parametrize(("height", "width", "weights"), [(64, 96, BT601), (720, 1080, BT709), (536, 1284, BT709)])
def test_an_untagged_matrix_goes_by_size_as_in_players(height, width, weights):
    frame = yuv_frame(chart(height, width), weights)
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


def test_a_webm_with_alpha_is_turned_too():
    frame = av.VideoFrame.from_ndarray(np.dstack([chart(), np.full((64, 96), 255, np.uint8)]), "rgba")
    data = video(
        [frame],
        form="webm",
        codec="libvpx-vp9",
        layout="yuva420p",
        prepare=lambda stream: stream.set_display_rotation(90),
    )
    assert opened(reduce_image(data).data).size == (64, 96)


def test_frames_of_another_size_are_scaled_to_the_first():
    charts = [Image.fromarray(chart(64, 96)), Image.fromarray(255 - chart(32, 48))]
    data = b"".join(video([picture] * 3, form="mpegts", layout="yuv444p") for picture in charts)
    last = frame_pixels(reduce_image(data, crop="32x32+64+32").data)[-1]
    assert last.shape == (32, 32, 4)
    assert np.abs(last[16, 16, :3] - (255 - CHART_COLORS[-1])).max() <= 3


def test_a_containers_crop_counts():
    aperture = struct.pack(">8i", 32, 1, 32, 1, 32, 1, 16, 1)  # its size and its center's offset, as fractions
    data = with_mp4_box(video([Image.fromarray(chart())], layout="yuv444p"), b"clap", aperture)
    pixels = rgba(reduce_image(data).data)
    assert pixels.shape == (32, 32, 4)
    assert np.abs(pixels[..., :3] - CHART_COLORS[-1]).max() <= 3


def test_a_containers_color_profile_counts():
    profile = opened(CASES / "display_p3.png").info["icc_profile"]
    data = with_mp4_box(video([Image.fromarray(chart())], layout="yuv444p"), b"colr", b"prof" + profile)
    expected = ImageCms.profileToProfile(Image.fromarray(chart()), io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    assert np.abs(patch_colors(reduce_image(data).data) - patch_colors(expected)).max() <= 6


def test_interlaced_fields_are_not_left_woven():
    woven = []
    for number in range(4):
        pixels = np.zeros((48, 160, 3), np.uint8)
        for field in range(2):
            left = 16 * (2 * number + field)
            pixels[field::2, left : left + 16] = 200
        woven.append(Image.fromarray(pixels))
    data = video(woven, flags="+ildct+ilme", **{"x264-params": "tff=1"})
    result = reduce_image(data).data
    greens = frame_pixels(result)[..., 1].astype(int)
    assert frame_durations(result) == [100] * 4
    assert np.abs(np.diff(greens[:, 4:-4], axis=1)).mean() < 2  # woven, it is 40


def test_without_the_extra_one_line_says_how_to_get_it(tmp_path):
    path = tmp_path / "clip.mp4"
    path.write_bytes(video([gray(0)]))
    program = "import sys; sys.modules['av'] = None; from quantize.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "pip install '.[video]'" in done.stderr
