"""The cheapest path through a row, by literals, runs and approximate copies: weighted error plus a rate times bits.

A match is followed for as long as it stays cheap, and carries its own Floyd-Steinberg error along. Copies come from
the row above, and from the latest places with about the same edge. tokens.pxd has the structs.
"""

import cython
from cython.cimports.libc.math import INFINITY, log2f
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import Pixel, Size
from cython.cimports.quantize.kernels.image.entries import LANES, PADDED, Bits, Color, Palette, Search, hashed
from cython.cimports.quantize.kernels.image.tokens import MAX_MATCHES, Match, Row, Token

REWRITE_STEP = cython.declare(Size, 8)  # pixels between updates of the output, which copies in the same row read
LOOK_BACK = cython.declare(Size, 64)  # how far before an edge a copy that is found there may begin
STALE_MATCHES = cython.declare(cython.float, 2)  # a copied pixel is replaced if that gains the price of so many
HASH_BITS = cython.declare(cython.int, 14)  # of HASH_SLOTS in `ParseBuffers`
COARSE_BITS = cython.declare(Pixel, 0xC0C0C0C0)  # four levels of each channel, so that like glyphs hash alike
RUN_LENGTH = cython.declare(cython.float, 6)  # the entry that begins a run is chosen as if for so many pixels

