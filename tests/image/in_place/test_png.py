"""What a run in place does with a PNG's chunks."""

import struct
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, opened, png_chunk, png_chunks, png_size, rgba, screenshot, small_photo
from in_place_helpers import OFFSET_CHUNKS, TEXT_CHUNKS, few_colors, loose_png, shrunk, with_chunks
from PIL import ExifTags, Image, ImageOps

from quantize import QuantizeError, reduce_image

pytestmark = pytest.mark.xdist_group(__name__)  # one worker fills the caches below


def exif_chunk():
    """Return a chunk that names an artist, and turns the picture by a quarter."""
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    tags[ExifTags.Base.Artist] = "Artist"
    return png_chunk(b"eXIf", tags.tobytes().removeprefix(b"Exif\0\0"))


EXIF_CHUNK = exif_chunk()
P3_PROFILE = png_chunks((CASES / "display_p3.png").read_bytes())["iCCP"]
P3_CHUNKS = png_chunk(b"cICP", bytes([12, 13, 0, 1])) + png_chunk(b"iCCP", P3_PROFILE)
TIME_CHUNK = png_chunk(b"tIME", struct.pack(">H5B", 2026, 1, 2, 3, 4, 5))
RESOLUTION_CHUNK = png_chunk(b"pHYs", struct.pack(">IIB", 5, 6, 1))

METADATA = {
    "text": TEXT_CHUNKS,
    "XMP": png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0<x:xmpmeta tiff:Orientation='6'/>"),
    "nine-patch": png_chunk(b"npTc", bytes(range(40))),
    "offsets": OFFSET_CHUNKS,
    "two color tags": P3_CHUNKS,
    "sRGB": png_chunk(b"sRGB", b"\0") + png_chunk(b"gAMA", struct.pack(">I", 45455)),
    "time and resolution": TIME_CHUNK + RESOLUTION_CHUNK,
    "orientation": EXIF_CHUNK,
}

# A run in place treats each of these in its own way.
PICTURES = {
    "many colors": lambda: screenshot().convert("RGB"),
    "few colors": few_colors,
    "indexed": lambda: few_colors().quantize(40),
    "gray": lambda: screenshot().convert("L"),
}
every_picture = pytest.mark.parametrize("picture", PICTURES)


@cache
def bare(picture):
    """Return one of `PICTURES` as a PNG with no metadata."""
    return loose_png(PICTURES[picture]())


@cache
def bare_shrunk(picture):
    return shrunk(bare(picture))


# Keeping


@every_picture
def test_a_loosely_compressed_png_shrinks(picture):
    assert len(bare_shrunk(picture)) < len(bare(picture))


@every_picture
@pytest.mark.parametrize("leading", METADATA.values(), ids=METADATA)
def test_chunks_stay_byte_for_byte_around_the_picture_that_a_bare_file_gets(picture, leading):
    trailing = png_chunk(b"tEXt", b"Comment\0last")
    before = with_chunks(bare(picture), leading, trailing)
    assert shrunk(before) == with_chunks(bare_shrunk(picture), leading, trailing)


@pytest.mark.parametrize("picture", ["many colors", "few colors"])
def test_chunks_that_depend_on_the_color_type_are_rewritten(picture):
    background = (255, 0, 200)
    leading = png_chunk(b"sBIT", bytes([8, 8, 8, 8])) + png_chunk(b"bKGD", struct.pack(">3H", *background))
    before = with_chunks(loose_png(PICTURES[picture]().convert("RGBA")), leading)
    chunks = png_chunks(shrunk(before))
    assert list(chunks) == ["IHDR", "sBIT", "PLTE", "bKGD", "IDAT", "IEND"]
    assert chunks["sBIT"] == bytes([8, 8, 8])
    entries = list(struct.iter_unpack("3B", chunks["PLTE"]))
    assert entries[ord(chunks["bKGD"])] == background


def test_apples_index_into_the_old_pixels_is_dropped():
    plain = loose_png(screenshot())
    assert shrunk(with_chunks(plain, png_chunk(b"iDOT", bytes(28)))) == shrunk(plain)


