"""Merging palette entries whose difference is not worth its bits."""

import cython
from cython.cimports.libc.math import log2
from cython.cimports.quantize.kernels.arrays import U8, F64x2, InU8, Size
from cython.cimports.quantize.kernels.image.entries import LITERALS, WEIGHT

N_SWEEPS = cython.declare(cython.int, 4)  # each allows twice the ratio of error to bits, so that the best go first


def merge(
    points: F64x2,
    sums: F64x2,
    opaque: InU8,
    free: InU8,
    entry_price: cython.double,
    entropy_price: cython.double,
    alive: U8,
) -> None:
    """Merge each free entry into a heavier or a fixed one, where that adds less weighted squared error than it saves.

    It saves `entry_price`, and `entropy_price` for each bit of the choice between the two. `points` is (entries, 4),
    and `sums` has the columns of a `Usage`; both follow the merges, and `alive` is cleared for each entry that goes.
    """
    count: Size = points.shape[0]
    sweep: cython.int
    one: Size
    other: Size
    at: Size
    with cython.nogil:
        for sweep in range(N_SWEEPS - 1, -1, -1):
            for one in range(count):
                least: cython.double = 1.0 / (1 << sweep)
                partner: Size = -1
                weight: cython.double = sums[one, WEIGHT]
                own: cython.double = sums[one, LITERALS] + 1
                for other in range(count if alive[one] and free[one] else 0):
                    if other == one or not alive[other] or opaque[other] != opaque[one]:
                        continue
                    if free[other] and sums[other, WEIGHT] < weight:
                        continue
                    error: cython.double = 0
                    for at in range(4):
                        error += (points[one, at] - points[other, at]) * (points[one, at] - points[other, at])
                    error *= weight * (1 - _pull(weight, sums[other, WEIGHT], free[other]))
                    theirs: cython.double = sums[other, LITERALS] + 1
                    both: cython.double = own + theirs
                    if error < least * (entry_price + entropy_price * both):  # a choice is one bit at most
                        saving: cython.double = entry_price + entropy_price * (
                            own * log2(both / own) + theirs * log2(both / theirs)
                        )
                        if error < least * saving:
                            least, partner = error / saving, other
                if partner >= 0:
                    pull: cython.double = _pull(weight, sums[partner, WEIGHT], free[partner])
                    for at in range(4):
                        points[partner, at] += (points[one, at] - points[partner, at]) * pull
                    for at in range(sums.shape[1]):
                        sums[partner, at] += sums[one, at]
                    alive[one] = False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pull(weight: cython.double, other_weight: cython.double, other_is_free: cython.bint) -> cython.double:
    """How far, from 0 to 1, an entry draws the one that it merges into."""
    return weight / (weight + other_weight) if other_is_free and weight else 0
