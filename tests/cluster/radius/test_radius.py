"""`kmeans` with a `radius`: no point is beyond it, and the clusters are few."""

import numpy as np
import pytest
from helpers import blobs, heavy_tails, squared_distances

from quantize import QuantizeError, kmeans, reduce_table
from quantize.cluster import stored
from quantize.cluster.radius import cover


def largest_distance(points, centers, labels):
    return np.linalg.norm(np.asarray(points, float) - centers[labels], axis=1).max()


def greedy_cover_size(points, radius):
    covers = squared_distances(points, points) <= radius**2
    count = 0
    while covers.size:
        covers = covers[:, ~covers[covers.sum(axis=1).argmax()]]
        count += 1
    return count


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def with_near_duplicates(count, n_copies, width):
    """Return unit vectors, of which the last are copies of the first at a distance of about 0.25."""
    generator = np.random.default_rng(0)
    originals = unit(generator.normal(size=(count, width)))
    copies = unit(originals[:n_copies] + 0.25 * unit(generator.normal(size=(n_copies, width))))
    return np.vstack([originals, copies]).astype(np.float32)


@pytest.mark.parametrize("seed", range(30))
def test_no_point_is_beyond_the_radius(seed):
    generator = np.random.default_rng(seed)
    width = [1, 2, 3, 6, 7, 40][seed % 6]
    points, _ = blobs(int(generator.choice([1, 5, 400])), width, k=3, seed=seed)
    points = [points, points.round(), points + 1e9, points.astype(np.float32), points**9][seed % 5]
    radius = float(generator.choice([0, 0.5, 1, 2, 1e200])) * width**0.5
    result = kmeans(points, radius=radius, effort="fast")
    assert largest_distance(points, result.centers, result.labels) <= radius
    assert np.bincount(result.labels).min() > 0


@pytest.mark.parametrize("width", [2, 3, 5, 20])
def test_the_radius_holds_between_unit_vectors(width):
    points = blobs(500, width, k=4, spread=3)[0].astype(np.float32)
    result = kmeans(points, radius=0.4, metric="cosine", effort="fast")
    assert largest_distance(unit(points.astype(float)), unit(result.centers), result.labels) <= 0.4


@pytest.mark.parametrize("radius", [0.4, 1, 3])
def test_the_plane_takes_fewer_centers_than_greedy_set_cover(radius):
    points, _ = blobs(700, width=2, k=8, spread=1.5)
    assert len(kmeans(points, radius=radius).centers) <= 0.85 * greedy_cover_size(points, radius)


@pytest.mark.parametrize("width", [2, 9])
def test_a_radius_of_zero_leaves_the_distinct_points(width):
    points = heavy_tails(3000, width)
    assert len(kmeans(points, radius=0, effort="fast").centers) == len(np.unique(points, axis=0))


@pytest.mark.parametrize("width", [2, 30])
def test_each_tight_blob_gets_one_center_at_its_mean(width):
    generator = np.random.default_rng(0)
    planted = np.arange(2000) % 5
    points = 100.0 * planted[:, None] + unit(generator.normal(size=(2000, width)))
    result = kmeans(points, radius=1.3)
    means = [points[planted == number].mean(axis=0) for number in range(5)]
    assert result.centers[np.argsort(result.centers[:, 0])] == pytest.approx(np.array(means))


@pytest.mark.parametrize("width", [2, 10])
def test_each_point_gets_its_nearest_center(width):
    points, _ = blobs(400, width, k=3)
    result = kmeans(points, radius=0.7 * width**0.5)
    assert (result.labels == squared_distances(points, result.centers).argmin(axis=1)).all()


def test_near_duplicates_go_without_all_pairs_being_compared(monkeypatch):
    monkeypatch.setattr(stored, "MAX_COPY_BYTES", 1)  # as a large file's rows are, these are converted on access
    monkeypatch.setattr(cover, "MAX_LABELING_COST", 0)
    points = with_near_duplicates(11_000, 1000, width=96)
    model = reduce_table(points, metric="cosine", radius=0.3, emit="members", format="npy")
    assert 11_000 <= len(model.members) <= 11_010
    assert largest_distance(points, points[model.members], model.labels) <= 0.3


@pytest.mark.parametrize("width", [2, 10])
def test_locked_centers_spare_new_ones(width):
    points = np.outer([0, 0.1, 0.2, 7], np.ones(width))
    locked = np.outer([50, 0.1], np.ones(width))
    result = kmeans(points, radius=1, lock=locked)
    assert result.centers[:, 0].tolist() == [50, 0.1, 7]
    assert result.labels.tolist() == [1, 1, 1, 2]


def test_a_point_without_weight_is_covered_too():
    points = np.array([[0.0], [1], [50]])
    result = kmeans(points, weights=[1, 1, 0], radius=1)
    assert largest_distance(points, result.centers, result.labels) <= 1
    assert sorted(result.weights) == [0, 2]


def test_wide_centers_come_sorted():
    points = np.random.default_rng(0).integers(9, size=(60, 12))
    assert reduce_table(points, radius=0).centers.tolist() == sorted(points.tolist())


def test_k_is_a_cap():
    assert len(kmeans([0, 10, 20], 5, radius=1).centers) == 3
    with pytest.raises(QuantizeError, match="takes 3 clusters to keep every row within the radius, but k allows 2"):
        kmeans([0, 10, 20], 2, radius=1)


@pytest.mark.parametrize("options", [{"radius": 1}, {"k": 2, "sizes": "equal"}])
def test_a_missing_value_is_refused(options):
    with pytest.raises(QuantizeError, match="row 1"):
        kmeans([[0, 0], [np.nan, 1], [2, 2]], **options)


@pytest.mark.parametrize("width", [2, 24])
def test_the_threads_change_nothing(width):
    points, _ = blobs(11_000, width, k=5)
    one, three = (kmeans(points, radius=0.06 * width, effort="fast", threads=threads) for threads in (1, 3))
    assert one.centers.tobytes() == three.centers.tobytes()
