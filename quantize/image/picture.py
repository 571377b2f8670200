"""What decoding gives and encoding takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint32]

OPAQUE = np.uint32(0xFF000000)


def words(colors: Bytes) -> Words:
    """A view of (..., 4) RGBA bytes as one word a color, with alpha in the high byte."""
    return colors.view(np.uint32)[..., 0]


def colors_of(packed: Words) -> Bytes:
    return np.ascontiguousarray(packed)[..., None].view(np.uint8)


class Timing(NamedTuple):
    """How an animation plays: each frame's duration, and the number of plays (0 is endless)."""

    milliseconds: tuple[float, ...]
    plays: int


class Picture(NamedTuple):
    """A decoded image or animation, upright."""

    frames: list[Bytes]  # whole canvases, each (height, width, 4): RGBA with straight alpha
    format: str = "png"  # of the file that it came from, in lower case
    timing: Timing | None = None
    chunks: tuple[tuple[bytes, bytes], ...] = ()  # (type, data) of the color and resolution chunks for a PNG
    notices: tuple[str, ...] = ()


class Indexed(NamedTuple):
    """Frames of indices into one palette."""

    frames: list[Bytes]  # each (height, width)
    palette: Bytes  # (entries, 4): RGBA with straight alpha


def changed_area(before: Bytes, after: Bytes) -> tuple[slice, slice]:
    """The rows and columns that hold every difference between two frames of indices; one pixel if there is none."""
    changed = before != after
    rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
    if not len(rows):
        return slice(0, 1), slice(0, 1)
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
