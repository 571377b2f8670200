"""Moving a small palette's entries to where their dithered mixes serve best.

Mixes stay inside the hull of the entries, so with k-means centers the most vivid colors turn drab. Each round dithers
an area of each color, and then solves for the entries by least squares.
"""

import math
from typing import Any

import numpy as np

from quantize.arrays import Float32s, Mask
from quantize.cluster.assign.labeling import nearest
from quantize.image.color import nearest_gaps, normalized_error
from quantize.image.frames import OPAQUE, Packed, among
from quantize.image.palette.points import ColorPoints
from quantize.image.palette.refine import accent_error
from quantize.kernels.image import mixing

# A palette's share says how much it depends on dithering. It is 1 up to FULL_K entries and 0 from NO_K, and it falls in
# proportion where the palette's mean squared error is under FULL_ERROR.
FULL_K, NO_K, FULL_ERROR = 16, 128, 1.0
PIXELS_PER_ENTRY = 320  # a picture with fewer has no room for mixes
LEAST_ERROR = 0.05  # with less, nothing moves
SWEEPS = 12  # of the solver, in each round
OVERSHOOT = 1.35  # the dithering gives way to each move, so a longer one saves rounds

# Each of these has a value for a share of 0, and one for a share of 1.
ROUNDS = 3, 7
STEPS = 6, 16  # of dithering, whose picks make up one color's mix
CELLS = 12_000, 2500  # colors are gathered into at most so many, and each cell is dithered as one color
STRENGTHS = (0.7, 0.8, 0.8), (0.72, 1.0, 1.0)  # by axis, lightness first: how much of its error a step passes on
# By axis: how much a single pixel's error counts, beside that of the mix. Noise shows in lightness, hardly in chroma.
NOISE = (0.13, 0.02, 0.02), (0.3, 0.02, 0.02)


def fit_to_mixes(colors: ColorPoints, entries: Packed, fixed: Packed) -> tuple[Packed, float]:
    """The entries, moved; and from 0 to 1, how much they depend on dithering for their colors."""
    settings, every = colors.settings, np.concatenate([fixed, entries])
    by_k, opaque = math.log(NO_K / len(every), NO_K / FULL_K), every >= OPAQUE
    if not settings.perceptual or settings.dither_strength == 0 or opaque.sum() < 2:
        return entries, 0.0
    if colors.histogram.counts.sum() < PIXELS_PER_ENTRY * len(every):
        return entries, 0.0
    if colors.histogram.animated and len(every) > FULL_K:  # they would flicker more than they gain
        return entries, 0.0
    errors = colors.errors(colors.usable(every))
    error = normalized_error(float(np.average(errors, weights=colors.histogram.weights)), settings.space)
    dithered = colors.opaque & ~among(colors.colors, colors.solids)
    if error < LEAST_ERROR or not dithered.any():
        return entries, 0.0
    share, mixed = min(max(by_k, 0), 1) * min(error / FULL_ERROR, 1), every[opaque]
    # The entries of flat areas stay as they are, and so do accents, whose few pixels would have no say.
    centers = colors.to_points(mixed)
    free = (np.flatnonzero(opaque) >= len(fixed)) & (nearest_gaps(centers) < accent_error(colors, errors))
    if len(colors.solids):
        free[nearest(colors.to_points(colors.solids), centers)[0]] = False
    if free.any():
        every[opaque] = _moved(colors, dithered, mixed, free, share)
    return every[len(fixed) :], share


def _moved(colors: ColorPoints, dithered: Mask, mixed: Packed, free: Mask, share: float) -> Packed:
    """The opaque entries, after the `free` ones have moved for the sake of the `dithered` bins."""

    def by_share(ends: Any) -> Any:
        return np.add(ends[0], share * np.subtract(ends[1], ends[0]))

    n_rounds, n_steps, n_cells = (round(by_share(ends)) for ends in (ROUNDS, STEPS, CELLS))
    points, weights = _cells(colors, dithered, n_cells)
    strengths = np.minimum(by_share(STRENGTHS), colors.settings.dither_strength or 1).astype(np.float32)
    for _ in range(n_rounds):
        centers = colors.space.points(mixed)
        overlaps, sums = np.zeros((len(mixed), len(mixed)), np.float32), np.zeros((len(mixed), 4), np.float32)
        mixing.tally_mixes(points, weights, centers, strengths, n_steps, overlaps, sums)
        served, moves = sums[:, 3], np.zeros((3, len(mixed)), np.float32)
        for axis, noise in enumerate(by_share(NOISE)):
            place = np.ascontiguousarray(centers[:, axis])
            pulls = (1 + noise) * sums[:, axis] - np.einsum("ij,j->i", overlaps, place) - noise * served * place
            diagonal = np.where(free & (served > 0), overlaps.diagonal() + noise * served, np.inf)
            mixing.relax(overlaps, diagonal.astype(np.float32), pulls.astype(np.float32), SWEEPS, moves[axis])
        mixed = np.where(free, colors.to_colors(centers[:, :3] + OVERSHOOT * moves.T.astype(np.float64)), mixed)
    return mixed


def _cells(colors: ColorPoints, chosen: Mask, limit: int) -> tuple[Float32s, Float32s]:
    """The chosen bins, gathered into (n, 4) points as finely as the limit allows; and their shares of the weight."""
    levels, counts = colors.colors[chosen], colors.histogram.weights[chosen]
    points, lost_bits = colors.space.points(levels), colors.histogram.level // 3
    while len(counts) > limit:
        lost_bits += 1
        coarse: Packed = levels & np.uint32(0x010101 * (256 - (1 << lost_bits)))
        levels, cells = np.unique(coarse, return_inverse=True)
        sums = np.column_stack([np.bincount(cells, counts * axis) for axis in points.T])
        counts = np.asarray(np.bincount(cells, counts), np.float64)
        points = (sums / counts[:, None]).astype(np.float32)
    return points, (counts / counts.sum()).astype(np.float32)
