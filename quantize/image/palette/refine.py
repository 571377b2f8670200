"""The steps from cluster centers to good palette entries.

Centers are (n, axes) points, and entries are (n,) colors. Throughout, `fixed` are the entries that are already
decided: the locked ones, the transparent one, and those of thin lines. A `locked` center, as in the engine, is
any that a run of Lloyd must not move.
"""

import math

import numpy as np

from quantize.arrays import Floats
from quantize.cluster.assign import assigners
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.lloyd import LloydParams, LloydResult, lloyd
from quantize.cluster.points import Points
from quantize.image.frames import OPAQUE, Packed, among
from quantize.image.palette.points import ColorPoints, new_colors, on_grid
lazy from quantize.cluster.merging import merge_cheapest

# An accent is a small group of pixels whose color is far from every center, by both of these measures.
ACCENT_DISTANCE = 0.16  # as a share of the distance from black to white
ACCENT_RMS_ERRORS = 7  # as a multiple of the picture's RMS error
ACCENT_MIN_PIXELS = 4  # fewer are noise
ENTRIES_PER_ACCENT = 8  # more accents would take too much from the rest of the picture

# Opaque pixels may use only opaque entries. So a center becomes opaque if this much of its weight is of such pixels.
OPAQUE_SHARE = 0.15
FLAT_SHARE = 1 / 4  # an entry becomes a flat color if that color's areas are this much of its pixels
PIXEL_ART_FLAT_SHARE = 1 / 2  # where every common color counts as flat, so many would qualify that the error would grow
GRID_ROUNDS = 2  # of settling and rounding, under `bits`; a third seldom gains
SETTLING = LloydParams(tol=1e-3, max_iter=4)  # enough for centers to make way for one that was moved

COLOR_AXES = slice(0, 3)
ALPHA_AXIS = 3
TINY_WEIGHT = 1e-300  # to divide by, for a center that has no points


def accent_threshold(colors: ColorPoints, errors: Floats) -> float:
    """Return the squared distance from all entries that makes a color an accent, given each bin's squared error."""
    rms_error = math.sqrt(np.average(errors, weights=colors.histogram.counts))
    return max(ACCENT_DISTANCE * colors.space.span, ACCENT_RMS_ERRORS * rms_error) ** 2


def add_accents(colors: ColorPoints, points: Points, clustering: LloydResult, n_locked: int) -> Floats:
    """Return the centers that are not locked, with some of them given to accents.

    Room is made by merging the centers that cost least to merge, and the rest then settle around the accents,
    on the weighted `points`.
    """
    centers = clustering.centers
    max_accents = (len(centers) - n_locked + 1) // ENTRIES_PER_ACCENT
    accents = _find_accents(colors, centers, max_accents)
    if not accents:
        return centers[n_locked:]
    merged = merge_cheapest(centers, clustering.tally.weights, count=len(accents), n_locked=n_locked)
    locked = np.concatenate([merged[:n_locked], accents])
    settled = _settle(points, locked=locked, free=merged[n_locked:])
    return np.concatenate([accents, settled])


def _find_accents(colors: ColorPoints, centers: Floats, max_accents: int) -> list[Floats]:
    """Return the points of the accents, those with the most error first."""
    rows = colors.rows
    counts = colors.histogram.counts
    _, errors = nearest(rows, centers)
    threshold = accent_threshold(colors, errors)
    group_threshold = threshold / 4  # for half that distance

    far_bins = np.flatnonzero(errors > threshold)
    accents: list[Floats] = []
    while len(far_bins) and len(accents) < max_accents:
        summed_errors = errors[far_bins] * counts[far_bins]
        worst = far_bins[summed_errors.argmax()]
        in_group = _squared_distances(rows[far_bins], rows[worst]) < group_threshold
        group = far_bins[in_group]
        if counts[group].sum() < ACCENT_MIN_PIXELS:
            far_bins = far_bins[~in_group]
            continue
        accent = np.average(rows[group], axis=0, weights=counts[group])
        accents.append(accent)
        far_bins = far_bins[_squared_distances(rows[far_bins], accent) > threshold]
    return accents


