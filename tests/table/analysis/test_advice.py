"""Plain Euclidean distance names a better metric where there is one, and is quiet on point sets."""

import numpy as np
import pandas as pd
import pytest
from helpers import blobs

from quantize import reduce_table

NOISE = np.random.default_rng(0).normal(size=(400, 5))
WITH_OUTLIERS = np.vstack([NOISE, NOISE[:3] + 60])
VECTORS, _ = blobs(200, width=48, k=4)


def notices(source, k=3, **options):
    return " ".join(reduce_table(source, k, **options).notices)


def test_a_few_large_columns_are_named():
    frame = pd.DataFrame(NOISE * [1, 900, 1, 1000, 1], columns=list("abcde"))
    assert "columns d, b hold 99.9% of the variance, so they decide the clusters; --metric mixed" in notices(frame)


@pytest.mark.parametrize("scale", ["auto", "standard"])
def test_a_cluster_of_outliers_is_named(scale):
    assert "cluster 2 is only a few outliers, 0.74% of all; --metric mixed" in notices(WITH_OUTLIERS, scale=scale)


def test_a_metric_that_was_asked_for_is_not_questioned():
    assert notices(WITH_OUTLIERS, metric="euclidean") == ""


def test_a_flat_cloud_of_points_gets_no_notice():
    assert notices(pd.DataFrame(NOISE[:, :3] * [50, 50, 1], columns=list("xyz"))) == ""


def test_embeddings_of_unequal_length_are_pointed_to_cosine():
    text = notices(VECTORS * np.linspace(1, 3, 200)[:, None])
    assert "--metric cosine" in text
    assert "mixed" not in text


def test_embeddings_of_equal_length_get_no_notice():
    assert notices(VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)) == ""


def test_pixels_get_no_notice():
    assert notices(np.abs(VECTORS)) == ""
