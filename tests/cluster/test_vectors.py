"""Many clusters, sparse points, and arrays that stay as they are stored."""

import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.spatial
from helpers import blobs, heavy_tails, read_rows, squared_distances
from sklearn import cluster, metrics, preprocessing

import quantize
from quantize import OptionError, QuantizeError, kmeans, reduce_table
from quantize.cluster import stored
from quantize.cluster.assign import assigners, regional
from quantize.cluster.points import Points
from quantize.cluster.strategy import regions


def assert_exact(points, result, weights=1):
    points = points.toarray() if scipy.sparse.issparse(points) else points
    squares = scipy.spatial.distance.cdist(points.astype(float), result.centers, "sqeuclidean")
    own = squares[np.arange(len(squares)), result.labels]
    np.testing.assert_allclose(own, squares.min(axis=1), atol=1e-9 * squares.mean())
    weights = np.broadcast_to(weights, len(squares))
    np.testing.assert_allclose(result.weights, np.bincount(result.labels, weights))
    np.testing.assert_allclose(result.errors, np.bincount(result.labels, weights * own), 1e-6, 1e-9 * squares.mean())


@pytest.fixture
def regional_fits(monkeypatch):
    """Whether each fit went by regions."""
    found, fit = [], regions.fit

    def spy(*arguments):
        found.append((result := fit(*arguments)) is not None)
        return result

    monkeypatch.setattr(regions, "fit", spy)
    return found


