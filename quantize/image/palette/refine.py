"""From cluster centers to good palette entries. `fixed` are the locked entries and the transparent one."""

import math

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.lloyd import LloydResult
from quantize.cluster.merging import merge_cheapest
from quantize.cluster.points import Points
from quantize.image.frames import OPAQUE, Packed, among
from quantize.image.palette.points import ColorPoints, new_colors, on_grid, settle

# An accent is a group of pixels that is this far from every center: as a share of black to white, and in RMS errors.
ACCENT_DISTANCE, ACCENT_RMS_ERRORS = 0.16, 7
ACCENT_MIN_PIXELS = 4  # fewer are noise
ENTRIES_PER_ACCENT = 8  # more accents would take too much from the rest of the picture
OPAQUE_SHARE = 0.15  # a center becomes opaque if this much of its weight is of opaque pixels, which can take no other
SOLID_SHARE = 1 / 4  # an entry becomes a flat color if that color's areas are this much of its pixels
GRID_ROUNDS = 2  # of settling and rounding, under `bits`; a third seldom gains


def accent_error(colors: ColorPoints, errors: Floats) -> float:
    """The squared distance from all entries that makes a color an accent, given each bin's squared error."""
    rms = math.sqrt(np.average(errors, weights=colors.histogram.counts))
    return max(ACCENT_DISTANCE * colors.space.span, ACCENT_RMS_ERRORS * rms) ** 2


def add_accents(colors: ColorPoints, result: LloydResult, n_locked: int) -> Floats:
    """The free centers, with some given to small groups of pixels that are far from every center."""
    centers, rows, counts = result.centers, colors.rows, colors.histogram.counts
    errors = nearest(rows, centers)[1]
    threshold = accent_error(colors, errors)
    far = np.flatnonzero(errors > threshold)
    accents: list[Floats] = []
    while len(far) and len(accents) < (len(centers) - n_locked + 1) // ENTRIES_PER_ACCENT:
        worst = far[(errors * counts)[far].argmax()]
        group = far[((rows[far] - rows[worst]) ** 2).sum(axis=1) < threshold / 4]  # within half that distance
        if counts[group].sum() < ACCENT_MIN_PIXELS:
            far = np.setdiff1d(far, group, assume_unique=True)
            continue
        accents.append(np.average(rows[group], axis=0, weights=counts[group]))
        far = far[((rows[far] - accents[-1]) ** 2).sum(axis=1) > threshold]
    if not accents:
        return centers[n_locked:]
    rest = merge_cheapest(centers, result.tally.weights, len(accents), n_locked)
    held = np.concatenate([rest[:n_locked], accents])
    return np.concatenate([accents, settle(colors.weighted(), held, rest[n_locked:])])


def make_opaque(colors: ColorPoints, points: Points, fixed: Packed, free: Floats, polish: bool) -> Floats:
    """The (n, 4) free centers, with those that serve opaque pixels made opaque and, if `polish`, settled on them."""
    full = colors.to_points(np.array([OPAQUE]))[0, 3]
    opaque = points.rows[:, 3] == full
    if not opaque.any() or not len(free):
        return free
    labels = nearest(points.rows, np.concatenate([colors.to_points(fixed), free]))[0]
    shares = np.bincount(labels, points.weights * opaque, len(fixed) + len(free))
    shares = (shares / np.bincount(labels, points.weights, len(shares)).clip(1e-300))[len(fixed) :]
    chosen = shares > OPAQUE_SHARE
    if not chosen.any() and not (fixed >= OPAQUE).any():
        chosen[shares.argmax()] = True
    opaques, others = free[chosen], free[~chosen]
    opaques[:, :3] *= full / opaques[:, 3:]
    opaques[:, 3] = full
    if polish and len(opaques):
        opaques = settle(points[opaque], colors.to_points(fixed[fixed >= OPAQUE]), opaques)
    return np.concatenate([others, opaques])


def snap_to_solids(colors: ColorPoints, entries: Packed, fixed: Packed) -> Packed:
    """The entries, where one that mostly serves one flat color has become exactly that color."""
    solids = colors.solids
    if not len(solids) or not len(entries):
        return entries
    fixed = colors.usable(fixed)
    every = np.concatenate([fixed, entries])
    centers = colors.to_points(every)
    served = np.bincount(nearest(colors.rows, centers)[0], colors.histogram.counts, len(centers))
    owners = nearest(colors.to_points(solids), centers)[0]
    dominant = (colors.solid_areas >= SOLID_SHARE * served[owners]) & ((solids >= OPAQUE) == (every[owners] >= OPAQUE))
    owners, largest = np.unique(owners[dominant], return_index=True)
    every[owners] = solids[dominant][largest]
    return every[len(fixed) :]


def fill(colors: ColorPoints, entries: Packed, fixed: Packed, count: int) -> Packed:
    """The entries on the grid of `bits` and distinct, made up to `count` with the colors that gain the most."""
    bits = colors.settings.bits
    entries = new_colors(on_grid(entries, bits), fixed)
    if len(entries) < count:
        every, choices, weights = np.append(fixed, entries), on_grid(colors.colors, bits), colors.histogram.weights
        errors, choice_points = colors.errors(every), colors.to_points(choices)
        rounding_errors = ((colors.rows - choice_points) ** 2).sum(axis=1)
        untaken = ~among(choices, every)
        while len(entries) < count and untaken.any():
            pick = np.where(untaken, (errors - rounding_errors) * weights, -np.inf).argmax()
            entries, untaken = np.append(entries, choices[pick]), untaken & (choices != choices[pick])
            steps = colors.rows - choice_points[pick]
            errors = np.minimum(errors, np.einsum("ij,ij->i", steps, steps))
    return entries


def settle_on_grid(colors: ColorPoints, points: Points, entries: Packed, fixed: Packed, count: int) -> Packed:
    """The entries after settling and rounding again, if that lowers the error. Rounding to few bits moves them far."""
    locked = colors.to_points(colors.usable(fixed))
    for _ in range(GRID_ROUNDS):
        moved = colors.to_colors(settle(points, locked, colors.to_points(entries)))
        rounded = fill(colors, snap_to_solids(colors, moved, fixed), fixed, count)
        entries = min(entries, rounded, key=lambda some: colors.mean_error(np.append(fixed, some)))
    return entries
