"""A saved table reads back the same, in any format and whatever its columns are called."""

import numpy as np
import pytest
from helpers import rows

from quantize import load_table, reduce_table

AWKWARD_NAMES = [
    *("cluster", "Count", "count", "distance", "count (input)", "hex", "r", "g", "b", "id", "1", "2", "NA"),
    *("#n", "(m)", "a;b", "=x", "x1", "total", "date", "é"),
    *("error", "Error", "error (input)", "body  mass", "it's", 'a"b', "a=b", "a,b", "back\\slash"),
]


@pytest.fixture(scope="module", params=range(60))
def awkward_fit(request):
    """Return some columns with awkward names, and their fit."""
    seed = request.param
    generator = np.random.default_rng(seed)
    names = generator.choice(AWKWARD_NAMES, generator.integers(1, 7), replace=False).tolist()
    columns = {name: generator.integers(30_000, 30_009, 40).astype(float) for name in names}
    options = [{}, {"scale": "standard"}, {"metric": "cosine"}][seed % 3]
    return columns, reduce_table(columns, 1 + seed % 5, columns=f"1-{len(names)}", **options)


def test_a_saved_table_round_trips_whatever_its_columns_are_called(awkward_fit, tmp_path):
    columns, model = awkward_fit
    for suffix in ("csv", "tsv", "json", "jsonl", "parquet"):
        path = tmp_path / f"table.{suffix}"
        model.save(path)
        table = load_table(path)
        assert table.names == model.names
        assert table.distance == model.distance
        assert table.predict(dict(reversed(columns.items()))).tolist() == model.labels.tolist()


def test_a_tables_own_names_stand_once_in_its_header(awkward_fit):
    _, model = awkward_fit
    header = [name.lower() for name in rows(model.data)[0]]
    assert [header.count(name) for name in ("cluster", "count", "error")] == [1, 1, 1]


@pytest.mark.parametrize("text", ["x;y\n1,5;2\n9;9\n", 'x,y\n"1.5",2\n# a, b\n9,9\n', " x    y\n1.5   2\n  9   9\n"])
def test_a_table_is_saved_as_tsv_whatever_the_inputs_dialect(text, tmp_path):
    path = tmp_path / "table.tsv"
    reduce_table(text.encode(), 2).save(path)
    assert path.read_text() == "cluster\tx\ty\tcount\terror\n0\t1.5\t2\t1\t0\n1\t9\t9\t1\t0\n"
    assert load_table(path).centers.tolist() == [[1.5, 2], [9, 9]]


def test_a_version_1_table_with_a_coordinate_named_like_our_own_opens(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("cluster,cluster,count,x,x,count\n0,5,6,7,8,10\n1,1,2,3,4,20\n")
    table = load_table(path)
    assert table.names == ("cluster", "count", "x", "x_2")
    assert table.centers.tolist() == [[5, 6, 7, 8], [1, 2, 3, 4]]
