"""A saved table of the mixed metric labels raw rows as its fit did."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SAVED
from segment_helpers import customers

from quantize import QuantizeError, load_table, reduce_table, save_table

FORMATS = ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"]
FITTED, _ = customers(gaps=0.1)
NEXT_MONTH, _ = customers(200, seed=1, gaps=0.1)
AWKWARD_VALUES = ["=1+1", "a,b:c", "*", "50%", 'it\'s "so"', "two\nlines", "007", "Köln", "\x1b[2J"]


@pytest.fixture(scope="module")
def model():
    return reduce_table(FITTED, 3, metric="mixed")


def edited(model, edit):
    """Return the path of the model's table after a change to its cells, which are all text."""
    edit(pd.read_csv(io.BytesIO(model.data), dtype=str)).to_csv("edited.csv", index=False)
    return "edited.csv"


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_keeps_awkward_values_and_names(folder, form):
    frame = FITTED.assign(**{"a=b 'c'": np.resize(AWKWARD_VALUES, 600), "shares": FITTED.age, "count": FITTED.plan})
    model = reduce_table(frame, 12, metric="mixed")
    model.save(f"t.{form}")
    loaded = load_table(f"t.{form}")
    assert loaded.distance == model.distance
    assert loaded.centers.tolist() == model.centers.tolist()


def test_the_command_labels_the_fitted_file_as_the_fit_did(run):
    FITTED.to_csv("a.csv", index=False)
    fitted = run("a.csv", "-k3", "--metric=mixed", "--emit=labels", "--save-table=t.csv")
    assert run("a.csv", "--map=t.csv", "--emit=labels").stdout == fitted.stdout


def test_a_pipe_with_its_columns_in_another_order_is_labeled(run, model):
    model.save("t.csv")
    done = run("--map=t.csv", "--emit=labels", stdin=NEXT_MONTH.iloc[:, ::-1].to_csv(index=False).encode())
    assert pd.read_csv(io.BytesIO(done.stdout)).cluster.tolist() == model.predict(NEXT_MONTH).tolist()


def test_an_unseen_value_is_a_gap(model):
    unseen = reduce_table(NEXT_MONTH.assign(plan="student"), map=model)
    assert unseen.labels.tolist() == model.predict(NEXT_MONTH.assign(plan=None)).tolist()
    assert "treated 200 cells of plan as empty, since the saved table has no such value" in unseen.notices


def test_a_value_matches_in_any_case(model):
    shouted = reduce_table(NEXT_MONTH.assign(plan=NEXT_MONTH.plan.str.upper() + " "), map=model)
    assert shouted.errors.tolist() == reduce_table(NEXT_MONTH, map=model).errors.tolist()


def test_one_record_is_labeled_by_a_single_cell(model):
    (label,) = model.predict({"spend": None, "age": None, "plan": "pro", "member": None})
    assert model.printed_centers()[label]["plan"] == "pro"


@pytest.mark.parametrize("name", ["age", "plan"])
def test_a_file_without_one_of_the_columns_is_refused(model, name):
    with pytest.raises(QuantizeError, match=f"no column named {name}"):
        model.predict(NEXT_MONTH.drop(columns=name))


def test_a_column_can_be_removed(folder, model):
    path = edited(model, lambda sheet: sheet.drop(columns="plan"))
    assert load_table(path).input_names == ("spend", "age", "member")


def test_a_category_can_be_renamed(folder, model):
    table = load_table(edited(model, lambda sheet: sheet.rename(columns={"plan": "tariff"})))
    assert table.predict(NEXT_MONTH.rename(columns={"plan": "tariff"})).tolist() == model.predict(NEXT_MONTH).tolist()


def test_a_note_can_be_added(folder, model):
    assert load_table(edited(model, lambda sheet: sheet.assign(owner="Ann"))).names == model.names


def test_an_edited_value_takes_all_of_its_share(folder, model):
    table = load_table(edited(model, lambda sheet: sheet.assign(plan=["family", *sheet.plan[1:]])))
    assert table.centers[0, table.names.index("plan=family")] == 1
    assert table.centers[1:].tolist() == model.centers[1:].tolist()


@pytest.mark.parametrize(
    ("column", "old", "new", "message"),
    [
        ("distance", "=log:", "=log:x", "damaged transform for spend"),
        ("distance", "=log:", "=rank:", "upgrade it"),
        ("shares", "basic:", "basic:2", "damaged shares for plan"),
        ("age", "4", "x", "age is not a number"),
    ],
)
def test_damage_is_named(folder, model, column, old, new, message):
    path = edited(model, lambda sheet: sheet.assign(**{column: sheet[column].str.replace(old, new)}))
    with pytest.raises(QuantizeError, match=message):
        load_table(path)


def test_a_row_that_was_cut_short_is_refused(folder, model):
    Path("t.csv").write_bytes(model.data + b"3,10,20\n")
    with pytest.raises(QuantizeError, match="fewer cells"):
        load_table("t.csv")


def test_save_table_renames_the_inputs_columns(folder, model):
    save_table(model, "t.csv", columns=list("abcd"))
    assert load_table("t.csv").input_names == tuple("abcd")


def test_only_a_mixed_table_is_of_version_3(model):
    mixed = reduce_table(FITTED, map=model, format="json")
    plain = reduce_table(FITTED, 3, format="json")
    assert [json.loads(table.data)["version"] for table in (mixed, plain)] == [3, 2]


def test_an_array_is_refused(refused):
    FITTED.to_csv("a.csv", index=False)
    assert "cannot record" in refused("a.csv", "-k3", "--metric=mixed", "-o", "t.npy", status=2)


@pytest.mark.parametrize("form", FORMATS)
def test_a_table_of_version_3_opens_whole(form):
    table = load_table(SAVED / f"mixed-3.{form}")
    rows = {"spend": [12, 900, None], "age": [None, 44, None], "plan": ["new", None, "pro"], "member": [None] * 3}
    assert table.predict(rows).tolist() == [0, 2, 1]
    assert table.counts.sum() == 600
