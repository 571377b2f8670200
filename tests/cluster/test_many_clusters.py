"""Whole fits with many clusters, which go by regions and neighboring centers where the points allow."""

import numpy as np
import pytest
from helpers import blobs, heavy_tails, squared_distances
from sklearn import preprocessing
from sklearn.cluster import KMeans
from vector_helpers import assert_exact

from quantize import QuantizeError, kmeans, reduce_table
from quantize.cluster.assign import brute_force
from quantize.cluster.strategy import regions


@pytest.fixture
def went_by_regions(monkeypatch):
    """A list that gets, for each fit, whether it went by regions."""
    outcomes = []
    fit = regions.fit

    def spy(*arguments, **keywords):
        result = fit(*arguments, **keywords)
        outcomes.append(result is not None)
        return result

    monkeypatch.setattr(regions, "fit", spy)
    return outcomes


@pytest.mark.parametrize(
    ("seed", "width", "scale", "shift", "dtype", "weighted", "effort"),
    [
        (0, 24, 1e-4, 0, np.float64, False, "fast"),
        (1, 67, 1e-3, 1e4, np.float64, True, "fast"),
        (2, 600, 1e-2, 0, np.float32, False, "fast"),
        (3, 24, 1e-1, 1e4, np.float64, False, "default"),
        (4, 67, 1, 0, np.float64, False, "default"),
        (5, 600, 10, 1e4, np.float64, True, "default"),
        (6, 24, 100, 0, np.float32, False, "best"),
    ],
)
def test_a_fit_by_regions_is_exact_on_any_threads(seed, width, scale, shift, dtype, weighted, effort, went_by_regions):
    points, _ = blobs(140_000 // width + 1500, width, 30, seed=seed, spread=4)
    points = (points * scale + shift).astype(dtype)
    weights = np.random.default_rng(seed).uniform(0.1, 3, len(points)) if weighted else None

    result = kmeans(points, 260, weights=weights, effort=effort, threads=1)

    assert went_by_regions == [True]
    assert len(result.centers) == 260
    assert_exact(points, result, weights if weighted else 1)
    threaded = kmeans(points, 260, weights=weights, effort=effort, threads=3)
    assert threaded.centers.tobytes() == result.centers.tobytes()


def test_swaps_find_every_one_of_many_clusters(went_by_regions):
    points, true_centers = blobs(9000, 16, 300, spread=0.1)
    least_sse = KMeans(300, init=true_centers).fit(points).inertia_
    assert kmeans(points, 300).sse < 1.001 * least_sse
    assert went_by_regions == [True]


def test_noise_ends_below_lloyd(went_by_regions):
    noise = np.random.default_rng(0).normal(size=(3000, 64))
    assert kmeans(noise, 256).sse < 0.99 * KMeans(256, random_state=0).fit(noise).inertia_
    assert went_by_regions == [True]


@pytest.fixture
def bits():
    """Rows of zeros and ones, which are full of ties."""
    return np.random.default_rng(1).integers(0, 2, (9000, 16)).astype(np.float32)


@pytest.fixture
def nonzero_bits(bits):
    bits[bits.sum(axis=1) == 0] = 1
    return bits


def test_ties_stay_exact_after_a_table_sorts_its_centers(bits):
    model = reduce_table(bits, 256, scale="none")
    assert model.labels.tolist() == squared_distances(bits, model.centers).argmin(axis=1).tolist()
    assert model.counts.tolist() == np.bincount(model.labels).tolist()


def test_a_cosine_fit_is_exact(nonzero_bits):
    points = nonzero_bits.astype(float)
    assert_exact(preprocessing.normalize(points), kmeans(points, 256, metric="cosine"))


def test_fewer_distinct_points_than_clusters_leave_no_error(nonzero_bits):
    assert kmeans(nonzero_bits[:200].repeat(50, axis=0), 256).sse == 0


def test_heavy_tails_do_about_as_well_as_lloyd():
    points = heavy_tails(9000, 16)
    assert kmeans(points, 256).sse < 1.02 * KMeans(256, random_state=0).fit(points).inertia_


def test_a_nan_is_named(nonzero_bits):
    nonzero_bits[4321, 3] = np.nan
    with pytest.raises(QuantizeError, match="row 4321, column 3"):
        kmeans(nonzero_bits, 256)


@pytest.mark.parametrize("gap", [300, 1e5, 1.7e9])
def test_far_groups_keep_the_error_exact(gap):
    points = np.random.default_rng(0).normal(size=(3000, 48))
    points[:1500, 0] += gap
    result = kmeans(points, 256)
    assert result.sse == pytest.approx(((points - result.centers[result.labels]) ** 2).sum(), rel=1e-9)


def test_a_large_tally_is_counted_after_the_pass_to_the_same_end(monkeypatch):
    points, _ = blobs(3000, 40, 9)
    expected = kmeans(points, init=points[:50], tol=0)
    monkeypatch.setattr(brute_force, "MAX_TALLY_CELLS", 10)
    result = kmeans(points, init=points[:50], tol=0)
    np.testing.assert_allclose(result.centers, expected.centers, atol=1e-9)
    assert_exact(points, result)


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_rounds_end_when_they_only_win_back_what_their_swaps_lost(monkeypatch, went_by_regions, seed):
    """With one pass to a run of Lloyd, each round's exact pass gains much, and yet the error does not fall."""
    chance = np.random.default_rng(seed)
    sites = chance.uniform(-10, 10, (300, 260))
    rows = sites[chance.integers(300, size=700)] + chance.normal(0, 0.2, (700, 260))
    allowed_rounds = iter(range(20))
    settle = regions.settle

    def counted_settle(*arguments):
        assert next(allowed_rounds, None) is not None, "the rounds do not end"
        return settle(*arguments)

    monkeypatch.setattr(regions, "settle", counted_settle)
    kmeans(rows, 128, weights=chance.uniform(0, 3, 700), metric="cosine", max_iter=1)
    assert went_by_regions == [True]
