"""A picture's table names the colors that one can point to, and not the blends along their edges."""

import numpy as np
import pytest
from helpers import FAULTS, rgba, rows
from PIL import Image, ImageDraw

from quantize import reduce_image

pytestmark = pytest.mark.xdist_group("edges")  # so that its fixtures are made only once

LOGO = FAULTS / "logo.png"
LOGO_COLORS = ["#2a6fdb", "#d9342b", "#f2b705", "#2f9e55"]


def column(table, name):
    """Return one column of a CSV table's bytes."""
    header, *body = rows(table)
    return [row[header.index(name)] for row in body]


def listed(source, k, **options):
    """Return the colors in a picture's table."""
    return column(reduce_image(source, k, emit="table", **options).data, "hex")


@pytest.fixture(scope="module", params=[4, 5, 8, 256])
def logo_table(request):
    return reduce_image(LOGO, request.param, emit="table").data


@pytest.mark.parametrize("k", [4, 5, 8, 256])
def test_the_command_lists_only_a_logos_flat_colors(run, k):
    assert column(run(LOGO, "-k", k, "--emit", "table").stdout, "hex") == LOGO_COLORS


def test_a_logos_table_counts_all_its_visible_pixels(logo_table):
    assert sum(map(int, column(logo_table, "count"))) == np.count_nonzero(rgba(LOGO)[..., 3])


def test_shares_are_written_in_few_digits(logo_table):
    assert max(map(len, column(logo_table, "share"))) <= 7


@pytest.mark.parametrize("k", [5, 6, 9, 256])
def test_a_logo_on_a_background_has_one_color_more(k):
    assert listed(LOGO, k, background="white") == ["#ffffff", *LOGO_COLORS]


@pytest.mark.parametrize("seed", range(8))
def test_soft_edges_count_towards_their_colors(seed):
    generator = np.random.default_rng(seed)
    colors = ["#" + bytes(generator.integers(0, 256, 3).tolist()).hex() for _ in range(3)]
    is_cutout = seed % 2 == 1
    resampling = Image.Resampling.BOX if seed < 4 else Image.Resampling.LANCZOS
    large = Image.new("RGBA", (960, 320), (0, 0, 0, 0) if is_cutout else "white")
    for at, color in enumerate(colors):
        left = 320 * at + 20
        diameter = 280 - 50 * at
        ImageDraw.Draw(large).ellipse((left, 20, left + diameter, 20 + diameter), color)
    expected = colors if is_cutout else ["#ffffff", *colors]
    assert listed(large.resize((240, 80), resampling), 6) == expected


def test_a_crisp_gray_between_two_other_colors_is_listed():
    page = np.full((100, 100), 255, np.uint8)
    page[:20] = 0
    page[30::10, 10:90] = page[31::10, 10:90] = 0x99  # rules that are two pixels thick
    page[99] = np.arange(100) * 2  # a ramp, so that there are more colors than k
    assert listed(page, 3) == ["#ffffff", "#000000", "#999999"]


def test_thin_text_gives_its_ink():
    page = Image.new("RGB", (200, 60), "white")
    ImageDraw.Draw(page).text((5, 20), "The quick brown fox jumps", "#203080", font_size=16)
    assert listed(page, 2) == ["#ffffff", "#203080"]


def test_few_colors_are_all_listed():
    art = np.zeros((20, 20, 4), np.uint8)
    art[:, :3] = [0, 0, 0, 255], [100, 100, 100, 255], [200, 200, 200, 90]
    assert sorted(listed(art, 3)) == ["#000000", "#646464", "#c8c8c85a"]
