"""What every source promises: its pieces for workers hold the same rows as those for threads."""

import gzip
import pickle

import numpy as np
import pytest
from table_read_helpers import json_lines, npy_file, parquet

from quantize.inputs import Input
from quantize.table.read.opening import open_source
from quantize.table.read.settings import ReadSettings

VALUES = np.arange(400).reshape(200, 2) + 0.5


def text_file(line_break, encoding="utf-8"):
    return "".join(f"{x},{y}{line_break}" for x, y in VALUES).encode(encoding)


FILES = {
    "text": b"x,y\n" + text_file("\n"),
    "text from Windows": text_file("\r\n", "utf-8-sig"),
    "text with carriage returns": text_file("\r"),
    "text, gzipped": gzip.compress(b"x,y\n" + text_file("\n")),
    "arrays": json_lines(*VALUES.tolist()),
    "parquet": parquet({"x": VALUES[:, 0], "y": VALUES[:, 1]}, row_group_size=16),
    "npy": npy_file(VALUES),
}


@pytest.mark.parametrize("remote_bytes", [None, 37, 1000])
@pytest.mark.parametrize("form", FILES)
def test_the_pieces_hold_every_row_once(tmp_path, form, remote_bytes):
    path = tmp_path / "table"
    path.write_bytes(FILES[form])
    source = open_source(Input.of(path), ReadSettings())
    source.select_columns()
    pieces = list(source.pieces(remote_bytes, row_format=None))
    if remote_bytes is not None:
        pieces = pickle.loads(pickle.dumps(pieces))  # as they travel to a worker
    batches = [batch for piece in pieces for batch in piece.batches(source.layout, row_format=None)]
    assert np.concatenate([batch.values for batch in batches]).tolist() == VALUES.tolist()
