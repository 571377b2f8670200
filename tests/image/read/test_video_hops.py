"""Reaching a late part of an MPEG stream."""

import io

import av
import numpy as np
import pytest
from helpers import frame_durations, video
from image_read_helpers import levels
from PIL import Image

from quantize import reduce_image
from quantize.image.read import video_hops

RATE = 2  # frames a second
TICKS = 90_000  # a second


def level_at(second):
    return second * RATE % 25 * 9


def part(seconds, *, clock_start=0, form="mpegts", codec="libx264", **options):
    """Return a stream whose frames tell their seconds by their gray. Noise gives them some bytes."""
    noise = np.random.default_rng(0).integers(12, size=(32, 48))
    shown = np.arange(seconds.start, seconds.stop, 1 / RATE)
    frames = [Image.fromarray((level_at(second) + noise).astype(np.uint8)) for second in shown]
    times = range(clock_start * RATE, clock_start * RATE + len(frames))
    return video(frames, rate=RATE, form=form, codec=codec, times=times, **{"g": "8", **options})


def assert_trims_to_second(data, second):
    result = reduce_image(data, trim=f"{second}-{second + 1}").data
    assert frame_durations(result) == [500, 500]
    assert np.abs(np.array(levels(result)) - [level_at(second) + 6, level_at(second + 0.5) + 6]).max() <= 7


def test_hopping_ends_shortly_before_its_target():
    data = part(range(200))
    with av.open(io.BytesIO(data)) as container:
        stream = container.streams.video[0]
        packets = [(packet.pos, packet.dts) for packet in container.demux(stream) if packet.size]
        origin = packets[0][1]
        place = video_hops.place_before(stream, origin + 150 * TICKS, origin=origin, max_step=10 * TICKS)
    ticks = next(dts for position, dts in packets if position >= place)
    assert 140 <= (ticks - origin) / TICKS <= 150


@pytest.mark.parametrize(("form", "codec"), [("mpegts", "libx264"), ("mpeg", "libx264")])
def test_a_late_part_is_found(form, codec):
    assert_trims_to_second(part(range(120), form=form, codec=codec), 111)


@pytest.mark.parametrize("clock_start", [0, 75, 6000], ids=["back", "a little forward", "far forward"])
def test_a_jump_on_the_way_is_closed_up(clock_start):
    assert_trims_to_second(part(range(60)) + part(range(60, 140), clock_start=clock_start), 131)


def test_a_part_far_from_its_keyframe_is_found():
    assert_trims_to_second(part(range(120), g="1000", sc_threshold="0"), 111)


def test_a_short_part_at_the_start_is_not_hopped_over():
    assert_trims_to_second(part(range(3)) + part(range(3, 120)), 111)
