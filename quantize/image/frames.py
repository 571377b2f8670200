"""Frames, which reading gives and codecs take, and the packed pixels that the stages between them work on."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Mask, Uint8s

Packed = NDArray[np.uint32]  # RGBA colors, each in 32 bits: red in the low byte and alpha in the high one
Area = tuple[slice, slice]  # a rectangle, as its rows and its columns

# Since alpha is the high byte, comparing a packed color with these tests its alpha.
OPAQUE = np.uint32(0xFF000000)  # colors from here up have full alpha
VISIBLE = np.uint32(0x01000000)  # colors from here up have some alpha
NO_COLORS = np.empty(0, np.uint32)
TRANSPARENT = np.zeros(1, np.uint32)  # a list of the one fully transparent color

# In every format, browsers play a frame of up to 10 ms for 100 ms instead.
IGNORED_DURATION_MS = 10
BROWSER_DURATION_MS = 100
MAX_JOINED_MS = 600_000  # every format can hold a frame for ten minutes


class Frame(NamedTuple):
    """A whole picture as it was read, turned upright."""

    pixels: Uint8s  # (height, width, 4) RGBA, with alpha that is not premultiplied
    duration: float = 0.0  # in milliseconds
    indices: Uint8s | None = None  # (height, width) into the file's own palette, for an indexed still


class Disposal(IntEnum):
    """What becomes of a frame's rectangle when its time is up. The values are GIF's."""

    KEEP = 1
    CLEAR = 2
    RESTORE = 3  # to what it was before the frame


class IndexedFrame(NamedTuple):
    """A frame that is ready for a codec.

    A still or a first frame covers the whole picture. A later frame is a rectangle that is drawn over the screen.
    """

    indices: Uint8s  # (height, width)
    palette: Uint8s  # (entries, 4) RGBA, with alpha that is not premultiplied
    duration: float = 0.0  # in milliseconds
    corner: tuple[int, int] = (0, 0)  # the rectangle's top row and left column
    disposal: Disposal = Disposal.KEEP
    local: bool = False  # the palette is this frame's alone; otherwise it is the file's, which later frames may extend
    keep: int | None = None  # the transparent index, which leaves a pixel as it is shown; None replaces every pixel
    kept: Mask | None = None  # (height, width) pixels that look the same with that index, so the codec may choose
    breaks: Uint8s | None = None  # (height, width) marks where LZW's strings should begin, if the remap chose them


class TrueColorFrame(NamedTuple):
    """A frame of an animation without a palette. It replaces a rectangle of the screen, and the first replaces all."""

    samples: Uint8s  # (height, width, 3 or 4); all frames have as many channels
    duration: float  # in milliseconds
    corner: tuple[int, int]  # the rectangle's top row and left column


class ColorTags(NamedTuple):
    """What a file says about its color space. Where it says nothing, the space is sRGB."""

    cicp: bytes | None = None  # primaries, transfer, matrix and range, as in ITU-T H.273
    icc_profile: bytes | None = None
    srgb: bool = False
    gamma: float | None = None  # as PNG stores it: 0.45455 for a display gamma of 2.2
    chromaticity: tuple[float, ...] | None = None  # x and y of white, red, green and blue


class Resolution(NamedTuple):
    """The density of a picture's pixels."""

    across: int
    down: int
    metric: bool = True  # both are in pixels per meter; otherwise only their ratio has a meaning


class Metadata(NamedTuple):
    """All that is carried from an input to its output, besides the frames."""

    source_format: str | None = None
    plays: int | None = None  # None for a still, and 0 for an endless animation
    color: ColorTags = ColorTags()
    resolution: Resolution | None = None


def pack(colors: Uint8s) -> Packed:
    """Return a view of (..., 4) RGBA colors as (...) packed ones."""
    return colors.view(np.uint32)[..., 0]


def unpack(colors: Packed) -> Uint8s:
    """Return (...) packed colors as (..., 4) RGBA."""
    return np.ascontiguousarray(colors)[..., None].view(np.uint8)


def without_hidden_color(colors: Packed) -> Packed:
    """Return the colors with every fully transparent one made 0, whatever red, green and blue it had."""
    return np.where(colors >= VISIBLE, colors, np.uint32(0))


def has_partial_alpha(colors: Uint8s) -> bool:
    """Return whether any of (n, 4) RGBA colors is neither opaque nor fully transparent."""
    return not np.isin(colors[:, 3], (0, 255)).all()


def select(mask: Mask, chosen: Packed, other: Packed) -> Packed:
    """Return `np.where(mask, chosen, other)`. This way has no branches, so a speckled mask is several times faster."""
    out = chosen ^ other
    out *= mask
    out ^= other
    return out


def among(colors: Packed, others: Packed) -> Mask:
    """Return `np.isin(colors, others)`, without the 20 ms in which that imports NumPy's masked arrays."""
    ordered = np.sort(others)
    return np.asarray(ordered.searchsorted(colors, "left") != ordered.searchsorted(colors, "right"))


def distinct(pixels: Packed) -> Packed:
    """Return the distinct colors of (n,) pixels, in ascending order."""
    # Pictures have many runs of one color, and dropping those first is much cheaper than sorting them.
    return without_repeats(np.sort(without_repeats(pixels)))


def without_repeats(colors: Packed) -> Packed:
    """Return (n,) colors with only one of each run of equal neighbors."""
    ends_run = np.ones(len(colors), bool)
    np.not_equal(colors[1:], colors[:-1], out=ends_run[:-1])
    return np.asarray(colors[ends_run])


def level_distances(colors: Packed, others: Packed) -> NDArray[np.int16]:
    """Return the largest difference in any channel between each of (n,) colors and (m,) others, as (n, m) levels."""
    differences = unpack(colors).astype(np.int16)[:, None] - unpack(others)
    return np.asarray(np.abs(differences).max(axis=2))


def bounding_area(marked: Mask) -> Area:
    """Return the smallest area that holds every marked pixel of a (height, width) mask, or one pixel if none is."""
    rows = np.flatnonzero(marked.any(axis=1))
    columns = np.flatnonzero(marked.any(axis=0))
    if len(rows) == 0:
        return slice(0, 1), slice(0, 1)
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def unused_index(indices: Uint8s, n_slots: int) -> int | None:
    """Return an index that none of (n,) pixels has, so that a GIF can make it transparent, or None if all are used."""
    unused = np.flatnonzero(np.bincount(indices, minlength=n_slots) == 0)
    return int(unused[0]) if len(unused) else None


def played(duration: float) -> float:
    """Return how long browsers show a frame of so many milliseconds."""
    return BROWSER_DURATION_MS if duration <= IGNORED_DURATION_MS else duration


def may_join(duration: float, other: float) -> bool:
    """Return whether one frame of the summed duration plays just as two equal frames of these durations do."""
    return min(duration, other) > IGNORED_DURATION_MS and duration + other <= MAX_JOINED_MS
