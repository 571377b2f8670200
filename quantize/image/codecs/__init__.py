"""Image formats that are written. Each module here defines a `CODEC`, and has one line in quantize.formats."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

from quantize.image.frames import IndexedFrame, Metadata
from quantize.options import Effort


class BitCosts(NamedTuple):
    """About what a codec spends on indices, which the remap weighs against error."""

    literal_bits: float  # an index that repeats nothing
    match_bits: float  # a copy of earlier indices, from close by
    distance_bits: float  # more for each doubling of the copy's distance
    window: int  # how far back a copy can reach, in pixels
    pixels_per_byte: int  # copies must begin and end on whole bytes
    longest_match: int  # in bytes
    entry_bits: float  # a color in the palette, and its Huffman code


class Hints(NamedTuple):
    """What tells a codec how hard to compress."""

    effort: Effort = "default"
    graphic: bool = False  # the picture repeats itself, as a screenshot does
    thorough: bool = False  # the smallest file was asked for; `graphic` then has no say


class Encoded(NamedTuple):
    data: bytes
    notices: tuple[str, ...] = ()


class Codec(NamedTuple):
    name: str  # as messages call it
    partial_alpha: bool  # if not, alpha is all or nothing
    animation: bool
    color_spaces: bool  # it can name a color space other than sRGB
    costs: Callable[[int], BitCosts]  # for a palette of so many entries
    encode: Callable[[Sequence[IndexedFrame], Metadata, Hints], Encoded]


def codec_for(format: str) -> Codec:
    codec: Codec = import_module(f"{__name__}.{format}").CODEC
    return codec
