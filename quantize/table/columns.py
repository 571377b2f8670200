"""A table's columns: their names, and the selection of those that are clustered.

An index counts from 0. A position is what users type, and counts from 1.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from quantize.errors import QuantizeError
from quantize.table.identifiers import is_sure_name
from quantize.text import listed, plain

MAX_COLUMNS = 20_000
N_OWN_COLUMNS = 4  # that a centroid table has beside its coordinates: cluster, count, distance and error
EMBEDDING_LENGTH = 32  # a vector this long is an embedding, beside which a year or a count has no place

# `date` as a last word, but not as in `sales to date`; or just `day`.
_DATE_NAME = re.compile(r"(?i:day|(.*[\W_])?(?<!to[\W_])(?<!per[\W_])dat(e|um))|.*[a-z](?<!To)(?<!Per)Date")
# 20240131, a spreadsheet's count of days, or the milliseconds since 1970 that pandas writes in JSON.
_DATE_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d|[345]\d{4}|1\d{12}")


class Column(NamedTuple):
    """One column of a table. Each item of a vector, which is a column of equally long lists, counts as one."""

    name: str  # distinct from the others'
    kind: Literal["number", "text", "date", "blank"] = "number"  # as far as the first rows show
    vector: str | None = None  # the name of the vector that it is an item of
    is_identifier: bool = False  # by its values, under a name that leaves that open
    has_word_level: bool = False  # it has a few values, mostly numbers, but also a word such as 3+


class ColumnChoice(NamedTuple):
    """What the user typed for --columns, --exclude and --weight: names, positions or ranges of them."""

    wanted: Sequence[str] | None = None  # None leaves the choice to `select`
    excluded: Sequence[str] = ()
    weight: str | None = None

    def without(self, partition_names: Sequence[str]) -> ColumnChoice:
        """Return the choice among the files' own columns, where folders are named for others. Raises QuantizeError."""
        if not partition_names:
            return self
        used = {word.strip() for text in (*(self.wanted or ()), self.weight or "") for word in text.split(",")}
        clashes = [name for name in partition_names if name in used]
        if clashes:
            raise QuantizeError(f"has {listed(clashes)} only in its folders' names, which cannot be clustered")
        excluded = (word for text in self.excluded for word in text.split(","))
        return self._replace(excluded=[word for word in excluded if word.strip() not in partition_names])


class Selection(NamedTuple):
    """The indices of the columns that are read as numbers."""

    used: tuple[int, ...]  # the coordinates of the points
    weight: int | None = None

    @property
    def parsed(self) -> tuple[int, ...]:
        """The used columns, and then the weight's. A batch's values are in this order."""
        return self.used if self.weight is None else (*self.used, self.weight)


def check_width(count: int) -> None:
    """Raise QuantizeError if a table may not have so many columns."""
    if count > MAX_COLUMNS:
        raise QuantizeError(f"has {count:,} columns, over the limit of {MAX_COLUMNS:,}")


def distinct_names(names: Iterable[str]) -> list[str]:
    """Return the names, where a repeated `x` has become `x_2`, `x_3` and so on. Empty names may repeat."""
    names = list(names)
    taken = set(names)
    last_number = dict.fromkeys(names, 0)
    for index, name in enumerate(names):
        last_number[name] += 1
        if name and last_number[name] > 1:
            while (numbered := f"{name}_{last_number[name]}") in taken:
                last_number[name] += 1
            names[index] = numbered
            taken.add(numbered)
    return names


def default_names(count: int) -> list[str]:
    """Return x1, x2 and so on, for columns that have no names of their own."""
    return [f"x{index + 1}" for index in range(count)]


def vector_items(name: str, length: int) -> list[Column]:
    """Return the columns that a vector's items are."""
    return [Column(f"{name}_{item + 1}", vector=name) for item in range(length)]


def with_distinct_names(columns: Sequence[Column]) -> tuple[Column, ...]:
    """Return the columns, renamed as `distinct_names` does it."""
    names = distinct_names(column.name for column in columns)
    return tuple(column._replace(name=name) for column, name in zip(columns, names, strict=True))


def are_unnamed(names: Sequence[str]) -> bool:
    """Return whether all the names are like the `default_names`."""
    return all(re.fullmatch(r"x\d+", name) for name in names)


def display_names(columns: Iterable[Column]) -> list[str]:
    """Return the columns' names as users know them, where a vector's stands once for all its items."""
    return list(dict.fromkeys(column.vector or column.name for column in columns))


def normalized_name(name: str) -> str:
    """Return a name as it is compared where no name matches exactly: in one case, and without a comment's #."""
    return unicodedata.normalize("NFKC", name).casefold().removeprefix("#")


def holds_dates(name: str, cells: Iterable[str]) -> bool:
    """Return whether a column of numbers is of dates: its name must say so, and every cell must be one."""
    return _DATE_NAME.fullmatch(name) is not None and all(_DATE_NUMBER.fullmatch(cell) for cell in cells)


def fit_error_index(names: Sequence[str]) -> int | None:
    """Return which of a centroid table's columns holds the fit's error, if one does.

    Version 1 of the table has none, so there a coordinate may be called `error`. It stands between `cluster` and
    `count`.
    """
    last_index = {name: index for index, name in enumerate(names)}
    if "error" not in last_index or "count" not in last_index:
        return None
    is_coordinate = names.index("cluster") < last_index["error"] < last_index["count"]
    return None if is_coordinate else last_index["error"]


