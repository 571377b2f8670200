"""Reading video. FFmpeg decodes, converts and scales; a frame that the frame rate leaves out is only decoded."""

import math
import struct
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
from PIL import Image
from PIL.ImageFilter import Color3DLUT

from quantize.errors import QuantizeError
from quantize.extras import missing_extra
from quantize.image.constants import VIDEO_MAX_FPS, VIDEO_MAX_SIDE
from quantize.image.frames import ColorTags, Frame
from quantize.image.read import color_spaces, hdr
from quantize.image.read.base import BaseReader, ToRgba
from quantize.image.read.framing import Box, Layout, size_text
from quantize.image.read.orientation import UPRIGHT
from quantize.image.read.sampling import Sampling
from quantize.image.read.timing import JITTER_MS, RATE_SLACK, retimed
from quantize.image.read.video_filters import Converter, deinterlaced
from quantize.image.read.video_stream import Extent, VideoStream, open_stream

# Players take an untagged matrix to be BT.709's if a side reaches one of these, and BT.601's below.
HD_LONG_SIDE = 1280
HD_SHORT_SIDE = 720
WIDE_PRIMARIES = (color_spaces.BT2020_PRIMARIES, color_spaces.DISPLAY_P3_PRIMARIES)
CONTAINER_CROP = struct.Struct("<4I")  # the pixels that are hidden at the top, the bottom, the left and the right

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
    """The reader of a video file. It decodes the first frame for its size and its tags."""

    plays = 0
    losses = ("the video's conversion to frames",)

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        what_is_missing = missing_extra("av", "video")
        if what_is_missing:
            raise QuantizeError(f"is a video, which {what_is_missing}")
        self._file = file

        with open_stream(file) as stream:
            codec = stream.codec
            self.size = (codec.width, codec.height)
            self.check_size(max_pixels)
            first, self._origin = stream.first_frame()
            self.pixel_aspect = stream.pixel_aspect
            # A decoder that keeps alpha knows nothing of the container, so its frames lack what that says.
            side_data = codec.coded_side_data
            for tag in ("colorspace", "color_primaries", "color_trc"):
                if getattr(first, tag) == color_spaces.UNSPECIFIED:
                    setattr(first, tag, getattr(codec, tag))

        self._first_size = (first.width, first.height)
        self._visible = _visible_box(first, side_data.get("frame_cropping"))
        self.size = self._visible.size
        self.orientation = _orientation(first.side_data.get("DISPLAYMATRIX") or side_data.get("display_matrix"))
        self._color_matrix = _color_matrix(first)
        self._tone_map: Color3DLUT | None = None
        profile = first.side_data.get("ICC_PROFILE") or side_data.get("icc_profile")
        if first.color_trc in color_spaces.HDR_TRANSFERS:
            self._tone_map = hdr.tone_map(first.color_trc, first.color_primaries)
        elif profile:
            self.color = ColorTags(icc_profile=bytes(profile))
        elif first.color_primaries in WIDE_PRIMARIES:
            cicp = color_spaces.Cicp(first.color_primaries, color_spaces.SRGB_TRANSFER)
            self.color = ColorTags(cicp=bytes(cicp))

    def set_sampling(self, sampling: Sampling, max_pixels: int) -> None:
        """Choose the size and the frame rate, within the default limits for what was not asked for."""
        framing, timing = sampling
        with open_stream(self._file) as stream:
            extent = stream.measure(self._origin, timing.start, timing.end)
        seconds = extent.end - extent.start
        if timing.start and 1000 * seconds <= JITTER_MS and extent.end < timing.end:
            raise timing.leaves_nothing(extent.end)
        self._usual_fps = extent.usual_fps

        ticking_fps = timing.fps or timing.lower_fps or _default_fps(extent, timing.speed)
        self.source_fps = extent.usual_fps * timing.speed
        self.fps = ticking_fps or self.source_fps
        self.n_frames = extent.n_frames
        if ticking_fps:
            self.n_frames = max(1, min(extent.n_frames, math.ceil(seconds / timing.speed * ticking_fps)))
        limited_framing = framing._replace(max_side=framing.max_side or VIDEO_MAX_SIDE)
        super().set_sampling(Sampling(limited_framing, timing._replace(fps=ticking_fps)), max_pixels)
        self.notices = self._limit_notices(sampling)

    def edited_frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        """Yield the frames that the edits leave. Once they are all read, a notice tells if the file was cut short."""
        box = self.layout.box
        converter = Converter(
            box._replace(left=self._visible.left + box.left, top=self._visible.top + box.top),
            self.layout.scaled_size,
            first_size=self._first_size,
            color_matrix=self._color_matrix,
        )
        timing = self._timing
        with open_stream(self._file) as stream:
            decoded = stream.timed_frames(self._origin, timing.start, self._usual_fps)
            first = next(decoded, None)
            if first is None:
                raise timing.leaves_nothing(stream.seconds_read)
            first_start = stream.seconds_read - first[1] / 1000
            for frame, duration in retimed(deinterlaced(chain([first], decoded)), timing, first_start=first_start):
                image = Image.fromarray(converter.convert(frame))
                if self._tone_map is not None:
                    image = image.filter(self._tone_map)
                yield Frame(self.layout.turned_and_padded(to_rgba(image)), duration)
            if stream.is_cut_short and stream.seconds_read < timing.end:
                self.notices += (_cut_notice(stream),)

    def _limit_notices(self, sampling: Sampling) -> tuple[str, ...]:
        """Return a notice if a default limit has lowered the size or the frame rate."""
        framing, timing = sampling
        results = []
        limits = []
        if self.layout != Layout.of(framing, self.size, self.orientation, self.pixel_aspect):
            results.append(size_text(self.layout.size))
            limits.append(f"{VIDEO_MAX_SIDE} pixels a side unless you give --width or --height")
        assert self.fps is not None and self.source_fps is not None
        if timing.fps is None and timing.lower_fps is None and self.fps < self.source_fps:
            results.append(f"{self.fps:.3g} frames a second")
            limits.append(f"{VIDEO_MAX_FPS} frames a second unless you give --fps")
        if not results:
            return ()
        return (f"is written at {' and '.join(results)}; a video gets at most {', and '.join(limits)}",)


