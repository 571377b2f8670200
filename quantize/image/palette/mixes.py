"""Moving a small palette's entries to where their dithered mixes serve best.

Mixes stay inside the hull of the entries, so with k-means centers the most vivid colors turn drab. Each round dithers
an area of each color, notes which entries make up its mix, and then solves for the entries by least squares.

On a gray, though, single pixels of a vivid entry show as confetti. So there the noise in chroma counts too, which keeps
the entries that grays use near gray.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from quantize.arrays import Float32s, Floats, Mask
from quantize.cluster.assign.labeling import nearest
from quantize.image.color import nearest_gaps, normalized_error
from quantize.image.frames import OPAQUE, Packed, among
from quantize.image.palette.points import ColorPoints
from quantize.image.palette.refine import accent_threshold
from quantize.kernels.image import mixing as kernel

# A palette's `mixing`, from 0 to 1, says how much it depends on dithering.
FULL_MIXING_K = 16  # it is 1 up to this many entries
NO_MIXING_K = 128  # and 0 from this many
FULL_MIXING_ERROR = 1.0  # it falls in proportion where the palette's mean squared error is under this

LEAST_ERROR = 0.05  # with less, nothing moves
PIXELS_PER_ENTRY = 320  # a picture with fewer has no room for mixes
SWEEPS = 12  # of the solver, in each round
OVERSHOOT = 1.35  # the dithering gives way to each move, so a longer one saves rounds

# Chroma is in the working space here, in which a vivid color has about 20.
MAX_GRAY_CHROMA = 2.1
GRAY_NOISE_WEIGHTS = np.array([0, 0.2, 0.2])  # are added to a gray's usual ones
GRAY_DISCOUNT = 0.3  # off a gray's weight; with its noise counting too, it would pull harder than other colors
CONFETTI_CHROMA = 3.5  # where the entries that grays use have a higher RMS chroma, that noise counts in proportion
MAX_CONFETTI_FACTOR = 8  # by then such entries are gray
GRAY_FADE = 3  # the care for grays is `mixing` to this power, since a larger palette has grays of its own

N_AXES = 3  # only opaque colors are mixed
WEIGHT_COLUMN = 3  # of the kernel's sums, after the axes


class Schedule(NamedTuple):
    """How the entries are moved. Arrays have a value for each axis, lightness first."""

    n_rounds: int
    n_steps: int  # of dithering, whose picks make up one color's mix
    max_cells: int  # colors are gathered into cells, and each cell is dithered as one color
    strengths: Floats  # how much of its error a step of dithering passes on
    # How much a single pixel's error counts, beside that of the mix. Noise shows in lightness, and hardly in chroma.
    noise_weights: Floats
    gray_care: float  # from 0 to 1: how far the constants for grays apply


# The schedules for a `mixing` of 0 and of 1. Any other lies between them.
LEAST_MIXING = Schedule(
    n_rounds=3,
    n_steps=6,
    max_cells=12_000,
    strengths=np.array([0.7, 0.8, 0.8]),
    noise_weights=np.array([0.13, 0.02, 0.02]),
    gray_care=0,
)
MOST_MIXING = Schedule(
    n_rounds=7,
    n_steps=16,
    max_cells=2500,
    strengths=np.array([0.72, 1.0, 1.0]),
    noise_weights=np.array([0.32, 0.02, 0.02]),
    gray_care=1,
)


class Cells(NamedTuple):
    """Colors that are each dithered as one area."""

    points: Float32s  # (n, 4)
    weights: Float32s  # (n,)


class Equations(NamedTuple):
    """The normal equations for the least error of the mixes plus the weighted error of their single pixels.

    For each axis they are `(overlaps + diag(noise[axis])) @ positions = right_sides[axis]`.
    """

    overlaps: Float32s  # (k, k), as `kernel.tally_mixes` gives them
    noise: Floats  # (3, k)
    right_sides: Floats  # (3, k)

    def plus(self, other: Equations) -> Equations:
        return Equations(self.overlaps + other.overlaps, self.noise + other.noise, self.right_sides + other.right_sides)


class Mixes(NamedTuple):
    """What dithering made of some cells; see `kernel.tally_mixes`."""

    overlaps: Float32s  # (k, k)
    sums: Float32s  # (k, 4)

    def equations(self, noise_weights: Floats) -> Equations:
        """Return their equations, given how much a single pixel's error counts on each of the three axes."""
        by_axis = noise_weights[:, None]
        noise = by_axis * self.sums[:, WEIGHT_COLUMN]
        return Equations(self.overlaps, noise, right_sides=(1 + by_axis) * self.sums[:, :N_AXES].T)

    def mean_squared_chroma(self, centers: Float32s) -> float:
        """Return that of their pixels, given the (k, 4) points of the entries. It is 0 if they have none."""
        weights = self.sums[:, WEIGHT_COLUMN]
        if not weights.any():
            return 0.0
        return float(np.average(_chromas(centers) ** 2, weights=weights))


