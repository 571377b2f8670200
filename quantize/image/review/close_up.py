"""The worst region of a result, beside the same region of its input. Both are decoded from their files."""

import io
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from quantize.arrays import Uint8s
from quantize.image.animation.score import LASTING_MS, Scorer
from quantize.image.frames import Frame, pack, played
from quantize.image.measure.worst_region import WorstRegion, worst_region
from quantize.image.prepared import PreparedImage
from quantize.image.read.source_image import SourceImage
from quantize.image.settings import ImageSettings
from quantize.inputs import Input

# Searching a frame costs as much as a still. So of an animation's brief frames, only so many are, at even steps.
BRIEF_FRAMES = 12
CLOCK_SLACK_MS = 10  # a GIF counts time in these steps, so an output's clock may be this far from its input's

THUMBNAIL_SIDE = 160  # pixels
THUMBNAIL_QUALITY = 50  # of lossy WebP; a thumbnail only shows where the region is


class CloseUp(NamedTuple):
    """What a reviewer is shown of one picture. The three small pictures are WebP files."""

    score: float  # SSIMULACRA2 of the whole picture
    region: WorstRegion
    size: tuple[int, int]  # the output's width and height
    start_ms: float | None  # in an animation, when the frame with that region is shown
    before: bytes
    after: bytes
    thumbnail: bytes


class _TimedFrame(NamedTuple):
    """A frame's (height, width, 4) pixels, and when they are on the screen."""

    pixels: Uint8s
    start_ms: float
    end_ms: float


class _Difference(NamedTuple):
    """A frame of the output, the (height, width, 4) pixels that it stands for, and where they differ most."""

    frame: _TimedFrame
    original: Uint8s
    region: WorstRegion


def close_up(source: Input, data: bytes, settings: ImageSettings, *, score: float | None) -> CloseUp:
    """Return the close-up of the file `data`, which these settings made from `source`.

    The input is shown as it was scaled, cropped or flattened. Without a `score` from the run, one is measured here.
    """
    before = PreparedImage(source, settings)
    to_srgb = settings.needs_srgb or not before.codec.color_spaces
    after = SourceImage(Input.of(data), to_srgb=to_srgb, max_pixels=settings.read.max_pixels)

    worst = None
    scorer = Scorer(after.n_frames)
    step = math.ceil(after.n_frames / BRIEF_FRAMES)
    for number, (frame, original) in enumerate(_frame_pairs(before, after)):
        duration = frame.end_ms - frame.start_ms
        if score is None:
            scorer.add(pack(original), pack(frame.pixels), duration=duration, n_frames=1)
        if number % step == 0 or duration >= LASTING_MS:
            region = worst_region(original, frame.pixels)
            if worst is None or region.score < worst.region.score:
                worst = _Difference(frame, original, region)
    assert worst is not None

    return CloseUp(
        score=scorer.score() if score is None else score,
        region=worst.region,
        size=after.size,
        start_ms=worst.frame.start_ms if after.n_frames > 1 else None,
        before=_crop(worst.original, worst.region),
        after=_crop(worst.frame.pixels, worst.region),
        thumbnail=_thumbnail(worst.frame.pixels),
    )


def _frame_pairs(before: PreparedImage, after: SourceImage) -> Iterator[tuple[_TimedFrame, Uint8s]]:
    """Yield each of the output's frames, with the pixels of the input's frame that it was made from.

    Frames may have been joined or dropped, so they are matched by time. Of two that are close in time, the more
    similar one is taken.
    """
    originals = _timed(frame.source for frame in before.frames())
    nearby = deque([next(originals)])
    for frame in _timed(after.frames()):
        while nearby[-1].end_ms <= frame.start_ms + CLOCK_SLACK_MS:
            following = next(originals, None)
            if following is None:
                break
            nearby.append(following)
            while nearby[0].end_ms < frame.start_ms - CLOCK_SLACK_MS and len(nearby) > 1:
                nearby.popleft()
        candidates = [original.pixels for original in nearby]
        yield frame, _most_similar(candidates, frame.pixels)


def _timed(frames: Iterable[Frame]) -> Iterator[_TimedFrame]:
    start_ms = 0.0
    for frame in frames:
        end_ms = start_ms + played(frame.duration)
        yield _TimedFrame(np.ascontiguousarray(frame.pixels), start_ms, end_ms)
        start_ms = end_ms


def _most_similar(candidates: list[Uint8s], pixels: Uint8s) -> Uint8s:
    def distance(candidate: Uint8s) -> int:
        differences = np.subtract(candidate, pixels, dtype=np.int16)
        return int(np.abs(differences).sum())

    if len(candidates) == 1:
        return candidates[0]
    return min(candidates, key=distance)


def _crop(pixels: Uint8s, region: WorstRegion) -> bytes:
    rows = slice(region.top, region.top + region.height)
    columns = slice(region.left, region.left + region.width)
    return _webp(Image.fromarray(pixels[rows, columns]), lossless=True)


def _thumbnail(pixels: Uint8s) -> bytes:
    image = Image.fromarray(pixels)
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return _webp(image, quality=THUMBNAIL_QUALITY)


def _webp(image: Image.Image, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, "WEBP", **options)
    return file.getvalue()
