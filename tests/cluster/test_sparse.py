"""Sparse rows, and fits of them."""

import numpy as np
import pytest
import scipy.sparse
from helpers import blobs
from sklearn import metrics
from sklearn.cluster import KMeans
from vector_helpers import N_TOPICS, assert_exact, documents

from quantize import kmeans
from quantize.cluster.random_state import RandomState
from quantize.cluster.sparse import SKETCH_FEATURES, SparsePoints, SparseRows


def as_sparse_rows(matrix):
    starts = matrix.indptr.astype(np.int64)
    return SparseRows.of(starts, matrix.indices.astype(np.int32), matrix.data, matrix.shape[1])


def test_a_sketch_keeps_distances_to_about_a_tenth():
    matrix, _ = documents(count=100)
    sketch = as_sparse_rows(matrix).sketch(RandomState(0))
    pairs = np.triu_indices(100, 1)
    ratios = metrics.pairwise_distances(sketch)[pairs] / metrics.pairwise_distances(matrix)[pairs]
    assert sketch.shape == (100, SKETCH_FEATURES)
    assert np.quantile(np.abs(ratios - 1), 0.9) < 0.1


def test_a_subsample_takes_one_row_from_each_run():
    points = SparsePoints(as_sparse_rows(scipy.sparse.eye_array(100, format="csr")))
    row_numbers = points.subsample(10, RandomState(0)).rows.dense().argmax(axis=1)
    assert (row_numbers // 10).tolist() == list(range(10))


class TestDocuments:
    @pytest.fixture(scope="class", params=["euclidean", "cosine"])
    @staticmethod
    def result(request):
        matrix, _ = documents()
        return kmeans(matrix, N_TOPICS, metric=request.param)

    def test_they_find_their_topics(self, result):
        _, topics = documents()
        assert metrics.adjusted_rand_score(topics, result.labels) == 1

    def test_the_fit_is_exact(self, result):
        matrix, _ = documents()
        assert_exact(matrix, result)

    def test_they_are_predicted_alike_when_dense(self, result):
        matrix, _ = documents()
        assert result.predict(matrix).tolist() == result.labels.tolist()
        assert result.predict(matrix.toarray()).tolist() == result.labels.tolist()


def blobs_with_gaps(seed):
    """Return 400 dense rows and their weights. A few rows are zero, and one is far out.

    With an even seed nine tenths of the values are zero, and with an odd one a tenth. From seed 3 up the weights vary.
    """
    generator = np.random.default_rng(seed)
    rows, _ = blobs(400, 30, 8, seed=seed)
    density = 0.9 if seed % 2 else 0.1
    rows *= generator.random(rows.shape) < density
    rows[:3] = 0
    rows[3] *= 100
    weights = generator.integers(0, 4, 400) if seed >= 3 else np.ones(400)
    return rows, weights


@pytest.mark.parametrize("seed", range(6))
class TestBlobsWithGaps:
    def test_a_fit_is_exact(self, seed):
        dense, weights = blobs_with_gaps(seed)
        assert_exact(dense, kmeans(scipy.sparse.csr_array(dense), 8, weights), weights)

    def test_a_fit_is_no_worse_than_lloyd(self, seed):
        dense, weights = blobs_with_gaps(seed)
        lloyd_sse = KMeans(8, random_state=0).fit(dense, sample_weight=weights).inertia_
        assert kmeans(scipy.sparse.csr_array(dense), 8, weights).sse < 1.03 * lloyd_sse

    def test_lloyd_from_given_centers_ends_as_on_dense_rows(self, seed):
        dense, _ = blobs_with_gaps(seed)
        start = dense[10:18] + 0.1
        result = kmeans(scipy.sparse.csr_array(dense), init=start, tol=0)
        np.testing.assert_allclose(result.centers, kmeans(dense, init=start, tol=0).centers, atol=1e-9)

    def test_locked_centers_stay(self, seed):
        dense, _ = blobs_with_gaps(seed)
        locked = dense[10:12] + 0.1
        assert kmeans(scipy.sparse.csr_array(dense), 8, lock=locked).centers[:2].tolist() == locked.tolist()

    def test_fewer_distinct_rows_than_clusters_leave_no_error(self, seed):
        dense, _ = blobs_with_gaps(seed)
        assert kmeans(scipy.sparse.csr_array(dense)[[4, 5, 4, 5, 0]], 4).sse == 0


@pytest.mark.parametrize("kind", ["date", "timestamp", "skewed"])
def test_one_hot_columns_beside_a_raw_number_do_as_well_as_dense(kind):
    generator = np.random.default_rng(0)
    raw_numbers = {
        "date": 20240100 + generator.integers(30, size=900),
        "timestamp": 1.7e9 + generator.integers(86400, size=900),
        "skewed": generator.lognormal(10, 2, 900),
    }
    one_hot = np.eye(300)[generator.integers(300, size=900)]
    dense = np.column_stack([one_hot, raw_numbers[kind]])
    result = kmeans(scipy.sparse.csr_array(dense), 20)
    assert_exact(dense, result)
    assert result.sse < 1.1 * KMeans(20, random_state=0).fit(dense).inertia_


def test_equally_far_rows_each_get_a_center():
    assert len(kmeans(scipy.sparse.eye(600).tocsr(), 600).centers) == 600