def make_opaque(colors: ColorPoints, points: Points, free: Floats, fixed: Packed, *, settles: bool) -> Floats:
    """Return the (n, 4) `free` centers, with those that serve opaque pixels made opaque.

    With `settles`, a few passes of Lloyd then fit the opaque centers to the opaque ones among the weighted `points`.
    """
    full_alpha = colors.to_points(np.array([OPAQUE]))[0, ALPHA_AXIS]
    is_opaque = points.rows[:, ALPHA_AXIS] == full_alpha
    if not is_opaque.any() or not len(free):
        return free

    centers = np.concatenate([colors.to_points(fixed), free])
    labels, _ = nearest(points.rows, centers)
    weights = np.bincount(labels, points.weights, len(centers))
    opaque_weights = np.bincount(labels[is_opaque], points.weights[is_opaque], len(centers))
    opaque_shares = (opaque_weights / weights.clip(TINY_WEIGHT))[len(fixed) :]
    is_chosen = opaque_shares > OPAQUE_SHARE
    fixed_opaque = fixed[fixed >= OPAQUE]
    if not is_chosen.any() and not len(fixed_opaque):  # the opaque pixels need at least one entry
        is_chosen[opaque_shares.argmax()] = True

    chosen = free[is_chosen]
    chosen[:, COLOR_AXES] *= full_alpha / chosen[:, ALPHA_AXIS, None]  # they are premultiplied by alpha
    chosen[:, ALPHA_AXIS] = full_alpha
    if settles and len(chosen):
        chosen = _settle(points[is_opaque], locked=colors.to_points(fixed_opaque), free=chosen)
    return np.concatenate([free[~is_chosen], chosen])


def snap_to_flat_colors(colors: ColorPoints, entries: Packed, fixed: Packed) -> Packed:
    """Return the entries, with each one that largely serves one flat color changed to exactly that color."""
    flat_colors = colors.flat_colors
    if not len(flat_colors) or not len(entries):
        return entries
    fixed = colors.usable(fixed)
    palette = np.concatenate([fixed, entries])
    centers = colors.to_points(palette)
    labels, _ = nearest(colors.rows, centers)
    entry_sizes = np.bincount(labels, colors.histogram.counts, len(centers))

    owners, _ = nearest(colors.to_points(flat_colors), centers)  # the entry of each flat color
    least_share = PIXEL_ART_FLAT_SHARE if colors.is_pixel_art else FLAT_SHARE
    is_large = colors.flat_sizes >= least_share * entry_sizes[owners]
    same_opacity = (flat_colors >= OPAQUE) == (palette[owners] >= OPAQUE)
    qualifies = is_large & same_opacity
    # The flat colors come largest first, so an entry that has several takes the largest.
    snapped, firsts = np.unique(owners[qualifies], return_index=True)
    palette[snapped] = flat_colors[qualifies][firsts]
    return palette[len(fixed) :]


def round_and_fill(colors: ColorPoints, entries: Packed, fixed: Packed, n_entries: int) -> Packed:
    """Return the entries on the grid of `bits`, without duplicates, and made up to `n_entries` if possible.

    Each entry that is added is the color of the bin that gains the most by it.
    """
    bits = colors.settings.bits
    entries = new_colors(on_grid(entries, bits), fixed)
    if len(entries) >= n_entries:
        return entries

    palette = np.append(fixed, entries)
    weights = colors.histogram.weights
    errors = colors.errors(palette)
    candidates = on_grid(colors.colors, bits)  # one for each bin
    candidate_points = colors.to_points(candidates)
    rounding_errors = _squared_distances(colors.rows, candidate_points)
    is_unused = ~among(candidates, palette)
    while len(entries) < n_entries and is_unused.any():
        gains = (errors - rounding_errors) * weights
        best = np.where(is_unused, gains, -np.inf).argmax()
        entries = np.append(entries, candidates[best])
        is_unused &= candidates != candidates[best]
        offsets = colors.rows - candidate_points[best]
        errors = np.minimum(errors, np.einsum("ij,ij->i", offsets, offsets))
    return entries


def settle_on_grid(colors: ColorPoints, points: Points, entries: Packed, fixed: Packed, n_entries: int) -> Packed:
    """Return the entries after settling and rounding them again, if that lowers the error.

    It is worth trying because rounding to few bits moves entries far.
    """

    def error_with(free: Packed) -> float:
        return colors.mean_error(np.append(fixed, free))

    locked = colors.to_points(colors.usable(fixed))
    for _ in range(GRID_ROUNDS):
        centers = _settle(points, locked=locked, free=colors.to_points(entries))
        snapped = snap_to_flat_colors(colors, colors.to_colors(centers), fixed)
        rounded = round_and_fill(colors, snapped, fixed, n_entries)
        entries = min(entries, rounded, key=error_with)
    return entries


def _settle(points: Points, *, locked: Floats, free: Floats) -> Floats:
    """Return the `free` centers after a few passes of Lloyd beside the `locked` ones."""
    centers = np.concatenate([locked, free])
    params = SETTLING._replace(n_locked=len(locked))
    assigner = assigners.choose(points, len(centers), params.max_iter)
    return lloyd(assigner, centers, params).centers[len(locked) :]


def _squared_distances(points: Floats, others: Floats) -> Floats:
    """Return the squared distance from each of (n, axes) points to one other point, or to its own one of n others."""
    return np.asarray(np.square(points - others).sum(axis=1))
