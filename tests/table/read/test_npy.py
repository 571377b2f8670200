"""Reading `.npy` files."""

import gzip
import io

import numpy as np
import pytest
from helpers import read_rows
from table_read_helpers import FOUR_ROWS, npy_file

from quantize import QuantizeError, reduce_table


@pytest.mark.parametrize(
    "array", [np.array(FOUR_ROWS), np.asfortranarray(FOUR_ROWS, np.float32), np.array([*FOUR_ROWS, [np.nan, 1]], ">f8")]
)
def test_a_matrix_is_read_however_it_is_stored(array):
    for data in (npy_file(array), gzip.compress(npy_file(array))):
        _, rows = read_rows(data)
        assert rows == FOUR_ROWS


def test_records_are_read_by_their_fields():
    records = np.array([("a", 1, 0.5), ("b", 3, 1.5), ("Total", 4, 2)], [("name", "U5"), ("x", ">i2"), ("y", "f2")])
    labeled = reduce_table(npy_file(records), 1, emit="labels").data
    assert labeled == b"name,x,y,cluster\na,1,0.5,0\nb,3,1.5,0\nTotal,4,2,\n"


@pytest.mark.parametrize(
    "array", [np.array([{}]), np.zeros((2, 2, 2)), np.array([[np.inf]]), np.array(["a"]), np.zeros((1, 20_001))]
)
def test_an_array_that_is_no_table_is_refused(array):
    with pytest.raises(QuantizeError):
        read_rows(npy_file(array))


def test_a_file_that_is_cut_short_is_refused():
    with pytest.raises(QuantizeError, match=r"is a damaged \.npy file"):
        read_rows(npy_file(np.array(FOUR_ROWS))[:-1])


def test_a_wide_gzipped_array_is_refused_from_its_header():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 25_000)})
    with pytest.raises(QuantizeError, match="25,000 columns"):
        reduce_table(gzip.compress(header.getvalue()), 1)
