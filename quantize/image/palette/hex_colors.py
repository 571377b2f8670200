"""Colors as hexadecimal text."""

import re
from collections.abc import Sequence

from quantize.errors import QuantizeError

Color = tuple[int, ...]  # red, green, blue and alpha, from 0 to 255

QUOTED_LENGTH = 40  # the most of a wrong color that a message repeats

_LONG_FORM = r"(?:#|0x)?([0-9a-fA-F]{6}(?:[0-9a-fA-F]{2})?)"  # rrggbb or rrggbbaa
_SHORT_FORM = r"#([0-9a-fA-F]{3,4})"  # #rgb or #rgba


def to_hex(color: Sequence[int]) -> str:
    """Return an RGBA color as `#rrggbb`, or as `#rrggbbaa` if it is not opaque."""
    return "#" + bytes(without_full_alpha(color)).hex()


def without_full_alpha(color: Sequence[int]) -> Sequence[int]:
    """Return an RGBA color as it is written: as RGB, if it is opaque."""
    return color[:3] if color[3] == 255 else color


def from_hex(word: str) -> Color:
    """Return the color that a word such as `#ff8800`, `ff880080`, `0xff8800` or `#f80` spells."""
    if found := re.fullmatch(_LONG_FORM, word.strip()):
        digits = found[1]
    elif found := re.fullmatch(_SHORT_FORM, word.strip()):
        digits = "".join(2 * digit for digit in found[1])
    else:
        raise QuantizeError(f"{word[:QUOTED_LENGTH]!r} is not a color such as #ff8800")
    return tuple(bytes.fromhex(digits.ljust(8, "f")))
