"""One cell: is it a number, and which?"""

import re
from functools import cache
from typing import NamedTuple

from quantize.text import split_cells

MISSING = frozenset(
    ["NA", "na", "N/A", "n/a", "n.a.", "<NA>", "NaN", "nan", "NAN", "-nan", "null", "NULL", "None", "\\N", "-", "?"]
    + [f"#{error}" for error in ("N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?")]  # a spreadsheet's
    + [mark * length for mark in "*.\u2026" for length in range(33)]  # as wide as a number's field gets
)
SPACES, WIDE_SPACES, ONE_COLUMN = " ", "  ", "\n"  # delimiters: any run of blanks, two or more, and none
MAX_NUMBER_LENGTH = 400  # the longest float in full has 309 digits
SHOWN_LENGTH = 40  # characters of a cell in a message
NOT_A_NUMBER = "is not a number; fix it, name it with --missing, or leave the column out with --exclude"

_PLAIN = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")  # nearly every number, so it is tried first
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_MEASURE = r"[%‰]|°[CF]?|(?<=\s)(?:[kcmµn]?(?:g|m|s|[lL]|W|V|A|J|Pa|Hz)|[kKMGT]i?B|kWh|km/h|m/s|h|min|lbs?|ft|mi|oz|t)"
# A number's dress: an accountant's brackets, a sign before or after it, and a currency or a unit of measure.
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?\s?(?P<before>{_CURRENCY})?\s?(?P<inner>[-+(])?(?P<digits>[\d.,](?:.*[\d.,])?)"
    rf"(?P<after>[-+)])?\s?(?P<unit>{_CURRENCY}|{_MEASURE})?(?P<close>[-)])?"
)
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_REWRITTEN = {0x2212: "-", 0x2013: "-"} | {
    code + 0xFEE0: chr(code) for code in b"+-.0123456789"
}  # and full-width forms


class Notation(NamedTuple):
    """How one column's numbers are written."""

    decimal: str = "."
    unit: str = ""  # the currency or measure that they may carry
    may_group: bool = True  # a cell that reads two ways groups thousands


def split(record: str, delimiter: str) -> list[str]:
    """A record's cells, unquoted and unpadded."""
    if delimiter == WIDE_SPACES:
        return [cell.strip('"') for cell in re.split(r"[ \t]{2,}|\t", record.strip())]
    if delimiter != SPACES:
        return split_cells(record.rstrip("\r\n\x1a"), "\0" if delimiter == ONE_COLUMN else delimiter)
    record = record.replace("\t", " ").strip(" \r\n\x1a")
    return split_cells(record, " ") if '"' in record else [cell for cell in record.split(" ") if cell] or [""]


@cache
def _pattern(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{',' if decimal == '.' else '.'} \u00a0\u202f\u2009'\u2019]"
    grouped = rf"[1-9]\d{{0,2}}(?P<group>{group})(?:\d{{3}}(?P=group))*\d{{3}}"
    grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (decimal == ".")  # as in India
    # Fortran writes D for E, always with a sign.
    exponent = r"(?:[eE][-+]?|[dD][-+])\d+"
    return re.compile(rf"(?:\d+{point}?\d*|{point}\d+)(?:{exponent})?|(?P<grouped>{grouped})(?:{point}\d*)?", re.ASCII)


def parse(cell: str, decimal: str) -> tuple[float, str] | None:
    """A cell's value and its currency or unit, or None if it is no number. Digits may be grouped, but only strictly."""
    if decimal == "." and _PLAIN.fullmatch(cell):
        return float(cell), ""
    dress = _DRESSED.fullmatch(cell.translate(_REWRITTEN)) if len(cell) < MAX_NUMBER_LENGTH else None
    found = dress and _pattern(decimal).fullmatch(dress["digits"])
    if not dress or not found:
        return (float(cell.replace("∞", "inf")), "") if _INFINITY.fullmatch(cell) else None
    signs = "".join(filter(None, dress.group("open", "sign", "inner", "after", "close")))
    if signs not in ("", "+", "-", "()") or dress["after"] == "+":  # 65+ is a range
        return None
    digits = found[0].replace(found["group"] or ",", "") if found["grouped"] else found[0]
    value = float(digits.replace(",", ".").lower().replace("d", "e"))
    return -value if signs in ("-", "()") else value, dress["before"] or dress["unit"] or ""


def is_number(cell: str) -> bool:
    """Whether a cell reads as a number under either decimal mark."""
    return parse(cell, ".") is not None or (("," in cell or "." in cell) and parse(cell, ",") is not None)


def is_meant_as_number(cell: str) -> bool:
    """Whether a cell is a number, or one such as <0.5 or 1_000, which must be put right and not passed over."""
    if _PLAIN.fullmatch(cell):
        return True
    bare = re.sub(r"(?<=\d)_(?=\d{3}\b)|\s?[x\u00d7]\s?10\^\S+$", "", cell.strip("<>=~≈≤≥±*†'\" "))
    return is_number(bare)


def reads_two_ways(cell: str) -> bool:
    """Whether a cell, like 1,234, has one mark that may be decimal or may group thousands."""
    return re.fullmatch(r"\D*[1-9][0-9]{0,2}[.,][0-9]{3}\D*", cell) is not None
