"""Reading tables that are in memory."""

import numpy as np
import pandas as pd
import pytest

from quantize import QuantizeError, reduce_table


@pytest.mark.parametrize("table", [np.ma.masked_equal([[1], [0], [3]], 0), [[1], [None], [3]]])
def test_a_masked_value_or_none_is_missing(table):
    assert reduce_table(table, 1).labels.tolist() == [0, -1, 0]


def test_the_numbers_that_pandas_gives_columns_are_no_names():
    assert reduce_table(pd.DataFrame([[1.5, 2.5]]), 1).names == ("x1", "x2")


def test_a_pandas_column_of_mixed_types_is_read_as_text():
    assert reduce_table(pd.DataFrame({"x": [1, "3", "NA"]}), 1).centers.tolist() == [[2]]


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(QuantizeError, match="is not a table"):
        reduce_table({"x": [1, 2], "y": [1]}, 1)
