"""Users' text on its way in and out."""

import re

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def encoding_of(head: bytes) -> str:
    import chardet

    return chardet.detect(head, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def plain(text: str) -> str:
    """Text with its control characters spelled out, so that no terminal acts on them."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
