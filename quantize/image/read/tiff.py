"""TIFF: its first page."""

from collections.abc import Iterator
from typing import IO, Any

from PIL.TiffImagePlugin import TiffImageFile

from quantize.errors import QuantizeError
from quantize.image.frames import Frame, Resolution
from quantize.image.read import pillow_internals, pixels
from quantize.image.read.base import PillowReader, ToRgba, open_with

COMPRESSION, PLANAR_CONFIGURATION, EXTRA_SAMPLES = 259, 284, 338  # tags
DATA_TAGS = ((273, 279), (324, 325))  # offsets and byte counts, of strips and of tiles
UNCOMPRESSED, SEPARATE_PLANES, YCBCR = 1, 2, 6
TRAILER_BYTES = 1 << 20  # how far past the pixels a directory may reach, and so a second file begin


class Reader(PillowReader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        image: Any = open_with(TiffImageFile, file)
        tags = image.tag_v2
        planar = tags.get(PLANAR_CONFIGURATION) == SEPARATE_PLANES
        if planar and tags.get(EXTRA_SAMPLES) and (image.mode != "RGBA" or len(tags[EXTRA_SAMPLES]) > 1):
            raise QuantizeError("is a TIFF with an extra channel in a separate plane, which is not read; interleave it")
        # Pillow's own reader takes every plane for 8 plain bits, and YCbCr for RGB.
        if tags.get(COMPRESSION, UNCOMPRESSED) == UNCOMPRESSED and (planar or tags.get(pixels.PHOTOMETRIC) == YCBCR):
            pillow_internals.decode_with_libtiff(image)
        sideways = tags.get(pixels.ORIENTATION) in pixels.SIDEWAYS
        if image.is_animated:
            self.notices = ("only page 1 was read; page 2 and any after it were left out",)
        else:
            self.end = _second_file(file, tags)
        with pillow_internals.SILENT_LIBTIFF:
            super().__init__(image, max_pixels)
        if image.is_animated:
            self.losses += ("the other pages",)
        self.orientation = 1  # Pillow applies it
        if sideways and self.resolution:
            self.resolution = Resolution(self.resolution.down, self.resolution.across)

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        with pillow_internals.SILENT_LIBTIFF:
            self._image.load()
        return super().frames(to_rgba)


def _second_file(file: IO[bytes], tags: Any) -> int | None:
    """Where the file's own first eight bytes, less the directory's offset, come again after all its data."""
    ends = [at + size for where, sizes in DATA_TAGS for at, size in zip(tags.get(where, ()), tags.get(sizes, ()))]  # noqa: B905
    file.seek(0)
    magic = file.read(4)
    start = file.seek(max(ends, default=len(magic)))
    trailer = file.read(TRAILER_BYTES)
    # An EXIF block or a maker's note has the same magic, but follows its own name.
    at = trailer.find(magic)
    return start + at if at >= 0 and b"Exif" not in trailer[:at] and b"Nikon" not in trailer[:at] else None
