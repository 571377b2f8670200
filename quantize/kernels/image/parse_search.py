"""The two searches that give the parse its candidates: for a pixel's best entries, and for places to copy from.

Copies are found as deflate finds them, by hash chains, but only at edges, where a pixel differs from the one before.
One chain hashes exact colors. The other hashes coarse ones, so that it finds near repeats too.
parse_state.pxd has the structs and the terms.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import Pixel, Size
from cython.cimports.quantize.kernels.image.entries import (
    LANES,
    MAX_INT,
    Color,
    FloatBits,
    SortedEntries,
    Window,
    color_at_rank,
    first_window,
    hashed,
    minus,
    plus,
    squared_norm,
    widen,
)
from cython.cimports.quantize.kernels.image.parse_search import (
    COARSE_CHAIN,
    EXACT_CHAIN,
    HASH_BITS,
    LOOK_BACK,
    RANK_MASK,
    RESERVED_MATCHES,
)
from cython.cimports.quantize.kernels.image.parse_state import (
    MAX_MATCHES,
    Candidates,
    Row,
    copy_price,
    error_cost,
    follow,
)

RUN_LENGTH = cython.declare(cython.float, 6)  # the entry that begins a run is chosen as if for so many pixels
EXACT_MASK = cython.declare(Pixel, 0xFFFFFFFF)
COARSE_MASK = cython.declare(Pixel, 0xC0C0C0C0)  # four levels of each channel, so that like glyphs hash alike


def best_entries(row: cython.pointer[Row], x: Size) -> Candidates:
    """Return the entries with the least error plus price at a free pixel: as a literal, and to begin a run.

    This is the search of `palette.nearest_entry`, with a price added to each distance.
    """
    opaque_only: cython.bint = row.constraints[x] > 0
    ranked: cython.pointer[SortedEntries] = cython.address(row.palette.by_lightness[opaque_only])
    prices: cython.p_float = row.literal_prices_by_rank[opaque_only]
    target: Color = plus(row.targets[x], row.carried_error)
    weight: cython.float = row.weights[x]

    # The low bits of each cost give way to its rank, so that one integer minimum finds both.
    cost = cython.declare(FloatBits)
    best_literal: cython.int = MAX_INT
    best_run: cython.int = MAX_INT
    window: Window = first_window(ranked, target.light)
    lane: cython.int
    while True:
        first_rank: cython.int = window.newest
        for lane in range(LANES):
            error: cython.float = weight * squared_norm(minus(color_at_rank(ranked, window.newest + lane), target))
            price: cython.float = prices[window.newest + lane]
            cost.number = error + price
            best_literal = min(best_literal, (cost.bits & ~RANK_MASK) | (first_rank + lane))
            cost.number = error * RUN_LENGTH + price
            best_run = min(best_run, (cost.bits & ~RANK_MASK) | (first_rank + lane))

        cost.bits = best_literal
        reach: cython.float = (cost.number - row.least_literal_price) / weight
        if not widen(cython.address(window), ranked, target.light, reach):
            return Candidates(
                literal=ranked.entries[best_literal & RANK_MASK],
                literal_cost=cost.number,
                run=ranked.entries[best_run & RANK_MASK],
            )


def follow_similar_edges(row: cython.pointer[Row], x: Size, depth: Size) -> cython.void:
    """Add the edge before a pixel to the hash chains, and follow copies from up to `depth` earlier places of each.

    The pixel must differ from the one on its left, and have two on its right.
    """
    _follow_chain(row, x, EXACT_CHAIN, _edge_hash(row, x, EXACT_MASK), depth)
    if (row.pixels[x] ^ row.pixels[x - 1]) & COARSE_MASK:
        _follow_chain(row, x, COARSE_CHAIN, _edge_hash(row, x, COARSE_MASK), depth)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _edge_hash(row: cython.pointer[Row], x: Size, mask: Pixel) -> Size:
    """Return a hash of the masked bits of the four pixels from x - 1 on."""
    key: Pixel = x & (row.pixels_per_byte - 1)  # a copy must keep each pixel's place within its byte
    at: Size
    for at in range(-1, 3):
        key = key * cython.cast(Pixel, 0x2F0B4C47) + hashed(row.pixels[x + at] & mask, 24)
    return hashed(key, HASH_BITS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _follow_chain(row: cython.pointer[Row], x: Size, chain: Size, edge_hash: Size, depth: Size) -> cython.void:
    """Put a pixel at the head of a hash chain, and try a copy from each of the `depth` places behind it."""
    latest_places: cython.p_int = row.latest_places + (chain << HASH_BITS)
    earlier_places: cython.p_int = row.earlier_places + chain * row.ring_size
    here: Size = row.offset + x
    place: Size = latest_places[edge_hash]
    earlier_places[here & (row.ring_size - 1)] = place
    latest_places[edge_hash] = here

    for _ in range(depth):
        distance: Size = here - place
        if place == 0 or distance > row.window or row.n_matches >= MAX_MATCHES - RESERVED_MATCHES:
            return
        if distance > 2 and not row.is_followed[distance]:
            copied: cython.p_uchar = row.out - distance
            error_ahead: cython.float = error_cost(row, x, copied[x]) + error_cost(row, x + 1, copied[x + 1])
            if error_ahead < 2 * row.match_price:  # on average, neither pixel costs as much as a new match
                _follow_from_best_start(row, x, distance)
        place = earlier_places[place & (row.ring_size - 1)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _follow_from_best_start(row: cython.pointer[Row], x: Size, distance: Size) -> cython.void:
    """Follow a copy that was found at a pixel, from the place at or before it that makes the cheapest path to there."""
    copied: cython.p_uchar = row.out - distance
    earliest: Size = max(x - LOOK_BACK, distance - row.offset, 0)
    best_start: Size = x
    least_cost: cython.float = row.path_costs[x]
    error: cython.float = 0  # of the copy, from `start` up to x
    start: Size
    for start in range(x - 1, earliest - 1, -1):
        error += error_cost(row, start, copied[start])
        cost: cython.float = row.path_costs[start] + error
        if cost < least_cost:
            best_start = start
            least_cost = cost
        elif error > row.match_price and row.path_costs[start] < INFINITY and cost > least_cost + row.match_price:
            break  # it has fallen too far behind to be worth tracing further
    follow(row, distance, best_start, least_cost, copy_price(row, distance))
