"""Video, through PyAV. FFmpeg decodes, converts and scales; frames that the rate leaves out are only decoded."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np
from PIL import Image
lazy import av
lazy from av import CodecContext
lazy from av.filter import Graph

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.extras import missing_extra
from quantize.image.frames import ColorTags, Frame
from quantize.image.read import hdr, pixels
from quantize.image.read.base import BaseReader, DamagedError, ToRgba
from quantize.image.read.sampling import JITTER_MS, Sampling, resampled

DEFAULT_WIDTH, DEFAULT_FPS = 800, 20  # at most; GIFs of more are too large to share
# Only these containers are opened, and none that would follow a path or a URL that the file names.
OPEN_OPTIONS = {
    "format_whitelist": "mov,avi,matroska,mpeg,mpegts,flv,ogg,asf,yuv4mpegpipe",
    "protocol_whitelist": "none",
}
REORDERED_FRAMES = 4  # some files give frames their neighbors' times; so many are sorted at once
# A file is cut short if it ends before the time that it declares by so many frames, and seconds besides.
MISSING_FRAMES, MISSING_SECONDS = 2, 0.1
UNKNOWN_FRAMES = 1 << 30  # what an AVI that went through a pipe declares
# Codes of ITU-T H.273. Players take an untagged matrix to be BT.709's from HD_HEIGHT up, and BT.601's below.
UNSPECIFIED, SRGB_CURVE, WIDE_PRIMARIES, HD_HEIGHT = 2, 13, (9, 12), 720
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own drop a WebM's alpha
# EXIF's orientation by the signs of a display matrix's a, b, c and d.
ORIENTATIONS = {
    (-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4, (0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}  # fmt: skip


class Reader(BaseReader):
    plays = 0
    losses = ("the video's conversion to frames",)

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        if lack := missing_extra("av", "video"):
            raise QuantizeError(f"is a video, which {lack}")
        self._file, self._max_pixels = file, max_pixels
        with self._stream() as stream:
            self.size = stream.codec_context.width, stream.codec_context.height
            self.check_size(max_pixels)
            self._n_stored, self._seconds, self._shortest = _measure(stream)
        with self._stream() as stream:
            if (first := next(_decoded(stream, threads=1), None)) is None:
                raise DamagedError("it has no frame")
            self._shape = first.width, first.height, first.format.name
            self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
            corner = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]]
            signs = np.sign(corner) * (2 * np.abs(corner) > np.abs(corner).max())
            self.orientation = ORIENTATIONS.get(tuple(signs.tolist()), 1)
        is_hd = first.colorspace == UNSPECIFIED and min(first.width, first.height) >= HD_HEIGHT
        self._matrix = "bt709" if is_hd and not first.format.name.startswith("yuvj") else "auto"  # which is JPEG's
        self._tone_map = None
        if first.color_trc in (hdr.PQ, hdr.HLG):
            self._tone_map = hdr.tone_map(first.color_trc, first.color_primaries)
        elif first.color_primaries in WIDE_PRIMARIES:
            self.color = ColorTags(cicp=bytes([first.color_primaries, SRGB_CURVE, 0, 1]))

    def expect(self, sampling: Sampling) -> None:
        turn = -1 if self.orientation in pixels.SIDEWAYS else 1
        upright = (self._shape[0] * self._pixel_aspect, self._shape[1])[::turn]
        width, height = Sampling(width=sampling.width or DEFAULT_WIDTH).size(*upright)
        rate = self._n_stored / self._seconds
        self._fps = sampling.fps or (
            DEFAULT_FPS if self._shortest < 1 / DEFAULT_FPS - JITTER_MS / 1000 or rate > DEFAULT_FPS + 0.05 else None
        )
        self.size = (height, width) if turn < 0 else (width, height)
        self.n_frames = min(
            self._n_stored, math.ceil(self._seconds * (self._fps or math.inf)) if self._fps else self._n_stored
        )
        self.check_size(self._max_pixels)
        if not all(sampling):
            self.notices = (
                f"is written {width} wide at {self._fps or rate:.3g} frames a second; a video gets at most "
                f"{DEFAULT_WIDTH} and {DEFAULT_FPS}, unless --width and --fps say otherwise",
            )

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        with self._stream() as stream:
            timed = _timed(
                _decoded(stream, parallel.thread_count()), float(stream.time_base), self._seconds / self._n_stored
            )
            graph = None
            for frame, duration in resampled(timed, self._fps) if self._fps else timed:
                if (frame.width, frame.height) != self._shape[:2]:
                    sizes = f"{self._shape[0]} x {self._shape[1]} to {frame.width} x {frame.height}"
                    raise QuantizeError(f"changes its size, from {sizes}")
                graph = graph or self._graph(frame)
                graph.push(frame)
                image = Image.fromarray(graph.pull().to_ndarray())
                yield Frame(to_rgba(image.filter(self._tone_map) if self._tone_map else image), duration)

    @contextmanager
    def _stream(self) -> Iterator[Any]:
        self._file.seek(0)
        try:
            with av.open(self._file, "r", container_options=OPEN_OPTIONS) as container:
                stream = container.streams.best("video")
                if stream is None or stream.disposition & stream.disposition.attached_pic:
                    raise QuantizeError("holds no video")
                if stream.codec_context is None:
                    raise DamagedError("its codec is unknown")
                yield stream
        except av.FFmpegError as error:
            raise DamagedError(str(error.strerror).lower()) from None

    def _graph(self, frame: Any) -> Any:
        """FFmpeg's filters from a stored frame to RGBA at the size that is wanted."""
        graph = Graph()
        source = graph.add(
            "buffer",
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
            f":colorspace={frame.colorspace}:range={frame.color_range}",
        )
        scale = (
            f"{self.size[0]}:{self.size[1]}:flags=lanczos+accurate_rnd+full_chroma_int:in_color_matrix={self._matrix}"
        )
        graph.link_nodes(source, graph.add("scale", scale), graph.add("format", "rgba"), graph.add("buffersink"))
        graph.configure()
        return graph


