"""Text with thousands of columns, which must read as narrow text does."""

import numpy as np
import pytest
from helpers import read_rows

from quantize import QuantizeError

VALUES = np.random.default_rng(0).normal(size=(4, 2100)).round(3)


@pytest.fixture(params=[",", " ", ";"])
def text(request):
    """The values under a header, after a column of names. Row 1 has NA in column c6."""
    delimiter = request.param
    header = ["name", *(f"c{column}" for column in range(VALUES.shape[1]))]
    rows = [[f"n{number}", *map(str, row)] for number, row in enumerate(VALUES)]
    rows[1][header.index("c6")] = "NA"
    text = "\r\n".join(delimiter.join(cells) for cells in [header, *rows])
    return text.replace(".", ",") if delimiter == ";" else text


def test_a_row_with_a_missing_value_is_dropped(text):
    _, rows = read_rows(text)
    assert rows == np.delete(VALUES, 1, axis=0).tolist()


def test_columns_are_picked_by_name(text):
    _, rows = read_rows(text, columns="c9,c2")
    assert rows == VALUES[:, [9, 2]].tolist()


def test_a_bad_cell_is_named(text):
    with pytest.raises(QuantizeError, match="line 3, column c6: 'x'"):
        read_rows(text.replace("NA", "x"))
