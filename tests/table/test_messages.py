"""What the command says about a table's run."""

from pathlib import Path

import numpy as np
import pytest

from quantize import load_table, reduce_table

PEOPLE = "age,spend\n20,1\n22,2\n60,50\n62,52\n"


@pytest.fixture(autouse=True)
def people(folder):
    Path("a.csv").write_text(PEOPLE)


def test_a_log_gets_what_sets_each_cluster_apart_unless_quiet(run):
    assert "high age (61)" in run("a.csv", "-k2").err
    assert run("a.csv", "-k2", "-q").err == ""


def test_the_summary_says_when_a_file_gets_centers(run):
    assert "2 clusters; the output holds the centers\n" in run("a.csv", "-k2", "-o", "model.csv").err
    assert "--emit labels" in run("a.csv", "--map=model.csv", "-o", "b.csv").err
    assert "centers" not in run("a.csv", "--map=model.csv", "--emit=labels", "-o", "c.csv").err


def test_many_unnamed_columns_are_only_counted(run):
    np.save("a.npy", np.eye(40))
    assert "40 rows of 40 columns ->" in run("a.npy", "-k1").err


@pytest.mark.parametrize("name", ["b.csv", "b.parquet", "b.xlsx", "b.jsonl"])
@pytest.mark.parametrize(("emit", "last_row"), [("labels", "30,\n"), ("distances", "")])
def test_labeled_rows_are_refused_as_centers(run, name, emit, last_row):
    reduce_table((PEOPLE + last_row).encode(), 2, emit=emit, format=name[2:]).save(name)
    said = run("a.csv", "--map", name, status=1).err
    assert "holds labeled rows, not centers" in said
    assert "--save-table" in said


def test_centers_may_have_their_names_last():
    Path("b.csv").write_text("age,spend,cluster\n20,1,young\n60,50,old\n")
    assert list(load_table("b.csv").clusters) == ["young", "old"]


@pytest.mark.parametrize("centers", [{"k": 2}, {"map": [[0], [9]]}])
def test_a_row_that_outweighs_an_equal_share_gets_a_notice(centers):
    def notices(weights):
        table = {"x": [0, 1, 8, 9], "w": weights}
        return reduce_table(table, columns="x", weight="w", sizes="equal", **centers).notices

    assert "one row weighs 70 and an equal share is 50" in notices([70, 10, 10, 10])[0]
    assert notices([30, 10, 10, 10]) == []


def test_a_weight_of_zero_gets_a_label_and_an_empty_one_does_not():
    model = reduce_table(b"x,w\n0,1\n1,0\n8,\n9,1\n", 2, weight="w", sizes="equal")
    assert model.labels.tolist() == [0, 0, -1, 1]


@pytest.mark.parametrize("options", [["-k1"], ["--map=a.csv"]])
def test_a_gap_in_a_total_is_not_blamed_for_lost_rows(run, options):
    Path("b.csv").write_text("name,age,spend\na,20,10\nb,30,20\nc,40,\nd,50,40\nTotal,,70\n")
    assert "left out 1 row with a missing value in spend\n" in run("b.csv", *options).err
