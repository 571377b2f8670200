"""The options of a table run."""

import codecs
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from quantize import checks
from quantize.checks import Check
from quantize.errors import OptionError
from quantize.options import TABLES, Options, option
from quantize.table.columns import Choice
lazy from quantize.table.saved.loading import as_centroids

if TYPE_CHECKING:
    from quantize.table.centroids import Centroids

Scale = Literal["none", "standard"]
Metric = Literal["euclidean", "cosine", "geo"]

NPY_HOLDS_NO_DISTANCE = "which cannot record its scale or metric; use parquet, json or csv"

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _words(value: Any, number_type: type) -> tuple[str, ...] | None:
    """A string or a number, or a sequence of those, as a tuple of strings."""
    items = [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
    usable = all(isinstance(item, str | number_type) and not isinstance(item, bool) for item in items)
    return tuple(map(str, items)) if usable else None


def _column(value: Any) -> str | None:
    return str(value) if isinstance(value, str | Integral) and not isinstance(value, bool) else None


def _codes(value: Any) -> tuple[str, ...] | None:
    words = _words(value.split(",") if isinstance(value, str) else value, Real)
    return None if words is None else tuple(word.strip() for word in words or [""])


def _delimiter(value: Any) -> str | None:
    text = _DELIMITER_NAMES.get(value, value) if isinstance(value, str) else ""
    return text if len(text) == 1 and text.isascii() and not text.isalnum() and text not in '"\r\n\0.+-' else None


def _encoding(value: Any) -> str | None:
    try:
        b"a".decode(value, "ignore")  # which only text encodings can
    except LookupError, TypeError, ValueError:
        return None
    return codecs.lookup(value).name


@dataclass(frozen=True, init=False, repr=False, eq=False)
class TableOptions(Options):
    kind = "table"

    map: Centroids | None = None
    lock: Centroids | None = None
    init: Centroids | None = None

    columns: tuple[str, ...] | None = option(
        None, Check(lambda value: _words(value, Integral) or None, "names or positions"), TABLES,
        "The columns to use: names or positions from 1, with ranges, as in x,y or 2-5.", "LIST",
        brief="the columns to use, such as x,y or 2-5",
    )  # fmt: skip
    exclude: tuple[str, ...] = option(
        (), Check(lambda value: _words(value, Integral), "names or positions"), TABLES, "Columns to leave out.", "LIST"
    )
    weight: str | None = option(
        None, Check(_column, "a column's name or position"), TABLES, "The column that weighs each row.", "COLUMN"
    )
    scale: Scale = option(
        "none", checks.one_of(get_args(Scale)), TABLES, "standard makes columns in different units count alike.",
        brief="make columns in different units count alike",
    )  # fmt: skip
    metric: Metric = option(
        "euclidean", checks.one_of(get_args(Metric)), TABLES,
        "cosine compares rows by direction, as for embeddings. geo takes latitude and longitude, and measures in km.",
        brief="cosine for embeddings, geo for places",
    )  # fmt: skip
    missing: tuple[str, ...] = option(
        (), Check(_codes, "codes such as -9999"), TABLES,
        "More ways of writing no value, as in -9999,n.d. With '', a number such as -9999 is a value.", "CODES",
    )  # fmt: skip
    sheet: str | None = option(
        None, Check(_column, "a sheet's name or position"), TABLES,
        "A workbook's sheet. Default: the first with a table.", "NAME",
    )  # fmt: skip
    skip: int = option(0, checks.whole(0), TABLES, "Pass over the first N lines.", "N")
    header: bool | None = option(
        None, checks.FLAG, TABLES, "Whether a row names the columns. Default: detected.",
        flags=("--header/--no-header",),
    )  # fmt: skip
    delimiter: str | None = option(
        None, Check(_delimiter, "tab, space or one character that cannot be part of a number"), TABLES,
        "A character, tab or space. Default: detected.", "CHAR",
    )  # fmt: skip
    decimal: str | None = option(None, checks.one_of(".,"), TABLES, "The decimal mark. Default: detected.")
    encoding: str | None = option(
        None, Check(_encoding, "a known text encoding"), TABLES, "Default: UTF-8, UTF-16 or Windows-1252, detected.",
        "NAME",
    )  # fmt: skip

    k_range: range | None = None  # to choose from; `k` is then its least

    def _check_together(self) -> None:
        super()._check_together()
        if not self.in_use("k", "map", "init", "max_error"):
            raise OptionError("k", "is missing; a table needs", "k", "map", "init", "max_error")
        self._forbid("scheduler", "cannot run Wu or the octree on a table, so it does not go with", "method", "compare")
        if self.metric == "geo":
            self._forbid("metric", "geo measures in km, so it does not go with", "scale")
        if isinstance(self.k, range) and (clashing := self.in_use("map", "init", "max_error", "compare")):
            raise OptionError("k", "as a range chooses the number of clusters, so it does not go with", clashing[0])

    def _resolved(self) -> Self:
        options = replace(self, k=self.k[0], k_range=self.k) if isinstance(self.k, range) else self
        options = options._with_tables() if self.in_use("map", "lock", "init") else options
        if options.scale != "none" or options.metric != "euclidean":
            if options.emit == "table" and options.format == "npy":
                raise OptionError(
                    "format" if "format" in self.given else "output", f"asks for npy, {NPY_HOLDS_NO_DISTANCE}"
                )
            if options.save_table and options.save_format == "npy":
                raise OptionError("save_table", f"asks for npy, {NPY_HOLDS_NO_DISTANCE}")
        return options

    def _with_tables(self) -> Self:
        """These options with their tables loaded, and with the distance that those record."""
        options = self._load_tables(lambda value: as_centroids(value, self.metric), lambda table: len(table.centers))
        table = options.supplied
        assert table is not None
        if options.map is None and not table.distance.is_recorded:  # centers to start from suit any distance
            return options
        fitted: dict[str, Any] = {
            "scale": "standard" if table.distance.scales else "none",
            "metric": table.distance.metric,
        }
        if options.map is not None and table.is_plain and self.metric == "cosine":
            fitted |= {"metric": "cosine", "map": replace(table, distance=replace(table.distance, metric="cosine"))}
        for name in ("scale", "metric"):
            if name in self.given and getattr(self, name) != fitted[name]:
                raise OptionError(name, f"is not needed, and differs from the table's, which is {fitted[name]}")
        return replace(options, **fitted)

    @property
    def choice(self) -> Choice:
        return Choice(self.columns, self.exclude, self.weight)

    @property
    def supplied(self) -> Centroids | None:
        """The table whose columns and distance the run takes."""
        tables = [table for table in (self.map, self.lock, self.init) if table is not None]
        return next((table for table in tables if table.distance.is_recorded), tables[0] if tables else None)
