"""Applying a saved centroid table to rows."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from helpers import FOUR, FOUR_TABLE, SAVED, numbers, rows, save_csv

import quantize

VALUES = np.random.default_rng(0).integers(0, 6, (3000, 3)) * [1, 0.1, 1000]  # full of ties, and of zero rows

DISTANCES = {
    "plain": {},
    "scaled": {"scale": "standard"},
    "cosine": {"metric": "cosine"},
    "scaled cosine": {"scale": "standard", "metric": "cosine"},
}


class SavedFit(NamedTuple):
    """A fit to VALUES, whose columns are called a, b and c."""

    rows_path: Path
    table_path: Path
    labels: list[int]


def written_labels(data):
    """Return the last column of labeled CSV, with -1 for an empty cell."""
    header, *body = rows(data)
    assert header[-1] == "cluster"
    return [int(row[-1] or -1) for row in body]


@pytest.fixture(scope="module", params=["csv", "json"])
def table_format(request):
    return request.param


@pytest.fixture(scope="module", params=DISTANCES)
def fit(request, table_format, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    rows_path = folder / "train.csv"
    table_path = folder / f"model.{table_format}"
    save_csv(rows_path, VALUES, "a,b,c")
    model = quantize.reduce_table(rows_path, 9, emit="labels", save_table=table_path, **DISTANCES[request.param])
    return SavedFit(rows_path, table_path, written_labels(model.data))


def test_a_saved_table_labels_rearranged_columns_exactly_as_the_fit_did(run, fit):
    a, b, c = VALUES.T
    save_csv("new.csv", np.column_stack([c, a + 7, a, b]), "c,other,a,b")
    done = run("--map", fit.table_path, "--emit", "labels", stdin=Path("new.csv").read_bytes())
    assert written_labels(done.stdout) == fit.labels


def test_a_loaded_table_predicts_exactly_as_the_fit_did(fit):
    assert quantize.load_table(fit.table_path).predict(VALUES).tolist() == fit.labels


def test_a_saved_table_counts_the_rows_as_the_fit_labeled_them(run, fit):
    _, counts = numbers(run(fit.rows_path, "--map", fit.table_path).stdout)
    assert counts.tolist() == np.bincount([label for label in fit.labels if label >= 0]).tolist()


@pytest.mark.parametrize(("name", "labels"), [("plain", [0, 1, 0]), ("scaled", [0, 1, 1]), ("cosine", [0, 1, 1])])
def test_tables_saved_by_version_1_open(name, labels, table_format):
    table = quantize.load_table(SAVED / f"centroids-{name}.{table_format}")
    assert table.names == ("height", "=cost")
    assert table.predict([[1, 100], [9, 300], [9, 150]]).tolist() == labels


EDITED_TABLE = "cluster;y;x;count\nfar;11,0;10;\n7;1;0;\nunused;99;99;\n"


def test_an_edited_table_labels_rows_with_its_own_names(run):
    Path("model.csv").write_text(EDITED_TABLE)
    done = run("--map", "model.csv", "--emit", "labels", stdin=FOUR.encode())
    assert [row[2] for row in rows(done.stdout)] == ["cluster", "7", "7", "far", "far"]


def test_an_edited_table_keeps_its_order(run):
    Path("model.csv").write_text(EDITED_TABLE)
    done = run("--map", "model.csv", stdin=FOUR.encode())
    assert done.stdout == b"cluster,y,x,count,error\nfar,11,10,2,2\n7,1,0,2,2\nunused,99,99,0,0\n"


def test_a_table_rearranged_in_a_spreadsheet_keeps_its_distance(run):
    lines = ["Distance,Count,Y,X,Cluster,note", "standard 100 1,2,0,0,0,a", "standard 100 1,2,10,10,1,b"]
    Path("model.csv").write_text("\n".join(lines) + "\n")
    done = run("--map", "model.csv", "--emit", "labels", stdin=b"x,y\n9,400\n1,400\n")
    assert done.stdout == b"x,y,cluster\n9,400,1\n1,400,0\n"


def test_a_missing_column_is_named(refused):
    Path("model.csv").write_bytes(FOUR_TABLE)
    assert "no column named y" in refused("--map", "model.csv", stdin=b"x,z\n1,2\n")


def test_columns_named_like_the_tables_own_read_back(run):
    data = b"count,distance\n1,2\n50,60\n"
    run("-k", 2, "--scale", "standard", "-o", "model.csv", stdin=data)
    done = run("--map", "model.csv", "--emit", "labels", stdin=data)
    assert done.stdout == b"count,distance,cluster\n1,2,0\n50,60,1\n"


def test_a_late_row_that_shows_the_labeled_ones_were_misread_is_an_error():
    early_rows = f"1.500;2;{'n' * 100}\n" * 30_000  # the dot seems to be the decimal mark
    data = f"x;y;note\n{early_rows}1.234,5;2;late\n".encode()
    with pytest.raises(quantize.QuantizeError, match="mixes ways of writing numbers"):
        quantize.reduce_table(data, map=quantize.reduce_table(FOUR.encode(), 2))
