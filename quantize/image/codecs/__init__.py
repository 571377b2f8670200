"""Image formats that are written. Each module here defines a `CODEC`, and has one line in quantize.formats."""

import io
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

import numpy as np

from quantize.arrays import Uint8s
from quantize.cluster.params import Effort
from quantize.image.frames import IndexedFrame, Metadata

MIN_KEPT_SHARE = 1 / 8  # with fewer pixels that may be kept, making them transparent is not worth a second try


class BitCosts(NamedTuple):
    """About what a codec spends on indices, which the remap weighs against error."""

    literal_bits: float  # an index that repeats nothing
    match_bits: float  # a copy of earlier indices, from close by
    distance_bits: float  # more for each doubling of the copy's distance
    window: int  # how far back a copy can reach, in pixels
    pixels_per_byte: int  # copies must begin and end on whole bytes
    longest_match: int  # in bytes
    entry_bits: float  # a color in the palette, and its Huffman code


FREE = BitCosts(0, 0, 0, 0, 1, 0, 0)


class Hints(NamedTuple):
    """What tells a codec how hard to compress."""

    effort: Effort = "default"
    graphic: bool = False  # the picture repeats itself, as a screenshot does
    thorough: bool = False  # the smallest file was asked for; `graphic` then has no say
    n_pixels: int = 0  # in all frames


class Encoded(NamedTuple):
    data: bytes
    notices: tuple[str, ...] = ()


class Codec(NamedTuple):
    name: str  # as messages call it
    partial_alpha: bool  # if not, alpha is all or nothing
    animation: bool
    color_spaces: bool  # it can name a color space other than sRGB
    costs: Callable[[int], BitCosts] | None  # for a palette of so many entries; None if it does not compress
    slots: Callable[[int], int]  # how many entries its indices could tell apart, in as many bits as these take
    encode: Callable[[Iterable[IndexedFrame], Metadata, Hints], Encoded]  # it holds only a few frames at a time
    transparency: bool = True
    lzw: bool = False  # so a remap can count its real codes, and `costs` is only a guide
    frame_palettes: bool = False  # a frame may have a palette of its own, and the file's fills all its slots
    disposes: bool = False  # a frame cannot make a pixel transparent; only the disposal of the last one can
    alignment: int = 1  # of a frame's corner

    def has_room(self, n_entries: int, limit: int) -> bool:
        """Whether one more entry keeps within a limit and widens no index, or takes a slot that is written anyway."""
        return n_entries < (max if self.frame_palettes else min)(limit, self.slots(n_entries))


def with_head(head: bytes, body: io.BytesIO) -> bytes:
    """A file whose head was known last. The body is moved up where it lies, so a long animation is held only once."""
    length = body.tell()
    body.write(head)
    with body.getbuffer() as view:
        view[len(head) :], view[: len(head)] = view[:length], head
    return body.getvalue()


def smaller_with_keep(frame: IndexedFrame, compress: Callable[[Uint8s], bytes]) -> bytes:
    """A frame's indices compressed as they are or, if that is smaller, with every pixel that may be kept so marked."""
    data = compress(frame.indices)
    if frame.kept is None or frame.keep is None or np.count_nonzero(frame.kept) < MIN_KEPT_SHARE * frame.kept.size:
        return data
    return min(data, compress(np.where(frame.kept, np.uint8(frame.keep), frame.indices)), key=len)


def codec_for(format: str) -> Codec:
    codec: Codec = import_module(f"{__name__}.{format}").CODEC
    return codec
