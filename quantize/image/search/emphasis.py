"""Where a still needs more bits than the rest of it, as the tries of a quality search show."""

import numpy as np

from quantize.arrays import Float32s

AIM = 0.75  # each try moves every error a little, so a place gets emphasis from this share of the allowed distance on
POWER = 2.6  # a place's distance goes about as this root of the error that a bit is worth there
MAX_GAIN = 6  # in one try
MAX_EMPHASIS = 200  # in all; a place that still looks bad lacks colors, and more would only starve the others
STRONG = 3  # with this much somewhere, the scores differ from try to try even at one setting


class Emphasis:
    """How many times its usual weight each block of 4 x 4 pixels gets."""

    def __init__(self, max_distance: float) -> None:
        """`max_distance` is the Butteraugli distance that no place may pass."""
        self._aim = AIM * max_distance
        self.by_block: Float32s | None = None  # None for as long as no block has needed any

    @property
    def is_strong(self) -> bool:
        return self.by_block is not None and bool(self.by_block.max() >= STRONG)

    def adjust(self, distances: Float32s, growth: float, *, may_relax: bool) -> None:
        """Raise the emphasis around the blocks whose `distances` will be too large, once they have grown by a factor.

        If they are to shrink instead, and it `may_relax`, the other blocks get that much less.
        """
        gains = (distances * (growth / self._aim)) ** POWER
        if self.by_block is None and gains.max() <= 1:
            return
        least_gain = min(growth, 1) ** POWER if may_relax else 1
        emphasis = _spread(gains.clip(least_gain, MAX_GAIN))
        if self.by_block is not None:
            emphasis *= self.by_block
        self.by_block = emphasis.clip(1, MAX_EMPHASIS)


def _spread(blocks: Float32s) -> Float32s:
    """Return the largest value among each block and the eight around it, since an error shows in all of those."""
    padded = np.pad(blocks, 1, mode="edge")
    rows = _largest_of_three(padded)
    return _largest_of_three(rows.T).T


def _largest_of_three(lines: Float32s) -> Float32s:
    """Return the largest values of every three lines that follow each other."""
    outer: Float32s = np.maximum(lines[:-2], lines[2:])
    largest: Float32s = np.maximum(outer, lines[1:-1])
    return largest
