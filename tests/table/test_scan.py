"""Passes over the pieces of sources."""

import numpy as np
import pytest

from quantize import QuantizeError
from quantize.executor import ThreadExecutor
from quantize.inputs import Input
from quantize.table.dataset.dense import piece_values
from quantize.table.read.group import SourceGroup
from quantize.table.read.settings import ReadSettings
from quantize.table.scan import Scan, ScanJob

N_ROWS = 30_000
NOTE = "n" * 100  # makes so few rows fill several pieces
ROWS = "".join(f"{number};{number % 7};{NOTE}\n" for number in range(N_ROWS))
TEXT = "x;y;note\n" + ROWS
VALUES = np.column_stack([np.arange(N_ROWS), np.arange(N_ROWS) % 7])

JSON_LINES = "".join(f'{{"x": {number}, "note": "{NOTE}"}}\n' for number in range(N_ROWS))
LATE_KEY = JSON_LINES + '{"x": 1, "y": 2}\n'


def scan_of(*texts):
    """Return a scan of some sources, whose results are the pieces' numbers."""
    group = SourceGroup([Input.of(text.encode()) for text in texts], ReadSettings())
    return Scan(group, range(len(texts)), ThreadExecutor(), ScanJob(piece_values))


def values_of(pieces):
    return np.concatenate([scanned.result for scanned in pieces])


def test_a_pass_gives_every_row_in_order():
    pieces = list(scan_of(TEXT))
    assert len(pieces) > 1
    np.testing.assert_array_equal(values_of(pieces), VALUES)


def test_each_piece_says_which_source_it_is_from():
    pieces = list(scan_of("x,y\n1,2\n", "y,x\n4,3\n6,5\n"))
    found = [(scanned.source_index, scanned.result.tolist()) for scanned in pieces]
    assert found == [(0, [[1, 2]]), (1, [[3, 4], [5, 6]])]


def test_a_sources_stats_cover_all_its_pieces():
    scan = scan_of(TEXT + "5;;gap\n")
    list(scan)
    stats = scan.stats[0]
    assert stats.n_rows == N_ROWS + 1
    assert stats.columns.n_missing.tolist() == [0, 1]
    assert stats.columns.sums.tolist() == (VALUES.sum(axis=0) + np.array([5, 0])).tolist()


def test_a_second_pass_counts_afresh():
    scan = scan_of("x,y\n1,2\n3,4\n")
    list(scan)
    list(scan)
    assert scan.stats[0].n_rows == 2


def test_an_error_in_a_late_piece_has_its_line_in_the_whole_source():
    with pytest.raises(QuantizeError, match=f"line {N_ROWS + 2}, column y"):
        list(scan_of(TEXT + "1;oops;a\n2;3;b\n"))


def test_a_late_decimal_comma_takes_no_second_pass():
    scan = scan_of(TEXT + "3,5;4;late\n")
    values = values_of(scan)
    assert not scan.misread
    np.testing.assert_array_equal(values, [*VALUES, [3.5, 4]])


def test_a_late_column_marks_its_source_as_misread():
    scan = scan_of(LATE_KEY)
    list(scan)
    assert list(scan.misread) == [0]


def test_collect_repeats_a_pass_that_misread():
    values = scan_of(LATE_KEY).collect(values_of)
    assert values.shape == (N_ROWS + 1, 2)
    assert values[-1].tolist() == [1, 2]


def test_a_piece_can_be_read_again_by_another_job():
    scan = scan_of("x,y\n1,2\n3,4\n")
    (scanned,) = scan
    again = scan.read_again(scanned, ScanJob(lambda batches, layout: layout.names))
    assert again.result == ("x", "y")
