"""What `palettize` promises of any result, and the arguments that it takes."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from helpers import CASES, MARBLE, PHOTO, distinct, mse, opened, palette, rgba, small_photo
from PIL import Image

from quantize import QuantizeError, palettize

pytestmark = pytest.mark.xdist_group("palettize")  # so that its fixtures are made only once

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
SOURCES = {"opaque": CASES / "ramp_k_sweep.png", "alpha": MARBLE}
SWEEP = [
    pytest.param((source, k, options), id=f"{name}-{k}-{options}")
    for name, source in SOURCES.items()
    for k in (2, 3, 17, 256)
    for options in MODES
]


class Run(NamedTuple):
    """One call of `palettize`."""

    k: int
    options: dict
    before: np.ndarray  # RGBA
    result: Image.Image
    after: np.ndarray


def palettized(image, k, options):
    result = palettize(image, k, **options)
    return Run(k=k, options=options, before=rgba(image), result=result, after=rgba(result))


@pytest.fixture(scope="module", params=SWEEP)
def sweep(request):
    """A picture of many colors, at one k and in one mode."""
    source, k, options = request.param
    return palettized(opened(source), k, options)


def test_at_most_k_entries_are_written_with_none_unused(sweep):
    assert len(palette(sweep.result)) == len(distinct(sweep.after)) <= sweep.k


def test_nearly_k_colors_are_used_unless_loss_drops_them(sweep):
    assert "lossy" in sweep.options or len(distinct(sweep.after)) >= 0.9 * sweep.k


def test_full_and_zero_alpha_stay(sweep):
    for alpha in (0, 255):
        had_alpha = sweep.before[..., 3] == alpha
        assert (sweep.after[had_alpha, 3] == alpha).all()


@pytest.fixture(scope="module", params=range(40))
def random_run(request):
    """A small picture of random colors, at a random k."""
    seed = request.param
    generator = np.random.default_rng(seed)
    n_levels = generator.choice([6, 256])
    n_colors = generator.integers(1, 400)
    colors = generator.integers(0, n_levels, (n_colors, 4), dtype=np.uint8)
    alphas = [[255], [0, 255], [0, 1, 128, 254, 255], [7, 200]][seed % 4]
    colors[:, 3] = generator.choice(alphas, n_colors)
    size = generator.integers(1, 40, 2)
    image = Image.fromarray(colors[generator.integers(n_colors, size=size)])
    k = int(generator.choice([2, 5, 16, 256]))
    return palettized(image, k, {"dither": ["diffusion", "ordered", "none"][seed % 3]})


def test_a_random_picture_gets_no_more_entries_than_it_may_or_needs(random_run):
    most_entries = min(random_run.k, len(distinct(random_run.before)))
    assert random_run.result.mode == "P"
    assert len(palette(random_run.result)) == len(distinct(random_run.after)) <= most_entries


def test_a_random_picture_keeps_full_and_zero_alpha(random_run):
    alphas = random_run.before[..., 3]
    assert (random_run.after[alphas == 255, 3] == 255).all()
    assert not random_run.after[alphas == 0].any()


def test_a_random_picture_is_exact_if_k_holds_its_colors(random_run):
    if len(distinct(random_run.before)) <= random_run.k:
        np.testing.assert_array_equal(random_run.after, random_run.before)


def test_palettizing_a_result_again_changes_nothing(random_run):
    np.testing.assert_array_equal(rgba(palettize(random_run.result, random_run.k)), random_run.after)


def test_translucent_edges_get_no_dark_fringe():
    result = rgba(palettize(opened(CASES / "alpha_dark_fringe.png"), 8))
    is_visible = result[..., 3] > 0
    assert result[is_visible, :3].min() >= 254


def test_hidden_colors_cost_no_entries():
    source = opened(CASES / "alpha_hidden_noise.png")
    np.testing.assert_array_equal(rgba(palettize(source, 4)), rgba(source))


@pytest.mark.parametrize("size", [(1, 3000), (3000, 1), (40_000, 3), (3, 40_000)])
def test_an_extreme_shape_has_little_error(size):
    image = opened(PHOTO).resize(size)
    assert mse(image, palettize(image, effort="best")) < 40


@pytest.fixture(scope="module", params=["1", "L", "LA", "P", "PA", "RGBX", "RGBa", "CMYK", "YCbCr", "HSV"])
def in_any_mode(request):
    """A picture in one of Pillow's modes, a copy that was made of it at the start, and its result."""
    mode = request.param
    image = small_photo().convert("RGBA" if mode == "RGBa" else "RGB")
    if mode == "PA":
        image = image.convert("P")
    image = image.convert(mode)
    return SimpleNamespace(original=image.copy(), image=image, result=palettize(image))


def test_any_mode_is_taken(in_any_mode):
    assert mse(in_any_mode.image, in_any_mode.result) < 100


def test_the_input_is_left_alone(in_any_mode):
    assert in_any_mode.image.tobytes() == in_any_mode.original.tobytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 257}, "256"),
        ({"k": 1}, "at least 2"),
        ({"lossy": 101}, "lossy"),
        ({"bits": "59"}, "bits"),
        ({"map": "#12"}, "not a color"),
        ({"map": [[0, 0, 256]]}, "0 to 255"),
        ({"map": "#000000", "lock": "#ffffff"}, "as they are, so it does not go with"),
        ({"k": 2, "lock": "#000,#111,#222"}, "more than k"),
    ],
)
def test_wrong_arguments_are_refused(options, message):
    with pytest.raises(QuantizeError, match=message):
        palettize(opened(MARBLE), **options)
