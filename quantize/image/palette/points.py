"""A histogram's colors as weighted points, which is what the engine clusters."""

import numpy as np

from quantize.arrays import Float32s, Floats, Labels, Mask
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.points import Points
from quantize.image.color import PIXEL_ART, SOFT_BLACK_OKLAB, ColorSpace, grayness
from quantize.image.frames import OPAQUE, VISIBLE, Packed, among, distinct, has_partial_alpha, pack, unpack
from quantize.image.palette.flat_colors import MAX_FLAT_AREAS
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.settings import PaletteSettings

# The eye minds one large error more than squares do. So a color's weight is multiplied by its region's share of the
# picture to this power. 0 would be plain k-means.
RARITY_EXPONENT = -0.3
REGION_BITS = 4  # the high bits of each channel that name a region, a cube of 16 levels on a side

GRAY_BOOST = 1.5  # the extra weight of grays in pixel art, where a tint on them is the error that is noticed first


class ColorPoints:
    """The bins of a histogram as points in the working space, and the errors that a palette would give them."""

    def __init__(self, histogram: Histogram, settings: PaletteSettings) -> None:
        self.histogram = histogram
        self.settings = settings
        is_free_to_adapt = settings.may_choose_space and settings.map is None
        self.is_pixel_art = is_free_to_adapt and histogram.is_pixel_art
        self.space = self._space_for_fit() if is_free_to_adapt else settings.space
        self.colors = histogram.colors()  # (bins,)
        self.is_opaque: Mask = self.colors >= OPAQUE
        # Without translucent pixels or entries, points need no axis for alpha.
        self.has_alpha = not self.is_opaque.all() or _supplies_translucency(settings)
        self.rows = self.to_points(self.colors)  # (bins, axes)

        # The colors that an entry should match exactly if it can, largest first, and their numbers of pixels.
        # A table alone should list colors that are really in the picture, and pixel art should keep the artist's. So
        # there the commonest count as flat.
        if self.is_pixel_art or (settings.for_table and histogram.is_exact):
            commonest = np.argsort(-histogram.counts, kind="stable")[:MAX_FLAT_AREAS]
            self.flat_colors = self.colors[commonest]
            self.flat_sizes = histogram.counts[commonest]
        else:
            self.flat_colors, self.flat_sizes = histogram.flat_counts.areas()

    def _space_for_fit(self) -> ColorSpace:
        if self.is_pixel_art:
            return PIXEL_ART
        return self.settings.space if self.settings.perceptual else SOFT_BLACK_OKLAB

    def to_points(self, colors: Packed) -> Floats:
        """Return (n,) colors as (n, 3) points, or as (n, 4) if `has_alpha`."""
        n_axes = 4 if self.has_alpha else 3
        return self.space.points(colors)[:, :n_axes].astype(np.float64)

    def to_colors(self, points: Floats) -> Packed:
        """Return the (n,) colors at (n, 3) or (n, 4) points."""
        return pack(self.space.colors(points))

    def usable(self, entries: Packed) -> Packed:
        """Return the entries that have a place among the points: only the opaque ones, unless `has_alpha`."""
        return entries if self.has_alpha else entries[entries >= OPAQUE]

    def errors(self, entries: Packed) -> Floats:
        """Return each bin's squared distance to its nearest entry."""
        _, errors = self.nearest_entries(self.rows, self.is_opaque, entries)
        return errors

    def nearest_entries(self, rows: Floats, is_opaque: Mask, entries: Packed) -> tuple[Labels, Floats]:
        """Return the number of the nearest entry for each of (n, axes) points, and the squared distance to it.

        An opaque color may only take an opaque entry, if there is one.
        """
        all_numbers = np.arange(len(entries))
        opaque_numbers = np.flatnonzero(entries >= OPAQUE)
        if not len(opaque_numbers):
            opaque_numbers = all_numbers
        numbers = np.empty(len(rows), np.int32)
        errors = np.empty(len(rows))
        for is_chosen, allowed in (is_opaque, opaque_numbers), (~is_opaque, all_numbers):
            if is_chosen.any():
                which = slice(None) if is_chosen.all() else is_chosen  # a mask would make a copy
                labels, errors[which] = nearest(rows[which], self.to_points(entries[allowed]))
                numbers[which] = allowed[labels]
        return numbers, errors

    def mean_error(self, entries: Packed) -> float:
        """Return the weighted mean squared distance from the colors to their nearest entries.

        It is on the scale of the settings' space, whichever space the fit has chosen.
        """
        scale = (self.settings.space.span / self.space.span) ** 2
        return scale * float(np.average(self.errors(entries), weights=self.histogram.weights))

    def weighted(self) -> Points:
        """Return the points whose error a fit minimizes. For the eye, rare colors and flat areas weigh more."""
        if self.is_pixel_art:  # its busy parts are looked at as closely as any
            return Points(self.rows, self.histogram.counts * (1 + GRAY_BOOST * grayness(self.colors)))
        weights = self.histogram.weights
        if not self.settings.perceptual:
            return Points(self.rows, weights)
        boosts = rarity_boosts(self.colors, weights)
        to_same_total = weights.sum() / np.einsum("i,i", weights, boosts)
        bins = Points(self.rows, weights * boosts * to_same_total)
        flat_areas = Points(self.to_points(self.flat_colors), self.flat_sizes)
        return Points.join([bins, flat_areas])


def _supplies_translucency(settings: PaletteSettings) -> bool:
    """Return whether the user gave any color that is neither opaque nor fully transparent."""
    supplied = [colors for colors in (settings.map, settings.lock, settings.init) if colors is not None]
    return any(map(has_partial_alpha, supplied))


def rarity_boosts(colors: Packed, weights: Floats | Float32s) -> Floats:
    """Return the factor by which each of (n,) weighted colors weighs more for lying in a rare region."""
    regions = _regions(colors)
    region_weights = np.bincount(regions, weights)
    is_used = region_weights > 0
    boosts = np.power(region_weights / weights.sum(), RARITY_EXPONENT, out=np.zeros(len(is_used)), where=is_used)
    return np.asarray(boosts[regions])


def _regions(colors: Packed) -> np.ndarray:
    """Return the number of the region that each of (n,) colors lies in."""
    high_bits = unpack(colors) >> (8 - REGION_BITS)
    red, green, blue, _ = high_bits.T.astype(np.intp)
    return np.asarray(red << 2 * REGION_BITS | green << REGION_BITS | blue)


def cluster_means(points: Points, labels: Labels) -> Points:
    """Return one point for each of the (n,) labels that occurs: the mean of its points, with their total weight."""
    weights = np.asarray(np.bincount(labels, points.weights), np.float64)
    sums = np.column_stack([np.bincount(labels, points.weights * axis) for axis in points.rows.T])
    is_used = weights > 0
    return Points(sums[is_used] / weights[is_used, None], weights[is_used])


def new_colors(colors: Packed, taken: Packed) -> Packed:
    """Return the distinct visible colors that are not taken, in ascending order."""
    colors = distinct(colors)
    is_new = (colors >= VISIBLE) & ~among(colors, taken)
    return np.asarray(colors[is_new])


def on_grid(colors: Packed, bits: str | None) -> Packed:
    """Return the nearest colors that so many bits for each channel can show. `bits` is like "565" or "5551"."""
    if bits is None:
        return colors
    highest_codes = np.array([(1 << int(digit)) - 1 for digit in bits.ljust(4, "8")])
    codes = np.rint(unpack(colors) * highest_codes / 255)
    levels = np.rint(codes * 255 / highest_codes)
    return pack(levels.astype(np.uint8))
