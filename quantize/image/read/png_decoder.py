"""Decoding one picture of a PNG: a still, or the rectangle of one frame.

The commonest kind, plain 8-bit RGB or RGBA, is decoded by libdeflate and a kernel, which is faster than Pillow. Any
other is handed to Pillow as a file of its own, with nothing in it but that picture.
"""

import io
import struct
from collections.abc import Callable
from typing import NamedTuple

import deflate
import numpy as np
lazy from PIL import Image
lazy from PIL.PngImagePlugin import PngImageFile  # most runs are spared its 6 ms

from quantize import parallel
from quantize.arrays import Mask, Uint8s
from quantize.image import png_chunks
from quantize.image.frames import Frame
from quantize.image.png_chunks import Header
from quantize.image.read import pillow_internals
from quantize.image.read.base import ToRgba
from quantize.image.read.pixels import rgba
from quantize.kernels.image import scanlines
lazy from quantize.image.read.pillow_reader import open_with, still_frame

LAST_FILTER = 4  # a row's filter is a number from 0 to this, which is Paeth's
BAND_PIXELS = 1 << 18  # about a millisecond's work, which is worth handing half of to another thread

_KERNEL_CHANNELS = {png_chunks.RGB: 3, png_chunks.RGBA: 4}  # by the color types that the kernel decodes
_COLOR_KEYS = {png_chunks.GRAY: struct.Struct(">H"), png_chunks.RGB: struct.Struct(">HHH")}  # the layouts of tRNS


class StoredPicture(NamedTuple):
    """All that it takes to decode one picture."""

    header: Header  # with this picture's size
    palette: bytes | None  # the data of PLTE
    transparency: bytes | None  # the data of tRNS: a palette's alphas, or else a color key
    read_stream: Callable[[], bytes]  # returns the deflated scanlines, so that they are held only while in use


def decode(picture: StoredPicture, to_rgba: ToRgba) -> Frame:
    """Return a picture's pixels, with its indices if it has a palette."""
    pixels = _decode_with_kernel(picture)
    if pixels is not None:
        if to_rgba is not rgba:  # which would only copy them
            pixels = to_rgba(Image.fromarray(pixels))
        return Frame(pixels)

    image = _decode_with_pillow(picture)
    frame = still_frame(image, to_rgba)
    is_keyed = _matches_color_key(picture, image)
    if is_keyed is not None:
        frame.pixels[is_keyed] = 0
    return frame


def _decode_with_kernel(picture: StoredPicture) -> Uint8s | None:
    """Return a picture's (height, width, 4) pixels, or None if it is not of the kernel's kind or is damaged.

    It is then for Pillow to say what is wrong, or to forgive it as viewers do.
    """
    header = picture.header
    is_plain = header.depth == 8 and not header.interlace_method and picture.transparency is None
    if not is_plain or header.color_type not in _KERNEL_CHANNELS or not header.width or not header.height:
        return None

    line_length = 1 + header.width * _KERNEL_CHANNELS[header.color_type]
    try:
        inflated = deflate.zlib_decompress(picture.read_stream(), header.height * line_length)
        lines = np.frombuffer(inflated, np.uint8).reshape(header.height, line_length)
    except deflate.DeflateError, ValueError, OverflowError:
        return None
    filters = lines[:, 0]
    if filters.max() > LAST_FILTER:
        return None

    return _unfiltered(lines, header.width)


def _unfiltered(lines: Uint8s, width: int) -> Uint8s:
    """Return the (height, width, 4) pixels of some scanlines.

    A pixel depends on those above it and on its left. So while one thread decodes the left half of a band of rows,
    another can decode the right half of the band above.
    """
    height = len(lines)
    rows = np.zeros((1 + height, 4 * width), np.uint8)  # the first is what lies above the picture

    def decode_part(part: tuple[slice, slice]) -> None:
        band, columns = part
        scanlines.unfilter(lines[band], rows[band.start : band.stop + 1], columns)

    bands = parallel.spans(height, BAND_PIXELS, width)
    lefts = [(band, slice(0, width // 2)) for band in bands]
    rights = [(band, slice(width // 2, width)) for band in bands]
    decode_part(lefts[0])
    for side_by_side in zip(lefts[1:], rights, strict=False):
        parallel.run(decode_part, side_by_side)
    decode_part(rights[-1])
    return rows[1:].reshape(height, width, 4)


def _decode_with_pillow(picture: StoredPicture) -> Image.Image:
    """Return a picture as Pillow decodes it. A color key is not applied."""
    chunks = [(b"IHDR", picture.header.pack())]
    if picture.header.color_type == png_chunks.INDEXED:
        optional_chunks = [(b"PLTE", picture.palette), (b"tRNS", picture.transparency)]
        chunks += [(kind, data) for kind, data in optional_chunks if data is not None]

    with io.BytesIO() as file:
        file.writelines(png_chunks.file_parts(chunks))
        stream = picture.read_stream()
        file.write(png_chunks.CHUNK_HEADER.pack(len(stream), b"IDAT"))
        file.write(stream)
        del stream
        file.write(png_chunks.CHECKSUM.pack(0))  # Pillow does not check this one, so it is not computed again
        file.write(png_chunks.END_CHUNK)
        image = open_with(PngImageFile, file)
        image.load()
    return image


def _matches_color_key(picture: StoredPicture, image: Image.Image) -> Mask | None:
    """Return where the samples, as they are stored, equal the transparent color. None means that there is no key."""
    header = picture.header
    layout = _COLOR_KEYS.get(header.color_type)
    if layout is None or picture.transparency is None or len(picture.transparency) != layout.size:
        return None
    white = (1 << header.depth) - 1
    key = np.array(layout.unpack(picture.transparency), np.uint16) & white
    samples: Uint8s = np.asarray(image.convert("L") if image.mode == "1" else image)

    if header.color_type == png_chunks.GRAY:
        if header.depth < 8:  # Pillow has scaled the samples to 8 bits
            key *= 255 // white
        return np.asarray(samples == key[0])
    if header.depth == 8:
        return np.asarray((samples == key).all(axis=2))

    # Of 16-bit RGB, Pillow has kept only the high bytes.
    is_interlaced = bool(header.interlace_method)
    low_bytes = pillow_internals.decode_png_low_bytes(image.size, picture.read_stream(), interlaced=is_interlaced)
    key_high_bytes, key_low_bytes = np.divmod(key, 256)
    matches = (samples == key_high_bytes) & (low_bytes == key_low_bytes)
    return np.asarray(matches.all(axis=2))
