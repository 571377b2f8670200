"""Finding the table on a sheet, and how its cells of text write numbers."""

import numpy as np
import pytest
from table_read_helpers import workbook

from quantize import QuantizeError, reduce_table

DENSITIES = [round(1.001 + 0.012 * number, 3) for number in range(40)]
AMBIGUOUS_AMONG_FRACTIONS = [["x"], [1.125], [1.375], ["1,250"]]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"decimal": "."}])
@pytest.mark.parametrize("text", ["7,2", "0,5 l", "1.234.567", "1.234,5"])
def test_text_has_no_say_in_typed_numbers(text, options):
    rows = [[density, text if number % 5 == 0 else 7] for number, density in enumerate(DENSITIES)]
    model = reduce_table(workbook(one=[["density", "other"], *rows]), 1, columns="density", **options)
    assert model.centers.tolist() == [[pytest.approx(1.235)]]


@pytest.mark.parametrize(
    ("rows", "means"),
    [
        ([[1.125, 7], [1.375, "7,5"]], [1.25, 7.25]),
        ([["1,125", "0,5"], ["1,375", "1,5"]], [1.25, 1]),
        ([["1.5", "0,5"], ["2.5", "1,5"]], [2, 1]),
        ([[1000, 1], ["3,000", 3]], [2000, 2]),
    ],
)
def test_numbers_that_are_held_as_text_are_read_by_their_own_marks(rows, means):
    assert reduce_table(workbook(one=[["a", "b"], *rows]), 1).centers.tolist() == [means]


def test_ambiguous_text_among_typed_fractions_is_named():
    with pytest.raises(QuantizeError, match=r"line 4, column x: '1,250'.*--decimal"):
        reduce_table(workbook(one=AMBIGUOUS_AMONG_FRACTIONS), 1)


def test_the_users_decimal_mark_settles_ambiguous_text():
    assert reduce_table(workbook(one=AMBIGUOUS_AMONG_FRACTIONS), 1, decimal=",").centers.tolist() == [[1.25]]


def survey_rows(generator):
    """Return a header and 12 rows of data, with some of a title, units, a gap and a footer."""
    values = generator.normal(0, 50, (12, 2)).round(3).tolist()
    rows = [["name", "x", "y"]]
    for number, (x, y) in enumerate(values):
        rows.append([f"site {number}", x, str(y) if generator.random() < 0.2 else y])
    blank = [None] * 3
    extras = {
        13: [["Total", *np.sum(values, axis=0).tolist()], blank, ["Source: us", "see", "page"]],
        6: [["gap", None, "NA"], blank],
        1: [[None, "m", "kg"]],
        0: [["Survey of 2024", None, None], blank],
    }
    for index, extra_rows in extras.items():
        if generator.random() < 0.5:
            rows[index:index] = extra_rows
    return rows


@pytest.mark.parametrize("seed", range(30))
def test_a_sheet_reads_as_its_csv_does_whatever_stands_around_it(monkeypatch, seed):
    generator = np.random.default_rng(seed)
    monkeypatch.setattr("quantize.table.read.workbook.BATCH_ROWS", int(generator.integers(1, 9)))
    rows = survey_rows(generator)
    text = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
    expected = reduce_table(text.encode(), 2, emit="labels")
    found = reduce_table(workbook(one=rows), 2, emit="labels")
    assert found.centers.tolist() == expected.centers.tolist()
    assert found.labels.tolist() == expected.labels.tolist()
    assert found.notices == expected.notices
    assert found.n_rows == 12
    assert found.data.count(b"\n") == len(rows)


def test_a_note_far_down_beside_the_table_is_a_column():
    rows = [["x"], *([number] for number in range(200)), [200, None, "check this"]]
    assert reduce_table(workbook(one=rows), 1).centers.tolist() == [[100]]
