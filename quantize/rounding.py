"""Numbers for people to read. Files and pipes get every digit, and never come through here."""

import math

SHOWN_DIGITS = 4  # significant ones
SIZE_DIGITS = 3  # of a file's size
_SIZE_UNITS = ("bytes", "kB", "MB", "GB", "TB")  # each is 1,000 of the one before, as for --max-size


def rounded(value: float, spread: float = 0) -> float:
    """Return a number with a few significant digits. Its whole part is always kept.

    If it is one of several that lie within `spread` of each other, it keeps enough digits to tell those apart.
    """
    if value == 0 or not math.isfinite(value):
        return value
    scale = min(abs(value), spread or math.inf)
    return round(value, shown_decimals(scale))


def shown_decimals(number: float) -> int:
    """Return how many decimals show a few significant digits of a finite number other than 0."""
    leading_place = math.floor(math.log10(abs(number)))
    return max(SHOWN_DIGITS - 1 - leading_place, 0)


def short_number(value: float) -> str:
    """Return a `rounded` number as a message shows it, such as "3.271" or "85,596"."""
    return f"{rounded(value):,.15g}"


def file_size(n_bytes: int) -> str:
    """Return a size such as "512 bytes", "9.27 kB" or "1.5 MB"."""
    if n_bytes == 1:
        return "1 byte"
    amount = float(f"{n_bytes:.{SIZE_DIGITS}g}")  # before the unit is chosen, since 999,999 is 1 MB
    power = 0
    while amount >= 1000 and power + 1 < len(_SIZE_UNITS):
        amount /= 1000
        power += 1
    return f"{amount:g} {_SIZE_UNITS[power]}"


def size_change(before: int, after: int) -> str:
    """Return a change of size, such as "422 kB -> 110 kB (26%)"."""
    share = f"{after / before:.0%}"
    if share == "0%":
        share = "under 1%"
    return f"{file_size(before)} -> {file_size(after)} ({share})"
