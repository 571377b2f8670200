"""The one step that settles how a table is written, from its first records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from quantize.errors import QuantizeError
from quantize.table import delimiters, header
from quantize.table.blocks import LineError
from quantize.table.cells import (
    MISSING,
    ONE_COLUMN,
    SPACES,
    WIDE_SPACES,
    is_number,
    number,
    reads_two_ways,
    split,
    unadorned,
)
from quantize.table.columns import Column
from quantize.text import plural

MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class Overrides:
    """What the user said, in place of what would be detected."""

    columns: str | None = None
    weight: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    decimal: str
    decimal_is_sure: bool
    columns: tuple[Column, ...]
    cells: int  # in a usual record: more than the columns if records end in a delimiter
    header: int | None  # which record holds the names
    body: int  # the first record of data
    commas: bool = False  # some cell holds one

    @property
    def cell_openers(self) -> str:
        return {SPACES: " \t", WIDE_SPACES: " \t", ONE_COLUMN: ""}.get(self.delimiter, self.delimiter)


def settle(records: Sequence[str], overrides: Overrides, later: Sequence[str] = ()) -> Dialect:
    """The dialect of a table that begins with `records`. `later` are rows that the start did not foretell."""
    lines = _first_lines(records)
    declared = re.fullmatch(r'"?sep=(.)"?[,;]*\s*', lines[min(lines)], re.IGNORECASE)
    if declared:
        del lines[min(lines)]
    delimiter = overrides.delimiter or (declared and declared[1]) or delimiters.detect(lines, overrides.decimal)
    if not delimiter.isascii() or delimiter in '"\r\0':
        raise QuantizeError(f"{delimiter!r} cannot be a delimiter")
    for place, line in lines.items():
        # A centroid table has three columns of its own.
        if len(line) > MAX_COLUMNS and (count := delimiters.count_cells(line, delimiter)) > MAX_COLUMNS + 3:
            raise LineError(place, f" {too_wide(count)}")
    rows = {place: split(line, delimiter) for place, line in lines.items()}
    width = delimiters.usual_width(rows.values())
    if not width:
        raise QuantizeError("has no rows of numbers")

    top, body = header.Top(rows, width).find(overrides.header)
    data = [row for place, row in rows.items() if place >= body] + [split(record, delimiter) for record in later]
    data = [row for row in data if len(row) == width]
    if not data:
        raise QuantizeError("has a header but no rows")
    names = None if top is None else header.names(lines[top], delimiter, data)
    if top is not None and (names is None or len(names) > width):
        if names or overrides.header or (delimiter not in (SPACES, WIDE_SPACES) and top == body - 1):
            raise LineError(body, f" has {plural(width, 'cell')}, but the header above it has {len(rows[top]):,}")
        top = None
    names = names or [f"x{place + 1}" for place in range(max(map(header.filled, data)))]
    if len(names) > MAX_COLUMNS and names[0] != "cluster":
        raise QuantizeError(too_wide(len(names)))

    samples = [[row[place] for row in data if row[place] not in MISSING] for place in range(len(names))]
    columns = [_column(name, sample) for name, sample in zip(names, samples, strict=True)]
    samples = [
        [] if column.kind != "number" else list(map(unadorned, sample)) if column.adorned else sample
        for column, sample in zip(columns, samples, strict=True)
    ]
    decimal, sure = (overrides.decimal, True) if overrides.decimal else _decimal(samples, delimiter)
    if not overrides.decimal and (delimiter, decimal) != (",", "."):
        columns = [
            column._replace(grouped=_may_group(sample, decimal))
            for column, sample in zip(columns, samples, strict=True)
        ]
    return Dialect(delimiter, decimal, sure, tuple(columns), width, top, body, any("," in row[0] for row in data))


def too_wide(columns: int) -> str:
    return f"has {columns:,} columns, over the limit of {MAX_COLUMNS:,}"


def _first_lines(records: Sequence[str]) -> delimiters.Lines:
    """Enough records to judge by, none of them blank: fewer when they are long."""
    lines: delimiters.Lines = {}
    size = 0
    for place, record in enumerate(records):
        if size > 1 << 13 and len(lines) >= (100 if size < 1 << 17 else 4):
            break
        if not re.fullmatch(r'[\s,;|"\x1a]*', record):
            lines[place], size = record, size + len(record)
    if not lines:
        raise QuantizeError("is empty")
    if sum(line.count("\0") for line in lines.values()) > size / 400 + 1:
        raise QuantizeError("is neither an image nor a table of text")
    return lines


def _column(name: str, sample: list[str]) -> Column:
    if not sample:
        return Column(name, "blank")
    numbers = [cell for cell in sample if is_number(cell)]
    # Dates as 20240131, or as a spreadsheet counts them.
    dated = re.search(r"(\b|_)(date|day|datum)(\b|_)", name.lower()) and all(
        re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d|[345]\d{4}", cell) for cell in sample
    )
    if dated or 2 * len(numbers) < len(sample):
        return Column(name, "text")
    # One 5% among plain numbers is a slip, but only negative numbers have an accountant's brackets.
    signed = [cell for cell in numbers if unadorned(cell) != cell]
    return Column(name, "number", adorned=2 * len(signed) > len(numbers) or any(cell[0] == "(" for cell in signed))


def _decimal(samples: list[list[str]], delimiter: str) -> tuple[str, bool]:
    """The decimal mark, and whether any cell showed it."""
    votes: Counter[str] = Counter()
    doubtful = ""
    for cell in (cell for sample in samples for cell in sample if "." in cell or "," in cell):
        marks = [mark for mark in ".," if number(cell, mark) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 100 if marks[0] in cell else 1  # grouping is weaker evidence than a fraction
        elif marks and ("," in cell or not doubtful):
            doubtful = cell
    if votes:
        return votes.most_common(1)[0][0], True
    if "," not in doubtful or delimiter == ",":
        return ".", False
    if delimiter == ";":
        return ",", False
    if any(cell.lstrip("-+").isdigit() for sample in samples if doubtful in sample for cell in sample):
        return ".", False  # 999 beside 1,234: fixed decimals would have shown in both
    raise QuantizeError(f"{doubtful} may hold a decimal comma or group thousands; say --decimal , or --decimal .")


def _may_group(sample: list[str], decimal: str) -> bool:
    """Whether a cell like 1.234 groups thousands in this column. Alone among fractions, it is likelier a slip."""
    grouped = [cell for cell in sample if ("," if decimal == "." else ".") in cell]
    return (
        not any(decimal in cell for cell in sample)
        or len(grouped) > 1
        or not all(map(reads_two_ways, grouped or ["1.000"]))
    )
