"""What decoding gives and encoding takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Timing:
    """How an animation plays: each frame's duration, and the number of plays (0 is endless)."""

    milliseconds: tuple[float, ...]
    plays: int


@dataclass(frozen=True)
class Picture:
    """A decoded image or animation, upright."""

    frames: list[Bytes]  # whole canvases, each (height, width, 4): RGBA with straight alpha
    format: str = "png"  # of the file that it came from, in lower case
    timing: Timing | None = None
    chunks: tuple[tuple[bytes, bytes], ...] = ()  # (type, data) of the color and resolution chunks for a PNG
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Indexed:
    """Frames of indices into one palette."""

    frames: list[Bytes]  # each (height, width)
    palette: Bytes  # (entries, 4): RGBA with straight alpha
