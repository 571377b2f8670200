"""What a saved table says of the mixed metric: each column's transform, and the shares of each category's values.

The transforms are `standard:MEAN,SPREAD,LOW,HIGH`, `log:MEAN,SPREAD,LOW,HIGH,KNEE` and `category:VALUE,VALUE`. Shares
are `VALUE:SHARE,VALUE:SHARE`. In a value, the marks that these use are escaped as in a URL, and `*` is all the others.
"""

import math
import re
from urllib.parse import quote, unquote

import numpy as np

from quantize.arrays import Floats
from quantize.errors import QuantizeError
from quantize.table.encoding import OTHER, Amount, Category
from quantize.text import plain

KINDS = ("standard", "log", "category")
_OTHER_MARK = "*"
_SPECIAL = re.compile(r"[%,:=*]|[^ -~]")


def spelled_transform(column: Amount | Category) -> str:
    """Return a column's transform as text."""
    if isinstance(column, Category):
        return "category:" + ",".join(map(_escaped, column.values))
    numbers = [column.mean, column.spread, column.low, column.high]
    if column.knee:
        return "log:" + ",".join(map(repr, [*numbers, column.knee]))
    return "standard:" + ",".join(map(repr, numbers))


def parse_transform(name: str, kind: str, argument: str) -> Amount | Category:
    """Return the column that a transform of one of the KINDS states. Raises QuantizeError."""
    words = argument.split(",")
    try:
        if kind == "category":
            return _category(name, words)
        return _amount(name, list(map(float, words)), is_logged=kind == "log")
    except ValueError:
        raise QuantizeError(f"its distance has a damaged transform for {name}") from None


def _category(name: str, words: list[str]) -> Category:
    values = tuple(map(_unescaped, words))
    if OTHER in values[:-1] or "" in words or len(set(values)) < len(values):
        raise ValueError
    return Category(name, values)


def _amount(name: str, numbers: list[float], *, is_logged: bool) -> Amount:
    mean, spread, low, high, knee = numbers if is_logged else [*numbers, 0]
    if not all(map(math.isfinite, numbers)) or spread <= 0 or low > high or (is_logged and knee <= 0):
        raise ValueError
    return Amount(name, mean=mean, spread=spread, low=low, high=high, knee=knee)


def spelled_shares(category: Category, shares: Floats) -> str:
    """Return a center's (values,) shares as text, without those that are 0."""
    pairs = zip(category.values, shares.tolist(), strict=True)
    return ",".join(f"{_escaped(value)}:{share!r}".removesuffix(".0") for value, share in pairs if share)


def parse_shares(category: Category, text: str) -> Floats:
    """Return the (values,) shares that a text states. Raises QuantizeError."""
    shares = np.zeros(len(category.values))
    try:
        for word in filter(None, text.split(",")):
            value, share = word.split(":")
            shares[category.values.index(_unescaped(value))] = float(share)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError
    except ValueError:
        raise QuantizeError(f"has damaged shares for {category.name}") from None
    return shares


def _escaped(value: str) -> str:
    def escape(match: re.Match[str]) -> str:
        character = match[0]
        is_harmless = not character.isascii() and character.isprintable() and plain(character) == character
        return character if is_harmless else quote(character, safe="")

    return _SPECIAL.sub(escape, value) or _OTHER_MARK


def _unescaped(word: str) -> str:
    return OTHER if word == _OTHER_MARK else unquote(word)
