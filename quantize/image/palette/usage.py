"""A palette, with how much each entry was used."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Uint8s
lazy from quantize.image.palette import files
lazy from quantize.image.palette.files import hex_color


class PaletteUsage(NamedTuple):
    colors: Uint8s  # (entries, 4) RGBA
    n_supplied: int  # the first entries, which were given to us
    counts: Floats  # (entries,) pixels
    errors: Floats  # (entries,) summed squared error, in 8-bit sRGB levels
    device: Uint8s | None = None  # (entries, 4): what a file has in place of the colors, which are then a device's inks

    @staticmethod
    def total(parts: list[PaletteUsage]) -> PaletteUsage:
        """The usage of one palette by several images."""
        counts, errors = np.sum([(part.counts, part.errors) for part in parts], axis=0)
        return parts[0]._replace(counts=counts, errors=errors)

    def listing(self) -> PaletteUsage:
        """The order of a table alone: the supplied entries as they came, then the visible ones, commonest first."""
        fitted = self.n_supplied + np.argsort(-self.counts[self.n_supplied :], kind="stable")
        order = np.concatenate([np.arange(self.n_supplied), fitted[self.colors[fitted, 3] > 0]])
        device = None if self.device is None else self.device[order]
        return PaletteUsage(self.colors[order], self.n_supplied, self.counts[order], self.errors[order], device)

    def to_bytes(self, format: str) -> bytes:
        return files.write(self.colors, self.counts.astype(np.int64), self.errors, format, self.device)

    def shares(self) -> list[tuple[str, float]]:
        """Each visible entry as `#rrggbb` or `#rrggbbaa`, with its share of the visible pixels."""
        visible = self.colors[:, 3] > 0
        shares = self.counts[visible] / max(self.counts[visible].sum(), 1)
        return list(zip(map(hex_color, self.colors[visible].tolist()), shares.tolist(), strict=True))
