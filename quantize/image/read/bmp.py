"""BMP. Pillow ignores an embedded profile, and some alpha masks."""

import io
import struct
from collections.abc import Iterator
from typing import IO

from PIL.BmpImagePlugin import BmpImageFile

from quantize.errors import QuantizeError
from quantize.image.frames import Frame
from quantize.image.read.base import PillowReader, ToRgba, open_with

FILE_HEADER, ALPHA_HEADER, V5_HEADER = 14, 56, 124  # sizes; a header has an alpha mask from the second up
COMPRESSION_AT, MASKS_AT, ALPHA_MASK_AT, COLOR_SPACE_AT, PROFILE_AT = 30, 54, 66, 70, 126  # offsets in the file
UNCOMPRESSED, BITFIELDS = 0, 3
BGRA_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)


class Reader(PillowReader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        head = file.read(FILE_HEADER + V5_HEADER).ljust(FILE_HEADER + V5_HEADER, b"\0")
        self.end, header_size, bits, compression = struct.unpack_from("<2xI8xI10xHI", head)
        self.end = self.end or None
        alpha_mask = struct.unpack_from("<I", head, ALPHA_MASK_AT)[0] if header_size >= ALPHA_HEADER else 0
        if alpha_mask and bits == 16 and compression == BITFIELDS:
            raise QuantizeError(
                "is a 16-bit BMP with an alpha mask, which is not read; save it with 32 bits, or as PNG"
            )
        if alpha_mask == BGRA_MASKS[3] and bits == 32 and compression == UNCOMPRESSED:
            file.seek(0)
            data = bytearray(file.read())  # browsers take this alpha; Pillow does once the header spells it out
            struct.pack_into("<I", data, COMPRESSION_AT, BITFIELDS)
            struct.pack_into("<4I", data, MASKS_AT, *BGRA_MASKS)
            file = io.BytesIO(data)
        super().__init__(open_with(BmpImageFile, file), max_pixels)
        if header_size >= V5_HEADER and head[COLOR_SPACE_AT:].startswith(b"DEBM"):
            offset, length = struct.unpack_from("<II", head, PROFILE_AT)
            file.seek(FILE_HEADER + offset)
            self.color = self.color._replace(icc_profile=file.read(length))

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        for frame in super().frames(to_rgba):
            if self.mode == "RGBA" and not frame.pixels[..., 3].any():
                frame.pixels[..., 3] = 255  # alpha that is 0 everywhere was never set, and browsers ignore it
            yield frame
