"""The one step that settles how a table is written, from its first records. docs/tables.md states the rules."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.columns import MAX_COLUMNS, N_OWN_COLUMNS, Column
from quantize.table.read import LineError
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text import cells, delimiters, header
from quantize.table.read.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES, Notation, is_number, split
from quantize.table.read.text.delimiters import Lines
from quantize.table.read.text.hashed import UsualRows, are_all_rows, is_tight
from quantize.table.read.text.records import Syntax
from quantize.text import listed, plural

FRACTION_VOTES = 100  # a mark before a fraction is far better evidence than one that groups thousands
SKIP_HINT = "; if the table begins further down, say how far with --skip"


class Dialect(NamedTuple):
    delimiter: str
    decimal: str
    decimal_is_sure: bool
    hash_is_data: bool
    columns: tuple[Column, ...]
    notations: tuple[Notation, ...]  # by column
    header_cells: tuple[str, ...]  # the names as they are written, or none
    n_cells: int  # in a usual record: more than the columns if records end in a delimiter
    header: int | None  # which record holds the names
    body: int  # the first record of data
    has_commas: bool  # in its first column
    notices: tuple[str, ...]  # of what was skipped, or decided, above the rows
    usual_rows: UsualRows | None = None  # unless no row can begin with #, or every one does

    @property
    def syntax(self) -> Syntax:
        openers = {SPACES: " \t", WIDE_SPACES: " \t", ONE_COLUMN: ""}.get(self.delimiter, self.delimiter)
        return Syntax(openers, self.hash_is_data)


def detect(lines: Lines, hashed: Lines, hash_is_data: bool, settings: ReadSettings, later: Sequence[str]) -> Dialect:
    """The dialect of a table from its first `lines`, and those among them that are `hashed`, or begin with #.

    `later` are rows that the start did not foretell.
    """
    tight = {place: line for place, line in hashed.items() if is_tight(line)}
    if hash_is_data or are_all_rows(tight, lines):
        return _detect(dict(sorted((lines | tight).items())), hashed, settings, later)._replace(hash_is_data=True)
    found = _detect(lines, hashed, settings, later)
    usual = _usual_rows(found, lines, tight, settings)
    if usual is None:
        return found
    top = -1 if found.header is None else found.header
    if rows := {place: line for place, line in tight.items() if place > top and usual.takes(line)}:
        comments = {place: line for place, line in hashed.items() if place not in rows}
        found = _detect(dict(sorted((lines | rows).items())), comments, settings, later)
    return found._replace(usual_rows=usual)


def _usual_rows(found: Dialect, lines: Lines, tight: Lines, settings: ReadSettings) -> UsualRows | None:
    def of_full_width(texts: Iterable[str]) -> tuple[tuple[str, ...], ...]:
        rows = (tuple(split(text, found.delimiter)) for text in texts)
        return tuple(row for row in rows if len(row) == found.n_cells)

    if found.columns[0].kind != "text":
        return None
    plain = of_full_width(line for place, line in lines.items() if place >= found.body)
    if not plain:
        return None
    numeric = tuple(place for place, column in enumerate(found.columns) if column.kind == "number")
    missing = cells.MISSING | set(settings.missing)
    return UsualRows(plain, of_full_width(tight.values()), numeric, found.delimiter, found.decimal, missing)


def _detect(lines: Lines, comments: Lines, settings: ReadSettings, later: Sequence[str]) -> Dialect:
    first = next(iter(lines.values()), "")
    if declared := re.fullmatch(r'"?sep=([ -!#-~\t])"?[,;]*\s*', first, re.IGNORECASE):
        lines = dict(list(lines.items())[1:])
    delimiter = settings.delimiter or (declared and declared[1]) or delimiters.detect(lines, settings.decimal)
    for line in lines.values():
        if len(line) > MAX_COLUMNS and (count := delimiters.count_cells(line, delimiter)) > MAX_COLUMNS + N_OWN_COLUMNS:
            columns.check_width(count)
    rows = {place: split(line, delimiter) for place, line in lines.items()}
    width, missing = delimiters.usual_width(rows.values()), cells.MISSING | set(settings.missing)
    if not width:
        raise QuantizeError("has no rows of numbers" + SKIP_HINT * (len(lines) + len(comments) > 1))

    top, body = header.FirstRows(lines, rows, delimiter, width, missing).find(settings.header)
    data = [row for place, row in rows.items() if place >= body] + [split(record, delimiter) for record in later]
    if not (data := [row for row in data if len(row) == width]):
        raise QuantizeError("has a header but no rows")
    written = None if top is None else header.names_in(lines[top], delimiter, data)
    if top is not None and (written is None or len(written) > width):
        if written or settings.header or (delimiter not in (SPACES, WIDE_SPACES) and top == body - 1):
            problem = f" has {plural(width, 'cell')}, but the header above it has {len(rows[top]):,}"
            raise LineError(body, problem + SKIP_HINT)
        top = None
    if top is None and settings.header is None:
        top, written = _commented_header({at: line for at, line in comments.items() if at < body}, delimiter, data)
    names = columns.distinct_names(map(columns.plain_name, written)) if written else []
    names = names or columns.default_names(max(map(header.filled, data)))
    columns.check_width(len(names) - N_OWN_COLUMNS * (names[0] == "cluster"))

    samples = [[row[place] for row in data if row[place] not in missing] for place in range(len(names))]
    found = tuple(map(judge_column, names, samples, strict=False))
    samples = [sample if column.kind != "text" else [] for column, sample in zip(found, samples, strict=True)]
    decimal, sure = (settings.decimal, True) if settings.decimal else decimal_mark(samples, delimiter)
    trusted = settings.decimal or (delimiter, decimal) == (",", ".")
    notations = tuple(
        Notation(decimal, usual_unit(sample, decimal), bool(trusted) or _may_group(sample, decimal))
        for sample in samples
    )
    notices = _skipped(list(lines), top, body)
    if settings.header is None:
        notices += _about_numbers_on_top(written, data[0])
    return Dialect(
        delimiter=delimiter,
        decimal=decimal,
        decimal_is_sure=sure,
        hash_is_data=False,
        columns=found,
        notations=notations,
        header_cells=tuple(written or ()),
        n_cells=width,
        header=top,
        body=body,
        has_commas=any("," in row[0] for row in data),
        notices=tuple(notices),
    )


def _skipped(places: list[int], top: int | None, body: int) -> list[str]:
    """Notices of the lines above the rows, but for the names."""
    above = [place for place in places if place < body]
    notices = []
    if n_titles := sum(top is None or place < top for place in above):
        notices.append(f"skipped {plural(n_titles, 'title line')}")
    if n_units := sum(top is not None and place > top for place in above):
        notices.append(f"skipped {plural(n_units, 'line')} under the names, such as units")
    return notices


def _about_numbers_on_top(names: list[str] | None, first_row: header.Row) -> list[str]:
    """A notice of which way a first line was taken that could be either names or a row."""
    if numbers := [name for name in names or () if is_number(name)]:
        return [f"took {listed(numbers)} for names of columns; --no-header reads that line as a row"]
    if not names and header.is_long_count(first_row):
        return [f"took {listed(first_row)} for a row; --header reads that line as names"]
    return []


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


def usual_unit(sample: list[str], decimal: str) -> str:
    """The currency or measure that most of a column's numbers carry. One 5% among plain numbers is a slip."""
    units = Counter(found[1] for cell in sample if (found := cells.parse(cell, decimal)) and (found[0] or found[1]))
    return units.most_common(1)[0][0] if units else ""


def decimal_mark(samples: list[list[str]], delimiter: str) -> tuple[str, bool]:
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
