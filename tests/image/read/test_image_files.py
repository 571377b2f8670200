import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    CASES,
    MARBLE,
    PHOTO,
    SAVED,
    decode,
    distinct,
    encoded,
    frames,
    make_png,
    mse,
    opened,
    palette,
    png_chunks,
    rgba,
    rows,
    small_photo,
)
from PIL import Image

from quantize import QuantizeError, as_palette, reduce_image, save_palette
from quantize.image.codecs import Hints, png
from quantize.image.frames import IndexedFrame, Metadata

FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "PPM"]
SAVED_COLORS = [[255, 255, 255, 255], [0, 0, 0, 0], [200, 30, 40, 255], [255, 255, 255, 255], [0, 128, 255, 255]]


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_is_read_by_content_from_stdin(run, form):
    data = encoded(small_photo(), form)
    result = run(stdin=data).stdout
    assert opened(result).format == ("GIF" if form == "GIF" else "PNG") and mse(data, result) < 100


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", FORMATS)
def test_damaged_files_decode_or_raise_our_error(form):
    data, chance = encoded(small_photo().resize((24, 24)), form), np.random.default_rng(0)
    with pytest.raises(QuantizeError, match="damaged"):
        decode(io.BytesIO(data[: len(data) * 9 // 10]))
    for _ in range(40):
        broken = np.frombuffer(data, np.uint8).copy()
        broken[chance.integers(min(len(data), 300), size=3)] = chance.integers(256, size=3)
        try:
            assert decode(io.BytesIO(broken.tobytes()), max_pixels=10**6)[0].shape[2] == 4
        except QuantizeError as error:
            assert str(error)


@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
def test_gray_of_any_depth_is_scaled_and_its_key_is_matched_as_stored(depth):
    top = 2**depth - 1
    samples = [0, top, 1, top - 1, top // 3, 1, 0, 0]
    line = int("".join(f"{sample:0{depth}b}" for sample in samples), 2).to_bytes(depth, "big")
    pixels = decode(io.BytesIO(make_png(8, 1, depth, 0, b"\0" + line, tRNS=struct.pack(">H", 1))))[0][0]
    assert pixels.tolist() == [
        [0] * 4 if sample == 1 else [round(sample * 255 / top)] * 3 + [255] for sample in samples
    ]


def test_a_16_bit_color_key_needs_its_low_bytes_too():
    line = struct.pack(">6H", 0x1234, 0, 0, 0x1235, 0, 0)
    pixels = decode(io.BytesIO(make_png(2, 1, 16, 2, b"\0" + line, tRNS=line[:6])))[0]
    assert pixels[0, :, 3].tolist() == [0, 255]


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("form", ["PNG", "WEBP", "TIFF"])
def test_orientation_is_applied(turn, form):
    stored = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 9
    exif = Image.Exif()
    exif[274] = turn
    turned = [stored, stored[:, ::-1], stored[::-1, ::-1], stored[::-1]][(turn - 1) % 4]
    expected = (
        turned if turn < 5 else [stored, stored[::-1], stored[::-1, ::-1], stored[:, ::-1]][turn - 5].transpose(1, 0, 2)
    )
    np.testing.assert_array_equal(
        decode(io.BytesIO(encoded(Image.fromarray(stored), form, exif=exif, lossless=True)))[0][..., :3], expected
    )


def test_resolution_is_kept_and_the_position_is_not(run):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[1], exif[274] = "N-secret", 6
    result = run(stdin=encoded(small_photo(), "JPEG", exif=exif, dpi=(300, 150))).stdout
    assert np.round(opened(result).info["dpi"]).tolist() == [150, 300] and b"secret" not in result


def test_a_corrupt_compressed_tiff_gets_only_our_line(refused):
    data = encoded(small_photo(), "TIFF", compression="tiff_lzw")
    assert "damaged" in refused(stdin=data[:500] + b"\xff" * 4000 + data[4500:])


def test_an_editors_long_history_is_no_obstacle():
    history = b"XML:com.adobe.xmp\0\0" + zlib.compress(b"<edit/>" * 500_000)
    assert decode(io.BytesIO(make_png(1, 1, 8, 0, b"\0\x07", zTXt=history)))[0].tolist() == [[[7, 7, 7, 255]]]


def test_a_size_past_the_limit_is_refused_from_the_header(refused):
    assert "256,000,000" in refused(stdin=make_png(100_000, 100_000, 8, 2, b""))


@pytest.mark.parametrize("entries", [1, 2, 3, 4, 5, 16, 17, 255, 256])
@pytest.mark.parametrize("clear", [False, True])
def test_the_encoders_round_trip_through_pillow(entries, clear):
    chance = np.random.default_rng(entries)
    colors = np.column_stack([chance.integers(0, 256, (entries, 3)), np.full(entries, 255)]).astype(np.uint8)
    colors[entries // 2] *= not clear
    stills = [chance.integers(entries, size=(97, 131), dtype=np.uint8)]
    for share in (0.02, 0, 0.9):
        stills.append(np.where(chance.random((97, 131)) < share, stills[-1][::-1], stills[-1]))
    clip = [Image.fromarray(colors[still]) for still in stills]
    for one, duration in zip(clip, (20, 30, 1000, 70), strict=True):
        one.info["duration"] = duration
    for form in ("png", "gif", "webp") if entries > 1 else ():
        pixels, durations = frames(reduce_image(clip, format=form).data)
        np.testing.assert_array_equal(pixels, colors[np.array(stills)[[0, 1, 3]]])
        assert durations == (20, 1030, 70)
    depth = png_chunks(png.encode([IndexedFrame(stills[0], colors)], Metadata(), Hints()).data)["IHDR"][8]
    assert depth == min(depth for depth in (1, 2, 4, 8) if 2**depth >= entries)


@pytest.mark.parametrize("form", ["png", "gif"])
@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
def test_still_pixels_do_not_flicker(run, form, dither):
    stills = [small_photo() for _ in range(4)]
    for step, still in enumerate(stills[1:3]):
        still.paste((0, 200, 250), (20 * step, 10, 20 * step + 30, 40))
    stills[3].paste((9, 9, 9), (150, 150, 160, 160))
    data = encoded(stills[0], "PNG", save_all=True, append_images=stills[1:], duration=40)
    shown = next(frames(run("-k", 32, "--format", form, "--dither", dither, stdin=data).stdout))
    assert len(distinct(np.array(shown))) == 31  # and one entry means "keep"
    for step in range(4):
        same = (rgba(stills[step]) == rgba(stills[step - 1])).all(axis=2)
        np.testing.assert_array_equal(shown[step][same], shown[step - 1][same])


def test_a_gif_rounds_alpha_and_says_so(run):
    done = run(MARBLE, "-o", "out.gif")
    np.testing.assert_array_equal(rgba("out.gif")[..., 3], (rgba(MARBLE)[..., 3] >= 128) * 255)
    assert "partial alpha" in done.err


@pytest.mark.parametrize("path", sorted(SAVED.glob("palette.*")), ids=lambda path: path.name)
def test_palettes_saved_by_version_1_open(path):
    assert as_palette(path).tolist() == SAVED_COLORS


@pytest.mark.parametrize("form", ["csv", "json", "gpl", "hex", "pal", "act"])
def test_a_saved_palette_gives_the_same_indices(run, form):
    source = PHOTO if form == "act" else MARBLE
    run(source, "-k", 40, "--dither", "none", "--save-table", f"saved.{form}", "-o", "first.png")
    run(source, "--map", f"saved.{form}", "--dither", "none", "-o", "second.png")
    assert Path("first.png").read_bytes() == Path("second.png").read_bytes()


def test_an_indexed_image_lends_its_palette(run):
    run(MARBLE, "-k", 20, "-o", "first.png")
    np.testing.assert_array_equal(palette(run(PHOTO, "--map", "first.png", "-o", "-").stdout), palette("first.png"))


@pytest.mark.parametrize(
    "data",
    [
        "\ufeffFF0000\r\n\r\n#00f\r\n".encode(),
        "sep=;\nHex;Name\n#ff0000;Rot\n#0000ff;Blü\n".encode("utf-16"),
        b"R, G, B\n255, 0, 0\n0, 0, 255\n,,\n",
        b"GIMP Palette\nName: Caf\xe9\nColumns: 2\n# note\n255   0   0 Red 2\n  0 0 255\n",
        b";paint.net Palette File\nFFff0000\nFF0000ff\n",
        b"cluster,hex,r,g,b,a\n0,#ff0000,,,,\n1,,0,0,255,255\n",
    ],
)
def test_palettes_as_people_save_them(tmp_path, data):
    (tmp_path / "colors").write_bytes(data)
    assert as_palette(tmp_path / "colors").tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"hex,r,g,b\n#ff0000,0,0,0\n", "line 2: hex is"),
        (b"ff0000\nred\n", "line 2"),
        (b"JASC-PAL\n0100\n1\n300 0 0\n", "line 4"),
        (b'{"version": 3, "clusters": [{}]}', "version 3"),
        (b"", "0 colors"),
        (PHOTO.read_bytes(), "a palette holds 256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_palette_is_named(refused, data, message):
    Path("colors").write_bytes(data)
    assert message in refused(MARBLE, "--map", "colors", "-o", "out.png")


def test_act_refuses_what_it_cannot_hold(tmp_path):
    with pytest.raises(QuantizeError, match="no alpha"):
        save_palette([[1, 2, 3, 100]], tmp_path / "colors.act")


def test_dominant_colors_are_the_visible_ones_commonest_first(run):
    pixels = np.repeat([[0, 0, 0, 0], [255, 0, 0, 255], [0, 0, 255, 255]], [6, 1, 3], axis=0).astype(np.uint8)
    assert run("--emit", "table", stdin=encoded(Image.fromarray(pixels[None]), "PNG")).stdout.decode().splitlines() == [
        "cluster,hex,r,g,b,a,count,share",
        "0,#0000ff,0,0,255,255,3,0.75",
        "1,#ff0000,255,0,0,255,1,0.25",
    ]


def test_labels_are_raw_indices(run):
    raw = run(MARBLE, "-k", 9, "--emit", "labels", "--save-table", "saved.csv").stdout
    assert raw == opened(run(MARBLE, "-k", 9, "-o", "-").stdout).tobytes()
    assert [int(row[6]) for row in rows(Path("saved.csv").read_bytes())[1:]] == np.bincount(list(raw)).tolist()


def test_a_palette_without_a_transparent_entry_gains_one_at_its_end(run):
    done = run(CASES / "black_and_clear.png", "--map", "#ffffff,#000000", "-o", "-")
    assert palette(done.stdout)[:, 3].tolist() == [255, 255, 0] and "index 2" in done.err


def test_compare_and_report_tell_of_the_written_pixels(run):
    done = run(PHOTO, "-k", 16, "--compare", "--report", "report.jsonl", "-o", "out.png")
    records = [json.loads(line) for line in Path("report.jsonl").read_text().splitlines()]
    assert [record["method"] for record in records] == ["kmeans", "wu", "octree"]
    assert (
        records[0]["mse"] == pytest.approx(mse(PHOTO, "out.png"))
        and records[0]["bytes"] == Path("out.png").stat().st_size
    )
    assert all(word in done.err for word in ("octree", "PSNR", "bytes", f"{records[1]['bytes']:,}"))


@pytest.mark.parametrize(
    ("size", "limit", "name"),
    [("100k", 100_000, "a.png"), ("40k", 40_000, "a.png"), ("20000", 20_000, "a.png"), ("0.06M", 60_000, "a.gif")],
)
def test_max_size_comes_within_a_tenth(run, size, limit, name):
    run(PHOTO, "--max-size", size, "-o", name)
    assert 0.9 * limit <= Path(name).stat().st_size <= limit


def test_max_size_and_max_error_write_nothing_if_they_cannot_be_met(refused):
    assert "does not fit in 200 bytes" in refused(PHOTO, "--max-size", 200, "-o", "out.png")
    assert "4 clusters leave" in refused(PHOTO, "--max-error", 1, "-k", 4, "-o", "out.png")


@pytest.mark.parametrize("seed", range(12))
def test_every_png_filter_is_undone_as_pillow_undoes_it(seed):
    generator, (channels, color_type) = np.random.default_rng(seed), [(3, 2), (4, 6)][seed % 2]
    width, height = [1, 2, 3, 37, 64, 301][seed // 2], 40
    lines = generator.choice([0, 1, 2, 127, 128, 254, 255], (height, 1 + width * channels)).astype(np.uint8)
    lines[:, 0] = (seed + generator.permutation(height)) % 5
    data = make_png(width, height, 8, color_type, lines.tobytes())
    assert np.array_equal(decode(data)[0], np.asarray(Image.open(io.BytesIO(data)).convert("RGBA")))
    lines[seed, 0] = 5
    with pytest.raises(QuantizeError, match="damaged"):
        decode(make_png(width, height, 8, color_type, lines.tobytes()))


def test_a_png_with_an_unknown_filter_method_is_refused():
    with pytest.raises(QuantizeError, match="filter method"):
        decode(make_png(1, 1, 8, 2, bytes(4), IHDR=struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 1, 0)))
