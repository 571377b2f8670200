"""Detecting how a table of text is written, from its first lines. docs/tables.md states the rules.

The steps are the delimiter, the header, each column's kind, and the notation of numbers. All that is done again if
some lines that begin with # turn out to be rows.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from quantize.errors import QuantizeError
from quantize.table.columns import (
    MAX_COLUMNS,
    N_OWN_COLUMNS,
    Column,
    check_width,
    default_names,
    distinct_names,
    vector_items,
    with_distinct_names,
)
from quantize.table.escaping import unescape_name
from quantize.table.read import vectors
from quantize.table.read.errors import LineError, NoRowsError
from quantize.table.read.settings import ReadSettings
from quantize.table.read.text import notation
from quantize.table.read.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES, is_number, missing_spellings, split
from quantize.table.read.text.delimiters import CANDIDATES, Lines, count_cells, detect_delimiter, usual_width
from quantize.table.read.text.hash_lines import HashLineJudge, are_the_rows, hash_begins_word
from quantize.table.read.text.header import (
    HeaderFinder,
    Row,
    TableStart,
    commented_header,
    filled_width,
    names_of_levels,
    split_header,
)
from quantize.table.read.text.notation import DecimalMark, Notation, Sample
from quantize.table.read.text.records import Syntax
from quantize.text import listed, plural
lazy from quantize.table.read.text.consecutive import is_long_run

SKIP_HINT = "; if the table begins further down, say how far with --skip"

_DECLARED_DELIMITER = r'"?sep=([ -!#-~\t])"?[,;]*\s*'  # a first line such as `sep=;`, which Excel understands


class Preamble(NamedTuple):
    """What stands above a table's rows: titles, the header and units."""

    n_records: int  # which is also the index of the first row
    header: tuple[int, ...]  # the indices of the records that hold the names
    header_cells: tuple[str, ...]  # the names as they are written; empty without a header
    notices: tuple[str, ...]  # of what was skipped or decided there


class Dialect(NamedTuple):
    """How a table of text is written."""

    # How records are split.
    delimiter: str
    n_cells: int  # in a usual record: more than there are columns, if records end in a delimiter
    preamble: Preamble

    # What the cells hold.
    columns: tuple[Column, ...]
    notations: tuple[Notation, ...]  # by column
    decimal: str
    decimal_is_sure: bool  # if not, a later row may show that it is the other mark
    spare_delimiter: str  # one that the first column's cells do not hold
    vector_lengths: tuple[tuple[int, int], ...] = ()  # for each column whose cells spell vectors, after its index

    # What a line is that begins with # and a word. If neither of these is set, it is a comment.
    hash_is_data: bool = False  # it is always a row
    hash_line_judge: HashLineJudge | None = None  # it is a row if this says so

    def columns_and_items(self) -> tuple[Column, ...]:
        """Return the table's columns: one for each cell, and after those the items of any vectors."""
        columns = list(self.columns)
        for index, length in self.vector_lengths:
            columns += vector_items(columns[index].name, length)
            check_width(len(columns))
        return with_distinct_names(columns) if self.vector_lengths else self.columns

    @property
    def syntax(self) -> Syntax:
        """What it takes to find the records."""
        if self.delimiter == ONE_COLUMN:
            delimiters = ""
        elif self.delimiter in (SPACES, WIDE_SPACES):
            delimiters = " \t"
        else:
            delimiters = self.delimiter
        return Syntax(delimiters, hash_is_data=self.hash_is_data)


def detect_dialect(
    lines: Lines,
    hash_lines: Lines,
    settings: ReadSettings,
    *,
    late_rows: Sequence[str] = (),
    hash_is_data: bool = False,
) -> Dialect:
    """Return a table's dialect. Raises QuantizeError if the lines hold no table.

    `hash_lines` are those of its first records that begin with #, and `lines` are the others that are not blank.
    `late_rows` are records from further down, which did not read by an earlier guess. `hash_is_data` says that hash
    lines are known to be rows.
    """
    possible_rows = {record: line for record, line in hash_lines.items() if hash_begins_word(line)}
    if hash_is_data or are_the_rows(possible_rows, lines):
        dialect = _detect(_merged(lines, possible_rows), hash_lines, settings, late_rows)
        return dialect._replace(hash_is_data=True)

    dialect = _detect(lines, hash_lines, settings, late_rows)
    judge = _hash_line_judge(dialect, lines, possible_rows, settings)
    if judge is None:
        return dialect

    header = min(dialect.preamble.header, default=-1)
    hash_rows = {record: line for record, line in possible_rows.items() if record > header and judge.is_row(line)}
    if hash_rows:
        comments = {record: line for record, line in hash_lines.items() if record not in hash_rows}
        dialect = _detect(_merged(lines, hash_rows), comments, settings, late_rows)
    return dialect._replace(hash_line_judge=judge)


def _merged(lines: Lines, more_lines: Lines) -> Lines:
    return dict(sorted((lines | more_lines).items()))


