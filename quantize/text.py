"""Users' text on its way in, and the phrases that messages share."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

lazy import chardet

MAX_LISTED_NAMES = 12  # a message lists up to this many names
LISTED_FIRST_NAMES = 6  # of more, it lists this many and the last
LISTED_NAME_LENGTH = 40  # in characters
MAX_NAMED_INPUTS = 3

# How a spreadsheet's formula begins. Apostrophes before it match too, so that such text gets one more, and reads back.
FORMULA = r"'*\s*[=+\-@]"

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_DOS_END_OF_FILE = b"\x1a"
_BYTE_ORDER_MARK = "\ufeff"
# Control characters, line and paragraph separators, marks that reorder text, and surrogates.
_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def encoding_of(data: bytes) -> str:
    """Return the name of the encoding that some text seems to be in."""
    # The detector is slow to start, and valid UTF-8 needs none. But UTF-16 can be valid too, and then has NUL bytes.
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            data.decode("utf-8")
            return "utf-8"
    text = data.replace(_DOS_END_OF_FILE, b" ")  # the mark would make it look binary
    return chardet.detect(text, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def decoded(data: bytes, encoding: str | None = None) -> str:
    """Return a file's text, in this encoding or else in whichever it was saved."""
    return data.decode(encoding or encoding_of(data), "replace").removeprefix(_BYTE_ORDER_MARK)


def split_cells(record: str, delimiter: str) -> list[str]:
    """Return the cells of one CSV record, without their quotes and padding.

    The `csv` module is not used, since its limit on a cell's length can be raised only for the whole process.
    """
    if '"' not in record:
        return [cell.strip() for cell in record.split(delimiter)]
    mark = re.escape(delimiter)
    quoted_part = r'"([^"]*+(?:""[^"]*+)*+)"'
    cells = re.findall(rf"(?:^|{mark}) *(?:{quoted_part})?([^{mark}]*)", record)
    return [(quoted.replace('""', '"') + rest).strip() for quoted, rest in cells]


def plain(text: str) -> str:
    """Return text with its control characters spelled out, so that no terminal acts on them."""
    return re.sub(_CONTROLS, lambda control: ascii(control[0]).strip("'"), text)


def listed(names: Sequence[str]) -> str:
    """Return some names as a message lists them. A long list is cut short."""
    shown = [name[:LISTED_NAME_LENGTH] or "(unnamed)" for name in names]
    if len(shown) <= MAX_LISTED_NAMES:
        return ", ".join(shown)
    return f"{', '.join(shown[:LISTED_FIRST_NAMES])}, ... {shown[-1]} ({len(shown):,} in all)"


def some_names(names: Sequence[str]) -> str:
    """Return what a message calls some inputs together. Many are called by the first."""
    if len(names) <= MAX_NAMED_INPUTS:
        return ", ".join(names)
    return f"{names[0]} and {len(names) - 1:,} more"


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 row" or "2 passes"."""
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def floor_score(score: float) -> str:
    """Return a score to one decimal, rounded down, so that one which falls short never reads as enough."""
    return f"{math.floor(score * 10) / 10:.1f}"
