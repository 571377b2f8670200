"""Checks for single option values. Each takes what a user gave, and returns the value that the library uses."""

import math
import os
import re
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple


class Check(NamedTuple):
    convert: Callable[[Any], Any]  # returns None for a value that will not do
    expected: str  # completes "must be ..."
    typed_as: type = str  # what the command line turns its text into: str, int, float or, for a flag, bool
    choices: tuple[str, ...] = ()

    def from_command_line(self, typed: str | bool) -> Any:
        """The value that was typed. Text that is not of the right type stays text, for `convert` to refuse."""
        try:
            return self.typed_as(typed)
        except ValueError:
            return typed


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == "bool"


def _span(least: float, most: float) -> str:
    return f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"


def whole(least: int, most: float = math.inf) -> Check:
    def convert(value: Any) -> int | None:
        fits = isinstance(value, Integral) and not _is_flag(value) and least <= int(value) <= most
        return int(value) if fits else None

    return Check(convert, f"a whole number {_span(least, most)}", int)


def whole_or_range(most: int, longest: int) -> Check:
    """A whole number from 1, or a range of them, which may be typed as 2-10 and then includes its end."""

    def convert(value: Any) -> int | range | None:
        if typed := isinstance(value, str) and re.fullmatch(
            r"\s*(\d{1,9})\s*(?:(?:[-:\u2013]|\.\.)\s*(\d{1,9})\s*)?", value
        ):
            value = range(int(typed[1]), int(typed[2]) + 1) if typed[2] else int(typed[1])
        if not isinstance(value, range):
            return whole(1, most).convert(value)  # type: ignore[no-any-return]
        return value if value and 1 <= value[0] <= value[-1] <= most and len(value) <= longest else None

    return Check(convert, f"a whole number {_span(1, most)}, or a range of up to {longest} of them, such as 2-10")


def number(least: float, most: float = math.inf) -> Check:
    def convert(value: Any) -> float | None:
        fits = isinstance(value, Real) and not _is_flag(value) and least <= float(value) <= most
        return float(value) if fits and math.isfinite(value) else None

    return Check(convert, f"a number {_span(least, most)}", float)


def one_of(choices: Iterable[str]) -> Check:
    names = tuple(dict.fromkeys(choices))

    def convert(value: Any) -> str | None:
        return value.lower() if isinstance(value, str) and value.lower() in names else None

    return Check(convert, f"one of {', '.join(name if name.isalnum() else repr(name) for name in names)}", str, names)


def _path(value: Any) -> str | None:
    return (os.fsdecode(value) or None) if isinstance(value, str | os.PathLike) else None


def _byte_size(value: Any) -> int | None:
    if not isinstance(value, str):
        return whole(1).convert(value)  # type: ignore[no-any-return]
    found = re.fullmatch(r"(\d{1,18}\.?\d*|\.\d+)\s*(?:([kmg])(i?))?b?", value.strip().lower())
    if found is None:
        return None
    return round(float(found[1]) * math.pow(1024 if found[3] else 1000, " kmg".index(found[2] or " "))) or None


FLAG = Check(lambda value: bool(value) if _is_flag(value) else None, "True or False", bool)
TEXT = Check(lambda value: value if isinstance(value, str) and value else None, "some text")
PATH = Check(_path, "a path")
BYTE_SIZE = Check(_byte_size, "a size such as 50000, 100k or 1.5M")
# A palette or a centroid table, which the image's or the table's options then load.
TABLE = Check(lambda value: None if isinstance(value, str) and not value else value, "a table or its path")
