"""Vectors as text, as Arrow's other kinds of list, and as Spark writes them."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import read_rows
from table_read_helpers import FORMS, csv_file, parquet

from quantize import QuantizeError, reduce_table

VECTORS = np.random.default_rng(0).normal(size=(12, 40)).round(5)
SPELLINGS = {
    "JSON": lambda vector: json.dumps(vector.tolist()),
    "pgvector": lambda vector: json.dumps(vector.tolist(), separators=",:"),
    "PostgreSQL": lambda vector: "{" + ",".join(map(str, vector)) + "}",
    "NumPy": str,
    "a list from NumPy": lambda vector: str(list(vector)),
}


def documents(spell=SPELLINGS["JSON"]):
    return pd.DataFrame({"text": "a, b", "tokens": range(100, 112), "embedding": list(map(spell, VECTORS))})


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("columns", [["text", "tokens", "embedding"], ["embedding", "text"], ["embedding"]])
def test_cells_that_spell_an_embedding_are_one(spelling, delimiter, columns):
    names, values = read_rows(documents(SPELLINGS[spelling])[columns].to_csv(index=False, sep=delimiter))
    assert (names[0], values) == ("embedding_1", VECTORS.tolist())


@pytest.mark.parametrize("form", ["parquet", "records", "xlsx"])
def test_such_cells_are_an_embedding_in_any_format(form):
    assert read_rows(FORMS[form](documents()))[1] == VECTORS.tolist()


@pytest.mark.parametrize("columns", ["v,w", "2,3"])
def test_a_short_vector_goes_with_other_columns(columns):
    text = 'n,v,w,z\na,"[1, 2]",3,9\nb,,4,9\nc,"[5, 6.5]",7,9\n'
    assert read_rows(text, columns=columns) == (("v_1", "v_2", "w"), [[1, 2, 3], [5, 6.5, 7]])


def test_lists_of_tags_are_text():
    assert read_rows('tags,x\n"[1, 2]",1\n"[1, 2, 3]",2\n"[4, 5, 6, 7]",3\n')[0] == ("x",)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1.5, 2, 3]", "has 3 numbers where"),
        ("[1.5, x]", "is not a list of 2"),
        ("[1.5 ...]", ".* cut short with dots"),
        ("oops", "is not a list of 2"),
    ],
)
def test_a_bad_vector_is_named_by_its_line(cell, message):
    with pytest.raises(QuantizeError, match=f"line 4, column v: {message}"):
        read_rows(f'v\n"[1.5, 2]"\n"[3.5, 4]"\n"{cell}"\n"[5.5, 6]"\n')


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_vector_is_read_or_refused_in_one_line(seed):
    random = np.random.default_rng(seed)
    data = bytearray(csv_file(documents()[:4]))
    for place in random.integers(len(data), size=3):
        data[place] = random.choice(list(b'[]{},." \n-e\xff'))
    try:
        assert reduce_table(bytes(data), 1, emit="labels", format="jsonl").n_rows <= 4
    except QuantizeError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_cells_come_back_as_they_came(format):
    model = reduce_table(csv_file(documents()), 2, emit="labels", format=format)
    back = getattr(pd, f"read_{format}")(io.BytesIO(model.data))
    assert back.embedding.tolist() == documents().embedding.tolist()
    assert model.notices[0] == "left out columns text, tokens"


@pytest.mark.parametrize("kind", [pa.list_view, pa.large_list_view])
def test_a_list_view_is_a_vector(kind):
    table = pa.table({"v": pa.array(VECTORS.tolist(), kind(pa.float64()))})
    assert read_rows(parquet(table))[1] == VECTORS.tolist()


def test_numbers_in_a_dictionary_are_used():
    table = pa.table({"x": pa.array([1.5, 2.5, 1.5]).dictionary_encode()})
    assert reduce_table(table, 2).centers.tolist() == [[1.5], [2.5]]


def spark(*vectors):
    fields = {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
    return parquet({"features": pa.array(vectors, pa.struct(fields))})


@pytest.mark.parametrize("first", [(1, None, None, [0, 7, 0]), (0, 3, [1], [7])], ids=["dense", "sparse"])
def test_sparks_values_go_to_their_indices(first):
    data = spark(first, (1, None, None, [1, 2, 3]), None, (0, 3, [], []), (0, 3, [0, 2], [4, 5]))
    assert read_rows(data)[1] == [[0, 7, 0], [1, 2, 3], [0, 0, 0], [4, 0, 5]]


@pytest.mark.parametrize("vector", [(0, 4, [1], [7]), (0, 3, [3], [7]), (0, 3, [1, 2], [7]), (1, None, None, [1])])
def test_a_spark_vector_that_does_not_fit_is_refused_by_name(vector):
    with pytest.raises(QuantizeError, match="Spark"):
        read_rows(spark((0, 3, [0], [1]), vector))
