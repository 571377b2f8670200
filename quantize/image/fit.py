"""From a histogram to a palette."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quantize.cluster.fewest import fewest
from quantize.cluster.lloyd import State
from quantize.errors import QuantizeError
from quantize.image.cloud import NO_COLORS, Cloud, on_grid, without
from quantize.image.histogram import Histogram
from quantize.image.picture import OPAQUE, Bytes, Words, colors_of, words
from quantize.image.settings import MAX_COLORS, Settings

TRANSPARENT = np.zeros(1, np.uint32)


class Palette(NamedTuple):
    colors: Bytes  # (entries, 4)
    supplied: int = 0  # the first entries, which the user gave and which may go unused
    solids: Words | None = None  # colors of flat areas, which are not dithered
    exact: bool = False  # it holds every color of the image
    error: float = 0.0  # the weighted mean squared error, in the working space
    state: State | None = None
    notices: tuple[str, ...] = ()


def supplied_palette(colors: Bytes, histogram: Histogram | None, transparent: bool, settings: Settings) -> Palette:
    """The palette of `--map`, with one more entry if the image has transparent pixels and it has none for them."""
    notices: tuple[str, ...] = ()
    if transparent and colors[:, 3].all():
        if len(colors) == MAX_COLORS:
            raise QuantizeError("has transparent pixels, and the palette has no transparent entry nor room for one")
        notices = (f"the palette has no transparent entry, so one was added as index {len(colors)}",)
        colors = np.concatenate([colors, colors_of(TRANSPARENT)])
    error = Cloud(histogram, settings).mean_error(words(colors)) if histogram and len(histogram.keys) else 0.0
    return Palette(colors, len(colors), error=error, notices=notices)


def _fixed_entries(histogram: Histogram, settings: Settings) -> Words:
    locked = NO_COLORS if settings.lock is None else words(settings.lock)
    return np.append(locked, TRANSPARENT) if histogram.hidden and (locked >> 24).all() else locked


def fewest_entries(histogram: Histogram, settings: Settings) -> int:
    """The fixed entries, and one more if none of them can show the visible or the opaque pixels."""
    fixed = _fixed_entries(histogram, settings)
    return len(fixed) + int(not (fixed >= (OPAQUE if (histogram.colors >= OPAQUE).any() else 1 << 24)).any())


def fit(histogram: Histogram, settings: Settings) -> Palette:
    """Locked entries, then a transparent one if it is needed, then translucent and opaque ones by lightness."""
    options = settings.clustering
    locked = NO_COLORS if settings.lock is None else words(settings.lock)
    fixed = _fixed_entries(histogram, settings)
    if not len(histogram.keys):
        return Palette(colors_of(fixed), len(locked), exact=True)
    least = fewest_entries(histogram, settings)
    k = settings.k
    if settings.init is not None:
        k = options.k or min(len(fixed) + int(np.count_nonzero(settings.init[:, 3])), MAX_COLORS)
    if k < least:
        raise QuantizeError(f"needs k of at least {least}, to keep its transparent pixels clear and the others visible")
    cloud = Cloud(histogram, settings)
    available = (
        without(on_grid(histogram.colors, settings.bits), fixed) if not histogram.level or settings.bits else None
    )

    def attempt(k: int) -> tuple[Palette, float]:
        state = None
        if available is not None and len(available) <= k - len(fixed) and not options.merge and settings.init is None:
            free = available
        else:
            free, state = cloud.fit(fixed, k - len(fixed))
        free = free[np.lexsort((cloud.space.points(free)[:, 0], free >= OPAQUE))]
        entries = np.concatenate([fixed, free])
        error = cloud.mean_error(entries)
        exact = (
            not histogram.level and len(histogram.keys) <= len(entries) and not len(without(histogram.keys, entries))
        )
        return Palette(colors_of(entries), len(locked), cloud.solids, exact, error, state), math.sqrt(error)

    return attempt(k)[0] if options.max_error is None else fewest(attempt, least, k, options.max_error)
