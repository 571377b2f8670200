"""A histogram's colors as weighted points, which is what the engine clusters."""

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.assign import assigners
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.lloyd import LloydParams, lloyd
from quantize.cluster.points import Points
from quantize.image.frames import OPAQUE, VISIBLE, Packed, among, pack, unpack
from quantize.image.palette.histogram import MAX_SOLIDS, Histogram
from quantize.image.palette.settings import PaletteSettings

# The eye minds one large error more than squares do. So a color's weight is multiplied by its region's share of the
# picture to this power, where a region is 16 levels on a side. 0 would be plain k-means.
RARITY_EXPONENT = -0.3
SETTLING = LloydParams(tol=1e-3, max_iter=4)  # enough for centers to make way for one that was moved


class ColorPoints:
    def __init__(self, histogram: Histogram, settings: PaletteSettings) -> None:
        self.settings, self.histogram, self.space = settings, histogram, settings.space
        self.colors = histogram.colors()
        self.opaque = self.colors >= OPAQUE
        supplied = [palette[:, 3] for palette in (settings.map, settings.lock, settings.init) if palette is not None]
        # Without translucent pixels or entries, points need no axis for alpha.
        self.has_alpha = not (self.opaque.all() and all(np.isin(alphas, (0, 255)).all() for alphas in supplied))
        self.rows = self.to_points(self.colors)
        self.solids, self.solid_areas = histogram.solids()
        if settings.for_table and not histogram.level:  # a color need not be flat for one to point to it
            commonest = np.argsort(-histogram.counts, kind="stable")[:MAX_SOLIDS]
            self.solids, self.solid_areas = self.colors[commonest], histogram.counts[commonest]

    def to_points(self, colors: Packed) -> Floats:
        """(n,) colors as (n, 3) points, or (n, 4) if `has_alpha`."""
        return self.space.points(colors)[:, : 3 + self.has_alpha].astype(np.float64)

    def to_colors(self, points: Floats) -> Packed:
        return pack(self.space.colors(points))

    def usable(self, entries: Packed) -> Packed:
        """The entries that have a place among the points: all, or the opaque ones if there is no axis for alpha."""
        return entries if self.has_alpha else entries[entries >= OPAQUE]

    def errors(self, entries: Packed) -> Floats:
        """Each bin's squared distance to its nearest entry. An opaque color may only take an opaque entry."""
        errors, opaque_entries = np.empty(len(self.rows)), entries[entries >= OPAQUE]
        for which, allowed in (
            (self.opaque, opaque_entries if len(opaque_entries) else entries),
            (~self.opaque, entries),
        ):
            if which.any():
                errors[which] = nearest(self.rows if which.all() else self.rows[which], self.to_points(allowed))[1]
        return errors

    def mean_error(self, entries: Packed) -> float:
        return float(np.average(self.errors(entries), weights=self.histogram.weights))

    def weighted(self) -> Points:
        """The points that a fit minimizes over. For the eye, rare colors and flat areas weigh more."""
        weights = self.histogram.weights
        if not self.settings.perceptual:
            return Points(self.rows, weights)
        red, green, blue, _ = (unpack(self.colors) >> 4).T.astype(np.intp)
        regions = red << 8 | green << 4 | blue
        boost = (np.bincount(regions, weights)[regions] / weights.sum()) ** RARITY_EXPONENT
        scale = weights.sum() / np.einsum("i,i", weights, boost)
        solids = Points(self.to_points(self.solids), self.solid_areas)
        return Points.join([Points(self.rows, weights * boost * scale), solids])


def settle(points: Points, locked: Floats, free: Floats) -> Floats:
    """The `free` centers after a few passes of Lloyd beside the `locked` ones."""
    centers, params = np.concatenate([locked, free]), SETTLING._replace(locked=len(locked))
    return lloyd(assigners.choose(points, len(centers), params.max_iter), centers, params).centers[len(locked) :]


def new_colors(colors: Packed, taken: Packed) -> Packed:
    """The distinct visible colors that are not taken, in ascending order."""
    colors = np.sort(colors)
    keep = (colors >= VISIBLE) & np.append(True, colors[1:] != colors[:-1])[: len(colors)]
    return np.asarray(colors[keep & ~among(colors, taken)])


def on_grid(colors: Packed, bits: str | None) -> Packed:
    """The nearest colors that so many bits for each channel can show."""
    if bits is None:
        return colors
    steps = np.array([(1 << int(digit)) - 1 for digit in bits.ljust(4, "8")])
    levels = np.rint(unpack(colors) * steps / 255)
    return pack(np.rint(levels * 255 / steps).astype(np.uint8))
