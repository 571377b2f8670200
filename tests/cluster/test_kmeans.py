from itertools import combinations, pairwise

import numpy as np
import pytest
from helpers import blobs, heavy_tails, naive_lloyd, squared_distances, sse

import quantize
from quantize import QuantizeError, kmeans
from quantize.cluster import engine
from quantize.cluster.merging import merge_close


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
@pytest.mark.parametrize(("count", "width", "k"), [(300, 2, 7), (40_000, 3, 20), (20_000, 20, 8), (3000, 1, 5)])
def test_the_result_describes_its_own_centers_whatever_the_threads(effort, count, width, k):
    rows, _ = blobs(count, width, 12, spread=2)
    result, again = (kmeans(rows, k, effort=effort, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(result.labels, squared_distances(rows, result.centers).argmin(axis=1))
    np.testing.assert_array_equal(result.labels, result.predict(rows))
    np.testing.assert_array_equal(result.weights, np.bincount(result.labels))
    assert len(result.centers) == k and result.sse == pytest.approx(sse(rows, result.centers))
    assert result.centers.tobytes() == again.centers.tobytes() and result.sse == again.sse


@pytest.mark.parametrize("seed", range(10))
def test_breathing_finds_the_planted_clusters(seed):
    chance = np.random.default_rng(99)
    planted = np.indices((7, 7)).reshape(2, -1).T * 5.0 + chance.normal(0, 0.4, (49, 2))
    rows = planted.repeat(60, axis=0) + chance.normal(size=(49 * 60, 2))
    assert kmeans(rows, 49, seed=seed).sse < 1.001 * sse(rows, naive_lloyd(rows, planted)[0])


def test_init_runs_plain_lloyd():
    rows, _ = blobs(4000, 5, 4, spread=4)
    result = kmeans(rows, 10, init=rows[:10], tol=0)
    np.testing.assert_allclose(result.centers, naive_lloyd(rows, rows[:10])[0], atol=1e-10)


def test_it_says_why_it_stopped():
    rows = np.random.default_rng(0).random((3000, 2))
    stops = [kmeans(rows, init=rows[:20], **options).stop for options in ({"tol": 0}, {"tol": 0.05}, {"max_iter": 2})]
    assert stops == ["nothing moved", "tol", "max-iter"]


def test_an_empty_cluster_takes_the_worst_served_point():
    result = kmeans([[0, 0], [0, 1], [9, 9]], init=[[0, 0], [500, 500]])
    assert result.centers.tolist() == [[0, 0.5], [9, 9]]


def test_weights_act_as_repeated_rows():
    rows, _ = blobs(400, 3, 5)
    weights = np.random.default_rng(0).integers(0, 5, len(rows))
    weighted, repeated = kmeans(rows, 5, weights), kmeans(rows.repeat(weights, axis=0), 5)
    assert weighted.sse == pytest.approx(repeated.sse) and len(weighted.labels) == len(rows)


@pytest.mark.parametrize("method", ["kmeans", "wu", "octree"])
@pytest.mark.parametrize("count", [60, 60_000])
@pytest.mark.parametrize("width", [1, 2, 6])
def test_there_are_no_more_clusters_than_distinct_points(method, count, width):
    chance = np.random.default_rng(0)
    values = chance.normal(size=(12, width))
    rows = np.concatenate([values, values[chance.integers(3, size=count)]])
    result = kmeans(rows, 20, method=method)
    assert sorted(result.centers.tolist()) == sorted(values.tolist()) and result.sse == 0


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize("width", [2, 16])
def test_summaries_keep_outliers_and_small_far_clusters(effort, width):
    rows = heavy_tails(100_000, width)
    unique, counts = np.unique(rows[:, :2], axis=0, return_counts=True)
    floor = kmeans(unique, 12, counts, effort="best").sse + ((rows[:, 2:] - rows[:, 2:].mean(axis=0)) ** 2).sum()
    assert kmeans(rows, 12, effort=effort).sse < floor * (1.1 if effort == "default" else 1.5)


def test_a_few_far_points_that_no_sample_holds_get_a_center():
    rows, _ = blobs(200_000, 8, 5, spread=0.1)
    rows[1234:1237] = 40
    assert [40] * 8 in kmeans(rows, 6).centers.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_merging_leaves_no_close_pair(seed):
    rows, _ = blobs(2000, 2, 6, seed)
    result = kmeans(rows, 40, merge=3)
    assert min(np.linalg.norm(a - b) for a, b in combinations(result.centers, 2)) >= 3
    assert result.weights.sum() == len(rows)


def test_centers_merge_at_their_weighted_mean():
    assert kmeans([0, 1, 50], 3, [3, 1, 1], merge=2).centers.ravel().tolist() == [0.25, 50]


def test_locked_centers_come_first_and_stay_even_unused():
    rows, _ = blobs(1000, 2, 4)
    result = kmeans(rows, 7, lock=[[900, 900], [0, 0], [0, 0]], merge=0.1)
    assert result.centers[:3].tolist() == [[900, 900], [0, 0], [0, 0]] and len(result.centers) == 7
    assert result.weights[0] == result.weights[2] == 0


@pytest.mark.parametrize("width", [1, 3])
def test_max_error_takes_the_fewest_clusters(width):
    rows, _ = blobs(1500, width, 9, spread=0.5)
    result = kmeans(rows, max_error=1)
    assert result.sse / len(rows) <= 1 < kmeans(rows, len(result.centers) - 1).sse / len(rows)
    with pytest.raises(QuantizeError, match="2 clusters leave"):
        kmeans(rows, 2, max_error=0.1)


def test_restarts_never_do_worse():
    rows = np.random.default_rng(0).random((2000, 6))
    assert kmeans(rows, 30, effort="fast", restarts=5).sse < kmeans(rows, 30, effort="fast").sse


def test_cosine_is_spherical_k_means_and_ignores_length():
    chance = np.random.default_rng(0)
    rows = (blobs(3000, 24, 5, spread=3)[0] + 8) * chance.uniform(0.01, 100, (3000, 1))
    rows[5] = 0
    result = kmeans(rows, 5, metric="cosine")
    units = np.delete(rows, 5, axis=0) / np.linalg.norm(np.delete(rows, 5, axis=0), axis=1, keepdims=True)
    labels = (units @ result.centers.T).argmax(axis=1)
    sums = np.array([units[labels == cluster].sum(axis=0) for cluster in range(5)])
    np.testing.assert_allclose(result.centers, sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=1e-9)
    assert result.labels.tolist() == np.insert(labels, 5, -1).tolist()


def optimum(values, weights, k):
    """The least 1-D error, by the plain O(k n²) dynamic program."""
    order = np.argsort(values)
    values, weights, count = values[order], weights[order], len(values)
    cost = np.full((count + 1, count + 1), np.inf)
    for start, stop in combinations(range(count + 1), 2):
        offsets = values[start:stop] - values[start]
        cost[start, stop] = weights[start:stop] @ (offsets - np.average(offsets, weights=weights[start:stop])) ** 2
    best = cost[0]
    for _ in range(k - 1):
        best = np.minimum(best, (best[:, None] + cost).min(axis=0))
    return best[-1]


@pytest.mark.parametrize("seed", range(30))
def test_one_dimension_is_solved_exactly(seed):
    chance = np.random.default_rng(seed)
    values = [
        chance.normal(size=50),
        np.arange(48.0),  # every price ties
        chance.lognormal(0, 4, 50),
        chance.integers(0, 12, 50).astype(float),
        1.7e9 * chance.integers(0, 2, 50) + chance.integers(0, 999, 50) / 1024,
    ][seed % 5]
    weights, k = chance.uniform(0.1, 9, len(values)) if seed % 2 else np.ones(len(values)), chance.integers(1, 30)
    assert kmeans(values, k, weights).sse == pytest.approx(optimum(values, weights, k), rel=1e-7, abs=1e-12)


def test_many_evenly_spaced_values_are_cut_evenly():
    assert kmeans(np.arange(70_000), 7).weights.tolist() == [10_000] * 7


def test_wu_makes_the_cut_that_leaves_the_least_error():
    chance = np.random.default_rng(0)
    rows = chance.integers(0, 16, (300, 3)).astype(float) ** [1, 1.2, 0.8]
    halves = [
        (rows[rows[:, axis] < cut], rows[rows[:, axis] >= cut])
        for axis in range(3)
        for cut in np.unique(rows[:, axis])[1:]
    ]
    best = min(halves, key=lambda pair: sum(half.var(axis=0).sum() * len(half) for half in pair))
    np.testing.assert_allclose(
        sorted(kmeans(rows, 2, method="wu").centers.tolist()), sorted(half.mean(axis=0).tolist() for half in best)
    )


def test_the_octree_folds_its_lightest_node_first():
    rows = [[0, 0], [3, 3], [5, 5], [8, 8]]
    assert sorted(kmeans(rows, 3, [9, 9, 1, 2], method="octree").centers.tolist()) == [[0, 0], [3, 3], [7, 7]]


def test_the_methods_rank_as_expected():
    rows, _ = blobs(5000, 3, 30, spread=2)
    errors = [kmeans(rows, 40, method=method).sse for method in ("kmeans", "wu", "octree")]
    assert all(less < more for less, more in pairwise(errors))


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize(("count", "width"), [(9, 2), (50_000, 1), (50_000, 3), (50_000, 20)])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_a_bad_number_is_named(effort, count, width, bad):
    rows, _ = blobs(count, width, 3)
    rows[7, width - 1] = bad
    with pytest.raises(QuantizeError, match=f"row 7, column {width - 1} is"):
        kmeans(rows, 3, effort=effort)


@pytest.mark.parametrize(
    ("options", "message"),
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
def test_wrong_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        kmeans(**{"points": [[0, 0], [1, 1], [2, 2]], "k": 2, **options})


def test_the_input_is_left_alone_and_may_be_strided_or_read_only():
    rows = np.asfortranarray(blobs(500, 4, 3)[0])[::2]
    rows.flags.writeable = False
    assert kmeans(rows, 3, metric="cosine").sse == kmeans(rows.copy(), 3, metric="cosine").sse


@pytest.mark.parametrize("name", ["table.csv", "table.json"])
def test_a_saved_clustering_labels_alike(tmp_path, name):
    rows, _ = blobs(500, 3, 6, spread=4)
    result = kmeans(rows, 6, metric="cosine")
    quantize.save_table(result, tmp_path / name, ["a", "b", "c"])
    np.testing.assert_array_equal(quantize.load_table(tmp_path / name).predict(rows), result.labels)


@pytest.mark.parametrize("seed", range(8))
def test_merging_joins_the_closest_pair_first(seed):
    generator = np.random.default_rng(seed)
    centers, weights, locked = generator.random((60, 2)), generator.uniform(1, 9, 60), seed % 3
    merged = merge_close(centers, weights, 0.2, locked)
    while True:
        squares = squared_distances(centers, centers) + np.tri(len(centers))
        squares[:, :locked] = 1
        one, other = np.unravel_index(squares.argmin(), squares.shape)
        if squares[one, other] >= 0.2**2:
            break
        if one >= locked:
            centers[one] = np.average(centers[[one, other]], axis=0, weights=weights[[one, other]])
        weights[one] += weights[other]
        centers, weights = np.delete(centers, other, axis=0), np.delete(weights, other)
    np.testing.assert_allclose(merged, centers)


def test_max_error_makes_few_large_fits_and_wastes_few_clusters(monkeypatch):
    rows, tried, fit_k = np.random.default_rng(0).normal(size=(3000, 16)), [], engine._fit_k
    monkeypatch.setattr(engine, "_fit_k", lambda problem, k, options: tried.append(k) or fit_k(problem, k, options))
    result = kmeans(rows, max_error=2)
    assert sum(tried) < 5 * len(result.centers) and result.sse == pytest.approx(sse(rows, result.centers))
    assert result.sse / len(rows) <= 4 < kmeans(rows, len(result.centers) * 98 // 100).sse / len(rows)
