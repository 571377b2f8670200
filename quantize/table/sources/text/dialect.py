"""The one step that settles how a table is written, from its first records. docs/tables.md states the rules."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.columns import MAX_COLUMNS, Column
from quantize.table.options import TableOptions
from quantize.table.sources import LineError
from quantize.table.sources.text import cells, delimiters, header
from quantize.table.sources.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES, is_number, split
from quantize.table.sources.text.delimiters import Lines
from quantize.table.sources.text.records import Syntax
from quantize.text import plural

OWN_COLUMNS = 3  # that a centroid table has beside its coordinates
FRACTION_VOTES = 100  # a mark before a fraction is far better evidence than one that groups thousands
SKIP_HINT = "; if the table begins further down, say how far with --skip"


class Dialect(NamedTuple):
    delimiter: str
    decimal: str
    decimal_is_sure: bool
    hash_is_data: bool
    columns: tuple[Column, ...]
    units: tuple[str, ...]  # by column: the currency or measure that its numbers may carry
    may_group: tuple[bool, ...]  # by column: a cell that reads two ways groups thousands
    header_cells: tuple[str, ...]  # the names as they are written, or none
    n_cells: int  # in a usual record: more than the columns if records end in a delimiter
    header: int | None  # which record holds the names
    body: int  # the first record of data
    has_commas: bool  # in its first column

    @property
    def syntax(self) -> Syntax:
        openers = {SPACES: " \t", WIDE_SPACES: " \t", ONE_COLUMN: ""}.get(self.delimiter, self.delimiter)
        return Syntax(openers, self.hash_is_data)


def detect(lines: Lines, hashed: Lines, hash_is_data: bool, options: TableOptions, later: Sequence[str]) -> Dialect:
    """The dialect of a table from its first `lines`, and those among them that are `hashed`, or begin with #.

    `later` are rows that the start did not foretell.
    """
    tight = {place: line for place, line in hashed.items() if re.match(r" *#[^\s#]", line)}
    if hash_is_data := hash_is_data or _are_rows(tight, lines):
        lines = dict(sorted((lines | tight).items()))
    first = next(iter(lines.values()), "")
    if declared := re.fullmatch(r'"?sep=([ -!#-~\t])"?[,;]*\s*', first, re.IGNORECASE):
        lines = dict(list(lines.items())[1:])
    delimiter = options.delimiter or (declared and declared[1]) or delimiters.detect(lines, options.decimal)
    for line in lines.values():
        if len(line) > MAX_COLUMNS and (count := delimiters.count_cells(line, delimiter)) > MAX_COLUMNS + OWN_COLUMNS:
            columns.check_width(count)
    rows = {place: split(line, delimiter) for place, line in lines.items()}
    width, missing = delimiters.usual_width(rows.values()), cells.MISSING | set(options.missing)
    if not width:
        raise QuantizeError("has no rows of numbers" + SKIP_HINT * (len(lines) + len(hashed) > 1))

    top, body = header.FirstRows(lines, rows, delimiter, width, missing).find(options.header)
    data = [row for place, row in rows.items() if place >= body] + [split(record, delimiter) for record in later]
    if not (data := [row for row in data if len(row) == width]):
        raise QuantizeError("has a header but no rows")
    written = None if top is None else header.names_in(lines[top], delimiter, data)
    if top is not None and (written is None or len(written) > width):
        if written or options.header or (delimiter not in (SPACES, WIDE_SPACES) and top == body - 1):
            problem = f" has {plural(width, 'cell')}, but the header above it has {len(rows[top]):,}"
            raise LineError(body, problem + SKIP_HINT)
        top = None
    if top is None and options.header is None:
        top, written = _commented_header({at: line for at, line in hashed.items() if at < body}, delimiter, data)
    names = columns.distinct_names(map(columns.plain_name, written)) if written else []
    names = names or columns.default_names(max(map(header.filled, data)))
    columns.check_width(len(names) - OWN_COLUMNS * (names[0] == "cluster"))

    samples = [[row[place] for row in data if row[place] not in missing] for place in range(len(names))]
    found = tuple(map(judge_column, names, samples, strict=False))
    samples = [sample if column.kind != "text" else [] for column, sample in zip(found, samples, strict=True)]
    decimal, sure = (options.decimal, True) if options.decimal else _decimal(samples, delimiter)
    trusted = options.decimal or (delimiter, decimal) == (",", ".")
    may_group = tuple(bool(trusted) or _may_group(sample, decimal) for sample in samples)
    units, commas = tuple(_unit(sample, decimal) for sample in samples), any("," in row[0] for row in data)
    as_written = tuple(written or ())
    return Dialect(
        delimiter, decimal, sure, hash_is_data, found, units, may_group, as_written, width, top, body, commas
    )


def _are_rows(hashed: Lines, lines: Lines) -> bool:
    """Whether lines that begin with # are the rows, as colors are: no other line but a header has their shape."""
    delimiter = delimiters.detect(hashed, None) if hashed else ONE_COLUMN
    if not (width := delimiters.usual_width(split(line, delimiter) for line in hashed.values())):
        return False
    alike = [at for at, line in lines.items() if delimiters.usual_width([split(line, delimiter)]) == width]
    below = [at for at, line in lines.items() if at > min(hashed) and re.search(r"\d", line)]
    return len(alike) <= 1 and not set(alike) & set(below) and len(hashed) > max(len(alike), len(below))


