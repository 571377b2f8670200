"""Chooses the entries of one row of error diffusion, greedily from the left.

At each pixel it weighs a literal, which is the nearest entry, against matches, which repeat earlier entries in few
bits: a run of the entry on the left, a copy of the row above, and copies of the latest places where the nearest entry
began a run. These differ in length, so each is judged by its gain over what its pixels usually cost. A match's error
is carried forward like any other. With a rate of 0 there are only literals, and that is plain diffusion.

Each step is compiled twice, once for each `AlphaMode`, so that an opaque picture spends no time on alpha.
diffusion_row.pxd has the structs.
"""

import cython
from cython.cimports.libc.math import log2f
from cython.cimports.quantize.kernels.arrays import Size
from cython.cimports.quantize.kernels.image.diffusion_row import (
    COSTS_AT_ONCE,
    LONGEST_MATCH,
    WITH_ALPHA,
    WITHOUT_ALPHA,
    AlphaMode,
    Choice,
    Literal,
    Match,
    Position,
    Row,
    WithAlpha,
    WithoutAlpha,
)
from cython.cimports.quantize.kernels.image.entries import (
    MIN_MATCH_BYTES,
    Color,
    Palette,
    held_entry,
    is_free_to_take,
    is_held,
    minus,
    no_error,
    select,
    squared_norm_without_alpha,
)
from cython.cimports.quantize.kernels.image.palette import about_nearest_entry

KEEP_SAVING = cython.declare(cython.float, 0.6)  # the share of a literal's bits that "keep" saves, being so common


