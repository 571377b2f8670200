"""Seeded random numbers."""

import random

import numpy as np

from quantize.arrays import Floats


class RandomState:
    """Arrays from Python's generator, which is stable across versions and spares importing `numpy.random`."""

    def __init__(self, seed: int) -> None:
        self._generator = random.Random(seed)

    def uniform(self, count: int) -> Floats:
        """(count,) numbers in [0, 1)."""
        return np.asarray((np.frombuffer(self._generator.randbytes(8 * count), "<u8") >> 11) * 2.0**-53)

    def next_seed(self) -> int:
        return self._generator.getrandbits(62)
