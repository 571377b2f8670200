"""Seeded random numbers."""

import random

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats

WORD_BYTES = 8
FLOAT_BITS = 53  # of a word's 64, the most that a float64 holds exactly
SEED_BITS = 62


class RandomState:
    """A stream of random numbers that depends on its seed alone.

    It uses Python's generator, which is stable across versions and spares importing `numpy.random`.
    """

    def __init__(self, seed: int) -> None:
        self._generator = random.Random(seed)

    def uniform(self, count: int) -> Floats:
        """Return (count,) numbers that are uniform in [0, 1)."""
        words = np.frombuffer(self._generator.randbytes(WORD_BYTES * count), "<u8")
        words = words >> (8 * WORD_BYTES - FLOAT_BITS)
        return np.asarray(words * 2.0**-FLOAT_BITS)

    def stratified_rows(self, size: int, n_rows: int) -> NDArray[np.intp]:
        """Return one random row number from each of `size` equal stretches of `n_rows` rows."""
        places = np.arange(size) + self.uniform(size)
        rows = (places * (n_rows / size)).astype(np.intp)
        return np.minimum(rows, n_rows - 1)

    def next_seed(self) -> int:
        """Return a seed for a separate stream, such as one for a task on another thread."""
        return self._generator.getrandbits(SEED_BITS)
