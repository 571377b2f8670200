"""What the command gives for an image other than the picture: its table, its labels, and a comparison of methods."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import MARBLE, PHOTO, encoded, mse, opened, rows
from PIL import Image

from quantize import QuantizeError, reduce_image


def test_dominant_colors_are_the_visible_ones_commonest_first(run):
    transparent = [0, 0, 0, 0]
    red = [255, 0, 0, 255]
    blue = [0, 0, 255, 255]
    pixels = np.uint8([[transparent] * 6 + [red] + [blue] * 3])
    table = run("--emit", "table", stdin=encoded(Image.fromarray(pixels), "PNG")).stdout
    assert table.decode().splitlines() == [
        "cluster,hex,r,g,b,a,count,share",
        "0,#0000ff,0,0,255,255,3,0.75",
        "1,#ff0000,255,0,0,255,1,0.25",
    ]


def test_labels_are_the_pictures_raw_indices(run):
    labels = run(MARBLE, "-k", 9, "--emit", "labels").stdout
    picture = run(MARBLE, "-k", 9, "-o", "-").stdout
    assert labels == opened(picture).tobytes()


def test_a_saved_table_counts_the_labels(run):
    labels = run(MARBLE, "-k", 9, "--emit", "labels", "--save-table", "saved.csv").stdout
    header, *entries = rows(Path("saved.csv").read_bytes())
    counts = [int(entry[header.index("count")]) for entry in entries]
    assert counts == np.bincount(list(labels)).tolist()


def test_a_comparison_tells_of_the_written_pixels(run):
    done = run(PHOTO, "-k", 16, "--compare", "--report", "report.jsonl", "-o", "out.png")
    records = [json.loads(line) for line in Path("report.jsonl").read_text().splitlines()]
    assert [record["method"] for record in records] == ["kmeans", "wu", "octree"]
    kmeans, wu, _ = records
    assert kmeans["mse"] == pytest.approx(mse(PHOTO, "out.png"))
    assert kmeans["bytes"] == Path("out.png").stat().st_size
    for word in ("octree", "PSNR", "bytes", f"{wu['bytes']:,}"):
        assert word in done.err


@pytest.mark.parametrize(("fit", "is_told"), [("contain", True), ("cover", False)])
def test_a_device_file_that_does_not_fill_the_panel_gets_a_notice(fit, is_told):
    picture = reduce_image(PHOTO, width=80, height=48, fit=fit, map="#000,#fff", format="bin")
    assert any("does not fill 80 x 48" in notice for notice in picture.notices) == is_told


def test_clear_padding_in_a_device_file_is_blamed_on_the_fit():
    with pytest.raises(QuantizeError, match="from --fit pad"):
        reduce_image(PHOTO, width=80, height=48, fit="pad", map="#000,#fff", format="bin")
