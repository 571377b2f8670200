import json
from pathlib import Path

import numpy as np
import pytest
from helpers import FOUR, FOUR_TABLE, POINTS, SAVED, blobs, numbers, rows, save_csv, squared_distances, sse

import quantize


def test_the_table_is_sorted_exact_and_counts_its_own_centers(run):
    done = run(POINTS, "-k", 5)
    points, (centers, counts) = np.loadtxt(POINTS, delimiter=",", skiprows=1), numbers(done.stdout)
    labels = squared_distances(points, centers).argmin(axis=1)
    assert centers.tolist() == sorted(centers.tolist()) and counts.tolist() == np.bincount(labels).tolist()
    np.testing.assert_allclose(centers, [points[labels == cluster].mean(axis=0) for cluster in range(5)], rtol=1e-12)
    assert f"SSE {sse(points, centers):.6g}" in done.err and "x, y" in done.err and "nothing moved" in done.err


def test_threads_and_pipes_change_no_byte(run):
    save_csv("big.csv", blobs(120_000, 3, 30, spread=2)[0])
    assert (
        run("big.csv", "-k", 25, "--threads", 1).stdout
        == run("-k", 25, "--threads", 5, stdin=Path("big.csv").read_bytes()).stdout
    )


def test_weights_are_summed_into_count(run):
    assert (
        run("-k", 2, "--weight", "w", stdin=b"x,w\n0,3\n4,1\n100,0.5\n900,0\n").stdout
        == b"cluster,x,count,error\n0,1,4,12\n1,100,0.5,0\n"
    )


def test_labels_give_every_line_back_unchanged(run):
    lines = [
        b"Title",
        b"name;x;y",
        b'"K\xf6ln;\n2";0,0; 0',
        b"b;0;2",
        b"",
        b"c;NA;1",
        b"d;10;10",
        b"e;10;12",
        b"Total;20;25",
    ]
    added = [b"", b";cluster", b";0", b";0", b"", b";", b";1", b";1", b";"]
    assert run("-k", 2, "--emit", "labels", stdin=b"\r\n".join(lines)).stdout == b"".join(
        line + more + b"\r\n" for line, more in zip(lines, added, strict=True)
    )


def test_labels_for_bare_numbers_and_arrays(run):
    assert run("-k", 2, "--emit", "labels", stdin=b"1\n2\n50\n").stdout == b"1,0\n2,0\n50,1\n"
    np.save("points.npy", np.array([[0, 1.5], [np.nan, 1], [9, 9]]))
    assert run("points.npy", "-k", 2, "--emit", "labels").stdout == b"x1,x2,cluster\n0,1.5,0\n,1,\n9,9,1\n"


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize(
    "options",
    [[], ["--scale", "standard"], ["--metric", "cosine"], ["--scale", "standard", "--metric", "cosine"]],
    ids=" ".join,
)
def test_a_saved_table_labels_exactly_as_the_fit_did_and_matches_columns_by_name(run, form, options):
    values = np.random.default_rng(0).integers(0, 6, (3000, 3)) * [1, 0.1, 1000]  # full of ties, and of zero rows
    save_csv("train.csv", values, "a,b,c")
    save_csv("new.csv", np.column_stack([values[:, 2], values[:, 0] + 7, values[:, :2]]), "c,other,a,b")
    fitted = run("train.csv", "-k", 9, *options, "--emit", "labels", "--save-table", f"model.{form}").stdout
    mapped = run("--map", f"model.{form}", "--emit", "labels", stdin=Path("new.csv").read_bytes()).stdout
    assert [row[-1] for row in rows(fitted)] == [row[-1] for row in rows(mapped)]
    labels = [int(row[-1] or -1) for row in rows(fitted)[1:]]
    assert quantize.load_table(f"model.{form}").predict(values).tolist() == labels
    assert (
        numbers(run("train.csv", "--map", f"model.{form}").stdout)[1].tolist()
        == np.bincount(np.add(labels, 1))[1:].tolist()
    )


@pytest.mark.parametrize(("name", "labels"), [("plain", [0, 1, 0]), ("scaled", [0, 1, 1]), ("cosine", [0, 1, 1])])
@pytest.mark.parametrize("form", ["csv", "json"])
def test_tables_saved_by_version_1_open(name, labels, form):
    table = quantize.load_table(SAVED / f"centroids-{name}.{form}")
    assert table.names == ("height", "=cost") and table.predict([[1, 100], [9, 300], [9, 150]]).tolist() == labels


def test_an_edited_table_keeps_its_order_and_its_names(run):
    Path("model.csv").write_text("cluster;y;x;count\nfar;11,0;10;\n7;1;0;\nunused;99;99;\n")
    assert [row[2] for row in rows(run("--map", "model.csv", "--emit", "labels", stdin=FOUR.encode()).stdout)] == [
        "cluster",
        "7",
        "7",
        "far",
        "far",
    ]
    assert (
        run("--map", "model.csv", stdin=FOUR.encode()).stdout
        == b"cluster,y,x,count,error\nfar,11,10,2,2\n7,1,0,2,2\nunused,99,99,0,0\n"
    )


