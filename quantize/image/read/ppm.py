"""Netpbm's PBM, PGM and PPM."""

import re
from typing import IO

from PIL.PpmImagePlugin import PpmImageFile

from quantize.image.read.base import CUT_TO_8_BITS, PillowReader, open_with


class Reader(PillowReader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(open_with(PpmImageFile, file), max_pixels)
        start = file.tell()
        file.seek(0)
        words, (width, height) = re.sub(rb"#[^\r\n]*", b"", file.read(start)).split(), self.size
        is_deep = words[0] in (b"P2", b"P3", b"P5", b"P6") and int(words[3]) > 255
        if is_deep:
            self.losses = (CUT_TO_8_BITS,)
        if words[0] == b"P4":
            self.end = start + -(-width // 8) * height
        elif words[0] in (b"P5", b"P6"):
            self.end = start + width * height * (3 if words[0] == b"P6" else 1) * (2 if is_deep else 1)
        elif found := re.search(rb"\nP[1-3]\s", file.read()):
            self.end = start + found.start()