def _hash_line_judge(dialect: Dialect, lines: Lines, hash_lines: Lines, settings: ReadSettings) -> HashLineJudge | None:
    """Return a judge of hash lines, or None if they cannot be rows, or there are no rows to compare them with."""

    def full_rows(texts: Iterable[str]) -> tuple[tuple[str, ...], ...]:
        rows = (tuple(split(text, dialect.delimiter)) for text in texts)
        return tuple(row for row in rows if len(row) == dialect.n_cells)

    if dialect.columns[0].kind != "text":
        return None
    plain_rows = full_rows(line for record, line in lines.items() if record >= dialect.preamble.n_records)
    if not plain_rows:
        return None
    return HashLineJudge(
        plain_rows=plain_rows,
        hash_rows=full_rows(hash_lines.values()),
        numeric_columns=tuple(index for index, column in enumerate(dialect.columns) if column.kind == "number"),
        delimiter=dialect.delimiter,
        decimal=dialect.decimal,
        missing=missing_spellings(settings.missing),
    )


def _detect(lines: Lines, comments: Lines, settings: ReadSettings, late_rows: Sequence[str]) -> Dialect:
    """Return the dialect of some lines, once it is known which others are comments.

    A cell that spells a vector stands for a number while the rest is detected.
    """
    masked = {record: re.sub(f'"{vectors.AS_TEXT}"|{vectors.AS_TEXT}', "0", line) for record, line in lines.items()}
    dialect = _detect_numbers(masked, comments, settings, late_rows)
    if masked == lines:
        return dialect

    rows = [split(line, dialect.delimiter) for record, line in lines.items() if record >= dialect.preamble.n_records]
    missing = missing_spellings(settings.missing)
    columns = list(dialect.columns)
    lengths = []
    for index, column in enumerate(dialect.columns):
        sample = [row[index] for row in rows if len(row) == dialect.n_cells and row[index] not in missing]
        columns[index] = notation.judge_column(column.name, sample)
        length = vectors.length_of_texts(sample)
        if length:
            lengths.append((index, length))
    return dialect._replace(columns=tuple(columns), vector_lengths=tuple(lengths))


def _detect_numbers(lines: Lines, comments: Lines, settings: ReadSettings, late_rows: Sequence[str]) -> Dialect:
    lines, declared = _without_declared_delimiter(lines)
    delimiter = settings.delimiter or declared or detect_delimiter(lines, settings.decimal)
    _check_widths(lines, delimiter)
    rows = {record: split(line, delimiter) for record, line in lines.items()}
    width = usual_width(rows.values())
    is_word2vec = bool(width) and _is_word2vec(lines, rows, width)
    if is_word2vec:
        del rows[min(rows)]

    missing = missing_spellings(settings.missing)
    if width:
        finder = HeaderFinder(lines, rows, delimiter=delimiter, width=width, missing=missing)
        start = finder.find(has_header=settings.header)
    elif len(lines) + len(comments) == 1:
        raise NoRowsError("has no rows of numbers")
    elif settings.wants_categories and lines:  # with only words to go by, the first line is taken for the names
        first = min(lines)
        delimiter = settings.delimiter or declared or max(reversed(CANDIDATES), key=lines[first].count)
        rows = {record: split(line, delimiter) for record, line in lines.items()}
        width = len(rows[first])
        start = TableStart((), first) if settings.header is False else TableStart((first,), first + 1)
    else:
        raise QuantizeError(f"has no rows of numbers{SKIP_HINT}")
    data = [row for record, row in rows.items() if record >= start.first_row]
    data += [split(line, delimiter) for line in late_rows]
    data = [row for row in data if len(row) == width]
    if not data:
        raise NoRowsError("has a header but no rows")

    preamble = _read_preamble(lines, comments, start, delimiter=delimiter, data=data, has_header=settings.header)
    names = _column_names(preamble.header_cells, data)
    samples = [[row[index] for row in data if row[index] not in missing] for index in range(len(names))]
    columns = tuple(notation.judge_column(name, sample) for name, sample in zip(names, samples, strict=True))
    if is_word2vec:
        columns = (columns[0]._replace(kind="text"), *columns[1:])

    number_samples = [[] if column.kind == "text" else sample for column, sample in zip(columns, samples, strict=True)]
    decimal, notations = _detect_notations(number_samples, delimiter, settings.decimal)
    return Dialect(
        delimiter=delimiter,
        n_cells=width,
        preamble=preamble,
        columns=columns,
        notations=notations,
        decimal=decimal.mark,
        decimal_is_sure=decimal.is_sure,
        spare_delimiter=";" if decimal.mark == "," or any("," in row[0] for row in data) else ",",
    )


def _is_word2vec(lines: Lines, rows: dict[int, Row], width: int) -> bool:
    """Return whether a first line counts rows and dimensions. Each row's first cell is then a word, even if it is 7."""
    may_lack_its_z = width <= 3 and is_number(rows[max(rows)][0])  # as a point would
    return not may_lack_its_z and re.fullmatch(rf"\d+ {width - 1}\s*", lines[min(lines)]) is not None


