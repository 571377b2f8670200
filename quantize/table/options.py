"""The options of a table run."""

import codecs
import math
import re
from numbers import Integral, Real
from typing import Any, get_args

from quantize import checks
from quantize.checks import Check
from quantize.cluster.params import Sizes
from quantize.declarations import (
    AUTO,
    FILES,
    READING,
    TABLES,
    option,
)
from quantize.errors import OptionError
from quantize.options import Options
from quantize.table.metrics import Metric, Scale

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_NOT_DELIMITERS = '"\r\n\0.+-'  # these quote a cell, end a line or belong to a number

# Such as 100-250, -2.5M or 1e3-, in lower case.
_AMOUNT = r"(?:\d+\.?\d*|\.\d+)(?:e\d{1,2}|[km])?"
_SIZE_RANGE = rf"\s*({_AMOUNT})?\s*(?:[-:\u2013]|\.\.)\s*({_AMOUNT})?\s*"

# A sparse matrix has no names, gaps or lines, and only k-means on one machine takes it.
_DENSE_ONLY = (
    *("columns", "exclude", "weight", "scale", "missing", "sheet", "skip"),
    *("method", "compare", "plot", "scheduler", "sizes", "radius"),
)


def _words(value: Any, number_type: type) -> tuple[str, ...] | None:
    """Return a string, a number or a sequence of those as a tuple of strings, or None for anything else."""
    is_single = isinstance(value, str) or not hasattr(value, "__iter__")
    items = [value] if is_single else list(value)
    if all(isinstance(item, str | number_type) and not isinstance(item, bool) for item in items):
        return tuple(map(str, items))
    return None


def _names_or_positions(value: Any) -> tuple[str, ...] | None:
    return _words(value, Integral)


def _some_names_or_positions(value: Any) -> tuple[str, ...] | None:
    return _names_or_positions(value) or None


def _name_or_position(value: Any) -> str | None:
    if isinstance(value, str | Integral) and not isinstance(value, bool):
        return str(value)
    return None


def _missing_codes(value: Any) -> tuple[str, ...] | None:
    """Return the codes in a list or a comma-separated string. An empty list gives the one code ""."""
    if isinstance(value, str):
        value = value.split(",")
    words = _words(value, Real)
    if words is None:
        return None
    return tuple(word.strip() for word in words or [""])


def _sizes(value: Any) -> Sizes | None:
    """Return the sizes that "equal", text such as 100-250, or a pair of numbers asks for. A bound may be left out."""
    if isinstance(value, str):
        if value.lower() == "equal":
            return Sizes(are_equal=True)
        found = re.fullmatch(_SIZE_RANGE, value.lower())
        if found is None:
            return None
        value = [text and float(text.replace("k", "e3").replace("m", "e6")) for text in found.groups()]
    if not isinstance(value, tuple | list) or len(value) != 2 or all(bound is None for bound in value):
        return None
    low = 0.0 if value[0] is None else checks.number(0).convert(value[0])
    high = math.inf if value[1] is None or value[1] == math.inf else checks.number(0).convert(value[1])
    if low is None or high is None or low > high:
        return None
    return Sizes(low, high)


def _delimiter(value: Any) -> str | None:
    if not isinstance(value, str):
        return None
    character = _DELIMITER_NAMES.get(value, value)
    if len(character) != 1 or not character.isascii() or character.isalnum() or character in _NOT_DELIMITERS:
        return None
    return character


def _encoding(value: Any) -> str | None:
    try:
        b"a".decode(value, "ignore")  # unlike a lookup, this fails for codecs that do not give text
    except LookupError, TypeError, ValueError:
        return None
    return codecs.lookup(value).name


