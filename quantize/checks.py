"""Checks for single option values. Each takes what a user gave, and returns the value that the program uses."""

import math
import os
import re
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

# A number, or two with a hyphen, a colon, an en dash or two dots between them.
_WHOLE_OR_RANGE = r"\s*(?P<first>\d{1,9})\s*(?:(?:[-:\u2013]|\.\.)\s*(?P<last>\d{1,9})\s*)?"
# Such as 50000, 100k, 1.5 MB or 64KiB, in lower case.
_BYTE_SIZE = r"(?P<amount>\d{1,18}\.?\d*|\.\d+)\s*(?:(?P<prefix>[kmg])(?P<binary>i?))?b?"
_PREFIX_POWERS = {None: 0, "k": 1, "m": 2, "g": 3}


class Check(NamedTuple):
    """The values that an option takes."""

    convert: Callable[[Any], Any]  # returns the value to use, or None if what was given will not do
    expected: str  # describes the valid values; it completes "must be ..."
    typed_as: type = str  # what the command line turns its text into: str, int, float or, for a flag, bool
    choices: tuple[str, ...] = ()  # for the help, if there are only a few values

    def from_command_line(self, typed: Any) -> Any:
        """Return the value of typed text or of a flag. Text of the wrong type stays text, and is refused later."""
        try:
            return self.typed_as(typed)
        except ValueError:
            return typed


def whole(least: int, most: float = math.inf) -> Check:
    """Return the check for a whole number within bounds."""

    def convert(value: Any) -> int | None:
        return _whole_within(value, least, most)

    return Check(convert, f"a whole number {_describe_bounds(least, most)}", typed_as=int)


def whole_or_range(most: int, longest: int) -> Check:
    """Return the check for a whole number from 1, or a range of at most `longest` of them.

    A range may be typed as 2-10, and then includes its end.
    """

    def convert(value: Any) -> int | range | None:
        if isinstance(value, str):
            value = _parse_whole_or_range(value)
        if not isinstance(value, range):
            return _whole_within(value, 1, most)
        if value and 1 <= value[0] <= value[-1] <= most and len(value) <= longest:
            return value
        return None

    bounds = _describe_bounds(1, most)
    return Check(convert, f"a whole number {bounds}, or a range of up to {longest} of them, such as 2-10")


def number(least: float, most: float = math.inf) -> Check:
    """Return the check for a finite number within bounds."""

    def convert(value: Any) -> float | None:
        if not isinstance(value, Real) or _is_bool(value):
            return None
        if least <= float(value) <= most and math.isfinite(value):
            return float(value)
        return None

    return Check(convert, f"a number {_describe_bounds(least, most)}", typed_as=float)


def one_of(choices: Iterable[str]) -> Check:
    """Return the check for one of some lower-case names, which may be given in any case."""
    names = tuple(dict.fromkeys(choices))

    def convert(value: Any) -> str | None:
        if isinstance(value, str) and value.lower() in names:
            return value.lower()
        return None

    shown = [name if name.isalnum() else repr(name) for name in names]
    return Check(convert, f"one of {', '.join(shown)}", choices=names)


def _is_bool(value: Any) -> bool:
    """Return whether a value is Python's or NumPy's True or False."""
    return isinstance(value, bool) or getattr(value, "dtype", None) == "bool"


def _describe_bounds(least: float, most: float) -> str:
    if most == math.inf:
        return f"of at least {least:,}"
    return f"from {least:,} to {most:,}"


def _whole_within(value: Any, least: int, most: float) -> int | None:
    if isinstance(value, Integral) and not _is_bool(value) and least <= int(value) <= most:
        return int(value)
    return None


def _parse_whole_or_range(text: str) -> int | range | None:
    found = re.fullmatch(_WHOLE_OR_RANGE, text)
    if found is None:
        return None
    if found["last"] is None:
        return int(found["first"])
    return range(int(found["first"]), int(found["last"]) + 1)


def _flag(value: Any) -> bool | None:
    return bool(value) if _is_bool(value) else None


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _path(value: Any) -> str | None:
    if not isinstance(value, str | os.PathLike):
        return None
    return os.fsdecode(value) or None


def _byte_size(value: Any) -> int | None:
    if not isinstance(value, str):
        return _whole_within(value, 1, math.inf)
    found = re.fullmatch(_BYTE_SIZE, value.strip().lower())
    if found is None:
        return None
    base = 1024 if found["binary"] else 1000
    n_bytes: int = round(float(found["amount"]) * base ** _PREFIX_POWERS[found["prefix"]])
    return n_bytes or None


def _table(value: Any) -> Any:
    """Refuse only empty text. Whether anything else is a table shows when the settings load it."""
    if isinstance(value, str) and not value:
        return None
    return value


FLAG = Check(_flag, "True or False", typed_as=bool)
TEXT = Check(_text, "some text")
PATH = Check(_path, "a path")
BYTE_SIZE = Check(_byte_size, "a size such as 50000, 100k or 1.5M")
TABLE = Check(_table, "a table or its path")  # a palette or a centroid table
