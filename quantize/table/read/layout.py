"""What must be known of a source to read any piece of it, and the check that every source's numbers go through."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from quantize.arrays import Rows
from quantize.cluster.validation import MAX_MAGNITUDE
from quantize.table.columns import Column, Selection
from quantize.table.read.errors import RowError

Schema = Any  # a pyarrow.Schema; Arrow is imported only by what needs it

_NUMERIC_CODE = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf"


@dataclass(frozen=True)
class Layout:
    """A source's columns, and which of them are read. A format adds fields for whatever else its pieces need.

    It is small and never changes, so that threads can share it and workers can be sent it.
    """

    columns: tuple[Column, ...]
    selection: Selection
    missing: tuple[str, ...]  # the user's codes for no value
    schema: Schema = field(default=None, kw_only=True)  # Arrow types that hold every row, once they are known

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns that are clustered."""
        return tuple(self.columns[index].name for index in self.selection.used)

    @property
    def parsed_names(self) -> tuple[str, ...]:
        """The names of the columns that are clustered, and then the weight's."""
        return tuple(self.columns[index].name for index in self.selection.parsed)

    def mark_missing(self, values: Rows) -> Rows:
        """Return the values with NaN for the user's numeric codes. Those match by value, so -9999 is -9999.0."""
        codes = [float(code) for code in self.missing if re.fullmatch(_NUMERIC_CODE, code)]
        if not codes:
            return values
        with np.errstate(over="ignore"):  # a code may be too large for float32
            is_code = np.isin(values, np.array(codes, values.dtype))
        return np.where(is_code, np.nan, values)

    def checked(self, values: Rows) -> Rows:
        """Return (rows, parsed columns) values after `mark_missing`.

        Raises RowError for the first value that is too large, or is a negative weight.
        """
        values = self.mark_missing(values)
        limit = min(MAX_MAGNITUDE, float(np.finfo(values.dtype).max))
        # fmax and fmin pass over NaN.
        highest = np.fmax.reduce(values, axis=None, initial=0)
        lowest = np.fmin.reduce(values, axis=None, initial=0)
        has_negative_weight = self.selection.weight is not None and (values[:, -1] < 0).any()
        if highest > limit or lowest < -limit or has_negative_weight:
            raise self._first_fault(values, limit)
        return values

    def _first_fault(self, values: Rows, limit: float) -> RowError:
        is_bad = np.abs(values) > limit
        if self.selection.weight is not None:
            is_bad[:, -1] |= values[:, -1] < 0
        row, column = np.argwhere(is_bad)[0]
        value = values[row, column]
        problem = "infinite or too large" if abs(value) > limit else "a negative weight"
        return RowError(int(row), f", column {self.parsed_names[column]}: {value} is {problem}")