@pytest.mark.parametrize("strip", [False, True], ids=["kept", "stripped"])
def test_an_orientation_after_the_pixels_is_metadata_that_turns_nothing(strip):
    after = shrunk(with_chunks(loose_png(screenshot()), trailing=EXIF_CHUNK), strip=strip)
    assert png_size(after) == (320, 240)
    _, _, after_pixels = after.partition(b"IDAT")
    is_dropped = EXIF_CHUNK not in after_pixels
    assert is_dropped == strip


@pytest.fixture
def with_long_text():
    return with_chunks(loose_png(small_photo()), png_chunk(b"tEXt", b"Source\0" + b"x" * 5000))


def test_metadata_counts_towards_max_size(with_long_text):
    assert 9000 < len(shrunk(with_long_text, max_size=12_000)) <= 12_000


def test_metadata_that_alone_exceeds_max_size_is_refused(with_long_text):
    with pytest.raises(QuantizeError, match="5,019 bytes of metadata"):
        shrunk(with_long_text, max_size=4000)


@pytest.mark.parametrize(
    ("leading", "tail", "options", "reason"),
    [
        pytest.param(png_chunk(b"caBX", b"signature"), b"", [], "caBX", id="signed"),
        pytest.param(png_chunk(b"ABCD", b"critical"), b"", ["--strip"], "ABCD", id="unknown critical chunk"),
        pytest.param(b"", b"PK\3\4 an archive", [], "after its end", id="appended archive"),
        pytest.param(OFFSET_CHUNKS, b"", ["--width", 100], "grAb", id="offsets, to be scaled"),
        pytest.param(EXIF_CHUNK, b"", ["--width", 100], "upright", id="turned, to be scaled"),
    ],
)
def test_a_file_is_left_where_a_change_would_break_what_it_holds(run, leading, tail, options, reason):
    before = with_chunks(loose_png(screenshot()), leading) + tail
    Path("a.png").write_bytes(before)
    first_line = run("a.png", "--in-place", *options).err.splitlines()[0]
    assert "kept, as" in first_line
    assert reason in first_line
    assert Path("a.png").read_bytes() == before


# Stripping


@cache
def stripped(picture):
    """Return what `strip` leaves of a picture with many kinds of metadata, and with bytes after its end."""
    private_chunk = png_chunk(b"mkBF", b"layers")
    leading = TEXT_CHUNKS + OFFSET_CHUNKS + TIME_CHUNK + RESOLUTION_CHUNK + EXIF_CHUNK + private_chunk
    return shrunk(with_chunks(bare(picture), leading) + b"hidden", strip=True)


@every_picture
def test_strip_drops_what_does_not_decide_the_look(picture):
    assert set(png_chunks(stripped(picture))) <= {"IHDR", "PLTE", "IDAT", "IEND", "pHYs", "eXIf"}
    assert b"Artist" not in stripped(picture)


@every_picture
def test_strip_keeps_the_resolution(picture):
    assert "pHYs" in png_chunks(stripped(picture))


@every_picture
def test_a_stripped_picture_still_shows_upright(picture):
    assert ImageOps.exif_transpose(opened(stripped(picture))).size == (240, 320)


@pytest.fixture
def tagged():
    return with_chunks(loose_png(screenshot()), TEXT_CHUNKS + P3_CHUNKS + EXIF_CHUNK)


def test_strip_gives_what_a_new_file_gets(tagged):
    assert shrunk(tagged, strip=True) == reduce_image(tagged, quality=85).data


def test_a_new_file_gets_no_text(tagged):
    assert b"mxfile" not in reduce_image(tagged).data


def test_strip_drops_metadata_even_where_the_quality_is_out_of_reach():
    after = shrunk(with_chunks(loose_png(small_photo()), TEXT_CHUNKS), strip=True, quality=99)
    assert b"mxfile" not in after
    np.testing.assert_array_equal(rgba(after), rgba(small_photo()))
