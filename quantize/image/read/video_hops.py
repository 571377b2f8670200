"""Reaching a late part of an MPEG stream without reading all that comes before.

Such a stream has no index, and its clock may jump, so a time says nothing of where it is in the file. But if the clock
goes forward a little from each of a row of places to the next, it has not jumped, unless back by a few seconds.
"""

from typing import Any

HOPPED_FORMATS = ("mpegts", "mpeg")  # FFmpeg's names. It can begin to read these at any byte
MIN_HOP_BYTES = 1 << 10  # the first is this short too, so that it does not pass over a short part of the stream
AIMED_SHARE = 0.5  # of the longest step that shows no jump, which leaves room for the bit rate to vary
MAX_GROWTH = 2  # from one hop to the next


def place_before(stream: Any, target: int, *, origin: int, max_step: float) -> int:
    """Return a place in a stream's file, in bytes, up to which its clock is steady and has not reached `target`.

    The times are in ticks, and a step forward of more than `max_step` is a jump. Hopping ends at the first jump.
    """
    place = 0
    ticks = origin
    hop = MIN_HOP_BYTES
    while hop >= MIN_HOP_BYTES and ticks + max_step < target:
        next_ticks = _ticks_at(stream, place + hop)
        if next_ticks is None or not ticks <= next_ticks <= ticks + max_step:
            hop //= 2
            continue
        place += hop
        growth = AIMED_SHARE * max_step / max(next_ticks - ticks, 1)
        hop = round(hop * min(growth, MAX_GROWTH))
        ticks = next_ticks
    return place


def seek_to_byte(stream: Any, place: int) -> None:
    stream.container.seek(place, unsupported_byte_offset=True)


def _ticks_at(stream: Any, place: int) -> int | None:
    """Return when the first packet from a place on is decoded, or None if the stream ends before one."""
    seek_to_byte(stream, place)
    times = (packet.dts for packet in stream.container.demux(stream) if packet.dts is not None)
    return next(times, None)
