"""Merges palette entries whose difference is not worth its bits.

A free entry is one that the user did not supply, so it may move or go. It may merge into an entry that is not free, or
into one whose pixels weigh at least as much as its own. That adds weighted squared error, and it saves bits: the
entry's own in the file, and those that tell the two apart wherever a pixel is coded as a literal, that is, not copied
from earlier pixels. Two prices turn those bits into squared error, and a merge must save more than it adds.
"""

from typing import Any

import cython
from cython.cimports.libc.math import log2
from cython.cimports.quantize.kernels.arrays import U8, F64x2, InU8, Size
from cython.cimports.quantize.kernels.image.entries import NO_ENTRY
from cython.cimports.quantize.kernels.image.usage import EntryUsage

# The sweeps accept an error of up to 1/8, 1/4, 1/2 and then all of the saving, so that the best merges go first.
N_SWEEPS = cython.declare(cython.int, 4)

# Pointers into a `Merging` of quantize.image.remap.refit, whose `totals` are `usage` here. The arrays are by entry.
Entries = cython.struct(
    count=Size,
    points=cython.p_double,
    usage=cython.pointer[EntryUsage],
    is_opaque=cython.p_const_uchar,
    is_free=cython.p_const_uchar,
    survives=cython.p_uchar,
    entry_price=cython.double,
    entropy_price=cython.double,
)


def merge(merging: Any) -> None:
    """Make every merge that pays. The `points`, `totals` and `survives` of the `Merging` follow the merges."""
    entries: Entries = _load_entries(merging)
    sweep: cython.int
    entry: Size
    with cython.nogil:
        for sweep in range(N_SWEEPS - 1, -1, -1):
            max_ratio: cython.double = 1.0 / (1 << sweep)
            for entry in range(entries.count):
                if entries.survives[entry] and entries.is_free[entry]:
                    partner: Size = _best_partner(cython.address(entries), entry, max_ratio)
                    if partner != NO_ENTRY:
                        _merge_into(cython.address(entries), entry, partner)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best_partner(entries: cython.pointer[Entries], entry: Size, max_ratio: cython.double) -> Size:
    """Return the entry to merge into with the least ratio of error to saving, or NO_ENTRY if none is low enough."""
    partner: Size = NO_ENTRY
    least_ratio: cython.double = max_ratio
    own_literals: cython.double = entries.usage[entry].n_literals + 1  # 1 more, since 0 has no logarithm
    other: Size
    for other in range(entries.count):
        if not _may_merge_into(entries, entry, other):
            continue
        error: cython.double = _added_error(entries, entry, other)
        other_literals: cython.double = entries.usage[other].n_literals + 1
        all_literals: cython.double = own_literals + other_literals
        # A choice between two takes at most one bit, and that bound spares most of the logarithms.
        if error >= least_ratio * (entries.entry_price + entries.entropy_price * all_literals):
            continue
        own_bits: cython.double = own_literals * log2(all_literals / own_literals)
        other_bits: cython.double = other_literals * log2(all_literals / other_literals)
        saving: cython.double = entries.entry_price + entries.entropy_price * (own_bits + other_bits)
        if error < least_ratio * saving:
            least_ratio = error / saving
            partner = other
    return partner


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _may_merge_into(entries: cython.pointer[Entries], entry: Size, other: Size) -> cython.bint:
    """Return whether another entry is still there, matches in being opaque, and is fixed or weighs no less."""
    if other == entry or not entries.survives[other] or entries.is_opaque[other] != entries.is_opaque[entry]:
        return False
    return not entries.is_free[other] or entries.usage[other].weight >= entries.usage[entry].weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _added_error(entries: cython.pointer[Entries], entry: Size, other: Size) -> cython.double:
    """Return the weighted squared error that merging an entry into another would add."""
    squared_distance: cython.double = 0
    axis: Size
    for axis in range(4):
        difference: cython.double = entries.points[4 * entry + axis] - entries.points[4 * other + axis]
        squared_distance += difference * difference
    return squared_distance * (entries.usage[entry].weight * (1 - _pull(entries, entry, other)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pull(entries: cython.pointer[Entries], entry: Size, other: Size) -> cython.double:
    """Return how far, from 0 to 1, an entry draws the one that it merges into towards itself."""
    weight: cython.double = entries.usage[entry].weight
    if weight == 0 or not entries.is_free[other]:
        return 0
    return weight / (weight + entries.usage[other].weight)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _merge_into(entries: cython.pointer[Entries], entry: Size, partner: Size) -> cython.void:
    """Move the partner towards an entry, and give it the entry's usage."""
    pull: cython.double = _pull(entries, entry, partner)
    given: cython.pointer[EntryUsage] = entries.usage + entry
    total: cython.pointer[EntryUsage] = entries.usage + partner
    axis: Size
    for axis in range(4):
        difference: cython.double = entries.points[4 * entry + axis] - entries.points[4 * partner + axis]
        entries.points[4 * partner + axis] += difference * pull
        total.weighted_sum[axis] += given.weighted_sum[axis]
    total.weight += given.weight
    total.n_literals += given.n_literals
    total.n_pixels += given.n_pixels
    entries.survives[entry] = False


@cython.cfunc
def _load_entries(merging: Any) -> Entries:
    """Return a struct of pointers into a `Merging`, which must outlive it."""
    points: F64x2 = merging.points
    totals: F64x2 = merging.totals
    is_opaque: InU8 = merging.is_opaque
    is_free: InU8 = merging.is_free
    survives: U8 = merging.survives
    return Entries(
        count=points.shape[0],
        points=cython.address(points[0, 0]),
        usage=cython.cast(cython.pointer[EntryUsage], cython.address(totals[0, 0])),
        is_opaque=cython.address(is_opaque[0]),
        is_free=cython.address(is_free[0]),
        survives=cython.address(survives[0]),
        entry_price=merging.entry_price,
        entropy_price=merging.entropy_price,
    )
