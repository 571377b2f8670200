"""A palette, with how much each entry was used."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Uint8s
from quantize.image.palette.names import Names
lazy from quantize.image.palette.hex_colors import to_hex
lazy from quantize.image.palette.write import palette_file


class PaletteUsage(NamedTuple):
    """The entries of a palette, with the pixels that took each and their error."""

    colors: Uint8s  # (entries, 4) RGBA
    n_supplied: int  # the first entries, which the user gave
    counts: Floats  # (entries,) pixels
    errors: Floats  # (entries,) summed squared error, in 8-bit sRGB levels
    device: Uint8s | None = None  # (entries, 4): what a file has in place of the colors, which are then a device's inks
    names: Names = ()  # of the supplied entries

    @staticmethod
    def total(parts: list[PaletteUsage]) -> PaletteUsage:
        """Return the usage of one palette by several images."""
        counts = np.sum([part.counts for part in parts], axis=0)
        errors = np.sum([part.errors for part in parts], axis=0)
        return parts[0]._replace(counts=counts, errors=errors)

    def listing(self) -> PaletteUsage:
        """Return the entries as a table lists them when no picture is written, so that their order is free.

        The supplied entries come first, as they were given. The visible ones of the others follow, commonest first.
        """
        fitted_counts = self.counts[self.n_supplied :]
        fitted = self.n_supplied + np.argsort(-fitted_counts, kind="stable")
        is_visible = self.colors[fitted, 3] > 0
        supplied = np.arange(self.n_supplied)
        order = np.append(supplied, fitted[is_visible])
        return PaletteUsage(
            colors=self.colors[order],
            n_supplied=self.n_supplied,
            counts=self.counts[order],
            errors=self.errors[order],
            device=None if self.device is None else self.device[order],
            names=self.names,
        )

    def to_bytes(self, format: str) -> bytes:
        """Return the palette as a file in a format such as "csv" or "gpl"."""
        return palette_file(
            format, colors=self.colors, counts=self.counts, errors=self.errors, device=self.device, names=self.names
        )

    def shares(self) -> list[tuple[str, float]]:
        """Return each visible entry as `#rrggbb` or `#rrggbbaa`, with its share of the visible pixels."""
        is_visible = self.colors[:, 3] > 0
        names = [to_hex(color) for color in self.colors[is_visible].tolist()]
        counts = self.counts[is_visible]
        shares = counts / max(counts.sum(), 1)
        return list(zip(names, shares.tolist(), strict=True))
