"""Pixels and frames: what reading gives and what codecs take."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Uint8s

Packed = NDArray[np.uint32]  # RGBA colors, each in 32 bits: red in the low byte and alpha in the high one
Area = tuple[slice, slice]  # rows, columns

OPAQUE = np.uint32(0xFF000000)  # packed colors from here up have full alpha
VISIBLE = np.uint32(0x01000000)  # and from here up, some
NO_COLORS = np.empty(0, np.uint32)
TRANSPARENT = np.zeros(1, np.uint32)


def pack(colors: Uint8s) -> Packed:
    """A view of (..., 4) RGBA colors as (...) packed ones."""
    return colors.view(np.uint32)[..., 0]


def unpack(colors: Packed) -> Uint8s:
    """(...) packed colors as (..., 4) RGBA."""
    return np.ascontiguousarray(colors)[..., None].view(np.uint8)


def without_hidden_color(colors: Packed) -> Packed:
    """The colors, with every fully transparent one made 0."""
    return np.where(colors >= VISIBLE, colors, np.uint32(0))


class Frame(NamedTuple):
    """A whole canvas, upright."""

    pixels: Uint8s  # (height, width, 4): RGBA with straight alpha
    duration: float = 0.0  # in milliseconds
    indices: Uint8s | None = None  # (height, width) into the file's own palette, for an indexed still


class IndexedFrame(NamedTuple):
    """A whole canvas as indices. Frames may share a palette, or each have their own."""

    indices: Uint8s  # (height, width)
    palette: Uint8s  # (entries, 4): RGBA with straight alpha
    duration: float = 0.0  # in milliseconds


class ColorTags(NamedTuple):
    """What a file says about its color space. Where it says nothing, the space is sRGB."""

    cicp: bytes | None = None  # primaries, transfer, matrix and range, as in ITU-T H.273
    icc_profile: bytes | None = None
    srgb: bool = False
    gamma: float | None = None  # as PNG stores it: 0.45455 for a display gamma of 2.2
    chromaticity: tuple[float, ...] | None = None  # x and y of white, red, green and blue


class Resolution(NamedTuple):
    across: int  # pixels per meter or, without `metric`, only in proportion
    down: int
    metric: bool = True


class Metadata(NamedTuple):
    """All that is carried from an input to its output, besides the frames."""

    source_format: str | None = None
    plays: int | None = None  # None for a still, and 0 for an endless animation
    color: ColorTags = ColorTags()
    resolution: Resolution | None = None


def bounding_area(marked: NDArray[np.bool_]) -> Area:
    """The smallest area that holds every marked pixel of a (height, width) mask; one pixel if there is none."""
    rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
    if not len(rows):
        return slice(0, 1), slice(0, 1)
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
