"""What `kmeans` accepts, and how it refuses the rest."""

import numpy as np
import pytest
from helpers import blobs

from quantize import QuantizeError, kmeans


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize(("count", "width"), [(9, 2), (50_000, 1), (50_000, 3), (50_000, 20)])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_a_bad_number_is_named(effort, count, width, bad):
    rows, _ = blobs(count, width, 3)
    rows[7, width - 1] = bad
    with pytest.raises(QuantizeError, match=f"row 7, column {width - 1} is"):
        kmeans(rows, 3, effort=effort)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": []}, "not be empty"),
        ({"points": [["a"]]}, "real numbers"),
        ({"points": np.zeros((2, 2, 2))}, "shape"),
        ({"points": np.ma.masked_equal([1.0, 2.0], 2)}, "masked"),
        ({"k": 0}, "k must"),
        ({"k": 2.5}, "k must"),
        ({"k": 65_537}, "65,536"),
        ({"k": None}, "give k"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"weights": [1, 1]}, "each of the 3"),
        ({"effort": "hard"}, "effort must"),
        ({"tol": np.nan}, "tol must"),
        ({"init": [[1, 2, 3]]}, "3 columns"),
        ({"points": np.eye(9), "method": "octree"}, "at most 8 columns"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    valid = {"points": [[0, 0], [1, 1], [2, 2]], "k": 2}
    with pytest.raises(ValueError, match=message):
        kmeans(**(valid | arguments))


def test_a_strided_read_only_array_is_clustered_like_its_copy():
    rows, _ = blobs(500, 4, 3)
    strided = np.asfortranarray(rows)[::2]
    strided.flags.writeable = False
    assert kmeans(strided, 3, metric="cosine").sse == kmeans(strided.copy(), 3, metric="cosine").sse
