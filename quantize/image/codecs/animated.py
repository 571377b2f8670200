"""Steps that the codecs of animations share."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from quantize import parallel
from quantize.arrays import Uint8s
from quantize.image.frames import IndexedFrame, TrueColorFrame

MIN_KEPT_SHARE = 1 / 8  # with fewer pixels that may be kept, making them transparent is not worth a second try


class Placement(NamedTuple):
    """Where and for how long a frame is shown, whether it has a palette or not."""

    top: int
    left: int
    height: int
    width: int
    duration: float  # in milliseconds
    blends: bool  # its transparent pixels leave the screen as it is

    @staticmethod
    def of(frame: IndexedFrame | TrueColorFrame) -> Placement:
        if isinstance(frame, IndexedFrame):
            height, width = frame.indices.shape
            return Placement(*frame.corner, height, width, frame.duration, blends=frame.keep is not None)
        height, width, _ = frame.samples.shape
        return Placement(*frame.corner, height, width, frame.duration, blends=False)


def peek[T](frames: Iterable[T]) -> tuple[T, Iterator[T]]:
    """Return the first of a stream of frames, and the whole stream with that frame still in it."""
    stream = iter(frames)
    first = next(stream)
    return first, chain([first], stream)


def compress_each[T](frames: Iterable[T], compress: Callable[[T], bytes]) -> Iterator[tuple[T, bytes]]:
    """Yield each frame with its compressed data. A few frames are compressed at a time, on threads."""
    return parallel.stream(lambda frame: (frame, compress(frame)), frames)


def smaller_with_keep(frame: IndexedFrame, compress: Callable[[Uint8s], bytes]) -> bytes:
    """Return a frame's indices compressed, in the smaller of two ways.

    The pixels that are on the screen already, `frame.kept`, either all have their own index or all have `frame.keep`.
    """
    as_they_are = compress(frame.indices)
    if frame.kept is None or frame.keep is None or np.count_nonzero(frame.kept) < MIN_KEPT_SHARE * frame.kept.size:
        return as_they_are
    with_keep = compress(np.where(frame.kept, np.uint8(frame.keep), frame.indices))
    return min(as_they_are, with_keep, key=len)


def with_head(head: bytes, body: io.BytesIO) -> bytes:
    """Return `head` and then `body`, for a file whose head is known only after its frames have been written.

    The body is moved up inside its own buffer, so that a long animation is in memory only once.
    """
    body_length = body.tell()
    body.write(head)  # only to make the buffer that much longer
    with body.getbuffer() as buffer:
        buffer[len(head) :] = buffer[:body_length]
        buffer[: len(head)] = head
    return body.getvalue()
