"""The quick path through Arrow's parser."""

import numpy as np
from helpers import read_rows

from quantize.table.read.text.by_arrow import WIDE_CELLS


def test_some_columns_of_wide_rows_are_read_in_the_users_order():
    values = np.arange(3 * WIDE_CELLS).reshape(3, -1) + 0.5
    text = "".join(f"word,{','.join(map(str, row))}\n" for row in values)
    _, rows = read_rows(text, columns="9,2,5")
    assert rows == values[:, [7, 0, 3]].tolist()
