"""What every clustering promises, whichever strategy finds it."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from helpers import blobs, squared_distances, sse

import quantize
from quantize import QuantizeError, kmeans
from quantize.cluster import engine


class Job(NamedTuple):
    rows: np.ndarray
    k: int
    effort: str
    result: Any


def job_params():
    """Return every effort with every shape. The tests of one job run in one process, so that it is fitted once."""
    params = []
    for effort in ("fast", "default", "best"):
        for count, width, k in [(300, 2, 7), (40_000, 3, 20), (20_000, 20, 8), (3000, 1, 5)]:
            name = f"{effort}-{count}x{width}"
            params.append(pytest.param((effort, count, width, k), id=name, marks=pytest.mark.xdist_group(name)))
    return params


@pytest.fixture(scope="module", params=job_params())
def job(request):
    effort, count, width, k = request.param
    rows, _ = blobs(count, width, 12, spread=2)
    return Job(rows, k, effort, kmeans(rows, k, effort=effort, threads=1))


def test_there_are_k_centers(job):
    assert len(job.result.centers) == job.k


def test_each_label_is_the_nearest_center(job):
    nearest = squared_distances(job.rows, job.result.centers).argmin(axis=1)
    np.testing.assert_array_equal(job.result.labels, nearest)


def test_predict_gives_the_labels_of_the_fit(job):
    np.testing.assert_array_equal(job.result.predict(job.rows), job.result.labels)


def test_the_weights_count_the_labels(job):
    np.testing.assert_array_equal(job.result.weights, np.bincount(job.result.labels))


def test_the_error_is_that_of_the_centers(job):
    assert job.result.sse == pytest.approx(sse(job.rows, job.result.centers))


def test_the_number_of_threads_changes_no_bit(job):
    threaded = kmeans(job.rows, job.k, effort=job.effort, threads=3)
    assert threaded.centers.tobytes() == job.result.centers.tobytes()
    assert threaded.sse == job.result.sse


def test_weights_act_as_repeated_rows():
    rows, _ = blobs(400, 3, 5)
    weights = np.random.default_rng(0).integers(0, 5, len(rows))
    weighted = kmeans(rows, 5, weights)
    repeated = kmeans(rows.repeat(weights, axis=0), 5)
    assert weighted.sse == pytest.approx(repeated.sse)


def test_a_row_without_weight_is_labeled_too():
    rows, _ = blobs(400, 3, 5)
    weights = np.random.default_rng(0).integers(0, 5, len(rows))
    assert len(kmeans(rows, 5, weights).labels) == len(rows)


@pytest.mark.parametrize("method", ["kmeans", "wu", "octree"])
@pytest.mark.parametrize("count", [60, 60_000])
@pytest.mark.parametrize("width", [1, 2, 6])
def test_there_are_no_more_clusters_than_distinct_points(method, count, width):
    generator = np.random.default_rng(0)
    distinct = generator.normal(size=(12, width))
    rows = np.concatenate([distinct, distinct[generator.integers(3, size=count)]])
    result = kmeans(rows, 20, method=method)
    assert sorted(result.centers.tolist()) == sorted(distinct.tolist())
    assert result.sse == 0


def test_locked_centers_stay_first_even_when_unused():
    rows, _ = blobs(1000, 2, 4)
    far_away, used, repeated = [900, 900], [0, 0], [0, 0]
    result = kmeans(rows, 7, lock=[far_away, used, repeated], merge=0.1)
    assert len(result.centers) == 7
    assert result.centers[:3].tolist() == [far_away, used, repeated]
    assert result.weights[0] == 0
    assert result.weights[2] == 0


@pytest.mark.parametrize("method", ["kmeans", "wu"])
def test_locked_centers_may_be_all_there_are(method):
    result = kmeans([[0, 1], [1, 0], [9, 9]], 2, lock=[[0, 0], [8, 8]], method=method)
    assert result.centers.tolist() == [[0, 0], [8, 8]]
    assert result.labels.tolist() == [0, 0, 1]


def test_restarts_lower_the_error():
    rows = np.random.default_rng(0).random((2000, 6))
    assert kmeans(rows, 30, effort="fast", restarts=5).sse < kmeans(rows, 30, effort="fast").sse


@pytest.mark.parametrize("width", [1, 3])
def test_max_error_takes_the_fewest_clusters(width):
    rows, _ = blobs(1500, width, 9, spread=0.5)
    result = kmeans(rows, max_error=1)
    one_fewer = kmeans(rows, len(result.centers) - 1)
    assert result.sse / len(rows) <= 1 < one_fewer.sse / len(rows)


@pytest.mark.parametrize("width", [1, 3])
def test_a_max_error_that_k_clusters_cannot_reach_is_refused(width):
    rows, _ = blobs(1500, width, 9, spread=0.5)
    with pytest.raises(QuantizeError, match="2 clusters leave"):
        kmeans(rows, 2, max_error=0.1)


@pytest.mark.xdist_group("pruned")
class TestMaxErrorWithManyClusters:
    MAX_ERROR = 2

    class Pruned(NamedTuple):
        rows: np.ndarray
        result: Any
        tried_ks: list[int]

    @pytest.fixture(scope="class")
    @classmethod
    def pruned(cls):
        rows = np.random.default_rng(0).normal(size=(3000, 16))
        tried_ks = []
        fit_k = engine._fit_k

        def recording_fit_k(problem, k, params):
            tried_ks.append(k)
            return fit_k(problem, k, params)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(engine, "_fit_k", recording_fit_k)
            result = kmeans(rows, max_error=cls.MAX_ERROR)
        return cls.Pruned(rows, result, tried_ks)

    def test_few_large_fits_are_made(self, pruned):
        assert sum(pruned.tried_ks) < 5 * len(pruned.result.centers)

    def test_the_error_is_that_of_the_pruned_centers(self, pruned):
        assert pruned.result.sse == pytest.approx(sse(pruned.rows, pruned.result.centers))

    def test_few_clusters_are_wasted(self, pruned):
        rows, result, _ = pruned
        slightly_fewer = kmeans(rows, len(result.centers) * 98 // 100)
        assert result.sse / len(rows) <= self.MAX_ERROR**2 < slightly_fewer.sse / len(rows)


def test_cosine_is_k_means_on_the_unit_sphere():
    zero_row = 5
    lengths = np.random.default_rng(0).uniform(0.01, 100, (3000, 1))
    rows = (blobs(3000, 24, 5, spread=3)[0] + 8) * lengths
    rows[zero_row] = 0
    result = kmeans(rows, 5, metric="cosine")

    nonzero = np.delete(rows, zero_row, axis=0)
    units = nonzero / np.linalg.norm(nonzero, axis=1, keepdims=True)
    labels = (units @ result.centers.T).argmax(axis=1)
    sums = np.array([units[labels == cluster].sum(axis=0) for cluster in range(5)])
    np.testing.assert_allclose(result.centers, sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=1e-9)
    assert result.labels.tolist() == np.insert(labels, zero_row, -1).tolist()


@pytest.mark.parametrize("name", ["table.csv", "table.json"])
def test_a_saved_clustering_labels_alike(tmp_path, name):
    rows, _ = blobs(500, 3, 6, spread=4)
    result = kmeans(rows, 6, metric="cosine")
    quantize.save_table(result, tmp_path / name, ["a", "b", "c"])
    loaded = quantize.load_table(tmp_path / name)
    np.testing.assert_array_equal(loaded.predict(rows), result.labels)
