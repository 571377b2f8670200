"""Rows come back whole, from any format and in any format."""

import io
import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import rows
from table_read_helpers import FORMS, csv_file, customers

from quantize import reduce_table

MEASURES = ["x", "y", "visits"]
READERS = {
    "csv": pd.read_csv,
    "tsv": lambda file: pd.read_csv(file, sep="\t"),
    "jsonl": lambda file: pd.DataFrame(map(json.loads, file)),
    "parquet": pd.read_parquet,
}


class Customers(NamedTuple):
    frame: pd.DataFrame
    file: bytes
    centers: np.ndarray
    counts: np.ndarray


@pytest.fixture(scope="module", params=["csv", "parquet", "feather", "records", "arrays", "xlsx"])
def table(request):
    """Return the customers in one input format, and their four clusters."""
    frame = customers()
    file = csv_file(frame) if request.param == "csv" else FORMS[request.param](frame)
    model = reduce_table(file, 4)
    return Customers(frame, file, model.centers, model.counts)


@pytest.mark.parametrize("output_format", READERS)
def test_every_row_comes_back_with_its_distance(table, output_format):
    model = reduce_table(table.file, 4, emit="distances", format=output_format)
    written = READERS[output_format](io.BytesIO(model.data))
    assert list(written) == [*table.frame, "cluster", "distance"]
    assert written.name.tolist() == table.frame.name.tolist()
    for name in ("CustomerID", *MEASURES, "order_date", "rare"):
        np.testing.assert_allclose(written[name].astype(float), table.frame[name], rtol=1e-14)
    assert written.cluster.fillna(-1).tolist() == model.labels.tolist()
    distances = np.linalg.norm(table.frame[MEASURES].to_numpy() - model.centers[model.labels], axis=1)
    np.testing.assert_allclose(written.distance.astype(float), distances)


@pytest.mark.parametrize("output_format", READERS)
def test_the_members_are_the_rows_nearest_the_centers(table, output_format):
    model = reduce_table(table.file, 4, emit="members", format=output_format)
    written = READERS[output_format](io.BytesIO(model.data))
    nearest = [np.nanargmin(np.linalg.norm(table.frame[MEASURES] - center, axis=1)) for center in table.centers]
    assert model.members.tolist() == nearest
    assert written.name.tolist() == table.frame.name[nearest].tolist()
    assert written.cluster.tolist() == [0, 1, 2, 3]
    assert written["count"].tolist() == table.counts.tolist()


@pytest.mark.parametrize("text", ["x;y\n1,5;2\n9;9\n", 'x,y\n"1.5",2\n# a, b\n9,9\n', " x    y\n1.5   2\n  9   9\n"])
def test_rows_as_tsv_have_tabs(text):
    labeled = reduce_table(text.encode(), 2, emit="labels", format="tsv").data.decode()
    lines = labeled.replace("1,5", "1.5").splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["x\ty\tcluster", "1.5\t2\t0", "9\t9\t1"]


@pytest.mark.parametrize(
    ("emit", "header"),
    [("table", ["cluster", "x", "x_2", "count", "error"]), ("labels", ["x", "x_2", "cluster", "cluster_2"])],
)
def test_no_output_has_two_columns_of_one_name(emit, header):
    assert rows(reduce_table(b"x,x,cluster\n1,2,a\n9,9,b\n", 2, emit=emit).data)[0] == header
