"""Seeded random numbers."""

import random

import numpy as np

from quantize.cluster.options import Floats


class Chance:
    """Arrays from Python's generator, which is stable across versions and spares importing `numpy.random`."""

    def __init__(self, seed: int) -> None:
        self._source = random.Random(int(seed))

    def uniform(self, count: int) -> Floats:
        return np.asarray((np.frombuffer(self._source.randbytes(8 * count), "<u8") >> 11) * 2.0**-53)

    def next_seed(self) -> int:
        return self._source.getrandbits(62)