# A pixel's best literal, its error plus its price, and the best entry for a run from there.
Choice = cython.struct(literal=cython.int, cost=cython.float, run=cython.int)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_price(row: cython.pointer[Row], distance: Size) -> cython.float:
    return row.match_price + row.distance_price * log2f(cython.cast(cython.float, distance) / row.packing)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _plus(one: Color, other: Color, times: cython.float) -> Color:
    one.light += other.light * times
    one.a += other.a * times
    one.b += other.b * times
    one.alpha += other.alpha * times
    return one


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _entry(row: cython.pointer[Row], x: Size, source: cython.int) -> cython.int:
    copied: cython.int = row.out[x - max(source, 0)]
    return ~source if source < 0 else copied


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _error(row: cython.pointer[Row], x: Size, entry: cython.int) -> cython.float:
    """The weighted squared error of an entry at a pixel, which is infinite if the pixel may not take it."""
    bound: cython.int = row.bounds[x]
    if cython.cast(cython.uint, entry) < cython.cast(cython.uint, bound):
        return 0 if entry == ~bound else INFINITY
    light: cython.float = row.targets[x].light - row.colors[entry].light
    a: cython.float = row.targets[x].a - row.colors[entry].a
    b: cython.float = row.targets[x].b - row.colors[entry].b
    alpha: cython.float = row.targets[x].alpha - row.colors[entry].alpha
    return row.weights[x] * ((light * light + a * a) + (b * b + alpha * alpha))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _choose(row: cython.pointer[Row], palette: cython.pointer[Palette], x: Size) -> Choice:
    """The entries with the least error plus price: as a literal, and to begin a run. See `nearest_to`."""
    opaque: cython.bint = row.bounds[x] > 0
    search: cython.pointer[Search] = cython.address(palette.searches[opaque])
    prices: cython.p_float = row.search_prices + opaque * PADDED
    color: Color = _plus(row.targets[x], row.carried, 1)
    weight: cython.float = row.weights[x]
    zero: cython.float = 0
    value = cython.declare(Bits)
    best = cython.declare(Bits)
    band: cython.float = min(max((color.light - search.low) * search.density, zero), cython.cast(cython.float, 255))
    low: cython.int = search.starts[cython.cast(Size, band)]
    high: cython.int = low + LANES
    start: cython.int = low
    run: cython.int = 0x7FFFFFFF
    literal: cython.int = 0x7FFFFFFF
    place: cython.int
    while True:
        for place in range(start, start + LANES):
            light: cython.float = search.light[place] - color.light
            a: cython.float = search.a[place] - color.a
            b: cython.float = search.b[place] - color.b
            alpha: cython.float = search.alpha[place] - color.alpha
            error: cython.float = weight * ((light * light + a * a) + (b * b + alpha * alpha))
            # The low 9 bits of each cost give way to its place, so that one integer minimum finds both.
            value.number = error + prices[place]
            literal = min(literal, value.bits & -512 | place)
            value.number = error * RUN_LENGTH + prices[place]
            run = min(run, value.bits & -512 | place)
        best.bits = literal
        reach: cython.float = (best.number - prices[PADDED - 1]) / weight
        below: cython.float = max(color.light - search.light[max(low - 1, 0)], zero)
        above: cython.float = max(search.light[min(high, PADDED - 1)] - color.light, zero)
        if low and below * below < reach:
            start = low = max(low - LANES, 0)
        elif high < search.count and above * above < reach:
            start, high = high, high + LANES
        else:
            return Choice(search.entries[literal & 511], best.number, search.entries[run & 511])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _follow(
    row: cython.pointer[Row], source: cython.int, start: Size, cost: cython.float, price: cython.float
) -> cython.void:
    """Add a match that has cost so much before its price, unless it is followed already or there is no room."""
    if not row.followed[source] and row.n_matches < MAX_MATCHES:
        row.matches[row.n_matches] = Match(source, start, cost + price, price, row.carried)
        row.followed[source] = True
        row.n_matches += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _follow_repeats(
    row: cython.pointer[Row], pixels: cython.p_const_uint, x: Size, kind: Size, depth: Size
) -> cython.void:
    """At an edge, follow the latest places that began with the same four pixels, each from its best start.

    The first kind of hash is of whole colors, and the second of their coarse bits.
    """
    mask: Pixel = COARSE_BITS if kind else ~cython.cast(Pixel, 0)
    if not (pixels[x] ^ pixels[x - 1]) & mask:
        return
    key: Pixel = x & (row.packing - 1)
    at: Size
    for at in range(x - 1, x + 3):
        key = key * cython.cast(Pixel, 0x2F0B4C47) + hashed(pixels[at] & mask, 24)
    latest: cython.p_int = row.latest + (kind << HASH_BITS) + hashed(key, HASH_BITS)
    earlier: cython.p_int = row.earlier + kind * row.ring
    here: Size = row.place + x
    place: Size = latest[0]
    earlier[here & (row.ring - 1)], latest[0] = place, here
    for _ in range(depth):
        distance: Size = here - place
        # The last four slots are left for the runs and the row above.
        if not place or distance > row.window or row.n_matches >= MAX_MATCHES - 4:
            return
        if distance > 2 and not row.followed[distance]:
            copied: cython.p_uchar = row.out - distance
            ahead: cython.float = _error(row, x, copied[x]) + _error(row, x + 1, copied[x + 1])
            if ahead < 2 * row.match_price:
                start: Size = x
                least: cython.float = row.costs[x]
                error: cython.float = 0
                for at in range(x - 1, max(x - LOOK_BACK, distance - row.place, 0) - 1, -1):
                    error += _error(row, at, copied[at])
                    cost: cython.float = row.costs[at] + error
                    if cost < least:
                        start, least = at, cost
                    elif error > row.match_price and row.costs[at] < INFINITY and cost > least + row.match_price:
                        break
                _follow(row, distance, start, least, _copy_price(row, distance))
        place = earlier[place & (row.ring - 1)]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_path(row: cython.pointer[Row], palette: cython.pointer[Palette], stop: Size) -> cython.void:
    """Make `path` and `out` hold the cheapest path to `stop`, going back only as far as they hold another."""
    shared: Size = row.n_tokens  # the tokens that begin where one of the new path does, or earlier
    new: cython.pointer[Token] = row.path + 2 * row.width  # the new tokens are stacked downwards from here
    n_new: Size = 0
    x: Size = stop
    at: Size
    while True:
        n_new += 1
        new[-n_new] = row.last_tokens[x]
        x = row.last_tokens[x].start
        while shared and row.path[shared - 1].start > x:
            shared -= 1
        if not x or (shared and row.path[shared - 1].start == x):
            break
    if shared and row.path[shared - 1].source == new[-n_new].source:
        x = row.path[shared].start if shared < row.n_tokens else row.written
    row.n_tokens, row.written = max(shared - 1, 0), stop
    for at in range(-n_new, 0):
        source: cython.int = new[at].source
        end: Size = new[at + 1].start if at < -1 else stop
        row.path[row.n_tokens] = new[at]
        row.n_tokens += 1
        x = min(x, end)
        while x < end:
            if row.bounds[x] < 0:
                x = min(row.held_ends[x], end)
                continue
            entry: cython.int = ~source if source < 0 else row.out[x - source]
            # What a copy reads in its own row may have been rewritten since it was weighed.
            if 0 < source <= x and _error(row, x, entry) > STALE_MATCHES * row.match_price:
                choice: Choice = _choose(row, palette, x)
                if _error(row, x, entry) > choice.cost + STALE_MATCHES * row.match_price:
                    entry = choice.literal
            row.out[x] = entry
            x += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _settle(row: cython.pointer[Row], stop: Size, best: Match) -> cython.void:
    """Record the best way to a place, and drop each match that costs more there than it would to begin it again."""
    kept: Size = 0
    at: Size
    row.costs[stop], row.last_tokens[stop] = best.cost, Token(best.source, best.start)
    row.carried = best.carried
    for at in range(row.n_matches):
        match: Match = row.matches[at]
        alive: cython.bint = match.cost < best.cost + match.price
        row.matches[kept], row.followed[match.source] = match, alive
        kept += alive
    row.n_matches = kept


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cross_pixel(row: cython.pointer[Row], x: Size, literal: Choice) -> cython.void:
    """Carry the matches over one pixel."""
    none: Color = Color(0, 0, 0, 0)
    best: Match = Match(~literal.literal, x, row.costs[x] + literal.cost, 0, none)
    entry: cython.int = literal.literal
    bound: cython.int = row.bounds[x]
    target: Color = row.targets[x]
    weight: cython.float = row.weights[x]
    tap: cython.float = row.taps[x]
    at: Size
    if bound >= 0 and entry >= 0:
        best.carried = _plus(none, _plus(_plus(target, row.carried, 1), row.colors[entry], -1), tap)
    for at in range(row.n_matches):
        match: cython.pointer[Match] = row.matches + at
        taken: cython.int = _entry(row, x, match.source)
        if cython.cast(cython.uint, taken) >= cython.cast(cython.uint, bound):
            error: Color = _plus(_plus(target, match.carried, 1), row.colors[taken], -1)
            match.cost += weight * (
                (error.light * error.light + error.a * error.a) + (error.b * error.b + error.alpha * error.alpha)
            )
            match.carried = Color(error.light * tap, error.a * tap, error.b * tap, error.alpha * tap)
        else:
            match.cost = match.cost if taken == ~bound else INFINITY
            match.carried = none
        cost: cython.float = match.cost + row.length_prices[x + 1 - match.start]
        if cost < best.cost:
            best = match[0]
            best.cost, entry = cost, taken
    row.out[x] = entry
    _settle(row, x + 1, best)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _reach(row: cython.pointer[Row], x: Size, stop: Size, source: cython.int) -> Size:
    """Where, from `x` to `stop`, a match ceases to give the one entry that those pixels are held to."""
    entry: cython.int = ~row.bounds[x]
    if source < 0:
        return stop if ~source == entry else x
    copied: cython.p_uchar = row.out - source
    word: cython.ulonglong = 0
    while x + 8 <= stop:
        memcpy(cython.address(word), copied + x, 8)
        if word != entry * cython.cast(cython.ulonglong, 0x0101010101010101):
            break
        x += 8
    while x < stop and copied[x] == entry:
        x += 1
    return x


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cross_held(row: cython.pointer[Row], x: Size) -> Size:
    """Carry the matches over pixels that are held to one entry, as far as the cheapest goes. Returns that place."""
    entry: cython.int = ~row.bounds[x]
    best: Match = Match(~entry, x, INFINITY, 0, row.carried)
    at: Size
    for at in range(row.n_matches):
        if row.matches[at].cost < best.cost and _entry(row, x, row.matches[at].source) == entry:
            best = row.matches[at]
    stop: Size = _reach(row, x, row.held_ends[x], best.source)
    if stop == x + 1 or best.cost + row.length_prices[stop - best.start] == INFINITY:
        _cross_pixel(row, x, Choice(entry, row.literal_prices[entry], entry))
        return x + 1
    best.cost, best.carried = best.cost + row.length_prices[stop - best.start], Color(0, 0, 0, 0)
    for at in range(row.n_matches):
        row.matches[at].carried = best.carried
        if row.matches[at].source != best.source and _reach(row, x, stop, row.matches[at].source) < stop:
            row.matches[at].cost = INFINITY
    for at in range(x + 1, stop):
        row.costs[at] = INFINITY
    _settle(row, stop, best)
    return stop


