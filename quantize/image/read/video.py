"""Reading video. FFmpeg decodes, converts and scales; a frame that the frame rate leaves out is only decoded."""

import math
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.ImageFilter import Color3DLUT
lazy from av.filter import Graph

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.extras import missing_extra
from quantize.image.frames import ColorTags, Frame
from quantize.image.read import color_spaces, hdr, video_stream
from quantize.image.read.base import BaseReader, DamagedError, ToRgba
from quantize.image.read.orientation import UPRIGHT, upright_size
from quantize.image.read.sampling import JITTER_MS, Sampling, resampled

# The most that a video gets by default. GIFs of more are too large to share.
DEFAULT_WIDTH = 800
DEFAULT_FPS = 20
FPS_SLACK = 0.05  # a mean rate that is only this much above the default is left alone

HD_HEIGHT = 720  # players take an untagged matrix to be BT.709's from here up, and BT.601's below
WIDE_PRIMARIES = (color_spaces.BT2020_PRIMARIES, color_spaces.DISPLAY_P3_PRIMARIES)
SCALING_FLAGS = "lanczos+accurate_rnd+full_chroma_int"

# EXIF's orientation, by the signs in the top left 2 x 2 of a display matrix, row by row.
ORIENTATIONS: dict[tuple[int, ...], int] = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class Reader(BaseReader):
    """The reader of a video file. It sets the frame rate and the size itself, and decodes one frame for its tags."""

    plays = 0
    losses = ("the video's conversion to frames",)

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        what_is_missing = missing_extra("av", "video")
        if what_is_missing:
            raise QuantizeError(f"is a video, which {what_is_missing}")
        self._file = file
        self._max_pixels = max_pixels

        with video_stream.open_stream(file) as stream:
            self.size = (stream.codec_context.width, stream.codec_context.height)
            self.check_size(max_pixels)
            self._timing = video_stream.measure(stream)
        with video_stream.open_stream(file) as stream:
            first = next(video_stream.decode(stream, n_threads=1), None)
            if first is None:
                raise DamagedError("it has no frame")
            self._pixel_aspect = float(stream.sample_aspect_ratio or 1)

        self._stored_size = (first.width, first.height)
        self.orientation = _orientation(first)
        self._color_matrix = _color_matrix(first)
        self._tone_map: Color3DLUT | None = None
        if first.color_trc in color_spaces.HDR_TRANSFERS:
            self._tone_map = hdr.tone_map(first.color_trc, first.color_primaries)
        elif first.color_primaries in WIDE_PRIMARIES:
            cicp = color_spaces.Cicp(first.color_primaries, color_spaces.SRGB_TRANSFER)
            self.color = ColorTags(cicp=bytes(cicp))

    def set_sampling(self, sampling: Sampling) -> None:
        """Choose the size and the frame rate, with the defaults for what was not asked for."""
        stored_width, stored_height = self._stored_size
        displayed_size = upright_size((stored_width * self._pixel_aspect, stored_height), self.orientation)
        width, height = sampling._replace(width=sampling.width or DEFAULT_WIDTH).scaled_size(*displayed_size)
        self.size = upright_size((width, height), self.orientation)  # which swaps them back, as frames are not turned

        timing = self._timing
        self._fps = sampling.fps or _default_fps(timing)
        self.n_frames = timing.n_frames
        if self._fps:
            self.n_frames = min(timing.n_frames, math.ceil(timing.seconds * self._fps))
        self.check_size(self._max_pixels)

        if not sampling.fps or not sampling.width:
            self.notices = (
                f"is written {width} wide at {self._fps or timing.mean_fps:.3g} frames a second; a video gets at most "
                f"{DEFAULT_WIDTH} and {DEFAULT_FPS}, unless --width and --fps say otherwise",
            )

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Yield the frames at the rate and the size that `set_sampling` chose."""
        with video_stream.open_stream(self._file) as stream:
            timed_frames = video_stream.with_durations(
                video_stream.decode(stream, n_threads=parallel.thread_count()),
                tick_seconds=float(stream.time_base),
                usual_seconds=self._timing.mean_frame_seconds,
            )
            if self._fps:
                timed_frames = resampled(timed_frames, self._fps)

            filters = None
            for frame, duration in timed_frames:
                self._check_same_size(frame)
                if filters is None:
                    filters = self._filter_graph(frame)
                filters.push(frame)
                image = Image.fromarray(filters.pull().to_ndarray())
                if self._tone_map is not None:
                    image = image.filter(self._tone_map)
                yield Frame(to_rgba(image), duration)

    def _check_same_size(self, frame: Any) -> None:
        width, height = self._stored_size
        if (frame.width, frame.height) != (width, height):
            raise QuantizeError(f"changes its size, from {width} x {height} to {frame.width} x {frame.height}")

    def _filter_graph(self, frame: Any) -> Any:
        """Return FFmpeg's filters from frames such as this one to RGBA at the size that is wanted."""
        width, height = self.size
        source_options = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
            f":colorspace={frame.colorspace}:range={frame.color_range}"
        )
        graph = Graph()
        graph.link_nodes(
            graph.add("buffer", source_options),
            graph.add("scale", f"{width}:{height}:flags={SCALING_FLAGS}:in_color_matrix={self._color_matrix}"),
            graph.add("format", "rgba"),
            graph.add("buffersink"),
        )
        graph.configure()
        return graph


def _default_fps(timing: video_stream.Timing) -> float | None:
    """Return the default frame rate if a video is ever faster than that, or else None to keep its own times."""
    has_short_frame = timing.shortest_frame_seconds < 1 / DEFAULT_FPS - JITTER_MS / 1000
    if has_short_frame or timing.mean_fps > DEFAULT_FPS + FPS_SLACK:
        return DEFAULT_FPS
    return None


def _orientation(frame: Any) -> int:
    """Return the EXIF orientation that a frame's display matrix comes to. One far from a right angle is ignored."""
    display_matrix = frame.side_data.get("DISPLAYMATRIX")
    if display_matrix is None:
        return UPRIGHT
    rotation = np.frombuffer(display_matrix, np.int32).reshape(-1, 3)[:2, :2].ravel()
    magnitudes = np.abs(rotation)
    signs = np.where(2 * magnitudes > magnitudes.max(), np.sign(rotation), 0)
    return ORIENTATIONS.get(tuple(signs.tolist()), UPRIGHT)


def _color_matrix(frame: Any) -> str:
    """Return FFmpeg's name for the matrix from a frame's luma and chroma to RGB."""
    is_untagged = frame.colorspace == color_spaces.UNSPECIFIED
    is_hd = min(frame.width, frame.height) >= HD_HEIGHT
    is_jpeg = frame.format.name.startswith("yuvj")  # which has its own matrix at any size
    return "bt709" if is_untagged and is_hd and not is_jpeg else "auto"
