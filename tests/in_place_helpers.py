"""What the tests of runs in place share: such a run on some bytes, and files that hold more than a picture."""

import struct
import tempfile
import zlib
from pathlib import Path

from helpers import encoded, png_chunk, screenshot

from quantize import reduce_image

PNG_HEADER_BYTES = 33  # the signature and IHDR
PNG_END_BYTES = 12  # IEND

TEXT_CHUNKS = png_chunk(b"tEXt", b"mxfile\0<diagram/>") + png_chunk(
    b"zTXt", b"Copyright\0\0" + zlib.compress(b"Example")
)
OFFSET_CHUNKS = png_chunk(b"grAb", struct.pack(">ii", 5, -7)) + png_chunk(b"oFFs", struct.pack(">iiB", 10, 20, 0))


def shrunk(data, name="a.png", **options):
    """Return what a file holds after a run in place, and check that a second run would change nothing."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(data)
        once = reduce_image(path, in_place=True, **options).data
        assert path.read_bytes() == once
        assert reduce_image(path, in_place=True, **options).passed_through
        assert path.read_bytes() == once
    return once


def few_colors():
    """Return the screenshot as an RGB image of 40 colors."""
    return screenshot().convert("RGB").quantize(40).convert("RGB")


def loose_png(image, **options):
    """Return a PNG that is barely compressed, so that any run has something to gain."""
    return encoded(image, "PNG", compress_level=1, **options)


def with_chunks(png, leading=b"", trailing=b""):
    """Return a PNG with more chunks after its header, and before its end."""
    header = png[:PNG_HEADER_BYTES]
    middle = png[PNG_HEADER_BYTES:-PNG_END_BYTES]
    end = png[-PNG_END_BYTES:]
    return header + leading + middle + trailing + end


def gif_extension(label, *blocks):
    """Return a GIF extension of some sub-blocks."""
    return b"!" + bytes([label]) + b"".join(bytes([len(block)]) + block for block in blocks) + b"\0"


# The labels of GIF extensions.
PLAIN_TEXT = 0x01
GRAPHIC_CONTROL = 0xF9
COMMENT = 0xFE
APPLICATION = 0xFF

# What `gif_with_extensions` holds beside its frames.
GIF_LOOP = gif_extension(APPLICATION, b"NETSCAPE2.0", b"\1\3\0")  # three repeats
GIF_PROFILE = gif_extension(APPLICATION, b"ICCRGBG1012", b"a profile")
GIF_COMMENT = gif_extension(COMMENT, b"the second frame")
GIF_XMP = gif_extension(APPLICATION, b"XMP DataXMP", b"<x:xmpmeta/>")
GIF_PIXEL_ASPECT = 113
GIF_SIDE = 150


def gif_with_extensions():
    """Return a GIF of three frames of 70 ms, the first two equal, with extensions before, between and after them."""
    header = b"GIF89a" + struct.pack("<HHBBB", GIF_SIDE, GIF_SIDE, 0, 0, GIF_PIXEL_ASPECT)
    first = _gif_frame(left=0)
    last = _gif_frame(left=30)
    return b"".join([header, GIF_LOOP, GIF_PROFILE, first, GIF_COMMENT, first, last, GIF_XMP, b";"])


def _gif_frame(left):
    """Return the blocks of a frame that shows a square of `few_colors`, cut out of a still that Pillow wrote."""
    square = few_colors().crop((left, 0, left + GIF_SIDE, GIF_SIDE)).quantize(40)
    still = encoded(square, "GIF", interlace=True, optimize=False, include_color_table=True)
    descriptor = struct.pack("<cHHHH", b",", 0, 0, GIF_SIDE, GIF_SIDE)
    control = gif_extension(GRAPHIC_CONTROL, struct.pack("<BHB", 4, 7, 0))  # leave the frame in place, for 70 ms
    return control + still[still.index(descriptor) :].removesuffix(b";")


def unfiltered_rows(scanlines, height, *, pixel_bytes):
    """Return the samples of a PNG's inflated scanlines, decoded byte by byte as its specification says."""
    length = len(scanlines) // height
    rows = [bytes(pixel_bytes + length)]  # each has a pixel of zeros before it
    for start in range(0, len(scanlines), length):
        kind, *residuals = scanlines[start : start + length]
        row = bytearray(pixel_bytes)
        for at, residual in enumerate(residuals):
            left, above, corner = row[at], rows[-1][at + pixel_bytes], rows[-1][at]
            paeth = min(left, above, corner, key=lambda near, guess=left + above - corner: abs(guess - near))
            row.append((residual + (0, left, above, (left + above) // 2, paeth)[kind]) % 256)
        rows.append(row)
    return b"".join(row[pixel_bytes:] for row in rows[1:])
