"""Animations from stills and from video, `fps` and `width`."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import CASES, encoded, frames, opened, rgba, small_photo, video
from PIL import Image

from quantize import QuantizeError, progress, reduce_image
from quantize.cli import console

PATCHES = np.array([[200, 30, 40], [30, 180, 60], [40, 50, 210], [235, 235, 235], [20, 20, 20], [230, 200, 40]])


def gray(level, size=(16, 12)):
    return Image.new("RGB", size, (level,) * 3)


def levels(data):
    pixels, durations = frames(data)
    return [int(frame[0, 0, 1]) for frame in pixels], list(durations)


def chart(height=64, width=96):
    return PATCHES.reshape(2, 3, 3).repeat(height // 2, 0).repeat(width // 3, 1).astype(np.uint8)


def yuv(picture, red, blue, full):
    """A 4:4:4 frame by a matrix's two coefficients, worked out here."""
    luma = picture @ [red, 1 - red - blue, blue]
    chroma = [(picture[..., 2] - luma) / (2 - 2 * blue), (picture[..., 0] - luma) / (2 - 2 * red)]
    planes = [luma, *np.add(chroma, 128)] if full else [16 + luma * 219 / 255, *(128 + np.multiply(chroma, 224 / 255))]
    return av.VideoFrame.from_ndarray(np.rint(planes).clip(0, 255).astype(np.uint8), "yuv444p")


