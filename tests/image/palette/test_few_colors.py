"""Small palettes, dominant colors, devices, bare formats and sprites."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import CASES, FAULTS, MARBLE, PHOTO, frames, opened, palette, rgba, rows, small_photo
from PIL import Image, ImageDraw, ImageFilter

from quantize import OptionError, QuantizeError, as_palette, palettize, reduce_image, save_palette

SEEN = ["#1a0d23", "#b9cacd", "#cab800", "#790900", "#00458b", "#285239"]
WRITTEN = ["#000000", "#ffffff", "#ffff00", "#ff0000", "#0000ff", "#00ff00"]
PANEL = ",".join(map("=".join, zip(SEEN, WRITTEN, strict=True)))
LOGO = ["#2a6fdb", "#d9342b", "#f2b705", "#2f9e55"]


def from_afar(image):
    return np.asarray(image.convert("RGB").filter(ImageFilter.GaussianBlur(2)), float)


def shares(color, **options):
    indices = np.asarray(palettize(Image.new("RGB", (64, 64), color), map=PANEL, **options))
    return np.bincount(indices.ravel(), minlength=6) / indices.size


def listed(source, k, **options):
    return [row[1] for row in rows(reduce_image(source, k, emit="table", **options).data)[1:]]


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
@pytest.mark.parametrize("k", [4, 8, 16])
def test_a_small_palette_is_better_from_afar_than_k_means_centers(k, dither):
    photo = Image.open(PHOTO).resize((256, 256))
    plain = palettize(photo, map=reduce_image(photo, k, dither="none").palette, dither=dither)
    ours, theirs = (
        np.abs(from_afar(one) - from_afar(photo)).mean() for one in (palettize(photo, k, dither=dither), plain)
    )
    assert ours < theirs


@pytest.mark.parametrize("k", [4, 5, 8, 256])
def test_a_logos_table_has_its_flat_colors_and_all_its_pixels(run, k):
    table = rows(run(FAULTS / "logo.png", "-k", k, "--emit", "table").stdout)[1:]
    assert [row[1] for row in table] == LOGO and all(len(row[7]) <= 7 for row in table)
    assert sum(int(row[6]) for row in table) == np.count_nonzero(rgba(FAULTS / "logo.png")[..., 3])
    assert listed(FAULTS / "logo.png", k + 1 - k // 256, background="white") == ["#ffffff", *LOGO]


@pytest.mark.parametrize("seed", range(8))
def test_soft_edges_count_towards_their_colors(seed):
    generator = np.random.default_rng(seed)
    colors = [(*map(int, generator.integers(0, 256, 3)), 255) for _ in range(3)]
    large = Image.new("RGBA", (960, 320), (0, 0, 0, 0) if seed % 2 else "white")
    for at, color in enumerate(colors):
        ImageDraw.Draw(large).ellipse((at * 320 + 20, 20, at * 320 + 300 - 50 * at, 300 - 50 * at), color)
    found = listed(large.resize((240, 80), Image.Resampling.BOX if seed < 4 else Image.Resampling.LANCZOS), 6)
    assert found == ["#ffffff"] * (1 - seed % 2) + ["#" + bytes(color[:3]).hex() for color in colors]


def test_a_crisp_gray_between_two_other_colors_is_listed():
    page = np.full((100, 100), 255, np.uint8)
    page[:20], page[30::10, 10:90], page[31::10, 10:90], page[99] = 0, 153, 153, np.arange(100) * 2
    assert listed(page, 3) == ["#ffffff", "#000000", "#999999"]


def test_a_flat_color_is_not_lost_to_its_ringing():
    large = Image.new("RGB", (800, 800), "white")
    ImageDraw.Draw(large).polygon([(100, 700), (700, 700), (400, 100)], "#2a9d8f")
    for k in (4, 8, 16):
        assert rgba(palettize(large.resize((200, 200), Image.Resampling.LANCZOS), k))[130, 100].tolist() == [
            42,
            157,
            143,
            255,
        ]


def test_thin_text_gives_its_ink_and_few_colors_are_all_listed():
    page = Image.new("RGB", (200, 60), "white")
    ImageDraw.Draw(page).text((5, 20), "The quick brown fox jumps", "#203080", font_size=16)
    assert listed(page, 2) == ["#ffffff", "#203080"]
    art = np.zeros((20, 20, 4), np.uint8)
    art[:, :3] = [0, 0, 0, 255], [100, 100, 100, 255], [200, 200, 200, 90]
    assert sorted(listed(art, 3)) == ["#000000", "#646464", "#c8c8c85a"]


@pytest.mark.parametrize(
    "options", [{}, {"dither": "ordered"}, {"dither": "none"}, {"lossy": 30}, {"format": "gif"}], ids=str
)
def test_the_file_has_the_device_colors_and_those_stay_solid(options):
    source, picture = rgba(FAULTS / "dashboard.png"), reduce_image(FAULTS / "dashboard.png", map=PANEL, **options)
    exact = (source[..., None, :] == as_palette(WRITTEN)).all(-1).any(-1)
    np.testing.assert_array_equal(rgba(picture.data)[exact], source[exact])
    for colors in (picture.palette, palette(picture.data)[:6], palette(picture.image)):
        np.testing.assert_array_equal(colors, as_palette(WRITTEN))


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
def test_highlights_and_shadows_keep_their_steps_and_hues_stay_their_own(dither):
    grays = [shares((level,) * 3, dither=dither) for level in (0, 12, 24, 128, 204, 220, 236, 255)]
    assert (np.diff([gray @ as_palette(SEEN)[:, 1] for gray in grays]) > 3).all()
    assert all(gray[:2].sum() == 1 for gray in grays)
    for ink, color in (
        (5, (3, 250, 2)),
        (5, (30, 160, 60)),
        (3, (220, 30, 30)),
        (4, (20, 40, 220)),
        (2, (240, 230, 20)),
    ):
        assert shares(color, dither=dither)[2:].argmax() + 2 == ink and shares(color, dither=dither)[ink] > 0.6


def test_undithered_pixels_go_by_the_written_colors():
    for ink, color in enumerate(
        [(51, 51, 51), (200, 205, 210), (240, 230, 20), (220, 30, 30), (20, 40, 220), (30, 200, 60)]
    ):
        assert shares(color, dither="none")[ink] == 1


def test_pairs_are_read_from_files_and_saved_again(run):
    expected = run(
        PHOTO, "--map", PANEL.replace("=", " = "), "--save-table", "inks.csv", "--plot", "a.png", "-o", "-"
    ).stdout
    assert [(row[1], row[-1]) for row in rows(Path("inks.csv").read_bytes())[1:]] == list(
        zip(SEEN, WRITTEN, strict=True)
    )
    drawn = {tuple(color) for color in np.unique(rgba("a.png").view(np.uint32)).view(np.uint8).reshape(-1, 4)}
    assert tuple(as_palette(SEEN)[5]) in drawn and (0, 255, 0, 255) not in drawn
    save_palette(PANEL, "inks.json")
    Path("inks.txt").write_text(PANEL.replace(",", "\n"))
    assert json.loads(Path("inks.json").read_text())["clusters"][3]["device"] == "#ff0000"
    assert {reduce_image(PHOTO, map=f"inks.{form}").data for form in ("csv", "json", "txt")} == {expected}
    for wrong in ({"lock": PANEL}, {"map": "#000=#fff=#f00"}, {"map": "#000="}, {"map": "#000=#fff8"}):
        with pytest.raises(OptionError):
            reduce_image(PHOTO, **wrong)


def test_an_animation_for_a_device_has_its_colors():
    clip = [small_photo().rotate(angle) for angle in (0, 90)]
    for form in ("gif", "png", "webp"):
        shown = np.array(next(frames(reduce_image(clip, map=PANEL, format=form).data)))
        assert (shown[..., None, :] == as_palette(WRITTEN)).all(-1).any(-1).all()


@pytest.mark.parametrize(("k", "depth"), [(2, 1), (3, 2), (6, 4), (16, 4), (17, 8), (256, 8)])
def test_bmp_and_bin_hold_the_indices(k, depth):
    photo = small_photo().resize((131, 99))
    colors = reduce_image(photo, k, dither="none").palette
    expected = palettize(photo, map=colors)
    bitmap = opened(reduce_image(photo, map=colors, format="bmp").data)
    assert bitmap.format == "BMP" and bitmap.mode == "P" and bitmap.tobytes() == expected.tobytes()
    np.testing.assert_array_equal(rgba(bitmap), rgba(expected))
    lines = np.frombuffer(reduce_image(photo, map=colors, format="bin").data, np.uint8).reshape(
        99, -(-131 * depth // 8)
    )
    bits = np.unpackbits(lines, axis=1)[:, : 131 * depth].reshape(99, 131, depth)
    np.testing.assert_array_equal(bits @ (1 << np.arange(depth)[::-1]), expected)


@pytest.mark.parametrize("target", ["a.bin", "a.bmp", "a.raw"])
def test_a_device_gets_no_code_that_it_lacks(run, refused, target):
    assert "--background" in refused(MARBLE, "--map", PANEL, "-o", target)
    run(MARBLE, "--map", PANEL, "--background", "#fff", "-o", target)
    indices = np.asarray(palettize(MARBLE, map=PANEL, background="white"))
    assert indices.max() < 6 and indices[0, 0] == 1
    assert target != "a.bin" or Path(target).read_bytes()[0] == 0x11
    assert reduce_image(MARBLE, map="#0000,#fff", format="bin").data[0] == 0


def test_a_bmp_takes_no_transparency_and_no_animation():
    for source, words in ((MARBLE, "--background"), (CASES / "anim_once.gif", "animation")):
        with pytest.raises(QuantizeError, match=words):
            reduce_image(source, format="bmp")


@pytest.mark.parametrize("background", ["#123456", "123456", (0x12, 0x34, 0x56), "rgb(18, 52, 86)"])
def test_background_flattens_alpha(background):
    pixels = np.array([[[200, 100, 0, alpha] for alpha in (0, 51, 255)]], np.uint8)
    assert rgba(reduce_image(pixels, background=background).data).tolist() == [
        [[18, 52, 86, 255], [54, 62, 69, 255], [200, 100, 0, 255]]
    ]
    for wrong in ("#1234", "nothing", 5, (1, 2)):
        with pytest.raises(OptionError):
            reduce_image(pixels, background=wrong)


@pytest.mark.parametrize("k", [16, 256])
def test_one_bit_alpha_is_cut_and_a_sprite_loses_nothing_to_bytes(k):
    source = rgba(Image.open(MARBLE).resize((48, 48)))
    picture = reduce_image(source, k, bits=5551)
    np.testing.assert_array_equal(rgba(picture.data)[..., 3], 255 * (source[..., 3] > 127))
    assert picture.data == reduce_image(source, k, bits=5551, lossy=0).data


def test_any_picture_of_few_colors_is_a_palette_in_their_order():
    swatches = rgba(FAULTS / "swatches.png")
    for source in (FAULTS / "swatches.png", Image.fromarray(swatches).resize((64, 9), 0), swatches.reshape(4, 4, 4)):
        np.testing.assert_array_equal(as_palette(source), swatches[0])
    for name in ("map", "lock"):
        np.testing.assert_array_equal(
            reduce_image(PHOTO, 20, **{name: FAULTS / "swatches.png"}).palette[:16], swatches[0]
        )
    assert len(reduce_image(small_photo(), init=FAULTS / "swatches.png").palette) <= 16
    with pytest.raises(QuantizeError, match="a palette holds 256"):
        as_palette(PHOTO)
