"""From a block of records to numbers.

Arrow's parser takes a block that is plainly right. Any other is read cell by cell, which either makes sense
of it or names the fault.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pyarrow
import pyarrow.csv

from quantize.cluster.options import Floats
from quantize.cluster.points import LARGEST, Rows
from quantize.errors import QuantizeError
from quantize.table import cells
from quantize.table.blocks import LineError, count_lines, record_ends, unclosed_quote
from quantize.table.columns import Column, Selection
from quantize.table.dialect import Dialect
from quantize.text import plural

MEMORY = pyarrow.system_memory_pool()  # so that NumPy can reuse what parsing frees
TOTAL_WORDS = re.compile(r"\b(totals?|totale|sum|summe|suma|somme|gesamt\w*|totaal|overall)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """All that it takes to read any block of a file on its own."""

    dialect: Dialect
    selection: Selection
    encoding: str

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.dialect.columns[place].name for place in self.selection.used)

    @property
    def block_size(self) -> int:
        return max(1 << 20, 400 * self.dialect.cells)


class SurpriseError(QuantizeError):
    """Rows that show what the first ones did not: the decimal mark, or what a blank column holds."""

    def __init__(self, records: list[str]) -> None:
        super().__init__(records)
        self.records = records


@dataclass
class Part:
    """A block, parsed. It has a row for each record; a blank or left-out record's row holds NaN."""

    text: bytes
    values: Rows  # (records, parsed columns)
    complete: np.ndarray | None = None  # which rows have no NaN; None if all
    blank: np.ndarray | None = None  # which records hold nothing; None if none
    lines: int = 0

    @property
    def missing(self) -> int:
        if self.complete is None:
            return 0
        return int((~self.complete).sum() - (0 if self.blank is None else self.blank.sum()))

    @property
    def rows(self) -> Rows:
        return self.values if self.complete is None else self.values[self.complete]


def parse(text: bytes, layout: Layout) -> Part:
    values = _parse_plain(text, layout)
    if values is None:
        values = np.array(list(_parse_cells(text, layout)), np.float64).reshape(-1, len(layout.selection.parsed))
    part = Part(text, values, lines=count_lines(text))
    if np.isnan(values.sum()):
        gaps = np.isnan(values)
        part.complete, blank = ~np.asarray(gaps.any(axis=1)), np.asarray(gaps.all(axis=1))
        ends = [0, *record_ends(text, layout.dialect.cell_openers)[0].tolist()]
        for row in np.flatnonzero(blank).tolist():
            blank[row] = not text[ends[row] : ends[row + 1]].strip(b" \t\r\n\x1a")
        part.blank = blank
    return part


def records_of(text: bytes, openers: str, encoding: str) -> Iterator[tuple[int, str]]:
    """Each record, and the offset at which it starts."""
    ends, unclosed = record_ends(text, openers)
    start = 0
    for end in ends.tolist():
        yield start, text[start:end].decode(encoding, "surrogateescape")
        start = end
    if unclosed >= 0:
        raise unclosed_quote(text, unclosed)


def _parse_plain(text: bytes, layout: Layout) -> Floats | None:
    dialect, selection = layout.dialect, layout.selection
    if dialect.delimiter == cells.WIDE_SPACES:
        return None
    blanks = dialect.delimiter == cells.SPACES
    if blanks and (b"\t" in text or b"  " in text[:4096] or text[:1] == b" " or b" \n" in text[:4096]):
        text = _single_spaced(text)
    wanted = list(dict.fromkeys(selection.parsed))
    empty = [*selection.watched, *range(len(dialect.columns), dialect.cells)]
    types = {str(place): pyarrow.float64() for place in wanted} | {str(place): pyarrow.null() for place in empty}
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(text),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=list(map(str, range(dialect.cells)))
            ),
            pyarrow.csv.ParseOptions(
                delimiter="\x1f" if dialect.delimiter == cells.ONE_COLUMN else dialect.delimiter,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(cells.MISSING - {""} if blanks else cells.MISSING),
                decimal_point=dialect.decimal,
            ),
            memory_pool=MEMORY,
        )
    except pyarrow.ArrowInvalid:
        return None
    if b'"' in text:
        ends, unclosed = record_ends(text, dialect.cell_openers)
        if unclosed >= 0 or len(ends) != table.num_rows:
            return None
    batch: Any = table.select([str(place) for place in selection.parsed]).combine_chunks(MEMORY).to_batches()[0]
    values: Floats = np.array(batch.to_tensor(null_to_nan=True, row_major=True, memory_pool=MEMORY), copy=None)
    if np.fmax.reduce(values, axis=None) > LARGEST or np.fmin.reduce(values, axis=None) < -LARGEST:
        return None
    return None if selection.weight is not None and (values[:, -1] < 0).any() else values


