"""Moving a small palette's entries to where their dithered mixes serve best.

Mixes stay inside the hull of the entries, so with k-means centers the most vivid colors turn drab. Each round dithers
an area of each color, and then solves for the entries by least squares.
"""

from __future__ import annotations

import math

import numpy as np

from quantize.arrays import Float32s, Mask
from quantize.image.color import normalized_error
from quantize.image.frames import OPAQUE, Packed, among
from quantize.image.palette.points import ColorPoints
from quantize.image.palette.refine import accent_error
from quantize.kernels import mixing

# It acts in full up to the first k, and fades out by the second. A palette with less than the first error is left
# alone, and one with less than the second gets less.
FULL_K, NO_K, LEAST_ERROR, FULL_ERROR = 16, 128, 0.3, 1.0
ROUNDS, STEPS = 7, 16  # a color's mix is of so many entries
OVERSHOOT = 1.2  # the dithering gives way to each move, so a longer one saves rounds
# By axis, lightness first: the share of its error that a step passes on; and how much the difference between single
# pixels and their color counts, beside that of their mix. Noise shows in lightness, and hardly in chroma.
STRENGTHS, NOISE = (0.72, 1.0, 1.0), np.array([0.3, 0.02, 0.02])
MAX_CELLS = 2500  # colors are gathered into cells, as fine as this allows, and each is dithered as one


def fit_to_mixes(colors: ColorPoints, entries: Packed, fixed: Packed) -> tuple[Packed, float]:
    """The entries, moved; and from 0 to 1, how much they depend on dithering for their colors."""
    options, every = colors.options, np.concatenate([fixed, entries])
    by_k, opaque = math.log(NO_K / len(every), NO_K / FULL_K), every >= OPAQUE
    if by_k <= 0 or not options.perceptual or options.dither_strength == 0 or opaque.sum() < 2:
        return entries, 0.0
    errors = colors.errors(colors.usable(every))
    error = normalized_error(float(np.average(errors, weights=colors.histogram.weights)), options)
    dithered = colors.opaque & ~among(colors.colors, colors.solids)
    if error < LEAST_ERROR or not dithered.any():
        return entries, 0.0
    share, mixed = min(by_k, 1) * min(error / FULL_ERROR, 1), every[opaque]
    # Flat colors stay as they are, and so do accents, whose few pixels would have no say.
    centers = colors.to_points(mixed)
    gaps = np.sort(np.square(centers[:, None] - centers).sum(axis=2), axis=1)[:, 1]
    free = (np.flatnonzero(opaque) >= len(fixed)) & ~among(mixed, colors.solids) & (gaps < accent_error(colors, errors))
    if free.any():
        every[opaque] = _moved(colors, *_cells(colors, dithered), mixed, free, round(share * ROUNDS))
    return every[len(fixed) :], share


def _moved(colors: ColorPoints, points: Float32s, weights: Float32s, mixed: Packed, free: Mask, rounds: int) -> Packed:
    """The opaque entries, after the `free` ones have moved for the sake of (n, 3) points."""
    strengths = np.minimum(STRENGTHS, colors.options.dither_strength or 1).astype(np.float32)
    for _ in range(rounds):
        centers, shares = colors.space.points(mixed)[:, :3], np.zeros((len(mixed), len(points)), np.float32)
        mixing.dither_shares(points, np.ascontiguousarray(centers.T), strengths, STEPS, shares)
        weighted = shares * weights
        overlaps, served = np.einsum("in,jn->ij", weighted, shares).astype(np.float64), weighted.sum(axis=1)
        sums = np.einsum("kn,cn->kc", weighted, np.ascontiguousarray(points.T))
        moved = centers.astype(np.float64)
        for axis in range(3):
            system = overlaps + np.diag(NOISE[axis] * served)
            pulls = (1 + NOISE[axis]) * sums[:, axis] - system @ centers[:, axis]
            steady = system[free][:, free] + np.eye(free.sum()) * 1e-7  # an entry may serve nothing
            moved[free, axis] += OVERSHOOT * np.linalg.solve(steady, pulls[free])
        mixed = np.where(free, colors.to_colors(moved), mixed)
    return mixed


def _cells(colors: ColorPoints, chosen: Mask) -> tuple[Float32s, Float32s]:
    """The chosen bins, gathered into (n, 3) points; and their shares of those pixels."""
    levels, counts = colors.colors[chosen], colors.histogram.counts[chosen]
    for lost_bits in range((colors.histogram.level + 2) // 3, 8):
        found, cells = np.unique(levels & np.uint32(0x010101 * (256 - (1 << lost_bits))), return_inverse=True)
        if len(found) <= MAX_CELLS:
            break
    totals = np.bincount(cells, counts)
    sums = np.column_stack([np.bincount(cells, counts * axis) for axis in colors.rows[chosen].T[:3]])
    return (sums / totals[:, None]).astype(np.float32), (totals / totals.sum()).astype(np.float32)
