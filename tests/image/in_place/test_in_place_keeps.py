"""What a run in place keeps of a file: its metadata, and the samples of pictures that may be data."""

import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, PHOTO, decode, encoded, frames, make_png, opened, png_chunks, rgba, screenshot, small_photo
from PIL import Image, ImageOps

from quantize import QuantizeError, reduce_image
from quantize.image.in_place.exactness import is_normal_map


@pytest.fixture
def shrunk(tmp_path):
    """What a file holds after a run in place. A second run must change nothing."""

    def shrink(data, name="a.png", **options):
        path = tmp_path / name
        path.write_bytes(data)
        once = reduce_image(path, in_place=True, **options).data
        assert path.read_bytes() == once
        assert reduce_image(path, in_place=True, **options).passed_through
        return once

    return shrink


def chunk(kind, data):
    return struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", zlib.crc32(kind + data))


def with_chunks(png, leading=b"", trailing=b""):
    """A PNG with more chunks after its header, and before its end."""
    return png[:33] + leading + png[33:-12] + trailing + png[-12:]


def loose(image, **options):
    """A PNG that is barely compressed, so that any run has something to gain."""
    return encoded(image, "PNG", compress_level=1, **options)


def exif(orientation):
    tags = Image.Exif()
    tags[274], tags[315] = orientation, "Artist"
    return chunk(b"eXIf", tags.tobytes()[6:])


def few_colors():
    return screenshot().convert("RGB").quantize(40).convert("RGB")


PICTURES = {
    "many colors": lambda: screenshot().convert("RGB"),
    "few colors": few_colors,
    "indexed": lambda: few_colors().quantize(40),
    "gray": lambda: screenshot().convert("L"),
}
P3_PROFILE = png_chunks((CASES / "display_p3.png").read_bytes())["iCCP"]
METADATA = {
    "text": chunk(b"tEXt", b"mxfile\0<diagram/>") + chunk(b"zTXt", b"Copyright\0\0" + zlib.compress(b"Example")),
    "xmp": chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0<x:xmpmeta tiff:Orientation='6'/>"),
    "nine-patch": chunk(b"npTc", bytes(range(40))),
    "offsets": chunk(b"grAb", struct.pack(">ii", 5, -7)) + chunk(b"oFFs", struct.pack(">iiB", 10, 20, 0)),
    "two color tags": chunk(b"cICP", bytes([12, 13, 0, 1])) + chunk(b"iCCP", P3_PROFILE),
    "srgb": chunk(b"sRGB", b"\0") + chunk(b"gAMA", struct.pack(">I", 45455)),
    "time and size": chunk(b"tIME", bytes([7, 234, 1, 2, 3, 4, 5])) + chunk(b"pHYs", struct.pack(">IIB", 5, 6, 1)),
    "orientation": exif(6),
}


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("kind", METADATA)
def test_chunks_stay_byte_for_byte_and_the_picture_is_what_it_would_be_without_them(shrunk, picture, kind):
    plain, late = loose(PICTURES[picture]()), chunk(b"tEXt", b"Comment\0last")
    alone = shrunk(plain)
    assert len(alone) < len(plain)
    assert shrunk(with_chunks(plain, METADATA[kind], late)) == with_chunks(alone, METADATA[kind], late)


@pytest.mark.parametrize("picture", PICTURES)
def test_strip_drops_all_but_what_decides_the_look(shrunk, picture):
    leading = b"".join(METADATA[kind] for kind in ("text", "offsets", "time and size", "orientation"))
    before = with_chunks(loose(PICTURES[picture]()), leading + chunk(b"mkBF", b"layers")) + b"hidden"
    after = shrunk(before, strip=True)
    assert set(png_chunks(after)) <= {"IHDR", "PLTE", "IDAT", "IEND", "pHYs", "eXIf"}
    assert "pHYs" in png_chunks(after)
    assert b"Artist" not in after
    assert ImageOps.exif_transpose(opened(after)).size == (240, 320)


