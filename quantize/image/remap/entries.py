"""A palette between the rounds of a parse: entries move to their pixels, and merge unless they earn their bits."""

import copy
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Mask, Uint8s
from quantize.image.color import XYB
from quantize.image.frames import OPAQUE, VISIBLE, Packed, pack
from quantize.image.remap.lookup import PaletteLookup
from quantize.kernels.image.merges import merge

# Merging two entries saves the entropy of the choice between them, and about three times as much again, since it
# also makes unlike stretches alike.
MERGE_GAIN = 4
UNSEEN_LITERALS = 0.7  # an entry that was never a literal is priced as if it had been, so that it can come back
USAGE_COLUMNS = 7


class Usage(NamedTuple):
    """What a round did with each entry."""

    totals: Floats  # (entries, 7): its free pixels' weighted points and their weight, its literals, its pixels
    n_tokens: int

    @property
    def weights(self) -> Floats:
        return self.totals[:, 4]

    @property
    def literals(self) -> Floats:
        return np.maximum(self.totals[:, 5], UNSEEN_LITERALS)

    @property
    def pixels(self) -> Floats:
        return self.totals[:, 6]

    def literal_bits(self, entry_bits: float) -> Floats:
        """Each entry's Huffman code, plus a share of what the entry itself costs."""
        return np.asarray(np.log2(self.n_tokens / self.literals).clip(1) + entry_bits / self.literals)


class Entries(NamedTuple):
    """Some of a lookup's entries, in its order. All fields are by entry."""

    colors: Packed
    numbers: Uint8s  # in the lookup
    indices: Uint8s  # in the palette
    opaque: Mask
    free: Mask  # it may move and merge: it is not supplied, transparent, or the color of a flat area or a line

    @staticmethod
    def of(lookup: PaletteLookup, n_supplied: int, refits: bool) -> Entries:
        free = (lookup.indices >= n_supplied) & refits
        free[lookup.solid_entries] = False
        return Entries(
            lookup.entries, np.arange(len(free), dtype=np.uint8), lookup.indices, lookup.entries >= OPAQUE, free
        )

    def as_lookup(self, original: PaletteLookup) -> PaletteLookup:
        lookup = copy.copy(original)
        lookup.entries, lookup.indices, lookup.points = self.colors, self.indices, XYB.points(self.colors)
        lookup.first_opaque = int(np.count_nonzero(~self.opaque))
        lookup.solid_entries = np.searchsorted(self.numbers, original.solid_entries).astype(np.uint8)
        return lookup

    def moved(self, usage: Usage) -> Entries:
        """These entries, with each free one at the weighted mean of its pixels."""
        moves, colors = self.free & (usage.weights > 0), self.colors.copy()
        colors[moves] = pack(XYB.colors(usage.totals[moves, :4] / usage.weights[moves, None]))
        return self._replace(colors=np.where(self.opaque, colors | OPAQUE, colors))

    def refitted(self, usage: Usage, rate: float, entry_bits: float) -> tuple[Entries, Usage]:
        """Merge every pair whose added error is worth less than the bits that it saves, and move the entries."""
        totals, alive = usage.totals.copy(), np.ones(len(self.colors), np.bool_)
        points = XYB.points(self.moved(usage).colors).astype(np.float64)
        opaque, free = self.opaque.view(np.uint8), self.free.view(np.uint8)
        merge(points, totals, opaque, free, rate * entry_bits, rate * MERGE_GAIN, alive.view(np.uint8))
        usage = Usage(totals[alive], usage.n_tokens)
        return Entries._make(field[alive] for field in self).moved(usage), usage

    def in_file_order(self, usage: Usage, palette: Packed, n_supplied: int) -> tuple[Packed, Uint8s]:
        """The distinct colors to write, and each entry's index among them.

        Supplied entries of `palette` stay first. Then come the transparent one, the translucent and the opaque, each
        commonest first: index 0 is also PNG's filter byte, so the runs of a background go on from row to row.
        """
        indices = {int(color): index for index, color in reversed(list(enumerate(palette[:n_supplied])))}
        colors, table = list(palette[:n_supplied]), np.zeros(len(self.colors), np.uint8)
        for entry in np.lexsort((-usage.pixels, self.colors >= OPAQUE, self.colors >= VISIBLE)):
            color = int(self.colors[entry])
            if self.indices[entry] < n_supplied:
                table[entry] = self.indices[entry]
            elif usage.pixels[entry]:
                table[entry] = indices.setdefault(color, len(colors))
                colors += [color] * (indices[color] == len(colors))
        return np.array(colors, np.uint32), table
