"""Centroid tables as they are saved, edited in a spreadsheet, and opened again."""

import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SAVED, rows
from table_read_helpers import csv_file

from quantize import QuantizeError, load_table, reduce_table

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.xdist_group(__name__)]  # one worker makes the shared fits

FORMATS = ["csv", "tsv", "json", "jsonl", "parquet"]


def random_people():
    """Return a table whose columns have very different scales, and one of whose names has a space."""
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": generator.normal(40, 10, 300),
            "net pay": generator.normal(5e4, 9e3, 300),
            "kids": generator.integers(0, 4, 300),
        }
    )


PEOPLE = random_people()


@pytest.fixture(scope="module")
def model():
    return reduce_table(PEOPLE, 5, scale="standard")


@pytest.fixture
def sheet(model):
    """Return the model's saved table with every cell as text, ready to be edited."""
    return pd.read_csv(io.BytesIO(model.data), dtype=str, keep_default_na=False)


def saved(sheet, delimiter=","):
    """Save an edited table as a spreadsheet would, and return its path."""
    sheet.to_csv("edited.csv", sep=delimiter, index=False, lineterminator="\r\n")
    return "edited.csv"


# Saving


def test_divisors_are_saved_under_their_columns_names(sheet):
    first_word, *transforms = shlex.split(sheet["distance"][0])
    assert first_word == "standard"
    stated = dict(transform.split("=divide:") for transform in transforms)
    divisors = {name: float(text) for name, text in stated.items()}
    assert divisors == pytest.approx(PEOPLE.std(ddof=0).to_dict())


@pytest.mark.parametrize("options", [{}, {"weight": "count"}], ids=["unweighted", "weighted"])
def test_the_error_is_no_coordinate_when_a_table_is_reduced_again(model, options):
    assert reduce_table(model.data, 2, **options).names == model.names


@pytest.fixture(
    scope="module",
    params=[(form, scale) for form in FORMATS for scale in ("none", "standard")],
    ids="-".join,
)
def saved_fit(request, tmp_path_factory):
    """Return a model, and the path where it was saved in one format."""
    form, scale = request.param
    path = tmp_path_factory.mktemp("model") / f"model.{form}"
    return reduce_table(PEOPLE, 5, scale=scale, save_table=path), path


def test_every_format_keeps_the_fits_error(saved_fit):
    fitted, path = saved_fit
    assert load_table(path).rms == pytest.approx(fitted.rms, rel=1e-5)


def test_new_rows_like_the_fitted_ones_get_no_notice(saved_fit):
    _, path = saved_fit
    assert reduce_table(PEOPLE[::2], map=path).notices == []


def test_new_rows_far_from_the_fitted_ones_get_a_notice(run, saved_fit):
    _, path = saved_fit
    assert "times as far" in run("--map", path, stdin=csv_file(PEOPLE * 10)).err


# Editing


@pytest.mark.parametrize(
    "order",
    [
        ["cluster", "net pay", "age", "kids", "count", "distance", "error"],
        ["error", "distance", "count", "kids", "net pay", "age", "cluster"],
        ["cluster", "count", "error", "kids", "age", "net pay", "distance"],
    ],
    ids=["two swapped", "reversed", "mixed"],
)
def test_columns_may_be_moved_in_csv(run, model, sheet, order):
    done = run("--map", saved(sheet[order]), "--emit", "labels", stdin=csv_file(PEOPLE))
    _, *labeled_rows = rows(done.stdout)
    assert [int(row[-1]) for row in labeled_rows] == model.labels.tolist()


TYPED_WRITERS = {
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.mark.parametrize("form", TYPED_WRITERS)
def test_columns_may_be_moved_in_a_typed_format(model, form):
    order = ["cluster", "kids", "net pay", "age", "count", "distance", "error"]
    path = f"moved.{form}"
    TYPED_WRITERS[form](pd.read_csv(io.BytesIO(model.data))[order], path)
    table = load_table(path)
    assert table.predict(PEOPLE).tolist() == model.labels.tolist()
    assert table.rms == pytest.approx(model.rms, rel=1e-5)


def test_a_column_may_be_removed(model, sheet):
    assert load_table(saved(sheet.drop(columns="age"))).distance.scales == model.distance.scales[1:]


def test_one_column_may_be_renamed(model, sheet):
    assert load_table(saved(sheet.rename(columns={"net pay": "salary"}))).distance == model.distance


def test_two_renamed_columns_are_refused(sheet):
    path = saved(sheet.rename(columns={"age": "years", "net pay": "salary"}))
    with pytest.raises(QuantizeError, match="no scale for years, salary"):
        load_table(path)


def test_names_may_change_their_case(model, sheet):
    assert load_table(saved(sheet.rename(columns=str.upper))).distance == model.distance


def test_the_error_survives_decimal_commas(model, sheet):
    for name in sheet.columns.drop("distance"):  # a spreadsheet leaves text alone
        sheet[name] = sheet[name].str.replace(".", ",")
    assert load_table(saved(sheet, delimiter=";")).rms == pytest.approx(model.rms, rel=1e-5)


# Other versions of the format


def test_a_transform_from_a_later_release_is_refused_by_name(model):
    Path("later.csv").write_bytes(model.data.replace(b"age=divide", b"age=log"))
    with pytest.raises(QuantizeError, match="does not know, 'log'; upgrade"):
        load_table("later.csv")


@pytest.fixture
def coordinate_called_error():
    """Return the path of a table in version 1, which had no column for the fit's error."""
    path = Path("old.csv")
    path.write_text("cluster,x,error,count\n0,1,5,10\n1,2,50,20\n")
    return path


def test_a_version_1_coordinate_called_error_is_loaded(coordinate_called_error):
    table = load_table(coordinate_called_error)
    assert table.names == ("x", "error")
    assert table.centers.tolist() == [[1, 5], [2, 50]]


def test_a_version_1_coordinate_called_error_is_reduced_again(coordinate_called_error):
    assert reduce_table(coordinate_called_error, 1).names == ("x", "error")


@pytest.fixture(scope="module")
def version_1_json():
    """Return the table that centroids-2.* and centroids-scaled.* all hold."""
    return load_table(SAVED / "centroids-scaled.json")


def assert_same_centroids(table, expected):
    assert table.names == expected.names
    assert table.distance == expected.distance
    assert table.centers.tolist() == expected.centers.tolist()


@pytest.mark.parametrize("form", FORMATS)
def test_a_table_saved_in_version_2_opens(version_1_json, form):
    table = load_table(SAVED / f"centroids-2.{form}")
    assert_same_centroids(table, version_1_json)
    assert table.rms == pytest.approx(version_1_json.rms, rel=1e-5)


@pytest.mark.parametrize("form", ["tsv", "jsonl", "parquet"])
def test_a_table_saved_in_version_1_opens(version_1_json, form):
    assert_same_centroids(load_table(SAVED / f"centroids-scaled.{form}"), version_1_json)
