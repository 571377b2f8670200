"""The one step that settles how a table is written, from its first records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from quantize.errors import QuantizeError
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
from quantize.table.columns import Column, is_identifier, plain_name

MAX_COLUMNS = 20_000
_SAMPLE_CELLS = 4000
_LABEL_NAMES = {"name", "label", "date", "sample", "country", "time", "class"}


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
    """The dialect of a table that begins with `records`. `later` are further rows that the start did not foretell."""
    lines = {index: record for index, record in enumerate(records) if not re.fullmatch(r'[\s,;|"\x1a]*', record)}
    if not lines:
        raise QuantizeError("is empty")
    if any("\0" in record for record in records[:20]):
        raise QuantizeError("is neither an image nor a table of text")
    declared = re.fullmatch(r'"?sep=(.)"?[,;]*\s*', next(iter(lines.values())), re.IGNORECASE)
    if declared:
        del lines[next(iter(lines))]
    lines = _within_budget(lines)
    delimiter = overrides.delimiter or (declared and declared[1]) or _delimiter(lines, overrides)
    if not delimiter.isascii() or delimiter in '"\r\0':
        raise QuantizeError(f"{delimiter!r} cannot be a delimiter")
    for index, line in lines.items():
        if (width := _width(line, delimiter)) > MAX_COLUMNS + 3:  # room for a centroid table's own three
            raise LineError(index, f" has {width:,} columns, over the limit of {MAX_COLUMNS:,}")
    rows = {index: split(line, delimiter) for index, line in lines.items()}
    cells = _usual_width(rows)
    if not cells:
        raise QuantizeError("has no rows of numbers")

    header, body = _find_body(rows, cells, overrides.header)
    data = [row for index, row in rows.items() if index >= body and len(row) == cells]
    data += [row for record in later if len(row := split(record, delimiter)) == cells]
    if not data:
        raise QuantizeError("has a header but no rows")
    filled = max(_trimmed(row) for row in data)
    names = None if header is None else _names(lines[header], rows[header], delimiter, data, filled)
    if header is not None and names is None:
        if overrides.header or (delimiter not in (SPACES, WIDE_SPACES) and header == body - 1):
            raise LineError(body, f" has {filled} cells, but the header above it has {len(rows[header])}")
        header = None
    if names and len(names) > cells:
        raise LineError(body, f" has {cells} cells, but the header has {len(names)}")
    names = names or [f"x{position + 1}" for position in range(filled)]
    if len(names) > MAX_COLUMNS and names[0] != "cluster":
        raise QuantizeError(f"has {len(names):,} columns, over the limit of {MAX_COLUMNS:,}")

    samples = [[row[position] for row in data if row[position] not in MISSING] for position in range(len(names))]
    columns = [_column(name, sample) for name, sample in zip(names, samples, strict=True)]
    numeric = [
        [unadorned(cell) for cell in sample] if column.adorned else sample
        for column, sample in zip(columns, samples, strict=True)
        if column.kind == "number"
    ]
    decimal, sure = (overrides.decimal, True) if overrides.decimal else _decimal(numeric, delimiter)
    if not overrides.decimal and (delimiter, decimal) != (",", "."):
        columns = [
            replace(column, grouped=_may_group(sample, decimal))
            for column, sample in zip(columns, samples, strict=True)
        ]
    return Dialect(delimiter, decimal, sure, tuple(columns), cells, header, body, any("," in row[0] for row in data))


def _within_budget(lines: dict[int, str]) -> dict[int, str]:
    """Enough of the first lines to judge by: fewer of them when they are long."""
    kept, size = {}, 0
    for index, line in lines.items():
        if len(kept) >= (60 if size < 1 << 17 else 5) and size > 8 * _SAMPLE_CELLS:
            break
        kept[index], size = line, size + len(line)
    return kept


def _width(line: str, delimiter: str) -> int:
    """About how many cells a line has, without making them."""
    if len(line) < MAX_COLUMNS:
        return 0
    bare = re.sub(r'"[^"]*"', "q", line.strip()) if '"' in line else line.strip()
    if delimiter in (SPACES, WIDE_SPACES):
        bare = bare.replace("\t", " ")
        while delimiter + " " in bare:
            bare = bare.replace(delimiter + " ", delimiter)
    return bare.count(delimiter) + 1


def _trimmed(row: list[str]) -> int:
    return next((len(row) - place for place, cell in enumerate(reversed(row)) if cell), 0)


def _usual_width(rows: dict[int, list[str]]) -> int:
    """The commonest number of cells among rows that hold a number, or 0."""
    widths = Counter(len(row) for row in rows.values() if any(map(is_number, row)))
    return widths.most_common(1)[0][0] if widths else 0


def _delimiter(lines: dict[int, str], overrides: Overrides) -> str:
    """The delimiter that puts the most digits into numbers, in rows of one width. Ties go to the likelier."""
    judged = list(lines.items())[-40 if sum(map(len, lines.values())) < 1 << 17 else -2 :]
    text = "".join(line for _, line in judged)
    readings: dict[str, list[list[str]]] = {}
    scores: dict[str, int] = {}

    def score(delimiter: str) -> int:
        if delimiter not in scores:
            rows = {
                index: split(line[: 1 << 16] if _width(line, delimiter) > MAX_COLUMNS else line, delimiter)
                for index, line in judged
            }
            width = _usual_width(rows)
            readings[delimiter] = [row for row in rows.values() if len(row) == width]
            numbers = "".join(cell for row in readings[delimiter] for cell in row if is_number(cell))
            scores[delimiter] = len(re.sub(r"\D", "", numbers)) if width > 1 or delimiter == ONE_COLUMN else 0
        return scores[delimiter]

    best = max((mark for mark in "\t;|," if mark in text), key=score, default=ONE_COLUMN)
    if not score(best):
        best = ONE_COLUMN
    if " " in text or "\t" in text:
        blank = max(
            (SPACES, WIDE_SPACES) if "  " in text else (SPACES,),
            key=lambda mark: score(mark) and len(readings[mark]),
        )
        # Blanks inside text are common, so they delimit only where the other delimiter is inside numbers, or blank.
        explained = score(blank) > score(best) and all(
            best in ("\t", ONE_COLUMN) or best not in cell or is_number(cell)
            for row in readings[blank][1:] or readings[blank]
            for cell in row
        )
        if explained and best == "\t" and len(readings[best]) >= len(readings[blank]):
            explained = any(" " in cell and all(map(is_number, cell.split())) for row in readings[best] for cell in row)
        if explained or (best == ONE_COLUMN and score(blank) and len(readings[blank]) > 1):
            best = blank
    return ONE_COLUMN if best in (",", SPACES) and _is_one_column(lines, best, overrides) else best


def _is_one_column(lines: dict[int, str], mark: str, overrides: Overrides) -> bool:
    """Whether lines like 1,5 or 1 234 are single numbers. They are two, unless something speaks against it."""
    cells = {index: line.strip() for index, line in lines.items()}
    start = next((index for index, cell in cells.items() if is_number(cell)), None)
    body = [cell for index, cell in cells.items() if start is not None and index >= start and cell not in MISSING]
    if start is None or sum(not is_number(cell) for cell in body) > len(body) // 20:
        return False
    above = cells.get(start - 1, "")
    if mark in above or any(
        len(row := split(cell, mark)) > 1 and all(map(is_number, row)) for index, cell in cells.items() if index < start
    ):
        return False
    return (
        overrides.decimal == mark
        or (0 < len(above.split()) <= 3 and not above.startswith("#"))
        or sum(mark not in cell for cell in body) >= max(2, len(body) // 50)
        or any(re.search(rf"{mark}0\d", cell) for cell in body)
        > all(re.fullmatch(r"\d\d+.\d\d+", cell) and cell[0] == "0" for cell in body[:1])
    )


def _find_body(rows: dict[int, list[str]], cells: int, has_header: bool | None) -> tuple[int | None, int]:
    """Which record is the header, if any, and which begins the data. Whatever is above them is a title."""
    full = [row for row in rows.values() if len(row) == cells]
    judged = full[len(full) // 2 :]
    numeric = [
        place for place in range(cells)
        if 2 * sum(is_number(row[place]) for row in judged) >= max(1, sum(row[place] not in MISSING for row in judged))
    ]  # fmt: skip

    def is_data(row: list[str]) -> bool:
        if row[0].startswith("# "):
            return False
        if len(row) != cells:
            return all(is_number(cell) or not cell for cell in row)  # a ragged row, and no title
        return any(is_number(row[place]) for place in numeric or range(cells))

    order = [index for index, row in rows.items() if not re.fullmatch(r"[-=_+|:]{3,}", "".join(row))]
    first = next((place for place, index in enumerate(order) if is_data(rows[index])), len(order) - 1)
    # A title with a number in it, such as `Year,2024`, is told by a full row of names soon after.
    for place in range(min(len(order) - 2, first + 10), first, -1):
        row = rows[order[place]]
        if len(row) == cells > 1 and all(row[at] not in MISSING and not is_number(row[at]) for at in numeric):
            above = [rows[index] for index in order[first:place]]
            if all(not is_number(title[0]) and title[0] and _trimmed(title) <= 2 for title in above) and (
                cells > 2 or 0 in numeric
            ):
                first = place + 1
                break
    row, below = (
        rows[order[first]],
        [rows[index] for index in order[first + 1 :] if len(rows[index]) == cells],
    )
    while (
        first
        and (len(rows[order[first - 1]]) == cells)
        and all(rows[order[first - 1]][at] in MISSING for at in numeric)
        and any(rows[order[first - 1]][at] for at in numeric)
        | (first > 1 and _names_above(rows, order[: first - 1], numeric, cells))
    ):
        first -= 1  # rows with nothing but missing values are data too
    if has_header is False:
        return None, order[first]
    above = next((index for index in reversed(order[:first]) if not _is_units(rows[index])), None)
    if above is not None and _trimmed(rows[above]) < min(2, max(numeric, default=0) + 1):
        above = None
    if above is None and len(row) == cells and (has_header or _are_names(row, below, numeric)):
        return order[first], order[first + 1] if first + 1 < len(order) else order[first] + 1
    return above, order[first]


def _names_above(rows: dict[int, list[str]], indices: list[int], numeric: list[int], cells: int) -> bool:
    return any(
        len(rows[index]) == cells and all(rows[index][at] not in MISSING for at in numeric[1:] or numeric)
        for index in indices
    )


def _is_units(row: list[str]) -> bool:
    return all(re.fullmatch(r"|[(\[].*[)\]]", cell) for cell in row)


def _are_names(row: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    """Whether a first row that holds numbers is a header all the same, as with years or 0,1,2."""
    numbers = [place for place in numeric if is_number(row[place])]
    words = [place for place in numeric if place not in numbers and row[place] not in MISSING]
    if not below or len(words) > len(numbers):
        return bool(below)
    if (
        row[0]
        and (is_identifier(row[0]) or row[0].lower() in _LABEL_NAMES)
        and not any(other[0] == row[0] for other in below)
    ):
        return True
    if len(numbers) < 2 or not all(row[place].isascii() and row[place].isdigit() for place in numbers):
        return False
    values = [int(row[place][:9]) for place in numbers]
    under = [other[place] for other in below for place in numbers]
    if all(1900 <= value <= 2100 for value in values) and all(0 < b - a <= 10 for a, b in pairwise(values)):
        return not any(re.fullmatch(r"(19|20)\d\d", cell) for cell in under[: len(numbers)])
    counted = values[0] in (0, 1) and all(b - a == 1 for a, b in pairwise(values))
    # Data that prints 0 as 0 would not print 2 as 2.0, nor go on with a decimal point in every cell.
    return counted and (
        bool(words) or not row[0] or (values[0] == 0 and len(under) >= 6 and all("." in cell for cell in under))
    )


def _names(line: str, row: list[str], delimiter: str, data: list[list[str]], filled: int) -> list[str] | None:
    """The header's names, one a column, or None if they do not fit the rows."""
    if line.startswith("# ") or (line.startswith("#") and re.match(r"#[^\W\d]", line)):
        row = split(line[1:], delimiter) if delimiter in (SPACES, WIDE_SPACES) or line[1] == " " else row
    if delimiter == SPACES and len(row) != filled:
        row = split(line.lstrip("#"), WIDE_SPACES) if len(row) > filled else row
    if len(row) == filled - 1 and _are_row_names([other[0] for other in data]):
        row = ["", *row]  # as R and pandas print them
    if len(row) < filled or (delimiter in (SPACES, WIDE_SPACES) and len(row) != filled):
        return None
    return [plain_name(name) for name in row[: max(filled, _trimmed(row))]]


