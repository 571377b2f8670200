"""A comparison ranks the methods by the error that k-means minimizes, and shows what each one's picture is worth."""

import os

import numpy as np
import pytest
from helpers import POINTS, animated, mse, opened, read_report, screenshot, small_photo, sse
from quality_helpers import score

from quantize import reduce_image, reduce_table

METHODS = ["kmeans", "wu", "octree"]


def figures(records, key):
    return {record["method"]: record[key] for record in records}


@pytest.mark.parametrize("method", METHODS)
def test_a_tables_fit_error_is_the_mean_squared_distance_to_its_centers(method):
    points = np.loadtxt(POINTS, delimiter=",", skiprows=1)[:500]
    model = reduce_table(points, 7, compare=True, method=method)
    assert figures(model.report, "fit_error")[method] == pytest.approx(sse(points, model.centers) / len(points))


@pytest.mark.parametrize("method", METHODS)
def test_an_undithered_pictures_fit_error_is_the_error_of_its_pixels(method):
    picture = reduce_image(small_photo(), 8, compare=True, method=method, dither="none", space="srgb")
    # The fit sees cells of colors, and its centers are not yet rounded.
    expected = pytest.approx(mse(small_photo(), picture.data), rel=0.03)
    assert figures(picture.report, "fit_error")[method] == expected


@pytest.mark.parametrize("method", METHODS)
def test_the_score_is_that_of_the_written_picture(method):
    picture = reduce_image(small_photo(), 16, compare=True, method=method)
    assert figures(picture.report, "ssimulacra2")[method] == pytest.approx(score(small_photo(), picture.data))


@pytest.mark.parametrize("make_image", [small_photo, screenshot])
def test_kmeans_has_the_least_fit_error_under_the_defaults(make_image):
    errors = figures(reduce_image(make_image(), 16, compare=True).report, "fit_error")
    assert 0 < errors["kmeans"] < errors["wu"] < errors["octree"]


def test_a_comparison_changes_no_byte_of_the_picture():
    assert reduce_image(screenshot(), 16, compare=True).data == reduce_image(screenshot(), 16).data


def test_a_picture_that_needs_no_fit_has_no_error():
    for record in reduce_image(screenshot().convert("RGB").quantize(9).convert("RGB"), 16, compare=True).report:
        assert (record["fit_error"], record["ssimulacra2"]) == (0, 100)


def test_under_a_search_the_fit_error_is_for_the_colors_that_were_chosen():
    few, many = [reduce_image(small_photo(), max_size=size, compare=True).report[0] for size in (3000, 30_000)]
    assert few["k"] < many["k"]
    assert few["fit_error"] > many["fit_error"]


def test_an_animation_is_scored_over_its_frames():
    stills = [small_photo(), small_photo().rotate(90)]
    picture = reduce_image(animated(stills, "PNG", duration=500), 32, compare=True)
    written = opened(picture.data)
    scores = []
    for number, still in enumerate(stills):
        written.seek(number)
        scores.append(score(still, written))
    assert picture.report[0]["ssimulacra2"] == pytest.approx(np.mean(scores))


def test_a_narrow_terminal_hides_no_figure(run):
    small_photo().save("a.png")
    shown = run("a.png", "-k", 16, "--compare", "--report", "report.jsonl", env={**os.environ, "COLUMNS": "30"}).err
    heading, *rows = shown.partition("\na.png:\n")[2].splitlines()[:4]
    assert heading.split() == ["method", "k", "fit", "error", "SSIMULACRA2", "bytes", "time", "PSNR", "RMS", "error"]
    assert "lower is better" in shown
    for row, record in zip(rows, read_report("report.jsonl"), strict=True):
        method, _, fit_error, picture_score, n_bytes, *_ = row.split()
        assert (method, n_bytes) == (record["method"], f"{record['bytes']:,}")
        assert float(fit_error) == pytest.approx(record["fit_error"], rel=1e-4)
        assert float(picture_score) == pytest.approx(record["ssimulacra2"], abs=0.1)
