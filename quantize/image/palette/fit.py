"""From a histogram to a palette."""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats, Uint8s
from quantize.cluster import engine
from quantize.cluster.lloyd import LloydResult
from quantize.cluster.params import Effort
from quantize.cluster.points import Points
from quantize.cluster.smallest_k import smallest_k
from quantize.cluster.source import LocalPoints
from quantize.errors import QuantizeError
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import NO_COLORS, OPAQUE, TRANSPARENT, VISIBLE, Packed, among, level_distances, pack, unpack
from quantize.image.palette import mixes, refine
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.points import ColorPoints, new_colors, on_grid
from quantize.image.palette.settings import PaletteSettings
from quantize.image.texture import RINGING_LEVELS

# Dithering hides the last few percent of a palette's error. So a palette above this size is fitted with one step
# less effort, and any dithered one stops sooner than a table's fit would.
LARGE_PALETTE = 32
FAST_TOL, DITHERED_TOL = 2e-3, 3e-4
FAST_DITHERED_TOL = 0.03  # fitting to mixes goes on from there, and ends as well as from a closer fit
MIN_K_WITH_KEEP = 17  # a smaller palette cannot spare an entry
ENTRIES_PER_LINE = 8  # the colors of thin lines get up to one entry in so many; more would starve the rest


class Palette(NamedTuple):
    colors: Uint8s  # (entries, 4) RGBA
    n_supplied: int = 0  # the first entries, which were given to us, and which stay even if they go unused
    solids: Packed = NO_COLORS  # the colors of flat areas and thin lines, which are not dithered
    exact: bool = False  # it holds every color of the image
    error: float = 0.0  # the weighted mean squared error, in the working space
    fit: LloydResult | None = None
    notices: tuple[str, ...] = ()
    mixing: float = 0.0  # from 0 to 1: how far it was fitted for its mixes, which stronger dithering then brings out


def supplied_palette(histogram: Histogram | None, has_transparency: bool, settings: PaletteSettings) -> Palette:
    """The palette of `map`, with one more entry if the image has transparent pixels and it has none for them."""
    colors, notices = settings.map, []
    assert colors is not None
    if has_transparency and colors[:, 3].all():
        if len(colors) == MAX_COLORS:
            raise QuantizeError("has transparent pixels, and the palette has no transparent entry nor room for one")
        notices.append(f"the palette has no transparent entry, so one was added as index {len(colors)}")
        colors = np.concatenate([colors, unpack(TRANSPARENT)])
    error = ColorPoints(histogram, settings).mean_error(pack(colors)) if histogram and len(histogram.keys) else 0.0
    return Palette(colors, len(colors), error=error, notices=tuple(notices))


