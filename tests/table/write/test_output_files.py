"""Files that are written in parts, and the types of the values that are added to rows."""

import io

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from quantize import QuantizeError
from quantize.table.write import parquet
from quantize.table.write.npy import npy_file
from quantize.table.write.values import cluster_values, whole_if_possible


def test_parts_make_one_array():
    rows = np.arange(12.0).reshape(6, 2)
    data = b"".join(npy_file([rows[:1], rows[1:]]))
    np.testing.assert_array_equal(np.load(io.BytesIO(data)), rows)


def test_small_tables_are_joined_into_row_groups(monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_ROWS", 4)
    tables = [pyarrow.table({"x": [start, start + 1]}) for start in range(0, 10, 2)]
    data = b"".join(parquet.parquet_file(parquet.join_into_row_groups(tables)))
    file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    groups = [file.read_row_group(index)["x"].to_pylist() for index in range(file.num_row_groups)]
    assert groups == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]


def test_a_type_that_parquet_lacks_is_refused():
    table = pyarrow.table({"x": pyarrow.array([{}], pyarrow.struct([]))})
    with pytest.raises(QuantizeError, match="cannot be written as Parquet"):
        list(parquet.parquet_file([table]))


@pytest.mark.parametrize(
    ("names", "values"),
    [(["0", "12"], [0, 12]), (["0", "far"], ["0", "far"]), (["1", "007"], ["1", "007"])],
)
def test_clusters_are_numbers_only_if_all_are_spelled_as_numbers(names, values):
    assert cluster_values(names) == values


@pytest.mark.parametrize(("counts", "kind"), [([1.0, 2], "i"), ([1.0, 2.5], "f"), ([1e300], "f")])
def test_counts_are_integers_only_if_all_can_be(counts, kind):
    assert whole_if_possible(np.array(counts)).dtype.kind == kind
