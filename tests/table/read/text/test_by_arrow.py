"""The quick path through Arrow's parser."""

import numpy as np
from helpers import read_rows

from quantize.table.read.text.by_arrow import WIDE_CELLS


def test_some_columns_of_wide_rows_are_read_in_the_users_order():
    values = np.arange(3 * WIDE_CELLS).reshape(3, -1) + 0.5
    text = "".join(f"word,{','.join(map(str, row))}\n" for row in values)
    _, rows = read_rows(text, columns="9,2,5")
    assert rows == values[:, [7, 0, 3]].tolist()


def test_a_wide_row_that_arrow_cannot_read_is_read_by_cell():
    _, rows = read_rows(f"{'1.5,' * WIDE_CELLS}2\n" * 2 + f'{"1.5," * WIDE_CELLS}"1,234"\n')
    assert [row[-1] for row in rows] == [2, 2, 1234]
