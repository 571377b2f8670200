"""Telling whether a video's file was cut short, by the sizes that its container states.

FFmpeg reads up to a cut and says nothing. The length in seconds that a file states is no guide, since a recording of a
screen that stands still has no frames at its end.
"""

import io
import struct
from collections.abc import Iterator
from enum import Enum, auto
from typing import IO, Any, NamedTuple, override

from quantize.image.read.base import DamagedError

MP4_BOX = struct.Struct(">I4s")  # its size and its kind
MP4_LARGE_SIZE = 1  # stands for a size of 64 bits, which follows
RIFF_CHUNK = struct.Struct("<4sI")
RIFF_UNKNOWN_SIZES = (0, 0xFFFFFFFF)  # a writer that could not go back to the start leaves these
FLV_TAG_HEADER_BYTES = 11
OGG_PAGE = struct.Struct("<5xB20xB")  # its flags, and the number of its segments, whose sizes follow
OGG_LAST_PAGE = 4  # the flag
OGG_MAX_PAGE_BYTES = 1 << 16
TRANSPORT_PACKET_SIZES = (188, 192, 204)
MATROSKA_SEGMENT = 0x8538067  # the element that holds all others, without the bit that marks the length of its ID


class Ending(Enum):
    """How a file ends."""

    WHOLE = auto()
    CUT = auto()
    UNKNOWN = auto()  # only its last frame can tell


class _Mp4Box(NamedTuple):
    """One of an MP4's outermost boxes. Frames are in `mdat`, and `moov` or a fragment's `moof` is their index."""

    kind: bytes
    start: int
    end: int | None  # None if it goes on to wherever the file ends


class _Head(io.RawIOBase):
    """The first bytes of a file, as a file of their own."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file = file
        self._size = size

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            return self._file.seek(self._size + offset)
        return self._file.seek(offset, whence)

    @override
    def readinto(self, buffer: Any) -> int:
        n_left = max(0, self._size - self._file.tell())
        data = self._file.read(min(len(buffer), n_left))
        buffer[: len(data)] = data
        return len(data)


def readable_part(file: IO[bytes]) -> IO[bytes]:
    """Return a file without an MP4 index that a cut goes through, for which FFmpeg would refuse it all.

    Raises DamagedError for an MP4 that has no index.
    """
    file.seek(0)
    if file.read(MP4_BOX.size)[4:] != b"ftyp":
        return file
    size = file.seek(0, io.SEEK_END)
    boxes = list(_mp4_boxes(file, size))
    last = boxes[-1]
    if last.kind == b"mdat" and all(box.kind != b"moov" for box in boxes):
        raise DamagedError("it is cut short, and lacks the index that an MP4 gets when its recording ends")
    if last.kind == b"moof":
        return io.BufferedReader(_Head(file, last.start))
    return file


def ending_of(file: IO[bytes], container_name: str) -> Ending:
    """Return how a file ends. The name is FFmpeg's. The file's position is left as it was."""
    position = file.tell()
    size = file.seek(0, io.SEEK_END)
    try:
        match container_name.split(",")[0]:
            case "mov":
                return _mp4_ending(file, size)
            case "matroska":
                return _matroska_ending(file, size)
            case "avi":
                return _avi_ending(file, size)
            case "flv":
                return _flv_ending(file, size)
            case "ogg":
                return _ogg_ending(file, size)
            case "mpegts" if all(size % packet_size for packet_size in TRANSPORT_PACKET_SIZES):
                return Ending.CUT
            case _:
                return Ending.UNKNOWN
    finally:
        file.seek(position)


def _mp4_boxes(file: IO[bytes], size: int) -> Iterator[_Mp4Box]:
    position = 0
    while position + MP4_BOX.size <= size:
        file.seek(position)
        box_size, kind = MP4_BOX.unpack(file.read(MP4_BOX.size))
        if box_size == MP4_LARGE_SIZE:
            box_size = int.from_bytes(file.read(8))
        if box_size < MP4_BOX.size:
            yield _Mp4Box(kind, position, end=None)
            return
        yield _Mp4Box(kind, position, position + box_size)
        position += box_size


def _mp4_ending(file: IO[bytes], size: int) -> Ending:
    *_, last = _mp4_boxes(file, size)
    if last.end is None:
        return Ending.UNKNOWN
    if last.kind == b"moof" or (last.kind == b"mdat" and last.end > size):
        return Ending.CUT
    return Ending.WHOLE


def _matroska_ending(file: IO[bytes], size: int) -> Ending:
    """Walk the elements. One whose size is not stated, as in a live recording, is entered."""
    file.seek(0)
    while file.tell() < size:
        try:
            element_id = _matroska_number(file)
            length = _matroska_number(file)
        except EOFError:
            return Ending.CUT
        if length is None:
            continue
        if file.tell() + length > size:
            return Ending.CUT
        if element_id == MATROSKA_SEGMENT:
            break
        file.seek(length, io.SEEK_CUR)
    return Ending.WHOLE


def _matroska_number(file: IO[bytes]) -> int | None:
    """Read a number whose leading zero bits count its further bytes. All ones mean that it is not stated."""
    first = file.read(1)
    if first in (b"", b"\0"):  # a crash may leave zeros at a file's end
        raise EOFError
    n_bytes = 9 - first[0].bit_length()
    data = first + file.read(n_bytes - 1)
    if len(data) < n_bytes:
        raise EOFError
    all_ones = (1 << 7 * n_bytes) - 1
    number = int.from_bytes(data) & all_ones
    return None if number == all_ones else number


def _avi_ending(file: IO[bytes], size: int) -> Ending:
    """Walk the outermost chunks, of which there is one for each gigabyte."""
    position = 0
    while position + RIFF_CHUNK.size <= size:
        file.seek(position)
        kind, length = RIFF_CHUNK.unpack(file.read(RIFF_CHUNK.size))
        if kind != b"RIFF":
            break
        if length in RIFF_UNKNOWN_SIZES:
            return Ending.UNKNOWN
        position += RIFF_CHUNK.size + length
    return Ending.CUT if position > size else Ending.WHOLE


def _flv_ending(file: IO[bytes], size: int) -> Ending:
    """Compare the two sizes of the last tag: each tag states its size both in its header and after its end."""
    file.seek(size - 4)
    tag_size = int.from_bytes(file.read(4))
    if not FLV_TAG_HEADER_BYTES <= tag_size < size - 4:
        return Ending.CUT
    file.seek(size - 4 - tag_size)
    data_size = int.from_bytes(file.read(4)[1:])
    return Ending.WHOLE if FLV_TAG_HEADER_BYTES + data_size == tag_size else Ending.CUT


def _ogg_ending(file: IO[bytes], size: int) -> Ending:
    """Look for a whole page at the end, which says that it is its stream's last."""
    file.seek(max(0, size - OGG_MAX_PAGE_BYTES))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < OGG_PAGE.size:
        return Ending.CUT
    flags, n_segments = OGG_PAGE.unpack_from(page)
    header_size = OGG_PAGE.size + n_segments
    is_whole = len(page) >= header_size + sum(page[OGG_PAGE.size : header_size])
    return Ending.WHOLE if is_whole and flags & OGG_LAST_PAGE else Ending.CUT
