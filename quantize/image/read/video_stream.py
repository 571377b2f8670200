"""A video's stream of pictures, through PyAV: seeking in it, measuring it, decoding it, and timing its frames.

The packets and the frames here are PyAV's objects. A stream counts time in ticks, and an `origin` is the tick of its
first frame, from which seconds are counted.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, dropwhile, pairwise
from operator import attrgetter
from typing import IO, Any, NamedTuple

import numpy as np
lazy import av
lazy from av import CodecContext

from quantize import parallel
from quantize.containers import open_container
from quantize.errors import QuantizeError
from quantize.image.read import video_hops
from quantize.image.read.base import DamagedError
from quantize.image.read.timing import Timed
from quantize.image.read.video_ending import Ending, ending_of, readable_part

ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop a WebM's alpha

ASSUMED_FPS = 20  # for a stream that states no rate
RATE_TOLERANCE = 0.05  # a stated rate is believed if the frames' rounded times agree with it this closely
REORDERED_FRAMES = 4  # some files give frames their neighbors' times, so this many times are sorted at once
SEEK_MARGINS = (0, 2, 20)  # seconds. A seek may land too late, and is then tried again from further back

# In a container whose clock may jump, a step of more seconds than these is closed up, as by the ffmpeg command.
FORWARD_JUMP_SECONDS = 10
BACKWARD_JUMP_SECONDS = 0.1
HOP_MARGIN_SECONDS = 20  # hopping ends so long before the part that is wanted, which leaves room for a keyframe


class Extent(NamedTuple):
    """The frames in a part of a stream, as its packets tell. Times are in seconds."""

    n_frames: int
    start: float
    end: float
    usual_fps: float
    shortest_frame: float


@contextmanager
def open_stream(file: IO[bytes]) -> Iterator[VideoStream]:
    """Open a file's main video stream, from its start. FFmpeg's errors inside the block become a DamagedError."""
    try:
        with open_container(readable_part(file)) as container:
            stream = container.streams.best("video")
            if stream is None or stream.disposition & stream.disposition.attached_pic:  # as an album's cover is
                raise QuantizeError("holds no video")
            if stream.codec_context is None:
                raise DamagedError("its codec is unknown")
            yield VideoStream(stream, ending_of(file, container.format.name))
    except av.FFmpegError as error:
        raise DamagedError(str(error.strerror).lower()) from None


class VideoStream:
    """An open stream, which can be read once: by `first_frame`, `measure` or `timed_frames`."""

    def __init__(self, stream: Any, ending: Ending) -> None:
        self.codec = stream.codec_context
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.stated_seconds = float((stream.container.duration or 0) / av.time_base)
        self.seconds_read = 0.0  # where the last frame that `timed_frames` gave ends
        self.is_cut_short = False  # it was read to its end, and more should have followed
        self._stream = stream
        self._container = stream.container
        self._ending = ending
        self._tick_seconds = float(stream.time_base)
        self._stated_fps = float(stream.guessed_rate or ASSUMED_FPS)

        flags = av.format.Flags(self._container.format.flags)
        self._clock_may_jump = av.format.Flags.ts_discont in flags
        self._can_seek = not (self._clock_may_jump or av.format.Flags.no_timestamps in flags)

    def first_frame(self) -> tuple[Any, int]:
        """Return the first frame, and the stream's origin."""
        packets = self._packets()
        first_packet = next(packets, None)
        if first_packet is not None:
            for frame in self._decode(self._decoder(n_threads=1), chain([first_packet], packets)):
                return frame, _ticks(first_packet) if frame.pts is None else frame.pts
        raise DamagedError("it has no frame")

    def measure(self, origin: int, start: float, end: float) -> Extent:
        """Return the extent of the frames that show between two seconds, from their packets and without decoding.

        If the stream ends before that, the extent is that of its last frames.
        """
        starts: list[float] = []
        last_end = 0.0
        for packet in self._packets_from(origin, start):
            if packet.dts is not None and (packet.dts - origin) * self._tick_seconds > end and starts:
                last_end = math.inf
                break
            if not packet.is_discard:
                starts.append((_ticks(packet) - origin) * self._tick_seconds)
                last_end = max(last_end, starts[-1] + self._packet_ticks(packet) * self._tick_seconds)
        if not starts:
            raise DamagedError("it has no frame")

        ordered = np.sort(starts)
        gaps = np.sort(np.diff(ordered))
        n_passed = max(0, int(ordered.searchsorted(start, "right")) - 1)
        return Extent(
            n_frames=len(starts) - n_passed,
            start=min(start, last_end),
            end=min(end, last_end),
            usual_fps=self._usual_fps(gaps[gaps > 0]),
            shortest_frame=float(gaps.min(initial=math.inf)),
        )

    def timed_frames(self, origin: int, start: float, usual_fps: float) -> Iterator[Timed[Any]]:
        """Yield each frame that shows at the second `start` or later, with its duration in milliseconds."""
        # With several threads an error comes out late, and then nothing tells whether it was in the last packet.
        decoder = self._decoder(n_threads=parallel.thread_count() if self._ending == Ending.WHOLE else 1)
        if start and self._can_seek:
            # Only the first packet tells which encoder wrote the stream, and so which of its faults to allow for.
            with suppress(av.FFmpegError):
                decoder.decode(next(self._demux()))
            decoder.flush_buffers()
        packets = self._packets_from(origin, start)
        first_packet = next(packets)
        frames = self._decode(decoder, chain([first_packet], packets))
        usual_ticks = 1 / (usual_fps * self._tick_seconds)

        starts = _with_starts(frames, first_ticks=_ticks(first_packet), usual_ticks=usual_ticks)
        for (frame, ticks), (_, next_ticks) in pairwise(starts):
            seconds = (next_ticks - ticks if next_ticks > ticks else usual_ticks) * self._tick_seconds
            self.seconds_read = (ticks - origin) * self._tick_seconds + seconds
            if self.seconds_read > start:
                yield frame, 1000 * seconds

    def _usual_fps(self, gaps: np.ndarray) -> float:
        """Return the rate that most frames come at, given the sorted seconds between them."""
        if not len(gaps):
            return self._stated_fps
        median = gaps[len(gaps) // 2]
        usual_gaps = gaps[np.abs(gaps - median) < median / 2]
        measured_fps = 1 / float(usual_gaps.mean())
        return self._stated_fps if abs(self._stated_fps / measured_fps - 1) <= RATE_TOLERANCE else measured_fps

    def _packet_ticks(self, packet: Any) -> int:
        return int(packet.duration or round(1 / (self._stated_fps * self._tick_seconds)))

    def _packets_from(self, origin: int, start: float) -> Iterator[Any]:
        """Yield the packets from the last keyframe that shows at or before the second `start`."""
        if not start:
            yield from self._packets()
            return
        target = origin + round(start / self._tick_seconds)
        packets_after = self._packets_after_seek if self._can_seek else self._packets_after_hops
        packets = packets_after(target, origin)
        since_keyframe: list[Any] = []
        for packet in packets:
            if self._is_keyframe_by(packet, target):
                since_keyframe.clear()
            since_keyframe.append(packet)
            if packet.dts is not None and packet.dts > target:
                break
        yield from since_keyframe
        yield from packets

    def _packets_after_seek(self, target: int, origin: int) -> Iterator[Any]:
        """Return the packets from some keyframe that shows at or before a tick, or else from the stream's start."""
        first_ticks = min(origin, self._stream.start_time or 0)
        for margin in SEEK_MARGINS:
            ticks = target - round(margin / self._tick_seconds)
            try:
                self._container.seek(max(ticks, first_ticks), stream=self._stream)
            except av.FFmpegError:
                continue
            packets = self._packets()
            first = next(packets, None)
            if first is not None and self._is_keyframe_by(first, target):
                return chain([first], packets)
        self._container.seek(first_ticks, stream=self._stream)
        return self._packets()

    def _packets_after_hops(self, target: int, origin: int) -> Iterator[Any]:
        """Do as `_packets_after_seek`, in a stream that cannot be sought by time."""
        hop_target = target - round(HOP_MARGIN_SECONDS / self._tick_seconds)
        max_step = FORWARD_JUMP_SECONDS / self._tick_seconds
        if self._container.format.name not in video_hops.HOPPED_FORMATS or hop_target <= origin + max_step:
            return self._packets()
        with suppress(av.FFmpegError):
            place = video_hops.place_before(self._stream, hop_target, origin=origin, max_step=max_step)
            video_hops.seek_to_byte(self._stream, place)
            packets = self._packets(from_timed=True)
            keyframe = next(filter(attrgetter("is_keyframe"), packets), None)
            if keyframe is not None and self._is_keyframe_by(keyframe, target):
                return chain([keyframe], packets)
        video_hops.seek_to_byte(self._stream, 0)
        return self._packets()

    def _is_keyframe_by(self, packet: Any, ticks: int) -> bool:
        """Return whether a packet is a keyframe that surely shows at or before a tick."""
        delay = self._stream.video_delay * self._packet_ticks(packet) if packet.pts is None else 0
        return bool(packet.is_keyframe and _ticks(packet) + delay <= ticks)

    def _packets(self, *, from_timed: bool = False) -> Iterator[Any]:
        """Yield the packets from where the container is, without a last one that was cut off.

        With `from_timed`, they begin with the first that states its time.
        """
        packets = dropwhile(lambda packet: from_timed and packet.dts is None, self._demux())
        last = None
        for packet in self._on_steady_clock(packets):
            if last is not None:
                yield last
            last = packet
        if last is None:
            return

        is_cut = self._ending == Ending.CUT
        # A transport stream does not say where a packet should end, so one that a cut follows is not trusted.
        is_cut_off = last.is_corrupt or (is_cut and self._clock_may_jump)
        if is_cut_off and self._ending == Ending.WHOLE:
            raise DamagedError("its last frame is broken")
        self.is_cut_short = is_cut or is_cut_off or self._has_partial_frame_after(last)
        if not is_cut_off:
            yield last

    def _has_partial_frame_after(self, last: Any) -> bool:
        """Return whether bytes follow the last packet of a Y4M file, which holds nothing but frames."""
        return bool(self._container.format.name == "yuv4mpegpipe" and last.pos + last.size < self._container.size)

    def _demux(self) -> Iterator[Any]:
        """Yield the stream's packets. Where the container does not tell of a cut, any stream's last packet may."""
        packet = None
        watches_all = self._ending == Ending.UNKNOWN and not self._clock_may_jump
        packets = self._container.demux() if watches_all else self._container.demux(self._stream)
        try:
            for packet in filter(attrgetter("size"), packets):  # an empty one repeats a frame
                if packet.stream_index == self._stream.index:
                    yield packet
        except av.FFmpegError:
            if self._ending == Ending.WHOLE:
                raise
            self._ending = Ending.CUT
        if watches_all and packet is not None and packet.is_corrupt:
            self._ending = Ending.CUT

    def _on_steady_clock(self, packets: Iterable[Any]) -> Iterator[Any]:
        """Yield the packets with any jumps of their clock closed up. One with no time follows the one before it."""
        offset = 0
        expected = None  # the time at which the next packet should be decoded
        for packet in packets:
            if packet.dts is None and packet.pts is None:
                packet.dts = expected or 0
            elif self._clock_may_jump:
                if packet.dts is not None and expected is not None:
                    step = packet.dts + offset - expected
                    if not -BACKWARD_JUMP_SECONDS <= step * self._tick_seconds <= FORWARD_JUMP_SECONDS:
                        offset -= step
                _shift(packet, offset)
            if packet.dts is not None:
                expected = packet.dts + self._packet_ticks(packet)
            yield packet

    def _decoder(self, *, n_threads: int) -> Any:
        decoder = self.codec
        if decoder.name in ALPHA_DECODERS and "alpha_mode" in map(str.lower, self._stream.metadata):
            decoder = CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
        # With a thread for each frame, FFmpeg's H.264 decoder marks a damaged frame only about half of the time.
        decoder.thread_type = "SLICE" if decoder.name == "h264" else "AUTO"
        decoder.thread_count = n_threads
        return decoder

    def _decode(self, decoder: Any, packets: Iterable[Any]) -> Iterator[Any]:
        """Yield the packets' frames. Damage is an error, except where a recording may begin or end in mid-frame."""
        has_begun = False
        # A packet of None makes the decoder give up the frames that it holds back.
        for packet, following in pairwise(chain(packets, [None, None])):
            has_begun = has_begun or packet is None or packet.is_keyframe
            try:
                frames = decoder.decode(packet)
                is_broken = any(frame.is_corrupt for frame in frames)
            except av.FFmpegError:
                frames = []
                is_broken = True
            if is_broken and has_begun:
                if following is not None or self._ending == Ending.WHOLE:
                    raise DamagedError("a frame is broken")
                self.is_cut_short = True
            yield from (frame for frame in frames if not frame.is_corrupt)


def _ticks(packet: Any) -> int:
    """Return when a packet's frame is shown or, if it does not say, when it is decoded."""
    return int(packet.dts if packet.pts is None else packet.pts)


def _shift(packet: Any, ticks: int) -> None:
    if packet.dts is not None:
        packet.dts += ticks
    if packet.pts is not None:
        packet.pts += ticks


def _with_starts(frames: Iterator[Any], *, first_ticks: int, usual_ticks: float) -> Iterator[tuple[Any, float]]:
    """Yield each frame with the tick at which it starts, and then None with the tick at which the last ends."""
    waiting_frames: deque[Any] = deque()
    waiting_starts: list[float] = []  # sorted
    start = first_ticks - usual_ticks
    for frame in frames:
        start = start + usual_ticks if frame.pts is None else frame.pts
        waiting_frames.append(frame)
        waiting_starts = sorted([*waiting_starts, start])
        if len(waiting_frames) > REORDERED_FRAMES:
            yield waiting_frames.popleft(), waiting_starts.pop(0)
    if not waiting_frames:
        raise DamagedError("it has no frame")
    yield from zip(waiting_frames, waiting_starts, strict=True)
    yield None, waiting_starts[-1] + (waiting_frames[-1].duration or usual_ticks)
