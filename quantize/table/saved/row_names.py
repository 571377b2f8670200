"""Finding what a list of centers calls its rows, such as the names of depots."""

from collections.abc import Sequence

from quantize.table.columns import Column
from quantize.table.escaping import unescape_name
from quantize.table.identifiers import is_sure_name


def candidates(columns: Sequence[Column]) -> list[int]:
    """Return the columns that may name the rows: text that is called a name, any other text, and then identifiers."""
    texts = [index for index, column in enumerate(columns) if column.kind == "text"]
    called_names = [index for index in texts if "name" in columns[index].name.lower()]
    identifiers = [index for index, column in enumerate(columns) if _is_own_identifier(column)]
    return [*called_names, *texts, *identifiers]


def find(columns: Sequence[Column], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the cells of the first candidate that has a different text in every row, or nothing if none has."""
    for index in candidates(columns):
        names = [unescape_name("".join(row[index : index + 1]).strip()) for row in rows]
        if all(names) and len(set(names)) == len(names):
            return names
    return []


def _is_own_identifier(column: Column) -> bool:
    """Return whether a column holds identifiers that someone chose, unlike the row numbers that a program adds."""
    return column.is_identifier or (is_sure_name(column.name) and column.name.lower().endswith("id"))
