"""Reading decimals against Python's `float`, and printing them against Arrow's cast."""

from decimal import Context, Decimal

import numpy as np
import pyarrow
import pytest

from quantize.table.decimals import parse_cells, print_floats

COUNT = 20_000


def parse(cells, words=(), **options):
    lengths = np.array([len(cell) for cell in cells])
    stops = np.cumsum(lengths + 1) - 1
    spans = np.column_stack([stops - lengths, stops]).astype(np.int32)[:, None]
    values = parse_cells("\n".join([*cells, ""]).encode(), spans, [0], words=frozenset(words), **options)
    return None if values is None else values[:, 0]


def assert_read_as_by_python(cells):
    assert parse(cells).tobytes() == np.array(list(map(float, cells))).tobytes()


def random_floats(largest_exponent):
    generator = np.random.default_rng(0)
    return generator.normal(size=COUNT) * 10.0 ** generator.integers(-largest_exponent, largest_exponent, COUNT)


@pytest.mark.parametrize("style", ["", ".3f", ".15g", ".17g", ".18e", "+.25E", ".40f"])
def test_numbers_are_read_as_the_nearest_floats(style):
    assert_read_as_by_python([format(value, style) for value in random_floats(80).tolist()])


@pytest.mark.parametrize("n_digits", [17, 18, 19, 25, 200])
def test_numbers_that_are_halfway_between_floats_or_nearly_so_are_rounded_rightly(n_digits):
    values = random_floats(20)
    pairs = zip(values.tolist(), np.nextafter(values, 0).tolist(), strict=True)
    exact = Context(prec=200)
    assert_read_as_by_python([str(Context(n_digits).divide(exact.add(*map(Decimal, pair)), 2)) for pair in pairs])


def test_numbers_at_the_limits_are_read():
    assert_read_as_by_python(["-0", "0e50", "5e-324", "1e-400", "1e400", "9007199254740993", ".5", "5.", " 007\t"])


@pytest.mark.parametrize("cell", ["", "-", ".", "e5", "1e", "1e+", "1.2.3", "--1", "1 2", "1_0", "0x1", "1,5", "inf"])
def test_what_is_no_plain_number_is_turned_down(cell):
    assert parse(["1", cell]) is None


@pytest.mark.parametrize("cell", ["+1", ".5", "5.", "01", "-01"])
def test_json_allows_fewer_spellings(cell):
    assert parse([cell], is_json=True) is None


def test_a_word_gives_nan_even_if_it_is_a_number():
    values = parse(["NA", "", "-9,9", "9,9", "1,5e-200"], words=[b"", b"NA", b"-9,9"], decimal=",")
    np.testing.assert_array_equal(values, [np.nan, np.nan, np.nan, 9.9, 1.5e-200])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_printed_as_arrow_prints_them(dtype):
    values = random_floats(12)
    powers = np.concatenate([2.0 ** np.arange(-40, 70), 10.0 ** np.arange(-12, 25)]).astype(dtype)
    edges = [*powers, *np.nextafter(powers, 0), *np.nextafter(powers, np.inf), 0, -0.0, np.inf, np.nan]
    floats = np.concatenate([values, values.round(3), np.arange(COUNT) / 512, edges]).astype(dtype)
    array = pyarrow.array(floats, from_pandas=True)[1:]
    assert print_floats(array).to_pylist() == array.cast(pyarrow.string()).to_pylist()