def centers(data):
    pixels = rgba(data)
    height, width = pixels.shape[:2]
    return pixels[height // 4 :: height // 2, width // 6 :: width // 3, :3].reshape(-1, 3).astype(int)


@pytest.fixture
def stills(run):
    Path("take").mkdir()
    for number in range(1, 13):
        gray(number * 20).save(f"take/{'fF'[number % 2]}{number}.png")
    return sorted(map(str, Path("take").iterdir()))


def test_stills_a_folder_a_pipe_and_the_library_give_one_animation_in_natural_order(run, stills):
    named = run(*stills, "--fps", 25, "-o", "-").stdout
    assert levels(named) == (list(range(20, 241, 20)), [40] * 12) and opened(named).info["loop"] == 0
    Path("take/notes.txt").write_text("x")
    run("take/", "--fps", 25)
    stream = b"".join(encoded(gray(level), "PNG") for level in range(20, 241, 20))
    assert named == Path("take-q.gif").read_bytes() == run("--fps", 25, stdin=stream).stdout
    assert named == reduce_image("take", fps=25).data == reduce_image(stream, fps=25).data


def test_each_folder_is_an_animation_and_an_animation_stays_its_own(run, stills):
    Path("take/more.d").mkdir()
    for number in (1, 2):
        gray(number).save(f"take/more.d/{number}.png")
    Path("take/own.webp").write_bytes((CASES / "anim.webp").read_bytes())
    run("take", "--fps", 30, "-o", "out/")
    assert sorted(path.name for path in Path("out").iterdir()) == ["more.d.gif", "own.png", "take.gif"]
    assert sum(levels(Path("out/take.gif").read_bytes())[1]) == 400


@pytest.mark.parametrize("form", ["PNG", "JPEG", "PPM", "BMP", "WEBP", "GIF"])
def test_a_stream_of_any_format_is_split_and_one_that_is_cut_is_refused(monkeypatch, form):
    monkeypatch.setattr("quantize.image.read.sequence.FIRST_READ_BYTES", 100)
    pictures = [encoded(small_photo().rotate(angle), form) for angle in (0, 90, 180)]
    assert reduce_image(b"".join(pictures), fps=5).data == reduce_image(pictures, fps=5).data
    for broken in (b"".join(pictures)[: -len(pictures[2]) // 2], b"".join(pictures[:2]) + encoded(gray(0), form)):
        with pytest.raises(QuantizeError, match="frame 3"):
            reduce_image(broken, fps=5)


def test_a_damaged_stream_gives_frames_or_one_line():
    generator = np.random.default_rng(0)
    data = b"".join(encoded(gray(at), form) for at, form in enumerate(["PNG", "PPM", "JPEG", "BMP", "GIF", "PNG"]))
    for _ in range(100):
        broken, at = bytearray(data), generator.integers(len(data))
        broken[at : at + generator.integers(40)] = generator.bytes(generator.integers(4))
        try:
            assert reduce_image(bytes(broken), fps=5, max_pixels=10**4).n_frames
        except QuantizeError as error:
            assert "\n" not in str(error)


def test_a_frame_of_another_size_or_a_bad_one_is_named_and_nothing_is_written(refused, stills):
    gray(0, (32, 24)).save("take/F7.png")
    assert "frame 7 (take/F7.png) is 32 x 24, but the first is 16 x 12" in refused("take", "--fps", 5, "--width", 8)
    Path("take/F7.png").write_text("no")
    assert "take/F7.png" in refused("take", "--fps", 5)


def test_no_frame_is_replaced_by_the_output(refused, stills):
    Path("take-q.gif").symlink_to("take/f4.png")
    assert "would replace take/f4.png" in refused("take", "--fps", 5, "-f")


@pytest.mark.parametrize(
    ("fps", "shown", "durations"), [(5, [0, 40, 80], [200] * 3), (20, [0, 20, 40, 60, 80, 100], [100] * 6)]
)
def test_fps_resamples_an_animation_and_keeps_its_length(fps, shown, durations):
    clip = [gray(level) for level in range(0, 120, 20)]
    source = encoded(clip[0], "GIF", save_all=True, append_images=clip[1:], duration=100)
    assert levels(reduce_image(source, fps=fps).data) == (shown, durations)


def test_width_scales_down_without_aliasing_or_fringes_and_never_up(run):
    stripes = np.tile(np.array([0, 255], np.uint8), (60, 150))
    assert np.abs(rgba(reduce_image(stripes, width=70).data)[:, 3:-3, 0].astype(int) - 128).max() <= 2
    disc = np.zeros((90, 90, 4), np.uint8) + np.uint8([0, 255, 0, 0])
    disc[20:71, 20:71] = 255, 0, 0, 255
    small = rgba(reduce_image(disc, width=31).data)
    assert small.shape == (31, 31, 4) and (small[small[..., 3] > 0][:, :3] == [255, 0, 0]).all()
    assert opened(reduce_image(disc, width=500).data).size == (90, 90)
    width, height = opened(reduce_image(CASES / "orientation6.jpg").data).size
    assert opened(run(CASES / "orientation6.jpg", "--width", width // 2, "-o", "-").stdout).size == (
        width // 2,
        height // 2,
    )


def test_a_video_becomes_a_gif_within_the_defaults_and_says_so(run):
    Path("clip.mp4").write_bytes(video([gray(at * 8, (1000, 50)) for at in range(30)], 30))
    told = run("clip.mp4").err
    data = Path("clip-q.gif").read_bytes()
    shown, durations = levels(data)
    assert opened(data).size == (800, 40) and durations == [50] * 20 and "800 wide at 20 frames a second" in told
    assert np.abs(shown - np.arange(20) * 3 // 2 * 8).max() <= 2
    assert data == reduce_image("clip.mp4").data == run(stdin=Path("clip.mp4").read_bytes()).stdout
    done = run("clip.mp4", "--width", 1000, "--fps", 30, "-o", "-", "-q")
    assert opened(done.stdout).size == (1000, 50) and opened(done.stdout).n_frames == 30 and not done.err


@pytest.mark.parametrize(
    ("form", "codec"),
    [
        ("mov", "libx264"),
        ("matroska", "libx264"),
        ("mpegts", "libx264"),
        ("avi", "mpeg4"),
        ("webm", "libvpx-vp9"),
        ("flv", "libx264"),
    ],
)
def test_containers_keep_every_frame_and_its_time(form, codec):
    shown, durations = levels(reduce_image(video([gray(at * 30, (64, 48)) for at in range(8)], 10, form, codec)).data)
    assert np.abs(shown - np.arange(8) * 30).max() <= 3 and durations == [100] * 8


def test_a_variable_rate_keeps_its_times():
    data = video([gray(at * 60) for at in range(4)], 10, times=[0, 1, 9, 11], bf="0")
    assert levels(reduce_image(data).data)[1][:3] == [100, 800, 200]


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("code", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)])
def test_the_color_matrix_and_range_are_respected(code, red, blue, full):
    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = code, 1 + full

    data = video([yuv(chart(), red, blue, full)] * 2, layout="yuv444p", prepare=tag)
    assert np.abs(centers(reduce_image(data).data) - PATCHES).max() <= 2


@pytest.mark.parametrize(("height", "red", "blue"), [(64, 0.299, 0.114), (720, 0.2126, 0.0722)])
def test_an_untagged_matrix_goes_by_size_as_in_players(height, red, blue):
    data = video([yuv(chart(height, height * 3 // 2), red, blue, False)], layout="yuv444p", preset="ultrafast")
    assert np.abs(centers(reduce_image(data, width=96).data) - PATCHES).max() <= 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_pixel_shape_are_respected(turns, mirrored):
    def tag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    expected = np.rot90(chart(64, 192), turns)[:, :: -1 if mirrored else 1]
    shown = rgba(reduce_image(video([Image.fromarray(chart())], prepare=tag), lossy=0).data)
    assert shown.shape[:2] == expected.shape[:2]
    assert np.abs(shown[16::32, 16::32, :3].astype(int) - expected[16::32, 16::32]).max() <= 8


@pytest.mark.filterwarnings("error")
def test_a_video_whose_tags_are_not_utf8_is_read_without_a_warning():
    data = video([gray(40), gray(200)], prepare=lambda stream: stream.metadata.update(handler_name="caf@@"))
    assert b"caf@@" in data
    assert reduce_image(data.replace(b"caf@@", b"caf\xe9\xff")).data == reduce_image(data).data


@pytest.mark.parametrize(("transfer", "gray_card", "paper"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_keeps_the_levels_of_bt_2408(transfer, gray_card, paper):
    def tag(stream):
        context = stream.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, transfer

    signal = np.array([[0, gray_card, paper], [1, 1, 1]]).repeat(32, 0).repeat(32, 1)[..., None].repeat(3, 2)
    data = video([yuv(255 * signal, 0.2627, 0.0593, False)], layout="yuv444p", prepare=tag)
    assert np.abs(centers(reduce_image(data).data)[:4] - [[0], [100], [238], [255]]).max() <= 5  # 0, 26 and 203 nits


def test_a_burst_of_fast_frames_is_resampled_though_the_mean_rate_is_low():
    data = video([gray(at * 20) for at in range(12)], 120, times=[*range(11), 240], bf="0")
    assert sum(levels(reduce_image(data).data)[1]) == pytest.approx(2000, abs=60)


def test_a_frames_run_passes_over_its_own_output(run, stills):
    for _ in range(2):
        run("take", "--fps", 5, "-f", "-o", "take/all.gif")
    assert opened("take/all.gif").n_frames == 12


def test_a_webms_alpha_is_kept():
    pixels = np.dstack([chart(), np.tile(np.uint8([0, 255]).repeat(48), (64, 1))])
    data = video([av.VideoFrame.from_ndarray(pixels, "rgba")] * 2, 10, "webm", "libvpx-vp9", "yuva420p", lossless="1")
    np.testing.assert_array_equal(rgba(reduce_image(data).data)[..., 3], pixels[..., 3])


@pytest.mark.parametrize(("form", "codec"), [("mp4", "libx264"), ("matroska", "libx264"), ("avi", "mpeg4")])
def test_a_damaged_video_gets_one_line_and_no_output(refused, form, codec):
    data = video([small_photo().rotate(at * 9) for at in range(20)], 10, form, codec)
    for broken in (data[: len(data) * 2 // 3], data[:40]):
        with pytest.raises(QuantizeError, match="damaged"):
            reduce_image(broken)
    middle = len(data) // 2
    Path("clip.mp4").write_bytes(data[:middle] + bytes(5000) + data[middle + 5000 :])
    assert "damaged" in refused("clip.mp4")


def test_a_video_that_changes_size_is_refused():
    parts = [video([gray(9, size)] * 3, 10, "mpeg", "mpeg2video") for size in ((64, 48), (32, 32))]
    with pytest.raises(QuantizeError, match="from 64 x 48 to 32 x 32"):
        reduce_image(b"".join(parts))


def test_a_bar_counts_the_frames(stills, monkeypatch):
    counts = []
    with progress.listening(lambda *call: counts.append(call)):
        reduce_image("take", fps=5, threads=1)
    assert ("frames", 0, 12) in counts and counts.count(("frames", 1, None)) >= 12
    with console.Progress(1, shown=True) as bar:
        monkeypatch.setattr(bar, "_shown", True)
        for call in counts:
            bar.count(*call)
        assert bar._doing == "frames: 12 of 12"


def test_without_the_extra_one_line_says_how_to_get_it(tmp_path):
    (tmp_path / "clip.mp4").write_bytes(video([gray(0)]))
    program = "import sys; sys.modules['av'] = None; from quantize.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "clip.mp4"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "pip install '.[video]'" in done.stderr
