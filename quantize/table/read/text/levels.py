"""Headers of several lines, such as a pivot table's. Each line is a level, and a column's name joins its cells in all.

    ,sales,sales,cost,cost          Site,Area,Yield,
    year,2023,2024,2023,2024        ,,wheat,oats
    shop,,,,

A header goes on for as many lines as it takes to give each column of numbers a name of its own. pandas ends one with
an "index line", which names only the rows' labels.
"""

from collections.abc import Sequence

from quantize.table.read.text.cells import is_number
from quantize.table.read.text.consecutive import are_years, is_small_whole_number

Row = list[str]

MAX_LEVELS = 4
LIKE_YEARS = range(1000, 2101)  # a line of years is data above rows of such numbers


def find_levels(rows: Sequence[Row], line: int, numeric_columns: Sequence[int]) -> range | None:
    """Return which of some adjacent rows make a header of several lines, if the one at `line` is part of one."""
    columns = [column for column in numeric_columns if column > 0]  # the first may be an index, which needs no name
    if 0 in numeric_columns and line > 0 and not rows[line][0] and rows[line - 1][0] and any(rows[line - 1][1:]):
        columns.append(0)  # its name stands above, as that of a cell that was merged down does

    for n_levels in range(1, MAX_LEVELS + 1):
        for top in range(line, max(line - n_levels, -1), -1):
            stop = top + n_levels
            while stop < len(rows) and _are_years(rows, stop):
                stop += 1
            is_closed = top + 1 < stop < len(rows) and _is_index_line(rows[stop])
            whole = range(top, stop + 1 if is_closed else stop)
            names = joined_names(rows[top : whole.stop])
            if whole.stop >= len(rows) or len({names[column] for column in columns} - {""}) < len(columns):
                continue
            if len(whole) == 1:
                return None
            if is_closed or all(_may_be_level(rows, index) for index in whole):
                return whole
    return None


def joined_names(levels: Sequence[Row]) -> Row:
    """Return each column's name. A group's name that stands only above its first column holds for the rest too."""
    *upper, lowest = levels
    if upper and _is_index_line(lowest):
        return [label or name for label, name in zip(lowest, joined_names(upper), strict=True)]
    parts = [[cell] if cell else [] for cell in lowest]
    for level in reversed(upper):
        group = ""
        for cell, name_parts in zip(level, parts, strict=True):
            group = cell or group
            if cell or (group and name_parts):
                name_parts.insert(0, group)
            if name_parts is parts[0]:
                group = ""  # the corner names the level, or the rows
    return ["_".join(dict.fromkeys(name_parts)) for name_parts in parts]


def _is_index_line(row: Row) -> bool:
    n_labels = row.index("") if "" in row else 0
    return 0 < n_labels <= len(row) / 2 and not any(row[n_labels:]) and not any(map(is_number, row))


def _may_be_level(rows: Sequence[Row], index: int) -> bool:
    """Return whether a row could be names: words, years, or the same few numbers under each group."""
    cells = [cell for cell in rows[index][1:] if cell]
    if not any(map(is_number, cells)):
        return bool(cells)
    distinct = list(dict.fromkeys(cells))
    n_groups = len(cells) // len(distinct)
    return (min(n_groups, len(distinct)) > 1 and cells == distinct * n_groups) or _are_years(rows, index)


def _are_years(rows: Sequence[Row], index: int) -> bool:
    """Return whether a row has years and no other numbers, unlike the rows below it. One takes an index line too."""
    numbers = list(filter(is_number, rows[index][1:]))
    fewest = 1 if any(map(_is_index_line, rows[index + 1 : index + 2])) else 2
    if len(numbers) < fewest or not are_years(sorted(set(numbers))):
        return False
    numbers_below = (list(filter(is_number, row[1:])) for row in rows[index + 1 :])
    return not any(cells and all(map(_is_like_year, cells)) for cells in numbers_below)


def _is_like_year(cell: str) -> bool:
    return is_small_whole_number(cell) and int(cell) in LIKE_YEARS
