"""A folder of parts is one table."""

import io
from compression import zstd
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from helpers import blobs, numbers

from quantize import reduce_table

WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "csv.zst": lambda frame, path: path.write_bytes(zstd.compress(frame.to_csv(index=False).encode())),
}
READERS = {"parquet": "read_parquet", "csv": "read_csv", "json": "read_json", "csv.zst": "read_csv"}


@pytest.fixture(scope="module")
def whole():
    frame = pd.DataFrame(blobs(60, 2, 3)[0].round(3), columns=["x", "y"])
    return frame.assign(name=[f"n{row}" for row in range(60)], city=["A/B"] * 20 + ["C"] * 40, year=[1] * 40 + [2] * 20)


def write_parts(frame, suffix):
    """Write the folder `parts` as Spark would, with its marker, an empty part and some unfinished work."""
    for (city, year), rows in frame.groupby(["city", "year"]):
        folder = Path("parts", f"city={city.replace('/', '%2F')}", f"year={year}")
        folder.mkdir(parents=True)
        WRITERS[suffix](rows.drop(columns=["city", "year"]), folder / f"part-0.{suffix}")
    WRITERS[suffix](frame[["x", "y", "name"]][:0], folder / f"part-1.{suffix}")
    Path("parts/_temporary").mkdir()
    WRITERS[suffix](frame, Path(f"parts/_temporary/part-0.{suffix}"))
    Path("parts/_SUCCESS").touch()
    Path("parts/README.md").write_text("About")


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_parts_give_the_model_of_the_whole(run, whole, suffix):
    write_parts(whole, suffix)
    done = run("parts", "-k3", "--save-table=t.json")
    assert numbers(done.stdout)[0].tolist() == reduce_table(whole[["x", "y"]], 3).centers.tolist()
    assert done.err.count("left out column name") == 1


@pytest.mark.parametrize("suffix", WRITERS)
def test_labels_mirror_the_folder_in_its_own_format(run, whole, suffix):
    write_parts(whole, suffix)
    run("parts", "-k3", "--emit=labels", "-o", "out/")
    pattern = f"out/*/*/part-0.{suffix.removesuffix('.zst')}"
    back = duckdb.sql(f"select * from {READERS[suffix]}('{pattern}', hive_partitioning=true)").df()
    expected = whole.assign(cluster=reduce_table(whole[["x", "y"]], 3).labels)
    assert back[list(expected)].to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("emit", ["labels", "distances", "members"])
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("suffix", ["parquet", "csv", "json"])
def test_rows_in_one_file_carry_their_partitions(folder, whole, suffix, format, emit):
    write_parts(whole, suffix)
    file = io.BytesIO(reduce_table("parts", 3, emit=emit, format=format).data)
    back = pd.read_json(file, lines=True) if format == "jsonl" else getattr(pd, f"read_{format}")(file)
    columns = ["name", "city", "year"]
    assert len(back) == (3 if emit == "members" else 60)
    assert back[columns].to_dict("list") == whole[columns].set_index("name").loc[back.name].reset_index().to_dict(
        "list"
    )


def test_a_partition_may_be_excluded(folder, whole):
    write_parts(whole, "csv")
    assert reduce_table("parts", 3, exclude="year,y").names == ("x",)


def test_a_partition_cannot_be_clustered(refused, whole):
    write_parts(whole, "csv")
    assert "year only in its folders' names" in refused("parts", "-k3", "--columns=x,year")


def test_the_parts_are_never_written_over(refused, whole):
    write_parts(whole, "csv")
    assert "would replace" in refused("parts", "-k3", "--emit=labels", "-o", "parts/", "--force")


def test_a_damaged_part_is_named(refused, whole):
    write_parts(whole, "parquet")
    Path("parts/part-9.parquet").write_bytes(b"PAR1\x15 cut short")
    assert "part-9.parquet: is a damaged" in refused("parts", "-k3")


@pytest.mark.parametrize(("other", "message"), [("notes.csv", "several kinds"), ("_delta_log", "Delta")])
def test_a_folder_that_is_no_plain_table_is_refused(refused, whole, other, message):
    write_parts(whole, "parquet")
    Path("parts", other).write_text("a\n1\n")
    assert message in refused("parts", "-k3")


def test_shards_that_are_named_keep_their_format(run, whole):
    names = [f"s{index}.parquet" for index in range(5)]
    for index, name in enumerate(names):
        whole[index::5].assign(x=lambda rows: rows.x.mask(rows.index < 5)).to_parquet(name, index=False)
    done = run(*names, "-k3", "--shared", "--emit=labels", "-o", "out/")
    assert len(pd.read_parquet("out")) == 60
    assert done.err.count("missing value") == 1
    assert "left out 5 rows" in done.err


def test_a_notice_for_many_inputs_is_said_once(run, whole):
    names = [f"s{index}.csv" for index in range(5)]
    for name in names:
        whole.to_csv(name, index=False)
    err = run(*names, "-k3", "-o", "out/").err
    assert err.count("left out") == 1
    assert "s0.csv and 4 more: left out columns name, city" in err
