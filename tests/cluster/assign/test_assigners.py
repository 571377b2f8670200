import numpy as np
import pytest
from helpers import blobs, heavy_tails, naive_lloyd, squared_distances

from quantize.cluster.assign.assigners import ActiveSet, BruteForce, KdTree
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.points import Points

PAIRS = [
    (kind, width)
    for kind in (BruteForce, ActiveSet, KdTree)
    for width in (1, 2, 3, 4, 7, 12, 40)
    if width <= 8 or kind is not KdTree
]


@pytest.mark.parametrize(("kind", "width"), PAIRS)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_assigner_equals_a_naive_lloyd(kind, width, weighted):
    rows, _ = blobs(1500, width, 6, seed=width, spread=3)
    weights = np.random.default_rng(1).uniform(0.1, 5, len(rows)) if weighted else None
    centers, labels = naive_lloyd(rows, rows[:9], weights)
    assigner = kind(Points(rows, weights) if weighted else Points(rows))
    state = lloyd(assigner, rows[:9].copy(), LloydParams(tol=0, max_iter=1000))
    assert state.stop == "nothing moved"
    np.testing.assert_array_equal(assigner.labels(), labels)
    np.testing.assert_allclose(state.centers, centers, atol=1e-10)


def awkward(name, width, chance):
    return {
        "ties": lambda: chance.integers(0, 5, (900, width)).astype(float),
        "timestamps": lambda: 1.7e12 + chance.integers(0, 900, (900, width)).astype(float),
        "two scales": lambda: chance.integers(0, 2, (900, 1)) * 2.0**30 + chance.integers(0, 50, (900, width)) / 64,
        "tails": lambda: heavy_tails(900, max(width, 2))[:, :width].copy(),
        "tiny": lambda: chance.integers(0, 99, (900, width)) * 2.0**-200,
        "huge": lambda: chance.integers(0, 99, (900, width)) * 2.0**300,
        "float32": lambda: chance.integers(-99, 99, (900, width)).astype(np.float32),
    }[name]()


@pytest.mark.parametrize(("kind", "width"), PAIRS)
@pytest.mark.parametrize("name", ["ties", "timestamps", "two scales", "tails", "tiny", "huge", "float32"])
def test_labels_and_tallies_stay_exact_as_some_centers_jump(kind, width, name):
    chance = np.random.default_rng(width)
    rows = awkward(name, width, chance)
    assigner, centers = kind(Points(rows)), rows[chance.integers(len(rows), size=21)].astype(float)
    for movers in (0, 1, 3, 21, 2):
        centers = centers.copy()
        centers[chance.permutation(21)[:movers]] = rows[chance.integers(len(rows), size=movers)]
        tally, distances = assigner.assign(centers), squared_distances(rows, centers)
        labels = distances.argmin(axis=1)
        np.testing.assert_array_equal(assigner.labels(), labels)
        np.testing.assert_array_equal(tally.weights, np.bincount(labels, minlength=21))
        np.testing.assert_allclose(tally.errors, np.bincount(labels, distances.min(axis=1), 21), rtol=1e-8)


def test_the_tree_prunes_most_distances():
    rows, centers = blobs(20_000, 2, 100, spread=0.4)
    assert KdTree(Points(rows)).assign(centers).evaluations < 0.05 * len(rows) * len(centers)


def test_the_active_set_meets_only_the_center_that_moved():
    rows, centers = blobs(5000, 20, 50)
    assigner = ActiveSet(Points(rows))
    assigner.assign(centers)
    moved = centers.copy()
    moved[7] += 0.01
    assert assigner.assign(moved).evaluations < 0.001 * len(rows) * len(centers)
