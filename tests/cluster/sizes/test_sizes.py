"""`kmeans` with `sizes`: the bounds hold for the labels as they are returned, and the error is low."""

import numpy as np
import pytest
from helpers import blobs, heavy_tails, squared_distances
from scipy.optimize import linear_sum_assignment, linprog
from scipy.sparse import eye, kron, vstack

from quantize import QuantizeError, kmeans, parallel, reduce_table
from quantize.cluster.sizes import assigner

WEIGHTS = {
    "small whole": lambda generator, count: generator.integers(1, 11, count).astype(float),
    "nearly alike": lambda generator, count: generator.uniform(9, 10, count),
    "long tail": lambda generator, count: np.ceil(100 * generator.pareto(1.2, count)),
    "all a tenth": lambda generator, count: np.full(count, 0.1),
}


def awkward_points(generator, count):
    """Return points that are plain, full of repeats, far from zero, long-tailed or all the same."""
    width = int(generator.choice([1, 2, 3, 12]))
    points = generator.normal(size=(count, width))
    islands = 1e9 + points + 100 * generator.integers(3, size=(count, 1))
    return [points, points.round(), islands, heavy_tails(count, 2), 0 * points][generator.integers(5)]


def error_of(points, centers, labels):
    return ((points - centers[labels]) ** 2).sum()


def least_error(points, centers, low, high):
    """Return the least error of any sharing of the points within the bounds, by linear programming."""
    count, k = len(points), len(centers)
    by_point = kron(eye(count), np.ones((1, k)))
    by_cluster = kron(np.ones((1, count)), eye(k))
    return linprog(
        squared_distances(points, centers).ravel(),
        A_ub=vstack([by_cluster, -by_cluster]),
        b_ub=[high] * k + [-low] * k,
        A_eq=by_point,
        b_eq=np.ones(count),
    ).fun


