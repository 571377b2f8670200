"""Reading BMP. Pillow ignores an embedded color profile, and some alpha masks, so we read those from the header."""

import io
import struct
from collections.abc import Iterator
from typing import IO

from PIL.BmpImagePlugin import BmpImageFile

from quantize.errors import QuantizeError
from quantize.image.bmp_headers import (
    ALPHA_INFO_BYTES,
    BITFIELDS,
    FILE_HEADER_BYTES,
    UNCOMPRESSED,
    V5_INFO_BYTES,
    Headers,
    V5Fields,
)
from quantize.image.frames import Frame
from quantize.image.read.base import ToRgba
from quantize.image.read.pillow_reader import PillowReader, open_with

HEAD_BYTES = FILE_HEADER_BYTES + V5_INFO_BYTES  # the longest that the headers can be
EMBEDDED_PROFILE = b"DEBM"  # a value of `color_space`
BGRA_ALPHA_MASK = 0xFF000000
BGRA_MASKS = struct.pack("<4I", 0x00FF0000, 0x0000FF00, 0x000000FF, BGRA_ALPHA_MASK)  # red, green, blue and alpha


class Reader(PillowReader):
    """The reader of a BMP file."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        head = file.read(HEAD_BYTES).ljust(HEAD_BYTES, b"\0")
        headers = Headers.unpack(head)
        v5_fields = V5Fields.unpack(head)
        self.end = headers.file_bytes or None

        alpha_mask = v5_fields.alpha_mask if headers.info_bytes >= ALPHA_INFO_BYTES else 0
        if alpha_mask and headers.bits_per_pixel == 16 and headers.compression == BITFIELDS:
            raise QuantizeError(
                "is a 16-bit BMP with an alpha mask, which is not read; save it with 32 bits, or as PNG"
            )
        if alpha_mask == BGRA_ALPHA_MASK and headers.bits_per_pixel == 32 and headers.compression == UNCOMPRESSED:
            file = _with_explicit_masks(file, headers)
        super().__init__(open_with(BmpImageFile, file), max_pixels)

        if headers.info_bytes >= V5_INFO_BYTES and v5_fields.color_space == EMBEDDED_PROFILE:
            file.seek(FILE_HEADER_BYTES + v5_fields.profile_offset)
            self.color = self.color._replace(icc_profile=file.read(v5_fields.profile_bytes))

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        for frame in super().frames(to_rgba):
            alphas = frame.pixels[..., 3]
            if self.mode == "RGBA" and not alphas.any():
                alphas[:] = 255  # alpha that is 0 everywhere was never set, and browsers ignore it
            yield frame


def _with_explicit_masks(file: IO[bytes], headers: Headers) -> IO[bytes]:
    """Return a copy of a 32-bit file whose header spells out its masks.

    Browsers take the alpha of such a file as it is, but Pillow does only then.
    """
    new_head = headers._replace(compression=BITFIELDS).pack() + BGRA_MASKS
    file.seek(len(new_head))
    return io.BytesIO(new_head + file.read())