def _cut_notice(stream: VideoStream) -> str:
    held = f"{stream.seconds_read:.1f}"
    if round(stream.stated_seconds, 1) > round(stream.seconds_read, 1):
        held += f" of its {stream.stated_seconds:.1f}"
    return f"is cut short, and holds {held} seconds"


def _default_fps(extent: Extent, speed: float) -> float | None:
    """Return the frame rate for a video that is ever faster than the limit, or else None to keep its own times.

    Its ticks keep step with the video's frames, so that steady motion stays steady.
    """
    source_fps = extent.usual_fps * speed
    max_fps = VIDEO_MAX_FPS * RATE_SLACK
    if source_fps > max_fps:
        return source_fps / math.ceil(source_fps / max_fps)
    has_short_frame = extent.shortest_frame / speed < 1 / VIDEO_MAX_FPS - JITTER_MS / 1000
    if has_short_frame:
        return source_fps * math.floor(max_fps / source_fps)
    return None


def _visible_box(frame: Any, container_crop: bytes | None) -> Box:
    """Return the part of a frame that its container shows. A crop that would leave nothing is ignored."""
    whole = Box(frame.width, frame.height)
    if container_crop is None:
        return whole
    top, bottom, left, right = CONTAINER_CROP.unpack_from(container_crop)
    visible = Box(whole.width - left - right, whole.height - top - bottom, left, top)
    return visible if min(visible.size) > 0 else whole


def _orientation(display_matrix: Any) -> int:
    """Return the EXIF orientation that a display matrix comes to. One far from a right angle is ignored."""
    if display_matrix is None:
        return UPRIGHT
    rotation = np.frombuffer(display_matrix, np.int32).reshape(-1, 3)[:2, :2].ravel()
    magnitudes = np.abs(rotation)
    signs = np.where(2 * magnitudes > magnitudes.max(), np.sign(rotation), 0)
    return ORIENTATIONS.get(tuple(signs.tolist()), UPRIGHT)


def _color_matrix(frame: Any) -> str:
    """Return FFmpeg's name for the matrix from a frame's luma and chroma to RGB."""
    if frame.colorspace != color_spaces.UNSPECIFIED:
        return str(frame.colorspace)
    short_side, long_side = sorted((frame.width, frame.height))
    is_hd = long_side >= HD_LONG_SIDE or short_side >= HD_SHORT_SIDE
    is_jpeg = frame.format.name.startswith("yuvj")  # which has its own matrix at any size
    return "bt709" if is_hd and not is_jpeg else "auto"
