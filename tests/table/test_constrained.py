"""`--sizes` and `--radius` through the command: their promises hold in the files that it writes."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import FOUR, PNG_SIGNATURE, blobs, read_report

from quantize import load_table, reduce_table, save_table
from quantize.table import distance

EARTH_KILOMETERS = 6371.0088
DEPOTS = "city,depot_name,lat,lon\nA,North,3,179\nA,=South,-3,-179\nB,Far,40,100\n"


@pytest.fixture
def towns(folder):
    """Write 300 towns around the date line, of which one has no place and one no people. Return those with a place."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": [f"town {number}" for number in range(300)],
            "lat": generator.normal(0, 3, 300),
            "lon": (generator.normal(0, 3, 300) + 360) % 360 - 180,
            "people": np.ceil(generator.lognormal(7, 1, 300)),
        }
    )
    frame.loc[5, "lat"] = np.nan
    frame.loc[9, ["lat", "people"]] = [20, 0]
    frame.to_csv("towns.csv", index=False)
    return frame.dropna()


def read(data):
    return pd.read_csv(io.BytesIO(data) if isinstance(data, bytes) else data)


def kilometers(one, other):
    """Return the distances along the globe between two frames' rows, by the haversine formula."""
    lat, lon = np.radians(one[["lat", "lon"]].to_numpy()).T
    other_lat, other_lon = np.radians(other[["lat", "lon"]].to_numpy()).T
    half_chords = (
        np.sin((lat - other_lat) / 2) ** 2 + np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    )
    return 2 * EARTH_KILOMETERS * np.arcsin(np.sqrt(half_chords))


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "xlsx", "npy"])
def test_written_labels_have_equal_sizes(run, towns, format):
    run("towns.csv", "-k7", "--metric=geo", "--sizes=equal", "--emit=labels", "-o", f"out.{format}")
    readers = {
        "csv": lambda path: read(path).cluster,
        "jsonl": lambda path: pd.read_json(path, lines=True).cluster,
        "parquet": lambda path: pd.read_parquet(path).cluster,
        "xlsx": lambda path: pd.read_excel(path, engine="openpyxl").cluster,
        "npy": lambda path: pd.Series(np.load(path)).replace(-1, np.nan),
    }
    labels = readers[format](f"out.{format}")
    assert labels.isna().to_numpy().nonzero()[0].tolist() == [5]
    assert sorted(labels.value_counts()) == [42, 42, 43, 43, 43, 43, 43]


def test_the_saved_table_counts_the_written_labels(run, towns):
    options = ["-k5", "--metric=geo", "--weight=people", "--sizes=90k-0.12M", "--emit=distances"]
    done = run("towns.csv", *options, "--save-table=table.csv")
    rows = read(done.stdout).dropna()
    table = read("table.csv")
    loads = rows.groupby("cluster").people.sum()
    assert loads.between(90_000, 120_000).all()
    assert loads.tolist() == table["count"].tolist()
    assert rows.distance.to_numpy() == pytest.approx(kilometers(rows, table.loc[rows.cluster]))
    assert f"sizes {loads.min():,.0f} to {loads.max():,.0f}" in done.err


def test_a_member_is_the_nearest_row_of_its_own_cluster(towns):
    options = {"k": 6, "metric": "geo", "sizes": "equal"}
    rows = read(reduce_table("towns.csv", emit="distances", **options).data).dropna()
    members = read(reduce_table("towns.csv", emit="members", **options).data)
    assert members.town.tolist() == rows.town[rows.groupby("cluster").distance.idxmin()].tolist()


def test_shared_inputs_are_bounded_together(run, folder):
    Path("a.csv").write_text("x\n0\n1\n2\n")
    Path("b.csv").write_text("x\n# a note\n3\n4\n100\n")
    done = run("a.csv", "b.csv", "--shared", "-k2", "--sizes=equal", "--emit=labels")
    assert read(done.stdout).cluster.tolist() == [0, 0, 0, 1, 1, 1]


