"""The mixed metric: what it does with each column, and where it puts each row."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from segment_helpers import AMOUNTS, CATEGORIES, customers
from sklearn.metrics import adjusted_rand_score

from quantize import OptionError, QuantizeError, kmeans, reduce_table

WHOLE, SEGMENTS = customers()
WITH_GAPS, _ = customers(gaps=0.15)


def fit(source, k=3, **options):
    return reduce_table(source, k, metric="mixed", **options)


@pytest.fixture(scope="module")
def model():
    return fit(WITH_GAPS, emit="distances")


def squared_distances(frame, model):
    """Return (rows, k) by the definition in docs/segments.md, over the cells that each row has."""
    centers = pd.DataFrame(model.centers, columns=model.names)
    total = np.zeros((len(frame), len(centers)))
    for column in model.distance.encoding.columns:
        cells = frame[column.name]
        if column.name in AMOUNTS:
            scale = (lambda x, knee=column.knee: np.log1p(x / knee)) if column.knee else np.asarray
            offsets = scale(cells.to_numpy())[:, None] - scale(centers[column.name].to_numpy())
            total += np.nan_to_num(offsets / column.spread) ** 2
        else:
            for value in column.values:
                has_value = (cells.astype(str).str.lower() == value).to_numpy(float)
                offsets = has_value[:, None] - centers[f"{column.name}={value}"].to_numpy()
                total += offsets**2 * cells.notna().to_numpy()[:, None]
    return total


def test_planted_segments_are_found():
    assert adjusted_rand_score(SEGMENTS, fit(WHOLE).labels) > 0.98


def test_a_row_goes_to_the_center_that_is_nearest_in_its_cells(model):
    assert model.labels.tolist() == squared_distances(WITH_GAPS, model).argmin(axis=1).tolist()


def test_a_distance_is_taken_over_the_rows_cells(model):
    np.testing.assert_allclose(model.distances**2, squared_distances(WITH_GAPS, model).min(axis=1), atol=1e-4)


def test_counts_are_those_of_the_labels(model):
    assert model.counts.tolist() == np.bincount(model.labels).tolist()


def test_a_center_is_the_mean_of_the_cells_that_its_rows_have(model):
    ages = [center["age"] for center in model.printed_centers()]
    np.testing.assert_allclose(ages, WITH_GAPS.groupby(model.labels).age.mean(), atol=1e-3)


def test_a_center_has_its_rows_commonest_value(model):
    plans = [center["plan"] for center in model.printed_centers()]
    assert plans == WITH_GAPS.groupby(model.labels).plan.agg(lambda cells: cells.mode()[0]).tolist()


def test_the_table_has_the_inputs_columns(run):
    WITH_GAPS.to_csv("a.csv", index=False)
    table = pd.read_csv(io.BytesIO(run("a.csv", "-k3", "--metric=mixed").stdout))
    assert list(table) == ["cluster", *AMOUNTS, *CATEGORIES, "count", "shares", "distance", "error"]
    assert table.plan.tolist() == ["basic", "pro", "family"]
    np.testing.assert_allclose(table.spend, np.exp([3, 5, 7]), rtol=0.15)


def test_the_run_says_what_it_did_with_each_column(model):
    n_with_gaps = WITH_GAPS.isna().any(axis=1).sum()
    assert model.notices == [
        "put spend on a log scale, since a few values are very large",
        "standardized age",
        "compared plan, member as categories",
        "left out customer_id, note: identifiers or free text",
        f"placed {n_with_gaps} rows with empty cells by their other cells",
    ]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (np.resize(["2024-01-31", "2024-02-29"], 600), "dates"),
        (pd.to_datetime(np.resize(["2024-01-31", "2024-02-29"], 600)), "dates"),
        (np.resize([f"town {number}" for number in range(200)], 600), "too many different values"),
        (np.resize(["a", "b", None, None, None], 600), "mostly empty"),
        ("EU", "the same in every row"),
        (7, "the same in every row"),
    ],
)
def test_a_column_that_cannot_part_the_rows_is_left_out(cells, reason):
    assert f"left out extra: {reason}" in fit(WHOLE.assign(extra=cells)).notices


def test_a_column_that_is_named_takes_part_whatever_it_holds():
    assert fit(WHOLE, columns="age,note").input_names == ("age", "note")


def test_a_category_can_be_excluded():
    assert fit(WHOLE, exclude="plan").input_names == ("spend", "age", "member")


def test_numbers_that_are_codes_are_a_category():
    assert "zip=10115" in fit(WHOLE.assign(zip=np.resize([10115, 80331], 600))).names


def test_a_few_numbers_and_a_word_are_a_category():
    children = np.resize(["0", "1", "2", "3+"], 600)
    assert "children=3+" in fit(WHOLE.assign(children=children).to_csv(index=False).encode()).names


def test_a_ragged_row_among_words_is_named():
    with pytest.raises(QuantizeError, match="line 3"):
        fit(b"color,size\nred,S\nred\nblue,L\nblue,L\n", 2)


def test_none_is_a_value_of_a_category():
    assert "damage=None" in fit(WHOLE.assign(damage=np.resize(["None", "None", "Minor"], 600))).names


def test_the_rarest_of_many_values_are_pooled():
    towns = np.random.default_rng(0).geometric(0.05, 600).astype(str)
    assert "town=(other)" in fit(WHOLE.assign(town=np.char.add("t", towns))).names


def test_categories_alone_can_be_clustered(run):
    WHOLE[["plan"]].assign(initial=WHOLE.plan.str[0]).to_csv("a.csv", index=False, sep=";")
    labeled = pd.read_csv(io.BytesIO(run("a.csv", "-k3", "--metric=mixed", "--emit=labels").stdout), sep=";")
    assert adjusted_rand_score(labeled.plan, labeled.cluster) == 1


@pytest.mark.parametrize("factor", [1e-6, 1000, -1])
def test_the_unit_of_an_amount_changes_no_cluster(factor):
    in_other_units = WHOLE.assign(spend=WHOLE.spend * factor, age=WHOLE.age * factor)
    assert adjusted_rand_score(fit(WHOLE).labels, fit(in_other_units).labels) == 1


def test_a_slip_of_the_pen_gets_no_cluster_of_its_own():
    frame = WHOLE.copy()
    frame.loc[5, "age"] = 250_000
    assert adjusted_rand_score(SEGMENTS, fit(frame).labels) > 0.97


def test_a_rare_flag_gets_no_cluster_of_its_own():
    frame = WHOLE.assign(blocked=(np.arange(600) % 50 == 0).astype(int))
    model = fit(frame, 4)
    assert max(center["blocked"] for center in model.printed_centers()) < 0.1


def test_weights_count_as_repeats():
    weights = np.arange(600) % 3 + 1
    weighted = fit(WITH_GAPS.assign(w=weights), weight="w")
    repeated = fit(WITH_GAPS.loc[WITH_GAPS.index.repeat(weights)], columns=AMOUNTS + CATEGORIES)
    assert weighted.counts.tolist() == repeated.counts.tolist()
    np.testing.assert_allclose(weighted.centers, repeated.centers, rtol=1e-4)


def test_a_row_without_weight_is_labeled_by_its_cells():
    model = fit(WITH_GAPS.assign(w=np.arange(600) % 2), weight="w")
    assert model.labels.tolist() == squared_distances(WITH_GAPS, model).argmin(axis=1).tolist()


def test_a_row_with_no_cell_in_use_gets_no_label():
    frame = WHOLE.copy()
    frame.loc[3, AMOUNTS + CATEGORIES] = None
    model = fit(frame)
    assert np.flatnonzero(model.labels < 0).tolist() == [3]
    assert model.notices[-1] == "left out 1 row with no value in any column in use"


def test_a_member_is_a_row_without_gaps():
    members = fit(WITH_GAPS, emit="members").members
    assert WITH_GAPS.iloc[members].notna().all(axis=None)


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(lambda frame: frame.to_csv("a", index=False, sep=";", decimal=","), id="csv"),
        pytest.param(lambda frame: frame.to_json("a", orient="records", lines=True), id="jsonl"),
        pytest.param(lambda frame: frame.astype({"plan": "category"}).to_parquet("a"), id="parquet"),
        pytest.param(lambda frame: frame.to_excel("a", index=False, engine="xlsxwriter"), id="xlsx"),
    ],
)
def test_every_format_gives_the_same_labels(folder, model, write):
    write(WITH_GAPS)
    assert fit("a").labels.tolist() == model.labels.tolist()


def test_parts_with_their_columns_in_other_orders_are_one_table(model):
    parts = [WITH_GAPS[:200], WITH_GAPS[200:].iloc[:, ::-1]]
    assert fit(parts).labels.tolist() == model.labels.tolist()


def test_a_category_that_begins_late_takes_part(folder):
    frame, _ = customers(12_000)
    frame.loc[:5000, "plan"] = None
    frame.to_csv("a.csv", index=False)
    assert "plan" in fit("a.csv").input_names


def test_the_number_of_threads_changes_no_byte():
    frame, _ = customers(20_000, gaps=0.1)
    assert fit(frame, threads=1).data == fit(frame, threads=3).data


def test_a_locked_center_stays(folder):
    one = fit(WITH_GAPS, 1)
    assert fit(WITH_GAPS, 4, lock=one).centers[0].tolist() == one.centers[0].tolist()


@pytest.mark.parametrize(("columns", "words"), [("1-", "plan=basic"), ("spend,age", "spend")])
def test_the_plot_names_the_columns(run, columns, words):
    WITH_GAPS[AMOUNTS + CATEGORIES].to_csv("a.csv", index=False)
    run("a.csv", "-k3", "--metric=mixed", "--columns", columns, "--plot=p.svg")
    assert words in Path("p.svg").read_text()


def test_a_table_with_nothing_to_use_is_refused():
    with pytest.raises(QuantizeError, match=r"note \(identifiers or free text\)"):
        fit(WHOLE[["note"]])


def test_scale_none_is_refused():
    with pytest.raises(OptionError, match="scales the columns itself"):
        fit(WHOLE, scale="none")


def test_a_sparse_matrix_is_refused():
    with pytest.raises(OptionError, match="not for a sparse matrix"):
        fit(scipy.sparse.eye_array(5, format="csr"))


def test_kmeans_points_to_reduce_table():
    with pytest.raises(OptionError, match="reduce_table"):
        kmeans(np.eye(5), 2, metric="mixed")
