"""Users' text on its way in and out."""

import re
from collections.abc import Sequence

lazy import chardet

LISTED_NAMES, LISTED_FIRST, LISTED_LENGTH = 12, 6, 40  # a message shows up to 12 names, or else the first 6

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def encoding_of(data: bytes) -> str:
    # DOS ends text with Ctrl-Z, which would make it look binary.
    return chardet.detect(data.replace(b"\x1a", b" "), include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def decoded(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff")


def split_cells(record: str, delimiter: str) -> list[str]:
    """A record's cells, unquoted and unpadded. The `csv` module would need its process-wide limit on a cell raised."""
    if '"' not in record:
        return [cell.strip() for cell in record.split(delimiter)]
    mark = re.escape(delimiter)
    cells = re.findall(rf'(?:^|{mark}) *(?:"([^"]*+(?:""[^"]*+)*+)")?([^{mark}]*)', record)
    return [(quoted.replace('""', '"') + rest).strip() for quoted, rest in cells]


def plain(text: str) -> str:
    """Text with its control characters spelled out, so that no terminal acts on them."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text)


def listed(names: Sequence[str]) -> str:
    shown = [name[:LISTED_LENGTH] or "(unnamed)" for name in names]
    if len(shown) <= LISTED_NAMES:
        return ", ".join(shown)
    return f"{', '.join(shown[:LISTED_FIRST])}, ... {shown[-1]} ({len(shown):,} in all)"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def shrinkage(before: int, after: int) -> str:
    return f"{before:,} -> {after:,} bytes ({after / before:.0%})"


def floor_score(score: float) -> str:
    """A score to one decimal, rounded down, so that one which falls short never reads as enough."""
    return f"{score * 10 // 1 / 10:.1f}"
