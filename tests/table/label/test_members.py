"""The real row that is nearest each center."""

import io

import numpy as np
import pyarrow
import pytest
import scipy.sparse
from helpers import SAMPLES, blobs, squared_distances

import quantize
from quantize.table.label.members import Members, nearest_of_each_cluster


def test_the_first_of_equally_near_rows_is_the_member():
    labels = np.array([1, 0, 1, 0, 1], np.int32)
    distances = np.array([3.0, 2, 1, 2, 1])
    assert nearest_of_each_cluster(labels, distances).tolist() == [1, 2]


def test_a_row_without_a_distance_is_no_member():
    labels = np.array([-1, 0, 2, 2], np.int32)
    distances = np.array([np.nan, np.nan, np.nan, 5])
    assert nearest_of_each_cluster(labels, distances).tolist() == [3]


@pytest.mark.parametrize("kind", [pyarrow.string(), pyarrow.string_view()], ids=str)
def test_a_later_batch_replaces_only_the_members_that_it_beats(kind):
    def members(distances, names):
        table = pyarrow.table({"name": pyarrow.array(names, kind)})
        return Members.among(np.array([0, 1], np.int32), np.array(distances), table)

    merged = members([1.0, 5], ["a", "b"]).merged(members([1.0, 2], ["c", "d"]))
    assert merged.rows["name"].to_pylist() == ["a", "d"]


@pytest.mark.parametrize("holder", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])
def test_an_array_of_members_holds_the_rows_nearest_the_centers(holder):
    points, _ = blobs(200, 3, 4)
    points[:, 1] = 0  # a sparse matrix sets this column aside
    model = quantize.reduce_table(holder(points), 4, emit="members", format="npy")
    nearest = squared_distances(points, model.centers).argmin(axis=0)
    assert model.members.tolist() == nearest.tolist()
    np.testing.assert_array_equal(np.load(io.BytesIO(model.data)), points[nearest])


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_members_serve_as_centers_on_the_globe(run, suffix):
    towns = SAMPLES / "places.csv"
    run(towns, "--metric", "geo", "--radius", "400", "--emit", "members", "-o", f"hubs.{suffix}")
    model = quantize.reduce_table(towns, metric="geo", map=f"hubs.{suffix}", emit="distances")
    assert 300 < model.distances.max() <= 400
