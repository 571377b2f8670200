"""The three exact assigners, which must all give the same labels, and the choice among them."""

import numpy as np
import pytest
from helpers import blobs, heavy_tails, naive_lloyd, squared_distances

from quantize.cluster.assign import assigners
from quantize.cluster.assign.active_set import ActiveSet
from quantize.cluster.assign.brute_force import BruteForce
from quantize.cluster.assign.kd_tree import KdTree
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.points import Points

# The kernels are compiled apart for some widths, and the widest points go through BLAS.
KINDS_AND_WIDTHS = [
    *((BruteForce, width) for width in (1, 2, 3, 4, 7, 12, 40)),
    *((ActiveSet, width) for width in (1, 2, 3, 4, 7, 12, 40)),
    *((KdTree, width) for width in (1, 2, 3, 4, 5, 6, 7)),
]


@pytest.mark.parametrize(("kind", "width"), KINDS_AND_WIDTHS)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_assigner_equals_a_naive_lloyd(kind, width, weighted):
    rows, _ = blobs(1500, width, 6, seed=width, spread=3)
    weights = np.random.default_rng(1).uniform(0.1, 5, len(rows)) if weighted else None
    expected_centers, expected_labels = naive_lloyd(rows, rows[:9], weights)

    assigner = kind(Points(rows, weights) if weighted else Points(rows))
    result = lloyd(assigner, rows[:9].copy(), LloydParams(tol=0, max_iter=1000))

    assert result.stop == "nothing moved"
    np.testing.assert_array_equal(assigner.labels(), expected_labels)
    np.testing.assert_allclose(result.centers, expected_centers, atol=1e-10)


def awkward_rows(name, width, generator):
    """Return 900 rows of a kind that float32 scores get wrong."""
    shape = (900, width)
    match name:
        case "ties":
            return generator.integers(0, 5, shape).astype(float)
        case "timestamps":
            return 1.7e12 + generator.integers(0, 900, shape).astype(float)
        case "two scales":
            return generator.integers(0, 2, (900, 1)) * 2.0**30 + generator.integers(0, 50, shape) / 64
        case "tails":
            return heavy_tails(900, max(width, 2))[:, :width].copy()
        case "tiny":
            return generator.integers(0, 99, shape) * 2.0**-200
        case "huge":
            return generator.integers(0, 99, shape) * 2.0**300
        case "float32":
            return generator.integers(-99, 99, shape).astype(np.float32)


@pytest.mark.parametrize(("kind", "width"), KINDS_AND_WIDTHS)
@pytest.mark.parametrize("name", ["ties", "timestamps", "two scales", "tails", "tiny", "huge", "float32"])
def test_passes_stay_exact_as_some_centers_jump(kind, width, name):
    k = 21
    generator = np.random.default_rng(width)
    rows = awkward_rows(name, width, generator)
    assigner = kind(Points(rows))
    centers = rows[generator.integers(len(rows), size=k)].astype(float)
    for n_jumping in (0, 1, 3, k, 2):
        centers = centers.copy()
        centers[generator.permutation(k)[:n_jumping]] = rows[generator.integers(len(rows), size=n_jumping)]
        squares = squared_distances(rows, centers)
        labels = squares.argmin(axis=1)

        tally = assigner.assign(centers)

        np.testing.assert_array_equal(assigner.labels(), labels)
        np.testing.assert_array_equal(tally.weights, np.bincount(labels, minlength=k))
        np.testing.assert_allclose(tally.errors, np.bincount(labels, squares.min(axis=1), minlength=k), rtol=1e-8)


@pytest.mark.parametrize("kind", [BruteForce, ActiveSet, KdTree])
def test_reordered_centers_get_the_tally_of_a_fresh_pass(kind):
    rows, centers = blobs(800, 3, 7, spread=3)
    order = np.array([3, 0, 6, 1, 5, 2, 4], np.int32)
    rounded = centers[order].round(1)
    squares = squared_distances(rows, rounded)
    labels = squares.argmin(axis=1)
    assigner = kind(Points(rows))
    assigner.assign(centers)

    tally = assigner.reorder(order, rounded)

    np.testing.assert_array_equal(assigner.labels(), labels)
    np.testing.assert_allclose(tally.errors, np.bincount(labels, squares.min(axis=1)))


@pytest.mark.parametrize("kind", [BruteForce, ActiveSet, KdTree])
def test_the_farthest_points_are_distinct_from_the_farthest_down(kind):
    assigner = kind(Points(np.array([[0.0], [9.0], [1.0], [9.0], [5.0]])))
    centers = np.zeros((1, 1))
    assigner.assign(centers)
    assert assigner.farthest(centers, 2).rows.tolist() == [[9], [5]]
    assert assigner.farthest(centers, 5).rows.tolist() == [[9], [5], [1]]


def test_the_tree_prunes_most_distances():
    rows, centers = blobs(20_000, 2, 100, spread=0.4)
    assert KdTree(Points(rows)).assign(centers).evaluations < 0.05 * len(rows) * len(centers)


def test_the_tree_takes_many_points_that_are_all_the_same():
    tally = KdTree(Points(np.ones((30_000, 2)))).assign(np.array([[5.0, 5.0], [1.0, 2.0]]))
    assert tally.weights.tolist() == [0, 30_000]
    assert tally.errors.tolist() == [0, 30_000]


def test_a_box_that_the_tree_gives_to_a_center_has_its_corners_nearest_to_it():
    rows, centers = blobs(2000, 2, 10)
    corners, owners = KdTree(Points(rows)).owned_boxes(centers)
    assert set(owners) == set(range(10))
    nearest = squared_distances(corners.reshape(-1, 2), centers).argmin(axis=1)
    np.testing.assert_array_equal(nearest, owners.repeat(2))


def test_the_active_set_meets_only_the_center_that_moved():
    rows, centers = blobs(5000, 20, 50)
    assigner = ActiveSet(Points(rows))
    assigner.assign(centers)
    moved = centers.copy()
    moved[7] += 0.01
    assert assigner.assign(moved).evaluations < 0.001 * len(rows) * len(centers)


@pytest.mark.parametrize(
    ("shape", "k", "passes", "expected"),
    [
        ((100, 2), 8, 30, BruteForce),
        ((5000, 3), 8, 30, KdTree),
        ((5000, 3), 8, 1, BruteForce),
        ((5000, 3), 1000, 1, KdTree),
        ((5000, 50), 64, 30, ActiveSet),
        ((5000, 50), 64, 2, BruteForce),
    ],
)
def test_the_choice_suits_the_job(shape, k, passes, expected):
    assert type(assigners.choose(Points(np.zeros(shape)), k, passes)) is expected
