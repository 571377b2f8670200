"""A video's stream of pictures, through PyAV: opening it, measuring it, decoding it, and timing its frames.

The streams and the frames here are PyAV's objects.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import IO, Any, NamedTuple

import numpy as np
lazy import av
lazy from av import CodecContext

from quantize.errors import QuantizeError
from quantize.image.read.base import DamagedError

# Only these containers are opened, and none that would follow a path or a URL that the file names.
OPEN_OPTIONS = {
    "format_whitelist": "mov,avi,matroska,mpeg,mpegts,flv,ogg,asf,yuv4mpegpipe",
    "protocol_whitelist": "none",
}
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop a WebM's alpha

ASSUMED_FPS = 20  # for a stream whose frames take no time at all
REORDERED_FRAMES = 4  # some files give frames their neighbors' times, so this many times are sorted at once
UNKNOWN_FRAME_COUNT = 1 << 30  # what an AVI that went through a pipe declares

# A file is cut short if it ends before the time that it declares by more than these two together.
MISSING_FRAMES = 2
MISSING_SECONDS = 0.1


class Timing(NamedTuple):
    """How many frames a stream has, and how long they last."""

    n_frames: int
    seconds: float
    shortest_frame_seconds: float

    @property
    def mean_fps(self) -> float:
        return self.n_frames / self.seconds

    @property
    def mean_frame_seconds(self) -> float:
        return self.seconds / self.n_frames


@contextmanager
def open_stream(file: IO[bytes]) -> Iterator[Any]:
    """Open a file's main video stream, from its start. FFmpeg's errors inside the block become a DamagedError."""
    file.seek(0)
    try:
        with av.open(file, "r", container_options=OPEN_OPTIONS) as container:
            stream = container.streams.best("video")
            if stream is None or stream.disposition & stream.disposition.attached_pic:  # as an album's cover is
                raise QuantizeError("holds no video")
            if stream.codec_context is None:
                raise DamagedError("its codec is unknown")
            yield stream
    except av.FFmpegError as error:
        raise DamagedError(str(error.strerror).lower()) from None


def measure(stream: Any) -> Timing:
    """Return a stream's timing, from its packets and without decoding them. A file that is cut short is refused."""
    n_frames = 0
    frame_starts = []
    # The earliest and the latest time of each of the file's streams, by its index, in fractions of a second.
    starts: dict[int, Any] = {}
    ends: dict[int, Any] = {}
    for packet in stream.container.demux():
        index = packet.stream_index
        if index == stream.index and packet.is_corrupt:
            raise DamagedError(f"it is cut short or broken at frame {n_frames + 1:,}")
        if packet.is_discard:
            continue
        is_frame = index == stream.index and packet.size > 0
        if is_frame:
            n_frames += 1

        ticks = packet.dts if packet.pts is None else packet.pts
        if ticks is None:
            continue
        start = ticks * packet.time_base
        end = (ticks + (packet.duration or 0)) * packet.time_base
        starts[index] = min(starts.get(index, start), start)
        ends[index] = max(ends.get(index, end), end)
        if is_frame:
            frame_starts.append(float(start))

    if not n_frames or stream.index not in starts:
        raise DamagedError("it has no frame")
    seconds = float(ends[stream.index] - starts[stream.index])
    if not seconds:
        seconds = n_frames / ASSUMED_FPS

    reached = float(max(ends.values()))
    declared = _declared_seconds(stream)
    if reached < declared - MISSING_SECONDS - MISSING_FRAMES * seconds / n_frames:
        raise DamagedError(f"it is cut short, at {reached:.1f} of {declared:.1f} seconds")
    gaps = np.diff(np.sort(frame_starts))
    return Timing(n_frames, seconds, shortest_frame_seconds=float(gaps.min(initial=seconds)))


def _declared_seconds(stream: Any) -> float:
    """Return how long a stream's file says that it is, or 0 if it does not say."""
    container = stream.container
    if container.format.name != "avi":
        return float((container.duration or 0) / av.time_base)
    # FFmpeg shortens an AVI's duration to what is there, so its count of frames is used.
    if stream.frames >= UNKNOWN_FRAME_COUNT:
        return 0
    return float(stream.frames * stream.time_base)


def decode(stream: Any, *, n_threads: int) -> Iterator[Any]:
    """Yield a stream's frames."""
    decoder = stream.codec_context
    if decoder.name in ALPHA_DECODERS and "alpha_mode" in map(str.lower, stream.metadata):
        decoder = CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
    decoder.thread_type = "AUTO"
    decoder.thread_count = n_threads

    packets = (packet for packet in stream.container.demux(stream) if packet.size)  # an empty one repeats a frame
    n_frames = 0
    for packet in chain(packets, [None]):  # None makes the decoder give up the frames that it holds back
        for frame in decoder.decode(packet):
            n_frames += 1
            if frame.is_corrupt:
                raise DamagedError(f"frame {n_frames:,} is broken")
            yield frame


def with_durations(frames: Iterator[Any], *, tick_seconds: float, usual_seconds: float) -> Iterator[tuple[Any, float]]:
    """Yield each frame with its duration in milliseconds.

    Frames count time in ticks of `tick_seconds`. One whose duration cannot be told lasts `usual_seconds`.
    """
    timed_frames = _with_starts(frames, tick_seconds=tick_seconds, usual_seconds=usual_seconds)
    for (frame, start), (_, end) in pairwise(timed_frames):
        seconds = end - start if end > start else usual_seconds
        yield frame, 1000 * seconds


def _with_starts(frames: Iterator[Any], *, tick_seconds: float, usual_seconds: float) -> Iterator[tuple[Any, float]]:
    """Yield each frame with the second at which it starts, and then None with the second at which the last ends."""
    waiting_frames: deque[Any] = deque()
    waiting_starts: list[float] = []  # sorted
    start = -usual_seconds
    for frame in frames:
        if frame.pts is None:
            start += usual_seconds
        else:
            start = frame.pts * tick_seconds
        waiting_frames.append(frame)
        waiting_starts = sorted([*waiting_starts, start])
        if len(waiting_frames) > REORDERED_FRAMES:
            yield waiting_frames.popleft(), waiting_starts.pop(0)
    yield from zip(waiting_frames, waiting_starts, strict=True)

    last_ticks = waiting_frames[-1].duration
    last_seconds = last_ticks * tick_seconds if last_ticks else usual_seconds
    yield None, waiting_starts[-1] + last_seconds
