"""From a histogram to a palette.

A fitted palette has, in this order, the user's locked entries, a transparent one if the picture needs it, and the
free entries. If those can hold all the picture's colors, they do. Otherwise thin lines and any flat areas that are
held get some of them, the engine clusters the colors for the rest, and `refine` and `mixes` turn its centers into
entries.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.arrays import Floats
from quantize.cluster import engine
from quantize.cluster.lloyd import LloydResult
from quantize.cluster.params import Effort, Params
from quantize.cluster.points import Points
from quantize.cluster.source import LocalPoints
from quantize.errors import QuantizeError
from quantize.image.constants import MAX_COLORS
from quantize.image.frames import NO_COLORS, OPAQUE, TRANSPARENT, VISIBLE, Packed, among, level_distances, pack, unpack
from quantize.image.palette import mixes, refine
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.palette import Palette
from quantize.image.palette.points import ColorPoints, new_colors, on_grid
from quantize.image.palette.settings import PaletteSettings
from quantize.image.texture import RINGING_LEVELS
lazy from quantize.cluster.smallest_k import smallest_k
lazy from quantize.image.palette.swaps import starting_centers

# Dithering hides the last few percent of a palette's error. So a large palette is fitted with one step less effort,
# and any dithered one stops sooner than a table's fit would.
LARGE_PALETTE = 32  # it has more free entries than this
DITHERED_TOL = 3e-4
FAST_DITHERED_TOL = 0.03  # fitting to mixes goes on from there, and ends as well as from a closer fit
FAST_TOL = 2e-3

MAX_SWAPPED_K = 16  # more entries leave no large area without its hue
SEARCHED_TOL = 1e-4  # the swaps have found the valley, and Lloyd has little left to gain

MIN_K_WITH_KEEP = 17  # a smaller palette cannot spare an entry for an animation's "keep"
ENTRIES_PER_LINE = 8  # the colors of thin lines get up to one entry in so many; more would starve the rest
MAX_HELD_SHARE = 0.5  # of the largest palette, which flat areas may take; more would starve the rest too


class FreeEntries(NamedTuple):
    """The entries that a fit has chosen. The other fields are as in `Palette`."""

    entries: Packed
    fit: LloydResult | None = None
    mixing: float = 0.0


class PaletteFitter:
    """Fits palettes of any size from `min_k` to `max_k` to one histogram."""

    def __init__(
        self, histogram: Histogram, settings: PaletteSettings, *, for_mixes: bool = True, holds_flat_areas: bool = False
    ) -> None:
        """Without `for_mixes`, entries stay at the centers of their colors, even if they will be dithered.

        A flat area gets its exact color where it makes up much of a cluster. With `holds_flat_areas`, a fit that
        leaves one without it is made again, with an entry set aside for each.
        """
        self._histogram = histogram
        self._settings = settings
        self._for_mixes = for_mixes
        self._colors = ColorPoints(histogram, settings)

        locked = NO_COLORS if settings.lock is None else pack(settings.lock)
        self._n_locked = len(locked)
        self._names = settings.names[: len(locked)]
        self._adds_transparent = histogram.n_transparent > 0 and bool((locked >= VISIBLE).all())
        self._fixed = np.append(locked, TRANSPARENT) if self._adds_transparent else locked

        # Baselines, merging and `init` promise the plain result of their method, so nothing is added to it. Plain
        # error in sRGB asks for the least of that, which entries for small details would raise.
        self._refines = settings.params.method == "kmeans" and not settings.is_plain_fit
        self._keeps_details = self._refines and settings.favors_details

        self.min_k = self._find_min_k()
        self.max_k = self._find_max_k()
        self._exact_entries = self._find_exact_entries()
        self._line_colors = self._find_line_colors()
        self._held_colors = self._find_held_colors() if holds_flat_areas else NO_COLORS

    @property
    def min_k_with_held_colors(self) -> int:
        """The smallest palette in which every flat area that is held has its entry."""
        return self.min_k + len(self._held_colors)

    def fit(self) -> Palette:
        """Return the palette that the settings ask for: of `max_k` entries, or of as few as `max_error` allows."""
        max_error = self._settings.params.max_error
        if max_error is None or self._histogram.is_empty:
            return self.fit_k(self.max_k)

        def attempt(k: int) -> tuple[Palette, float]:
            palette = self.fit_k(k)
            return palette, math.sqrt(palette.error)

        return smallest_k(attempt, least=min(self.min_k, self.max_k), most=self.max_k, goal=max_error)

    def fit_k(self, k: int) -> Palette:
        """Return a palette of at most k entries. Its free ones are sorted: translucent first, and then by lightness."""
        fixed = self._fixed
        if self._histogram.is_empty and len(fixed) <= k:
            return Palette(unpack(fixed), n_supplied=self._n_locked, exact=True, names=self._names)
        if k < self.min_k:
            raise QuantizeError(f"needs k of at least {self.min_k}, since transparent pixels take a color of their own")
        adds_keep = self._adds_keep(k)
        if adds_keep:
            k -= 1

        reserved = self._line_entries(k)
        free = self._free_entries(k, reserved)
        if not among(self._held_colors, free.entries).all():
            reserved = np.append(self._held_colors, reserved[~among(reserved, self._held_colors)])[: k - self.min_k]
            free = self._free_entries(k, reserved)
        lightness = self._colors.space.points(free.entries)[:, 0]
        order = np.lexsort((lightness, free.entries >= OPAQUE))
        entries = np.concatenate([fixed, free.entries[order]])
        palette = Palette(
            unpack(entries),
            n_supplied=self._n_locked,
            undithered_colors=np.append(self._flat_area_colors(), reserved),
            exact=self._has_every_color(entries),
            error=self._colors.mean_error(entries),
            fit=free.fit,
            mixing=free.mixing,
            names=self._names,
            for_pixel_art=self._colors.is_pixel_art,
        )
        return palette.with_transparent_entry() if adds_keep else palette

    def _find_min_k(self) -> int:
        """Count the fixed entries, and one more if none can show the opaque pixels, or else the visible ones."""
        least_needed = OPAQUE if self._colors.is_opaque.any() else VISIBLE
        if (self._fixed >= least_needed).any():
            return len(self._fixed)
        return len(self._fixed) + 1

    def _find_max_k(self) -> int:
        settings = self._settings
        if settings.init is not None and settings.params.k is None:
            k = len(self._fixed) + len(self._initial_colors())
        elif settings.for_table and self._adds_transparent:  # in a table alone, k counts the visible colors
            k = settings.k + 1
        else:
            k = settings.k
        return min(k, MAX_COLORS)

    def _find_exact_entries(self) -> Packed | None:
        """Return the free entries that would leave nothing to fit, or None if they are not known or not wanted."""
        settings = self._settings
        are_known = self._histogram.is_exact or settings.bits is not None
        if not are_known or settings.is_plain_fit:
            return None
        return new_colors(on_grid(self._colors.colors, settings.bits), self._fixed)

    def _find_line_colors(self) -> Packed:
        """Return the colors of the thin lines that could be given an entry, longest first."""
        if not self._keeps_details or self._settings.for_table:
            return NO_COLORS
        # In pixel art every outline is a thin line, and the fit sees to those. Only a nine-patch's marks count there.
        min_length = self._histogram.counts.sum() if self._colors.is_pixel_art else 1
        return self._reservable(self._histogram.flat_counts.lines(min_length))

    def _find_held_colors(self) -> Packed:
        """Return the colors of the flat areas that must have an entry, largest first."""
        if not self._keeps_details:
            return NO_COLORS
        max_colors = int(MAX_HELD_SHARE * max(self.max_k - self.min_k, 0))
        return self._reservable(self._flat_area_colors())[:max_colors]

    def _reservable(self, colors: Packed) -> Packed:
        """Return those of some colors that an entry can have, and that no fixed entry has."""
        is_on_grid = on_grid(colors, self._settings.bits) == colors
        return np.asarray(colors[is_on_grid & ~among(colors, self._fixed)])

    def _flat_area_colors(self) -> Packed:
        if not self._colors.is_pixel_art:
            return self._colors.flat_colors
        colors, _ = self._histogram.flat_counts.areas()
        return colors

    def _initial_colors(self) -> Packed:
        """Return the visible colors of `init`."""
        if self._settings.init is None:
            return NO_COLORS
        colors = pack(self._settings.init)
        return colors[colors >= VISIBLE]

    def _needs_no_fit(self, k: int) -> bool:
        """Return whether k entries can hold every color."""
        return self._exact_entries is not None and len(self._fixed) + len(self._exact_entries) <= k

    def _has_every_color(self, entries: Packed) -> bool:
        colors = self._histogram.keys
        if not self._histogram.is_exact or len(colors) > len(entries):
            return False
        return len(new_colors(colors, entries)) == 0

    def _adds_keep(self, k: int) -> bool:
        """Return whether an animation's palette gives one of k entries to transparency, which there means "keep"."""
        if not self._histogram.animated or self._settings.for_table or self._settings.init is not None:
            return False
        has_transparent = not self._fixed.all()
        can_spare_one = k >= MIN_K_WITH_KEEP and k > self.min_k and not self._needs_no_fit(k)
        return can_spare_one and not has_transparent

    def _line_entries(self, k: int) -> Packed:
        """Return the colors of the thin lines that get one of k entries each, and the flat colors close to those."""
        max_lines = (k - len(self._fixed) + 1) // ENTRIES_PER_LINE
        lines = self._line_colors[:max_lines]
        # A line may be only a flat area's ringing, and would then become that area's entry.
        flat_colors = on_grid(self._colors.flat_colors, self._settings.bits)
        flat_colors = new_colors(flat_colors, np.append(self._fixed, lines))
        is_close = (level_distances(flat_colors, lines) <= RINGING_LEVELS).any(axis=1)
        return np.append(lines, flat_colors[is_close][: len(lines)])

    def _free_entries(self, k: int, reserved: Packed) -> FreeEntries:
        """Return the entries that go with the fixed ones in a palette of at most k, the `reserved` among them."""
        if self._needs_no_fit(k):
            assert self._exact_entries is not None
            return FreeEntries(self._exact_entries)
        fixed = np.concatenate([self._fixed, reserved])
        if len(fixed) == k:
            return FreeEntries(reserved)
        fitted = self._fit_entries(fixed, n_entries=k - len(fixed))
        return fitted._replace(entries=np.concatenate([reserved, fitted.entries]))

    def _fit_entries(self, fixed: Packed, n_entries: int) -> FreeEntries:
        """Return up to `n_entries` distinct entries that serve best beside the fixed ones."""
        colors = self._colors
        settings = self._settings
        points = colors.weighted()
        centers, clustering = self._fit_centers(points, fixed, n_entries)
        entries = colors.to_colors(centers)
        if settings.is_plain_fit:
            return FreeEntries(new_colors(on_grid(entries, settings.bits), fixed), fit=clustering)

        mixing = 0.0
        if self._refines:
            entries = refine.snap_to_flat_colors(colors, entries, fixed)
            if self._for_mixes:
                entries, mixing = mixes.fit_to_mixes(colors, entries, fixed)
        entries = refine.round_and_fill(colors, entries, fixed, n_entries)
        if self._refines and settings.bits and not colors.has_alpha and not mixing:
            entries = refine.settle_on_grid(colors, points, entries, fixed, n_entries)
        return FreeEntries(entries, fit=clustering, mixing=mixing)

    def _fit_centers(self, points: Points, fixed: Packed, n_centers: int) -> tuple[Floats, LloydResult]:
        """Return up to `n_centers` free centers for the weighted points, and the clustering that they come from."""
        colors = self._colors
        locked = colors.to_points(colors.usable(fixed))
        params = self._engine_params(n_locked=len(locked), n_free=n_centers)
        initial_colors = self._initial_colors()[:n_centers]
        init = colors.to_points(initial_colors) if len(initial_colors) else None
        if self._searches_by_swaps(points, locked, n_centers):
            init = starting_centers(points, n_centers, params.seed)
            params = params._replace(tol=SEARCHED_TOL)
        problem = engine.Problem(LocalPoints(points), init=init, lock=locked if len(locked) else None)
        clustering, _ = engine.fit(problem, params)

        centers = clustering.centers[len(locked) :]
        if not len(centers) and not (fixed >= OPAQUE).any():  # all merged into an entry that opaque pixels cannot take
            mean = np.average(points.rows, axis=0, weights=points.weights)
            centers = np.array([mean], np.float64)
        if self._keeps_details:
            centers = refine.add_accents(colors, points, clustering, len(locked))
        if colors.has_alpha:
            centers = refine.make_opaque(colors, points, centers, fixed, settles=self._refines)
        return centers, clustering

    def _searches_by_swaps(self, points: Points, locked: Floats, n_centers: int) -> bool:
        """Return whether this is a small palette whose entries are seen unmixed, so that a lost hue stays lost."""
        params = self._settings.params
        is_unmixed = self._colors.is_pixel_art or not self._settings.perceptual
        is_usual_fit = self._refines and params.effort == "default" and not params.is_tuned
        is_small = 1 < n_centers <= MAX_SWAPPED_K and n_centers < len(points)
        return is_unmixed and is_usual_fit and is_small and not len(locked)

    def _engine_params(self, *, n_locked: int, n_free: int) -> Params:
        params = self._settings.params
        is_perceptual = self._settings.perceptual
        effort: Effort = params.effort
        if is_perceptual and n_free > LARGE_PALETTE:
            effort = "default" if effort == "best" else "fast"
        tol = params.tol
        if tol is None and is_perceptual:
            tol = FAST_DITHERED_TOL if effort == "fast" else DITHERED_TOL
        elif tol is None and effort == "fast":
            tol = FAST_TOL
        return params._replace(k=n_locked + n_free, effort=effort, tol=tol, max_error=None)