class PaletteFitter:
    """Fits palettes of any size to one histogram."""

    def __init__(self, histogram: Histogram, settings: PaletteSettings, for_mixes: bool = True) -> None:
        """Unless `for_mixes`, entries stay at the centers of their colors."""
        self._histogram, self._settings, self._for_mixes = histogram, settings, for_mixes
        self._colors = ColorPoints(histogram, settings)
        locked = NO_COLORS if settings.lock is None else pack(settings.lock)
        needs_transparent = histogram.n_transparent and (locked >= VISIBLE).all()
        self._fixed, self._n_locked = np.append(locked, TRANSPARENT) if needs_transparent else locked, len(locked)
        # The fixed entries, and one more if none of them can show the opaque pixels, or else the visible ones.
        self.min_k = len(self._fixed) + int(
            not (self._fixed >= (OPAQUE if self._colors.opaque.any() else VISIBLE)).any()
        )
        # In a table alone, k counts the visible colors.
        self.max_k = min(settings.k + bool(needs_transparent and settings.for_table), MAX_COLORS)
        if settings.init is not None and settings.params.k is None:
            self.max_k = min(len(self._fixed) + int(np.count_nonzero(settings.init[:, 3])), MAX_COLORS)
        self._all_colors: Packed | None = None  # that the picture needs beside the fixed ones, where they are known
        if (not histogram.level or settings.bits) and not settings.is_plain_fit:
            self._all_colors = new_colors(on_grid(self._colors.colors, settings.bits), self._fixed)
        # Baselines, merging and `init` promise the plain result of their method, so nothing is added to it. Plain
        # error in sRGB asks for the least of that, which entries for small details would raise.
        self._polishes = settings.params.method == "kmeans" and not settings.is_plain_fit
        self._keeps_details = self._polishes and settings.favors_details
        lines = histogram.lines() if self._keeps_details and not settings.for_table else NO_COLORS
        self._lines = lines[(on_grid(lines, settings.bits) == lines) & ~among(lines, self._fixed)]

    def _is_exact(self, k: int) -> bool:
        """Whether k entries hold every color."""
        return self._all_colors is not None and len(self._all_colors) <= k - len(self._fixed)

    def fit(self) -> Palette:
        """The palette that the settings ask for: of k entries, or of as few as `max_error` allows."""
        if self._settings.params.max_error is None or not len(self._histogram.keys):
            return self.fit_k(self.max_k)

        def attempt(k: int) -> tuple[Palette, float]:
            palette = self.fit_k(k)
            return palette, math.sqrt(palette.error)

        return smallest_k(attempt, min(self.min_k, self.max_k), self.max_k, self._settings.params.max_error)

    def fit_k(self, k: int) -> Palette:
        """At most k entries: the locked ones, a transparent one if needed, then translucent and opaque by lightness."""
        histogram, colors, fixed = self._histogram, self._colors, self._fixed
        if not len(histogram.keys) and len(fixed) <= k:
            return Palette(unpack(fixed), self._n_locked, exact=True)
        if k < self.min_k:
            raise QuantizeError(
                f"needs k of at least {self.min_k}, to keep its transparent pixels clear and the others visible"
            )
        spared = self._spares_keep(k)
        k -= int(spared)
        lines = self._line_entries(k)
        if self._all_colors is not None and self._is_exact(k):
            free, result, mixing = self._all_colors, None, 0.0
        else:
            free, result, mixing = self._free_entries(np.concatenate([fixed, lines]), k - len(fixed) - len(lines))
            free = np.concatenate([lines, free])
        entries = np.concatenate([fixed, free[np.lexsort((colors.space.points(free)[:, 0], free >= OPAQUE))]])
        few = not histogram.level and len(histogram.keys) <= len(entries)
        exact = few and not len(new_colors(histogram.keys, entries))
        return Palette(
            unpack(np.append(entries, TRANSPARENT) if spared else entries),
            self._n_locked,
            np.append(colors.solids, lines),
            exact,
            colors.mean_error(entries),
            result,
            mixing=mixing,
        )

    def _spares_keep(self, k: int) -> bool:
        """Whether an animation's palette gives one of k entries to transparency, which there means "keep"."""
        if not self._histogram.animated or self._settings.for_table or self._settings.init is not None:
            return False
        return k >= MIN_K_WITH_KEEP and k > self.min_k and bool(self._fixed.all()) and not self._is_exact(k)

    def _line_entries(self, k: int) -> Packed:
        """The colors of thin lines that get an entry each, and the flat colors that are close to those."""
        lines = self._lines[: (k - len(self._fixed) + 1) // ENTRIES_PER_LINE]
        # A line may be only a flat area's ringing, and would then become that area's entry.
        solids = new_colors(on_grid(self._colors.solids, self._settings.bits), np.append(self._fixed, lines))
        close = solids[(level_distances(solids, lines) <= RINGING_LEVELS).any(axis=1)]
        return np.append(lines, close[: len(lines)])

    def _free_entries(self, fixed: Packed, count: int) -> tuple[Packed, LloydResult | None, float]:
        """Up to `count` distinct entries that serve best beside the fixed ones, the fit behind them, and `mixing`."""
        if not count:
            return NO_COLORS, None, 0.0
        settings, colors = self._settings, self._colors
        points, locked = colors.weighted(), colors.to_points(colors.usable(fixed))
        init = None if settings.init is None else colors.to_points(pack(settings.init[settings.init[:, 3] > 0])[:count])
        result = self._cluster(points, locked, count, init if init is not None and len(init) else None)
        free = result.centers[len(locked) :]
        if not len(free) and not (fixed >= OPAQUE).any():  # all merged into an entry that opaque pixels cannot take
            free = np.array([np.average(points.rows, axis=0, weights=points.weights)], np.float64)
        as_clustered, polish = settings.is_plain_fit, self._polishes
        if self._keeps_details:
            free = refine.add_accents(colors, result, len(locked))
        if colors.has_alpha:
            free = refine.make_opaque(colors, points, fixed, free, polish)
        entries = colors.to_colors(free)
        if as_clustered:
            return new_colors(on_grid(entries, settings.bits), fixed), result, 0.0
        entries = refine.snap_to_solids(colors, entries, fixed) if polish else entries
        entries, mixing = mixes.fit_to_mixes(colors, entries, fixed) if polish and self._for_mixes else (entries, 0.0)
        entries = refine.fill(colors, entries, fixed, count)
        if settings.bits and polish and not colors.has_alpha and not mixing:
            entries = refine.settle_on_grid(colors, points, entries, fixed, count)
        return entries, result, mixing

    def _cluster(self, points: Points, locked: Floats, count: int, init: Floats | None) -> LloydResult:
        settings = self._settings
        easier: Effort = "default" if settings.params.effort == "best" else "fast"
        effort = easier if settings.perceptual and count > LARGE_PALETTE else settings.params.effort
        tol = settings.params.tol
        if tol is None and settings.perceptual:
            tol = FAST_DITHERED_TOL if effort == "fast" else DITHERED_TOL
        elif tol is None and effort == "fast":
            tol = FAST_TOL
        problem = engine.Problem(LocalPoints(points), init, locked if len(locked) else None)
        return engine.fit(
            problem, settings.params._replace(k=len(locked) + count, effort=effort, tol=tol, max_error=None)
        )[0]
