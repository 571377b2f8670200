"""Reading WebP, still or animated."""

import struct
from typing import IO

from PIL.WebPImagePlugin import WebPImageFile

from quantize.image.read.pillow_reader import PillowReader, open_with

RIFF_HEADER = struct.Struct("<4sI")  # "RIFF", and the length of the rest of the file


class Reader(PillowReader):
    """The reader of a WebP file."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        _, length = RIFF_HEADER.unpack(file.read(RIFF_HEADER.size))
        self.end = RIFF_HEADER.size + length
        super().__init__(open_with(WebPImageFile, file), max_pixels, animated=True)
