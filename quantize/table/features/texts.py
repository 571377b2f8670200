"""A column's cells as text, whatever its type in the input, and a count of the values that they have.

Two cells have the same value if they differ only in case or padding. So `TRUE` in a CSV matches a Parquet boolean.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow
from pyarrow import compute

from quantize.arrays import Floats, Labels
from quantize.errors import QuantizeError
from quantize.table.mixed_columns import index_of
from quantize.table.read import nested
from quantize.table.read.batch import ArrowArray, Batch
from quantize.table.read.layout import Layout
from quantize.table.read.text.cells import missing_spellings
from quantize.table.read.typed import TypedLayout
from quantize.table.write.arrow_text import cell_texts

GAP = np.int32(-1)  # in place of the index of a value

MAX_VALUES = 50  # of a category that are told apart; there is room for the states of a country
MIN_COVERED_SHARE = 1 / 3  # of its cells that those values must have, or a column says little about most rows
MAX_LONE_SHARE = 0.2  # of its cells that may have a value of their own; in names and free text, most do
MAX_LONE_VALUES = 3  # so few may be lone in any case, as in a very small table

_DATE_FORMS = (
    r"\d{4}[-/](0\d|1[0-2])([-/]\d\d)?",  # 2024-01-31, 2024-01
    r"\d\d?[-/.](\d\d?|[A-Z][a-z]{2})[-/.]\d\d(\d\d)?",  # 31.1.2024, 31-Jan-24
    r"([A-Z][a-z]{2,8} \d\d?,?|\d\d? [A-Z][a-z]{2,8}) \d{4}",  # Jan 31 2024, 31 January 2024
    r"\d\d?:\d\d:\d\d[.\d]*",
)
_DATE = re.compile(f"({'|'.join(_DATE_FORMS)})([ T].*)?")


class Texts(NamedTuple):
    """The cells of one column."""

    indices: Labels  # (rows,) into `values`; -1 for a gap
    values: ArrowArray  # strings without padding, some of which may be unused or the same

    @staticmethod
    def of(array: ArrowArray, missing: Collection[str]) -> Texts:
        """Return the cells of an Arrow array. `missing` are the user's codes for no value."""
        try:  # this way, only the distinct values are spelled
            encoded = array.dictionary_encode()
        except pyarrow.ArrowNotImplementedError:
            encoded = cell_texts(array).dictionary_encode()
        values = compute.utf8_trim_whitespace(cell_texts(encoded.dictionary).cast(pyarrow.large_string()))
        # Among numbers `None` is a gap, but among kinds of damage or of contract it is an answer.
        gaps = (missing_spellings() - {"None"}).union(missing)
        values = values.fill_null("")
        is_gap = np.append(compute.is_in(values, pyarrow.array(list(gaps), values.type)), True).astype(bool)
        indices = np.asarray(encoded.indices.fill_null(-1), np.int32)
        return Texts(np.where(is_gap[indices], GAP, indices), values)

    @staticmethod
    def join(parts: Sequence[Texts]) -> Texts:
        """Return the cells of all the parts, in order."""
        indices = []
        n_values = 0
        for part in parts:
            indices.append(np.where(part.indices < 0, part.indices, part.indices + n_values))
            n_values += len(part.values)
        return Texts(np.concatenate(indices), pyarrow.concat_arrays([part.values for part in parts]))

    def take(self, rows: Labels) -> Texts:
        """Return the cells of these rows, with only the values that they have."""
        indices = self.indices[rows]
        used, renumbered = np.unique(np.append(indices, GAP), return_inverse=True)
        return Texts((renumbered[:-1] - 1).astype(np.int32), self.values.take(used[1:]))

    def positions_in(self, known: Sequence[str]) -> Labels:
        """Return (rows,) each cell's index among some values: len(known) if it is not among them, and -1 for a gap."""
        keys = compute.utf8_lower(pyarrow.array(known, self.values.type))
        found = compute.index_in(compute.utf8_lower(self.values), keys).fill_null(len(known))
        return np.append(np.asarray(found, np.int32), GAP)[self.indices]

    def unified(self) -> Texts:
        """Return the same cells, where no value is there twice. Each keeps the spelling that comes first."""
        keys = np.asarray(compute.utf8_lower(self.values).dictionary_encode().indices, np.int32)
        _, firsts = np.unique(keys, return_index=True)
        return Texts(np.append(keys, GAP)[self.indices], self.values.take(firsts))


class ValueCounts(NamedTuple):
    """The commonest values of some cells, and how many cells have others."""

    values: list[str]  # by falling weight
    weights: Floats  # (values,)
    total_weight: float  # of all the cells that have a value
    n_cells: int  # that have a value
    n_lone: int  # whose value no other has

    @staticmethod
    def of(texts: Texts, weights: Floats, limit: int = MAX_VALUES) -> ValueCounts:
        """Count cells that have (rows,) weights, and keep up to `limit` of their values."""
        indices, values = texts.unified()
        has_value = indices >= 0
        counts = np.bincount(indices[has_value], minlength=len(values))
        sums = np.bincount(indices[has_value], weights[has_value], minlength=len(values)).astype(np.float64)
        commonest = np.argsort(-sums, kind="stable")[: min(limit, np.count_nonzero(sums))]
        return ValueCounts(
            values=values.take(commonest).to_pylist(),
            weights=sums[commonest],
            total_weight=float(sums.sum()),
            n_cells=int(counts.sum()),
            n_lone=int(np.count_nonzero(counts == 1)),
        )

    def why_no_category(self) -> str | None:
        """Return what the cells are, if they are not those of a category."""
        if self.values and all(_DATE.fullmatch(value) for value in self.values):
            return "dates"
        if self.n_lone > max(MAX_LONE_SHARE * self.n_cells, MAX_LONE_VALUES) or self.n_lone == self.n_cells > 2:
            return "identifiers or free text"
        if self.weights[:MAX_VALUES].sum() < MIN_COVERED_SHARE * self.total_weight:
            return "too many different values"
        return None


def column_array(batch: Batch, layout: Layout, name: str) -> ArrowArray:
    """Return a column of a batch's typed records. It is all nulls if the layout has no such column."""
    index = index_of(name, [column.name for column in layout.columns])
    if index is None or layout.columns[index].vector or batch.typed_records is None:
        return pyarrow.nulls(len(batch.values))
    if len(batch.typed_records) != len(batch.values):  # without numbers to parse, a footer passes for rows
        raise QuantizeError("has no numbers by which to tell its rows from other lines; remove those lines")
    if isinstance(layout, TypedLayout):
        return nested.leaf_at(batch.typed_records, layout.origins[index].field.path)
    return nested.plain_array(batch.typed_records.column(index))
