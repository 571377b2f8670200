"""The mixed metric together with bounded sizes and with a radius."""

import numpy as np
import pytest

from quantize import reduce_table


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    return {
        "age": np.r_[random.normal(25, 3, 70), random.normal(60, 3, 20)].round(),
        "plan": ["basic"] * 70 + ["pro"] * 20,
    }


def test_segments_describe_the_rows_as_they_were_shared_out(people):
    model = reduce_table(people, 3, metric="mixed", sizes="equal")
    assert np.bincount(model.labels).tolist() == [30, 30, 30]
    assert [segment["count"] for segment in model.segments] == [30, 30, 30]


def test_no_row_is_beyond_the_radius(people):
    model = reduce_table(people, metric="mixed", radius=0.2, emit="distances")
    assert model.distances.max() <= 0.2
