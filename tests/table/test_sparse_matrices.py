"""Sparse matrices as tables: their forms, the command's outputs, limits and damage."""

import io
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from sklearn import metrics
from vector_helpers import documents, npz

from quantize import OptionError, QuantizeError, kmeans, reduce_table


def with_each_entry_in_halves(matrix):
    """Return the same matrix in coordinate form, with every entry listed twice at half its value."""
    halves = matrix.tocoo() / 2
    places = (np.tile(halves.row, 2), np.tile(halves.col, 2))
    return scipy.sparse.coo_array((np.tile(halves.data, 2), places), shape=matrix.shape)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_form_of_a_matrix_gives_the_same_table(metric):
    matrix, _ = documents()
    expected = reduce_table(matrix, 6, metric=metric)
    forms = [
        matrix.tolil(),
        scipy.sparse.csc_matrix(matrix),
        npz(matrix),
        npz(matrix.tocsc()),
        npz(with_each_entry_in_halves(matrix)),
    ]
    for form in forms:
        assert reduce_table(form, 6, metric=metric).data == expected.data


def test_a_sparse_silhouette_is_scikit_learns():
    matrix, _ = documents()
    model = reduce_table(matrix, "6-6")
    assert model.report[0]["silhouette"] == pytest.approx(metrics.silhouette_score(matrix, model.labels))


@pytest.fixture
def wide_matrix(run):
    """600 wide documents and then a zero row, which are also in a.npz, in the folder where the command runs."""
    matrix, _ = documents(width=30_000)
    matrix = scipy.sparse.vstack([matrix, scipy.sparse.csr_array((1, 30_000))]).tocsr()
    Path("a.npz").write_bytes(npz(matrix))
    return matrix


@pytest.mark.parametrize("table", ["t.csv", "t.json"])
def test_a_saved_table_gives_the_labels_of_its_fit(run, wide_matrix, table):
    fitted = run("a.npz", "-k6", "--metric=cosine", "--emit=labels", "--save-table", table)
    assert "1 zero row" in fitted.err
    assert fitted.stdout.startswith(b"row,cluster\n0,")
    assert fitted.stdout.endswith(b"\n600,\n")
    assert run("a.npz", "--map", table, "--emit=labels").stdout == fitted.stdout


def test_distances_are_to_the_nearest_saved_center(run, wide_matrix):
    run("a.npz", "-k4-7", "--emit=distances", "-o", "d.npy", "--save-table=c.npy")
    distances = metrics.pairwise_distances(wide_matrix, np.load("c.npy"))
    np.testing.assert_allclose(np.load("d.npy"), distances.min(axis=1), atol=1e-7)


def test_each_saved_center_has_a_member_of_its_own_cluster(wide_matrix):
    centers = reduce_table("a.npz", "4-7").centers
    np.save("c.npy", centers)
    labels = metrics.pairwise_distances(wide_matrix, centers).argmin(axis=1)
    members = reduce_table("a.npz", map="c.npy", emit="members").members
    assert len(centers) == 6
    assert labels[members].tolist() == list(range(6))


def test_a_wide_table_is_refused_as_parquet(refused, wide_matrix):
    assert "too wide for parquet" in refused("a.npz", "-k6", "-o", "t.parquet")


def test_scaling_is_refused(refused, wide_matrix):
    assert "--scale is not for a sparse matrix" in refused("a.npz", "-k6", "--scale=standard", status=2)


@pytest.fixture(scope="module")
def widest_matrix():
    matrix, _ = documents(count=60, width=2_000_000)
    return matrix


def test_millions_of_columns_are_fitted(widest_matrix):
    assert kmeans(widest_matrix, 2).centers.shape == (2, 2_000_000)


def test_centers_that_would_not_fit_in_memory_are_refused(widest_matrix, monkeypatch):
    monkeypatch.setattr("quantize.table.clean.sparse.physical_memory", lambda: 10**8)
    with pytest.raises(QuantizeError, match=r"20 centers would take 0\.3 GB"):
        kmeans(widest_matrix, 20)


def test_a_method_for_dense_points_is_refused(widest_matrix):
    with pytest.raises(OptionError, match="method"):
        kmeans(widest_matrix, 2, method="wu")


def test_too_many_columns_are_refused():
    with pytest.raises(QuantizeError, match="over the limit"):
        kmeans(scipy.sparse.csr_array((3, 10**8)), 2)


def archive(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def test_an_archive_of_dense_arrays_is_refused():
    with pytest.raises(QuantizeError, match="no sparse matrix"):
        reduce_table(archive(vectors=np.ones((3, 3))), 1)


def with_one_number_changed(data, generator):
    """Return a saved sparse matrix in which a random element of one array is replaced."""
    arrays = {name: array.copy() for name, array in np.load(io.BytesIO(data)).items()}
    name = generator.choice([name for name, array in arrays.items() if array.ndim])
    arrays[name][generator.integers(len(arrays[name]))] = generator.choice([-1, 0, 13, 10**5])
    return archive(**arrays)


def test_a_damaged_archive_is_read_or_refused_in_one_line():
    generator = np.random.default_rng(0)
    matrix, _ = documents(count=12, width=200)
    forms = [npz(matrix), npz(matrix.tocoo())]
    for trial in range(150):
        data = with_one_number_changed(forms[trial % 2], generator)
        if trial % 5 == 0:
            data = data[: generator.integers(100, 3000)]
        try:
            assert reduce_table(data, 2).n_rows
        except QuantizeError as error:
            assert "\n" not in str(error)
