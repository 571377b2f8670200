import io

import numpy as np
import pytest
from helpers import CASES, MARBLE, PHOTO, distinct, mse, oklab, opened, palette, rgba, small_photo, squared_distances
from PIL import Image, ImageFilter

import quantize
from quantize import QuantizeError, palettize

INKS = "#000000,#ffffff,#00a000,#0000ff,#ff0000,#ffff00,#ff8000"
MODES = [
    {},
    {"dither": "none"},
    {"dither": "ordered"},
    {"lossy": 100},
    {"space": "srgb"},
    {"method": "wu"},
    {"method": "octree"},
    {"effort": "best"},
]


def case(name):
    return opened(CASES / name)


def png_size(image):
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.tell()


@pytest.mark.parametrize("options", MODES, ids=str)
@pytest.mark.parametrize("k", [2, 3, 17, 256])
@pytest.mark.parametrize("source", [CASES / "ramp_k_sweep.png", MARBLE], ids=["opaque", "alpha"])
def test_at_most_k_colors_are_written_all_are_used_and_full_and_zero_alpha_stay(source, k, options):
    result = palettize(opened(source), k, **options)
    before, after = rgba(source), rgba(result)
    assert len(palette(result)) == len(distinct(after)) <= k
    assert len(distinct(after)) >= 0.9 * k or "lossy" in options
    for alpha in (0, 255):
        assert (after[before[..., 3] == alpha, 3] == alpha).all()


@pytest.mark.parametrize("seed", range(40))
def test_random_small_images_keep_the_promises(seed):
    chance = np.random.default_rng(seed)
    colors = chance.integers(0, chance.choice([6, 256]), (chance.integers(1, 400), 4), dtype=np.uint8)
    colors[:, 3] = chance.choice([[255], [0, 255], [0, 1, 128, 254, 255], [7, 200]][seed % 4], len(colors))
    image = Image.fromarray(colors[chance.integers(len(colors), size=chance.integers(1, 40, 2))])
    k, before = int(chance.choice([2, 5, 16, 256])), rgba(image)
    result = palettize(image, k, dither=["diffusion", "ordered", "none"][seed % 3])
    after = rgba(result)
    assert result.mode == "P" and len(palette(result)) == len(distinct(after)) <= min(k, len(distinct(before)))
    assert (after[before[..., 3] == 255, 3] == 255).all() and not after[before[..., 3] == 0].any()
    if len(distinct(before)) <= k:
        np.testing.assert_array_equal(after, before)
    np.testing.assert_array_equal(rgba(palettize(result, k)), after)


@pytest.mark.parametrize(("space", "convert"), [("oklab", oklab), ("srgb", lambda colors: colors[..., :3])])
def test_no_dither_is_the_exact_nearest_entry(space, convert):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (80, 90, 3), dtype=np.uint8))
    result = palettize(image, 200, dither="none", space=space)
    distances = squared_distances(convert(rgba(image).reshape(-1, 4)), convert(palette(result)))
    chosen = distances[np.arange(len(distances)), np.asarray(result).ravel()]
    np.testing.assert_allclose(chosen, distances.min(axis=1), rtol=1e-4, atol=1e-4)


def test_the_methods_beat_each_other_and_pillows():
    photo = opened(PHOTO)
    ours = {
        method: mse(photo, palettize(photo, method=method, space="srgb", dither="none"))
        for method in ("kmeans", "wu", "octree")
    }
    assert ours["kmeans"] < ours["wu"] < ours["octree"] < mse(photo, photo.quantize(256, Image.Quantize.FASTOCTREE))
    assert ours["wu"] < mse(photo, photo.quantize(256, Image.Quantize.MEDIANCUT))


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
def test_dithering_looks_closer_from_afar(dither):
    ramp, blur = Image.linear_gradient("L").convert("RGB"), ImageFilter.GaussianBlur(3)
    errors = [
        mse(ramp.filter(blur), palettize(ramp, 12, dither=mode).convert("RGB").filter(blur))
        for mode in (dither, "none")
    ]
    assert errors[0] < 0.5 * errors[1]


