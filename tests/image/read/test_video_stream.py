"""A video's container: the times of its frames, and its damage."""

from pathlib import Path

import numpy as np
import pytest
from helpers import frame_durations, small_photo, video
from image_read_helpers import gray, levels

from quantize import QuantizeError, reduce_image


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


def test_a_video_that_is_cut_short_is_called_damaged(intact_video):
    for length in (len(intact_video) * 2 // 3, 40):
        with pytest.raises(QuantizeError, match="damaged"):
            reduce_image(intact_video[:length])


def test_a_video_with_a_hole_is_refused_in_one_line(refused, intact_video):
    middle = len(intact_video) // 2
    Path("clip.mp4").write_bytes(intact_video[:middle] + bytes(5000) + intact_video[middle + 5000 :])
    assert "damaged" in refused("clip.mp4")
