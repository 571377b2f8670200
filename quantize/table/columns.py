"""Columns: their names, and which of them are used."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from quantize.errors import QuantizeError
from quantize.text import listed, plain

MAX_COLUMNS = 20_000

_FORMULA = r"'*\s*[=+\-@]"
# No name, a row number's usual ones, our own `cluster`, or `id` as a last word, after a joint or in camel case.
_IDENTIFIER = re.compile(r"(?i:|#|index|row[._ ]?names?|cluster(_\d+)?|unnamed: \d+|(.*[\W\d_])?id)|.*([a-z]ID|Id)")
# `date` as a last word, but not as in `sales to date`; or just `day`.
_DATE_NAME = re.compile(r"(?i:day|(.*[\W_])?(?<!to[\W_])(?<!per[\W_])dat(e|um))|.*[a-z](?<!To)(?<!Per)Date")
_DATE_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d|[345]\d{4}")  # 20240131, or a spreadsheet's day count


class Column(NamedTuple):
    name: str  # distinct from the others'
    kind: Literal["number", "text", "date", "blank"] = "number"  # as far as the first rows show


class Selection(NamedTuple):
    """Positions of the columns that are read."""

    used: tuple[int, ...]
    weight: int | None = None

    @property
    def parsed(self) -> tuple[int, ...]:
        return self.used if self.weight is None else (*self.used, self.weight)


def plain_name(cell: str) -> str:
    """A header cell as a name. It undoes `inert`."""
    return plain(cell[1:] if cell[:1] == "'" and re.match(_FORMULA, cell) else cell)


def inert(name: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{name}" if re.match(_FORMULA, name) else name


def quoted(cell: str, delimiter: str = ",") -> str:
    needed = re.search(f'[,;"\t|\r\n{re.escape(delimiter[0])}]', cell)
    return '"' + cell.replace('"', '""') + '"' if needed else cell


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, where a repeated `x` has become `x_2`, `x_3` and so on. Empty names may repeat."""
    names = list(names)
    taken, last_numbers = set(names), dict.fromkeys(names, 0)
    for place, name in enumerate(names):
        last_numbers[name] += 1
        if name and last_numbers[name] > 1:
            while (numbered := f"{name}_{last_numbers[name]}") in taken:
                last_numbers[name] += 1
            names[place] = numbered
            taken.add(numbered)
    return names


def default_names(count: int) -> list[str]:
    return [f"x{place + 1}" for place in range(count)]


def are_unnamed(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"x\d+", name) for name in names)


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.fullmatch(name) is not None


def holds_dates(name: str, cells: Iterable[str]) -> bool:
    """Whether a column of numbers is of dates: its name must say so, and every cell must be one."""
    return _DATE_NAME.fullmatch(name) is not None and all(_DATE_NUMBER.fullmatch(cell) for cell in cells)


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise QuantizeError(f"has {count:,} columns, over the limit of {MAX_COLUMNS:,}")


def select(columns: Sequence[Column], wanted: Sequence[str] | None, weight: str | None) -> Selection:
    """The columns that the user named, or else every one that may hold numbers and is no identifier."""
    weighted = _weight_position(columns, weight)
    if wanted is not None:
        words = [
            word for text in wanted for word in ([text] if _position(columns, text) is not None else text.split(","))
        ]
        used = [place for word in words for place in _positions(columns, word.strip())]
        return Selection(tuple(dict.fromkeys(used)), weighted)
    if weight is None and columns[0].name == "cluster":  # a centroid table, whose rows stand for so many points
        weighted = next((place for place, column in enumerate(columns) if column == Column("count")), None)
    used = [
        place
        for place, column in enumerate(columns)
        if place != weighted and column.kind in ("number", "blank") and not is_identifier(column.name)
    ]
    if not any(columns[place].kind == "number" for place in used):
        names = listed([column.name for column in columns])
        raise QuantizeError(f"has no numeric column to use among {names}; name one with --columns")
    return Selection(tuple(used), weighted)


def match(
    columns: Sequence[Column], names: Sequence[str], wanted: Sequence[str] | None, weight: str | None, named: bool
) -> Selection:
    """The columns that stand for a saved table's `names`, in that order.

    They are found by name or, if the columns are not `named`, the table's are not, or the user picked some, by order.
    """
    spelling = str if set(names) <= {column.name for column in columns} else _folded
    places = {spelling(column.name): place for place, column in reversed(list(enumerate(columns)))}
    found = [places.pop(spelling(name), None) for name in names]
    by_name = tuple(place for place in found if place is not None)
    if len(by_name) == len(names) and wanted is None:
        return Selection(by_name, _weight_position(columns, weight))
    if named and not are_unnamed(names) and wanted is None:
        absent = listed([name for name, place in zip(names, found, strict=True) if place is None])
        raise QuantizeError(f"has no column named {absent}, which the table needs; --columns picks others by order")
    used, weighted = select(columns, wanted, weight)
    if len(used) > len(names) and wanted is None:
        used = tuple(place for place in used if columns[place].kind != "blank")
    if len(used) != len(names):
        raise QuantizeError(f"has {len(used)} columns to use, but the table has {len(names)}: {listed(names)}")
    return Selection(by_name if sorted(by_name) == sorted(used) else used, weighted)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removeprefix("#")


def _weight_position(columns: Sequence[Column], weight: str | None) -> int | None:
    place = None if weight is None else _position(columns, weight)
    if weight is not None and place is None:
        raise _no_such(columns, weight)
    return place


def _position(columns: Sequence[Column], word: str) -> int | None:
    """A name wins over a position, and an exact name over one in another case."""
    for fold in (str, _folded):
        spelled = fold(plain(word))
        for place, column in enumerate(columns):
            if word and fold(column.name) == spelled:
                return place
    return int(word) - 1 if re.fullmatch("[0-9]{1,9}", word) and 1 <= int(word) <= len(columns) else None


def _positions(columns: Sequence[Column], word: str) -> range:
    if (place := _position(columns, word)) is not None:
        return range(place, place + 1)
    for dash in re.finditer(r"-|:|\.\.", word):
        before, after = word[: dash.start()].strip(), word[dash.end() :].strip()
        first = _position(columns, before) if before else 0
        final = _position(columns, after) if after else len(columns) - 1
        if first is not None and final is not None and first <= final:
            return range(first, final + 1)
    raise _no_such(columns, word)


def _no_such(columns: Sequence[Column], word: str) -> QuantizeError:
    names = listed([column.name for column in columns])
    return QuantizeError(f"has no column {word!r}; its {len(columns):,} are {names}")
