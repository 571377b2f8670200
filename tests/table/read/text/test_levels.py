"""Headers of several lines, as pandas and spreadsheets write them."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import read_rows

from quantize import reduce_table

LEVELS = {
    "years": [["sales", "cost"], [2023, 2024]],
    "words": [["sales", "cost"], ["Q1", "Q2"]],
    "months": [["sales", "cost"], [1, 2, 3]],
    "years on top": [[2023, 2024], ["Q1", "Q2"]],
    "one group": [["sales"], [2022, 2023, 2024]],
    "one year": [["sales", "cost"], [2024]],
    "three": [["sum", "mean"], ["sales", "cost"], [2023, 2024]],
    "only numbers": [[2023, 2024], [1, 2]],
}
INDICES = {
    "named": pd.Index([f"s{row}" for row in range(8)], name="shop"),
    "unnamed": pd.Index([f"s{row}" for row in range(8)]),
    "numbered": pd.RangeIndex(8),
    "two": pd.MultiIndex.from_product([["n", "s"], list("abcd")], names=["region", "shop"]),
}


def pivot(levels, index, *, named=True):
    columns = pd.MultiIndex.from_product(
        levels, names=[f"level{name}" if named else None for name in "abc"[: len(levels)]]
    )
    values = np.random.default_rng(0).integers(5, 500, (8, len(columns)))
    return pd.DataFrame(values, index, columns)


def as_xlsx(frame):
    file = io.BytesIO()
    frame.to_excel(file)
    return file.getvalue()


@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, as_xlsx])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("levels", LEVELS)
def test_a_pivot_table_gives_just_its_values(levels, index, named, write):
    frame = pivot(LEVELS[levels], INDICES[index], named=named)
    assert read_rows(write(frame))[1] == frame.to_numpy().tolist()


def test_a_name_joins_its_levels():
    names, _ = read_rows(pivot(LEVELS["years"], INDICES["named"]).to_csv())
    assert names == ("sales_2023", "sales_2024", "cost_2023", "cost_2024")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Site,Area,Yield,\n,,wheat,oats\n", "Area Yield_wheat Yield_oats"),
        ("Harvest,,,\nSite,Yield,,Area\n,wheat,oats,\n", "Yield_wheat Yield_oats Area"),
        ("Site,Spring,,Autumn\n,low,high,low\n", "Spring_low Spring_high Autumn_low"),
        ("Site,people,farms,mills\n,2020,2021,2021\n", "people_2020 farms_2021 mills_2021"),
        (",Yield,,Size\nSite,wheat,oats,area\n", "wheat oats area"),
    ],
)
def test_a_group_holds_for_the_columns_under_it(header, names):
    assert read_rows(header + "a,1,2,3\nb,4,5,6\n") == (tuple(names.split()), [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    "text",
    [
        "x,x,y,y\n1,2,1,2\n3,4,5,6\n7,8,9,9\n",
        ",a,b,c,d\n0,1,2,1,2\n1,3,4,5,6\n2,7,8,9,9\n",
        ",born,died\nAnn,1950,2020\nBob,1850,1899\nCy,1801,1870\n",
        "n,a,a\nx,1,2\ny,3,4\nz,5,6\n",
    ],
)
def test_a_first_row_that_only_resembles_a_level_is_data(text):
    assert len(read_rows(text)[1]) == 3


@pytest.mark.parametrize("write", [lambda frame: frame.to_csv().encode(), as_xlsx])
def test_labeled_rows_read_back_with_the_same_names(write):
    model = reduce_table(write(pivot(LEVELS["years"], INDICES["named"])), 2, emit="labels")
    assert read_rows(model.data)[0] == model.names


def test_pandas_reads_the_labeled_pivot_table():
    frame = pivot(LEVELS["years"], INDICES["named"])
    model = reduce_table(frame.to_csv().encode(), 2, emit="labels")
    back = pd.read_csv(io.BytesIO(model.data), header=[0, 1], index_col=0)
    assert back.to_numpy().tolist() == np.column_stack([frame, model.labels]).tolist()
