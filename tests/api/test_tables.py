"""The library's functions for tables take any kind of source, and give models that label and save."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow
import pytest
from helpers import FOUR, FOUR_TABLE, POINTS

from quantize import QuantizeError, kmeans, load_table, reduce_table, save_table

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the fits that tests share

ROW_WITH_A_GAP = 5


# Kinds of source


@pytest.fixture(scope="module")
def frame():
    """Return the sample points with one cell missing, and with three more columns that are no coordinates."""
    frame = pd.read_csv(POINTS).assign(id=np.arange(8000), name="p", mixed=[1, "a", "b", "c"] * 2000)
    frame.loc[ROW_WITH_A_GAP, "x"] = np.nan
    return frame


@pytest.fixture(scope="module")
def from_csv(frame):
    """Return the model that `frame` gives as CSV."""
    return reduce_table(frame.to_csv(index=False).encode(), 5)


def without_mixed_types(frame):
    return frame.drop(columns="mixed")


FORMS = {
    "DataFrame": lambda frame: frame,
    "DataFrame of nullable types": pd.DataFrame.convert_dtypes,
    "Arrow table": lambda frame: pyarrow.table(without_mixed_types(frame)),
    "dict of lists": lambda frame: without_mixed_types(frame).to_dict("list"),
    "record array": lambda frame: without_mixed_types(frame).to_records(index=False),
}
every_form = pytest.mark.parametrize("convert", FORMS.values(), ids=FORMS)


def test_only_coordinates_are_clustered(from_csv):
    assert from_csv.names == ("x", "y")


def test_a_row_with_a_gap_is_left_out(from_csv):
    assert from_csv.labels[ROW_WITH_A_GAP] == -1
    assert from_csv.n_rows == 7999


@every_form
def test_a_table_gives_the_same_model_in_any_form(frame, from_csv, convert):
    model = reduce_table(convert(frame), 5)
    assert model.data == from_csv.data
    assert model.labels.tolist() == from_csv.labels.tolist()


@every_form
def test_predict_takes_a_table_in_any_form(frame, from_csv, convert):
    assert from_csv.predict(convert(frame)).tolist() == from_csv.labels.tolist()


def test_a_bare_array_gives_the_same_centers(frame, from_csv):
    np.testing.assert_array_equal(reduce_table(frame[["x", "y"]].to_numpy(), 5).centers, from_csv.centers)


def test_a_list_of_tables_is_joined_by_column_names(frame, from_csv):
    parts = [frame[:100], frame[100:][["y", "x"]]]
    assert reduce_table(parts, 5).labels.tolist() == from_csv.labels.tolist()


STRAY_WORD = pd.DataFrame({"x": ["1", "1,200.5", "n.d.", None], "y": [1, 2, 3, 4]})


def test_a_stray_word_among_numbers_is_refused_by_its_place():
    with pytest.raises(QuantizeError, match=r"row 3, column x: 'n\.d\.' is not a number"):
        reduce_table(STRAY_WORD, 1)


def test_a_stray_word_may_be_declared_missing():
    assert reduce_table(STRAY_WORD, 2, missing="n.d.", columns="x,y").centers.tolist() == [[1, 1], [1200.5, 2]]


# Predicting


class Fitted(NamedTuple):
    """Something that has `predict`, and the labels that its fit gave to `points`."""

    model: Any
    labels: list[int]


@pytest.fixture(scope="module")
def points():
    return pd.read_csv(POINTS)


@pytest.fixture(scope="module", params=["kmeans", "reduce_table", "load_table"])
def fitted(request, points, tmp_path_factory):
    """Return a fit of `points`, as each of the library's functions gives it."""
    fit = reduce_table if request.param == "reduce_table" else kmeans
    result = fit(points, 5)
    labels = result.labels.tolist()
    if request.param != "load_table":
        return Fitted(result, labels)
    path = tmp_path_factory.mktemp("model") / "saved.csv"
    save_table(result, path)
    return Fitted(load_table(path), labels)


def test_predict_matches_a_dataframes_columns_by_name(points, fitted):
    shuffled = points.assign(other=1.0)[["other", "y", "x"]]
    assert fitted.model.predict(shuffled).tolist() == fitted.labels


def test_predict_matches_an_arrays_columns_by_order(points, fitted):
    assert fitted.model.predict(points.to_numpy()).tolist() == fitted.labels


def test_predict_refuses_a_dataframe_that_lacks_a_column(points, fitted):
    with pytest.raises(QuantizeError, match="no column named y"):
        fitted.model.predict(points.rename(columns={"y": "z"}))


def test_reduce_table_gives_the_centers_of_kmeans_sorted(points):
    assert reduce_table(points, 5).centers.tolist() == sorted(kmeans(points, 5).centers.tolist())


# Saving


def test_a_model_saves_its_table(folder):
    reduce_table(FOUR.encode(), 2).save(folder / "table.csv")
    assert Path("table.csv").read_bytes() == FOUR_TABLE


def test_a_model_saves_its_table_in_the_format_of_the_path(folder):
    reduce_table(FOUR.encode(), 2).save(folder / "table.tsv")
    assert Path("table.tsv").read_bytes() == FOUR_TABLE.replace(b",", b"\t")


def test_a_model_saves_its_labeled_rows_in_the_format_of_the_path(folder):
    reduce_table(FOUR.encode(), 2, emit="labels").save(folder / "rows.tsv")
    assert Path("rows.tsv").read_text().startswith("x\ty\tcluster\n0\t0\t0\n")
