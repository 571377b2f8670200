"""Fast fits of many clusters to wide points, which work in a subspace and end with a pruned search."""

import numpy as np
import pytest
from sklearn import preprocessing
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from quantize import QuantizeError, kmeans, reduce_table
from quantize.cluster import stored
from quantize.cluster.assign.pruned_search import PrunedSearch
from quantize.cluster.strategy import projected

K = 256
SHAPE = (6500, 200)


def embeddings(shape=SHAPE):
    """Return points whose variance falls off slowly along some random axes, as that of real embeddings does."""
    generator = np.random.default_rng(0)
    width = shape[1]
    axes = np.linalg.qr(generator.normal(size=(width, width))).Q * np.arange(1, width + 1)[:, None] ** -0.4
    return generator.standard_normal(shape, np.float32) @ axes.astype(np.float32)


def share_nearest(points, centers, labels):
    return np.mean(pairwise_distances_argmin(points.astype(float), centers) == labels)


def assert_figures_match_labels(points, result, weights=1):
    weights = np.broadcast_to(weights, len(points))
    squares = ((points - result.centers[result.labels]) ** 2).sum(axis=1)
    np.testing.assert_allclose(result.weights, np.bincount(result.labels, weights))
    np.testing.assert_allclose(result.errors, np.bincount(result.labels, weights * squares), rtol=1e-5, atol=1e-9)


@pytest.fixture
def searches(monkeypatch):
    """A list that gets, for each pruned search, whether it gave labels."""
    outcomes = []
    run = PrunedSearch.run

    def spy(*arguments):
        result = run(*arguments)
        outcomes.append(result is not None)
        return result

    monkeypatch.setattr(PrunedSearch, "run", spy)
    return outcomes


@pytest.mark.parametrize(
    ("scale", "shift", "dtype", "weighted"),
    [(1, 0, np.float32, False), (1e-30, 0, np.float64, True), (1e3, 1e10, np.float64, False)],
)
def test_nearly_every_label_is_the_nearest_center(scale, shift, dtype, weighted, searches):
    points = embeddings().astype(dtype) * scale + shift
    weights = np.random.default_rng(1).uniform(0.1, 3, len(points)) if weighted else None

    result = kmeans(points, K, weights=weights, effort="fast")

    assert searches == [True]
    assert len(result.centers) == K
    assert share_nearest(points - shift, result.centers - shift, result.labels) >= 0.99
    assert_figures_match_labels(points, result, weights if weighted else 1)


def test_predict_is_exact_where_the_fit_is_not():
    points = embeddings()
    result = kmeans(points, K, effort="fast")
    assert share_nearest(points, result.centers, result.labels) < 1
    assert share_nearest(points, result.centers, result.predict(points)) == 1


def test_threads_change_nothing():
    points = embeddings()
    one, three = (kmeans(points, K, effort="fast", threads=threads) for threads in (1, 3))
    assert one.centers.tobytes() == three.centers.tobytes()
    assert one.labels.tolist() == three.labels.tolist()


def test_the_error_is_below_that_of_ten_steps_of_lloyd():
    points = embeddings()
    with threadpool_limits(1):
        lloyd = KMeans(K, init="random", n_init=1, max_iter=10, random_state=0).fit(points)
    assert kmeans(points, K, effort="fast").sse < lloyd.inertia_


def test_a_cosine_fit_has_unit_centers_and_nearly_exact_labels(searches):
    points = embeddings()
    result = kmeans(points, K, effort="fast", metric="cosine")
    assert searches == [True]
    np.testing.assert_allclose(np.linalg.norm(result.centers, axis=1), 1)
    assert share_nearest(preprocessing.normalize(points), result.centers, result.labels) >= 0.99


def test_a_fit_on_a_sample_labels_all_the_points(monkeypatch, searches):
    monkeypatch.setattr(projected, "SUBSPACE_SCHEDULE", projected.SUBSPACE_SCHEDULE._replace(samples_per_cluster=12))
    points = embeddings()
    result = kmeans(points, K, effort="fast")
    assert len(searches) == 1
    assert share_nearest(points, result.centers, result.labels) >= 0.99
    assert_figures_match_labels(points, result)


def test_half_floats_are_searched_where_they_lie(monkeypatch, searches):
    points = embeddings().astype(np.float16)
    expected = kmeans(points.astype(np.float32), K, effort="fast")
    monkeypatch.setattr(stored, "MAX_COPY_BYTES", 1000)
    assert kmeans(points, K, effort="fast").labels.tolist() == expected.labels.tolist()
    assert searches == [True, True]


def test_points_without_main_axes_keep_the_promise():
    points = np.random.default_rng(0).standard_normal((6000, 600), np.float32)
    result = kmeans(points, 128, effort="fast")
    assert share_nearest(points, result.centers, result.labels) >= 0.99


def test_a_clump_too_tight_for_float32_keeps_the_promise():
    """With hardly any outside part, the sieves are finer than the rounding of their scores."""
    generator = np.random.default_rng(0)
    latent = generator.normal(size=(SHAPE[0], 6))
    latent[::2] = 3 + 1e-3 * latent[::2]
    points = latent @ generator.normal(size=(6, SHAPE[1]))
    weights = np.where(np.arange(len(points)) % 2, 1, 1e6)
    result = kmeans(points, K, weights=weights, effort="fast")
    assert share_nearest(points, result.centers, result.labels) >= 0.99


def test_fewer_distinct_points_than_clusters_leave_no_error():
    assert kmeans(np.tile(embeddings()[:60], (100, 1)), K, effort="fast").sse == 0


@pytest.mark.parametrize("distance", [1e3, 1e60])
def test_an_outlier_gets_a_center_of_its_own(distance):
    points = embeddings().astype(float)
    points[4321] = distance
    result = kmeans(points, K, effort="fast")
    assert result.weights[result.labels[4321]] == 1


def test_a_nan_is_named():
    points = embeddings()
    points[4321, 3] = np.nan
    with pytest.raises(QuantizeError, match="row 4321, column 3"):
        kmeans(points, K, effort="fast")


@pytest.mark.parametrize("options", [{"effort": "default"}, {"effort": "fast", "max_iter": 1}])
def test_other_fits_stay_exact(options):
    points = embeddings()
    result = kmeans(points, K, **options)
    assert share_nearest(points, result.centers, result.labels) == 1


@pytest.mark.parametrize(("emit", "least_share"), [("labels", 0.99), ("distances", 1), ("members", 1)])
def test_the_counts_of_a_table_are_those_of_its_labels(emit, least_share):
    points = embeddings()
    model = reduce_table(points, K, effort="fast", emit=emit, format="npy")
    assert share_nearest(points, model.centers, model.labels) >= least_share
    assert model.counts.tolist() == np.bincount(model.labels).tolist()