class TableOptions(Options):
    """What the user asked of a table run. table/settings.py resolves it."""

    kind = "table"
    subject = "a table"

    # A column or a sheet may really be called "auto", so these two keep the word, and the reader looks for it first.
    columns: tuple[str, ...] | None = option(
        Check(_some_names_or_positions, "names or positions"),
        TABLES,
        "Use these columns, by name or by position from 1, as in x,y or 2-5. Otherwise all those with numbers are "
        "used, except IDs. Default: auto.",
        metavar="LIST",
        brief="the columns to use, such as x,y or 2-5",
    )
    sheet: str | None = option(
        Check(_name_or_position, "a sheet's name or position"),
        READING,
        "Read this sheet of a workbook, instead of the first that has a table. Default: auto.",
        metavar="NAME",
    )
    exclude: tuple[str, ...] = option(
        Check(_names_or_positions, "names or positions"),
        FILES,
        "In a table, leave out these columns.",
        default=(),
        metavar="LIST",
    )
    weight: str | None = option(
        Check(_name_or_position, "a column's name or position"),
        TABLES,
        "Count each row as many times as this column says.",
        metavar="COLUMN",
    )
    scale: Scale | None = option(
        checks.one_of(get_args(Scale)),
        TABLES,
        "Use standard to make columns in different units count alike.",
        auto=True,
    )
    metric: Metric | None = option(
        checks.one_of(get_args(Metric)),
        TABLES,
        "Choose how rows are compared. euclidean is plain distance. mixed is for people or things, with "
        "different units, categories and empty cells. cosine is for embeddings. geo is for latitude and longitude, in "
        "km.",
        auto=True,
        metavar="NAME",
        brief="mixed (people), cosine (vectors), geo (places)",
    )
    sizes: Sizes | None = option(
        Check(_sizes, "equal, or a range such as 100-250, 100- or -250"),
        TABLES,
        "Limit each cluster's rows, or its weight with --weight: 100-250, 100-, -250 or equal.",
        metavar="MIN-MAX",
    )
    radius: float | None = option(
        checks.number(0),
        TABLES,
        "Use few clusters, with every row within D of its center. -k then sets the most that are allowed.",
        metavar="D",
        shapes_fit=True,
    )
    missing: tuple[str, ...] = option(
        Check(_missing_codes, "codes such as -9999"),
        READING,
        "Take these as empty cells too, as in -9999,n.d. With '', a number such as -9999 is never taken for one.",
        default=(),
        metavar="CODES",
    )
    skip: int = option(checks.whole(0), READING, "Skip the first N lines.", default=0, metavar="N")
    header: bool | None = option(
        checks.FLAG,
        READING,
        "Say whether the first row names the columns.",
        auto=True,
        flags=("--header/--no-header",),
    )
    delimiter: str | None = option(
        Check(_delimiter, "tab, space or one character that cannot be part of a number"),
        READING,
        "Split cells at this character, or at tab or space.",
        auto=True,
        metavar="CHAR",
    )
    decimal: str | None = option(
        checks.one_of(".,"),
        READING,
        "Take this as the decimal mark.",
        auto=True,
    )
    encoding: str | None = option(
        Check(_encoding, "a known text encoding"),
        READING,
        "Read text in this encoding. UTF-8, UTF-16 and Windows-1252 are detected.",
        auto=True,
        metavar="NAME",
    )

    def check_together(self) -> None:
        super().check_together()
        if not self.changed("k", "map", "init", "max_error", "radius"):
            problem = "needs a number of clusters, such as 5, or a range such as 2-10 to take the best, unless you give"
            raise OptionError("k", problem, "map", "radius", "max_error")
        for name in ("sizes", "radius"):
            self.forbid(name, "needs all the rows on one machine, so it does not go with", "scheduler")
            self.forbid(
                name, "uses a method of its own, so it does not go with", "method", "compare", "merge", "max_error"
            )
        self.forbid(
            "radius",
            "finds its own centers, without k-means, so it does not go with",
            *("sizes", "init", "restarts", "tol", "max_iter"),
        )
        self.forbid("scheduler", "cannot run Wu or the octree on a table, so it does not go with", "method", "compare")
        if self.metric == "geo" and self.scale == "standard":
            raise OptionError("metric", "geo measures in km, so it does not go with", "scale")
        if self.metric == "mixed" and self.scale == "none":
            raise OptionError("metric", "mixed scales the columns itself, so it does not go with", "scale")
        if isinstance(self.k, range):
            self.forbid(
                "k",
                "is a range, which chooses the number of clusters, so it does not go with",
                *("map", "init", "max_error", "compare", "sizes", "radius"),
            )

    def check_sparse(self) -> None:
        """Raise OptionError if an option cannot be applied to a sparse matrix."""
        if self.metric == "mixed":
            raise OptionError("metric", "mixed is not for a sparse matrix")
        for name in self.changed(*_DENSE_ONLY):
            asks_for_nothing = (name, getattr(self, name)) in [("scale", "none"), ("columns", (AUTO,)), ("sheet", AUTO)]
            if not asks_for_nothing:
                raise OptionError(name, "is not for a sparse matrix")