def test_depots_share_piped_rows_under_their_names(run, towns):
    Path("depots.csv").write_text(DEPOTS)
    piped = Path("towns.csv").read_bytes()
    done = run("-", "--metric=geo", "--map=depots.csv", "--sizes", "-120", "--emit=labels", stdin=piped)
    assert read(done.stdout).cluster.value_counts().to_dict() == {"North": 120, "'=South": 120, "Far": 59}


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
def test_a_list_of_depots_names_the_clusters(towns, kind):
    depots = read(DEPOTS.encode())
    depots.to_csv("depots.csv", index=False)
    depots.to_parquet("depots.parquet")
    model = reduce_table("towns.csv", metric="geo", map=depots if kind == "frame" else f"depots.{kind}")
    assert model.clusters == ("North", "=South", "Far")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("depot_id,x,y\n17,0,0\n4,9,9\n", ("17", "4")),
        ("kind,x,y\nshop,0,0\nshop,9,9\n", ("0", "1")),
        ("name,x,y\n,0,0\nshop,9,9\n", ("0", "1")),
    ],
)
def test_only_a_column_that_tells_all_rows_apart_names_them(folder, text, names):
    Path("centers.csv").write_text(text)
    assert reduce_table(FOUR.encode(), map="centers.csv").clusters == names


def test_every_town_is_within_the_radius_of_its_written_center(run, towns):
    options = ["--metric=geo", "--weight=people", "--radius=150", "--emit=labels"]
    done = run("towns.csv", *options, "--save-table=table.csv", "--report=report.jsonl")
    rows = read(done.stdout).dropna()
    largest = kilometers(rows, read("table.csv").loc[rows.cluster]).max()
    assert len(rows) == len(towns)
    assert largest <= 150
    assert read_report("report.jsonl")[0]["max_distance"] == pytest.approx(largest)
    assert f"largest distance {largest:.4g} km" in done.err


def test_every_town_is_within_the_radius_of_a_written_member(run, towns):
    members = read(run("towns.csv", "--metric=geo", "--radius=150", "--emit=members").stdout)
    assert max(kilometers(members, towns.loc[[row]]).min() for row in towns.index) <= 150
    assert members.town.tolist() == towns.town[towns.town.isin(members.town)].tolist()
    assert members["count"].sum() == len(towns)


def test_the_radius_holds_however_coarsely_centers_are_printed(monkeypatch):
    monkeypatch.setattr(distance, "PRINTED_DIGITS", 3)
    points, _ = blobs(500, width=2, k=3)
    model = reduce_table(points, radius=0.2, scale="standard", effort="fast")
    offsets = (points - model.centers[model.labels]) / points.std(axis=0)
    assert np.linalg.norm(offsets, axis=1).max() <= 0.2


def test_a_radius_may_give_more_clusters_than_k_can_ask_for(folder):
    model = reduce_table(np.arange(66_000.0)[:, None], radius=0.1, effort="fast")
    save_table(model, "table.json")
    assert len(load_table("table.json").centers) == 66_000


@pytest.mark.parametrize("options", [{"k": 4, "sizes": "equal"}, {"radius": 1}])
def test_the_plot_shows_the_assigned_labels(folder, monkeypatch, options):
    from quantize.table.analysis import plot

    scenes = []
    draw_clusters = plot._draw_clusters
    monkeypatch.setattr(
        plot, "_draw_clusters", lambda scene, *rest: (scenes.append(scene), draw_clusters(scene, *rest))
    )
    model = reduce_table(blobs(200, width=2, k=3)[0], plot="plot.png", **options)
    assert model.plot.startswith(PNG_SIGNATURE)
    assert (scenes[0].labels == model.labels).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-k2", "--sizes=equal", "--scheduler=local"], "--sizes needs all the rows on one machine"),
        (["--radius=1", "--scheduler=local"], "--radius needs all the rows on one machine"),
        (["-k2", "--sizes=equal", "--radius=1"], "does not go with --sizes"),
        (["-k2-3", "--sizes=equal"], "does not go with --sizes"),
        (["-k2", "--sizes=equal", "--merge=1"], "does not go with --merge"),
        (["--radius=1", "--map=four.csv"], "does not go with --radius"),
        (["--radius=1", "--lock=four.csv", "--emit=members"], "does not go with --lock"),
    ],
)
def test_options_that_do_not_go_together_are_refused(refused, options, message):
    Path("four.csv").write_text(FOUR)
    assert message in refused("four.csv", *options, status=2)


def test_impossible_bounds_write_nothing(refused):
    Path("four.csv").write_text(FOUR)
    assert "2 x 3 = 6" in refused("four.csv", "-k2", "--sizes=3-", "-o", "out.csv")


def test_a_sparse_matrix_is_refused(refused):
    scipy.sparse.save_npz("matrix.npz", scipy.sparse.eye(4, format="csr"))
    assert "--radius is not for a sparse matrix" in refused("matrix.npz", "--radius=1", status=2)