def test_a_table_rearranged_in_a_spreadsheet_keeps_its_distance(run):
    Path("model.csv").write_text(
        "Distance,Count,Y,X,Cluster,note\nstandard 100 1,2,0,0,0,a\nstandard 100 1,2,10,10,1,b\n"
    )
    assert (
        run("--map", "model.csv", "--emit", "labels", stdin=b"x,y\n9,400\n1,400\n").stdout
        == b"x,y,cluster\n9,400,1\n1,400,0\n"
    )


def test_a_missing_column_is_named(refused):
    Path("model.csv").write_bytes(FOUR_TABLE)
    assert "no column named y" in refused("--map", "model.csv", stdin=b"x,z\n1,2\n")


def test_scaling_finds_what_a_large_column_hides_and_prints_the_inputs_units(run):
    chance = np.random.default_rng(0)
    save_csv(
        "in.csv", np.column_stack([np.arange(400) % 2, chance.normal(5e4, 1e3, 400), np.full(400, 5)]), "kind,pay,same"
    )
    assert "column pay holds 99.9% of the variance" in run("in.csv", "-k", 2).err
    done = run("in.csv", "-k", 2, "--scale", "standard")
    np.testing.assert_allclose(numbers(done.stdout)[0], [[0, 5e4, 5], [1, 5e4, 5]], rtol=0.01)
    assert "variance" not in done.err and rows(done.stdout)[0][-2:] == ["distance", "error"]


def test_cosine_prints_unit_centers_and_counts_zero_rows(run):
    done = run("-k", 2, "--metric", "cosine", stdin=b"3,4\n30,40\n0,0\n-1,0\n")
    assert (
        done.stdout == b"cluster,x1,x2,count,distance,error\n0,-1,0,1,cosine,0\n1,0.6,0.8,2,cosine,0\n"
        and "1 zero row" in done.err
    )


def test_lock_and_init_read_tables(run):
    Path("start.csv").write_text("y,x\n12,10\n")
    assert (
        run("-k", 2, "--lock", "start.csv", stdin=FOUR.encode()).stdout
        == b"cluster,x,y,count,error\n0,10,12,2,4\n1,0,1,2,2\n"
    )
    Path("start.csv").write_text("5,0\n5,30\n")
    assert run("--init", "start.csv", stdin=FOUR.encode()).stdout == FOUR_TABLE


def test_max_error_finds_the_fewest_or_fails(run, refused):
    assert run("--max-error", 1, stdin=FOUR.encode()).stdout == FOUR_TABLE
    assert "raise k" in refused("--max-error", 0.5, "-k", 2, stdin=FOUR.encode())


def test_shared_fits_one_table_over_files_whose_columns_differ_in_order(run, refused):
    Path("a.csv").write_text("x,y\n0,0\n10,10\n")
    Path("b.csv").write_text("y;x\n2;0\n12;10\n")
    assert run("a.csv", "b.csv", "-k", 2, "--shared").stdout == FOUR_TABLE
    run("a.csv", "b.csv", "-k", 2, "--shared", "--emit", "labels", "-o", "out/")
    assert Path("out/b.csv").read_text() == "y;x;cluster\n2;0;0\n12;10;1\n"
    Path("b.csv").write_text("x,z\n1,2\n")
    assert "b.csv: has no column named y" in refused("a.csv", "b.csv", "-k", 2, "--shared")
    assert "gone.csv" in refused("a.csv", "gone.csv", "-k", 2, "--shared")


def test_json_has_the_version_and_each_clusters_error(run):
    table = json.loads(run("-k", 2, "--format", "json", stdin=FOUR.encode()).stdout)
    assert table["version"] == 2 and table["clusters"][1] == {"cluster": 1, "center": [10, 11], "count": 2, "error": 2}


def test_compare_says_where_a_baseline_cannot_go(run, refused):
    save_csv("wide.csv", blobs(200, 12, 4)[0])
    done = run("wide.csv", "-k", 6, "--compare", "--report", "report.jsonl")
    records = [json.loads(line) for line in Path("report.jsonl").read_text().splitlines()]
    assert [record["method"] for record in records] == ["kmeans", "wu"] and "octree takes at most 8 columns" in done.err
    assert records[0]["mse"] == pytest.approx(sse(blobs(200, 12, 4)[0], numbers(done.stdout)[0]) / 200)
    assert "at most 8 columns" in refused("wide.csv", "-k", 6, "--method", "octree")


def test_names_stay_text_and_still_match(run):
    data = b'=1+1,@x,[red]y\x1b[31m,"a,""b"\n0,0,0,0\n9,9,9,9\n'
    Path("[bold]\x1b[2J.csv").write_bytes(data)
    done = run("[bold]\x1b[2J.csv", "-k", 2, "--compare", "--save-table", "model.csv")
    assert rows(done.stdout)[0] == ["cluster", "'=1+1", "'@x", "[red]y\\x1b[31m", 'a,"b', "count", "error"]
    assert "\x1b" not in done.err and done.err.count("[bold]") == 2
    labeled = rows(run("--map", "model.csv", "--emit", "labels", stdin=data).stdout)
    assert labeled[0][0] == "'=1+1" and [row[-1] for row in labeled] == ["cluster", "0", "1"]


def test_columns_named_like_our_own_read_back(run):
    data = b"count,distance\n1,2\n50,60\n"
    run("-k", 2, "--scale", "standard", "-o", "model.csv", stdin=data)
    assert (
        run("--map", "model.csv", "--emit", "labels", stdin=data).stdout == b"count,distance,cluster\n1,2,0\n50,60,1\n"
    )
