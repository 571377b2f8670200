"""The boxes that an AVIF file is made of, as ISO/IEC 14496-12 defines them.

A box is its size, a type of four letters, and its content, which may be more boxes.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

BOX_HEADER = struct.Struct(">I4s")  # the size, with this header, and the type
VERSION_AND_FLAGS = struct.Struct(">B3s")  # with which the content of a "full box" begins

# Two sizes have a special meaning.
RUNS_TO_END = 0
HAS_LARGE_SIZE = 1  # the real size follows the header
LARGE_SIZE_BYTES = 8

# These boxes have so many bytes of their own fields before their first child.
_BYTES_BEFORE_CHILDREN = {b"meta": 4, b"stsd": 8, b"av01": 78}


class Box(NamedTuple):
    """One box, as a view into the file."""

    kind: bytes
    offset: int  # of its header, among the boxes beside it
    content: memoryview


class FullBox(NamedTuple):
    """The content of a box that has a version and flags."""

    version: int
    flags: int
    fields: memoryview

    @staticmethod
    def of(content: memoryview) -> FullBox:
        version, flags = VERSION_AND_FLAGS.unpack_from(content)
        return FullBox(version, int.from_bytes(flags), content[VERSION_AND_FLAGS.size :])


def boxes_in(data: memoryview) -> Iterator[Box]:
    """Yield the boxes that lie side by side in a file, or in another box's content."""
    start = 0
    while start + BOX_HEADER.size <= len(data):
        size, kind = BOX_HEADER.unpack_from(data, start)
        header_end = start + BOX_HEADER.size
        if size == HAS_LARGE_SIZE:
            size = int.from_bytes(data[header_end : header_end + LARGE_SIZE_BYTES])
            header_end += LARGE_SIZE_BYTES
        end = len(data) if size == RUNS_TO_END else max(start + size, header_end)
        content_start = header_end + _BYTES_BEFORE_CHILDREN.get(kind, 0)
        yield Box(kind, offset=start, content=data[content_start:end])
        start = end


def find_box(data: memoryview, *path: bytes) -> memoryview:
    """Return the content of the first box at this path of types. It is empty if there is no such box."""
    nothing = data[:0]
    for kind in path:
        data = next((box.content for box in boxes_in(data) if box.kind == kind), nothing)
    return data