def _without_declared_delimiter(lines: Lines) -> tuple[Lines, str | None]:
    """Return the lines less a first one that declares the delimiter, and that delimiter or None."""
    first_line = next(iter(lines.values()), "")
    declaration = re.fullmatch(_DECLARED_DELIMITER, first_line, re.IGNORECASE)
    if declaration is None:
        return lines, None
    return dict(list(lines.items())[1:]), declaration[1]


def _check_widths(lines: Lines, delimiter: str) -> None:
    """Refuse a line that is far too wide, before it is split into cells."""
    for line in lines.values():
        if len(line) > MAX_COLUMNS:
            n_cells = count_cells(line, delimiter)
            if n_cells > MAX_COLUMNS + N_OWN_COLUMNS:
                check_width(n_cells)


def _read_preamble(
    lines: Lines,
    comments: Lines,
    start: TableStart,
    *,
    delimiter: str,
    data: list[Row],
    has_header: bool | None,
) -> Preamble:
    """Return what stands above the `data`, which are the first rows. `has_header` is what the user said."""
    header, first_row = start
    notices = []
    if len(header) > 1:
        names = names_of_levels([split(lines[record], delimiter) for record in header], data)
        notices = [f"took {len(header)} lines for the names of the columns; --skip N skips the first N"]
    else:
        names = _header_cells(lines, start, delimiter, data, is_required=bool(has_header))
        if not names:
            comments_above = {record: line for record, line in comments.items() if record < first_row}
            header, names = commented_header(comments_above, delimiter, data) if has_header is None else ((), [])
        if has_header is None:
            notices = _numeric_header_notices(names, data[0])

    skipped = [record for record in lines if record < first_row and record not in header]
    return Preamble(first_row, header, tuple(names), (*_skipped_line_notices(skipped, header), *notices))


def _header_cells(lines: Lines, start: TableStart, delimiter: str, data: list[Row], *, is_required: bool) -> Row:
    """Return the names in the header that was found; or none if none was, or that line is only a title.

    Raises LineError if the line does not fit the data, and yet cannot be a title.
    """
    if not start.header:
        return []
    (record,) = start.header
    line = lines[record]
    width = len(data[0])
    names = split_header(line, delimiter, data)
    if names is not None and len(names) <= width:
        return names

    # Any title splits at spaces. But a line that has another delimiter, right above the data, is meant as their header.
    may_be_title = delimiter in (SPACES, WIDE_SPACES) or record < start.first_row - 1
    if names is None and may_be_title and not is_required:
        return []
    problem = f" has {plural(width, 'cell')}, but the header above it has {len(split(line, delimiter)):,}"
    raise LineError(start.first_row, problem + SKIP_HINT)


def _skipped_line_notices(skipped: list[int], header: tuple[int, ...]) -> list[str]:
    """Return notices of the records above the rows that are no part of the header."""
    n_titles = sum(not header or record < header[0] for record in skipped)
    n_units = len(skipped) - n_titles
    notices = []
    if n_titles:
        notices.append(f"skipped {plural(n_titles, 'title line')}")
    if n_units:
        notices.append(f"skipped {plural(n_units, 'line')} under the names, such as units")
    return notices


def _numeric_header_notices(names: Row, first_row: Row) -> list[str]:
    """Return a notice of which way a first line was taken, if it could be either names or a row."""
    numbers = [name for name in names if is_number(name)]
    if numbers:
        return [f"took {listed(numbers)} for names of columns; --no-header reads that line as a row"]
    if not names and is_long_run(first_row):
        return [f"took {listed(first_row)} for a row; --header reads that line as names"]
    return []


def _column_names(header_cells: Sequence[str], data: list[Row]) -> list[str]:
    """Return a distinct name for each column. Raises QuantizeError if there are too many."""
    if header_cells:
        names = distinct_names(map(unescape_name, header_cells))
    else:
        names = default_names(max(map(filled_width, data)))
    is_centroid_table = names[0] == "cluster"
    check_width(len(names) - N_OWN_COLUMNS if is_centroid_table else len(names))
    return names


def _detect_notations(
    samples: Sequence[Sample], delimiter: str, user_decimal: str | None
) -> tuple[DecimalMark, tuple[Notation, ...]]:
    """Return the table's decimal mark, and each column's notation."""
    decimal = notation.detect_decimal_mark(samples, delimiter, user_decimal)
    # A comma in a number between commas had to be quoted, so it is no slip.
    always_groups = bool(user_decimal) or (delimiter == "," and decimal.mark == ".")
    notations = tuple(
        Notation(
            decimal=decimal.mark,
            unit=notation.usual_unit(sample, decimal.mark),
            may_group=always_groups or notation.may_group(sample, decimal.mark),
        )
        for sample in samples
    )
    return decimal, notations