def choose_entries(row: cython.pointer[Row], palette: cython.pointer[Palette]) -> cython.void:
    """Write a row's `out`, `errors` and `costs`."""
    if row.has_alpha:
        _choose_entries[WithAlpha](row, palette, WITH_ALPHA)
    else:
        _choose_entries[WithoutAlpha](row, palette, WITHOUT_ALPHA)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _choose_entries(row: cython.pointer[Row], palette: cython.pointer[Palette], mode: AlphaMode) -> cython.void:
    """Cover a row with literals and matches, taking the one with the most gain at each step."""
    choice = cython.declare(Choice)
    above_price: cython.float = _copy_price(row, row.width)
    keep: cython.uchar = row.keep
    left_error: Color = no_error()
    x: Size = 0
    while x < row.width:
        literal: Literal = _best_literal(row, palette, x, left_error, mode)
        choice.x = x
        choice.left_error = left_error
        choice.match = Match(source=row.out, stride=0, length=1, price=0)
        choice.gain = row.usual_costs[x] - literal.cost
        if row.rate:
            _try_runs(row, cython.address(choice), cython.address(keep), mode)
            _try_row_above(row, cython.address(choice), above_price, mode)
            if row.search_depth and choice.match.length < LONGEST_MATCH:
                _try_earlier_places(row, cython.address(choice), literal.entry, mode)

        if choice.match.length == 1:
            row.errors[x] = literal.error
            row.costs[x] = literal.cost
            row.out[x] = literal.entry
            left_error = literal.error
        else:
            left_error = _write_match(row, x, left_error, choice.match, mode)
        if row.search_depth:
            _record_run_starts(row, x, choice.match)
        x += choice.match.length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _target(row: cython.pointer[Row], x: Size, left_error: Color, mode: AlphaMode) -> Color:
    """Return what a pixel should be, given the error of the one on its left."""
    target: Color = row.targets[x]
    share: Color = row.right_shares[x]
    target.light += left_error.light * share.light
    target.a += left_error.a * share.a
    target.b += left_error.b * share.b
    if AlphaMode is WithAlpha:
        target.alpha += left_error.alpha * share.alpha
    return target


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _error(row: cython.pointer[Row], x: Size, left_error: Color, entry: Size, mode: AlphaMode) -> Color:
    """Return the error that an entry leaves at a pixel, given the error of the one on its left."""
    color: cython.pointer[cython.const[Color]] = row.colors + entry
    if AlphaMode is WithAlpha and entry == row.keep:
        color = row.shown_colors + x
    error: Color = minus(_target(row, x, left_error, mode), color[0])
    if AlphaMode is WithoutAlpha:
        error.alpha = 0
    return error


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _error_cost(row: cython.pointer[Row], x: Size, error: Color, mode: AlphaMode) -> cython.float:
    """Return the weighted square of an error at a pixel."""
    square: cython.float = squared_norm_without_alpha(error)
    if AlphaMode is WithAlpha:
        square += error.alpha * error.alpha
    return row.weights[x] * square


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_price(row: cython.pointer[Row], distance: Size) -> cython.float:
    """Return the price of a copy from so many pixels back."""
    n_bytes: cython.float = cython.cast(cython.float, distance) / row.pixels_per_byte
    return row.rate * (row.match_bits + row.distance_bits * log2f(n_bytes))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best_literal(
    row: cython.pointer[Row], palette: cython.pointer[Palette], x: Size, left_error: Color, mode: AlphaMode
) -> Literal:
    """Return the entry that a pixel is held to or is nearest to, or "keep" if that is as good for its fewer bits."""
    constraint: cython.int = row.constraints[x]
    entry: cython.int = held_entry(constraint)
    error: Color = no_error()
    if not is_held(constraint):
        entry = about_nearest_entry(palette, row.pixels[x], _target(row, x, left_error, mode))
        error = _error(row, x, left_error, entry, mode)

    if AlphaMode is WithAlpha and row.keep >= 0:
        if is_free_to_take(constraint, row.keep):
            kept_error: Color = _error(row, x, left_error, row.keep, mode)
            allowed_cost: cython.float = _error_cost(row, x, error, mode) + row.literal_price * KEEP_SAVING
            if _error_cost(row, x, kept_error, mode) <= allowed_cost:
                entry = row.keep
                error = kept_error
        elif row.pixels[x] == row.shown_pixels[x]:
            entry = row.keep
    return Literal(entry=entry, error=error, cost=row.literal_price + _error_cost(row, x, error, mode))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_runs(
    row: cython.pointer[Row], choice: cython.pointer[Choice], keep: cython.p_const_uchar, mode: AlphaMode
) -> cython.void:
    """Try a run of the entry on the left, and one of "keep". `keep` points to that entry as a byte."""
    x: Size = choice.x
    longest: Size = min(row.width - x, LONGEST_MATCH)
    if x > 0:
        run: Match = Match(source=row.out + x - 1, stride=0, length=longest, price=row.run_price)
        _try_match(row, choice, run, mode)
    if AlphaMode is WithAlpha and row.keep >= 0 and (x == 0 or row.out[x - 1] != row.keep):
        price: cython.float = row.run_price + row.literal_price * (1 - KEEP_SAVING)  # its first pixel is a literal
        _try_match(row, choice, Match(source=keep, stride=0, length=longest, price=price), mode)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_row_above(
    row: cython.pointer[Row], choice: cython.pointer[Choice], price: cython.float, mode: AlphaMode
) -> cython.void:
    """Try a copy of the row above, which has this price."""
    x: Size = choice.x
    if row.y == 0 or row.width >= row.window:
        return
    if choice.match.length == LONGEST_MATCH and is_held(row.constraints[x]):  # a flat area, which the run covers
        return
    longest: Size = min(row.width - x, LONGEST_MATCH)
    _try_match(row, choice, Match(source=row.out + x - row.width, stride=1, length=longest, price=price), mode)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_earlier_places(
    row: cython.pointer[Row], choice: cython.pointer[Choice], entry: cython.int, mode: AlphaMode
) -> cython.void:
    """Try a copy from each of the latest places where an entry began a run."""
    x: Size = choice.x
    longest: Size = min(row.width - x, LONGEST_MATCH)
    places: cython.pointer[Position] = row.run_starts + entry * row.search_depth
    at: Size
    for at in range(min(row.search_depth, row.run_counts[entry])):
        place: Position = places[at]
        distance: Size = (row.y - place.y) * row.width + x - place.x
        is_whole_bytes: cython.bint = (x - place.x) & (row.pixels_per_byte - 1) == 0
        if MIN_MATCH_BYTES * row.pixels_per_byte <= distance < row.window and is_whole_bytes:
            length: Size = min(longest, distance, row.width - place.x)
            copy: Match = Match(
                source=row.out + x - distance, stride=1, length=length, price=_copy_price(row, distance)
            )
            _try_match(row, choice, copy, mode)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_match(row: cython.pointer[Row], choice: cython.pointer[Choice], match: Match, mode: AlphaMode) -> cython.void:
    """Follow a match for up to its length, and choose it, cut to its best length, if it gains more than the choice.

    It is given up once it has fallen a run's price below its peak.
    """
    error: Color = choice.left_error
    error_factor: cython.float = row.match_error_factors[choice.x]
    gain: cython.float = -match.price
    peak_gain: cython.float = gain
    best_gain: cython.float = choice.gain
    best_length: Size = 0
    at: Size
    for at in range(match.length):
        x: Size = choice.x + at
        entry: cython.int = match.source[at * match.stride]
        constraint: cython.int = row.constraints[x]
        if is_free_to_take(constraint, entry):
            error = _error(row, x, error, entry, mode)
            gain += row.usual_costs[x] - _error_cost(row, x, error, mode) * error_factor
        elif entry == held_entry(constraint) or (
            AlphaMode is WithAlpha and entry == row.keep and row.pixels[x] == row.shown_pixels[x]
        ):
            error = no_error()
            gain += row.usual_costs[x]
        else:
            break
        if gain < peak_gain - row.run_price:
            break
        peak_gain = max(peak_gain, gain)
        net_gain: cython.float = gain - row.length_prices[at + 1]
        best_length = select(net_gain > best_gain, at + 1, best_length)
        best_gain = max(best_gain, net_gain)

    if best_length > 0:
        choice.match = match
        choice.match.length = best_length
        choice.gain = best_gain


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_match(row: cython.pointer[Row], start: Size, error: Color, match: Match, mode: AlphaMode) -> Color:
    """Write a match's entries, errors and mean cost. It takes the error on its left, and returns its last one."""
    out: cython.p_uchar = row.out
    cost: cython.float = match.price
    at: Size
    for at in range(match.length):
        x: Size = start + at
        entry: cython.uchar = match.source[at * match.stride]
        if is_held(row.constraints[x]):
            error = no_error()
        else:
            error = _error(row, x, error, entry, mode)
            cost += _error_cost(row, x, error, mode)
        row.errors[x] = error
        out[x] = entry

    cost /= match.length
    for at in range(COSTS_AT_ONCE):  # a fixed count does not mispredict, and the next choice overwrites the excess
        row.costs[start + at] = cost
    for at in range(COSTS_AT_ONCE, match.length):
        row.costs[start + at] = cost
    return error


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _record_run_starts(row: cython.pointer[Row], start: Size, match: Match) -> cython.void:
    """Remember each place where the entry changes, in a literal or a match that has just been written."""
    stop: Size = start + (match.length if match.stride else 1)
    x: Size
    for x in range(max(start, 1), stop):
        entry: cython.uchar = row.out[x]
        if entry != row.out[x - 1]:
            slot: Size = row.run_counts[entry] & (row.search_depth - 1)
            row.run_starts[entry * row.search_depth + slot] = Position(y=row.y, x=x)
            row.run_counts[entry] += 1
