"""Labels, distances and members: each goes with the right row, in an array as in text."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import blobs, run_command, squared_distances

from quantize import reduce_table

shares_runs = pytest.mark.xdist_group(__name__)  # one worker makes the run that several tests look at

ROW_WITH_A_GAP = 7


@pytest.fixture(scope="module")
def fitted(in_new_folder):
    """Return a folder with points.npy, and the labels.npy and centers.npy that the command wrote for it."""
    points, _ = blobs(300, width=5, k=4)
    points[ROW_WITH_A_GAP, 2] = np.nan
    with in_new_folder():
        np.save("points.npy", points)
        run_command("points.npy", "-k4", "--emit=labels", "-o", "labels.npy", "--save-table=centers.npy")
        return Path.cwd()


def expected_arrays(folder):
    """Return what each choice of --emit should give for the points and the centers in a folder."""
    points = np.load(folder / "points.npy")
    squares = squared_distances(points, np.load(folder / "centers.npy"))
    labels = squares.argmin(axis=1)
    labels[ROW_WITH_A_GAP] = -1
    return {
        "labels": labels,
        "distances": np.sqrt(squares.min(axis=1)),
        "members": points[np.nanargmin(squares, axis=0)],
    }


@shares_runs
def test_labels_are_saved_as_whole_numbers_in_the_order_of_the_rows(fitted):
    labels = np.load(fitted / "labels.npy")
    assert labels.dtype.kind == "i"
    assert labels.tolist() == expected_arrays(fitted)["labels"].tolist()


@shares_runs
@pytest.mark.parametrize("centers", ["--map=centers.npy", "-k4"])
@pytest.mark.parametrize("emit", ["labels", "distances", "members"])
def test_an_emitted_array_agrees_with_the_saved_centers(fitted, tmp_path, monkeypatch, emit, centers):
    monkeypatch.chdir(fitted)
    run_command("points.npy", centers, "--emit", emit, "-o", tmp_path / "out.npy")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected_arrays(fitted)[emit])


@pytest.fixture
def with_unfitted_rows():
    """Return a cosine model of rows of which only the first and the fifth take part in the fit."""
    rows = [
        (1, 0, 1),
        (0, 0, 1),  # no direction
        (0.1, 5, 0),  # no weight
        (9, 1, 0),  # no weight
        (0, 1, 1),
        (None, 1, 1),  # a gap
    ]
    x, y, w = map(list, zip(*rows, strict=True))
    return reduce_table({"x": x, "y": y, "w": w}, 2, weight="w", metric="cosine", emit="members")


def test_every_row_keeps_its_place_in_the_labels(with_unfitted_rows):
    assert with_unfitted_rows.labels.tolist() == [1, -1, 0, 1, 0, -1]


def test_members_are_numbered_among_all_the_rows(with_unfitted_rows):
    assert with_unfitted_rows.members.tolist() == [4, 0]


def test_distances_are_written_with_the_files_decimal_mark():
    model = reduce_table(b"x;n\n1,5;a\n# note\n2;b\n;c\n", 1, emit="distances")
    assert model.data == b"x;n;cluster;distance\n1,5;a;0;0,25\n# note\n2;b;0;0,25\n;c;;\n"


FIRST_PART = b"x,count\n1,a\n9,b\n"


def test_members_of_several_files_make_one_table():
    model = reduce_table([FIRST_PART, b"x,count\n2,c\n3,d\n"], 2, emit="members")
    assert model.data == b"x,count,cluster,count_2\n2,c,0,3\n9,b,1,1\n"
    assert model.members.tolist() == [2, 1]


def test_members_of_tables_with_other_columns_get_them_all():
    model = reduce_table([FIRST_PART, {"x": [2, 3], "more": ["e", "f"]}], 2, emit="members", format="jsonl")
    first_member = json.loads(model.data.splitlines()[0])
    assert first_member == {"x": 2, "count": None, "more": "e", "cluster": 0, "count_2": 3}
