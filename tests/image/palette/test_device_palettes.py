"""Palettes for devices: inks that are paired with the colors in their files, bare formats, and little or no alpha."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import CASES, FAULTS, MARBLE, PHOTO, frames, opened, palette, rgba, rows, small_photo
from PIL import Image

from quantize import OptionError, QuantizeError, as_palette, palettize, reduce_image, save_palette

pytestmark = pytest.mark.xdist_group("device_palettes")  # so that its fixtures are made only once

# An e-ink panel: how its inks look, and the colors that stand for them in its files.
INKS = ["#1a0d23", "#b9cacd", "#cab800", "#790900", "#00458b", "#285239"]
WRITTEN = ["#000000", "#ffffff", "#ffff00", "#ff0000", "#0000ff", "#00ff00"]
BLACK, WHITE, YELLOW, RED, BLUE, GREEN = range(6)
PANEL = ",".join(f"{ink}={written}" for ink, written in zip(INKS, WRITTEN, strict=True))

DASHBOARD = FAULTS / "dashboard.png"
BARE_TARGETS = ["a.bin", "a.bmp", "a.raw"]
FADING_ORANGE = np.array([[[200, 100, 0, alpha] for alpha in (0, 51, 255)]], np.uint8)


def ink_shares(color, dither):
    """Return the share that each ink gets of an area of one color."""
    indices = np.asarray(palettize(Image.new("RGB", (64, 64), color), map=PANEL, dither=dither))
    return np.bincount(indices.ravel(), minlength=len(INKS)) / indices.size


def is_written_color(pixels):
    """Return which of (..., 4) pixels have one of the colors of the panel's files."""
    matches = (pixels[..., None, :] == as_palette(WRITTEN)).all(axis=-1)
    return matches.any(axis=-1)


@pytest.fixture(
    scope="module", params=[{}, {"dither": "ordered"}, {"dither": "none"}, {"lossy": 30}, {"format": "gif"}], ids=str
)
def dashboard(request):
    return reduce_image(DASHBOARD, map=PANEL, **request.param)


def test_the_file_has_the_written_colors(dashboard):
    for colors in (dashboard.palette, palette(dashboard.data)[:6], palette(dashboard.image)):
        np.testing.assert_array_equal(colors, as_palette(WRITTEN))


def test_a_pixel_of_a_written_color_is_not_dithered(dashboard):
    source = rgba(DASHBOARD)
    is_exact = is_written_color(source)
    np.testing.assert_array_equal(rgba(dashboard.data)[is_exact], source[is_exact])


@pytest.fixture(scope="module", params=["diffusion", "ordered"])
def gray_shares(request):
    """The inks' shares of some grays, from black to white, as (grays, inks)."""
    levels = 0, 12, 24, 128, 204, 220, 236, 255
    return np.array([ink_shares((level, level, level), request.param) for level in levels])


def test_highlights_and_shadows_keep_their_steps(gray_shares):
    green_levels = gray_shares @ as_palette(INKS)[:, 1]
    assert np.diff(green_levels).min() > 3


def test_grays_get_no_colored_ink(gray_shares):
    assert (gray_shares[:, BLACK] + gray_shares[:, WHITE] == 1).all()


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
@pytest.mark.parametrize(
    ("ink", "color"),
    [
        (GREEN, (3, 250, 2)),
        (GREEN, (30, 160, 60)),
        (RED, (220, 30, 30)),
        (BLUE, (20, 40, 220)),
        (YELLOW, (240, 230, 20)),
    ],
)
def test_a_hue_gets_mostly_its_own_ink(dither, ink, color):
    shares = ink_shares(color, dither)
    assert shares.argmax() == ink
    assert shares[ink] > 0.6


@pytest.mark.parametrize(
    ("ink", "color"),
    [
        (BLACK, (51, 51, 51)),
        (WHITE, (200, 205, 210)),
        (YELLOW, (240, 230, 20)),
        (RED, (220, 30, 30)),
        (BLUE, (20, 40, 220)),
        (GREEN, (30, 200, 60)),
    ],
)
def test_undithered_pixels_go_by_the_written_colors(ink, color):
    assert ink_shares(color, dither="none")[ink] == 1


def test_a_saved_table_has_both_colors_of_each_pair(run):
    run(PHOTO, "--map", PANEL, "--save-table", "inks.csv", "-o", "-")
    header, *entries = rows(Path("inks.csv").read_bytes())
    assert (header[1], header[-1]) == ("hex", "device")
    assert [entry[1] for entry in entries] == INKS
    assert [entry[-1] for entry in entries] == WRITTEN


def test_a_saved_json_palette_has_the_written_colors(tmp_path):
    save_palette(PANEL, tmp_path / "inks.json")
    entries = json.loads((tmp_path / "inks.json").read_text())["clusters"]
    assert entries[RED]["device"] == "#ff0000"


def test_pairs_give_the_same_picture_from_any_kind_of_file(run):
    with_spaces = PANEL.replace("=", " = ")
    expected = run(PHOTO, "--map", with_spaces, "--save-table", "inks.csv", "-o", "-").stdout
    save_palette(PANEL, "inks.json")
    Path("inks.txt").write_text(PANEL.replace(",", "\n"))
    for name in ("inks.csv", "inks.json", "inks.txt"):
        assert reduce_image(PHOTO, map=name).data == expected


