"""Reading the first page of a TIFF."""

from collections.abc import Iterator
from typing import IO, Any

from PIL.TiffImagePlugin import TiffImageFile

from quantize.errors import QuantizeError
from quantize.image.frames import Frame
from quantize.image.read import pillow_internals, tiff_tags
from quantize.image.read.base import ToRgba
from quantize.image.read.orientation import UPRIGHT, upright_resolution
from quantize.image.read.pillow_reader import PillowReader, open_with

MAGIC_BYTES = 4  # the byte order and the version, with which a file begins
TRAILER_BYTES = 1 << 20  # how far past the pixels a directory may reach, and so a second file begin
EMBEDDED_NAMES = (b"Exif", b"Nikon")  # an EXIF block or a maker's note has the same magic, but after its own name

# Pixels are stored in strips or in tiles. These tags list where each begins, and how long it is.
PIXEL_DATA_TAGS = (
    (tiff_tags.STRIP_OFFSETS, tiff_tags.STRIP_BYTE_COUNTS),
    (tiff_tags.TILE_OFFSETS, tiff_tags.TILE_BYTE_COUNTS),
)


class Reader(PillowReader):
    """The reader of a TIFF file."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        image: Any = open_with(TiffImageFile, file)
        tags = tiff_tags.tags_of(image)
        _choose_decoder(image, tags)
        stored_orientation = tags.get(tiff_tags.ORIENTATION)
        has_more_pages = image.is_animated
        if not has_more_pages:
            self.end = _second_file_offset(file, tags)
        with pillow_internals.SILENT_LIBTIFF:
            super().__init__(image, max_pixels)

        if has_more_pages:
            self.notices = ("only page 1 was read; page 2 and any after it were left out",)
            self.losses += ("the other pages",)
        # Pillow turns the pixels itself, but not the resolution.
        self.orientation = UPRIGHT
        self.resolution = upright_resolution(self.resolution, stored_orientation)

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        with pillow_internals.SILENT_LIBTIFF:
            self._image.load()
        return super().frames(to_rgba)


def _choose_decoder(image: Any, tags: Any) -> None:
    """Send to libtiff what Pillow's own decoder would misread, and refuse a layout that is not read at all."""
    is_planar = tags.get(tiff_tags.PLANAR_CONFIGURATION) == tiff_tags.SEPARATE_PLANES
    extra_channels = tags.get(tiff_tags.EXTRA_SAMPLES)
    if is_planar and extra_channels and (image.mode != "RGBA" or len(extra_channels) > 1):
        raise QuantizeError("is a TIFF with an extra channel in a separate plane, which is not read; interleave it")

    # Pillow decodes uncompressed files itself. It takes every plane for 8 plain bits, and YCbCr for RGB.
    is_uncompressed = tags.get(tiff_tags.COMPRESSION, tiff_tags.UNCOMPRESSED) == tiff_tags.UNCOMPRESSED
    if is_uncompressed and (is_planar or tags.get(tiff_tags.PHOTOMETRIC) == tiff_tags.YCBCR):
        pillow_internals.decode_with_libtiff(image)


def _second_file_offset(file: IO[bytes], tags: Any) -> int | None:
    """Return where the file's magic comes again after all its pixels, if it does. A TIFF does not state its length."""
    data_ends = []
    for offsets_tag, lengths_tag in PIXEL_DATA_TAGS:
        for offset, length in zip(tags.get(offsets_tag, ()), tags.get(lengths_tag, ()), strict=False):
            data_ends.append(offset + length)
    file.seek(0)
    magic = file.read(MAGIC_BYTES)
    trailer_start = file.seek(max(data_ends, default=MAGIC_BYTES))
    before_magic, found, _ = file.read(TRAILER_BYTES).partition(magic)
    if not found or any(name in before_magic for name in EMBEDDED_NAMES):
        return None
    return trailer_start + len(before_magic)
