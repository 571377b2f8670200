"""Reading a PNG's chunks."""

import struct
import zlib

import pytest
from helpers import decode, make_png

from quantize import QuantizeError

GRAY = 0
RGB = 2


def test_an_editors_long_history_is_no_obstacle():
    history = b"XML:com.adobe.xmp\0\0" + zlib.compress(b"<edit/>" * 500_000)
    data = make_png(1, 1, 8, GRAY, b"\0\x07", zTXt=history)
    assert decode(data)[0].tolist() == [[[7, 7, 7, 255]]]


def test_an_unknown_filter_method_is_refused():
    filter_method = 1
    header = struct.pack(">IIBBBBB", 1, 1, 8, RGB, 0, filter_method, 0)
    with pytest.raises(QuantizeError, match="filter method"):
        decode(make_png(1, 1, 8, RGB, bytes(4), IHDR=header))


def test_a_bad_checksum_names_its_chunk():
    data = make_png(1, 1, 8, GRAY, b"\0\x07", pHYs=b"123456789")
    with pytest.raises(QuantizeError, match="bad checksum in pHYs"):
        decode(data.replace(b"123456789", b"123456780"))
