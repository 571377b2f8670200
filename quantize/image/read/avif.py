"""Reading AVIF. Pillow passes on neither the color codes, the crop nor the number of plays, so we read those boxes."""

import io
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from quantize.image.frames import Area, Frame
from quantize.image.read.avif_boxes import Box, FullBox, boxes_in, find_box
from quantize.image.read.base import CUT_TO_8_BITS, DamagedError, ToRgba
from quantize.image.read.color_spaces import SRGB_PRIMARIES, SRGB_TRANSFER, UNSPECIFIED, Cicp
from quantize.image.read.pillow_reader import PillowReader, open_with

CODED_COLOR = b"nclx"  # begins a colr box that holds codes, and not a profile
COLOR_CODES = struct.Struct(">4xHH")  # of such a box: the primaries and the transfer curve
CODEC_FLAGS = struct.Struct(">2xB")  # of an av1C box
HIGH_BIT_DEPTH = 0x40  # one of those flags
CLEAN_APERTURE = struct.Struct(">IIIIiIiI")  # four fractions: width, height, and the offsets across and down

ENTRY_COUNT_BYTES = 4  # before the entries of an ipma box
HAS_WIDE_INDICES = 1  # a flag of that box

# By the version of the box:
SEGMENT_DURATION = (struct.Struct(">4xI"), struct.Struct(">4xQ"))  # of an elst box's first entry
TRACK_DURATION = (struct.Struct(">16xI"), struct.Struct(">24xQ"))  # of a tkhd box
INDEFINITE_DURATION = (0xFFFF_FFFF, 0xFFFF_FFFF_FFFF_FFFF)
REPEATS = 1  # a flag of an elst box
MAX_PLAYS = (1 << 31) - 1  # more count as endless


class Reader(PillowReader):
    """The reader of an AVIF file, still or animated."""

    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        data = memoryview(file.read())
        super().__init__(open_with(AvifImageFile, file), max_pixels, animated=True)
        self.end = _second_file_offset(data)
        if self.n_frames > 1:
            track = find_box(data, b"moov", b"trak")
            properties = list(boxes_in(find_box(track, b"mdia", b"minf", b"stbl", b"stsd", b"av01")))
            self.plays = _plays(track)
        else:
            properties = _primary_item_properties(find_box(data, b"meta"))

        self._crop: Area | None = None
        for box in reversed(properties):  # so that the first of a kind wins
            self._apply_property(box)
        if self._crop is not None:
            rows, columns = self._crop
            self.size = (columns.stop - columns.start, rows.stop - rows.start)

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        for frame in super().frames(to_rgba):
            if self._crop is None:
                yield frame
            else:
                yield frame._replace(pixels=np.ascontiguousarray(frame.pixels[self._crop]))

    def _apply_property(self, box: Box) -> None:
        if box.kind == b"colr":
            has_codes = box.content[: len(CODED_COLOR)] == CODED_COLOR
            if has_codes and not self.color.icc_profile:
                self.color = self.color._replace(cicp=bytes(_decoded_color_space(box.content)))
        elif box.kind == b"av1C":
            (flags,) = CODEC_FLAGS.unpack_from(box.content)
            if flags & HIGH_BIT_DEPTH:
                self.losses = (CUT_TO_8_BITS,)
        elif box.kind == b"clap":
            self._crop = _clean_aperture(box.content, self.size)


def _second_file_offset(data: memoryview) -> int | None:
    """Return the offset of a second ftyp box, which is the box that a file begins with."""
    return next((box.offset for box in boxes_in(data) if box.kind == b"ftyp" and box.offset > 0), None)


def _decoded_color_space(content: memoryview) -> Cicp:
    """Return the codes in a colr box, as they are once Pillow has decoded the samples to full-range RGB."""
    primaries, transfer = COLOR_CODES.unpack_from(content)
    return Cicp(
        primaries=SRGB_PRIMARIES if primaries == UNSPECIFIED else primaries,
        transfer=SRGB_TRANSFER if transfer == UNSPECIFIED else transfer,
    )


def _primary_item_properties(meta: memoryview) -> list[Box]:
    """Return the boxes that describe a still's picture.

    A grid may leave its color and its depth to its tiles, so every item's boxes for those come last.
    """
    all_properties = list(boxes_in(find_box(meta, b"iprp", b"ipco")))
    primary_item = int.from_bytes(FullBox.of(find_box(meta, b"pitm")).fields)
    associations = FullBox.of(find_box(meta, b"iprp", b"ipma"))
    own = [all_properties[index] for index in _property_indices(associations, primary_item)]
    return own + [box for box in all_properties if box.kind in (b"colr", b"av1C")]


def _property_indices(associations: FullBox, wanted_item: int) -> Iterator[int]:
    """Yield the indices of an item's properties, from 0.

    Each entry of an ipma box is an item's ID, a count, and that many property numbers. A number counts from 1, and its
    top bit only marks the property as essential.
    """
    id_bytes = 4 if associations.version else 2
    number_bytes = 2 if associations.flags & HAS_WIDE_INDICES else 1
    essential_bit = 1 << (8 * number_bytes - 1)
    entries = io.BytesIO(associations.fields[ENTRY_COUNT_BYTES:])
    while item_id := entries.read(id_bytes):
        count = entries.read(1)[0]
        for _ in range(count):
            number = int.from_bytes(entries.read(number_bytes)) & ~essential_bit
            if number and int.from_bytes(item_id) == wanted_item:
                yield number - 1


def _clean_aperture(content: memoryview, size: tuple[int, int]) -> Area:
    """Return the crop in a clap box, which gives its size and its offset from the center of the picture."""
    numbers = CLEAN_APERTURE.unpack_from(content)
    fractions = zip(numbers[::2], numbers[1::2], strict=True)
    width, height, offset_across, offset_down = (numerator / denominator for numerator, denominator in fractions)
    full_width, full_height = size
    left = round((full_width - width) / 2 + offset_across)
    top = round((full_height - height) / 2 + offset_down)
    right = left + round(width)
    bottom = top + round(height)
    if not (0 <= left < right <= full_width and 0 <= top < bottom <= full_height):
        raise DamagedError("its crop lies outside the picture")
    return slice(top, bottom), slice(left, right)


def _plays(track: memoryview) -> int:
    """Return how often an animation plays, or 0 for ever. That is how often its edit list fits into its duration."""
    edits_content = find_box(track, b"edts", b"elst")
    if not edits_content:
        return 0  # as browsers play it
    edits = FullBox.of(edits_content)
    if not edits.flags & REPEATS:
        return 1
    header = FullBox.of(find_box(track, b"tkhd"))
    (segment_duration,) = SEGMENT_DURATION[edits.version].unpack_from(edits.fields)
    (track_duration,) = TRACK_DURATION[header.version].unpack_from(header.fields)
    if track_duration == INDEFINITE_DURATION[header.version] or not segment_duration:
        return 0
    plays: int = (track_duration + segment_duration - 1) // segment_duration
    return plays if plays <= MAX_PLAYS else 0
