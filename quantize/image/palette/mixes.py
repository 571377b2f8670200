"""Moving a small palette's entries to where their dithered mixes serve best.

Mixes stay inside the hull of the entries, so with k-means centers the most vivid colors turn drab. Each round dithers
an area of each color, and then solves for the entries by least squares.
"""

from __future__ import annotations

import math

import numpy as np

from quantize.arrays import Float32s
from quantize.image.color import normalized_error
from quantize.image.frames import OPAQUE, Packed, among
from quantize.image.palette.points import ColorPoints
from quantize.kernels import mixing

# It acts in full up to the first k, and fades out by the second. A palette with less than the first error is left
# alone, and one with less than the second gets less.
FULL_K, NO_K, LEAST_ERROR, FULL_ERROR = 16, 128, 0.3, 1.0
ROUNDS, STEPS = 6, 10  # a color's mix is of so many entries
OVERSHOOT = 1.2  # the dithering gives way to each move, so a longer one saves rounds
# By axis, lightness first: the share of its error that a step passes on; and how much the difference between single
# pixels and their color counts, beside that of their mix. Noise shows in lightness, and hardly in chroma.
STRENGTHS, NOISE = (0.82, 0.95, 0.95), np.array([0.2, 0.04, 0.04])
MAX_CELLS = 2500  # colors are gathered into cells, as fine as this allows, and each is dithered as one


def mixing_share(colors: ColorPoints, entries: Packed) -> float:
    """From 0 to 1: how much a palette depends on dithering for its colors."""
    options, by_k = colors.options, math.log(NO_K / len(entries), NO_K / FULL_K)
    if by_k <= 0 or not options.perceptual or options.dither_strength == 0 or not colors.opaque.any():
        return 0.0
    error = normalized_error(colors.mean_error(colors.usable(entries)), options)
    return min(by_k, 1) * min(error / FULL_ERROR, 1) if error >= LEAST_ERROR else 0.0


def fit_to_mixes(colors: ColorPoints, entries: Packed, fixed: Packed, share: float) -> Packed:
    """The entries, moved for that `share` of the rounds. Translucent ones and flat colors stay."""
    every = np.concatenate([fixed, entries])
    opaque = every >= OPAQUE
    free = ((np.arange(len(every)) >= len(fixed)) & ~among(every, colors.solids))[opaque]
    if not free.any() or opaque.sum() < 2 or not round(share * ROUNDS):
        return entries
    (points, weights), mixed = _cells(colors), every[opaque]
    strengths = np.minimum(STRENGTHS, colors.options.dither_strength or 1).astype(np.float32)
    for _ in range(round(share * ROUNDS)):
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
    every[opaque] = mixed
    return every[len(fixed) :]


def _cells(colors: ColorPoints) -> tuple[Float32s, Float32s]:
    """The opaque colors that are dithered, gathered into (n, 3) points; and their shares of those pixels."""
    chosen = colors.opaque & ~among(colors.colors, colors.solids)
    levels, counts = colors.colors[chosen], colors.histogram.counts[chosen]
    for lost_bits in range((colors.histogram.level + 2) // 3, 8):
        found, cells = np.unique(levels & np.uint32(0x010101 * (256 - (1 << lost_bits))), return_inverse=True)
        if len(found) <= MAX_CELLS:
            break
    totals = np.bincount(cells, counts)
    sums = np.column_stack([np.bincount(cells, counts * axis) for axis in colors.rows[chosen].T[:3]])
    return (sums / totals[:, None]).astype(np.float32), (totals / totals.sum()).astype(np.float32)
