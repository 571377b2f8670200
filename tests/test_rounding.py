"""Numbers for people to read."""

import numpy as np
import pytest

from quantize.rounding import file_size, rounded, short_number, size_change


@pytest.mark.parametrize(
    ("n_bytes", "text"),
    [(0, "0 bytes"), (1, "1 byte"), (999, "999 bytes"), (9268, "9.27 kB"), (422_355, "422 kB"), (999_999, "1 MB")],
)
def test_a_size_has_three_digits_and_a_unit(n_bytes, text):
    assert file_size(n_bytes) == text


def test_a_tiny_share_does_not_read_as_nothing():
    assert size_change(5_000_000, 200) == "5 MB -> 200 bytes (under 1%)"


@pytest.mark.parametrize(("value", "text"), [(3.27149, "3.271"), (1234567.8, "1,234,568"), (-1.23456e-9, "-1.235e-09")])
def test_a_number_has_four_digits_or_its_whole_part(value, text):
    assert short_number(value) == text


def test_rounding_moves_a_number_by_little_of_itself_and_of_the_spread():
    generator = np.random.default_rng(0)
    for value, spread in (10 ** generator.uniform(-6, 6, (200, 2))).tolist():
        assert abs(rounded(value, spread) - value) <= 1e-3 * min(value, spread)