def parse_row(row: cython.pointer[Row], palette: cython.pointer[Palette], pixels: cython.p_const_uint) -> cython.void:
    """Find the cheapest path through a row, and write it to `out`. Its last token may go on in the next row."""
    width: Size = row.width
    x: Size = 0
    at: Size
    above_price: cython.float = _copy_price(row, width)
    row.costs[0], row.n_tokens, row.written = 0, 0, 0
    while x < width:
        cost: cython.float = row.costs[x]
        choice: Choice = Choice(~row.bounds[x], INFINITY, ~row.bounds[x])
        # While the leading match goes on well, no other need begin: it can do so later, at the same price.
        leader: Token = row.last_tokens[x]
        content: cython.bint = (
            x > 0
            and x - leader.start > 1
            and row.followed[leader.source]
            and _error(row, x, _entry(row, x, leader.source)) <= row.rate
        )
        if not content:
            if row.bounds[x] >= 0:
                choice = _choose(row, palette, x)
            if x:
                _follow(row, ~cython.cast(cython.int, row.out[x - 1]), x, cost, row.match_price)
            _follow(row, ~choice.run, x, cost, row.match_price + row.literal_prices[choice.run])
            if row.place and width < row.window:
                _follow(row, width, x, cost, above_price)
                if row.packing == 1 and row.place > width > 2:
                    _follow(row, width - 1, x, cost, above_price)
                    _follow(row, width + 1, x, cost, above_price)
        if 0 < x < width - 2:
            for at in range(2):
                _follow_repeats(row, pixels, x, at, 0 if content else row.depth)
        if row.bounds[x] < 0:
            x = _cross_held(row, x)
        else:
            _cross_pixel(row, x, choice)
            x += 1
        if x >= row.written + REWRITE_STEP or x == width:
            _write_path(row, palette, x)
    for at in range(row.n_matches):
        row.followed[row.matches[at].source] = False
    row.n_matches, row.carried = 0, Color(0, 0, 0, 0)
    if row.last_tokens[width].start < width - 1:
        _follow(row, row.last_tokens[width].source, 0, 0, 0)
