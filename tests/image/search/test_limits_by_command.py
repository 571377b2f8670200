"""`--max-size` and `--max-error`, as the command applies them to a photograph."""

from pathlib import Path

import pytest
from helpers import PHOTO


@pytest.mark.parametrize(
    ("typed_size", "limit", "name"),
    [
        ("100k", 100_000, "a.png"),
        ("40k", 40_000, "a.png"),
        ("20000", 20_000, "a.png"),
        ("0.06M", 60_000, "a.gif"),
    ],
)
def test_max_size_comes_within_a_tenth(run, typed_size, limit, name):
    run(PHOTO, "--max-size", typed_size, "-o", name)
    assert 0.9 * limit <= Path(name).stat().st_size <= limit


def test_a_max_size_that_cannot_be_met_writes_nothing(refused):
    assert "does not fit in 200 bytes" in refused(PHOTO, "--max-size", 200, "-o", "out.png")


def test_a_max_error_that_cannot_be_met_writes_nothing(refused):
    assert "4 clusters leave" in refused(PHOTO, "--max-error", 1, "-k", 4, "-o", "out.png")
