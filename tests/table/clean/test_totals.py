"""Rows that say that they are totals or means, and are."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import read_rows, rows
from table_read_helpers import FORMS, csv_file

from quantize import reduce_table
from quantize.table.read.total_words import GREATEST, MEAN, SUM, claims_of_cells

MEASURES = ["units", "sales"]


def shops(seed, count):
    random = np.random.default_rng(seed)
    names = [f"shop {index}" for index in range(count)]
    return pd.DataFrame(
        {"shop": names, "units": random.integers(1, 90, count), "sales": random.lognormal(5, 1, count).round(2)}
    )


def summary(label, group, how="sum"):
    return pd.DataFrame([{"shop": label, **group[MEASURES].agg(how).round(2)}])


def grouped(data, size, summaries, *, on_top=False):
    """Return the rows in groups, each with the rows that `summaries` gives for it."""
    parts = []
    for start in range(0, len(data), size):
        group = data[start : start + size]
        parts += [*summaries(group), group] if on_top else [group, *summaries(group)]
    return pd.concat(parts)


def subtotal(group):
    return [summary("Subtotal", group)]


REPORTS = {
    "subtotals": lambda data: grouped(data, 4, subtotal),
    "subtotals on top": lambda data: grouped(data, 4, subtotal, on_top=True),
    "with a grand total": lambda data: pd.concat([grouped(data, 4, subtotal), summary("Grand Total", data)]),
    "a grand total first": lambda data: pd.concat([summary("Total", data), grouped(data, 4, subtotal)]),
    "two levels": lambda data: pd.concat(
        part for half in (data[:12], data[12:]) for part in (grouped(half, 3, subtotal), summary("North total", half))
    ),
    "means of groups": lambda data: grouped(data, 5, lambda group: [summary("Mean", group, "mean")]),
    "both in each group": lambda data: grouped(
        data, 6, lambda group: [summary("Total", group), summary("Average", group, "mean")]
    ),
    "an average, then a total": lambda data: pd.concat(
        [data, summary("Average", data, "mean"), summary("Total", data)]
    ),
    "a mean among the rows": lambda data: pd.concat([data[:9], summary("Average", data, "mean"), data[9:]]),
    "a whole mean": lambda data: pd.concat([data, summary("Average", data, "mean").round()]),
    "groups of one": lambda data: grouped(data, 1, subtotal),
    "other figures too": lambda data: pd.concat(
        [data, *(summary(how.title(), data, how) for how in ["min", "max", "mean", "median", "std"])]
    ),
    "sorted among the rows": lambda data: pd.concat([data[:9], summary("TOTAL", data), data[9:]]),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("report", REPORTS)
def test_totals_are_no_data_wherever_they_stand(report, seed):
    data = shops(seed, 25)
    assert read_rows(csv_file(REPORTS[report](data)))[1] == data[MEASURES].to_numpy().tolist()


@pytest.mark.parametrize("form", FORMS)
def test_subtotals_are_found_in_every_format(form):
    data = shops(0, 150)
    report = REPORTS["with a grand total"](data).reset_index(drop=True)
    assert read_rows(FORMS[form](report))[1] == data[MEASURES].to_numpy().tolist()


def test_a_firm_called_total_stays_among_subtotals():
    data = shops(1, 12)
    data.loc[5, "shop"] = "Total"
    assert read_rows(csv_file(REPORTS["with a grand total"](data)))[1] == data[MEASURES].to_numpy().tolist()


def test_max_is_a_name_where_no_total_stands_beside_it():
    assert len(read_rows("n,x\nAnn,1\nBob,2\nMax,9\n")[1]) == 3


def test_a_subtotal_may_hold_a_rate_that_is_no_sum():
    data = shops(2, 12).assign(rate=0.25, price=3.5)
    report = grouped(data, 4, lambda group: [summary("Total", group).assign(rate=0.25, price=3.5)])
    assert len(read_rows(csv_file(report))[1]) == len(data)


def test_a_label_may_stand_in_a_column_of_numbers():
    text = "year,x\n2020,10\n2020,20\n2020 Total,30\n2021,5\n2021,7\n2021 Total,12\nGrand Total,42\n"
    model = reduce_table(text.encode(), 1, scale="none")
    assert model.n_rows == 4
    assert model.notices == ["left out 3 rows of totals or means"]


def test_the_margin_of_a_pivot_table_is_no_data():
    data = shops(3, 12).assign(kind=["a", "b", "c"] * 4)
    pivot = data.pivot_table(index="kind", values=MEASURES, aggfunc="sum", margins=True)
    assert len(read_rows(pivot.to_csv())[1]) == 3


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("columns", ["stars", "stars,visits", "visits,change", "lat,lon"])
def test_a_category_called_average_or_total_is_data(columns, seed):
    random = np.random.default_rng(seed)
    stars = random.integers(1, 6, 300)
    frame = pd.DataFrame(
        {
            "rating": np.array(["Total loss", "Poor", "Average", "Good", "Great"])[stars - 1],
            "stars": stars,
            "visits": random.integers(0, 4, 300),
            "change": random.integers(-2, 3, 300),
            "lat": random.normal(48.85, 0.02, 300).round(5),
            "lon": random.normal(2.35, 0.02, 300).round(5),
        }
    )
    frame.loc[299, "rating"] = "Good"  # a last row is trusted more
    assert len(read_rows(csv_file(frame), columns=columns)[1]) == 300


@pytest.mark.parametrize("fitted", [True, False])
def test_totals_get_no_label_in_any_block(monkeypatch, fitted):
    monkeypatch.setattr("quantize.table.read.text.parse.BLOCK_BYTES", 1)
    monkeypatch.setattr("quantize.table.read.text.block_reader.LINE_BREAK_SAMPLE", 64)
    report = REPORTS["with a grand total"](shops(4, 900))
    options = {"k": 2} if fitted else {"map": [[0, 0]]}
    labeled = pd.read_csv(io.BytesIO(reduce_table(csv_file(report), emit="distances", **options).data))
    assert labeled.cluster.isna().tolist() == labeled.shop.str.contains("otal").tolist()


def test_the_command_keeps_totals_in_the_rows_that_it_writes(run):
    done = run("-k1", "--emit=labels", stdin=b"n,x\na,10\nb,20\nTotal,30\nMean,15\n")
    assert [row[-1] for row in rows(done.stdout)] == ["cluster", "0", "0", "", ""]
    assert "left out 2 rows of totals or means" in done.err


@pytest.mark.parametrize(
    ("cell", "claim"),
    [
        ("Sub-TOTAL:", SUM | MEAN | GREATEST),
        ("Average of sales", MEAN),
        ("Gesamtergebnis", SUM | MEAN | GREATEST),
        *((cell, 0) for cell in ["TotalEnergies", "total_2", "summer", "démean", "tall", "", 5.0]),
    ],
)
def test_only_whole_words_make_a_claim(cell, claim):
    assert claims_of_cells(["to", cell, "tal"]).tolist() == [0, claim, 0]
