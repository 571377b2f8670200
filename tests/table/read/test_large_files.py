"""Large files, which are read ahead into room that is made by a guess. The limits are lowered to suit small ones."""

import numpy as np
import pytest
from table_read_helpers import labeled_as_parquet

from quantize import QuantizeError, reduce_table
from quantize.table.read import source
from quantize.table.read.text import parse, pieces


@pytest.fixture(autouse=True)
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(source, "READ_AHEAD_BYTES", 0)
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 500)
    monkeypatch.setattr(parse, "BLOCK_BYTES", 500)


@pytest.mark.parametrize("step", [1, -1])
def test_every_row_comes_through_whether_the_first_are_short_or_long(tmp_path, step):
    values = (np.arange(2000) ** 4)[::step].tolist()
    path = tmp_path / "in.csv"
    path.write_text("x\n" + "".join(f"{value}\n" for value in values))
    assert labeled_as_parquet(path, 2, threads=2)["x"].to_pylist() == values


def test_a_fault_is_named_by_its_line(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("x,y\n" + "1.5,2\n" * 1000 + "1.5,oops\n" + "1.5,2\n" * 2000)
    with pytest.raises(QuantizeError, match="line 1002, column y"):
        reduce_table(path, 1, threads=2)
