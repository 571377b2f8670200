"""Reading Netpbm's PBM, PGM and PPM.

The header is text: a magic word, the width, the height and, but for a bitmap, the value of white.
"""

import math
import re
from typing import IO

from PIL.PpmImagePlugin import PpmImageFile

from quantize.image.read.base import CUT_TO_8_BITS
from quantize.image.read.pillow_reader import PillowReader, open_with

# The magic words.
TEXT_GRAY = b"P2"
TEXT_RGB = b"P3"
BINARY_BITMAP = b"P4"
BINARY_GRAY = b"P5"
BINARY_RGB = b"P6"

_COMMENT = re.compile(rb"#[^\r\n]*")
_NEXT_TEXT_PICTURE = re.compile(rb"\nP[1-3]\s")


class Reader(PillowReader):
    """The reader of a Netpbm file's first picture."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(open_with(PpmImageFile, file), max_pixels)
        header_length = file.tell()
        file.seek(0)
        magic, *numbers = _COMMENT.sub(b"", file.read(header_length)).split()

        bytes_per_sample = 1
        if magic in (TEXT_GRAY, TEXT_RGB, BINARY_GRAY, BINARY_RGB):
            _width, _height, white = numbers[:3]
            if int(white) > 255:
                bytes_per_sample = 2
                self.losses = (CUT_TO_8_BITS,)

        pixels_length = self._pixels_length(file, magic, bytes_per_sample)
        if pixels_length is not None:
            self.end = header_length + pixels_length

    def _pixels_length(self, file: IO[bytes], magic: bytes, bytes_per_sample: int) -> int | None:
        """Return how many bytes follow the header. For text, that is known only if another picture follows."""
        width, height = self.size
        if magic == BINARY_BITMAP:
            return math.ceil(width / 8) * height
        if magic == BINARY_GRAY:
            return width * height * bytes_per_sample
        if magic == BINARY_RGB:
            return width * height * 3 * bytes_per_sample
        match = _NEXT_TEXT_PICTURE.search(file.read())
        return match.start() if match else None
