"""A palette, with what the remap and the report need to know of how it was made."""

from typing import NamedTuple, Self

import numpy as np

from quantize.arrays import Uint8s
from quantize.cluster.lloyd import LloydResult
from quantize.image.frames import NO_COLORS, TRANSPARENT, Packed, unpack
from quantize.image.palette.names import Names


class Palette(NamedTuple):
    """The colors that pixels may take. Each is called an entry."""

    colors: Uint8s  # (entries, 4) RGBA
    n_supplied: int = 0  # the first entries, which the user gave, and which stay even if they go unused
    undithered_colors: Packed = NO_COLORS  # those of the picture's flat areas and thin lines
    exact: bool = False  # it holds every color of the picture
    error: float = 0.0  # the weighted mean squared error, in the working space
    fit: LloydResult | None = None  # the clustering behind it, if there was one
    notices: tuple[str, ...] = ()  # for the user
    mixing: float = 0.0  # from 0 to 1: how far it was fitted for its mixes, which stronger dithering then brings out
    names: Names = ()  # of the supplied entries
    for_pixel_art: bool = False  # its picture is not dithered, unless the user asks for that

    @property
    def has_transparent_entry(self) -> bool:
        return not self.colors[:, 3].all()

    def with_transparent_entry(self) -> Self:
        """Return this palette with a transparent entry added at its end."""
        return self._replace(colors=np.concatenate([self.colors, unpack(TRANSPARENT)]))
