"""Scaled columns, and the cosine metric."""

import numpy as np
import pytest
from helpers import numbers, rows, save_csv

import quantize


@pytest.fixture(scope="module")
def salaries(tmp_path_factory):
    """A file whose clusters are in a small column, beside a large one of noise and a constant one."""
    path = tmp_path_factory.mktemp("salaries") / "in.csv"
    pay = np.random.default_rng(0).normal(5e4, 1e3, 400)
    save_csv(path, np.column_stack([np.arange(400) % 2, pay, np.full(400, 5)]), "kind,pay,same")
    return path


@pytest.fixture(scope="module")
def scaled(salaries):
    return quantize.reduce_table(salaries, 2, scale="standard")


def test_a_column_that_decides_the_clusters_gets_a_notice(run, salaries):
    assert "column pay holds 99.9% of the variance" in run(salaries, "-k", 2).err


def test_scaled_columns_get_no_notice(run, salaries):
    assert "variance" not in run(salaries, "-k", 2, "--scale", "standard").err


def test_scaling_finds_what_a_large_column_hides_in_the_inputs_units(scaled):
    centers, _ = numbers(scaled.data)
    np.testing.assert_allclose(centers, [[0, 5e4, 5], [1, 5e4, 5]], rtol=0.01)


def test_a_scaled_table_records_its_distance(scaled):
    header = rows(scaled.data)[0]
    assert header[-2:] == ["distance", "error"]


DIRECTIONS = b"3,4\n30,40\n0,0\n-1,0\n"


def test_cosine_prints_centers_of_unit_length(run):
    done = run("-k", 2, "--metric", "cosine", stdin=DIRECTIONS)
    assert done.stdout == b"cluster,x1,x2,count,distance,error\n0,-1,0,1,cosine,0\n1,0.6,0.8,2,cosine,0\n"


def test_cosine_says_how_many_zero_rows_it_left_out(run):
    assert "1 zero row" in run("-k", 2, "--metric", "cosine", stdin=DIRECTIONS).err