def fit_to_mixes(colors: ColorPoints, entries: Packed, fixed: Packed) -> tuple[Packed, float]:
    """Return the entries as they are moved beside the `fixed` ones, and the palette's `mixing`."""
    palette = np.concatenate([fixed, entries])
    if not _may_mix(colors, palette):
        return entries, 0.0
    errors = colors.errors(colors.usable(palette))
    mean_error = normalized_error(float(np.average(errors, weights=colors.histogram.weights)), colors.space)
    is_dithered = colors.is_opaque & ~among(colors.colors, colors.flat_colors)
    if mean_error < LEAST_ERROR or not is_dithered.any():
        return entries, 0.0
    mixing = _mixing(len(palette), mean_error)

    # The entries of flat areas stay as they are, and so do accents, whose few pixels would have no say.
    opaque = np.flatnonzero(palette >= OPAQUE)
    centers = colors.to_points(palette[opaque])
    is_accent = nearest_gaps(centers) >= accent_threshold(colors, errors)
    is_free = (opaque >= len(fixed)) & ~is_accent
    if len(colors.flat_colors):
        flat_entries, _ = nearest(colors.to_points(colors.flat_colors), centers)
        is_free[flat_entries] = False
    if is_free.any():
        palette[opaque] = _moved(colors, is_dithered, palette[opaque], is_free, _schedule_for(mixing))
    return palette[len(fixed) :], mixing


def _may_mix(colors: ColorPoints, palette: Packed) -> bool:
    """Return whether the picture will be dithered, and could gain by a palette that is fitted for that."""
    settings = colors.settings
    histogram = colors.histogram
    if not settings.perceptual or settings.dither_strength == 0 or colors.is_pixel_art:
        return False
    if np.count_nonzero(palette >= OPAQUE) < 2 or histogram.counts.sum() < PIXELS_PER_ENTRY * len(palette):
        return False
    flickers = histogram.animated and len(palette) > FULL_MIXING_K  # by more than it gains
    return not flickers


def _mixing(k: int, mean_error: float) -> float:
    """Return how much a palette of k entries, with this mean squared error, should depend on dithering."""
    by_k = math.log(NO_MIXING_K / k, NO_MIXING_K / FULL_MIXING_K)
    by_error = mean_error / FULL_MIXING_ERROR
    return min(max(by_k, 0), 1) * min(by_error, 1)


def _schedule_for(mixing: float) -> Schedule:
    def between(least: Any, most: Any) -> Any:
        return least + mixing * (most - least)

    return Schedule(
        n_rounds=round(between(LEAST_MIXING.n_rounds, MOST_MIXING.n_rounds)),
        n_steps=round(between(LEAST_MIXING.n_steps, MOST_MIXING.n_steps)),
        max_cells=round(between(LEAST_MIXING.max_cells, MOST_MIXING.max_cells)),
        strengths=between(LEAST_MIXING.strengths, MOST_MIXING.strengths),
        noise_weights=between(LEAST_MIXING.noise_weights, MOST_MIXING.noise_weights),
        gray_care=mixing**GRAY_FADE,
    )


