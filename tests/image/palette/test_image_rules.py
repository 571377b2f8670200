"""The rules of docs/images.md about reading, timing and what stays exact."""

import itertools
import re
import struct
import zlib

import numpy as np
import pytest
from helpers import (
    CASES,
    FAULTS,
    PHOTO,
    assert_stripes,
    decode,
    encoded,
    frames,
    make_png,
    oklab,
    opened,
    palette,
    rgba,
    small_photo,
)
from PIL import Image, ImageColor, ImageDraw

from quantize import QuantizeError, as_palette, palettize, reduce_image
from quantize.image import read


def plain_lzw(indices):
    """GIF data for 4 colors that clears the table after every index, so that each code is three bits."""
    bits = "".join(f"{code:03b}"[::-1] for index in indices.flat for code in (4, index)) + "101"
    data = int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little")
    return (
        b"\2"
        + b"".join(bytes([len(data[at : at + 255])]) + data[at : at + 255] for at in range(0, len(data), 255))
        + b"\0"
    )


def random_gif(generator, size=12):
    """A GIF of random patches, and what a browser shows for it, worked out pixel by pixel."""
    colors = generator.integers(1, 256, (4, 3))
    data = struct.pack("<6sHHBBx", b"GIF89a", size, size, 0x81, 2) + colors.astype(np.uint8).tobytes()
    screen, shown = np.zeros((size, size, 4), int), []
    for number in range(generator.integers(1, 7)):
        left, top = generator.integers(0, size - 3, 2)
        width, height = generator.integers(1, 4 if number == 0 else size, 2)  # later frames may stick out
        indices, dispose, clear = generator.integers(4, size=(height, width)), *generator.integers(0, (4, 6))
        own = generator.integers(1, 256, (4, 3)) if generator.random() < 0.3 else None
        if generator.random() < 0.8:
            data += struct.pack("<3sBHBx", b"!\xf9\x04", dispose << 2 | (clear < 4), 5, clear)
        else:
            dispose, clear = 0, 4
        data += struct.pack("<cHHHHB", b",", left, top, width, height, 0 if own is None else 0x81)
        data += (b"" if own is None else own.astype(np.uint8).tobytes()) + plain_lzw(indices)
        before = screen.copy()
        for (y, x), index in np.ndenumerate(indices):
            if index != clear and top + y < size and left + x < size:
                screen[top + y, left + x] = [*(colors if own is None else own)[index], 255]
        shown.append(screen.copy())
        if dispose == 2:
            screen[top : top + height, left : left + width] = 0
        screen = before if dispose == 3 else screen
    return data + b";", np.array(shown)


@pytest.mark.parametrize("seed", range(60))
def test_gif_frames_are_composed_as_browsers_do_and_written_so(seed):
    data, shown = random_gif(np.random.default_rng(seed))
    np.testing.assert_array_equal(decode(data), shown)
    for form in ("gif", "png"):
        written = decode(reduce_image(data, format=form).data)
        np.testing.assert_array_equal(written * (written[..., 3:] > 0), shown)


def test_an_animation_too_large_to_keep_is_decoded_again_to_the_same_bytes(monkeypatch):
    stills = [small_photo().rotate(angle) for angle in (0, 5, 10)]
    data = encoded(stills[0], "PNG", save_all=True, append_images=stills[1:], duration=40)
    kept = reduce_image(data, 32)
    monkeypatch.setattr(read, "CACHED_PIXELS", 0)
    streamed = reduce_image(data, 32)
    assert streamed.data == kept.data and streamed.report[0]["rms"] == kept.report[0]["rms"]


SAMPLE_FILES = [
    *CASES.glob("anim*"),
    *FAULTS.glob("*.gif"),
    *FAULTS.glob("*.avif"),
    FAULTS / "piped.apng",
    FAULTS / "planar16.tif",
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", sorted(SAMPLE_FILES), ids=lambda path: path.name)
def test_our_container_parsers_give_frames_or_our_error_on_any_damage(path):
    generator, data = np.random.default_rng(0), path.read_bytes()
    for _ in range(25):
        broken, at = bytearray(data), generator.integers(min(len(data), 900))
        broken[at : at + generator.integers(3)] = generator.bytes(generator.integers(3))
        try:
            assert decode(bytes(broken), 10**6).shape[-1] == 4
        except QuantizeError as error:
            assert str(error) and "\n" not in str(error)


@pytest.mark.parametrize("form", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "PPM"])
def test_pictures_in_a_row_are_refused(form):
    with pytest.raises(QuantizeError, match="several pictures in a row"):
        reduce_image(encoded(small_photo(), form) + encoded(small_photo().rotate(90), form))


