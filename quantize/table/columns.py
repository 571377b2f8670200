"""Columns: their names, and which of them are used."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from quantize.errors import QuantizeError
from quantize.text import listed, plain

MAX_COLUMNS = 20_000
N_OWN_COLUMNS = 4  # that a centroid table has beside its coordinates: cluster, count, distance and error
EMBEDDING_LENGTH = 32  # a vector this long is an embedding, beside which a year or a count has no place

FORMULA = r"'*\s*[=+\-@]"
# No name, a row number's usual ones, our own `cluster`, or `id` as a last word, after a joint or in camel case.
_IDENTIFIER = re.compile(
    r"(?i:|#|index|__index_level_\d+__|row[._ ]?names?|cluster(_\d+)?|unnamed: \d+|(.*[\W\d_])?id)|.*([a-z]ID|Id)"
)
# `date` as a last word, but not as in `sales to date`; or just `day`.
_DATE_NAME = re.compile(r"(?i:day|(.*[\W_])?(?<!to[\W_])(?<!per[\W_])dat(e|um))|.*[a-z](?<!To)(?<!Per)Date")
# 20240131, a spreadsheet's count of days, or the milliseconds since 1970 that pandas writes in JSON.
_DATE_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d|[345]\d{4}|1\d{12}")


class Column(NamedTuple):
    name: str  # distinct from the others'
    kind: Literal["number", "text", "date", "blank"] = "number"  # as far as the first rows show
    vector: str | None = None  # the name of the column of lists that it is an item of


class Choice(NamedTuple):
    """What the user said about columns: names, positions or ranges of them."""

    wanted: Sequence[str] | None = None
    excluded: Sequence[str] = ()
    weight: str | None = None


class Selection(NamedTuple):
    """Positions of the columns that are read."""

    used: tuple[int, ...]
    weight: int | None = None

    @property
    def parsed(self) -> tuple[int, ...]:
        return self.used if self.weight is None else (*self.used, self.weight)


def plain_name(cell: str) -> str:
    """A header cell as a name. It undoes `inert`."""
    return plain(cell[1:] if cell[:1] == "'" and re.match(FORMULA, cell) else cell)


def inert(name: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{name}" if re.match(FORMULA, name) else name


def inert_cell(cell: str) -> str:
    """Like `inert`, but a signed number or a lone dash, which no spreadsheet runs, stays as it is."""
    return cell if re.fullmatch(r"[-+][\d.,]*", cell) else inert(cell)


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


def select(columns: Sequence[Column], choice: Choice) -> Selection:
    """The columns that the user named, or else every one that may hold numbers and is no identifier."""
    weighted, excluded = _weight_position(columns, choice.weight), set(positions(columns, choice.excluded))
    if choice.wanted is not None:
        if not (used := [place for place in positions(columns, choice.wanted) if place not in excluded]):
            raise QuantizeError("has no column left to use after --exclude")
        return Selection(tuple(used), weighted)
    if choice.weight is None and columns[0].name == "cluster":  # a centroid table, whose rows stand for so many points
        weighted = next((place for place, column in enumerate(columns) if column == Column("count")), None)
    if columns[0].name == "cluster" and (error := fit_error_place([column.name for column in columns])) is not None:
        excluded.add(error)
    used = [
        place
        for place, column in enumerate(columns)
        if place != weighted
        and place not in excluded
        and column.kind in ("number", "blank")
        and not is_identifier(column.vector or column.name)
    ]
    if not any(columns[place].kind == "number" for place in used):
        raise QuantizeError(f"has no numeric column to use among {listed(titles(columns))}; name one with --columns")
    lengths = Counter(columns[place].vector for place in used if columns[place].vector)
    embedded = [place for place in used if lengths[columns[place].vector] >= EMBEDDING_LENGTH]
    return Selection(tuple(embedded or used), weighted)


def fit_error_place(names: Sequence[str]) -> int | None:
    """Which of a centroid table's columns holds the fit's error, if one does.

    Version 1 had none, so there a coordinate may be called `error`. It stands between `cluster` and `count`.
    """
    last = {name: place for place, name in enumerate(names)}
    if "error" not in last or "count" not in last or names.index("cluster") < last["error"] < last["count"]:
        return None
    return last["error"]


def match(columns: Sequence[Column], names: Sequence[str], choice: Choice, named: bool) -> Selection:
    """The columns that stand for a saved table's `names`, in that order.

    They are found by name or, if the columns are not `named`, the table's are not, or the user picked some, by order.
    """
    spelling = str if set(names) <= {column.name for column in columns} else folded
    places = {spelling(column.name): place for place, column in reversed(list(enumerate(columns)))}
    excluded, wanted = set(positions(columns, choice.excluded)), choice.wanted
    found = [None if (place := places.pop(spelling(name), None)) in excluded else place for name in names]
    by_name = tuple(place for place in found if place is not None)
    if len(by_name) == len(names) and wanted is None:
        return Selection(by_name, _weight_position(columns, choice.weight))
    if named and not are_unnamed(names) and wanted is None:
        absent = listed([name for name, place in zip(names, found, strict=True) if place is None])
        raise QuantizeError(f"has no column named {absent}, which the table needs; --columns picks others by order")
    used, weighted = select(columns, choice)
    if len(used) > len(names) and wanted is None:
        used = tuple(place for place in used if columns[place].kind != "blank")
    if len(used) != len(names):
        raise QuantizeError(f"has {len(used)} columns to use, but the table has {len(names)}: {listed(names)}")
    return Selection(by_name if sorted(by_name) == sorted(used) else used, weighted)


def titles(columns: Iterable[Column]) -> list[str]:
    """The columns' names, where a vector's stands once for all its items."""
    return list(dict.fromkeys(column.vector or column.name for column in columns))


def positions(columns: Sequence[Column], texts: Sequence[str]) -> list[int]:
    """The places that lists of names, positions and ranges mean, each once."""
    words = [word for text in texts for word in ([text] if position(columns, text) is not None else text.split(","))]
    return list(dict.fromkeys(place for word in words for place in _positions(columns, word.strip())))


def folded(name: str) -> str:
    """A name as it is compared where no name matches exactly: in one case, and without a comment's #."""
    return unicodedata.normalize("NFKC", name).casefold().removeprefix("#")


def _weight_position(columns: Sequence[Column], weight: str | None) -> int | None:
    place = None if weight is None else position(columns, weight)
    if weight is not None and place is None:
        raise _no_such(columns, weight)
    return place


def position(columns: Sequence[Column], word: str) -> int | None:
    """A name wins over a position, and an exact name over one in another case."""
    for fold in (str, folded):
        spelled = fold(plain(word))
        for place, column in enumerate(columns):
            if word and fold(column.name) == spelled:
                return place
    return int(word) - 1 if re.fullmatch("[0-9]{1,9}", word) and 1 <= int(word) <= len(columns) else None


def _positions(columns: Sequence[Column], word: str) -> Sequence[int]:
    if (place := position(columns, word)) is not None:
        return [place]
    if items := [at for at, column in enumerate(columns) if column.vector and folded(column.vector) == folded(word)]:
        return items
    for dash in re.finditer(r"-|:|\.\.", word):
        before, after = word[: dash.start()].strip(), word[dash.end() :].strip()
        first = position(columns, before) if before else 0
        final = position(columns, after) if after else len(columns) - 1
        if first is not None and final is not None and first <= final:
            return range(first, final + 1)
    raise _no_such(columns, word)


def _no_such(columns: Sequence[Column], word: str) -> QuantizeError:
    names = titles(columns)
    return QuantizeError(f"has no column {word!r}; its {len(names):,} are {listed(names)}")