def test_strips_leave_no_seam_and_threads_change_nothing():
    gray = Image.new("L", (600, 512), 90)
    results = [np.asarray(palettize(gray, map="#000000,#ffffff", threads=threads)) for threads in (1, 4)]
    np.testing.assert_array_equal(*results)
    assert np.abs(results[0][8:].reshape(-1, 4 * 600).mean(axis=1) - 90 / 255).max() < 0.02


def test_bytes_fall_steadily_with_lossy():
    sizes = [png_size(palettize(opened(PHOTO), lossy=lossy)) for lossy in range(0, 101, 10)]
    assert sizes == sorted(set(sizes), reverse=True) and sizes[5] < 0.75 * sizes[0]


def test_the_default_leaves_no_streaks_in_a_smooth_gradient():
    y, x = np.mgrid[:384, :512]
    levels = np.dstack([40 + x / 3, 90 + y / 4, 230 - np.hypot(x - 200, y - 150) / 3]).round()
    error = rgba(palettize(Image.fromarray(levels.astype(np.uint8))))[..., :3] - levels
    along, across = (error[:, 1:] * error[:, :-1]).mean(), (error[1:] * error[:-1]).mean()
    assert max(along, across) < 0.1 * (error**2).mean()  # a streak is an error that persists in one direction


def test_few_colors_change_only_if_lossy_is_given():
    first = palettize(small_photo(), lossy=0)
    assert mse(first, palettize(first)) == 0 < mse(first, palettize(first, lossy=60))


def test_edges_get_no_fringe_and_hidden_colors_cost_nothing():
    fringe = rgba(palettize(case("alpha_dark_fringe.png"), 8))
    assert fringe[fringe[..., 3] > 0, :3].min() >= 254
    np.testing.assert_array_equal(
        rgba(palettize(case("alpha_hidden_noise.png"), 4)), rgba(case("alpha_hidden_noise.png"))
    )
    assert palette(palettize(opened(MARBLE), 30))[0, 3] == 0


@pytest.mark.parametrize("dither", ["diffusion", "ordered", "none"])
def test_a_flat_area_stays_flat_and_exact(dither):
    assert (rgba(palettize(case("flat_white_beside_ramp.png"), 16, dither=dither))[:, 64:] == 255).all()


@pytest.mark.parametrize("seed", range(10))
def test_a_small_accent_survives(seed):
    pixel = rgba(palettize(case("rare_accent.png"), 8, seed=seed, dither=["diffusion", "none"][seed % 2]))[2, 2]
    assert np.abs(pixel[:3].astype(int) - (220, 20, 20)).max() <= 10


def test_an_accent_survives_in_a_large_photo():
    photo = opened(PHOTO).resize((1400, 1400))
    photo.paste((0, 255, 0), (700, 700, 706, 706))
    assert np.abs(rgba(palettize(photo, 32))[703, 703, :3].astype(int) - (0, 255, 0)).max() <= 10


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
@pytest.mark.parametrize("inks", ["#000000,#ffffff", INKS])
@pytest.mark.parametrize("level", [10, 64, 128, 230])
def test_a_few_inks_keep_the_tones(dither, inks, level):
    mean = rgba(palettize(Image.new("L", (96, 96), level), map=inks, dither=dither))[..., :3].mean(axis=(0, 1))
    assert np.abs(mean - level).max() < (3 if dither == "diffusion" else 10)


@pytest.mark.parametrize("inks", ["#000000,#ffffff", INKS])
def test_a_color_out_of_reach_does_not_bleed(inks):
    image = Image.new("RGB", (96, 96), (128, 128, 128))
    image.paste((255, 0, 255), (0, 0, 96, 48))
    result = rgba(palettize(image, map=inks))[..., :3]
    assert np.abs(result[52:60].mean(axis=(0, 1)) - 128).max() < 8
    assert abs(result[:48].mean(axis=(0, 1)) @ [0.299, 0.587, 0.114] - 105) < 20


