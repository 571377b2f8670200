"""A centroid table of the mixed metric as it is written, with one column for each of the input's.

An amount is in its own units, and a category has its commonest value. That alone would not place a center, so each
row also has `shares`, such as `plan=basic:0.25,pro:0.75 'on trial'=true:1`.
"""

import shlex
from collections.abc import Sequence

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.validation import MAX_MAGNITUDE
from quantize.errors import QuantizeError
from quantize.table.centroids import Centroids
from quantize.table.distance import Distance
from quantize.table.encoding import Category, Encoding
from quantize.table.mixed_columns import index_of
from quantize.table.saved import distance_text, encoding_text


def shares_cells(centers: Floats, encoding: Encoding) -> list[str]:
    """Return the text of the shares for each of (k, axes) centers."""
    categories = [(column, axes) for column, axes in encoding.spans if isinstance(column, Category)]
    return [
        " ".join(
            distance_text.word(category.name, encoding_text.spelled_shares(category, center[axes]))
            for category, axes in categories
        )
        for center in centers
    ]


def read_mixed_table(
    distance: Distance, rows: Sequence[Sequence[object]], shares: Sequence[str], clusters: Sequence[str]
) -> Centroids:
    """Return the table whose `rows` have a cell for each column of the distance. There may be no `shares`."""
    encoding = distance.encoding
    assert encoding is not None
    centers = np.empty((len(rows), len(encoding.axis_names)))
    for center, row, text in zip(centers, rows, shares or [""] * len(rows), strict=True):
        stated = _shares_by_name(text, encoding)
        for cell, (column, axes) in zip(row, encoding.spans, strict=True):
            if isinstance(column, Category):
                center[axes] = _shares_of(column, str(cell), stated.get(column.name, ""))
            elif not isinstance(cell, int | float) or not abs(cell) <= MAX_MAGNITUDE:
                raise QuantizeError(f"has a center whose {column.name} is not a number")
            else:
                center[axes] = cell
    return Centroids.of(encoding.axis_names, centers, distance, clusters)


def _shares_by_name(text: str, encoding: Encoding) -> dict[str, str]:
    names = encoding.category_names
    if not text:
        return {}
    try:
        words = shlex.split(text)
    except ValueError:
        raise QuantizeError("has damaged shares") from None
    return dict(zip(names, distance_text.arguments_by_column(words, names), strict=True))


def _shares_of(category: Category, commonest: str, text: str) -> Floats:
    """Return a center's (values,) shares. If someone has changed its commonest value, that one has them all."""
    shares = encoding_text.parse_shares(category, text)
    index = index_of(commonest, category.value_names)
    # A value that the category does not have was most likely respelled by a spreadsheet, as 007 is.
    if text and (index is None or category.value_names[index] == category.commonest(shares)):
        return shares
    if index is None:
        raise QuantizeError(f"has a center whose {category.name} is not among the values that its distance lists")
    return np.eye(len(shares))[index]
