"""pandas' periods and intervals as the text that pandas prints. Arrow stores them as bare numbers.

This takes no pandas, which a Parquet file of theirs must not need.
"""

import json

import numpy as np
import pyarrow
import pyarrow.compute

from quantize.table.read.batch import ArrowArray, ArrowTable
from quantize.table.read.layout import Schema
from quantize.table.read.nested import PANDAS_INTERVAL, PANDAS_PERIOD, extension_of, plain_array
from quantize.table.write.arrow_text import plain_texts

EPOCH_YEAR = 1970  # periods are counted from its start
WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
FIRST_SUNDAY = np.datetime64("1969-12-28")  # the end of week 0, where weeks end on Sundays
DAY = np.timedelta64(1, "D")
# NumPy's unit for each frequency that it has, under pandas' present and older names.
_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}
_UNITS |= {"ms": "ms", "L": "ms", "us": "us", "U": "us", "ns": "ns", "N": "ns"}


def spelled(table: ArrowTable, schema: Schema) -> ArrowTable:
    """Return the table with text in place of the columns that its `schema` says are periods or intervals."""
    for index, field in enumerate(schema):
        name, details = extension_of(field)
        if name in (PANDAS_PERIOD, PANDAS_INTERVAL):
            stored = plain_array(table.column(index))
            spell = _periods if name == PANDAS_PERIOD else _intervals
            table = table.set_column(index, field.name, spell(getattr(stored, "storage", stored), json.loads(details)))
    return table


def _periods(ordinals: ArrowArray, details: dict[str, str]) -> ArrowArray:
    frequency, _, anchor = details["freq"].lstrip("0123456789").partition("-")
    counts = np.asarray(ordinals.fill_null(0))
    if frequency == "Q":
        texts = [f"{EPOCH_YEAR + count // 4}Q{count % 4 + 1}" for count in counts.tolist()]
    elif frequency == "W":
        last_days = FIRST_SUNDAY + (counts * len(WEEKDAYS) + WEEKDAYS.index(anchor or "SUN")) * DAY
        texts = [f"{last_day - (len(WEEKDAYS) - 1) * DAY}/{last_day}" for last_day in last_days]
    elif frequency in _UNITS:
        times = counts.astype(f"datetime64[{_UNITS[frequency]}]")
        if frequency in ("h", "H"):  # an hour is shown with its minutes
            times = times.astype("datetime64[m]")
        texts = [text.replace("T", " ") for text in times.astype(str).tolist()]
    else:  # business days
        texts = np.busday_offset(f"{EPOCH_YEAR}-01-01", counts).astype(str).tolist()
    return pyarrow.array(texts, pyarrow.string(), mask=np.asarray(ordinals.is_null()))


def _intervals(records: ArrowArray, details: dict[str, str]) -> ArrowArray:
    opening = "[" if details["closed"] in ("left", "both") else "("
    closing = "]" if details["closed"] in ("right", "both") else ")"
    left, right = map(plain_texts, records.flatten())
    return pyarrow.compute.binary_join_element_wise(opening, left, ", ", right, closing, "")