def _moved(colors: ColorPoints, is_dithered: Mask, entries: Packed, is_free: Mask, schedule: Schedule) -> Packed:
    """Return the opaque entries, after the free ones have moved for the sake of the dithered bins."""
    points, weights = _gather_cells(colors, is_dithered, schedule.max_cells)
    is_gray = _chromas(points) < MAX_GRAY_CHROMA
    colored = Cells(points[~is_gray], weights[~is_gray])
    grays = Cells(points[is_gray], weights[is_gray] * np.float32(1 - GRAY_DISCOUNT * schedule.gray_care))
    strengths = np.minimum(schedule.strengths, colors.settings.dither_strength or 1).astype(np.float32)
    confetti_factor = 1.0  # it only rises, or the confetti would come back as soon as it had gone
    for _ in range(schedule.n_rounds):
        centers = colors.space.points(entries)
        colored_mixes = _dither(colored, centers, strengths, schedule.n_steps)
        gray_mixes = _dither(grays, centers, strengths, schedule.n_steps)

        confetti = gray_mixes.mean_squared_chroma(centers) / CONFETTI_CHROMA**2
        confetti_factor = max(confetti_factor, min(confetti, MAX_CONFETTI_FACTOR))
        gray_noise_weights = schedule.noise_weights + schedule.gray_care * confetti_factor * GRAY_NOISE_WEIGHTS
        equations = colored_mixes.equations(schedule.noise_weights).plus(gray_mixes.equations(gray_noise_weights))

        moves = _solve_moves(centers, is_free, equations)
        moved = colors.to_colors(centers[:, :N_AXES] + OVERSHOOT * moves)
        entries = np.where(is_free, moved, entries)
    return entries


def _chromas(points: Float32s) -> Float32s:
    """Return how far each of (n, 4) points is from gray."""
    return np.asarray(np.hypot(points[:, 1], points[:, 2]))


def _dither(cells: Cells, centers: Float32s, strengths: Float32s, n_steps: int) -> Mixes:
    """Dither an area of each cell with entries at these (k, 4) centers."""
    k = len(centers)
    mixes = Mixes(overlaps=np.zeros((k, k), np.float32), sums=np.zeros((k, N_AXES + 1), np.float32))
    if len(cells.points):
        kernel.tally_mixes(
            cells.points,
            cells.weights,
            entries=centers,
            strengths=strengths,
            n_steps=n_steps,
            overlaps=mixes.overlaps,
            sums=mixes.sums,
        )
    return mixes


def _solve_moves(centers: Float32s, is_free: Mask, equations: Equations) -> Floats:
    """Return the (k, 3) moves that bring the free ones of (k, 4) centers to the solution of the equations."""
    overlaps = equations.overlaps
    may_move = is_free & (overlaps.diagonal() > 0)
    moves = np.zeros((N_AXES, len(centers)), np.float32)
    for axis, noise in enumerate(equations.noise):
        positions = np.ascontiguousarray(centers[:, axis])
        residuals = equations.right_sides[axis] - np.einsum("ij,j->i", overlaps, positions) - noise * positions
        diagonal = np.where(may_move, overlaps.diagonal() + noise, np.inf)  # infinity holds an entry still
        kernel.relax(overlaps, diagonal.astype(np.float32), residuals.astype(np.float32), SWEEPS, moves[axis])
    return moves.T.astype(np.float64)


def _gather_cells(colors: ColorPoints, is_chosen: Mask, max_cells: int) -> tuple[Float32s, Float32s]:
    """Gather the chosen bins into cells, as finely as `max_cells` allows.

    Returns the cells' (n, 4) mean points, and their shares of the weight.
    """
    keys = colors.colors[is_chosen]
    weights = colors.histogram.weights[is_chosen]
    points = colors.space.points(keys)
    lost_bits = colors.histogram.level // 3  # by each of red, green and blue
    while len(weights) > max_cells:
        lost_bits += 1
        channel_mask = 256 - (1 << lost_bits)
        coarse_keys: Packed = keys & np.uint32(0x010101 * channel_mask)  # in red, green and blue
        keys, cells = np.unique(coarse_keys, return_inverse=True)
        sums = np.column_stack([np.bincount(cells, weights * axis) for axis in points.T])
        weights = np.asarray(np.bincount(cells, weights), np.float64)
        points = (sums / weights[:, None]).astype(np.float32)
    return points, (weights / weights.sum()).astype(np.float32)
