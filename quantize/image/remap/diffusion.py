"""Floyd-Steinberg error diffusion that also weighs the bits that each choice will cost.

This file cuts a frame into strips and sets up the kernel. kernels/image/diffusion_row.py explains the method.
Most photographs are handed to `trellis` instead, which knows no alpha, no animation and no distant copies.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.cluster.params import Effort
from quantize.image.codecs.costs import BitCosts
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import Packed
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.remap.remapper import Backdrop
from quantize.image.remap.strips import dither_strips
from quantize.image.remap.tradeoff import Tradeoff
from quantize.image.texture import BLOCK, Texture
lazy from quantize.image.remap import trellis
lazy from quantize.kernels.image import diffusion as kernel

# Both depths are powers of two.
GRAPHIC_SEARCH_DEPTH = 8  # graphics repeat themselves and so take few, long copies, and the search is cheap there
BEST_SEARCH_DEPTH = 32

# A strip dithers so many rows above its own and throws them away, so that no seam shows. Both are whole blocks.
WARM_UP_ROWS = 4
INK_WARM_UP_ROWS = 16  # for a few supplied colors, as `PaletteLookup.mixes_inks` tells

ROW_PADDING = 32  # the kernel writes whole blocks, and a little past the end of a row
NO_ENTRY = -1

_NOTHING_HELD = np.empty((0, 0), np.int16)
_NOTHING_SHOWN = np.empty((0, 0), np.uint32)


class Strip(NamedTuple):
    """The kernel's input: some rows of a frame, from the top of a block. The first three are (rows, width)."""

    pixels: Packed
    held_entries: NDArray[np.int16]  # the entry that each pixel must take, or NO_ENTRY; or empty, if none must
    # What earlier frames left on the screen, or empty. If it is given, entry 0 leaves a pixel as it is shown, and must
    # be the only entry that is not opaque.
    shown: Packed
    weights: Float32s  # how much error shows, by block


class DiffusionParams(NamedTuple):
    """The kernel's settings."""

    tradeoff: Tradeoff
    costs: BitCosts
    search_depth: int  # 0 or a power of two


class RowBuffers:
    """The kernel's working memory for rows of one width. `Row` in diffusion_row.pxd says what each array holds."""

    def __init__(self, width: int, search_depth: int) -> None:
        padded = width + ROW_PADDING
        self.targets, self.errors, self.shown_colors, self.right_shares = np.zeros((4, padded, 4), np.float32)
        self.weights, self.costs, self.usual_costs, self.match_error_factors = np.zeros((4, padded), np.float32)
        self.constraints = np.empty(width, np.int32)
        self.run_counts = np.zeros(MAX_COLORS, np.int32)
        self.run_starts = np.zeros((MAX_COLORS, max(search_depth, 1), 2), np.int32)


class Diffusion:
    """A `remapper.Method` that diffuses error, and takes runs and copies over the nearest entry where they pay."""

    needs_texture = True

    def __init__(
        self, lookup: PaletteLookup, tradeoff: Tradeoff, costs: BitCosts, effort: Effort, *, has_loss: bool
    ) -> None:
        lookup.add_grid()
        self._lookup = lookup
        self._tradeoff = tradeoff
        self._costs = costs
        self._effort = effort
        self._has_loss = has_loss

    def assign(self, targets: Packed, texture: Texture | None, backdrop: Backdrop | None) -> tuple[Uint8s, None]:
        """Return the entries for (height, width) targets, or for a backdrop's area of them.

        The second result would say where LZW's strings begin, which this method leaves to the codec.
        """
        assert texture is not None
        tradeoff = self._tradeoff.for_frame(texture, self._costs, backdrop)
        params = DiffusionParams(tradeoff, self._costs, self._search_depth(tradeoff, texture))
        if backdrop is None:
            seeks_far = params.search_depth > 0
            if not seeks_far and trellis.can_diffuse(targets.shape, self._lookup, tradeoff, self._costs):
                return trellis.diffuse(targets, texture.weights, self._lookup, tradeoff, self._costs), None
            return self._diffuse(Strip(targets, _NOTHING_HELD, _NOTHING_SHOWN, texture.weights), params), None

        held_entries = np.full(targets.shape, NO_ENTRY, np.int16)
        held_entries[backdrop.held] = self._lookup.nearest(targets[backdrop.held])
        shown = _NOTHING_SHOWN
        if backdrop.keeps and self._has_loss:
            shown = np.ascontiguousarray(backdrop.shown)
        entries = self._diffuse(Strip(targets, held_entries, shown, texture.weights), params)
        return entries[backdrop.area], None

    def _search_depth(self, tradeoff: Tradeoff, texture: Texture) -> int:
        """Return how many earlier places a copy is sought at, beside the row above."""
        if tradeoff.rate == 0:
            return 0
        if self._effort == "best":
            return BEST_SEARCH_DEPTH
        return GRAPHIC_SEARCH_DEPTH if texture.graphic else 0

    def _diffuse(self, whole: Strip, params: DiffusionParams) -> Uint8s:
        """Return the (height, width) entries of a whole frame, which threads diffuse in strips."""
        height, width = whole.pixels.shape
        entries = np.empty((height, width), np.uint8)
        warm_up_rows = INK_WARM_UP_ROWS if self._lookup.mixes_inks else WARM_UP_ROWS

        def diffuse_strip(rows: slice) -> None:
            top = max(rows.start - warm_up_rows, 0)
            strip = Strip(
                pixels=whole.pixels[top : rows.stop],
                held_entries=whole.held_entries[top : rows.stop],
                shown=whole.shown[top : rows.stop],
                weights=whole.weights[top // BLOCK :],
            )
            strip_entries = np.empty(strip.pixels.shape, np.uint8)
            kernel.diffuse(strip, self._lookup, params, RowBuffers(width, params.search_depth), strip_entries)
            entries[rows] = strip_entries[rows.start - top :]

        parallel.run(diffuse_strip, dither_strips(height, width))
        return entries