@pytest.mark.parametrize("seed", range(7))
def test_a_fit_by_regions_is_exact_for_its_centers_on_any_threads(seed, regional_fits):
    generator, width = np.random.default_rng(seed), [24, 67, 600][seed % 3]
    points = blobs(140_000 // width + 1500, width, 30, seed, 4)[0] * 10.0 ** (seed - 4) + seed % 2 * 1e4
    points = points.astype([np.float64, np.float32][seed in (2, 6)])
    weights = generator.uniform(0.1, 3, len(points)) if seed % 4 == 1 else None
    options = {"effort": ["fast", "default", "best"][seed // 3], "weights": weights}
    result = kmeans(points, 260, threads=1, **options)
    assert_exact(points, result, 1 if weights is None else weights)
    assert len(result.centers) == 260 and regional_fits == [True]
    assert kmeans(points, 260, threads=3, **options).centers.tobytes() == result.centers.tobytes()


def test_swaps_find_every_one_of_many_clusters_and_noise_ends_below_lloyd(regional_fits):
    points, middles = blobs(9000, 16, 300, spread=0.1)
    truth = cluster.KMeans(300, init=middles).fit(points).inertia_
    assert kmeans(points, 300).sse < 1.001 * truth
    noise = np.random.default_rng(0).normal(size=(3000, 64))
    assert kmeans(noise, 256).sse < 0.99 * cluster.KMeans(256, random_state=0).fit(noise).inertia_
    assert regional_fits == [True, True]


def test_still_regions_cost_nothing():
    points = Points(blobs(4000, 8, 40)[0])
    centers = kmeans(points.rows, 40).centers
    assigner = regional.Regional(points, regional.Frame(np.zeros(8), 1.0), 32, spherical=False)
    assigner.start(squared_distances(points.rows, centers).argmin(axis=1).astype(np.int32), centers)
    assert [assigner.assign(centers.copy()).evaluations for _ in range(2)] == [4000 * 32, 0]


def test_cosine_sorting_and_odd_points_keep_a_fit_by_regions_exact():
    points = np.random.default_rng(1).integers(0, 2, (9000, 16)).astype(np.float32)  # full of ties
    model = reduce_table(points, 256, scale="none")
    assert model.labels.tolist() == squared_distances(points, model.centers).argmin(axis=1).tolist()
    assert model.counts.tolist() == np.bincount(model.labels).tolist()
    points[points.sum(axis=1) == 0] = 1
    assert_exact(preprocessing.normalize(points.astype(float)), kmeans(points.astype(float), 256, metric="cosine"))
    assert kmeans(points[:200].repeat(50, axis=0), 256).sse == 0
    tailed = heavy_tails(9000, 16)
    assert kmeans(tailed, 256).sse < 1.02 * cluster.KMeans(256, random_state=0).fit(tailed).inertia_
    points[4321, 3] = np.nan
    with pytest.raises(QuantizeError, match="row 4321, column 3"):
        kmeans(points, 256)


@pytest.mark.parametrize("gap", [300, 1e5, 1.7e9])
def test_far_groups_keep_many_clusters_exact(gap):
    points = np.random.default_rng(0).normal(size=(3000, 48))
    points[:1500, 0] += gap
    result = kmeans(points, 256)
    assert result.sse == pytest.approx(((points - result.centers[result.labels]) ** 2).sum(), rel=1e-9)


def test_a_large_tally_is_counted_after_the_pass_to_the_same_end(monkeypatch):
    points = blobs(3000, 40, 9)[0]
    expected = kmeans(points, init=points[:50], tol=0)
    monkeypatch.setattr(assigners, "MAX_TALLY_CELLS", 10)
    result = kmeans(points, init=points[:50], tol=0)
    np.testing.assert_allclose(result.centers, expected.centers, atol=1e-9)
    assert_exact(points, result)


def test_every_float16_widens_as_numpy_does():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    np.testing.assert_array_equal(stored.widened(halves), halves.astype(np.float32))


@pytest.mark.parametrize("dtype", ["float16", "uint8", "int8", "float32", "float64"])
@pytest.mark.parametrize(("k", "metric"), [(5, "cosine"), (40, "euclidean"), (256, "cosine"), (256, "euclidean")])
def test_stored_rows_give_what_a_copy_does(tmp_path, monkeypatch, dtype, k, metric):
    points = (blobs(3000, 48, 9)[0] * 3).clip(-100 * (dtype != "uint8"), 100).astype(dtype)
    points[5], points[9, 1] = 0, np.nan if "float" in dtype else 1
    np.save(path := tmp_path / "a.npy", points)
    options = {"metric": metric, "effort": "fast"}
    expected, plain = reduce_table(path, k, **options), kmeans(points[10:], k, **options)
    monkeypatch.setattr(stored, "MAX_COPY_BYTES", 300_000)
    model = reduce_table(path, k, **options)
    np.testing.assert_allclose(model.centers, expected.centers, atol=1e-9)
    assert (model.labels.tolist(), model.notices) == (expected.labels.tolist(), expected.notices)
    result = kmeans(points[10:], k, **options)
    assert result.labels.tolist() == plain.labels.tolist() == result.predict(points[10:]).tolist()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_stored_rows_are_scaled_as_a_copy_is(tmp_path, monkeypatch, metric):
    np.save(path := tmp_path / "a.npy", (blobs(3000, 48, 9)[0] * np.arange(1, 49)).astype(np.float16))
    expected = reduce_table(path, 9, metric=metric, scale="standard", emit="distances")
    monkeypatch.setattr(stored, "MAX_COPY_BYTES", 300_000)
    model = reduce_table(path, 9, metric=metric, scale="standard", emit="distances")
    assert model.labels.tolist() == expected.labels.tolist()
    np.testing.assert_allclose(model.distances, expected.distances, atol=1e-9)


@pytest.mark.parametrize(("options", "itemsize"), [({"metric": "cosine"}, 4), ({"scale": "standard"}, 8)], ids=str)
def test_a_mapped_array_is_never_copied(tmp_path, monkeypatch, options, itemsize):
    np.save(path := tmp_path / "a.npy", blobs(40_000, 256, 9)[0].astype(np.float16))
    monkeypatch.setattr(stored, "MAX_COPY_BYTES", 2_000_000)
    reduce_table(np.ones((9, 40)), 1)
    copy = 40_000 * 256 * itemsize
    assert traced_peak(lambda: reduce_table(path, 128, effort="fast", threads=2, **options)) < copy / 2


def test_labeling_holds_no_copy_of_many_centers_for_each_batch():
    points = np.random.default_rng(0).random((9000, 512), np.float32)
    centers = points[:1024].astype(np.float64)
    assert traced_peak(lambda: reduce_table(points, map=centers, threads=2)) < 6 * centers.nbytes


def traced_peak(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("delimiter", [",", " ", ";"])
def test_very_wide_text_reads_as_narrow_text_does(delimiter):
    values = np.random.default_rng(0).normal(size=(4, 2100)).round(3)
    lines = [
        ["name", *(f"c{at}" for at in range(2100))],
        *([f"n{at}", *map(str, row)] for at, row in enumerate(values)),
    ]
    lines[2][7] = "NA"
    text = "\r\n".join(map(delimiter.join, lines)).replace(".", "," if delimiter == ";" else ".")
    assert read_rows(text)[1] == np.delete(values, 1, axis=0).tolist()
    assert read_rows(text, columns="c9,c2")[1] == values[:, [9, 2]].tolist()
    with pytest.raises(QuantizeError, match="line 3, column c6: 'x'"):
        read_rows(text.replace("NA", "x"))


def documents(count=600, width=5000, topics=6, seed=0):
    """Unit rows, each with some of its topic's words and some of any."""
    generator = np.random.default_rng(seed)
    topic = np.arange(count) % topics
    words = np.hstack(
        [topic[:, None] * 30 + generator.integers(30, size=(count, 10)), generator.integers(width, size=(count, 10))]
    )
    matrix = scipy.sparse.coo_array((np.ones(words.size), (np.arange(count).repeat(20), words.ravel())), (count, width))
    return scipy.sparse.csr_array(preprocessing.normalize(matrix.tocsr())), topic


def npz(matrix, **options):
    scipy.sparse.save_npz(file := io.BytesIO(), matrix, **options)
    return file.getvalue()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_documents_find_their_topics_in_any_form(metric):
    matrix, topic = documents()
    result = kmeans(matrix, 6, metric=metric)
    assert metrics.adjusted_rand_score(topic, result.labels) == 1
    assert_exact(matrix, result)
    assert result.predict(matrix).tolist() == result.predict(matrix.toarray()).tolist() == result.labels.tolist()
    expected, halves = reduce_table(matrix, 6, metric=metric), matrix.tocoo() / 2
    twice = scipy.sparse.coo_array(
        (np.tile(halves.data, 2), (np.tile(halves.row, 2), np.tile(halves.col, 2))), matrix.shape
    )
    for source in (matrix.tolil(), scipy.sparse.csc_matrix(matrix), npz(matrix), npz(matrix.tocsc()), npz(twice)):
        assert reduce_table(source, 6, metric=metric).data == expected.data


@pytest.mark.parametrize("seed", range(6))
def test_sparse_fits_are_exact_and_no_worse_than_lloyd(seed):
    generator = np.random.default_rng(seed)
    dense = blobs(400, 30, 8, seed)[0] * (generator.random((400, 30)) < [0.1, 0.9][seed % 2])
    dense[:3], dense[3] = 0, dense[3] * 100
    matrix, weights = scipy.sparse.csr_array(dense), generator.integers(0, 4, 400) if seed > 2 else np.ones(400)
    result = kmeans(matrix, 8, weights)
    assert_exact(dense, result, weights)
    assert result.sse < 1.03 * cluster.KMeans(8, random_state=0).fit(dense, sample_weight=weights).inertia_
    start = dense[10:18] + 0.1
    np.testing.assert_allclose(
        kmeans(matrix, init=start, tol=0).centers, kmeans(dense, init=start, tol=0).centers, atol=1e-9
    )
    assert kmeans(matrix, 8, lock=start[:2]).centers[:2].tolist() == start[:2].tolist()
    assert kmeans(matrix[[4, 5, 4, 5, 0]], 4).sse == 0


@pytest.mark.parametrize("kind", ["date", "timestamp", "skewed"])
def test_one_hot_columns_beside_a_raw_number_do_as_well_as_dense(kind):
    generator = np.random.default_rng(0)
    raw = {"date": 20240100 + generator.integers(30, size=900),
        "timestamp": 1.7e9 + generator.integers(86400, size=900),
        "skewed": generator.lognormal(10, 2, 900)}[kind]  # fmt: skip
    dense = np.column_stack([np.eye(300)[generator.integers(300, size=900)], raw])
    result = kmeans(scipy.sparse.csr_array(dense), 20)
    assert_exact(dense, result)
    assert result.sse < 1.1 * cluster.KMeans(20, random_state=0).fit(dense).inertia_


def test_equally_far_rows_each_get_a_center():
    assert len(kmeans(scipy.sparse.eye(600).tocsr(), 600).centers) == 600


def test_the_command_fits_saves_and_applies_a_wide_sparse_table(run, refused):
    matrix, _ = documents(width=30_000)
    matrix = scipy.sparse.vstack([matrix, scipy.sparse.csr_array((1, 30_000))]).tocsr()
    Path("a.npz").write_bytes(npz(matrix))
    for name in ("t.csv", "t.json"):
        done = run("a.npz", "-k6", "--metric=cosine", "--emit=labels", "--save-table", name)
        assert run("a.npz", "--map", name, "--emit=labels").stdout == done.stdout and "1 zero row" in done.err
    assert done.stdout.startswith(b"row,cluster\n0,") and done.stdout.endswith(b"\n600,\n")
    run("a.npz", "-k4-7", "--emit=distances", "-o", "d.npy", "--save-table=c.npy")
    squares = metrics.pairwise_distances(matrix, centers := np.load("c.npy"))
    np.testing.assert_allclose(np.load("d.npy"), squares.min(axis=1), atol=1e-7)
    members = reduce_table("a.npz", map="c.npy", emit="members")
    assert len(centers) == 6 and squares.argmin(axis=1)[members.members].tolist() == list(range(6))
    assert "too wide for parquet" in refused("a.npz", "-k6", "-o", "t.parquet")
    assert "--scale is not for a sparse matrix" in refused("a.npz", "-k6", "--scale=standard", status=2)


def test_a_sparse_silhouette_is_scikit_learns():
    matrix, _ = documents()
    model = reduce_table(matrix, "6-6")
    assert model.report[0]["silhouette"] == pytest.approx(metrics.silhouette_score(matrix, model.labels))


def test_sparse_limits_and_damage_get_one_line(monkeypatch):
    matrix = documents(60, 2_000_000)[0]
    assert kmeans(matrix, 2).centers.shape == (2, 2_000_000)
    monkeypatch.setattr("quantize.table.sparse.physical_memory", lambda: 10**8)
    with pytest.raises(QuantizeError, match=r"20 centers would take 0\.3 GB"):
        kmeans(matrix, 20)
    with pytest.raises(QuantizeError, match="over the limit"):
        kmeans(scipy.sparse.csr_array((3, 10**8)), 2)
    with pytest.raises(OptionError, match="method"):
        kmeans(matrix, 2, method="wu")
    np.savez(file := io.BytesIO(), vectors=np.ones((3, 3)))
    with pytest.raises(QuantizeError, match="no sparse matrix"):
        reduce_table(file.getvalue(), 1)
    generator, small = np.random.default_rng(0), documents(12, 200)[0]
    for trial in range(150):
        parts = {
            name: part.copy() for name, part in np.load(io.BytesIO(npz([small, small.tocoo()][trial % 2]))).items()
        }
        part = parts[generator.choice([name for name in parts if parts[name].ndim])]
        part[generator.integers(len(part))] = generator.choice([-1, 0, 13, 10**5])
        np.savez(file := io.BytesIO(), **parts)
        data = file.getvalue()[: None if trial % 5 else generator.integers(100, 3000)]
        try:
            assert quantize.reduce_table(data, 2).n_rows
        except QuantizeError as error:
            assert "\n" not in str(error)
