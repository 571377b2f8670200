"""A video's container: the times of its frames, and its damage."""

import struct
from pathlib import Path

import numpy as np
import pytest
from helpers import decode, frame_durations, small_photo, video
from image_read_helpers import gray, levels
from PIL import Image

from quantize import QuantizeError, reduce_image


def noisy_frames(n_frames):
    """Return small frames that take many bytes each, so that a cut falls inside one."""
    grays = np.random.default_rng(0).integers(256, size=(n_frames, 32, 48), dtype=np.uint8)
    return [Image.fromarray(pixels) for pixels in grays]


def assert_holds_its_start(data, n_bytes):
    """Check that the first bytes of a video give most of its frames, none of them broken, with a notice."""
    whole = decode(data)
    held = decode(data[:n_bytes])
    assert 0.4 * len(whole) < len(held) < len(whole)
    assert {frame.tobytes() for frame in held} <= {frame.tobytes() for frame in whole}
    picture = reduce_image(data[:n_bytes])
    assert picture.notices[0].startswith(f"is cut short, and holds {picture.seconds:.1f} ")


@pytest.fixture(scope="module", params=[("mp4", "libx264"), ("matroska", "libx264"), ("avi", "mpeg4")], ids=" ".join)
def intact_video(request):
    form, codec = request.param
    photo = small_photo()
    return video([photo.rotate(index * 9) for index in range(20)], form=form, codec=codec)


@pytest.mark.parametrize(
    ("form", "codec"),
    [
        ("mov", "libx264"),
        ("matroska", "libx264"),
        ("mpegts", "libx264"),
        ("avi", "mpeg4"),
        ("webm", "libvpx-vp9"),
        ("flv", "libx264"),
        ("nut", "ffv1"),
        ("ivf", "libvpx-vp9"),
        ("mpeg2video", "mpeg2video"),
    ],
)
def test_containers_give_every_frame_at_its_time(form, codec):
    stored_levels = np.arange(8) * 30
    data = video([gray(level, (64, 48)) for level in stored_levels], rate=10, form=form, codec=codec)
    result = reduce_image(data).data
    assert np.abs(levels(result) - stored_levels).max() <= 3
    assert frame_durations(result) == [100] * 8


def test_a_variable_rate_keeps_its_times():
    data = video([gray(index * 60) for index in range(4)], rate=10, times=[0, 1, 9, 11], bf="0")
    assert frame_durations(reduce_image(data).data)[:3] == [100, 800, 200]


@pytest.mark.filterwarnings("error")
def test_a_video_whose_tags_are_not_utf8_is_read_without_a_warning():
    data = video([gray(40), gray(200)], prepare=lambda stream: stream.metadata.update(handler_name="caf@@"))
    assert b"caf@@" in data
    assert reduce_image(data.replace(b"caf@@", b"caf\xe9\xff")).data == reduce_image(data).data


def test_an_mp4_of_any_brand_is_read():
    data = video([gray(40), gray(200)])
    assert reduce_image(data.replace(b"ftypisom", b"ftypcmfc")).data == reduce_image(data).data


@pytest.mark.parametrize("second_start", [0, 6000], ids=["back", "forward"])
def test_a_jump_of_the_clock_is_closed_up(second_start):
    parts = [
        video([gray(first_level + 20 * index) for index in range(5)], form="mpegts", times=range(start, start + 5))
        for first_level, start in ((0, 0), (100, second_start))
    ]
    whole = reduce_image(b"".join(parts)).data
    assert frame_durations(whole) == [100] * 10
    assert levels(reduce_image(b"".join(parts), trim="0.6-0.8").data) == levels(whole)[6:8]


def test_a_stated_length_may_run_past_the_last_frame():
    data = video([gray(0), gray(99)], form="matroska")
    stated = struct.pack(">d", 200)  # milliseconds
    assert stated in data
    picture = reduce_image(data.replace(stated, struct.pack(">d", 5000)))
    assert frame_durations(picture.data) == [100, 100]
    assert picture.notices == []


@pytest.mark.parametrize(
    ("form", "codec"),
    [
        ("matroska", "libx264"),
        ("mpegts", "libx264"),
        ("flv", "libx264"),
        ("avi", "mpeg4"),
        ("nut", "rawvideo"),
        ("ogg", "libvpx"),
        ("yuv4mpegpipe", "rawvideo"),
    ],
)
def test_a_video_that_is_cut_short_gives_what_it_holds(form, codec):
    data = video(noisy_frames(40), form=form, codec=codec, g="10")
    assert reduce_image(data).notices == []
    assert_holds_its_start(data, len(data) * 2 // 3)


@pytest.mark.parametrize(("box", "offset"), [(b"moof", 20), (b"mdat", 900)])
def test_a_fragmented_mp4_that_is_cut_short_gives_what_it_holds(box, offset):
    def fragment(stream):
        stream.container.container_options["movflags"] = "frag_keyframe+empty_moov"

    data = video(noisy_frames(40), g="10", prepare=fragment)
    assert_holds_its_start(data, data.rindex(box) + offset)


def test_a_cut_pipe_is_told_of(run):
    def go_live(stream):
        stream.container.container_options["live"] = "1"

    data = video(noisy_frames(20), form="matroska", codec="ffv1", prepare=go_live)
    assert "cut short" not in run(stdin=data).err
    assert "is cut short, and holds 1.9 seconds" in run(stdin=data[:-300]).err


def test_a_trim_that_ends_before_a_cut_gets_no_notice():
    data = video(noisy_frames(20), form="matroska")
    assert reduce_image(data[:-2000], trim="-1").notices == []


def test_an_mp4_without_its_index_is_called_damaged():
    data = video(noisy_frames(10))
    with pytest.raises(QuantizeError, match=r"damaged.*lacks the index"):
        reduce_image(data[: len(data) // 2])


def test_a_video_that_is_cut_before_any_frame_is_called_damaged(intact_video):
    with pytest.raises(QuantizeError, match="damaged"):
        reduce_image(intact_video[:40])


def test_a_video_with_a_hole_is_refused_in_one_line(refused, intact_video):
    middle = len(intact_video) // 2
    Path("clip.mp4").write_bytes(intact_video[:middle] + bytes(5000) + intact_video[middle + 5000 :])
    assert "damaged" in refused("clip.mp4")


def test_a_hole_is_noticed_every_time_on_several_threads(intact_video):
    middle = len(intact_video) // 2
    for _ in range(20):
        with pytest.raises(QuantizeError, match="damaged"):
            reduce_image(intact_video[:middle] + bytes(5000) + intact_video[middle + 5000 :], threads=2)
