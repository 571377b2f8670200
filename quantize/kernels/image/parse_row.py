"""Choosing one row's palette indices, so as to trade color error against their size after LZ77 compression.

In compression's terms this is an optimal parse: the cheapest path through the row by literals, runs and approximate
copies. It is a search from left to right, in which a few matches are followed side by side. At each pixel:
1. New matches may begin: runs, copies of the row above, and copies from earlier places with about the same edge.
2. Each match is extended, and carries its own Floyd-Steinberg error along.
3. The cheapest of the matches and a literal ends the best path so far. Matches that have fallen behind are dropped.

An entry is a color of the palette. A held pixel must keep one entry, as in a flat area, and a free one may take any.
parse_state.pxd has the structs and the other terms.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import Size
from cython.cimports.quantize.kernels.image.entries import (
    Color,
    held_entry,
    is_free_to_take,
    is_held,
    minus,
    no_error,
    plus,
    scaled,
    squared_norm,
)
from cython.cimports.quantize.kernels.image.parse_row import REWRITE_STEP, WORD_BYTES
from cython.cimports.quantize.kernels.image.parse_search import best_entries, follow_similar_edges
from cython.cimports.quantize.kernels.image.parse_state import (
    Candidates,
    Match,
    Row,
    Token,
    copy_price,
    entry_from,
    error_cost,
    follow,
    is_run,
    run_entry,
    run_of,
)

# A copied entry that has gone stale is replaced if that saves more error than so many matches cost.
STALE_COPY_MATCHES = cython.declare(cython.float, 2)


def parse_row(row: cython.pointer[Row]) -> cython.void:
    """Find the cheapest path through a row, and write it to `written_tokens` and `out`."""
    width: Size = row.width
    above_price: cython.float = copy_price(row, width)
    row.path_costs[0] = 0
    row.n_written_tokens = 0
    row.written_stop = 0
    x: Size = 0
    while x < width:
        # A held pixel has one entry. For a free pixel these are negative, and stand for none until a search is made.
        entry: cython.int = held_entry(row.constraints[x])
        candidates: Candidates = Candidates(literal=entry, literal_cost=INFINITY, run=entry)
        search_depth: Size = 0
        # While the leading match goes on well, no other need begin: it can do so later, at the same price.
        if not _leader_goes_on_well(row, x):
            if not is_held(row.constraints[x]):
                candidates = best_entries(row, x)
            _begin_near_matches(row, x, candidates.run, above_price)
            search_depth = row.search_depth
        if 0 < x < width - 2 and row.pixels[x] != row.pixels[x - 1]:
            follow_similar_edges(row, x, search_depth)

        if is_held(row.constraints[x]):
            x = _cross_held_pixels(row, x)
        else:
            _cross_pixel(row, x, candidates.literal, candidates.literal_cost)
            x += 1
        if x >= row.written_stop + REWRITE_STEP or x == width:
            _write_path(row, x)
    _end_row(row)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _leader_goes_on_well(row: cython.pointer[Row], x: Size) -> cython.bint:
    """Return whether the best path to a pixel ends in a match that can cover it too, within the price of one bit."""
    leader: Token = row.last_tokens[x]
    if x == 0 or x - leader.start <= 1 or not row.is_followed[leader.source]:
        return False
    return error_cost(row, x, entry_from(row, leader.source, x)) <= row.rate


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begin_near_matches(
    row: cython.pointer[Row], x: Size, new_entry: cython.int, above_price: cython.float
) -> cython.void:
    """Follow a run of the entry on the left, a run of a new entry, and copies of the three pixels above."""
    width: Size = row.width
    cost: cython.float = row.path_costs[x]
    if x > 0:
        follow(row, run_of(row.out[x - 1]), x, cost, row.match_price)
    follow(row, run_of(new_entry), x, cost, row.match_price + row.literal_prices[new_entry])
    if row.offset > 0 and width < row.window:
        follow(row, width, x, cost, above_price)
        if row.pixels_per_byte == 1 and row.offset > width > 2:
            follow(row, width - 1, x, cost, above_price)
            follow(row, width + 1, x, cost, above_price)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cross_pixel(row: cython.pointer[Row], x: Size, literal: cython.int, literal_cost: cython.float) -> cython.void:
    """Extend every match over one pixel, and record the cheapest of them and a literal, which is negative for none."""
    constraint: cython.int = row.constraints[x]
    target: Color = row.targets[x]
    weight: cython.float = row.weights[x]
    right_share: cython.float = row.right_shares[x]

    best_entry: cython.int = literal
    best: Match = Match(
        source=run_of(literal), start=x, cost=row.path_costs[x] + literal_cost, price=0, carried_error=no_error()
    )
    if not is_held(constraint) and literal >= 0:
        error: Color = minus(plus(target, row.carried_error), row.colors[literal])
        best.carried_error = scaled(error, right_share)

    at: Size
    for at in range(row.n_matches):
        match: cython.pointer[Match] = row.matches + at
        entry: cython.int = entry_from(row, match.source, x)
        if is_free_to_take(constraint, entry):
            error = minus(plus(target, match.carried_error), row.colors[entry])
            match.cost += weight * squared_norm(error)
            match.carried_error = scaled(error, right_share)
        else:
            match.cost = match.cost if entry == held_entry(constraint) else INFINITY
            match.carried_error = no_error()
        cost_if_ended: cython.float = match.cost + row.length_prices[x + 1 - match.start]
        if cost_if_ended < best.cost:
            best = match[0]
            best.cost = cost_if_ended
            best_entry = entry
    row.out[x] = best_entry
    _record_best_path(row, x + 1, best)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cross_held_pixels(row: cython.pointer[Row], x: Size) -> Size:
    """Extend the matches over pixels that are held to one entry, as far as the cheapest goes, and return that place.

    This crosses a flat area in one step. No path ends inside it.
    """
    entry: cython.int = held_entry(row.constraints[x])
    best: Match = Match(source=run_of(entry), start=x, cost=INFINITY, price=0, carried_error=no_error())
    at: Size
    for at in range(row.n_matches):
        if row.matches[at].cost < best.cost and entry_from(row, row.matches[at].source, x) == entry:
            best = row.matches[at]

    stop: Size = _end_of_agreement(row, best.source, x, row.held_stops[x])
    best.cost += row.length_prices[stop - best.start]
    if stop == x + 1 or best.cost == INFINITY:
        _cross_pixel(row, x, entry, row.literal_prices[entry])
        return x + 1

    best.carried_error = no_error()
    for at in range(row.n_matches):
        match: cython.pointer[Match] = row.matches + at
        match.carried_error = no_error()
        if match.source != best.source and _end_of_agreement(row, match.source, x, stop) < stop:
            match.cost = INFINITY
    for at in range(x + 1, stop):
        row.path_costs[at] = INFINITY
    _record_best_path(row, stop, best)
    return stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _end_of_agreement(row: cython.pointer[Row], source: cython.int, x: Size, stop: Size) -> Size:
    """Return where, from `x` up to `stop`, a source ceases to give the one entry that those pixels are held to."""
    entry: cython.int = held_entry(row.constraints[x])
    if is_run(source):
        return stop if run_entry(source) == entry else x

    copied: cython.p_uchar = row.out - source
    entry_in_every_byte: cython.ulonglong = entry * cython.cast(cython.ulonglong, 0x0101010101010101)
    word: cython.ulonglong = 0
    while x + WORD_BYTES <= stop:
        memcpy(cython.address(word), copied + x, WORD_BYTES)
        if word != entry_in_every_byte:
            break
        x += WORD_BYTES
    while x < stop and copied[x] == entry:
        x += 1
    return x


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _record_best_path(row: cython.pointer[Row], stop: Size, best: Match) -> cython.void:
    """Record the best path to a place, and drop each match that costs more there than it would to begin it again."""
    row.path_costs[stop] = best.cost
    row.last_tokens[stop] = Token(source=best.source, start=best.start)
    row.carried_error = best.carried_error
    n_kept: Size = 0
    at: Size
    for at in range(row.n_matches):
        match: Match = row.matches[at]
        is_kept: cython.bint = match.cost < best.cost + match.price
        row.matches[n_kept] = match  # the next overwrites it unless it is kept, so that there is no branch
        row.is_followed[match.source] = is_kept
        n_kept += is_kept
    row.n_matches = n_kept


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _end_row(row: cython.pointer[Row]) -> cython.void:
    """Drop the row's matches. If its last token is a match, that may go on in the next row at no price."""
    at: Size
    for at in range(row.n_matches):
        row.is_followed[row.matches[at].source] = False
    row.n_matches = 0
    row.carried_error = no_error()
    last: Token = row.last_tokens[row.width]
    if last.start < row.width - 1:
        follow(row, last.source, start=0, cost=0, price=0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_path(row: cython.pointer[Row], stop: Size) -> cython.void:
    """Make `written_tokens` and `out` hold the cheapest path to `stop`. Only what differs is written again."""
    written: cython.pointer[Token] = row.written_tokens
    traced: cython.pointer[Token] = row.traced_tokens

    # Trace the new path backwards, to the fork: a place where a token of the written path starts too.
    n_traced: Size = 0
    n_up_to_fork: Size = row.n_written_tokens  # the written tokens that start at `x` or before
    x: Size = stop
    while True:
        traced[n_traced] = row.last_tokens[x]
        n_traced += 1
        x = row.last_tokens[x].start
        while n_up_to_fork > 0 and written[n_up_to_fork - 1].start > x:
            n_up_to_fork -= 1
        if x == 0 or (n_up_to_fork > 0 and written[n_up_to_fork - 1].start == x):
            break

    # If both paths leave the fork by the same source, the old token's entries are right already.
    if n_up_to_fork > 0 and written[n_up_to_fork - 1].source == traced[n_traced - 1].source:
        if n_up_to_fork < row.n_written_tokens:
            x = written[n_up_to_fork].start
        else:
            x = row.written_stop

    row.n_written_tokens = max(n_up_to_fork - 1, 0)
    row.written_stop = stop
    at: Size
    for at in range(n_traced - 1, -1, -1):
        token_stop: Size = traced[at - 1].start if at > 0 else stop
        written[row.n_written_tokens] = traced[at]
        row.n_written_tokens += 1
        _write_entries(row, traced[at].source, x, token_stop)
        x = token_stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_entries(row: cython.pointer[Row], source: cython.int, x: Size, stop: Size) -> cython.void:
    """Write the entries of a source to the free pixels from `x` up to `stop`. Held pixels have theirs already."""
    while x < stop:
        if is_held(row.constraints[x]):
            x = row.held_stops[x]
            continue
        entry: cython.int = run_entry(source) if is_run(source) else row.out[x - source]
        # What a copy reads in its own row may have been rewritten since it was weighed, and now be far off.
        if 0 < source <= x and error_cost(row, x, entry) > STALE_COPY_MATCHES * row.match_price:
            candidates: Candidates = best_entries(row, x)
            if error_cost(row, x, entry) > candidates.literal_cost + STALE_COPY_MATCHES * row.match_price:
                entry = candidates.literal
        row.out[x] = entry
        x += 1
