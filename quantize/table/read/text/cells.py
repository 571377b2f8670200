"""Splitting a record into cells, and reading a cell as a number in any of the ways that people write one."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice

from quantize.text import split_cells

# Three delimiters stand for more than their characters.
SPACES = " "  # any run of spaces and tabs
WIDE_SPACES = "  "  # a tab, or a run of two or more, so that a cell may hold single spaces
ONE_COLUMN = "\n"  # none: each line is one cell

MAX_NUMBER_LENGTH = 400  # the longest float in full has 309 digits
MAX_FILLER_LENGTH = 32  # as wide as a number's field gets
GROUP_DIGITS = 3  # after a mark that groups thousands
SHOWN_LENGTH = 40  # characters of a cell in a message

NOT_A_NUMBER = "is not a number; fix it, name it with --missing, or leave the column out with --exclude"
WRONG_UNIT = "is not in the unit of the other rows"

_MISSING_WORDS = "NA na N/A n/a n.a. <NA> NaN nan NAN -nan null NULL None \\N - ?"
_SPREADSHEET_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME?"
_FILLERS = [mark * length for mark in "*.\N{HORIZONTAL ELLIPSIS}" for length in range(1, MAX_FILLER_LENGTH + 1)]
_MISSING = frozenset(["", *_MISSING_WORDS.split(), *_SPREADSHEET_ERRORS.split(), *_FILLERS])

_PLAIN = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")  # nearly every number, so it is tried first
_DICE = re.compile(r"\d\d?d(4|6|8|10|12|20|100)")  # such as 2d6, which is a number only among others
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_MEASURE = r"[%‰]|°[CF]?|(?<=\s)(?:[kcmµn]?(?:g|m|s|[lL]|W|V|A|J|Pa|Hz)|[kKMGT]i?B|kWh|km/h|m/s|h|min|lbs?|ft|mi|oz|t)"
# Digits, and what may stand around them. A minus or an accountant's brackets go either outside a currency or inside.
_WITH_AFFIXES = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])?\s?"
    rf"(?P<currency>{_CURRENCY})?\s?"
    r"(?P<sign_before>[-+(])?(?P<digits>[\d.,](?:.*[\d.,])?)(?P<sign_after>[-+)])?\s?"
    rf"(?P<unit>{_CURRENCY}|{_MEASURE})?"
    r"(?P<close>[-)])?"
)

_FULL_WIDTH_OFFSET = 0xFEE0  # from an ASCII character to its full-width form
_TO_ASCII = {code + _FULL_WIDTH_OFFSET: chr(code) for code in b"+-.0123456789"}
_TO_ASCII |= {ord("\N{MINUS SIGN}"): "-", ord("\N{EN DASH}"): "-"}

# What may group thousands, besides the point or the comma that is not the decimal mark.
_GROUP_MARKS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"


def missing_spellings(codes: Iterable[str] = ()) -> frozenset[str]:
    """Return every cell that means no value: the usual ones, and the user's `codes`."""
    return _MISSING.union(codes)


def first_present(texts: Iterable[str], missing: frozenset[str], count: int) -> list[str]:
    """Return the first so many texts that are not `missing`, unpadded."""
    unpadded = (text.strip() for text in texts)
    return list(islice((text for text in unpadded if text not in missing), count))


def split(record: str, delimiter: str) -> list[str]:
    """Return a record's cells, unquoted and unpadded."""
    if delimiter == WIDE_SPACES:
        return [cell.strip('"') for cell in re.split(r"[ \t]{2,}|\t", record.strip())]
    if delimiter == SPACES:
        record = record.replace("\t", " ").strip(" \r\n\x1a")
        if '"' in record:
            return split_cells(record, " ")
        return [cell for cell in record.split(" ") if cell] or [""]
    record = record.rstrip("\r\n\x1a")  # DOS ends a file with Ctrl-Z
    return split_cells(record, "\0" if delimiter == ONE_COLUMN else delimiter)  # text holds no NUL to split at


def parse(cell: str, decimal: str) -> tuple[float, str] | None:
    """Return a cell's value and its currency or unit, which may be ""; or None if it is no number.

    `decimal` is the decimal mark. Digits may be grouped, but only strictly.
    """
    if _PLAIN.fullmatch(cell):
        _whole, point, fraction = cell.partition(".")
        if decimal == "." or not point:
            return float(cell), ""
        if len(fraction) != GROUP_DIGITS:
            return None
    if len(cell) >= MAX_NUMBER_LENGTH:
        return None

    parts = _WITH_AFFIXES.fullmatch(cell.translate(_TO_ASCII))
    if parts is None:
        return (float(cell.replace("∞", "inf")), "") if _INFINITY.fullmatch(cell) else None
    number = _digits_pattern(decimal).fullmatch(parts["digits"])
    if number is None:
        return None
    signs = "".join(filter(None, parts.group("open", "sign", "sign_before", "sign_after", "close")))
    if signs not in ("", "+", "-", "()") or parts["sign_after"] == "+":  # 65+ is a range
        return None

    digits = number[0]
    if number["grouped"]:
        digits = digits.replace(number["group_mark"] or ",", "")
    value = float(digits.replace(",", ".").lower().replace("d", "e"))
    if signs in ("-", "()"):
        value = -value
    return value, parts["currency"] or parts["unit"] or ""


@cache
def _digits_pattern(decimal: str) -> re.Pattern[str]:
    """Return the pattern of a number without its sign: either with an exponent allowed, or with grouped thousands."""
    point = re.escape(decimal)
    exponent = r"[eEdD][-+]?\d+"  # Fortran writes D for E
    ungrouped = rf"(?:\d+{point}?\d*|{point}\d+)(?:{exponent})?"

    group_marks = other_mark(decimal) + _GROUP_MARKS
    grouped = rf"[1-9]\d{{0,2}}(?P<group_mark>[{group_marks}])(?:\d{{3}}(?P=group_mark))*\d{{3}}"
    if decimal == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # 12,34,567, as in India
    return re.compile(rf"{ungrouped}|(?P<grouped>{grouped})(?:{point}\d*)?", re.ASCII)


def other_mark(decimal: str) -> str:
    """Return whichever of the point and the comma is not the decimal mark, and so may group thousands."""
    return "," if decimal == "." else "."


def is_number(cell: str) -> bool:
    """Return whether a cell reads as a number under either decimal mark."""
    if _PLAIN.fullmatch(cell) or parse(cell, ".") is not None:
        return True
    return ("," in cell or "." in cell) and parse(cell, ",") is not None


def is_meant_as_number(cell: str) -> bool:
    """Return whether a cell is a number, or one such as <0.5 or 1_000, which must be put right and not passed over."""
    if _PLAIN.fullmatch(cell):
        return True
    if _DICE.fullmatch(cell):
        return False
    unqualified = cell.strip("<>=~≈≤≥±*†'\" ")
    # This drops the underscores of 1_000, and the power of 2 x 10^3.
    return is_number(re.sub(r"(?<=\d)_(?=\d{3}\b)|\s?[x\u00d7]\s?10\^\S+$", "", unqualified))


def is_ambiguous(cell: str) -> bool:
    """Return whether a cell, like 1,234, has one mark that may be decimal or may group thousands."""
    return re.fullmatch(r"\D*[1-9][0-9]{0,2}[.,][0-9]{3}\D*", cell) is not None


def describe_fault(column: str, cell: str, problem: str) -> str:
    """Return the part of a message that follows the number of a bad cell's line."""
    return f", column {column}: {cell[:SHOWN_LENGTH]!r} {problem}"