def test_strip_gives_what_a_new_file_gets(shrunk):
    before = with_chunks(loose(screenshot()), METADATA["text"] + METADATA["two color tags"] + exif(6))
    assert shrunk(before, strip=True) == reduce_image(before, quality=85).data
    assert b"mxfile" not in reduce_image(before).data


def test_strip_drops_metadata_where_the_quality_is_out_of_reach(shrunk):
    after = shrunk(with_chunks(loose(small_photo()), METADATA["text"]), strip=True, quality=99)
    assert b"mxfile" not in after
    np.testing.assert_array_equal(rgba(after), rgba(small_photo()))


def test_strip_needs_in_place(refused):
    assert "--in-place" in refused(PHOTO, "--strip", "-o", "a.png", status=2)


@pytest.mark.parametrize("strip", [False, True])
def test_an_orientation_after_the_pixels_turns_nothing(shrunk, strip):
    after = shrunk(with_chunks(loose(screenshot()), trailing=exif(6)), strip=strip)
    assert png_chunks(after)["IHDR"][:8] == struct.pack(">II", 320, 240)
    assert (exif(6) in after[after.index(b"IDAT") :]) != strip


@pytest.mark.parametrize("picture", ["many colors", "few colors"])
def test_chunks_that_depend_on_the_color_type_are_rewritten(shrunk, picture):
    leading = chunk(b"sBIT", bytes([8] * 4)) + chunk(b"bKGD", struct.pack(">3H", 255, 0, 200))
    chunks = png_chunks(shrunk(with_chunks(loose(PICTURES[picture]().convert("RGBA")), leading)))
    assert list(chunks) == ["IHDR", "sBIT", "PLTE", "bKGD", "IDAT", "IEND"]
    assert chunks["sBIT"] == bytes([8] * 3)
    assert chunks["PLTE"][3 * ord(chunks["bKGD"]) :][:3] == bytes([255, 0, 200])


def test_metadata_counts_towards_a_size(shrunk):
    before = with_chunks(loose(small_photo()), chunk(b"tEXt", b"Source\0" + b"x" * 5000))
    assert 9000 < len(shrunk(before, max_size=12_000)) <= 12_000
    with pytest.raises(QuantizeError, match="5,019 bytes of metadata"):
        shrunk(before, max_size=4000)


def test_apples_index_into_the_old_pixels_goes(shrunk):
    plain = loose(screenshot())
    assert shrunk(with_chunks(plain, chunk(b"iDOT", bytes(28)))) == shrunk(plain)


@pytest.mark.parametrize(
    ("leading", "tail", "options", "reason"),
    [
        (chunk(b"caBX", b"signature"), b"", [], "caBX"),
        (chunk(b"ABCD", b"critical"), b"", ["--strip"], "ABCD"),
        (b"", b"PK\3\4 an archive", [], "after its end"),
        (METADATA["offsets"], b"", ["--width", 100], "grAb"),
        (exif(6), b"", ["--width", 100], "upright"),
    ],
)
def test_a_file_is_left_where_a_change_would_break_what_it_holds(run, leading, tail, options, reason):
    before = with_chunks(loose(screenshot()), leading) + tail
    Path("a.png").write_bytes(before)
    line = run("a.png", "--in-place", *options).err.splitlines()[0]
    assert "kept, as" in line and reason in line
    assert Path("a.png").read_bytes() == before


def extension(label, *blocks):
    return b"!" + bytes([label]) + b"".join(bytes([len(block)]) + block for block in blocks) + b"\0"


