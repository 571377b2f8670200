"""JPEG. A phone's extra pictures, such as a preview or a gain map, are not frames."""

import io
import re
from typing import IO

from PIL.JpegImagePlugin import JpegImageFile

from quantize.image.read.base import PillowReader, open_with

# Inside a scan, the byte FF is always followed by 00 or a restart marker, so this cannot be pixels.
_NEXT_PICTURE = re.compile(rb"\xff\xd9[\0\r\n]{0,64}(?=\xff\xd8\xff)")


class Reader(PillowReader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(open_with(JpegImageFile, file), max_pixels)
        if "mp" not in self._image.info:  # the index by which a phone declares its extra pictures
            scan_start, rest = file.tell(), file.read()
            if found := _NEXT_PICTURE.search(rest):
                self.next_picture = scan_start + found.end()
                self.end = self.next_picture if _size(rest[found.end() :]) == self.size else None


def _size(data: bytes) -> tuple[int, int] | None:
    try:
        return JpegImageFile(io.BytesIO(data)).size
    except OSError, SyntaxError:
        return None
