"""EXIF's orientation: a number from 1 to 8 that says how stored pixels are to be turned or mirrored for display."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from PIL import Image

from quantize.arrays import Uint8s
from quantize.image.frames import Resolution
from quantize.image.read import tiff_tags
from quantize.image.read.pillow_internals import copy_pixels

UPRIGHT = 1
# Each orientation is up to three steps, in this order.
SIDEWAYS = (5, 6, 7, 8)  # these swap rows and columns
MIRRORED_ACROSS = (2, 3, 6, 7)  # these swap left and right
MIRRORED_DOWN = (3, 4, 7, 8)  # these swap top and bottom

_AFTER_QUARTER_TURN = {1: 6, 6: 3, 3: 8, 8: 1, 2: 7, 7: 4, 4: 5, 5: 2}  # clockwise

# The names of Pillow's operations, so that an upright picture can be read without importing Pillow.
_TRANSPOSITIONS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def exif_orientation(info: Mapping[Any, Any]) -> int:
    """Return the orientation in the EXIF or XMP of a Pillow image's `info`, or UPRIGHT if none can be read."""
    metadata = {name: info[name] for name in ("exif", "xmp") if name in info}
    if not metadata:
        return UPRIGHT
    blank_image = Image.Image()  # which lends its parser, and has no pixels to decode
    blank_image.info.update(metadata)
    try:
        orientation = blank_image.getexif().get(tiff_tags.ORIENTATION)
    except Exception:
        return UPRIGHT
    return orientation if orientation in _TRANSPOSITIONS else UPRIGHT


def rotated(orientation: int, degrees: int) -> int:
    """Return the orientation that does what this one does, and then turns clockwise by some right angles."""
    for _ in range(degrees // 90):
        orientation = _AFTER_QUARTER_TURN[orientation]
    return orientation


def upright(array: Uint8s, orientation: int) -> Uint8s:
    """Return (height, width, 4) pixels or (height, width) indices, turned as the orientation says."""
    if orientation == UPRIGHT:
        return array
    turned = Image.fromarray(array).transpose(Image.Transpose[_TRANSPOSITIONS[orientation]])
    return copy_pixels(turned) if turned.mode == "RGBA" else np.asarray(turned)


def upright_size[Length](size: tuple[Length, Length], orientation: int) -> tuple[Length, Length]:
    """Return a width and a height as they are once the picture is upright."""
    width, height = size
    return (height, width) if orientation in SIDEWAYS else (width, height)


def upright_resolution(resolution: Resolution | None, orientation: int) -> Resolution | None:
    """Return a resolution as it is once the picture is upright."""
    if resolution is None or orientation not in SIDEWAYS:
        return resolution
    return resolution._replace(across=resolution.down, down=resolution.across)
