"""Finding the boxes of an AVIF file."""

import struct

from quantize.image.read.avif_boxes import boxes_in, find_box


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def test_a_box_may_state_its_size_in_three_ways():
    large = struct.pack(">I4sQ", 1, b"mdat", 19) + b"two"
    to_the_end = struct.pack(">I4s", 0, b"free") + b"three"
    found = boxes_in(memoryview(box(b"ftyp", b"one") + large + to_the_end))
    assert [(one.offset, bytes(one.content)) for one in found] == [(0, b"one"), (11, b"two"), (30, b"three")]


def test_a_path_passes_over_a_boxs_own_fields():
    version_and_flags = bytes(4)
    data = box(b"meta", version_and_flags + box(b"hdlr", b"") + box(b"pitm", b"found"))
    assert find_box(memoryview(data), b"meta", b"pitm") == b"found"


def test_a_missing_box_is_empty():
    assert find_box(memoryview(box(b"moov", b"")), b"moov", b"trak", b"tkhd") == b""
