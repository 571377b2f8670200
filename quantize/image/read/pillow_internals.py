"""Every use of something that Pillow does not document. tests/test_dependencies.py checks each."""

import ctypes
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image

from quantize.arrays import Uint8s
from quantize.scoped import ScopedSetting

READ_BYTES = 1 << 20  # Pillow's 64 kB would take the GIL back too often
TIFF_COMPRESSION, TIFF_PACKBITS = 259, 32773


def copy_pixels(image: Image.Image) -> Uint8s:
    """An RGB or RGBA image as (height, width, 4). For RGB the fourth byte is undefined.

    Pillow stores both as four bytes a pixel, so this is one copy where the public ways take two or three.
    """
    image.load()
    out = np.empty((image.height, image.width, 4), np.uint8)
    Image.frombuffer("RGBA", image.size, out, "raw", "RGBA", 0, 1).im.paste(image.im, (0, 0, *image.size))
    return out


def read_in_large_blocks(image: Any) -> None:
    image.decodermaxblock = READ_BYTES


def is_unread(image: Any) -> bool:
    """Whether an image has been opened and not yet decoded, so that nobody can have changed its pixels."""
    return image._im is None


def file_bytes(image: Any) -> bytes | None:
    """The file that an image was opened from, if Pillow still has it open."""
    try:
        file = getattr(image, "_fp", None) or image.fp
        position = file.tell()
        file.seek(0)
        data: bytes = file.read()
        file.seek(position)
    except AttributeError, OSError, ValueError:
        return None
    return data


def decode_gif_frame(size: tuple[int, int], data: bytes, code_size: int, interlaced: bool) -> Uint8s:
    """A GIF frame's indices, (height, width), from its sub-blocks of LZW."""
    return np.asarray(Image.frombytes("P", size, data, "gif", code_size, interlaced, -1))


def decode_png_low_bytes(size: tuple[int, int], data: bytes, interlaced: bool) -> Uint8s:
    """The low bytes of a 16-bit RGB PNG's samples, (height, width, 3), from its IDAT data."""
    return np.asarray(Image.frombytes("RGB", size, data, "zip", "RGB;16L", interlaced))


def decode_with_libtiff(image: Any) -> None:
    """Have libtiff read an uncompressed TIFF, as it reads all others. It takes the real tags from the file."""
    image.tag_v2[TIFF_COMPRESSION] = TIFF_PACKBITS
    image._setup()


def _silence_libtiff() -> Callable[[], object]:
    try:
        set_handler = ctypes.CDLL(import_module("PIL._imaging").__file__).TIFFSetErrorHandler
    except OSError, AttributeError:  # libtiff is linked statically, as on Windows
        return lambda: None
    set_handler.restype, set_handler.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    previous = set_handler(None)
    return lambda: set_handler(previous)


# libtiff would print its own line about a damaged file, beside the error that Pillow raises.
SILENT_LIBTIFF = ScopedSetting(_silence_libtiff)