def select(columns: Sequence[Column], choice: ColumnChoice) -> Selection:
    """Return the columns that the user named, or else every one that may hold numbers and is no identifier."""
    weight = _find_weight(columns, choice.weight)
    excluded = set(find_columns(columns, choice.excluded))
    if choice.wanted is not None:
        used = tuple(index for index in find_columns(columns, choice.wanted) if index not in excluded)
        if not used:
            raise QuantizeError("has no column left to use after --exclude")
        return Selection(used, weight)

    if columns[0].name == "cluster":  # a centroid table, in which each row stands for `count` points
        if weight is None and Column("count") in columns:
            weight = columns.index(Column("count"))
        error = fit_error_index([column.name for column in columns])
        if error is not None:
            excluded.add(error)
    if weight is not None:
        excluded.add(weight)
    return Selection(_default_columns(columns, excluded), weight)


def _default_columns(columns: Sequence[Column], excluded: set[int]) -> tuple[int, ...]:
    """Return the columns that are used where the user names none. An embedding is used without the others."""
    candidates = [
        index
        for index, column in enumerate(columns)
        if index not in excluded
        and column.kind in ("number", "blank")
        and not (column.is_identifier and len(columns) > 1)
        and not is_sure_name(column.vector or column.name)
    ]
    if not any(columns[index].kind == "number" for index in candidates):
        names = listed(display_names(columns))
        raise QuantizeError(f"has no numeric column to use among {names}; name one with --columns")
    vector_lengths = Counter(columns[index].vector for index in candidates if columns[index].vector)
    embedding_items = [index for index in candidates if vector_lengths[columns[index].vector] >= EMBEDDING_LENGTH]
    return tuple(embedding_items or candidates)


def match(columns: Sequence[Column], names: Sequence[str], choice: ColumnChoice, *, named: bool) -> Selection:
    """Return the columns that stand for a saved table's `names`, in that order.

    They are found by name. They go by order if the user picked some, or if either side has no names of its own;
    `named` says whether `columns` have.
    """
    found = _find_saved_names(columns, names, set(find_columns(columns, choice.excluded)))
    by_name = tuple(index for index in found if index is not None)
    if choice.wanted is None:
        if len(by_name) == len(names):
            return Selection(by_name, _find_weight(columns, choice.weight))
        if named and not are_unnamed(names):
            absent = listed([name for name, index in zip(names, found, strict=True) if index is None])
            raise QuantizeError(
                f"has no column named {absent}, which the table needs; name the ones to use with --columns, in order"
            )

    by_order, weight = select(columns, choice)
    if len(by_order) > len(names) and choice.wanted is None:
        by_order = tuple(index for index in by_order if columns[index].kind != "blank")
    if len(by_order) != len(names):
        raise QuantizeError(
            f"has {len(by_order)} columns to use, but the saved table has {len(names)}: {listed(names)}"
        )
    if sorted(by_name) == sorted(by_order):  # the very same columns, so their names tell which is which
        return Selection(by_name, weight)
    return Selection(by_order, weight)


def _find_saved_names(columns: Sequence[Column], names: Sequence[str], excluded: set[int]) -> list[int | None]:
    """Return each name's column, or None if that is absent or excluded. No column serves two names."""
    all_match_exactly = set(names) <= {column.name for column in columns}
    spelling = str if all_match_exactly else normalized_name
    unclaimed: dict[str, int] = {}
    for index, column in enumerate(columns):
        unclaimed.setdefault(spelling(column.name), index)
    found = [unclaimed.pop(spelling(name), None) for name in names]
    return [None if index in excluded else index for index in found]


def find_column(columns: Sequence[Column], word: str) -> int | None:
    """Return the index of the column that a name or a position means, or None."""
    return find_name([column.name for column in columns], word)


def find_name(names: Sequence[str], word: str) -> int | None:
    """Return the index of the name that a word means, which may be its position; or None.

    A name wins over a position, and an exact name over one in another case.
    """
    if not word:
        return None
    for spelling in (str, normalized_name):
        wanted = spelling(plain(word))
        for index, name in enumerate(names):
            if spelling(name) == wanted:
                return index
    if re.fullmatch("[0-9]{1,9}", word) and 1 <= int(word) <= len(names):
        return int(word) - 1
    return None


def find_columns(columns: Sequence[Column], texts: Sequence[str]) -> list[int]:
    """Return the indices that comma-separated names, positions and ranges mean, each once. Raises QuantizeError."""
    indices: list[int] = []
    for text in texts:
        is_one_column = find_column(columns, text) is not None  # its name may hold a comma
        for word in [text] if is_one_column else text.split(","):
            indices += _expand(columns, word.strip())
    return list(dict.fromkeys(indices))


def _expand(columns: Sequence[Column], word: str) -> Sequence[int]:
    """Return the indices that one word means: a column, the items of a vector, or a range such as 2-5, a:c or 3.."""
    single = find_column(columns, word)
    vector = normalized_name(word if single is None else columns[single].name)  # text has a cell for a whole vector
    items = [
        index for index, column in enumerate(columns) if column.vector and normalized_name(column.vector) == vector
    ]
    if items:
        return items
    if single is not None:
        return [single]

    for separator in re.finditer(r"-|:|\.\.", word):  # each is tried, since the names may hold some too
        before = word[: separator.start()].strip()
        after = word[separator.end() :].strip()
        first = find_column(columns, before) if before else 0
        last = find_column(columns, after) if after else len(columns) - 1
        if first is not None and last is not None and first <= last:
            return range(first, last + 1)
    raise _no_such_column(columns, word)


def _find_weight(columns: Sequence[Column], word: str | None) -> int | None:
    if word is None:
        return None
    index = find_column(columns, word)
    if index is None:
        raise _no_such_column(columns, word)
    return index


def _no_such_column(columns: Sequence[Column], word: str) -> QuantizeError:
    names = display_names(columns)
    return QuantizeError(f"has no column {word!r}; its {len(names):,} are {listed(names)}")
