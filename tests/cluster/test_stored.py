"""Arrays that are clustered as they are stored. They must give what a copy does, in less memory."""

import tracemalloc

import numpy as np
import pytest
from helpers import blobs

from quantize import kmeans, reduce_table
from quantize.cluster import stored

EVERY_TYPE = pytest.mark.parametrize("dtype", ["float16", "uint8", "int8", "float32", "float64"])
EVERY_FIT = pytest.mark.parametrize(
    ("k", "metric"), [(5, "cosine"), (40, "euclidean"), (256, "cosine"), (256, "euclidean")]
)


@pytest.fixture
def forbid_copies(monkeypatch):
    """A function after which the tests' arrays count as too large to copy."""
    return lambda max_bytes=300_000: monkeypatch.setattr(stored, "MAX_COPY_BYTES", max_bytes)


def vectors(dtype):
    """Return 3,000 wide rows. Among the first ten, one is zero and, if the type allows, one has a NaN."""
    points, _ = blobs(3000, 48, 9)
    lowest = 0 if dtype == "uint8" else -100
    points = (points * 3).clip(lowest, 100).astype(dtype)
    points[5] = 0
    points[9, 1] = np.nan if "float" in dtype else 1
    return points


def traced_peak(work):
    """Return the most bytes that a function had allocated at once."""
    tracemalloc.start()
    try:
        work()
        _, peak = tracemalloc.get_traced_memory()
        return peak
    finally:
        tracemalloc.stop()


def test_every_float16_widens_as_numpy_does():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    np.testing.assert_array_equal(stored.widened(halves), halves.astype(np.float32))


@EVERY_TYPE
@EVERY_FIT
def test_a_stored_file_gives_what_a_copy_does(tmp_path, forbid_copies, dtype, k, metric):
    path = tmp_path / "a.npy"
    np.save(path, vectors(dtype))
    expected = reduce_table(path, k, metric=metric, effort="fast")
    forbid_copies()
    model = reduce_table(path, k, metric=metric, effort="fast")
    np.testing.assert_allclose(model.centers, expected.centers, atol=1e-9)
    assert model.labels.tolist() == expected.labels.tolist()
    assert model.notices == expected.notices


@EVERY_TYPE
@EVERY_FIT
def test_a_stored_array_gets_the_labels_that_a_copy_does(forbid_copies, dtype, k, metric):
    points = vectors(dtype)[10:]
    expected = kmeans(points, k, metric=metric, effort="fast")
    forbid_copies()
    result = kmeans(points, k, metric=metric, effort="fast")
    assert result.labels.tolist() == expected.labels.tolist()
    assert result.predict(points).tolist() == expected.labels.tolist()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_stored_rows_are_scaled_as_a_copy_is(tmp_path, forbid_copies, metric):
    points, _ = blobs(3000, 48, 9)
    path = tmp_path / "a.npy"
    np.save(path, (points * np.arange(1, 49)).astype(np.float16))
    expected = reduce_table(path, 9, metric=metric, scale="standard", emit="distances")
    forbid_copies()
    model = reduce_table(path, 9, metric=metric, scale="standard", emit="distances")
    assert model.labels.tolist() == expected.labels.tolist()
    np.testing.assert_allclose(model.distances, expected.distances, atol=1e-9)


@pytest.mark.parametrize(("options", "itemsize"), [({"metric": "cosine"}, 4), ({"scale": "standard"}, 8)], ids=str)
def test_a_mapped_array_is_never_copied(tmp_path, forbid_copies, options, itemsize):
    points, _ = blobs(40_000, 256, 9)
    path = tmp_path / "a.npy"
    np.save(path, points.astype(np.float16))
    forbid_copies(2_000_000)
    reduce_table(np.ones((9, 40)), 1)  # so that imports are not counted
    peak = traced_peak(lambda: reduce_table(path, 128, effort="fast", threads=2, **options))
    copy_bytes = points.size * itemsize
    assert peak < copy_bytes / 2


def test_labeling_holds_no_copy_of_many_centers_for_each_batch():
    points = np.random.default_rng(0).random((9000, 512), np.float32)
    centers = points[:1024].astype(np.float64)
    assert traced_peak(lambda: reduce_table(points, map=centers, threads=2)) < 6 * centers.nbytes
