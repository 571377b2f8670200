"""Noticing the rows that call themselves a total or a mean. Whether they are one is for table/clean/totals.py.

What a row's words say that it may be is its claim, which is made of the bits below.
"""

import re
from collections.abc import Iterable

import numpy as np

from quantize.arrays import Labels, Uint8s
from quantize.kernels.text.words import mark_texts

SUM = 1
MEAN = 2
GREATEST = 4  # as the total of a table is, even if some of the rows that it summed are not there
STATISTIC = 8  # some other figure, such as a median

LABEL_COLUMNS = 4  # where columns are read apart, only the first so many of text are searched
KEY_SHIFT = 5  # bits, which are enough to tell the letters apart
SIEVE_SIZE = 1 << 3 * KEY_SHIFT  # so that it tells words by their last three letters

_TOTAL_WORDS = "total totals subtotal totale totaal sum suma somme summe gesamt gesamtsumme gesamtergebnis overall"
_CLAIMS = dict.fromkeys(_TOTAL_WORDS.split(), SUM | MEAN | GREATEST)
_CLAIMS |= dict.fromkeys(["mean", "average", "avg", "mittelwert", "moyenne", "promedio"], MEAN)
_CLAIMS |= dict.fromkeys(["min", "minimum", "max", "maximum", "median", "std", "stdev", "sd", "count"], STATISTIC)
_CLAIMS["all"] = SUM | MEAN  # pandas calls the margin of a pivot table so


def _key(word: str) -> int:
    """Return a word's key as the kernel computes it, in 64 bits."""
    return sum(code << KEY_SHIFT * place for place, code in enumerate(word.encode()[::-1])) % 2**64


def _byte_codes() -> Uint8s:
    """Return each byte's (256,) code: itself in lower case, or 0 if it is no part of a word.

    Bytes beyond ASCII are taken for letters.
    """
    lowered = bytes(range(256)).lower()
    return np.frombuffer(re.sub(rb"[^\w\x80-\xff]", b"\0", lowered), np.uint8)


_CODES = _byte_codes()
_KEYS = np.array(list(map(_key, _CLAIMS)), np.uint64).view(np.int64)
_FLAGS = np.array(list(_CLAIMS.values()), np.uint8)
_SIEVE = np.zeros(SIEVE_SIZE, np.uint8)
_SIEVE[_KEYS % SIEVE_SIZE] = True


def claims_in(text: bytes | Uint8s, ends: Labels) -> Uint8s:
    """Return the claim, or 0, of each of some texts that follow one another. `ends` is (texts,)."""
    claims = np.zeros(len(ends), np.uint8)
    mark_texts(np.frombuffer(text, np.uint8), ends, _CODES, _SIEVE, _KEYS, _FLAGS, claims)
    return claims


def claims_of_cells(cells: Iterable[object]) -> Uint8s:
    """Return each cell's claim, or 0."""
    texts = [cell.encode(errors="replace") if isinstance(cell, str) else b"" for cell in cells]
    return claims_in(b"".join(texts), np.cumsum(list(map(len, texts)), dtype=np.int32))
