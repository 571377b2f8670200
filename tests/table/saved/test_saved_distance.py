"""A saved table states its scale and its metric, or it is not saved. Unit vectors may also be a bare array."""

import numpy as np
import pytest
from sklearn import datasets

from quantize import QuantizeError, load_table, reduce_table, save_table
from quantize.table.saved import distance_text

but_cosine = pytest.mark.parametrize(("option", "value"), [("scale", "standard"), ("metric", "geo")])
every_distance = pytest.mark.parametrize(
    ("option", "value"),
    [("scale", "standard"), ("metric", "cosine"), ("metric", "geo")],
)


@pytest.fixture
def sepals(folder):
    """Return the path of two columns of the irises. One is called count, as is a column that a saved table adds."""
    irises = datasets.load_iris(as_frame=True).data
    two_columns = irises[["sepal length (cm)", "sepal width (cm)"]]
    two_columns.rename(columns={"sepal length (cm)": "count"}).to_csv("a.csv", index=False)
    return "a.csv"


@every_distance
@pytest.mark.parametrize("form", ["parquet", "jsonl", "tsv", "json"])
def test_a_saved_table_gives_the_distances_of_its_fit(run, sepals, option, value, form):
    fitted = run(sepals, "-k3", f"--{option}={value}", "--emit=distances", "--save-table", f"t.{form}")
    mapped = run(sepals, "--map", f"t.{form}", "--emit=distances")
    assert mapped.stdout == fitted.stdout


@but_cosine
def test_an_array_is_refused_as_the_output(refused, sepals, option, value):
    message = refused(sepals, "-k3", f"--{option}={value}", "-o", "c.npy", status=2)
    assert "cannot record its scale or metric" in message


@but_cosine
def test_an_array_is_refused_as_the_saved_table(refused, sepals, option, value):
    assert "--save-table" in refused(sepals, "-k3", f"--{option}={value}", "--save-table=c.npy", status=2)


@but_cosine
def test_the_library_does_not_save_a_loaded_table_as_an_array(sepals, option, value):
    reduce_table(sepals, 3, save_table="t.parquet", **{option: value})
    table = load_table("t.parquet")
    with pytest.raises(QuantizeError, match="cannot record"):
        save_table(table, "c.npy")


def test_cosine_centers_as_an_array_label_rows_as_their_fit_did(run, sepals):
    fitted = run(sepals, "-k3", "--metric=cosine", "--emit=labels", "--save-table=c.npy")
    np.testing.assert_allclose(np.linalg.norm(np.load("c.npy"), axis=1), 1)
    assert run(sepals, "--map=c.npy", "--metric=cosine", "--emit=labels").stdout == fitted.stdout


def test_scaled_cosine_centers_are_refused_as_an_array(refused, sepals):
    assert "cannot record" in refused(sepals, "-k3", "--metric=cosine", "--scale=standard", "-o", "c.npy", status=2)


DISTANCE = "cosine standard a=divide:1.5 'b c'=divide:2e-05"
TROUBLESOME_CHARACTERS = list("'\"\\=: \n-0e#")


def garbled(text, generator):
    """Return a text in which, up to three times, up to two characters were replaced by up to two others."""
    for _ in range(generator.integers(1, 4)):
        start = generator.integers(len(text))
        inserted = "".join(generator.choice(TROUBLESOME_CHARACTERS, generator.integers(3)))
        end = start + generator.integers(3)
        text = text[:start] + inserted + text[end:]
    return text


@pytest.mark.parametrize("seed", range(200))
def test_a_garbled_distance_is_read_or_refused_in_one_line(seed):
    text = garbled(DISTANCE, np.random.default_rng(seed))
    try:
        scales = distance_text.parse(text, ["b c", "a"]).scales
    except QuantizeError as error:
        assert "\n" not in str(error)
    else:
        assert len(scales) == 2
        assert min(scales) > 0