def _single_spaced(text: bytes) -> bytes:
    codes = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    codes = codes[np.append((codes[:-1] != 32) | ~np.isin(codes[1:], (32, 10, 13), kind="table"), True)]
    return bytes(codes[np.append(codes[0] != 32, (codes[1:] != 32) | ((codes[:-1] != 10) & (codes[:-1] != 13)))])


def _parse_cells(text: bytes, layout: Layout) -> Iterator[list[float]]:
    dialect, selection = layout.dialect, layout.selection
    width, parsed = len(dialect.columns), selection.parsed
    records = list(records_of(text, dialect.cell_openers, layout.encoding))
    last = next((start for start, record in reversed(records) if record.strip(" \t\r\n,;")), 0)
    for index, (start, record) in enumerate(records):
        row = cells.split(record, dialect.delimiter)
        if not "".join(row).strip("\x1a"):
            yield [math.nan] * len(parsed)
            continue
        if len(row) < width or any(row[width:]):
            raise LineError(count_lines(text[:start]), _ragged(len(row), dialect))
        if start == last and width > 1 and TOTAL_WORDS.fullmatch(row[0].rstrip(":")):
            row[0] = ""  # the label of a total, where a number would be
        values = [_value(row[place], dialect.columns[place], dialect.decimal) for place in parsed]
        faulty = [
            (place, value)
            for place, value in zip(parsed, values, strict=True)
            if value is None or abs(value) > LARGEST or (place == selection.weight and value < 0)
        ]
        other_mark = faulty and not dialect.decimal_is_sure and _has_other_mark(row[faulty[0][0]], dialect.decimal)
        if other_mark or any(row[place] not in cells.MISSING for place in selection.watched):
            raise SurpriseError([record for _, record in records[index : index + 200]])
        for place, value in faulty:
            name, fault = dialect.columns[place].name or place + 1, _fault(row[place], value, dialect.decimal)
            raise LineError(count_lines(text[:start]), f", column {name}: {row[place][:40]!r} {fault}")
        yield cast(list[float], values)


def _ragged(count: int, dialect: Dialect) -> str:
    fault = f" has {plural(count, 'cell')} where the table has {len(dialect.columns):,}"
    if count < len(dialect.columns):
        fault += f", so column {dialect.columns[count].name or count + 1} is missing"
    if (dialect.delimiter, len(dialect.columns), dialect.header) == (",", 2, None):
        fault += "; if the commas are decimal, say --decimal ,"
    return fault


def _has_other_mark(cell: str, decimal: str) -> bool:
    return cells.is_number(cell) and cells.number(cells.unadorned(cell), decimal) is None


def _value(cell: str, column: Column, decimal: str) -> float | None:
    if cell in cells.MISSING or cell.lower() == "nan":
        return math.nan
    cell = cells.unadorned(cell) if column.adorned else cell
    if not column.grouped and decimal not in cell and cells.reads_two_ways(cell):
        return None
    return cells.number(cell, decimal)


def _fault(cell: str, value: float | None, decimal: str) -> str:
    if value is not None:
        return "is infinite or too large" if abs(value) > LARGEST else "is a negative weight"
    if cells.is_number(cell) and cells.unadorned(cell) == cell:
        return f"does not go with the decimal {'point' if decimal == '.' else 'comma'} of the other rows; see --decimal"
    return "is not a number; fix it, or leave the column out with --columns"
