"""Reading TIFF."""

from helpers import encoded, small_photo


def test_a_corrupt_compressed_tiff_gets_only_our_line(refused):
    data = encoded(small_photo(), "TIFF", compression="tiff_lzw")
    assert "damaged" in refused(stdin=data[:500] + b"\xff" * 4000 + data[4500:])
