"""Moves the centers of one frame's palette to the colors of a later frame.

Points and centers are (n, 4) and (k, 4) opaque colors in the working space, and k is from 2 to MAX_ENTRIES. The first
`n_locked` centers never move.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F32, F32x2, InF32, InF32x2, Size
from cython.cimports.quantize.kernels.image.entries import (
    LANES,
    MAX_ENTRIES,
    MAX_INT,
    Color,
    FloatBits,
    SortedEntries,
    color_at_rank,
    colors_of,
    first_window,
    minus,
    plus,
    scaled,
    select_int,
    squared_norm,
)
from cython.cimports.quantize.kernels.image.palette import nearest_entry, sort_by_lightness

SPLIT_SHARE = cython.declare(cython.float, 0.33)  # of a cluster's error, which a second center would take away

# The points that are nearest to one center.
Cluster = cython.struct(
    offset=Color,  # the weighted sum of their offsets from it
    weight=cython.float,
    error=cython.float,  # weighted and squared, as the next is
    worst_error=cython.float,
    worst=cython.int,  # the point that has that error
)


def step(points: InF32x2, weights: InF32, centers: F32x2, n_locked: Size, errors: F32, *, swaps: cython.bint) -> float:
    """Move each center to the mean of its points. Return the share of the error that this and the swaps should save.

    `errors` gets each point's squared distance to its nearest center, from before the move. With `swaps`, pairs of
    centers then merge to free one for a cluster with much error, for as long as that gains.
    """
    clusters = cython.declare(Cluster[MAX_ENTRIES])
    ranked = cython.declare(SortedEntries)
    colors: cython.pointer[Color] = cython.cast(cython.pointer[Color], cython.address(points[0, 0]))
    means: cython.pointer[Color] = colors_of(centers)
    k: Size = centers.shape[0]
    error: cython.double = 0
    saving: cython.double = 0
    at: Size
    with cython.nogil:
        memset(clusters, 0, cython.sizeof(clusters))
        sort_by_lightness(cython.address(ranked), means, 0, k)
        for at in range(points.shape[0]):
            nearest: cython.int = nearest_entry(cython.address(ranked), colors[at])
            offset: Color = minus(colors[at], means[nearest])
            errors[at] = squared_norm(offset)
            _add_point(cython.address(clusters[nearest]), at, offset, weights[at])

        for at in range(k):
            error += clusters[at].error
            if at >= n_locked and clusters[at].weight > 0:
                shift: Color = scaled(clusters[at].offset, 1 / clusters[at].weight)
                means[at] = plus(means[at], shift)
                clusters[at].error -= clusters[at].weight * squared_norm(shift)
                saving += clusters[at].weight * squared_norm(shift)
        if swaps:
            saving += _swap(clusters, means, k, n_locked, colors)
    return saving / error if error > 0 else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_point(cluster: cython.pointer[Cluster], point: cython.int, offset: Color, weight: cython.float) -> cython.void:
    error: cython.float = weight * squared_norm(offset)
    cluster.offset = plus(cluster.offset, scaled(offset, weight))
    cluster.weight += weight
    cluster.error += error
    if error > cluster.worst_error:
        cluster.worst_error = error
        cluster.worst = point


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _swap(
    clusters: cython.pointer[Cluster],
    means: cython.pointer[Color],
    k: Size,
    n_locked: Size,
    points: cython.pointer[Color],
) -> cython.float:
    """Make the swaps that gain, the best first, and return their gain. No cluster takes part in two."""
    partners = cython.declare(cython.int[MAX_ENTRIES])
    costs = cython.declare(cython.float[MAX_ENTRIES])  # of merging each cluster into its partner
    gains = cython.declare(cython.float[MAX_ENTRIES])  # of splitting it
    at: Size
    for at in range(k):
        gains[at] = max(SPLIT_SHARE * clusters[at].error, clusters[at].worst_error)
        costs[at] = INFINITY
        partners[at] = at
    ranked = cython.declare(SortedEntries)
    sort_by_lightness(cython.address(ranked), means, 0, k)
    for at in range(n_locked, k):
        partners[at] = _neighbor(cython.address(ranked), means[at], at)
        distance: cython.float = squared_norm(minus(means[at], means[partners[at]]))
        costs[at] = distance * clusters[at].weight * _pull(clusters, at, partners[at], n_locked)

    total: cython.float = 0
    while True:
        merged: Size = _extreme(costs, k, 1)
        partner: Size = partners[merged]
        gains[merged] = 0
        gains[partner] = 0
        split: Size = _extreme(gains, k, -1)
        if gains[split] <= costs[merged]:
            return total

        total += gains[split] - costs[merged]
        gap: Color = minus(means[merged], means[partner])
        means[partner] = plus(means[partner], scaled(gap, 1 - _pull(clusters, merged, partner, n_locked)))
        means[merged] = points[clusters[split].worst]
        gains[split] = 0
        costs[split] = INFINITY
        costs[merged] = INFINITY
        if clusters[merged].weight > 0:
            costs[partner] = INFINITY
        for at in range(k):
            if partners[at] == merged and clusters[at].weight > 0:  # one with no points needs no partner
                costs[at] = INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extreme(values: cython.p_float, count: Size, sign: cython.int) -> Size:
    """Return the place of about the least of some values from 0 up or, if `sign` is -1, of about the largest."""
    value = cython.declare(FloatBits)
    least: cython.int = MAX_INT
    at: cython.int
    for at in range(count):
        value.number = values[at]
        least = min(least, (sign * value.bits & -MAX_ENTRIES) | at)
    return least & (MAX_ENTRIES - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _neighbor(ranked: cython.pointer[SortedEntries], color: Color, entry: cython.int) -> cython.int:
    """Return the nearest other entry to one of this color, among the LANES of like lightness."""
    first: Size = first_window(ranked, color.light).low
    distance = cython.declare(FloatBits)
    least: cython.int = MAX_INT
    lane: cython.int
    for lane in range(LANES):
        distance.number = squared_norm(minus(color_at_rank(ranked, first + lane), color))
        key: cython.int = (distance.bits & -LANES) | lane  # as in `nearest_entry`
        least = min(least, select_int(ranked.entries[first + lane] == entry, MAX_INT, key))
    return ranked.entries[first + least % LANES]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pull(clusters: cython.pointer[Cluster], merged: Size, partner: Size, n_locked: Size) -> cython.float:
    """Return how far the center of a merged pair lies towards the partner's, from 0 to 1."""
    if partner < n_locked or clusters[merged].weight == 0:
        return 1
    return clusters[partner].weight / (clusters[partner].weight + clusters[merged].weight)
