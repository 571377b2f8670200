"""One cell: is it a number, and which?"""

from __future__ import annotations

import csv
import re
from functools import cache

from quantize.table.blocks import MAX_LINE

MISSING = frozenset(
    ["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "null", "NULL", "None", "\\N", "-", "?"]
)
SPACES, WIDE_SPACES, ONE_COLUMN = " ", "  ", "\n"  # delimiters: any run of blanks, two or more, and none

_ADORNMENT = re.compile(r"^([-+(]?)(?:[$€£¥₹]|R\$)\s?|\s?[$€£¥₹%](?=\)?$)")
_PLAIN = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")  # nearly every number, so it is tried first
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)


def split(record: str, delimiter: str) -> list[str]:
    """A record's cells, unquoted and unpadded."""
    if delimiter == WIDE_SPACES:
        return [cell.strip('"') for cell in re.split(r"[ \t]{2,}|\t", record.strip())]
    if delimiter == SPACES:
        record = record.replace("\t", " ").strip(" \r\n")
    if '"' in record:
        csv.field_size_limit(MAX_LINE)
        mark = "\0" if delimiter == ONE_COLUMN else delimiter
        try:
            cells = next(csv.reader([record.rstrip("\r\n")], delimiter=mark, skipinitialspace=True))
        except csv.Error:
            cells = [record]
    elif delimiter == SPACES:
        cells = [cell for cell in record.split(" ") if cell] or [""]
    else:
        cells = record.rstrip("\r\n").split(delimiter)
    return [cell.strip() for cell in cells]


@cache
def _pattern(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{',' if decimal == '.' else '.'} \u00a0\u202f\u2009'\u2019]"
    grouped = rf"[1-9]\d{{0,2}}(?P<group>{group})(?:\d{{3}}(?P=group))*\d{{3}}|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    grouped = grouped if decimal == "." else grouped.partition("|")[0]
    return re.compile(
        rf"[-+]?(?:\d+{point}?\d*|{point}\d+)(?:[eE][-+]?\d+)?|[-+]?(?P<grouped>{grouped})(?:{point}\d*)?", re.ASCII
    )


def unadorned(cell: str) -> str:
    """A cell without its currency or percent sign. An accountant's (5) becomes -5."""
    if _PLAIN.fullmatch(cell):
        return cell
    cell = _ADORNMENT.sub(r"\1", cell)
    return f"-{cell[1:-1]}" if cell[:1] == "(" and cell[-1:] == ")" else cell


def number(cell: str, decimal: str) -> float | None:
    """A cell's value, given the decimal mark, or None. Digits may be grouped, but only strictly."""
    if decimal == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    cell = cell.replace("\u2212", "-")
    found = _pattern(decimal).fullmatch(cell) if len(cell) < 400 else None
    if found is None:
        return float("inf") if _INFINITY.fullmatch(cell) else None
    if found["grouped"]:
        cell = cell.replace(found["group"] or ",", "")
    return float(cell.replace(",", "."))


def is_number(cell: str) -> bool:
    """Whether a cell reads as a number under either decimal mark."""
    if _PLAIN.fullmatch(cell):
        return True
    cell = unadorned(cell)
    return number(cell, ".") is not None or number(cell, ",") is not None


def reads_two_ways(cell: str) -> bool:
    """Whether a cell, like 1,234, has one mark that may be decimal or may group thousands."""
    return re.fullmatch(r"[-+\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}", cell) is not None
