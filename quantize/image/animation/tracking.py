"""A frame's palette, made by moving the entries of an earlier frame's. That takes a fraction of a new fit's time."""

import numpy as np

from quantize.image.animation.needed_pixels import NeededPixels
from quantize.image.frames import TRANSPARENT, Packed, distinct, pack, unpack
from quantize.image.palette.fit import ENTRIES_PER_LINE, LARGE_PALETTE
from quantize.image.palette.palette import Palette
from quantize.image.palette.points import new_colors, rarity_boosts
from quantize.image.palette.settings import PaletteSettings
from quantize.kernels.image import tracking as kernel

MIN_COLORS_PER_ENTRY = 2  # with fewer, many colors can be exact, which only a new fit sees to
LEAST_SAVING = 0.3  # swaps end with a step that saves less than this share of the error
MAX_SWAPPING_STEPS = 8  # enough after a cut, since each step can double the entries that serve the new colors


def may_track(settings: PaletteSettings) -> bool:
    """Return whether the settings ask only for a large palette that looks right, and for no particular fit."""
    params = settings.params
    is_usual_fit = settings.perceptual and settings.entries_may_move and not settings.has_supplied_colors
    return is_usual_fit and not params.is_tuned and params.effort != "best" and settings.k > LARGE_PALETTE


def tracked_palette(pixels: NeededPixels, earlier: Palette, k: int, settings: PaletteSettings) -> Palette | None:
    """Return a palette of at most k entries, one of them transparent, or None if the pixels call for a new fit.

    Flat areas and thin lines get their exact colors. A graphic needs a new fit, since a sample misses its details.
    """
    sample = pixels.sample
    if pixels.is_graphic or len(distinct(sample)) < MIN_COLORS_PER_ENTRY * k:
        return None
    locked = distinct(np.append(pixels.flat_colors, pixels.line_colors()))
    movable = new_colors(pack(earlier.colors), locked)
    if len(locked) > k // ENTRIES_PER_LINE or not len(movable):
        return None

    space = settings.space
    points = space.points(sample)
    weights = (pixels.sample_weights * rarity_boosts(sample, pixels.sample_weights)).astype(np.float32)
    centers = space.points(np.append(locked, _spread_to(movable, k - 1 - len(locked))))
    errors = np.empty(len(sample), np.float32)
    for _ in range(MAX_SWAPPING_STEPS):
        if kernel.step(points, weights, centers, len(locked), errors, swaps=True) < LEAST_SAVING:
            break
    kernel.step(points, weights, centers, len(locked), errors, swaps=False)

    moved = pack(space.colors(centers[len(locked) :, :3].astype(np.float64)))
    opaque = distinct(np.append(locked, moved))
    by_lightness = np.argsort(space.points(opaque)[:, 0], kind="stable")
    entries = np.append(TRANSPARENT, opaque[by_lightness])
    error = float(np.average(errors, weights=pixels.sample_weights))
    return Palette(unpack(entries), undithered_colors=locked, error=error)


def _spread_to(colors: Packed, count: int) -> Packed:
    """Return so many of some colors, evenly spread among them. If they are too few, some come twice."""
    return colors[np.arange(count) * len(colors) // count]