def test_a_supplied_palette_keeps_order_duplicates_and_unused_slots():
    given = [[255, 255, 255, 255], [1, 2, 3, 255], [0, 0, 0, 255], [255, 255, 255, 255], [9, 9, 9, 0]]
    image = Image.fromarray(np.array([[[0, 0, 0, 255], [255, 255, 255, 255], [5, 5, 5, 0]]], np.uint8))
    result = palettize(image, map=given)
    assert np.asarray(result).tolist() == [[2, 0, 4]] and palette(result).tolist() == given


def test_locked_entries_come_first_and_the_rest_are_fitted_around_them():
    result = palette(palettize(opened(MARBLE), 9, lock="#ff00ff,#000000"))
    assert (
        result[:3].tolist() == [[255, 0, 255, 255], [0, 0, 0, 255], [0, 0, 0, 0]]
        and len(np.unique(result, axis=0)) == 9
    )


@pytest.mark.parametrize(("bits", "k"), [("565", 256), ("444", 128), ("332", 16)])
def test_bits_puts_k_distinct_entries_on_the_grid(bits, k):
    colors = palette(palettize(small_photo(), k, bits=bits))[:, :3]
    steps = np.array([2 ** int(digit) - 1 for digit in bits])
    np.testing.assert_array_equal(colors, np.round(np.round(colors * steps / 255) * 255 / steps))
    assert len(np.unique(colors, axis=0)) == k


@pytest.mark.parametrize(
    ("space", "convert", "goal"), [("oklab", oklab, 3), ("srgb", lambda colors: colors[..., :3] * 1.0, 12)]
)
def test_max_error_holds_for_the_written_pixels(space, convert, goal):
    def rms(result):
        return np.sqrt(((convert(rgba(result)) - convert(rgba(small_photo()))) ** 2).sum(axis=2).mean())

    result = palettize(small_photo(), max_error=goal, space=space)
    assert rms(result) <= goal < rms(palettize(small_photo(), len(palette(result)) - 2, dither="none", space=space))


def test_merge_is_in_oklab_times_100():
    colors = oklab(palette(palettize(small_photo(), 64, merge=10)))
    assert 1 < len(colors) < 64 and np.sort(squared_distances(colors, colors))[:, 1].min() > 9.7**2


def test_merging_everything_still_leaves_the_picture_visible():
    assert palette(palettize(opened(MARBLE), merge=500))[:, 3].tolist() == [0, 255]


@pytest.mark.parametrize("size", [(1, 3000), (3000, 1), (40_000, 3), (3, 40_000)])
def test_extreme_shapes(size):
    image = opened(PHOTO).resize(size)
    assert mse(image, palettize(image, effort="best")) < 40


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBX", "RGBa", "CMYK", "YCbCr", "HSV"])
def test_any_mode_is_taken_and_left_alone(mode):
    image = (
        small_photo().convert("RGBA" if mode == "RGBa" else "RGB").convert("P" if mode == "PA" else mode).convert(mode)
    )
    before = image.tobytes()
    assert mse(image, palettize(image)) < 100 and image.tobytes() == before


def test_one_palette_can_be_fitted_saved_and_applied(tmp_path):
    colors = quantize.fit_palette([small_photo(), opened(MARBLE)], 20)
    quantize.save_palette(colors, tmp_path / "both.gpl")
    np.testing.assert_array_equal(palette(palettize(opened(MARBLE), map=tmp_path / "both.gpl")), colors)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 257}, "256"),
        ({"k": 1}, "at least 2"),
        ({"lossy": 101}, "lossy"),
        ({"bits": "59"}, "bits"),
        ({"map": "#12"}, "not a color"),
        ({"map": [[0, 0, 256]]}, "0 to 255"),
        ({"map": "#000000", "lock": "#ffffff"}, "goes with none"),
        ({"k": 2, "lock": "#000,#111,#222"}, "more than k"),
    ],
)
def test_wrong_arguments_are_refused(options, message):
    with pytest.raises(QuantizeError, match=message):
        palettize(opened(MARBLE), **options)


def test_a_wholly_transparent_image_needs_room_beside_the_locked_colors():
    clear = Image.new("RGBA", (9, 9))
    assert len(palette(palettize(clear, 2, lock="#000"))) == 2
    with pytest.raises(QuantizeError, match="needs k of at least 2"):
        palettize(clear, 1, lock="#000")
