"""`map` with a smaller k chooses the best entries of a catalog, and saved tables keep their names."""

import csv
import json
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from helpers import MARBLE, PHOTO, oklab, opened, palette, rgba, squared_distances
from PIL import Image

from quantize import QuantizeError, as_palette, fit_palette, palettize, reduce_image, save_palette

THREADS = """Floss #,Description,Red,Green,Blue
310,Black,0,0,0
666,"Red, ""Bright"" one",227,29,66
B5200,=Snow,255,255,255
3843,Électrique,20,170,208
"""
NAMES = [("310", "Black"), ("666", 'Red, "Bright" one'), ("B5200", "=Snow"), ("3843", "Électrique")]
SCHEME = """<!DOCTYPE flossScheme SYSTEM "flossScheme.dtd">
<flossScheme><title>Some</title><floss><name>310</name><description>Black</description>
<color><red>1</red><green>2</green><blue>3</blue></color></floss></flossScheme>
"""


def random_catalog(n_entries, seed=0):
    colors = np.random.default_rng(seed).integers(0, 256, (n_entries, 4), dtype=np.uint8)
    colors[:, 3] = 255
    return colors


def error(image, colors):
    """Return the summed squared error of a picture with each pixel's nearest color, in Oklab."""
    return squared_distances(oklab(rgba(image).reshape(-1, 4)), oklab(colors)).min(axis=1).sum()


def names_in(path):
    """Return the codes and names that are read from a palette file."""
    table = reduce_image(Image.new("RGB", (1, 1)), map=path, format="json").data
    return [(entry.get("code", ""), entry.get("name", "")) for entry in json.loads(table)["clusters"]]


@pytest.fixture(scope="module")
def photo():
    return opened(PHOTO).resize((64, 64))


@pytest.mark.parametrize(("n_entries", "k"), [(20, 1), (30, 12), (400, 2), (400, 20), (4096, 8), (600, 256)])
def test_the_error_is_not_above_that_of_a_snapped_fit(photo, n_entries, k):
    catalog = random_catalog(n_entries, seed=k)
    free = palette(palettize(photo, k, dither="none"))
    snapped = catalog[squared_distances(oklab(free), oklab(catalog)).argmin(axis=1)]
    chosen = palette(palettize(photo, k, map=catalog, dither="none"))
    assert len(chosen) <= k
    assert error(photo, chosen) <= error(photo, snapped) * (1 + 1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_choice_is_as_good_as_trying_every_one(photo, seed):
    catalog = random_catalog(12, seed)
    best = min(error(photo, np.array(choice)) for choice in combinations(catalog, 3))
    assert error(photo, palette(palettize(photo, 3, map=catalog, dither="none"))) < 1.02 * best


def test_entries_come_from_the_catalog_in_its_order(photo):
    catalog = random_catalog(300).tolist()
    places = [catalog.index(color) for color in palette(palettize(photo, 10, map=catalog)).tolist()]
    assert len(places) == 10
    assert places == sorted(set(places))


def test_a_picture_of_few_colors_takes_no_more_entries():
    catalog = list(product(range(0, 256, 17), repeat=3))
    assert palette(palettize(Image.new("RGB", (9, 9), "#112234"), 5, map=catalog)).tolist() == [[17, 34, 51, 255]]


def test_transparency_takes_the_last_of_k_entries():
    assert palette(palettize(MARBLE, 4, map=random_catalog(50)))[:, 3].tolist() == [255, 255, 255, 0]


def test_a_clear_picture_gets_only_a_transparent_entry():
    assert palette(palettize(Image.new("RGBA", (9, 9)), 4, map=random_catalog(50)))[:, 3].tolist() == [0]


def test_opaque_pixels_stay_opaque_with_translucent_entries_to_choose_from():
    result = palettize(Image.new("RGB", (9, 9), "red"), 1, map="#ff0000fe,#0000ff")
    assert rgba(result)[0, 0].tolist() == [0, 0, 255, 255]


def test_shared_pictures_get_one_choice():
    pictures = [Image.new("RGB", (9, 9), color) for color in ("#e00", "#00e")]
    assert fit_palette(pictures, 2, map="#000,#f00,#0f0,#00f").tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]


