"""Reading JPEG. A phone's extra pictures, such as a preview or a gain map, are not frames."""

import io
import re
from typing import IO

from PIL.JpegImagePlugin import JpegImageFile

from quantize.image.read.pillow_reader import PillowReader, open_with

# The marker that ends a picture, some padding, and the marker that starts another.
# Inside a scan, the byte FF is always followed by 00 or a restart marker, so this cannot be pixels.
_BEFORE_NEXT_PICTURE = re.compile(rb"\xff\xd9[\0\r\n]{0,64}(?=\xff\xd8\xff)")


class Reader(PillowReader):
    """The reader of a JPEG file's first picture."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        super().__init__(open_with(JpegImageFile, file), max_pixels)
        declares_extra_pictures = "mp" in self._image.info  # the index of the Multi-Picture Format
        if not declares_extra_pictures:
            self._find_next_picture(file)

    def _find_next_picture(self, file: IO[bytes]) -> None:
        """Look for a second picture, from the start of the first one's scan. One of another size may be a preview."""
        scan_start = file.tell()
        rest = file.read()
        match = _BEFORE_NEXT_PICTURE.search(rest)
        if match is None:
            return
        self.possible_end = scan_start + match.end()
        if _size_of(rest[match.end() :]) == self.size:
            self.end = self.possible_end


def _size_of(data: bytes) -> tuple[int, int] | None:
    """Return a JPEG's width and height, or None if its headers are unreadable."""
    try:
        return JpegImageFile(io.BytesIO(data)).size
    except OSError, SyntaxError:
        return None
