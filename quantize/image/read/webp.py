"""WebP, still or animated."""

from typing import IO

from PIL.WebPImagePlugin import WebPImageFile

from quantize.image.read.base import PillowReader, open_with


class Reader(PillowReader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        self.end = 8 + int.from_bytes(file.read(8)[4:], "little")
        super().__init__(open_with(WebPImageFile, file), max_pixels, animated=True)