@pytest.mark.parametrize("declared", [0, 1, 2, 9])
def test_an_apng_gives_the_frames_that_it_has_whatever_it_declares(declared):
    data = (CASES / "anim.png").read_bytes()
    at = data.index(b"acTL")
    body = b"acTL" + struct.pack(">II", declared, 3)
    np.testing.assert_array_equal(
        decode(data[:at] + body + struct.pack(">I", zlib.crc32(body)) + data[at + 16 :]), decode(data)
    )


def test_an_apng_that_lacks_a_frame_is_refused():
    data = (CASES / "anim.png").read_bytes()
    _, second, third = (found.start() - 4 for found in re.finditer(b"fcTL", data))
    for broken in (data[:second] + data[third:], data[:third]):
        with pytest.raises(QuantizeError, match="others are missing"):
            decode(broken)


P3 = opened(CASES / "display_p3.png").info["icc_profile"]
TAGS = {
    "cICP": (bytes([1, 13, 0, 1]), [200, 80, 60]),
    "iCCP": (b"p\0\0" + zlib.compress(P3), [216, 69, 50]),
    "sRGB": (b"\0", [200, 80, 60]),
    "gAMA": (struct.pack(">I", 100_000), [229, 152, 133]),
}


@pytest.mark.parametrize(
    "names", [names for count in (1, 2, 4) for names in itertools.combinations(TAGS, count)], ids="+".join
)
def test_color_chunks_have_one_order_of_precedence(names):
    data = make_png(1, 1, 8, 2, b"\0\xc8\x50\x3c", **{name: TAGS[name][0] for name in reversed(names)})
    for source in (data, reduce_image(data).data):
        assert_stripes(rgba(reduce_image(source, format="gif").data), [TAGS[names[0]][1]], 2)


def test_avif_plays_come_from_its_edit_list():
    stills = [small_photo(), small_photo().rotate(90)]
    data = bytearray(encoded(stills[0], "AVIF", save_all=True, append_images=stills[1:], duration=100))
    edits, header = data.index(b"elst") + 4, data.index(b"tkhd") + 4
    assert reduce_image(bytes(data)).metadata.plays == 0 and data[edits] == data[header] == 1
    struct.pack_into(">Q", data, header + 28, 3 * struct.unpack_from(">Q", data, edits + 8)[0])
    assert opened(reduce_image(bytes(data)).data).info["loop"] == 3
    data[edits + 3] = 0
    assert opened(reduce_image(bytes(data)).data).info["loop"] == 1


def test_an_avif_is_cropped_and_then_turned():
    """The file is 16 x 8, with stripes of red, green, blue and white. Its crop keeps green and blue."""
    pixels = decode(FAULTS / "cropped.avif")[0]
    assert pixels.shape == (8, 4, 4)
    assert_stripes(pixels.transpose(1, 0, 2), [[0, 0, 255], [0, 255, 0]], 0)


