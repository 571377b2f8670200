"""Saving a palette to a file, and mapping to one that was saved here or elsewhere."""

from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, MARBLE, PHOTO, SAVED, palette

from quantize import QuantizeError, as_palette, save_palette

SAVED_COLORS = [[255, 255, 255, 255], [0, 0, 0, 0], [200, 30, 40, 255], [255, 255, 255, 255], [0, 128, 255, 255]]


@pytest.mark.parametrize("path", sorted(SAVED.glob("palette.*")), ids=lambda path: path.name)
def test_palettes_saved_by_version_1_open(path):
    assert as_palette(path).tolist() == SAVED_COLORS


@pytest.mark.parametrize("form", ["csv", "json", "gpl", "hex", "pal", "act"])
def test_a_saved_palette_gives_the_same_indices(run, form):
    source = PHOTO if form == "act" else MARBLE  # whose alpha an act file cannot hold
    run(source, "-k", 40, "--dither", "none", "--save-table", f"saved.{form}", "-o", "first.png")
    run(source, "--map", f"saved.{form}", "--dither", "none", "-o", "second.png")
    assert Path("first.png").read_bytes() == Path("second.png").read_bytes()


def test_an_indexed_image_lends_its_palette(run):
    run(MARBLE, "-k", 20, "-o", "first.png")
    mapped = run(PHOTO, "--map", "first.png", "-o", "-").stdout
    np.testing.assert_array_equal(palette(mapped), palette("first.png"))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param("\ufeffFF0000\r\n\r\n#00f\r\n".encode(), id="hex, from Notepad"),
        pytest.param("sep=;\nHex;Name\n#ff0000;Rot\n#0000ff;Blü\n".encode("utf-16"), id="UTF-16, with semicolons"),
        pytest.param(b"R, G, B\n255, 0, 0\n0, 0, 255\n,,\n", id="channels, with an empty row"),
        pytest.param(b"GIMP Palette\nName: Caf\xe9\nColumns: 2\n# note\n255   0   0 Red 2\n  0 0 255\n", id="GIMP"),
        pytest.param(b";paint.net Palette File\nFFff0000\nFF0000ff\n", id="paint.net"),
        pytest.param(b"cluster,hex,r,g,b,a\n0,#ff0000,,,,\n1,,0,0,255,255\n", id="ours, half filled in"),
    ],
)
def test_palettes_open_as_people_save_them(tmp_path, data):
    path = tmp_path / "colors"
    path.write_bytes(data)
    assert as_palette(path).tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(b"hex,r,g,b\n#ff0000,0,0,0\n", "line 2: hex is", id="columns that disagree"),
        pytest.param(b"ff0000\nred\n", "line 2", id="a color's name"),
        pytest.param(b"JASC-PAL\n0100\n1\n300 0 0\n", "line 4", id="a level over 255"),
        pytest.param(b'{"version": 99, "clusters": [{}]}', "version 99", id="a later version"),
        pytest.param(b"", "0 colors", id="empty"),
        pytest.param(PHOTO.read_bytes(), "a palette holds 256", id="a photograph"),
    ],
)
def test_a_bad_palette_is_named(refused, data, message):
    Path("colors").write_bytes(data)
    assert message in refused(MARBLE, "--map", "colors", "-o", "out.png")


def test_act_refuses_what_it_cannot_hold(tmp_path):
    with pytest.raises(QuantizeError, match="no alpha"):
        save_palette([[1, 2, 3, 100]], tmp_path / "colors.act")


def test_a_palette_without_a_transparent_entry_gains_one_at_its_end(run):
    done = run(CASES / "black_and_clear.png", "--map", "#ffffff,#000000", "-o", "-")
    assert palette(done.stdout)[:, 3].tolist() == [255, 255, 0]
    assert "index 2" in done.err
