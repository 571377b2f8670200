"""What sets each cluster apart, in a report, a workbook and a notebook."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, read_report
from segment_helpers import customers

from quantize import QuantizeError, reduce_table

FRAME, SEGMENTS = customers(gaps=0.05)
FRAME["complaints"] = np.where(SEGMENTS == 2, 5, 0) + np.arange(600) % 2
FRAME["w"] = np.arange(600) % 3 + 1
OPTIONS = {"columns": "spend,age", "metric": "mixed"}
ARGUMENTS = ["a.csv", "-k3", "--columns=spend,age", "--metric=mixed"]


@pytest.fixture(scope="module")
def model():
    return reduce_table(FRAME, 3, **OPTIONS)


@pytest.fixture
def table_file(folder):
    FRAME.to_csv("a.csv", index=False)


def figures(segments, column, key):
    return [segment["columns"][column][key] for segment in segments]


def by_cluster(model):
    return FRAME[model.labels >= 0].groupby(model.labels[model.labels >= 0])


def read_sheets(path):
    return pd.read_excel(path, sheet_name=None, engine="openpyxl")


@pytest.mark.parametrize("column", ["spend", "complaints"])
def test_a_mean_is_that_of_the_clusters_rows(model, column):
    assert figures(model.segments, column, "mean") == pytest.approx(by_cluster(model)[column].mean().tolist())


def test_a_category_has_its_commonest_values_share(model):
    expected = by_cluster(model).plan.agg(lambda cells: cells.value_counts(normalize=True).max())
    assert figures(model.segments, "plan", "share") == pytest.approx(expected.tolist())


def test_a_deviation_is_in_standard_deviations(model):
    cells = FRAME.complaints[model.labels >= 0]
    expected = (by_cluster(model).complaints.mean() - cells.mean()) / cells.std(ddof=0)
    assert figures(model.segments, "complaints", "deviation") == pytest.approx(expected.tolist())


def test_a_mean_is_weighted():
    model = reduce_table(FRAME, 3, weight="w", **OPTIONS)
    expected = by_cluster(model).apply(lambda rows: np.average(rows.complaints, weights=rows.w))
    assert figures(model.segments, "complaints", "mean") == pytest.approx(expected.tolist())


def test_many_pieces_add_up():
    parts = reduce_table([FRAME[:100], FRAME[100:]], 3, **OPTIONS).segments
    whole = reduce_table(FRAME, 3, **OPTIONS).segments
    assert figures(parts, "plan", "share") == pytest.approx(figures(whole, "plan", "share"))
    assert figures(parts, "age", "deviation") == pytest.approx(figures(whole, "age", "deviation"))


def test_identifiers_and_free_text_are_not_described(model):
    assert list(model.segments[0]["columns"]) == ["spend", "age", "plan", "member", "complaints", "w"]


def test_a_column_that_was_not_clustered_can_set_a_cluster_apart(model):
    assert "high complaints (5.4" in model.segments[2]["traits"]


def test_a_bad_cell_in_a_column_that_was_not_clustered_is_a_gap():
    model = reduce_table(b"x,fee\n1,$10\n1,$20\n1,ask\n9,$5\n", 2, columns="x")
    assert figures(model.segments, "fee", "mean") == [15, 5]


def test_the_report_has_the_description_at_the_chosen_k(run, table_file):
    run("a.csv", "-k2-4", "--columns=spend,age", "--report=r.jsonl")
    records = read_report("r.jsonl")
    assert [record["chosen"] for record in records] == ["segments" in record for record in records]


def test_a_report_changes_no_row_from_a_pipe(run, table_file, model):
    model.save("t.csv")
    piped = run("--map=t.csv", "--emit=labels", "--report=r.jsonl", stdin=Path("a.csv").read_bytes())
    assert piped.stdout == run("a.csv", "--map=t.csv", "--emit=labels").stdout
    assert figures(read_report("r.jsonl")[0]["segments"], "age", "mean") == figures(model.segments, "age", "mean")


@pytest.mark.parametrize("emit", ["table", "labels", "members"])
def test_a_workbook_has_the_description_on_its_second_sheet(run, table_file, model, emit):
    run(*ARGUMENTS, "--emit", emit, "-o", "out.xlsx")
    _, (name, sheet) = read_sheets("out.xlsx").items()
    assert name == "segments"
    assert sheet.cluster.tolist() == [0, 1, 2, "all"]
    assert sheet.complaints[:3].tolist() == pytest.approx(figures(model.segments, "complaints", "mean"))
    assert sheet.plan[:3].tolist() == ["basic", "pro", "family"]


def test_the_library_saves_the_sheet_too(folder):
    reduce_table(FRAME, 3, columns="age").save("t.xlsx")
    assert "complaints" in read_sheets("t.xlsx")["segments"]


def test_embeddings_are_not_described(run):
    vectors, _ = blobs(90, width=40, k=3)
    pd.DataFrame({"embedding": list(vectors), "year": np.arange(90) % 5}).to_parquet("a.parquet")
    run("a.parquet", "-k3", "--report=r.jsonl", "-o", "t.xlsx")
    assert "segments" not in read_report("r.jsonl")[0]
    assert len(read_sheets("t.xlsx")) == 1


def test_the_many_questions_of_a_survey_are_described():
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (50, 40))).add_prefix("q")
    assert len(reduce_table(answers, 2).segments[0]["columns"]) == 40


def test_a_notebook_shows_the_table_and_the_notices(model):
    page = model._repr_html_()
    assert all(text in page for text in ["<th>complaints</th>", model.segments[0]["traits"], *model.notices])


def test_a_notebook_shows_users_text_as_text():
    page = reduce_table({"<b>": [1, 2, 8, 9], "kind": ["<i>", "<i>", "&", "&"]}, 2, metric="mixed")._repr_html_()
    assert "<b>" not in page
    assert "&lt;i&gt;" in page


def test_a_model_whose_file_is_gone_still_shows_its_sizes(table_file):
    model = reduce_table("a.csv", 3, columns="age")
    Path("a.csv").unlink()
    assert f"<td>{model.counts[0]:.0f}</td>" in model._repr_html_()
    with pytest.raises(QuantizeError):
        _ = model.segments


def test_a_pickled_model_has_the_description_but_not_the_rows():
    model = reduce_table(FRAME, 3, columns="age")
    pickled = pickle.dumps(model)
    assert b"called about" not in pickled
    assert pickle.loads(pickled).segments == model.segments
