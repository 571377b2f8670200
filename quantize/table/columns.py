"""Columns: their names, and which of them are used."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from quantize.errors import QuantizeError
from quantize.text import plain

_FORMULA = r"'*\s*[=+\-@]"


class Column(NamedTuple):
    name: str
    kind: Literal["number", "text", "blank"] = "number"  # as far as the first rows show
    adorned: bool = False  # its numbers carry currency or percent signs
    grouped: bool = True  # a cell that reads two ways groups thousands


@dataclass(frozen=True)
class Selection:
    """Positions of the columns that are read."""

    used: tuple[int, ...]
    weight: int | None = None
    watched: tuple[int, ...] = ()  # blank so far, and used after all if numbers turn up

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
    return '"' + cell.replace('"', '""') + '"' if re.search(f'[,;"\t|{re.escape(delimiter[0])}]', cell) else cell


def is_identifier(name: str) -> bool:
    return re.fullmatch(r"|id|.*_id|index|cluster|unnamed: \d+", name.lower()) is not None


def are_unnamed(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"x\d+", name) for name in names)


def select(columns: Sequence[Column], wanted: str | None, weight: str | None) -> Selection:
    """The columns that the user named, or else every numeric one that is no identifier."""
    weighted = None if weight is None else _position(columns, weight, last=True)
    if weight is not None and weighted is None:
        raise _no_such(columns, weight)
    if wanted is not None:
        words = [wanted] if _position(columns, wanted) is not None else wanted.split(",")
        used = [place for word in words for place in _positions(columns, word.strip())]
        return Selection(tuple(dict.fromkeys(used)), weighted)
    free = [place for place, column in enumerate(columns) if place != weighted and not is_identifier(column.name)]
    used = [place for place in free if columns[place].kind == "number"]
    if not used:
        raise QuantizeError(
            f"has no numeric column to use among {listed([c.name for c in columns])}; name one with --columns"
        )
    return Selection(tuple(used), weighted, tuple(place for place in free if columns[place].kind == "blank"))


def match(
    columns: Sequence[Column], names: Sequence[str], wanted: str | None, weight: str | None, named: bool
) -> Selection:
    """The columns that a saved table was fitted on: by name, or by order where one side has no names."""
    unnamed = not named or are_unnamed(names)
    spelling = str if set(names) <= {column.name for column in columns} else _folded
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, column in enumerate(columns):
        places[spelling(column.name)].append(place)
    used = [found.pop(0) if (found := places[spelling(name)]) else None for name in names]
    by_name = tuple(place for place in used if place is not None)
    if len(by_name) == len(names) and wanted is None:
        return Selection(by_name, select(columns, "1", weight).weight)
    if not unnamed and wanted is None:
        absent = [name for name, place in zip(names, used, strict=True) if place is None]
        raise QuantizeError(
            f"has no column named {listed(absent)}, which the table needs; --columns picks others by order"
        )
    chosen = select(columns, wanted, weight)
    if len(chosen.used) != len(names):
        raise QuantizeError(f"has {len(chosen.used)} columns to use, but the table has {len(names)}: {listed(names)}")
    return Selection(by_name if sorted(by_name) == sorted(chosen.used) else chosen.used, chosen.weight)


def listed(names: Sequence[str]) -> str:
    shown = [name[:40] or "(unnamed)" for name in names]
    return ", ".join(shown) if len(shown) <= 12 else f"{', '.join(shown[:6])}, ... {shown[-1]} ({len(shown):,} in all)"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _position(columns: Sequence[Column], word: str, last: bool = False) -> int | None:
    """A name wins over a position, and an exact name over one in another case."""
    for fold in (str, _folded):
        found = [place for place, column in enumerate(columns) if word and fold(column.name) == fold(plain(word))]
        if found:
            return found[-1 if last else 0]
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
    return QuantizeError(
        f"has no column {word!r}; its {len(columns):,} are {listed([column.name for column in columns])}"
    )
