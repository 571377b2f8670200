"""Choosing k, members and distances, places, explanations, arrays as output, and the scikit-learn estimator."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, on_terminal, squared_distances
from sklearn import cluster, datasets, metrics, pipeline, preprocessing
from sklearn.utils.estimator_checks import check_estimator

import quantize
from quantize import OptionError, QuantizeError, kmeans, reduce_table
from quantize.sklearn import KMeans

IRIS = datasets.load_iris(as_frame=True).data


def test_a_range_scores_each_k_as_scikit_learn_does_and_takes_the_best(run):
    points = blobs(600, 2, 5, spread=0.2)[0]
    np.save("a.npy", points)
    done = run("a.npy", "-k1-8", "--report=r.jsonl", "--plot=p.svg")
    records = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
    assert [record["k"] for record in records] == list(range(1, 9)) and records[0]["silhouette"] is None
    for record in records[1:]:
        alone = reduce_table(points, record["k"])
        assert record["silhouette"] == pytest.approx(metrics.silhouette_score(points, alone.labels))
        assert record["explained"] == pytest.approx(1 - alone.errors.sum() / points.var(axis=0).sum() / 600)
    (chosen,) = (record for record in records if record["chosen"])
    assert chosen["silhouette"] == max(record["silhouette"] or 0 for record in records) and chosen["k"] == 5
    assert done.stdout == reduce_table(points, 5).data == reduce_table(points, range(2, 9)).data
    assert done.err.count("<- best") == 1 and "real structure" not in done.err
    drawn = Path("p.svg").read_text()
    assert all(words in drawn for words in ("scores by k", "profile", "kd-tree", "trial swap", "error by pass"))


def test_weights_count_as_repeats_in_the_silhouette():
    frame = pd.DataFrame(blobs(80, 2, 3)[0]).set_axis(["x", "y"], axis=1).assign(w=np.arange(80) % 3 + 1)
    model = reduce_table(frame, "3-3", weight="w")
    repeated = frame.index.repeat(frame.w)
    expected = metrics.silhouette_score(frame.loc[repeated, ["x", "y"]], model.labels[repeated])
    assert model.report[0]["silhouette"] == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(100, 1), (150, 2), (3000, 2), (400, 5), (300, 40)])
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_noise_shows_no_structure(kind, shape):
    noise = getattr(np.random.default_rng(0), kind)(size=shape) * np.linspace(1, 2, shape[1])
    assert "shows real structure" in reduce_table(noise, "2-6", scale="none").notices[-1]


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_real_classes_show_structure(load):
    assert reduce_table(load().data, "2-5", scale="standard").notices == []


def test_a_range_ends_with_the_distinct_points_and_refuses_what_it_cannot_mean():
    assert [record["k"] for record in reduce_table([1, 1, 5, 5, 9, 9], "2-9").report] == [2, 3]
    for k, more in (("5-2", {}), ("0-3", {}), ("2-900", {}), ("2-4", {"max_error": 1}), ("2-4", {"compare": True})):
        with pytest.raises(OptionError):
            reduce_table(IRIS, k, **more)
    with pytest.raises(OptionError, match="one number for an image"):
        quantize.reduce_image(np.zeros((2, 2, 3)), "2-4")


def test_arrays_in_and_out_keep_their_order(run):
    points = blobs(300, 5, 4)[0]
    points[7, 2] = np.nan
    np.save("a.npy", points)
    run("a.npy", "-k4", "--emit=labels", "-o", "labels.npy", "--save-table=centers.npy")
    labels, centers = np.load("labels.npy"), np.load("centers.npy")
    squares = squared_distances(points, centers)
    assert labels.dtype.kind == "i" and labels.tolist() == np.where(np.arange(300) == 7, -1, squares.argmin(1)).tolist()
    for emit, expected in {
        "labels": labels,
        "distances": np.sqrt(squares.min(axis=1)),
        "members": points[np.nanargmin(squares, axis=0)],
    }.items():
        for fit in ("--map=centers.npy", "-k4"):
            run("a.npy", fit, "--emit", emit, "-fo", "out.npy")
            np.testing.assert_allclose(np.load("out.npy"), expected)


def test_rows_without_weight_or_direction_get_their_place_in_the_labels():
    frame = {"x": [1, 0, 0.1, 9, 0, None], "y": [0, 0, 5, 1, 1, 1], "w": [1, 1, 0, 0, 1, 1]}
    model = reduce_table(frame, 2, weight="w", metric="cosine", emit="members")
    assert model.labels.tolist() == [1, -1, 0, 1, 0, -1] and model.members.tolist() == [4, 0]


@pytest.mark.parametrize("option", ["--scale=standard", "--metric=cosine", "--metric=geo"])
def test_a_saved_table_carries_its_distance_or_is_refused(run, refused, option):
    IRIS.iloc[:, :2].rename(columns={"sepal length (cm)": "count"}).to_csv("a.csv", index=False)
    assert "cannot record its scale or metric" in refused("a.csv", "-k3", option, "-o", "c.npy", status=2)
    assert "--save-table" in refused("a.csv", "-k3", option, "--save-table=c.npy", status=2)
    for name in ("t.parquet", "t.jsonl", "t.tsv", "t.json"):
        fitted = run("a.csv", "-k3", option, "--emit=distances", "--save-table", name).stdout
        assert run("a.csv", "--map", name, "--emit=distances").stdout == fitted
    with pytest.raises(QuantizeError, match="cannot record"):
        quantize.save_table(quantize.load_table("t.parquet"), "c.npy")


def test_distances_follow_the_files_decimal_mark_and_members_of_several_files_join():
    assert reduce_table(b"x;n\n1,5;a\n# note\n2;b\n;c\n", 1, emit="distances").data == (
        b"x;n;cluster;distance\n1,5;a;0;0,25\n# note\n2;b;0;0,25\n;c;;\n"
    )
    parts = [b"x,count\n1,a\n9,b\n", b"x,count\n2,c\n3,d\n"]
    model = reduce_table(parts, 2, emit="members")
    assert model.data == b"x,count,cluster,count_2\n2,c,0,3\n9,b,1,1\n" and model.members.tolist() == [2, 1]
    joined = reduce_table([parts[0], {"x": [2, 3], "more": ["e", "f"]}], 2, emit="members", format="jsonl").data
    assert json.loads(joined.splitlines()[0]) == {"x": 2, "count": None, "more": "e", "cluster": 0, "count_2": 3}


def haversine(one, other):
    (lat, lon), (other_lat, other_lon) = np.radians(one).T, np.radians(other).T
    inner = np.sin((lat - other_lat) / 2) ** 2 + np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(inner))


def places():
    sites = np.array([[-17, 180], [48.85, 2.35], [88, 60]])
    lat, lon = (sites.repeat(100, axis=0) + np.random.default_rng(0).normal(0, 0.5, (300, 2))).T
    return sites, pd.DataFrame({"speed": np.arange(300), "Longitude": (lon + 180) % 360 - 180, "gps_lat": lat})


def test_places_cluster_across_the_date_line_and_are_measured_in_km():
    sites, frame = places()
    model = reduce_table(frame, 3, metric="geo", emit="distances")
    assert model.names == ("gps_lat", "Longitude") and haversine(model.centers, sites).max() < 20
    distances = haversine(frame[list(model.names)].to_numpy(), model.centers[model.labels])
    np.testing.assert_allclose(model.distances, distances, rtol=1e-9)
    assert model.report[0]["sse"] == pytest.approx((distances**2).sum(), rel=1e-4)
    bare = frame[list(model.names)].to_numpy()
    np.testing.assert_allclose(reduce_table(bare, 3, metric="geo").centers, model.centers)
    np.testing.assert_allclose(sorted(kmeans(frame, 3, metric="geo").centers.tolist()), model.centers)
    assert model.predict({"lon": [-179.9], "lat": [-17]}).tolist() == [0]
    assert len(reduce_table(frame, 9, metric="geo", merge=500).centers) == 3
    assert len(reduce_table(frame, metric="geo", max_error=100).centers) == 3
    depots = pd.DataFrame({"size": [5, 5, 5], "lng": sites[:, 1], "lat": sites[:, 0]})
    assert reduce_table(frame, map=depots, metric="geo").labels.tolist() == model.labels.tolist()


def test_places_are_suggested_and_checked():
    frame = places()[1]
    (notice,) = reduce_table(frame, 3, exclude="speed").notices
    assert "--metric geo" in notice and "--scale" not in notice
    assert reduce_table(frame, 3, metric="euclidean", scale="none").notices == []
    with pytest.raises(QuantizeError, match="latitude of"):
        reduce_table(frame.to_numpy()[:, 1:], 3, metric="geo")
    with pytest.raises(QuantizeError, match="name the two with --columns"):
        reduce_table(frame.assign(end_lat=1.5), 3, metric="geo")
    with pytest.raises(OptionError):
        reduce_table(frame, 3, metric="geo", scale="standard")


def test_a_terminal_gets_what_sets_each_cluster_apart(run):
    Path("a.csv").write_text("age,\x1b[2Jspend,flat\n" + "20,10,1\n21,11,1\n22,12,1\n" * 2 + "60,90,1\n62,92,1\n")
    status, shown = on_terminal("a.csv", "-k2", "-o", "t.csv")
    assert status == 0 and b"75.0%  low " in shown and b"high age (61)" in shown and b"\x1b[2J" not in shown
    assert b"flat (" not in shown and "75.0%" not in run("a.csv", "-k2").err


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_small_tables_do_as_well_as_ten_restarts(load):
    for points in (load().data, preprocessing.scale(load().data)):
        for k in (2, 5, 7, 10):
            assert kmeans(points, k).sse <= 1.001 * cluster.KMeans(k, n_init=10, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("seed", range(8))
def test_no_single_point_gains_by_moving(seed):
    generator = np.random.default_rng(seed)
    points, weights = generator.normal(size=(150, 2 + seed)), generator.integers(1, 2 + seed, 150)
    result = kmeans(points, 6, weights=weights, seed=seed)
    squares, own = squared_distances(points, result.centers), (np.arange(150), result.labels)
    freed = squares[own] * result.weights[result.labels] / np.maximum(result.weights[result.labels] - weights, 1e-9)
    added = squares * result.weights / (result.weights + weights[:, None])
    added[own] = np.inf
    assert (freed <= added.min(axis=1) * (1 + 1e-5)).all()


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_passes_the_checks_that_scikit_learns_own_does():
    excused = {f"check_sample_weight_equivalence_on_{kind}_data": "seeding is random" for kind in ("dense", "sparse")}
    results = check_estimator(KMeans(), expected_failed_checks=excused)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_the_estimator_stands_in_for_scikit_learns():
    start, weights = IRIS.to_numpy()[[0, 60, 120]], np.arange(150) % 4
    ours, theirs = (kind(3, init=start, tol=0).fit(IRIS, sample_weight=weights) for kind in (KMeans, cluster.KMeans))
    for name in ("cluster_centers_", "labels_", "inertia_", "n_features_in_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name))
    for name in ("predict", "transform", "score"):
        np.testing.assert_allclose(getattr(pickle.loads(pickle.dumps(ours)), name)(IRIS), getattr(theirs, name)(IRIS))
    assert set(theirs.get_params()) <= set(ours.get_params())
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), KMeans(2, n_init=10)).set_output(transform="pandas")
    assert list(steps.fit_transform(IRIS)) == ["kmeans0", "kmeans1"]
    with pytest.warns(match="distinct"):
        assert KMeans(3).fit([[1], [1], [2]]).cluster_centers_.shape == (3, 1)