def test_threads_change_no_byte():
    one, four = (reduce_image(PHOTO, 20, map=random_catalog(500), threads=count).data for count in (1, 4))
    assert one == four


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": random_catalog(4097), "k": 8}, "to choose from is 4,096"),
        ({"map": random_catalog(257)}, "with -k"),
        ({"lock": random_catalog(257), "k": 8}, "1 to 256"),
        ({"map": "#111=#000,#eee=#fff,#a22=#f00", "k": 2}, "more than k"),
    ],
    ids=["too large", "no k", "lock", "device"],
)
def test_what_cannot_be_chosen_from_is_refused(photo, options, message):
    with pytest.raises(QuantizeError, match=message):
        palettize(photo, **options)


def test_the_saved_table_names_the_chosen_entries(run):
    Path("threads.csv").write_text(THREADS)
    picture = Image.new("RGB", (10, 10), "#d02040")
    picture.paste("#10a0d0", (0, 0, 10, 3))
    picture.save("in.png")
    run("in.png", "--map", "threads.csv", "-k", 2, "--dither", "none", "--save-table", "used.csv", "-o", "out.png")
    rows = csv.DictReader(Path("used.csv").read_text().splitlines())
    assert [(row["code"], row["name"], row["count"]) for row in rows] == [(*NAMES[1], "70"), (*NAMES[3], "30")]


def test_locked_entries_keep_their_names(photo, tmp_path):
    (tmp_path / "threads.csv").write_text(THREADS)
    table = json.loads(reduce_image(photo, 5, lock=tmp_path / "threads.csv", format="json").data)
    assert [(entry["code"], entry["name"]) for entry in table["clusters"]] == [*NAMES, ("", "")]


@pytest.mark.parametrize("form", ["csv", "json", "gpl"])
def test_names_are_read_back(tmp_path, form):
    (tmp_path / "threads.txt").write_text(THREADS)
    save_palette(tmp_path / "threads.txt", tmp_path / f"saved.{form}")
    expected = [("", " ".join(name)) for name in NAMES] if form == "gpl" else NAMES
    assert names_in(tmp_path / f"saved.{form}") == expected


def test_no_spreadsheet_runs_a_name(tmp_path):
    (tmp_path / "threads.txt").write_text(THREADS)
    save_palette(tmp_path / "threads.txt", tmp_path / "saved.csv")
    assert ",'=Snow" in (tmp_path / "saved.csv").read_text()


@pytest.mark.parametrize(("color", "name"), [("#01020380", "Glass"), ("#010203", "Like #11223344")])
def test_a_name_in_gimps_format_leaves_alpha_as_it_is(tmp_path, color, name):
    (tmp_path / "in.csv").write_text(f"hex,name\n{color},{name}")
    save_palette(tmp_path / "in.csv", tmp_path / "saved.gpl")
    assert as_palette(tmp_path / "saved.gpl").tolist() == as_palette(color).tolist()
    assert names_in(tmp_path / "saved.gpl") == [("", name)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SCHEME, ("310", "Black")),
        ("GIMP Palette\n1 2 3 Untitled", ("", "")),
        ("GIMP Palette\n1 2 3 010203", ("", "")),
        ("code\tname\thex\n\tInk\t#010203", ("", "Ink")),
        ('name,hex\n"Deep\nink",#010203', ("", "Deep ink")),
        ('name,hex\n5" ink,#010203', ("", '5" ink')),
        ("# levels of, red, green, blue\n010203", ("", "")),
    ],
)
def test_catalogs_open_as_people_save_them(tmp_path, text, name):
    (tmp_path / "colors").write_text(text)
    assert as_palette(tmp_path / "colors").tolist() == [[1, 2, 3, 255]]
    assert names_in(tmp_path / "colors") == [name]


@pytest.mark.parametrize(
    ("text", "message"),
    [(SCHEME[:-20], "not valid XML"), ("<svg/>", "not a floss scheme"), (SCHEME.replace(">2<", "><"), "entry 0")],
)
def test_wrong_xml_is_refused_with_the_reason(tmp_path, text, message):
    (tmp_path / "colors").write_text(text)
    with pytest.raises(QuantizeError, match=message):
        as_palette(tmp_path / "colors")
