"""Pixels and frames: what reading gives and what codecs take."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Mask, Uint8s

Packed = NDArray[np.uint32]  # RGBA colors, each in 32 bits: red in the low byte and alpha in the high one
Area = tuple[slice, slice]  # rows, columns

OPAQUE = np.uint32(0xFF000000)  # packed colors from here up have full alpha
VISIBLE = np.uint32(0x01000000)  # and from here up, some
NO_COLORS = np.empty(0, np.uint32)
TRANSPARENT = np.zeros(1, np.uint32)
# In every format, browsers play a frame of 10 ms or less for 100 ms. No format's longest is under ten minutes.
IGNORED_DURATION_MS, BROWSER_DURATION_MS, MAX_JOINED_MS = 10, 100, 600_000


def pack(colors: Uint8s) -> Packed:
    """A view of (..., 4) RGBA colors as (...) packed ones."""
    return colors.view(np.uint32)[..., 0]


def unpack(colors: Packed) -> Uint8s:
    """(...) packed colors as (..., 4) RGBA."""
    return np.ascontiguousarray(colors)[..., None].view(np.uint8)


def select(mask: Mask, chosen: Packed, other: Packed) -> Packed:
    """`np.where`, which is several times slower on a speckled mask."""
    out = chosen ^ other
    out *= mask
    out ^= other
    return out


def among(colors: Packed, others: Packed) -> Mask:
    """`np.isin`, which for long arrays takes 20 ms to import NumPy's masked arrays."""
    ordered = np.sort(others)
    return np.asarray(ordered.searchsorted(colors, "left") != ordered.searchsorted(colors, "right"))


def distinct(pixels: Packed) -> Packed:
    """The distinct colors of (n,) pixels."""
    ends = np.sort(pixels[np.append(pixels[1:] != pixels[:-1], True)[: len(pixels)]])  # runs are common, and cheap
    return np.asarray(ends[np.append(ends[1:] != ends[:-1], True)[: len(ends)]])


def level_distances(colors: Packed, others: Packed) -> NDArray[np.int16]:
    """(n, m): the largest difference in any channel, in 8-bit levels, from each of (n,) colors to (m,) others."""
    return np.asarray(np.abs(unpack(colors).astype(np.int16)[:, None] - unpack(others)).max(axis=2))


def without_hidden_color(colors: Packed) -> Packed:
    """The colors, with every fully transparent one made 0."""
    return np.where(colors >= VISIBLE, colors, np.uint32(0))


class Frame(NamedTuple):
    """A whole canvas, upright."""

    pixels: Uint8s  # (height, width, 4): RGBA with straight alpha
    duration: float = 0.0  # in milliseconds
    indices: Uint8s | None = None  # (height, width) into the file's own palette, for an indexed still


class Disposal(IntEnum):
    """What becomes of a frame's rectangle when its time is up. The values are GIF's."""

    KEEP = 1
    CLEAR = 2
    RESTORE = 3  # to what it was before the frame


class IndexedFrame(NamedTuple):
    """A still or a first frame as indices; or a later frame's rectangle, which is drawn over the screen."""

    indices: Uint8s  # (height, width), as are `kept` and `breaks`
    palette: Uint8s  # (entries, 4): RGBA with straight alpha
    duration: float = 0.0  # in milliseconds
    corner: tuple[int, int] = (0, 0)  # top and left
    disposal: Disposal = Disposal.KEEP
    local: bool = False  # the palette is this frame's alone; the file's may grow from frame to frame
    keep: int | None = None  # the index that leaves a pixel as it is; with none, every pixel is replaced
    kept: Mask | None = None  # pixels that may have that index or their own, whichever is smaller
    breaks: Uint8s | None = None  # where LZW's strings should begin; see kernels.lzw


def unused_index(indices: Uint8s, n_slots: int) -> int | None:
    """An index that (n,) pixels do not have, so that a GIF can call it transparent in their frame."""
    unused = np.flatnonzero(np.bincount(indices, minlength=n_slots) == 0)
    return int(unused[0]) if len(unused) else None


def played(duration: float) -> float:
    """How long browsers show a frame of so many milliseconds."""
    return BROWSER_DURATION_MS if duration <= IGNORED_DURATION_MS else duration


def may_join(duration: float, other: float) -> bool:
    """Whether one frame of the summed duration plays as two equal ones do."""
    return min(duration, other) > IGNORED_DURATION_MS and duration + other <= MAX_JOINED_MS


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
