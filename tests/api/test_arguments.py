"""The library takes NumPy's numbers for Python's, and raises only its own errors for what it cannot take."""

import math
from functools import partial

import numpy as np
import pytest
from helpers import MARBLE, POINTS, blobs

from quantize import (
    OptionError,
    QuantizeError,
    as_palette,
    fit_palette,
    kmeans,
    load_table,
    palettize,
    reduce_image,
    reduce_images,
    reduce_table,
)
from quantize.image.options import ImageOptions
from quantize.table.options import TableOptions

NUMPY_OPTIONS = {
    "seed": np.int64(3),
    "restarts": np.uint8(2),
    "threads": np.int16(2),
    "max_iter": np.int32(50),
    "tol": np.float32(0.5),
}
PYTHON_OPTIONS = {name: value.item() for name, value in NUMPY_OPTIONS.items()}


def test_kmeans_takes_numpys_numbers():
    points, _ = blobs(300, width=2, k=5)
    assert kmeans(points, np.uint8(200), **NUMPY_OPTIONS).sse == kmeans(points, 200, **PYTHON_OPTIONS).sse


def test_reduce_table_takes_numpys_numbers():
    points, _ = blobs(300, width=2, k=5)
    assert reduce_table(points, np.int64(4), columns=np.array([2, 1]), **NUMPY_OPTIONS).names == ("x2", "x1")


def test_reduce_image_takes_numpys_numbers():
    picture = reduce_image(
        MARBLE,
        np.uint8(255),
        lossy=np.int8(100),
        bits=np.int64(565),
        max_size=np.int64(10**6),
        **NUMPY_OPTIONS,
    )
    assert picture.data == reduce_image(MARBLE, 255, lossy=100, bits="565", max_size="1M", **PYTHON_OPTIONS).data


WRONG_VALUES = {
    "object": object(),
    "word": "nonsense",
    "negative number": -1.5,
    "infinity": math.inf,
    "empty list": [],
    "nested None": [[None]],
    "empty dict": {},
    "bytes": b"\xff\0",
    "complex number": 2 + 1j,
    "array of six axes": np.zeros((2, 2, 2, 5, 7, 1)),
}
FUNCTIONS = {
    "reduce_image": reduce_image,
    "reduce_images": reduce_images,
    "palettize": palettize,
    "fit_palette": fit_palette,
    "reduce_table": partial(reduce_table, k=2),
    "load_table": load_table,
    "as_palette": as_palette,
}
# Some of the values above are right for these, which take any path, address, code or column name.
LENIENT_OPTIONS = {"save_table", "report", "plot", "scheduler", "missing", "exclude"}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_wrong_source_raises_our_error(folder, function):
    for value in [None, *WRONG_VALUES.values()]:
        with pytest.raises(QuantizeError):
            function(value)


@pytest.mark.parametrize("value", WRONG_VALUES.values(), ids=WRONG_VALUES)
@pytest.mark.parametrize(
    ("reduce", "source", "options_class"),
    [
        pytest.param(reduce_image, MARBLE, ImageOptions, id="image"),
        pytest.param(reduce_table, POINTS, TableOptions, id="table"),
    ],
)
def test_a_wrong_value_of_any_option_raises_our_error(folder, reduce, source, options_class, value):
    names = {*options_class.declarations(), "no_such_option"} - LENIENT_OPTIONS
    for name in sorted(names):
        options = {"k": 2, name: value}
        with pytest.raises(QuantizeError):
            reduce(source, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        pytest.param({}, "k is missing", id="no k"),
        pytest.param({"k": range(2, 5)}, "reduce_table takes a range", id="a range"),
        pytest.param({"k": 2, "columns": "x"}, "not an option of kmeans", id="an option for tables"),
    ],
)
def test_kmeans_refuses_options_that_it_cannot_follow(options, words):
    with pytest.raises(OptionError, match=words):
        kmeans(np.eye(5), **options)


def test_palettize_refuses_an_option_about_files(folder):
    with pytest.raises(OptionError, match="only reduce_image takes it"):
        palettize(MARBLE, save_table="colors.gpl")


@pytest.fixture
def conflict():
    """Return the error for two options that do not go together."""
    with pytest.raises(OptionError) as raised:
        reduce_image(MARBLE, max_size=100, max_error=3)
    return raised.value


def test_an_option_error_carries_the_names_of_its_options(conflict):
    assert conflict.field == "max_size"
    assert conflict.others == ("max_error",)


def test_an_option_error_spells_its_options_as_keywords(conflict):
    assert str(conflict).endswith(" max_error")


def test_an_option_error_can_spell_its_options_another_way(conflict):
    assert conflict.message(str.upper).startswith("MAX_SIZE ")