def gif_with_extensions():
    """A GIF of three frames, two of them equal, with an extension before, between and after them."""
    parts = [few_colors().crop((at, 0, at + 150, 150)).quantize(40) for at in (0, 0, 30)]
    stills = [encoded(part, "GIF", interlace=True, optimize=False, include_color_table=True) for part in parts]
    control = extension(0xF9, struct.pack("<BHB", 4, 7, 0))
    pictures = [control + still[still.index(b",\0\0\0\0\x96\0\x96\0") : -1] for still in stills]
    extensions = [
        extension(0xFF, b"NETSCAPE2.0", b"\1\3\0") + extension(0xFF, b"ICCRGBG1012", b"a profile"),
        extension(0xFE, b"the second frame"),
        b"",
        extension(0xFF, b"XMP DataXMP", b"<x:xmpmeta/>"),
    ]
    body = b"".join(before + picture for before, picture in zip(extensions, [*pictures, b";"], strict=True))
    return b"GIF89a" + struct.pack("<HHBBB", 150, 150, 0, 0, 113) + body, extensions


@pytest.mark.parametrize("options", [{}, {"k": 16, "quality": 10}])
def test_a_gif_keeps_its_extensions_among_its_frames(shrunk, options):
    before, extensions = gif_with_extensions()
    after = shrunk(before, "a.gif", **options)
    assert len(after) < len(before)
    assert after[12] == 113  # the shape of a pixel
    n_frames_before = [after[: after.index(one)].count(b"!\xf9\x04") for one in extensions if one]
    assert n_frames_before == [0, 1, 3]
    assert after.count(b"NETSCAPE") == 1
    pixels, durations = frames(after)
    assert durations == (70, 70, 70)
    assert np.array_equal(pixels, next(frames(before))) != bool(options)


def test_strip_leaves_a_gif_only_its_loop(shrunk):
    after = shrunk(gif_with_extensions()[0], "a.gif", strip=True)
    assert not any(word in after for word in (b"profile", b"second frame", b"xmpmeta"))
    assert opened(after).info["loop"] == 3


def test_a_gif_with_text_to_draw_is_left(shrunk):
    before = gif_with_extensions()[0][:-1] + extension(0x01, bytes(12), b"The end") + b";"
    assert shrunk(before, "a.gif") == before


def normal_map(steepness=0.03):
    heights = np.asarray(small_photo().convert("L"), float)
    vectors = np.dstack([*(steepness * slope for slope in np.gradient(heights)), np.ones_like(heights)])
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    return np.rint(127.5 * (vectors + 1)).astype(np.uint8)


def deep_png(samples, color_type):
    lines = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    return make_png(*samples.shape[1::-1], 16, color_type, lines)


def hidden_colors():
    pixels = np.array(few_colors().convert("RGBA"))
    pixels[:100, :, 3] = 0
    return Image.fromarray(pixels)


