"""Each row's label, by every way that it can be found."""

import io

import numpy as np
import pytest
from helpers import blobs, squared_distances

import quantize
from quantize.table import pipeline


def test_labels_give_every_line_back_unchanged(run):
    lines_and_additions = [
        (b"Title", b""),
        (b"name;x;y", b";cluster"),
        (b'"K\xf6ln;\n2";0,0; 0', b";0"),
        (b"b;0;2", b";0"),
        (b"", b""),
        (b"c;NA;1", b";"),
        (b"d;10;10", b";1"),
        (b"e;10;12", b";1"),
        (b"Total;20;25", b";"),
    ]
    done = run("-k", 2, "--emit", "labels", stdin=b"\r\n".join(line for line, _ in lines_and_additions))
    assert done.stdout == b"".join(line + added + b"\r\n" for line, added in lines_and_additions)


def test_bare_numbers_get_labels_without_a_header(run):
    assert run("-k", 2, "--emit", "labels", stdin=b"1\n2\n50\n").stdout == b"1,0\n2,0\n50,1\n"


def test_an_arrays_rows_get_labels_as_csv(run):
    np.save("points.npy", np.array([[0, 1.5], [np.nan, 1], [9, 9]]))
    done = run("points.npy", "-k", 2, "--emit", "labels")
    assert done.stdout == b"x1,x2,cluster\n0,1.5,0\n,1,\n9,9,1\n"


@pytest.fixture(scope="module")
def mixed_rows():
    """Columns x, y and w, with rows that lack a value, rows that are zero, and rows without weight."""
    points, _ = blobs(300, 2, 4)
    points[::11] = 0
    points[::13, 1] = np.nan
    return {"x": points[:, 0], "y": points[:, 1], "w": np.arange(300.0) % 3}


def nearest_directions(columns, centers):
    """Return each row's nearest center by cosine, or -1 if the row is zero or lacks a value."""
    points = np.column_stack([columns["x"], columns["y"]])
    lengths = np.linalg.norm(points, axis=1)
    has_direction = lengths > 0
    units = points[has_direction] / lengths[has_direction, None]
    labels = np.full(len(points), -1)
    labels[has_direction] = squared_distances(units, centers).argmin(axis=1)
    return labels.tolist()


@pytest.mark.parametrize("k", [4, "3-4"])
@pytest.mark.parametrize("emit", ["table", "labels", "distances", "members"])
def test_a_fit_labels_each_row_with_its_nearest_center(mixed_rows, emit, k):
    model = quantize.reduce_table(mixed_rows, k, metric="cosine", weight="w", emit=emit)
    assert model.labels.tolist() == nearest_directions(mixed_rows, model.centers)


def test_an_applied_table_labels_each_row_with_its_nearest_center(mixed_rows):
    centers = np.array([[1.0, 0], [0, 1], [-0.6, -0.8]])
    model = quantize.reduce_table(mixed_rows, map=centers, metric="cosine", weight="w")
    assert model.labels.tolist() == nearest_directions(mixed_rows, centers)


def test_kmeans_labels_each_row_with_its_nearest_center(mixed_rows):
    complete = {name: np.nan_to_num(column) for name, column in mixed_rows.items()}
    points = np.column_stack([complete["x"], complete["y"]])
    result = quantize.kmeans(points, 4, weights=complete["w"], metric="cosine")
    assert result.labels.tolist() == nearest_directions(complete, result.centers)


def test_kmeans_names_a_bad_number_in_a_row_without_weight():
    with pytest.raises(quantize.QuantizeError, match="row 2, column 1 is nan"):
        quantize.kmeans([[0, 0], [1, 1], [2, np.nan]], 2, weights=[1, 1, 0])


def test_an_array_of_labels_has_one_for_every_row(mixed_rows):
    model = quantize.reduce_table(mixed_rows, 4, metric="cosine", weight="w", emit="labels", format="npy")
    assert np.load(io.BytesIO(model.data)).tolist() == nearest_directions(mixed_rows, model.centers)


def test_a_file_that_grows_before_its_labels_are_written_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "in.csv"
    path.write_text("x,y\n0,0\n9,9\n")
    fit = pipeline.fit_model

    def fit_while_the_file_grows(*arguments, **keywords):
        path.write_text("x,y\n0,0\n9,9\n5,5\n")
        return fit(*arguments, **keywords)

    monkeypatch.setattr(pipeline, "fit_model", fit_while_the_file_grows)
    with pytest.raises(quantize.QuantizeError, match="changed while it was being read"):
        quantize.reduce_table(path, 2, emit="labels")
