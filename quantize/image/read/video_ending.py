"""Telling whether a video's file was cut short, by the sizes that its container states.

FFmpeg reads up to a cut and says nothing. The length in seconds that a file states is no guide, since a recording of a
screen that stands still has no frames at its end.
"""

import io
import struct
from enum import Enum, auto
from typing import IO

MP4_BOX = struct.Struct(">I4s")  # its size and its kind
MP4_LARGE_SIZE = 1  # stands for a size of 64 bits, which follows
RIFF_CHUNK = struct.Struct("<4sI")
RIFF_UNKNOWN_SIZES = (0, 0xFFFFFFFF)  # a writer that could not go back to the start leaves these
FLV_TAG_HEADER_BYTES = 11
TRANSPORT_PACKET_SIZES = (188, 192, 204)
MATROSKA_SEGMENT = 0x8538067  # the element that holds all others, without the bit that marks the length of its ID


class Ending(Enum):
    """How a file ends."""

    WHOLE = auto()
    CUT = auto()
    UNKNOWN = auto()  # only its last frame can tell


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
            case "mpegts" if all(size % packet_size for packet_size in TRANSPORT_PACKET_SIZES):
                return Ending.CUT
            case _:
                return Ending.UNKNOWN
    finally:
        file.seek(position)


def _mp4_ending(file: IO[bytes], size: int) -> Ending:
    """Walk the outermost boxes. Frames are in `mdat`, and a `moof` announces more of them."""
    position = 0
    kind = b""
    while position + MP4_BOX.size <= size:
        file.seek(position)
        box_size, kind = MP4_BOX.unpack(file.read(MP4_BOX.size))
        if box_size == MP4_LARGE_SIZE:
            box_size = int.from_bytes(file.read(8))
        if box_size < MP4_BOX.size:  # the box goes on to wherever the file ends
            return Ending.UNKNOWN
        position += box_size
    if kind == b"moof" or (kind == b"mdat" and position > size):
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