IDS = np.add.outer(np.arange(200) // 20 * 12, np.arange(240) // 20)
DATA = {
    "16-bit ids": lambda: loose(Image.fromarray(IDS.astype(np.uint16))),
    "class mask": lambda: loose(Image.fromarray(IDS.astype(np.uint8))),
    "gray with alpha": lambda: loose(Image.merge("LA", small_photo().split()[:2])),
    "one bit": lambda: loose(screenshot().convert("1")),
    "close colors": lambda: loose(Image.fromarray(np.dstack([IDS, IDS // 50, 0 * IDS]).astype(np.uint8))),
    "hidden colors": lambda: loose(hidden_colors()),
    "color key": lambda: loose(few_colors(), transparency=few_colors().getpixel((0, 0))),
    "lookup table": lambda: loose(opened(PHOTO).crop((0, 200, 512, 216))),
    "normal map": lambda: loose(Image.fromarray(normal_map())),
}


@pytest.mark.parametrize("options", [{}, {"quality": 30}, {"lossy": 80}, {"max_error": 10}])
@pytest.mark.parametrize("kind", DATA)
def test_data_keeps_every_sample(shrunk, kind, options):
    before = DATA[kind]()
    after = shrunk(before, **options)
    assert len(after) < len(before)
    old, new = opened(before), opened(after)
    if old.mode in ("RGB", "RGBA"):
        old, new = old.convert("RGBA"), new.convert("RGBA")
    assert new.mode == old.mode
    np.testing.assert_array_equal(new, old)


@pytest.mark.parametrize(("color_type", "n_channels"), [(2, 3), (4, 2), (6, 4)])
def test_16_bit_colors_keep_their_low_bytes(shrunk, color_type, n_channels):
    before = deep_png(np.dstack([IDS * 3] * n_channels), color_type)
    old, new = png_chunks(before), png_chunks(shrunk(before, k=4, width=100))
    assert new["IHDR"] == old["IHDR"]
    assert zlib.decompress(new["IDAT"]) == zlib.decompress(old["IDAT"])


def test_a_nine_patch_is_known_by_its_name(shrunk):
    np.testing.assert_array_equal(rgba(shrunk(loose(screenshot()), "button.9.png")), rgba(screenshot()))


def test_an_animation_of_few_colors_keeps_them(shrunk):
    clip = [Image.fromarray(np.dstack([np.roll(IDS, at, 1)] * 3).astype(np.uint8)) for at in (0, 20, 40)]
    before = loose(clip[0], save_all=True, append_images=clip[1:], duration=100)
    after = shrunk(before)
    assert len(after) < len(before)
    np.testing.assert_array_equal(next(frames(after)), next(frames(before)))


def test_an_apngs_default_image_stays(shrunk):
    clip = [small_photo().rotate(angle) for angle in (0, 90, 180)]
    before = loose(clip[0], save_all=True, append_images=clip[1:], default_image=True, duration=100)
    after = shrunk(before, quality=50)
    assert opened(after).info["default_image"]
    np.testing.assert_array_equal(next(frames(after)), next(frames(before)))


@pytest.mark.parametrize(("options", "n_colors"), [({"k": 8, "quality": 10}, 8), ({"max_size": 3000}, 39)])
def test_a_picture_of_few_colors_gives_some_up_when_that_is_asked_for(shrunk, options, n_colors):
    assert len(opened(shrunk(loose(few_colors()), **options)).getcolors()) <= n_colors


@pytest.mark.parametrize("steepness", [0.005, 0.03, 0.2])
@pytest.mark.parametrize("blue", [None, 0, 255])
def test_normal_maps_are_told_however_they_hold_z(steepness, blue):
    colors = normal_map(steepness).reshape(-1, 3)
    colors[:, 2] = colors[:, 2] if blue is None else blue
    assert is_normal_map(np.unique(colors, axis=0))


@pytest.mark.parametrize("picture", [small_photo, screenshot, lambda: ImageOps.invert(screenshot().convert("RGB"))])
def test_ordinary_pictures_are_no_normal_maps(picture):
    assert not is_normal_map(np.unique(rgba(picture()).reshape(-1, 4), axis=0))


def test_a_file_with_no_palette_is_reported_and_has_none_to_save(run):
    Path("ids.png").write_bytes(DATA["16-bit ids"]())
    assert "no palette" in run("ids.png", "--in-place", "--save-table", "p.gpl", status=1).err
    done = run("ids.png", "--in-place", "--report", "-")
    record = json.loads(done.stdout)
    assert (record["k"], record["lossless"], record["bytes"]) == (None, True, Path("ids.png").stat().st_size)
    assert "every sample is kept, as it has 16 bits" in done.err


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_file_is_refused_or_shows_what_it_did(tmp_path, seed):
    chance = np.random.default_rng(seed)
    leading = METADATA["text"] + chunk(b"bKGD", bytes(6)) + chunk(b"sBIT", bytes([8] * 3))
    png = with_chunks(loose(few_colors()), leading, METADATA["offsets"])
    data = bytearray(gif_with_extensions()[0] if seed % 2 else png)
    data[chance.choice([*range(8, 140), *range(-50, 0)])] ^= chance.integers(1, 256)
    before = bytes(data[: len(data) - chance.choice([0, 0, 1, 20])])
    path = tmp_path / "a.png"
    path.write_bytes(before)
    try:
        reduce_image(path, in_place=True, max_pixels=10**6)
    except QuantizeError:
        assert path.read_bytes() == before
        return
    np.testing.assert_array_equal(decode(path), decode(io.BytesIO(before)))