def _are_row_names(cells: list[str]) -> bool:
    counted = any(cells[:20] == [str(first + step) for step in range(len(cells[:20]))] for first in (0, 1))
    return counted or not any(map(is_number, cells))


def _column(name: str, sample: list[str]) -> Column:
    if not sample:
        return Column(name, "blank")
    numbers = [cell for cell in sample if is_number(cell)]
    dated = re.search("date|day|datum", name.lower()) and all(
        re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", cell) for cell in sample
    )
    if dated or 2 * len(numbers) < len(sample):
        return Column(name, "text")
    return Column(
        name,
        "number",
        adorned=sum(unadorned(cell) != cell for cell in numbers)
        > len(numbers) // 20 + (len(numbers) > 2 and "(" not in "".join(numbers)),
    )


def _decimal(samples: list[list[str]], delimiter: str) -> tuple[str, bool]:
    """The decimal mark, and whether any cell showed it."""
    votes: Counter[str] = Counter()
    doubtful = ""
    for cell in (cell for sample in samples for cell in sample if "." in cell or "," in cell):
        marks = [mark for mark in ".," if number(cell, mark) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1 if marks[0] in cell else 0.01  # type: ignore[assignment]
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
    cells = [unadorned(cell) for cell in sample]
    grouped = [cell for cell in cells if ("," if decimal == "." else ".") in cell]
    return (
        not any(decimal in cell for cell in cells)
        or len(grouped) > 1
        or not all(map(reads_two_ways, grouped or ["1.000"]))
    )
