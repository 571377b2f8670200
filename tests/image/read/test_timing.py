"""The edits in time, on animations, lists of stills and video alike."""

import io
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from helpers import animated, frame_durations, opened, video
from image_read_helpers import gray, levels
from PIL import Image

from quantize import QuantizeError, reduce_image
from quantize.formats import VIDEO
from quantize.image.read.sampling import Sampling
from quantize.image.read.source_image import SourceImage
from quantize.image.read.timing import Timing, retimed
from quantize.inputs import Input

STILLS = [gray(20 * number) for number in range(10)]


@pytest.fixture(scope="module", params=["GIF", "PNG", "stills", "video"])
def second(request):
    """Ten ever lighter frames, which last one second."""
    if request.param == "stills":
        return STILLS
    if request.param == "video":
        return video(STILLS, g="3")
    return animated(STILLS, request.param, duration=100, loop=0)


def shown(source, **options):
    """Return the number of each frame that is shown, with its milliseconds."""
    data = reduce_image(source, format="gif", **options).data
    return list(zip([round(level / 20) for level in levels(data)], frame_durations(data), strict=True))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"trim": "0.4-0.7"}, [(4, 100), (5, 100), (6, 100)]),
        ({"trim": "0:00.75-"}, [(7, 50), (8, 100), (9, 100)]),
        ({"trim": "-0.15"}, [(0, 100), (1, 50)]),
        ({"trim": (0.8, 60)}, [(8, 100), (9, 100)]),
        ({"trim": "0.793-"}, [(8, 110), (9, 100)]),
        ({"trim": "0.8-", "speed": 0.5}, [(8, 200), (9, 200)]),
        ({"trim": "0.7-", "speed": 2, "hold": 1.5}, [(7, 50), (8, 50), (9, 1550)]),
        ({"trim": "0.52-0.56"}, [(5, 40)]),
    ],
)
def test_the_edits_give_these_frames(second, options, expected):
    assert shown(second, **options) == expected


def test_a_high_speed_leaves_no_frame_too_brief_to_play(second):
    numbers, durations = zip(*shown(second, speed=10), strict=True)
    assert min(durations) >= 20
    assert sum(durations) == 100
    assert numbers[-1] == 9


@pytest.mark.parametrize(("plays", "gif_loop"), [(0, 0), (1, None), (3, 2)])
def test_plays_sets_the_number_of_plays(second, plays, gif_loop):
    assert opened(reduce_image(second, plays=plays, format="gif").data).info.get("loop") == gif_loop
    assert opened(reduce_image(second, plays=plays, format="png").data).info["loop"] == plays


@pytest.mark.parametrize("edit", [{"hold": 1}, {"speed": 0.5}, {"plays": 2}])
def test_a_retimed_gif_is_never_passed_through(edit):
    source = reduce_image(STILLS, format="gif").data
    assert reduce_image(source, skip_if_larger=True, **edit).data != source


def test_a_trim_after_the_end_is_refused_with_the_length(second):
    with pytest.raises(QuantizeError, match=r"lasts 1\.00 seconds"):
        reduce_image(second, trim="1-2")


def test_a_still_cannot_be_trimmed():
    with pytest.raises(QuantizeError, match="is a still"):
        reduce_image(gray(0), trim="1-")


def test_a_still_is_told_that_it_has_no_speed():
    assert "change nothing" in reduce_image(gray(0), speed=2).notices[0]


@pytest.mark.parametrize("fps", ["5/2", Fraction(5, 2), 2.5])
def test_fps_takes_fractions(fps):
    assert shown(STILLS[:2], fps=fps) == [(0, 400), (1, 400)]


def test_the_command_takes_the_edits(run):
    Path("in.mp4").write_bytes(video(STILLS))
    done = run("in.mp4", "--trim", "-0:00.8", "--speed", 2, "--fps", "10/2", "--hold", 1, "--plays", 1)
    assert frame_durations("in-q.gif") == [200, 1200]
    assert f"16 x 12, 2 frames, 1.4 s, 3 colors, {Path('in-q.gif').stat().st_size} bytes" in done.err


@pytest.mark.parametrize("seed", range(40))
def test_any_edits_play_the_right_part_up_to_its_last_frame(seed):
    generator = np.random.default_rng(seed)
    durations = generator.integers(20, 200, size=30)
    ends = np.cumsum(durations)
    start, end = sorted(generator.choice(ends[:-1], 2, replace=False) + 10)
    speed = generator.choice([0.3, 1, 1.5, 8])
    fps = generator.choice([None, 3, 12.5, 40])
    timing = Timing(start / 1000, end / 1000, speed, fps)

    numbers, new_durations = zip(*retimed(enumerate(durations), timing), strict=True)
    assert list(numbers) == sorted(set(numbers))
    assert numbers[0] >= ends.searchsorted(start)
    assert numbers[-1] == ends.searchsorted(end)
    assert min(new_durations) >= 20
    assert sum(new_durations) == pytest.approx((end - start) / speed, abs=2000 / (fps or 100))


class CountingFile(io.BytesIO):
    n_bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.n_bytes_read += len(data)
        return data


@pytest.mark.parametrize("form", ["mp4", "matroska"])
def test_a_trim_reads_only_its_part_of_a_video(form):
    noise = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    data = video([Image.fromarray(noise)] * 400, form=form, g="2", preset="ultrafast")
    file = CountingFile(data)
    sampling = Sampling(timing=Timing(start=39, end=39.5))
    source = SourceImage(Input("long", stream=file, format=VIDEO), to_srgb=True, max_pixels=10**6, sampling=sampling)
    assert len(list(source.frames())) == 5
    assert file.n_bytes_read < len(data) / 2
