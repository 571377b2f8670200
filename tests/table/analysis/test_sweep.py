"""Choosing k from a range."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, read_report, run_command
from sklearn import datasets, metrics

from quantize import OptionError, reduce_image, reduce_table

shares_runs = pytest.mark.xdist_group(__name__)  # one worker makes the run that several tests look at

FIVE_BLOBS, _ = blobs(600, width=2, k=5, spread=0.2)


class Sweep(NamedTuple):
    """What the command gave for `FIVE_BLOBS` with -k 1-8."""

    stdout: bytes
    stderr: str
    records: list[dict]
    plot: str  # SVG


@pytest.fixture(scope="module")
def sweep(in_new_folder):
    with in_new_folder():
        np.save("a.npy", FIVE_BLOBS)
        done = run_command("a.npy", "-k1-8", "--report=report.jsonl", "--plot=plot.svg")
        return Sweep(done.stdout, done.err, read_report("report.jsonl"), Path("plot.svg").read_text())


@pytest.fixture(scope="module")
def single_fits():
    """Return the model that each k from 2 to 8 gives alone."""
    return {k: reduce_table(FIVE_BLOBS, k) for k in range(2, 9)}


@shares_runs
def test_every_k_gets_a_record(sweep):
    assert [record["k"] for record in sweep.records] == list(range(1, 9))


@shares_runs
def test_one_cluster_has_no_silhouette(sweep):
    assert sweep.records[0]["silhouette"] is None


@shares_runs
def test_the_silhouette_is_scikit_learns(sweep, single_fits):
    for record in sweep.records[1:]:
        labels = single_fits[record["k"]].labels
        assert record["silhouette"] == pytest.approx(metrics.silhouette_score(FIVE_BLOBS, labels))


@shares_runs
def test_explained_is_the_share_of_the_variance_that_the_fit_removes(sweep, single_fits):
    total_error = len(FIVE_BLOBS) * FIVE_BLOBS.var(axis=0).sum()
    for record in sweep.records[1:]:
        error = single_fits[record["k"]].errors.sum()
        assert record["explained"] == pytest.approx(1 - error / total_error)


@shares_runs
def test_the_k_with_the_middle_vote_is_chosen(sweep):
    _, best, _ = (record for record in sweep.records for _ in record["votes"])
    assert [record for record in sweep.records if record["chosen"]] == [best]
    assert best["k"] == 5


@shares_runs
def test_the_output_is_what_the_chosen_k_gives_alone(sweep, single_fits):
    assert sweep.stdout == single_fits[5].data


@shares_runs
def test_the_library_takes_a_range(single_fits):
    assert reduce_table(FIVE_BLOBS, range(2, 9)).data == single_fits[5].data


@shares_runs
def test_the_summary_marks_one_k_as_best_with_no_doubt(sweep):
    assert sweep.stderr.count("<- best") == 1
    assert "real structure" not in sweep.stderr
    assert "--exclude" not in sweep.stderr


@shares_runs
def test_the_summary_counts_the_votes(sweep):
    (best,) = (record for record in sweep.records if record["chosen"])
    assert f" {len(best['votes'])}  <- best" in sweep.stderr


@shares_runs
@pytest.mark.parametrize("words", ["scores by k", "profile", "kd-tree", "trying", "error by pass"])
def test_the_plot_shows_each_of_its_parts(sweep, words):
    assert words in sweep.plot


def test_weights_count_as_repeats_in_the_silhouette():
    points, _ = blobs(80, width=2, k=3)
    weights = np.arange(80) % 3 + 1
    model = reduce_table(pd.DataFrame(points, columns=["x", "y"]).assign(w=weights), "3-3", weight="w")
    expected = metrics.silhouette_score(points.repeat(weights, axis=0), model.labels.repeat(weights))
    assert model.report[0]["silhouette"] == pytest.approx(expected)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(100, 1), (150, 2), (3000, 2), (400, 5), (300, 40)])
@pytest.mark.parametrize("draw", [np.random.Generator.normal, np.random.Generator.uniform], ids=["normal", "uniform"])
def test_noise_gets_a_notice_that_no_k_shows_structure(draw, n_rows, n_columns):
    spreads = np.linspace(1, 2, n_columns)
    noise = spreads * draw(np.random.default_rng(0), size=(n_rows, n_columns))
    assert "shows real structure" in reduce_table(noise, "2-6", scale="none").notices[-1]


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_real_classes_get_no_notice(load):
    assert reduce_table(load().data, "2-5", scale="standard").notices == []


def test_groups_within_two_wide_halves_are_found():
    centers = np.array([[0, 0], [0, 7], [7, 0], [60, 0], [60, 7], [67, 0]])
    points = centers.repeat(100, axis=0) + np.random.default_rng(0).normal(size=(600, 2))
    model = reduce_table(points, "2-10")
    assert max(model.report, key=lambda record: record["silhouette"])["k"] == 2
    assert len(model.centers) == 6


@pytest.mark.parametrize("k_range", ["5-8", "2-5"])
def test_the_best_k_may_be_at_either_end(k_range):
    assert len(reduce_table(FIVE_BLOBS, k_range).centers) == 5


def test_a_choice_at_the_top_of_the_range_gets_a_notice():
    assert "5, is the top of the range" in reduce_table(FIVE_BLOBS, "2-5").notices[-1]
    assert not any("range" in notice for notice in reduce_table(FIVE_BLOBS, "5-5").notices)


def test_groups_that_a_needless_column_splits_are_pointed_out():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=400)
    table = {name: 6 * np.roll([0, 1, 2], shift)[groups] + rng.normal(size=400) for shift, name in enumerate("xyz")}
    table |= {"news": rng.choice(["yes", "no"], 400), "pays": rng.choice(["card", "cash"], 400)}
    model = reduce_table(table, "2-15", metric="mixed")
    assert len(model.centers) > 3
    assert "far apart" in model.notices[-1]
    assert "try -k 3," in model.notices[-1]


def test_cutting_off_outliers_is_not_the_answer():
    three_blobs, _ = blobs(600, width=2, k=3, spread=0.2)
    model = reduce_table(np.vstack([three_blobs, three_blobs[:4] + 1e4]), "2-8")
    assert sorted(np.unique(model.labels[:600], return_counts=True)[1] > 100) == [True] * 3


def test_a_fit_with_no_cluster_of_outliers_is_preferred():
    amounts = np.random.default_rng(0).lognormal(0, 1.2, (2000, 2))
    assert reduce_table(amounts, "2-10").counts.min() > 20


def test_a_range_ends_at_the_number_of_distinct_points():
    assert [record["k"] for record in reduce_table([1, 1, 5, 5, 9, 9], "2-9").report] == [2, 3]


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"k": "5-2"}, id="backwards"),
        pytest.param({"k": "0-3"}, id="from 0"),
        pytest.param({"k": "2-900"}, id="too wide"),
        pytest.param({"k": "2-4", "max_error": 1}, id="with max_error"),
        pytest.param({"k": "2-4", "compare": True}, id="with compare"),
    ],
)
def test_a_range_that_cannot_be_followed_is_refused(options):
    with pytest.raises(OptionError):
        reduce_table(FIVE_BLOBS, **options)


def test_a_range_is_refused_for_an_image():
    with pytest.raises(OptionError, match="one number for an image"):
        reduce_image(np.zeros((2, 2, 3)), "2-4")