@pytest.mark.parametrize("seed", range(24))
def test_bounds_on_rows_hold(seed):
    generator = np.random.default_rng(seed)
    count = int(generator.choice([9, 70, 2500]))
    k = int(generator.choice([1, 2, 7, 9]))
    low, high = [(count // k, None), (None, -(-count // k)), (count // k * 0.9, count / k * 1.1 + 1)][seed % 3]
    labels = kmeans(awkward_points(generator, count), k, sizes=(low, high), effort="fast").labels
    sizes = np.bincount(labels)
    assert sizes.min() >= (low or 1)
    assert sizes.max() <= (high or count)
    assert len(sizes) == k


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("seed", range(6))
def test_equal_weights_differ_by_at_most_the_heaviest_row(kind, seed):
    generator = np.random.default_rng(seed)
    count, k = [(12, 12), (150, 20), (1500, 7)][seed % 3]
    weights = WEIGHTS[kind](generator, count)
    labels = kmeans(awkward_points(generator, count), k, weights, sizes="equal", effort="fast").labels
    loads = np.bincount(labels, weights, minlength=k)
    assert loads.min() > 0
    assert loads.max() - loads.min() <= weights.max() * (1 + 1e-12)


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("seed", range(3))
def test_bounds_on_weight_hold(kind, seed):
    generator = np.random.default_rng(seed)
    weights = WEIGHTS[kind](generator, 2000).clip(max=20_000)
    low, high = weights.sum() / 8 * np.array([0.99, 1.01])
    labels = kmeans(awkward_points(generator, 2000), 8, weights, sizes=(low, high), effort="fast").labels
    loads = np.bincount(labels, weights)
    assert low <= loads.min() <= loads.max() <= high


def test_bounds_hold_where_distances_differ_beyond_a_floats_digits():
    generator = np.random.default_rng(0)
    points = generator.standard_cauchy((1500, 2)) ** 3
    weights = generator.lognormal(0, 1, 1500)
    low = 0.98 * weights.sum() / 20
    labels = kmeans(points, 20, weights, sizes=(low, None), effort="fast").labels
    assert np.bincount(labels, weights, minlength=20).min() >= low


def test_making_weighted_rows_whole_costs_little_error():
    points = np.random.default_rng(0).random((3000, 2))
    weights = np.random.default_rng(1).uniform(9, 10, 3000)
    weighted = kmeans(points, 30, weights, sizes="equal", effort="fast")
    free = kmeans(points, 30, weights)
    assert weighted.sse < 1.06 * free.sse


def test_centers_and_errors_are_those_of_the_labels():
    points, _ = blobs(900, width=3, k=4)
    weights = np.random.default_rng(0).uniform(1, 5, 900)
    result = kmeans(points, 6, weights, sizes="equal")
    for label, center in enumerate(result.centers):
        own = result.labels == label
        assert center == pytest.approx(np.average(points[own], axis=0, weights=weights[own]))
        assert result.errors[label] == pytest.approx(weights[own] @ squared_distances(points[own], [center])[:, 0])


def test_equal_planted_clusters_are_found():
    generator = np.random.default_rng(0)
    planted = np.repeat(np.arange(25), 200)
    points = 10.0 * np.column_stack(np.divmod(planted, 5)) + generator.normal(size=(5000, 2)) * 0.5
    labels = kmeans(points, 25, sizes="equal").labels
    assert len(set(zip(planted, labels, strict=True))) == 25


def test_bounds_that_do_not_bind_change_nothing():
    points, _ = blobs(3000, width=2, k=5)
    assert (kmeans(points, 5, sizes=(1, 3000)).labels == kmeans(points, 5).labels).all()


@pytest.mark.parametrize(("low", "high"), [(200, 200), (150, 1200), (0, 230), (180, 215)])
def test_sharing_among_fixed_centers_has_the_least_error(low, high):
    points, _ = blobs(1200, width=2, k=3, spread=2)
    centers = np.vstack([points[:5], [[60, 60]]])
    labels = reduce_table(points, map=centers, sizes=(low, high)).labels
    assert error_of(points, centers, labels) == pytest.approx(least_error(points, centers, low, high))


@pytest.mark.parametrize("limit", ["MAX_SHARED_CELLS", "MAX_KEPT_CELLS", "MAX_UNSTAGED_POINTS"])
def test_sharing_is_best_by_the_paths_that_large_tables_take(monkeypatch, limit):
    monkeypatch.setattr(assigner, limit, 1)
    points, _ = blobs(400, width=2, k=2)
    centers = points[:4]
    labels = reduce_table(points, map=centers, sizes="equal").labels
    costs = squared_distances(points, centers).repeat(100, axis=1)
    assert error_of(points, centers, labels) == pytest.approx(costs[linear_sum_assignment(costs)].sum())


@pytest.mark.parametrize("k", [2, 4])
def test_locked_centers_stay_and_get_their_share(k):
    points, _ = blobs(400, width=2, k=3)
    result = kmeans(points, k, sizes="equal", lock=[[50, 50], [0, 0]])
    assert result.centers[:2].tolist() == [[50, 50], [0, 0]]
    assert np.bincount(result.labels).tolist() == [400 // k] * k


def test_initial_centers_keep_their_places():
    result = kmeans([0, 1, 2, 10], init=[[9], [0]], sizes="equal")
    assert result.labels.tolist() == [1, 1, 0, 0]


def test_more_clusters_than_memory_holds_are_refused(monkeypatch):
    monkeypatch.setattr(parallel, "physical_memory", lambda: 1e6)
    with pytest.raises(QuantizeError, match="500 clusters of bounded sizes in this machine's memory"):
        kmeans(np.arange(1000.0), 500, sizes="equal")


def test_the_threads_change_nothing():
    points, _ = blobs(9000, width=14, k=5)
    one, three = (kmeans(points, 8, sizes=(1000, 1200), threads=threads) for threads in (1, 3))
    assert one.centers.tobytes() == three.centers.tobytes()


@pytest.mark.parametrize(
    ("weights", "sizes", "message"),
    [
        (None, (4, None), "has 10 rows, too few for 3 clusters of at least 4: 3 x 4 = 12"),
        (None, (None, 3.5), "has 10 rows, too many for 3 clusters of at most 3: 3 x 3 = 9"),
        (None, (3.2, 3.8), "no whole number lies from 3.2 to 3.8"),
        ([2.5] * 10, (9, None), "has a total weight of 25, too little for 3 clusters of at least 9: 3 x 9 = 27"),
        ([50] + [1] * 9, (None, 40), "has a row that weighs 50, over a cluster's limit of 40"),
        ([50] + [1] * 9, (5, None), "too little for the other 2 clusters: 2 x 5 = 10"),
        ([2] * 10, (None, 7), "no way was found to fit them whole into 3 clusters"),
    ],
)
def test_impossible_bounds_are_refused(weights, sizes, message):
    with pytest.raises(QuantizeError, match=message):
        kmeans(np.arange(10.0), 3, weights, sizes=sizes)


@pytest.mark.parametrize("sizes", [(5, 2), (None, None), (-1, 4), (1, 2, 3), 5, "5", "-", "a-b", (1, np.nan)])
def test_malformed_sizes_are_refused(sizes):
    with pytest.raises(QuantizeError, match="sizes must be equal, or a range"):
        kmeans(np.arange(10.0), 3, sizes=sizes)
