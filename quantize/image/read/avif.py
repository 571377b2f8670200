"""AVIF. Pillow passes on neither the color box, the crop nor the number of plays, so we read those boxes."""

import struct
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from quantize.image.frames import Area, Frame
from quantize.image.read.base import CUT_TO_8_BITS, DamagedError, PillowReader, ToRgba, open_with

Box = tuple[bytes, memoryview]  # type, content

# Bytes before the first child, in the boxes that have fields of their own.
_PREAMBLES = {b"meta": 4, b"stsd": 8, b"av01": 78}
UNSPECIFIED, SRGB_PRIMARIES, SRGB_TRANSFER = 2, 1, 13  # in ITU-T H.273
HIGH_BIT_DEPTH = 0x40  # a flag in the third byte of the codec's configuration


class Reader(PillowReader):
    def __init__(self, file: IO[bytes], max_pixels: int) -> None:
        data = memoryview(file.read())
        super().__init__(open_with(AvifImageFile, file), max_pixels, animated=True)
        self._crop: Area | None = None
        self.end = next((start for start, (kind, _) in _located(data) if start and kind == b"ftyp"), None)
        if self.n_frames > 1:
            track = _find(data, b"moov", b"trak")
            properties = _boxes(_find(track, b"mdia", b"minf", b"stbl", b"stsd", b"av01"))
            self.plays = _plays(track)
        else:
            properties = _item_properties(_find(data, b"meta"))
        for kind, content in reversed(properties):  # so that the first one wins
            if kind == b"colr" and bytes(content[:4]) == b"nclx" and not self.color.icc_profile:
                primaries, transfer = struct.unpack_from(">HH", content, 4)
                primaries = SRGB_PRIMARIES if primaries == UNSPECIFIED else primaries
                transfer = SRGB_TRANSFER if transfer == UNSPECIFIED else transfer
                self.color = self.color._replace(cicp=bytes([primaries, transfer, 0, 1]))  # decoded to full-range RGB
            elif kind == b"av1C" and content[2] & HIGH_BIT_DEPTH:
                self.losses = (CUT_TO_8_BITS,)
            elif kind == b"clap":
                self._crop = _clean_aperture(content, self.size)
        if self._crop:
            self.size = len(range(self.size[0])[self._crop[1]]), len(range(self.size[1])[self._crop[0]])

    def frames(self, to_rgba: ToRgba) -> Iterator[Frame]:
        for frame in super().frames(to_rgba):
            yield frame._replace(pixels=np.ascontiguousarray(frame.pixels[self._crop])) if self._crop else frame


def _located(data: memoryview) -> Iterator[tuple[int, Box]]:
    """The boxes that lie side by side in `data`, each with its offset."""
    start = 0
    while start + 8 <= len(data):
        (size, kind), header = struct.unpack_from(">I4s", data, start), 8
        if size == 1:
            size, header = int.from_bytes(data[start + 8 : start + 16]), 16
        stop = start + max(size, header) if size else len(data)
        yield start, (kind, data[start + header + _PREAMBLES.get(kind, 0) : stop])
        start = stop


def _boxes(data: memoryview) -> list[Box]:
    return [box for _, box in _located(data)]


def _find(data: memoryview, *path: bytes) -> memoryview:
    """The content of the first box at this path of types, or nothing."""
    for wanted in path:
        data = next((content for kind, content in _boxes(data) if kind == wanted), data[:0])
    return data


def _item_properties(meta: memoryview) -> list[Box]:
    """The primary item's properties. A grid may leave its color and depth to its tiles, so other items' come last."""
    every, associations = _boxes(_find(meta, b"iprp", b"ipco")), _find(meta, b"iprp", b"ipma")
    primary, own = int.from_bytes(_find(meta, b"pitm")[4:]), []
    id_bytes, index_bytes, at = 4 if associations[0] else 2, 1 + (associations[3] & 1), 8
    while at < len(associations):
        item, count = int.from_bytes(associations[at : at + id_bytes]), associations[at + id_bytes]
        start, at = at + id_bytes + 1, at + id_bytes + 1 + count * index_bytes
        if item == primary:  # an index counts from 1, below a bit that marks the property as essential
            fields = (associations[place : place + index_bytes] for place in range(start, at, index_bytes))
            indices = (int.from_bytes(field) % (1 << 8 * index_bytes - 1) for field in fields)
            own += [every[index - 1] for index in indices if index]
    return own + [box for box in every if box[0] in (b"colr", b"av1C")]


def _clean_aperture(content: memoryview, size: tuple[int, int]) -> Area:
    """The crop, which is stored as fractions: its width and height, and its offset from the center."""
    numbers = struct.unpack_from(">IIIIiIiI", content)
    width, height, across, down = (top / bottom for top, bottom in zip(numbers[::2], numbers[1::2], strict=True))
    left, top = round((size[0] - width) / 2 + across), round((size[1] - height) / 2 + down)
    right, bottom = left + round(width), top + round(height)
    if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
        raise DamagedError("its crop lies outside the picture")
    return slice(top, bottom), slice(left, right)


def _plays(track: memoryview) -> int:
    """How often the edit list fits into the track's duration. Without a list, browsers play for ever."""
    edits, header = _find(track, b"edts", b"elst"), _find(track, b"tkhd")
    if not edits:
        return 0
    if not edits[3] & 1:  # it does not repeat
        return 1
    segment = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
    duration = header[28:36] if header[0] else header[20:24]
    endless = set(duration) == {0xFF} or not segment
    plays = 0 if endless else -(-int.from_bytes(duration) // segment)
    return plays if plays < 1 << 31 else 0
