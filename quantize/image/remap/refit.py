"""Refitting a palette between the rounds of the parse.

Each entry moves to the mean of the pixels that took it, and merges with another unless it earns its bits.
"""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Mask, Uint8s
from quantize.image.frames import OPAQUE, VISIBLE, Packed, pack
from quantize.image.remap.lookup import PaletteLookup
from quantize.kernels.image.merges import merge

# Merging two entries saves the entropy of the choice between them, and about three times as much again, since it
# also makes unlike stretches alike.
MERGE_GAIN = 4
UNSEEN_LITERALS = 0.7  # an entry that was never a literal is priced as if it had been so often, so that it can return

# The columns of `Usage.totals`, which the kernels know as the struct in usage.pxd.
WEIGHTED_SUM = slice(0, 4)  # of the points of the entry's pixels, apart from those of a solid color
WEIGHT = 4  # of the same pixels
N_LITERALS = 5
N_PIXELS = 6
N_USAGE_COLUMNS = 7


class Usage(NamedTuple):
    """How a round of the parse used each entry."""

    totals: Floats  # (entries, N_USAGE_COLUMNS)
    n_tokens: int  # literals and matches, in the whole picture

    def literal_bits(self, entry_bits: float) -> Floats:
        """Return what a literal of each entry costs: its Huffman code, and its share of the `entry_bits`."""
        n_literals = np.maximum(self.totals[:, N_LITERALS], UNSEEN_LITERALS)
        code_bits = np.log2(self.n_tokens / n_literals).clip(1)
        return np.asarray(code_bits + entry_bits / n_literals)


class Merging(NamedTuple):
    """What the merge kernel works on. The arrays are by entry, and the flags are bytes of 0 or 1."""

    points: Floats  # (entries, 4)
    totals: Floats  # as in `Usage`
    is_opaque: Uint8s
    is_free: Uint8s
    survives: Uint8s  # it is cleared for each entry that merges into another
    entry_price: float  # the weighted squared error that one entry fewer is worth
    entropy_price: float  # and one bit fewer in the choice between two entries


class WorkingPalette(NamedTuple):
    """The entries of a lookup that are left after some rounds, in its order, with the colors that they have now."""

    original: PaletteLookup
    entries: Uint8s  # their numbers in the original
    colors: Packed
    is_free: Mask  # it may move and merge: it is not supplied, transparent, or the color of a flat area or a line

    @staticmethod
    def of(lookup: PaletteLookup, n_supplied: int, *, refits: bool) -> WorkingPalette:
        """Return all the entries of a lookup. Unless it `refits`, none of them is free."""
        is_free = (lookup.indices >= n_supplied) & refits
        is_free[lookup.solid_entries] = False
        return WorkingPalette(lookup, np.arange(len(is_free), dtype=np.uint8), lookup.entries, is_free)

    @property
    def indices(self) -> Uint8s:
        """The index of each entry in the original palette."""
        return self.original.indices[self.entries]

    @property
    def is_opaque(self) -> Mask:
        return self.entries >= self.original.first_opaque

    def lookup(self) -> PaletteLookup:
        return self.original.subset(self.entries, self.colors)

    def moved(self, usage: Usage) -> WorkingPalette:
        """Return this palette with each free entry at the weighted mean of its pixels."""
        moves = self.is_free & (usage.totals[:, WEIGHT] > 0)
        means = usage.totals[moves, WEIGHTED_SUM] / usage.totals[moves, WEIGHT, None]
        colors = self.colors.copy()
        colors[moves] = pack(self.original.space.colors(means))
        colors[self.is_opaque] |= OPAQUE  # translucent pixels may have taken an opaque entry, which must stay so
        return self._replace(colors=colors)

    def refitted(self, usage: Usage, rate: float, entry_bits: float) -> tuple[WorkingPalette, Usage]:
        """Return the palette and its usage after every merge whose error is worth less than its bits, and a move."""
        survives = np.ones(len(self.entries), np.bool_)
        merging = Merging(
            points=self.original.space.points(self.moved(usage).colors).astype(np.float64),
            totals=usage.totals.copy(),
            is_opaque=self.is_opaque.view(np.uint8),
            is_free=self.is_free.view(np.uint8),
            survives=survives.view(np.uint8),
            entry_price=rate * entry_bits,
            entropy_price=rate * MERGE_GAIN,
        )
        merge(merging)
        merged_usage = Usage(merging.totals[survives], usage.n_tokens)
        merged = WorkingPalette(self.original, self.entries[survives], self.colors[survives], self.is_free[survives])
        return merged.moved(merged_usage), merged_usage

    def in_file_order(self, usage: Usage, supplied: Packed, *, by_lightness: bool = False) -> tuple[Packed, Uint8s]:
        """Return the colors to write, and each entry's index among them. Unused and duplicate entries are left out.

        The `supplied` colors stay first. Then come the transparent entry, the translucent and the opaque, each kind
        commonest first: index 0 is also PNG's filter byte, so the runs of a background go on from row to row. With
        `by_lightness` each kind is darkest first instead, so that a filter can predict a photograph's indices.
        """
        file_colors: list[int] = supplied.tolist()
        index_of: dict[int, int] = {}
        for index, color in enumerate(file_colors):
            index_of.setdefault(color, index)

        n_pixels = usage.totals[:, N_PIXELS]
        old_indices = self.indices
        new_indices = np.zeros(len(self.entries), np.uint8)
        ranks = self.lookup().points[:, 0] if by_lightness else -n_pixels
        for entry in np.lexsort((ranks, self.colors >= OPAQUE, self.colors >= VISIBLE)):
            if old_indices[entry] < len(supplied):
                new_indices[entry] = old_indices[entry]
            elif n_pixels[entry] > 0:
                color = int(self.colors[entry])
                if color not in index_of:
                    index_of[color] = len(file_colors)
                    file_colors.append(color)
                new_indices[entry] = index_of[color]
        return np.array(file_colors, np.uint32), new_indices
