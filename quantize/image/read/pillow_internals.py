"""Every use of something that Pillow does not document.

tests/test_dependencies.py checks most of them directly. The 16-bit PNGs and the TIFFs in tests/cases and tests/faults
check the two decoders.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any
lazy import ctypes

import numpy as np
lazy from PIL import Image

from quantize.arrays import Uint8s
from quantize.image.read import tiff_tags
from quantize.scoped import ScopedSetting

READ_BYTES = 1 << 20  # Pillow's 64 kB would take the GIL back too often
NO_TRANSPARENT_INDEX = -1  # makes Pillow's GIF decoder write every pixel


def copy_pixels(image: Image.Image) -> Uint8s:
    """Return an RGB or RGBA image as (height, width, 4). For RGB, the fourth byte is undefined.

    Pillow stores both with four bytes to a pixel, so this takes one copy where the public ways take two or three.
    """
    image.load()
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    view_of_pixels = Image.frombuffer("RGBA", image.size, pixels, "raw", "RGBA", 0, 1)
    view_of_pixels.im.paste(image.im, (0, 0, image.width, image.height))
    return pixels


def read_in_large_blocks(image: Any) -> None:
    """Make an opened image read its file READ_BYTES at a time."""
    image.decodermaxblock = READ_BYTES


def is_unread(image: Any) -> bool:
    """Return whether an image has been opened and not yet decoded, so that nobody can have changed its pixels."""
    return image._im is None


def file_bytes(image: Any) -> bytes | None:
    """Return the file that an image was opened from, if Pillow still has it open."""
    try:
        file = getattr(image, "_fp", None) or image.fp
        position = file.tell()
        file.seek(0)
        data: bytes = file.read()
        file.seek(position)
    except AttributeError, OSError, ValueError:
        return None
    return data


def decode_gif_frame(size: tuple[int, int], data: bytes, *, code_size: int, interlaced: bool) -> Uint8s:
    """Return a GIF frame's (height, width) indices. `data` is its sub-blocks of LZW codes."""
    return np.asarray(Image.frombytes("P", size, data, "gif", code_size, interlaced, NO_TRANSPARENT_INDEX))


def decode_png_low_bytes(size: tuple[int, int], data: bytes, *, interlaced: bool) -> Uint8s:
    """Return the (height, width, 3) low bytes of a 16-bit RGB PNG's samples. `data` is its IDAT chunks' data.

    Pillow keeps only the high byte of a sample, so it is told that the bytes are in the other order.
    """
    return np.asarray(Image.frombytes("RGB", size, data, "zip", "RGB;16L", interlaced))


def decode_with_libtiff(image: Any) -> None:
    """Make Pillow hand an uncompressed TIFF to libtiff, as it does all others.

    Pillow's own decoder misreads files whose channels are in separate planes, or are YCbCr.
    Only Pillow's copy of the tags is changed to claim compression. libtiff reads the real ones from the file.
    """
    image.tag_v2[tiff_tags.COMPRESSION] = tiff_tags.PACKBITS
    image._setup()


def _silence_libtiff() -> Callable[[], object]:
    """Take away libtiff's error handler, and return a function that puts it back."""
    try:
        pillow_core = ctypes.CDLL(import_module("PIL._imaging").__file__)
        set_handler = pillow_core.TIFFSetErrorHandler
    except OSError, AttributeError:  # libtiff is linked statically, as on Windows
        return lambda: None
    set_handler.restype = ctypes.c_void_p
    set_handler.argtypes = [ctypes.c_void_p]
    handler = set_handler(None)
    return lambda: set_handler(handler)


# libtiff would print its own line about a damaged file, beside the error that Pillow raises.
SILENT_LIBTIFF = ScopedSetting(_silence_libtiff)
