"""Identifiers are not features."""

# ruff: noqa: SIM905

import numpy as np
import pandas as pd
import pytest
from helpers import read_rows
from table_read_helpers import FORMS, csv_file

from quantize import load_table, reduce_table

NAMES = [
    *'customerid customer_number RowNumber CLIENTNUM cust_no AccountNo InvoiceNo order_number'.split(),
    *'id_customer IDCLIENT userid uid pk customer_key sku serial S.No No. idx row_num EmployeeNumber'.split(),
    *'SEQN SK_ID_CURR Kundennummer customer movieid product_code Order# acct_nbr rowid'.split(),
]  # fmt: skip
MEASURES = [
    *'t x X n time step year paid amount_paid humid uric_acid liquid grid bid Turkey casino platinum'.split(),
    *'num_orders number_of_visits price_index population score rank_points'.split(),
]  # fmt: skip


def table(name, values):
    return pd.DataFrame({name: values, "v": np.arange(len(values)) % 5 / 2})


@pytest.mark.parametrize("name", NAMES)
def test_distinct_whole_numbers_under_such_a_name_are_left_out(name):
    assert read_rows(csv_file(table(name, np.random.default_rng(0).permutation(30) + 1001)))[0] == ("v",)


@pytest.mark.parametrize("name", MEASURES)
def test_a_measure_stays_though_its_values_are_distinct(name):
    assert read_rows(csv_file(table(name, np.arange(30))))[0] == (name, "v")


@pytest.mark.parametrize(
    ("name", "values"),
    [("child_number", np.arange(30) % 4), ("wave_number", np.arange(30) + 0.5), ("no", np.arange(30) ** 3)],
)
def test_other_values_under_such_a_name_stay(name, values):
    assert read_rows(csv_file(table(name, values)))[0] == (name, "v")


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("form", ["parquet", "records", "xlsx"])
def test_every_format_has_the_same_identifiers(form, dtype):
    assert read_rows(FORMS[form](table("CLIENTNUM", np.arange(30, dtype=dtype))))[0] == ("v",)


def test_a_code_may_repeat():
    assert read_rows(csv_file(table("customer_number", 17850 + np.arange(30) // 6)))[0] == ("v",)


def test_an_array_of_records_has_them_too():
    assert reduce_table(table("CLIENTNUM", np.arange(30)).to_records(index=False), 2).names == ("v",)


def test_a_saved_table_keeps_an_identifier_that_was_asked_for(tmp_path):
    reduce_table(table("row_num", np.arange(4)), 4, columns="row_num,v").save(tmp_path / "t.csv")
    assert load_table(tmp_path / "t.csv").names == ("row_num", "v")
