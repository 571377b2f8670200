"""Choosing the best k entries of a catalog, such as a maker's threads.

The search starts from a free fit, each of whose entries is snapped to the nearest in the catalog. That wastes entries
where several snap to one, and leaves each where its neighbors no longer are. So entries are then swapped for others,
for as long as that lowers the squared error.
"""

import numpy as np

from quantize.arrays import Float32s, Floats, Labels
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.strategy import grid
from quantize.image.frames import OPAQUE, VISIBLE, Packed, pack
from quantize.image.palette.fit import PaletteFitter
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.palette import Palette
from quantize.image.palette.points import ColorPoints, cluster_means
from quantize.image.palette.settings import PaletteSettings
from quantize.kernels.image import medoids as kernel

# The swaps are judged on cells of similar colors. These many are far finer than the entries, and still quick.
CELLS_PER_ENTRY = 24
MIN_CELLS = 2048

N_KERNEL_AXES = 4


def choose_entries(histogram: Histogram, settings: PaletteSettings) -> Palette:
    """Return at most k entries of the catalog in `map`, in its order, as if the user had supplied only those.

    Transparency takes one of the k wherever it would in a free fit. That entry comes last.
    """
    assert settings.map is not None
    catalog = pack(settings.map)
    free = PaletteFitter(histogram, settings._replace(map=None)).fit()
    free_entries = pack(free.colors)
    visible = np.flatnonzero(catalog >= VISIBLE)
    chosen = visible[:0]
    error = 0.0
    if not histogram.is_empty and len(visible):
        colors = ColorPoints(histogram, settings)
        chosen = visible[_best_choice(colors, catalog[visible], free_entries[free_entries >= VISIBLE])]
        error = colors.mean_error(catalog[chosen])

    needs_transparent = free.has_transparent_entry or not len(chosen)
    if needs_transparent:
        chosen = np.append(chosen, np.flatnonzero(catalog < VISIBLE)[:1])
    palette = Palette(
        settings.map[chosen],
        n_supplied=len(chosen),
        error=error,
        for_pixel_art=free.for_pixel_art,
        names=tuple(settings.names[number] for number in chosen) if settings.names else (),
    )
    if needs_transparent and not palette.has_transparent_entry:
        return palette.with_transparent_entry()
    return palette


def _best_choice(colors: ColorPoints, catalog: Packed, free_entries: Packed) -> Labels:
    """Return the ascending numbers of the best entries of a catalog, at most one for each of the `free_entries`."""
    candidates = colors.to_points(catalog)
    points = Points(colors.rows, colors.histogram.counts)
    snapped, _ = colors.nearest_entries(colors.to_points(free_entries), free_entries >= OPAQUE, catalog)
    swapped = _swapped(points, candidates, snapped, colors.settings.params.seed)
    settled = _nearest_to_means(points, candidates, swapped)

    def error_of(numbers: Labels) -> float:
        return float(np.einsum("i,i", colors.errors(catalog[numbers]), points.weights))

    # The swaps saw only cells, so the last word goes to the error of all the colors.
    best = min(settled, snapped, key=error_of)
    if (catalog[best] < OPAQUE).all():  # opaque pixels would be left with no entry
        best = snapped
    best = np.sort(best)
    labels, _ = colors.nearest_entries(colors.rows, colors.is_opaque, catalog[best])
    is_used = np.bincount(labels, minlength=len(best)) > 0
    return best[is_used]


def _swapped(points: Points, candidates: Floats, chosen: Labels, seed: int) -> Labels:
    """Return the `chosen` numbers of candidates, after all the swaps that lower the points' error."""
    if len(chosen) == 1:  # the candidate that is nearest to the mean is then the best
        return chosen
    n_cells = max(MIN_CELLS, CELLS_PER_ENTRY * len(chosen))
    if len(points) > n_cells:
        points = grid.summarize(points, len(chosen), n_cells, RandomState(seed))
    swapped = chosen.astype(np.int32)
    kernel.swap_centers(_for_kernel(points.rows), points.weights, _for_kernel(candidates), swapped)
    return swapped


def _nearest_to_means(points: Points, candidates: Floats, chosen: Labels) -> Labels:
    """Return the candidate that is nearest to the mean of each chosen one's points. No other serves them better."""
    labels, _ = nearest(points.rows, candidates[chosen])
    numbers, _ = nearest(cluster_means(points, labels).rows, candidates)
    return numbers


def _for_kernel(rows: Floats) -> Float32s:
    """Return (n, 3) or (n, 4) rows as (n, 4) in single precision."""
    return np.pad(rows, ((0, 0), (0, N_KERNEL_AXES - rows.shape[1]))).astype(np.float32)