def bmp_v5(pixels, compression, profile=b""):
    """A one-row BMP of 32 bits with an alpha mask."""
    header = struct.pack("<IiiHHI20x4I", 124, len(pixels), 1, 1, 32, compression, 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    header += (b"DEBM" if profile else b"BGRs") + bytes(52) + struct.pack("<II4x", 124 + 4 * len(pixels), len(profile))
    body = np.array(pixels, np.uint8)[:, [2, 1, 0, 3]].tobytes() + profile
    return struct.pack("<2sI4xI", b"BM", 138 + len(body), 138) + header + body


@pytest.mark.parametrize("compression", [0, 3])
def test_a_bmp_has_its_alpha_and_its_profile(compression):
    assert decode(bmp_v5([[9, 8, 7, 255], [1, 2, 3, 100]], compression)).tolist() == [
        [[[9, 8, 7, 255], [1, 2, 3, 100]]]
    ]
    assert decode(bmp_v5([[9, 8, 7, 0]], compression)).tolist() == [[[[9, 8, 7, 255]]]]
    assert_stripes(
        rgba(reduce_image(bmp_v5([[200, 80, 60, 255]], compression, P3), format="gif").data), [[216, 69, 50]], 2
    )


def test_an_uncompressed_ycbcr_tiff_is_converted():
    assert_stripes(
        decode(encoded(Image.new("RGB", (8, 8), (200, 80, 60)).convert("YCbCr"), "TIFF"))[0], [[200, 80, 60]], 2
    )


@pytest.mark.parametrize("form", ["PNG", "GIF", "BMP", "TIFF"])
@pytest.mark.parametrize("written", ["png", "gif"])
def test_an_indexed_input_keeps_its_palette_and_its_indices(form, written):
    image = Image.fromarray(np.array([[3, 1, 0], [5, 5, 2]], np.uint8))
    image.putpalette([9, 9, 9, 200, 0, 0, 1, 2, 3, 200, 0, 0, 7, 7, 7, 0, 99, 0, 4, 4, 4, 8, 8, 8])
    data = encoded(image, form, optimize=False)
    result = reduce_image(data, 8, written)
    assert opened(result.data).tobytes() == image.tobytes() and palette(result.data).tolist() == palette(image).tolist()
    assert len(reduce_image(data, 3).palette) == 3


def test_an_indexed_animation_keeps_its_palette():
    np.testing.assert_array_equal(
        palette(reduce_image(CASES / "anim_patches.gif").data), palette(CASES / "anim_patches.gif")
    )


@pytest.mark.parametrize("options", [{}, {"k": 32}, {"lossy": 60}, {"dither": "ordered"}, {"dither": "none"}], ids=str)
@pytest.mark.parametrize("thickness", [1, 3])
def test_thin_lines_of_one_color_stay_exact(options, thickness):
    photo, lines = (
        Image.open(PHOTO).convert("RGB"),
        {(200, 120, 90): (50, 301, 400, 301), (90, 80, 130): (333, 20, 333, 200)},
    )
    lines[30, 140, 150] = (20, 30, 250, 190)
    for color, ends in lines.items():
        ImageDraw.Draw(photo).line(ends, color, thickness)
    before, after = rgba(photo)[..., :3], rgba(palettize(photo, **options))[..., :3]
    for color in lines:
        assert (after[(before == color).all(axis=2)] == color).all()


@pytest.mark.parametrize("k", [16, 256])
def test_a_nine_patch_keeps_marks_of_one_pixel(k):
    image = Image.new("RGBA", (162, 162))
    image.paste(small_photo().point(lambda level: level + 3), (1, 1))
    for place, color in (((80, 0), "black"), ((0, 70), "black"), ((3, 161), "red")):
        image.putpixel(place, ImageColor.getcolor(color, "RGBA"))
    frame = np.pad(np.zeros((160, 160), bool), 1, constant_values=True)
    np.testing.assert_array_equal(rgba(palettize(image, k))[frame], rgba(image)[frame])


@pytest.mark.parametrize("seed", range(12))
def test_an_accent_of_8_pixels_a_side_survives_wherever_it_stands(seed):
    generator = np.random.default_rng(seed)
    photo = Image.open(PHOTO).convert("RGB").resize([(200, 200), (512, 512), (2600, 2600)][seed % 3])
    left, top = generator.integers(0, photo.width - 8, 2).tolist()
    photo.paste((0, 255, 0), (left, top, left + 8, top + 8))
    photo.putpixel((photo.width - 1 - left, top), (255, 0, 255))  # a stray pixel must not take its place
    pixel = rgba(palettize(photo, [32, 64, 256, 48][seed % 4]))[top + 4, left + 4]
    assert np.abs(pixel[:3].astype(int) - (0, 255, 0)).max() <= 10


@pytest.mark.parametrize(
    ("text", "colors"),
    [
        ("; my colors\nFF102030\n80FF0000 ; half\n", [[16, 32, 48, 255], [255, 0, 0, 128]]),
        ("FF102030\nFFFFFFFF\n", [[16, 32, 48, 255], [255, 255, 255, 255]]),
        ("ff000080\nff102030\n", [[255, 0, 0, 128], [255, 16, 32, 48]]),
    ],
)
def test_paint_nets_palettes_have_alpha_first_and_ours_last(tmp_path, text, colors):
    (tmp_path / "colors.txt").write_text(text)
    assert as_palette(tmp_path / "colors.txt").tolist() == colors


@pytest.mark.parametrize("options", [{"lossy": 60}, {"dither": "diffusion"}, {"dither": "ordered"}], ids=str)
def test_max_error_bounds_what_is_written_or_the_run_is_refused(options):
    def rms(data):
        return np.sqrt(((oklab(rgba(data)) - oklab(rgba(small_photo()))) ** 2).sum(axis=2).mean())

    assert 2.5 < rms(reduce_image(small_photo(), max_error=3, **options).data) <= 3
    with pytest.raises(QuantizeError, match="clusters leave"):
        reduce_image(small_photo(), len(reduce_image(small_photo(), max_error=3).palette), max_error=3, **options)


@pytest.mark.parametrize(
    ("given", "played", "slower"), [(0, 100, False), (10, 100, False), (15, 20, True), (20, 20, False)]
)
def test_a_gif_plays_as_browsers_play_its_source(given, played, slower):
    stills = [small_photo().rotate(angle) for angle in (0, 90, 180)]
    picture = reduce_image(encoded(stills[0], "PNG", save_all=True, append_images=stills[1:], duration=given), 4, "gif")
    assert (
        set(list(frames(picture.data))[1]) == {played}
        and any("slower" in notice for notice in picture.notices) == slower
    )
