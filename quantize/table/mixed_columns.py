"""Which of a table's columns the mixed metric takes as amounts, and which as categories.

The reader selects and parses only the amounts. Categories are found by name among a batch's typed records.
"""

import re
from collections.abc import Sequence

from quantize.errors import QuantizeError
from quantize.table import columns
from quantize.table.columns import Column, ColumnChoice, Selection
from quantize.text import listed

# The numbers under such a name stand for places or kinds, and their order means nothing.
_CODE_NAME = re.compile(r"(?i:(.*[\W_])?(zip|postal|(zip|post)?code))|.*[a-z]Code")


def is_category(column: Column) -> bool:
    """Return whether a column's cells are compared as text, and not as numbers."""
    return column.kind == "text" or column.has_word_level or _CODE_NAME.fullmatch(column.name) is not None


def select(all_columns: Sequence[Column], choice: ColumnChoice) -> Selection:
    """Return the amounts and the categories that the user named, or else all but identifiers and dates."""
    as_numbers = [column._replace(kind="number") if column.kind == "text" else column for column in all_columns]
    return columns.select(as_numbers, choice)


def select_amounts(all_columns: Sequence[Column], names: Sequence[str] | None, choice: ColumnChoice) -> Selection:
    """Return the columns that are parsed as numbers: those with these `names`, or else the amounts of `select`."""
    if names is not None:
        require_columns(all_columns, names)
        return columns.match(all_columns, names, ColumnChoice(weight=choice.weight), named=True)
    selection = select(all_columns, choice)
    return selection._replace(used=tuple(index for index in selection.used if not is_category(all_columns[index])))


def index_of(name: str, names: Sequence[str]) -> int | None:
    """Return where a name is among others or, failing that, where it is in another case; or None."""
    if name in names:
        return names.index(name)
    normalized = [columns.normalized_name(other) for other in names]
    wanted = columns.normalized_name(name)
    return normalized.index(wanted) if wanted in normalized else None


def require_columns(all_columns: Sequence[Column], names: Sequence[str]) -> None:
    """Raise QuantizeError unless there is a column for each of these names."""
    own_names = [column.name for column in all_columns]
    absent = [name for name in names if index_of(name, own_names) is None]
    if absent:
        raise QuantizeError(f"has no column named {listed(absent)}, which the table needs")
