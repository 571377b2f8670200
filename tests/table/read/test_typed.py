"""Typed columns as numbers: vectors, nested records, and numbers that are stored as text."""

import json

import numpy as np
import pyarrow as pa
import pytest
from helpers import blobs
from table_read_helpers import json_lines, parquet

from quantize import QuantizeError, reduce_table

VECTORS = blobs(90, 40, 3)[0].astype(np.float32)
LIST_TYPES = [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 40)]


def embeddings(list_type):
    return pa.table({"tokens": range(90), "text": ["t"] * 90, "embedding": pa.array(VECTORS.tolist(), list_type)})


@pytest.mark.parametrize("list_type", LIST_TYPES)
def test_a_column_of_lists_is_a_vector(list_type):
    table = embeddings(list_type)
    expected = reduce_table(VECTORS, 3)
    for source in (parquet(table), json_lines(*table.to_pylist()), table.to_pandas()):
        model = reduce_table(source, 3)
        np.testing.assert_allclose(model.centers, expected.centers, atol=1e-12)
        assert model.notices == ["left out columns tokens, text", *expected.notices]
        assert model.names[0] == "embedding_1"
        assert reduce_table(source, map=expected).labels.tolist() == expected.labels.tolist()


@pytest.mark.parametrize("list_type", LIST_TYPES)
def test_a_vectors_name_stands_for_all_its_items(list_type):
    table = embeddings(list_type)
    assert len(reduce_table(table, 3, columns="tokens,embedding").names) == 41
    assert reduce_table(table, 3, exclude="embedding").names == ("tokens",)


def test_a_vectors_items_can_be_picked():
    assert reduce_table({"v": [[1.0, 2.0, 3.0]] * 2}, 1, columns="v_3,v_1").centers.tolist() == [[3, 1]]


def test_nested_numbers_are_columns_like_any_other():
    records = [{"at": {"x": number, "y": 0.5}, "v": [number, 1.5], "ids": [1] * number} for number in range(1, 5)]
    model = reduce_table(json_lines(*records, {"at": None, "v": []}, {}), 1, emit="labels", format="jsonl")
    assert model.names == ("at.x", "at.y", "v_1", "v_2")
    assert model.centers.tolist() == [[2.5, 0.5, 2.5, 1.5]]
    assert [json.loads(line)["cluster"] for line in model.data.splitlines()] == [0, 0, 0, 0, None, None]


def test_geojson_coordinates_are_a_place():
    points = json_lines(*[{"geometry": {"coordinates": [2.35, 48.85]}}] * 2)
    assert reduce_table(points, 1, metric="geo").centers.tolist() == [[48.85, 2.35]]


def test_numbers_that_are_stored_as_text_may_have_a_unit():
    assert reduce_table({"price": ["$1,000", "NA", "$3,000"]}, 1).centers.tolist() == [[2000]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["5 kg", "6 kg", "700 g"], "row 3, column x: '700 g' is not in the unit"), ([b"1"], "does not hold numbers")],
)
def test_a_column_that_gives_no_numbers_is_named(cells, message):
    with pytest.raises(QuantizeError, match=message):
        reduce_table({"x": cells}, 1, columns="x")
