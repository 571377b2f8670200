"""Centroid tables of format version 2, as they are saved and then edited, and those of version 1."""

import csv
import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SAVED, rows

from quantize import QuantizeError, load_table, reduce_table
from quantize.table.saved import distance_text

FORMATS = ["csv", "tsv", "json", "jsonl", "parquet"]
CHANCE = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {"age": CHANCE.normal(40, 10, 300), "net pay": CHANCE.normal(5e4, 9e3, 300), "kids": CHANCE.integers(0, 4, 300)}
)


@pytest.fixture
def model(run):
    return reduce_table(PEOPLE, 5, scale="standard")


def save_rows(table, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(table)
    Path("edited.csv").write_text(text.getvalue())
    return "edited.csv"


def test_divisors_are_saved_under_their_columns_names(model):
    words = shlex.split(rows(model.data)[1][-2])
    stated = dict(word.split("=divide:") for word in words[1:])
    assert words[0] == "standard"
    assert {name: float(text) for name, text in stated.items()} == pytest.approx(PEOPLE.std(ddof=0).to_dict())


@pytest.mark.parametrize("order", [[0, 2, 1, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1, 0], [0, 4, 6, 3, 1, 2, 5]])
def test_columns_may_be_moved_in_a_spreadsheet(run, model, order):
    edited = save_rows([[row[place] for place in order] for row in rows(model.data)])
    labeled = run("--map", edited, "--emit", "labels", stdin=PEOPLE.to_csv(index=False).encode()).stdout
    assert [int(row[-1]) for row in rows(labeled)[1:]] == model.labels.tolist()


@pytest.mark.parametrize("form", ["jsonl", "parquet", "xlsx"])
def test_columns_may_be_moved_in_a_typed_format(model, form):
    frame = pd.read_csv(io.BytesIO(model.data)).iloc[:, [0, 3, 2, 1, 4, 5, 6]]
    if form == "jsonl":
        frame.to_json("moved.jsonl", orient="records", lines=True)
    else:
        getattr(frame, "to_excel" if form == "xlsx" else "to_parquet")(f"moved.{form}", index=False)
    table = load_table(f"moved.{form}")
    assert table.predict(PEOPLE).tolist() == model.labels.tolist()
    assert table.rms == pytest.approx(model.rms, rel=1e-5)


def test_a_column_may_be_removed_and_one_may_be_renamed(model):
    table = rows(model.data)
    assert load_table(save_rows([row[:1] + row[2:] for row in table])).distance.scales == model.distance.scales[1:]
    table[0][2] = "salary"
    assert load_table(save_rows(table)).distance == model.distance
    table[0][1] = "years"
    with pytest.raises(QuantizeError, match="no scale for years, salary"):
        load_table(save_rows(table))


def test_names_may_change_their_case(model):
    header, *body = rows(model.data)
    assert load_table(save_rows([[name.upper() for name in header], *body])).distance == model.distance


def test_a_transform_from_a_later_release_is_refused_by_name(model):
    Path("later.csv").write_bytes(model.data.replace(b"age=divide", b"age=log"))
    with pytest.raises(QuantizeError, match="does not know, 'log'; upgrade"):
        load_table("later.csv")


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_tells_when_new_rows_lie_far_from_the_fitted_ones(run, form, scale):
    fitted = reduce_table(PEOPLE, 5, scale=scale, save_table=f"model.{form}")
    assert load_table(f"model.{form}").rms == pytest.approx(fitted.rms, rel=1e-5)
    assert reduce_table(PEOPLE[::2], map=f"model.{form}").notices == []
    assert "times as far" in run("--map", f"model.{form}", stdin=(PEOPLE * 10).to_csv(index=False).encode()).err


def test_the_error_survives_a_spreadsheet_with_decimal_commas(model):
    table = [[cell if "divide" in cell else cell.replace(".", ",") for cell in row] for row in rows(model.data)]
    assert load_table(save_rows(table, ";")).rms == pytest.approx(model.rms, rel=1e-5)


@pytest.mark.parametrize("options", [{}, {"weight": "count"}])
def test_the_error_is_no_coordinate_when_a_table_is_reduced_again(model, options):
    assert reduce_table(model.data, 2, **options).names == model.names


def test_a_version_1_coordinate_called_error_stays_one(run):
    Path("old.csv").write_text("cluster,x,error,count\n0,1,5,10\n1,2,50,20\n")
    table = load_table("old.csv")
    assert (table.names, table.centers.tolist()) == (("x", "error"), [[1, 5], [2, 50]])
    assert reduce_table("old.csv", 1).names == ("x", "error")


@pytest.mark.parametrize("form", FORMATS)
def test_tables_saved_by_version_2_open(form):
    table, old = load_table(SAVED / f"centroids-2.{form}"), load_table(SAVED / "centroids-scaled.json")
    assert (table.names, table.distance, table.centers.tolist()) == (old.names, old.distance, old.centers.tolist())
    assert table.rms == pytest.approx(old.rms, rel=1e-5)


@pytest.mark.parametrize("form", ["tsv", "jsonl", "parquet"])
def test_version_1_opens_from_its_other_formats(form):
    table, old = load_table(SAVED / f"centroids-scaled.{form}"), load_table(SAVED / "centroids-scaled.json")
    assert (table.names, table.distance, table.centers.tolist()) == (old.names, old.distance, old.centers.tolist())


@pytest.mark.parametrize("seed", range(200))
def test_any_distance_is_read_or_refused_in_one_line(seed):
    chance = np.random.default_rng(seed)
    text = list("cosine standard a=divide:1.5 'b c'=divide:2e-05")
    for _ in range(chance.integers(1, 4)):
        at = chance.integers(len(text))
        text[at : at + chance.integers(3)] = chance.choice(list("'\"\\=: \n-0e#"), chance.integers(3))
    try:
        scales = distance_text.parse("".join(text), ["b c", "a"]).scales
    except QuantizeError as error:
        assert "\n" not in str(error)
        return
    assert len(scales) == 2 and min(scales) > 0
