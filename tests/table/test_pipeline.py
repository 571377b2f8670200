"""Fitting a table with the command, from its input to its centroid table."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import FOUR, FOUR_TABLE, POINTS, blobs, numbers, read_report, rows, save_csv, squared_distances, sse

import quantize

SAMPLE = np.loadtxt(POINTS, delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def sample_table():
    """The centers and the counts of the sample points, as they are printed."""
    return numbers(quantize.reduce_table(POINTS, 5).data)


def test_the_centers_are_sorted(sample_table):
    centers, _ = sample_table
    assert centers.tolist() == sorted(centers.tolist())


def test_the_counts_are_those_of_the_printed_centers(sample_table):
    centers, counts = sample_table
    labels = squared_distances(SAMPLE, centers).argmin(axis=1)
    assert counts.tolist() == np.bincount(labels).tolist()


def test_each_center_is_the_mean_of_its_rows(sample_table):
    centers, _ = sample_table
    labels = squared_distances(SAMPLE, centers).argmin(axis=1)
    means = [SAMPLE[labels == cluster].mean(axis=0) for cluster in range(5)]
    np.testing.assert_allclose(centers, means, rtol=1e-12)


def test_the_comparison_describes_the_table_that_is_printed(run, sample_table):
    done = run(POINTS, "-k", 5, "--compare")
    centers, _ = numbers(done.stdout)
    assert centers.tolist() == sample_table[0].tolist()
    assert f" {sse(SAMPLE, centers):,.0f} " in done.err
    assert "x, y" in done.err
    assert "nothing moved" in done.err


def test_a_pipe_on_five_threads_gives_the_bytes_of_a_file_on_one(run):
    points, _ = blobs(120_000, 3, 30, spread=2)
    save_csv("big.csv", points)
    from_file = run("big.csv", "-k", 25, "--threads", 1)
    from_pipe = run("-k", 25, "--threads", 5, stdin=Path("big.csv").read_bytes())
    assert from_file.stdout == from_pipe.stdout


def test_weights_are_summed_into_count(run):
    done = run("-k", 2, "--weight", "w", stdin=b"x,w\n0,3\n4,1\n100,0.5\n900,0\n")
    assert done.stdout == b"cluster,x,count,error\n0,1,4,12\n1,100,0.5,0\n"


def test_locked_centers_come_first_with_their_columns_matched_by_name(run):
    Path("start.csv").write_text("y,x\n12,10\n")
    done = run("-k", 2, "--lock", "start.csv", stdin=FOUR.encode())
    assert done.stdout == b"cluster,x,y,count,error\n0,10,12,2,4\n1,0,1,2,2\n"


def test_init_starts_from_a_table_of_bare_numbers(run):
    Path("start.csv").write_text("5,0\n5,30\n")
    assert run("--init", "start.csv", stdin=FOUR.encode()).stdout == FOUR_TABLE


def test_max_error_finds_the_fewest_clusters(run):
    assert run("--max-error", 1, stdin=FOUR.encode()).stdout == FOUR_TABLE


def test_a_max_error_that_k_cannot_reach_is_refused(refused):
    assert "raise k" in refused("--max-error", 0.5, "-k", 2, stdin=FOUR.encode())


@pytest.fixture
def two_halves(run):
    """The four points in two files, which differ in their delimiters and in the order of their columns."""
    Path("a.csv").write_text("x,y\n0,0\n10,10\n")
    Path("b.csv").write_text("y;x\n2;0\n12;10\n")
    return "a.csv", "b.csv"


def test_shared_fits_one_table_over_files_whose_columns_differ_in_order(run, two_halves):
    assert run(*two_halves, "-k", 2, "--shared").stdout == FOUR_TABLE


def test_shared_labels_each_file_in_its_own_dialect(run, two_halves):
    run(*two_halves, "-k", 2, "--shared", "--emit", "labels", "-o", "out/")
    assert Path("out/b.csv").read_text() == "y;x;cluster\n2;0;0\n12;10;1\n"


def test_shared_refuses_to_join_the_lines_of_two_dialects(refused, two_halves):
    assert "cannot form one table" in refused(*two_halves, "-k", 2, "--shared", "--emit", "labels")


def test_shared_names_the_file_that_lacks_a_column(refused, two_halves):
    Path("b.csv").write_text("x,z\n1,2\n")
    assert "b.csv: has no column named y" in refused(*two_halves, "-k", 2, "--shared")


def test_shared_names_a_file_that_is_missing(refused, two_halves):
    assert "gone.csv" in refused("a.csv", "gone.csv", "-k", 2, "--shared")


@pytest.fixture(scope="module")
def json_table():
    return json.loads(quantize.reduce_table(FOUR.encode(), 2, format="json").data)


def test_json_has_the_version(json_table):
    assert json_table["version"] == 2


def test_json_has_each_clusters_error(json_table):
    assert json_table["clusters"][1] == {"cluster": 1, "center": [10, 11], "count": 2, "error": 2}


@pytest.fixture
def too_wide_for_the_octree(run):
    """The points of `wide.csv`."""
    points, _ = blobs(200, 12, 4)
    save_csv("wide.csv", points)
    return points


def test_compare_passes_over_a_baseline_that_cannot_run(run, too_wide_for_the_octree):
    done = run("wide.csv", "-k", 6, "--compare", "--report", "report.jsonl")
    assert [record["method"] for record in read_report("report.jsonl")] == ["kmeans", "wu"]
    assert "octree takes at most 8 columns" in done.err


def test_compare_reports_the_error_of_the_table_that_is_printed(run, too_wide_for_the_octree):
    done = run("wide.csv", "-k", 6, "--compare", "--report", "report.jsonl")
    centers, _ = numbers(done.stdout)
    assert read_report("report.jsonl")[0]["mse"] == pytest.approx(sse(too_wide_for_the_octree, centers) / 200)


def test_a_method_that_cannot_run_is_refused(refused, too_wide_for_the_octree):
    assert "at most 8 columns" in refused("wide.csv", "-k", 6, "--method", "octree")


# Its names could act as formulas in a spreadsheet, and as markup or escapes on a terminal.
ACTIVE_NAMES = b'=1+1,@x,[red]y\x1b[31m,"a,""b"\n0,0,0,0\n9,9,9,9\n'


def test_names_are_written_as_plain_text(run):
    Path("[bold]\x1b[2J.csv").write_bytes(ACTIVE_NAMES)
    done = run("[bold]\x1b[2J.csv", "-k", 2, "--compare")
    assert rows(done.stdout)[0] == ["cluster", "'=1+1", "'@x", "[red]y\\x1b[31m", 'a,"b', "count", "error"]
    assert "\x1b" not in done.err
    assert done.err.count("[bold]") == 2


def test_names_that_were_made_plain_still_match(run):
    run("-k", 2, "--save-table", "model.csv", stdin=ACTIVE_NAMES)
    labeled = rows(run("--map", "model.csv", "--emit", "labels", stdin=ACTIVE_NAMES).stdout)
    assert labeled[0][0] == "'=1+1"
    assert [row[-1] for row in labeled] == ["cluster", "0", "1"]