def _measure(stream: Any) -> tuple[int, float, float]:
    """A stream's frames, its seconds, and those of its shortest frame. It refuses a file that is cut short."""
    count, starts = 0, []
    spans: dict[int, tuple[Any, Any]] = {}  # by stream: its first and last time
    for packet in stream.container.demux():
        own, time = packet.stream_index == stream.index, packet.dts if packet.pts is None else packet.pts
        if own and packet.is_corrupt:
            raise DamagedError(f"it is cut short or broken at frame {count + 1:,}")
        count += bool(own and packet.size and not packet.is_discard)
        if time is not None and not packet.is_discard:
            start, end = time * packet.time_base, (time + (packet.duration or 0)) * packet.time_base
            starts += [float(start)] * bool(own and packet.size)
            first, last = spans.get(packet.stream_index, (start, end))
            spans[packet.stream_index] = min(first, start), max(last, end)
    if not count or stream.index not in spans:
        raise DamagedError("it has no frame")
    seconds = float(spans[stream.index][1] - spans[stream.index][0]) or count / DEFAULT_FPS
    declared, reached = (stream.container.duration or 0) / av.time_base, float(max(end for _, end in spans.values()))
    if stream.container.format.name == "avi":  # FFmpeg shortens its duration to what is there
        declared = float(stream.frames * stream.time_base) if stream.frames < UNKNOWN_FRAMES else 0
    if reached < declared - MISSING_SECONDS - MISSING_FRAMES * seconds / count:
        raise DamagedError(f"it is cut short, at {reached:.1f} of {declared:.1f} seconds")
    return count, seconds, float(np.diff(np.sort(starts)).min(initial=seconds))


def _decoded(stream: Any, threads: int) -> Iterator[Any]:
    decoder = stream.codec_context
    if decoder.name in ALPHA_DECODERS and "alpha_mode" in map(str.lower, stream.metadata):
        decoder = CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
    decoder.thread_type, decoder.thread_count = "AUTO", threads
    packets = (packet for packet in stream.container.demux(stream) if packet.size)  # an empty one repeats a frame
    for number, frame in enumerate(chain.from_iterable(map(decoder.decode, chain(packets, [None]))), 1):
        if frame.is_corrupt:
            raise DamagedError(f"frame {number:,} is broken")
        yield frame


def _timed(frames: Iterator[Any], tick: float, usual_seconds: float) -> Iterator[tuple[Any, float]]:
    """Each frame with its duration in milliseconds. Their own times are in ticks of so many seconds."""

    def with_starts() -> Iterator[tuple[Any, float]]:
        waiting: deque[Any] = deque()
        times: list[float] = []
        latest = -usual_seconds
        for frame in frames:
            latest = latest + usual_seconds if frame.pts is None else frame.pts * tick
            waiting.append(frame)
            times = sorted([*times, latest])
            if len(waiting) > REORDERED_FRAMES:
                yield waiting.popleft(), times.pop(0)
        yield from zip(waiting, times, strict=True)
        last = waiting[-1]
        yield None, times[-1] + (last.duration * tick if last.duration else usual_seconds)

    for (frame, start), (_, end) in pairwise(with_starts()):
        yield frame, 1000 * (end - start if end > start else usual_seconds)
