"""The rule for a last row that is a total."""

import numpy as np
import pytest
from helpers import read_rows

from quantize import reduce_table


@pytest.mark.parametrize(
    ("text", "n_kept"),
    [
        ("1\n2\n3\n4\n5\n15\n", 6),
        ("1,1\n2,2\n3,3\n4,4\n10,10\n", 5),
        ("1,1,7\n2,2,7\n3,3,7\n4,4,7\n5,5,7\n15,15,7\n", 6),
        ("n,x\nBP,5\nExxon,9\nShell,8\nTotal,6\n", 4),
        ("n,x\na,5\nb,9\nGrand total:,14\n", 2),
        ("n,x\na,5\nb,9\nc,1\nOverall,5\n", 3),
        ("n,x,y\na,5,1\nb,9,1\nTotal,100,100\n\nOnly two are shown\n", 2),
    ],
)
def test_a_last_row_is_left_out_only_if_its_numbers_bear_out_its_word(text, n_kept):
    model = reduce_table(text.encode(), 1)
    assert model.n_rows == n_kept
    assert (model.predict(text.encode()) == 0).sum() == n_kept


@pytest.mark.parametrize("rows", [[[1, 1], [2, 2], [3, 3]], [[0, 0], [0, 1], [1, 0], [1, 1]], [[0, 0]] * 5])
def test_a_last_row_that_is_a_sum_by_chance_is_kept(rows):
    _, found = read_rows("".join(f"{x},{y}\n" for x, y in rows))
    assert found == rows


@pytest.mark.parametrize("seed", range(20))
def test_no_row_of_a_survey_is_taken_for_a_total(seed):
    answers = np.random.default_rng(seed).integers(-2, 3, (40, 60))
    answers[-1, :2] = answers[:-1, :2].sum(axis=0)
    header = ",".join(f"q{number}" for number in range(60))
    lines = [",".join(map(str, row)) for row in answers]
    model = reduce_table("\n".join([header, *lines]).encode(), 1)
    np.testing.assert_allclose(model.centers[0], answers.mean(axis=0), atol=1e-12)