def _commented_header(comments: Lines, delimiter: str, data: list[header.Row]) -> tuple[int | None, list[str] | None]:
    """The last comment above the rows, if it has a word for each column, as NumPy writes it."""
    for place, line in reversed(comments.items()):
        text = line.lstrip(" ").lstrip("#")
        if not header.is_decoration(split(text, delimiter)):
            names = header.names_in(text, delimiter, data) or []
            fits = 0 < len(names) <= len(data[0]) and not any(map(is_number, names))
            return (place, names) if fits and (len(names) > 1 or len(text.split()) == 1) else (None, None)
    return None, None


def judge_column(name: str, sample: list[str]) -> Column:
    """A column's kind, from some of its cells that are not missing."""
    if not sample:
        return Column(name, "blank")
    if 2 * sum(cells.is_meant_as_number(cell) for cell in sample) < len(sample):
        return Column(name, "text")
    return Column(name, "date" if columns.holds_dates(name, sample) else "number")


def _unit(sample: list[str], decimal: str) -> str:
    """The currency or measure that most of a column's numbers carry. One 5% among plain numbers is a slip."""
    units = Counter(found[1] for cell in sample if (found := cells.parse(cell, decimal)) and (found[0] or found[1]))
    return units.most_common(1)[0][0] if units else ""


def _decimal(samples: list[list[str]], delimiter: str) -> tuple[str, bool]:
    """The decimal mark, and whether any cell showed it."""
    votes: Counter[str] = Counter()
    doubtful = ""
    for cell in (cell for sample in samples for cell in sample if "." in cell or "," in cell):
        marks = [mark for mark in ".," if cells.parse(cell, mark) is not None]
        if len(marks) == 1:
            votes[marks[0]] += FRACTION_VOTES if marks[0] in cell else 1
        elif marks and ("," in cell or not doubtful):
            doubtful = cell
    if votes:
        return votes.most_common(1)[0][0], True
    if "," not in doubtful or delimiter == ",":
        return ".", False
    if delimiter == ";":
        return ",", False
    if any(re.fullmatch(r"\D*\d+\D*", cell) for sample in samples if doubtful in sample for cell in sample):
        return ".", False  # 999 beside 1,234: fixed decimals would have shown in both
    raise QuantizeError(f"{doubtful} may hold a decimal comma or group thousands; say --decimal , or --decimal .")


def _may_group(sample: list[str], decimal: str) -> bool:
    """Whether a cell like 1.234 groups thousands in this column. Alone among fractions, it is likelier a slip."""
    grouped = [cell for cell in sample if ("," if decimal == "." else ".") in cell]
    has_fractions = any(decimal in cell for cell in sample)
    return not has_fractions or len(grouped) > 1 or not all(map(cells.reads_two_ways, grouped))