def test_a_plot_shows_the_inks_as_they_look(run):
    run(PHOTO, "--map", PANEL, "--plot", "plot.png", "-o", "-")
    drawn = rgba("plot.png")

    def is_drawn(color):
        return (drawn == as_palette([color])).all(axis=-1).any()

    assert is_drawn(INKS[GREEN])
    assert not is_drawn(WRITTEN[GREEN])


@pytest.mark.parametrize(
    "options", [{"lock": PANEL}, {"map": "#000=#fff=#f00"}, {"map": "#000="}, {"map": "#000=#fff8"}], ids=str
)
def test_wrong_pairs_are_refused(options):
    with pytest.raises(OptionError):
        reduce_image(PHOTO, **options)


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_an_animation_for_a_device_has_its_colors(format):
    clip = [small_photo().rotate(angle) for angle in (0, 90)]
    shown, _ = frames(reduce_image(clip, map=PANEL, format=format).data)
    assert is_written_color(np.array(shown)).all()


@pytest.fixture(scope="module", params=[(2, 1), (3, 2), (6, 4), (16, 4), (17, 8), (256, 8)], ids=str)
def odd_sized(request):
    """A photograph whose rows fill no whole bytes, with a palette, its bits for each index, and the indexed result."""
    k, depth = request.param
    photo = small_photo().resize((131, 99))
    colors = reduce_image(photo, k, dither="none").palette
    return SimpleNamespace(photo=photo, colors=colors, depth=depth, expected=palettize(photo, map=colors))


def test_a_bmp_holds_the_indices(odd_sized):
    bitmap = opened(reduce_image(odd_sized.photo, map=odd_sized.colors, format="bmp").data)
    assert (bitmap.format, bitmap.mode) == ("BMP", "P")
    assert bitmap.tobytes() == odd_sized.expected.tobytes()
    np.testing.assert_array_equal(rgba(bitmap), rgba(odd_sized.expected))


def test_a_bin_holds_the_indices_in_as_few_bits_as_they_need(odd_sized):
    width, height = odd_sized.photo.size
    depth = odd_sized.depth
    data = reduce_image(odd_sized.photo, map=odd_sized.colors, format="bin").data
    lines = np.frombuffer(data, np.uint8).reshape(height, math.ceil(width * depth / 8))
    bits = np.unpackbits(lines, axis=1)[:, : width * depth].reshape(height, width, depth)
    place_values = 1 << np.arange(depth)[::-1]
    np.testing.assert_array_equal(bits @ place_values, odd_sized.expected)


@pytest.mark.parametrize("target", BARE_TARGETS)
def test_transparency_is_refused_where_a_device_has_no_code_for_it(refused, target):
    assert "--background" in refused(MARBLE, "--map", PANEL, "-o", target)


@pytest.mark.parametrize("target", BARE_TARGETS)
def test_a_background_lets_a_transparent_picture_be_written_for_a_device(run, target):
    run(MARBLE, "--map", PANEL, "--background", "#fff", "-o", target)
    if target == "a.bin":
        assert Path(target).read_bytes()[0] == WHITE << 4 | WHITE


def test_a_background_adds_no_code_that_a_device_lacks():
    indices = np.asarray(palettize(MARBLE, map=PANEL, background="white"))
    assert indices.max() < len(INKS)
    assert indices[0, 0] == WHITE


def test_a_bin_uses_a_transparent_entry_that_the_user_gave():
    assert reduce_image(MARBLE, map="#0000,#fff", format="bin").data[0] == 0


def test_a_bmp_takes_no_transparency():
    with pytest.raises(QuantizeError, match="--background"):
        reduce_image(MARBLE, format="bmp")


def test_a_bmp_takes_no_animation():
    with pytest.raises(QuantizeError, match="animation"):
        reduce_image(CASES / "anim_once.gif", format="bmp")


@pytest.mark.parametrize("background", ["#123456", "123456", (0x12, 0x34, 0x56), "rgb(18, 52, 86)"])
def test_background_flattens_alpha(background):
    [flattened] = rgba(reduce_image(FADING_ORANGE, background=background).data).tolist()
    assert flattened == [[18, 52, 86, 255], [54, 62, 69, 255], [200, 100, 0, 255]]


@pytest.mark.parametrize("background", ["#1234", "nothing", 5, (1, 2)])
def test_a_background_that_is_no_opaque_color_is_refused(background):
    with pytest.raises(OptionError):
        reduce_image(FADING_ORANGE, background=background)


@pytest.fixture(scope="module", params=[16, 256])
def sprite(request):
    """A small translucent picture, and its result with one bit of alpha."""
    source = rgba(Image.open(MARBLE).resize((48, 48)))
    k = request.param
    return SimpleNamespace(source=source, k=k, data=reduce_image(source, k, bits=5551).data)


def test_one_bit_of_alpha_is_cut_at_half(sprite):
    expected = np.where(sprite.source[..., 3] > 127, 255, 0)
    np.testing.assert_array_equal(rgba(sprite.data)[..., 3], expected)


def test_a_sprite_loses_nothing_to_save_bytes(sprite):
    assert sprite.data == reduce_image(sprite.source, sprite.k, bits=5551, lossy=0).data
