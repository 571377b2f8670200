"""Error diffusion with a rate term."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, log2f
from cython.cimports.quantize.kernels.arrays import F32, I32, I32x3, InF32, InF32x2, InI16x2, InU32x2, Size, U8x2
from cython.cimports.quantize.kernels.image.entries import Color, Palette, solid_entry
from cython.cimports.quantize.kernels.image.palette import about_nearest, convert_pixels, load_palette

LONGEST_MATCH = cython.declare(Size, 64)  # in pixels; longer ones gain few bits for the time that they take
# A pixel's usual cost is a moving average, 3/5 of itself and about 2/5 of the five pixels above. This share of those
# is a little under 2/5, so that a match must do better than usual.
USUAL_SHARE = cython.declare(cython.float, 0.38)
# A block counts as smooth from this weight up, and wholly so an eighth above it.
SMOOTH_WEIGHT = cython.declare(cython.double, 0.82)
KEEP_SAVING = cython.declare(cython.float, 0.6)  # the share of a literal's bits that "keep" saves, being so common

Occurrence = cython.struct(y=cython.int, x=cython.int)

# One row of pixels while its indices are chosen. The arrays are those of `RowBuffers`, and the numbers those of
# `DiffusionParams`; both are in quantize.image.remap.diffusion.
Row = cython.struct(
    targets=cython.p_float,  # the colors, plus the error from the row above
    errors=cython.p_float,
    weights=cython.p_float,  # how much error shows
    usual=cython.p_float,  # what a pixel cost here in the rows above
    costs=cython.p_float,
    bounds=cython.p_int,  # the lowest entry that a pixel may take, or, if it is held to one, ~that
    colors=cython.p_const_float,
    shown=cython.p_float,  # the colors on the screen
    pixels=cython.p_const_uint,
    shown_pixels=cython.p_const_uint,
    keep=cython.int,  # the entry that leaves a pixel as it is shown, or -1
    run_counts=cython.p_int,  # by entry: how often it began a run
    run_starts=cython.pointer[Occurrence],  # by entry: where it began its latest `depth` runs
    width=Size,
    packing=Size,
    depth=Size,
    window=Size,  # how far back a match can reach, in pixels
    rate=cython.float,
    match_bits=cython.float,
    distance_bits=cython.float,
    literal_price=cython.float,
    taps=cython.p_float,  # by block of 4 pixels and by axis: the share of the error that goes to the right
    cautions=cython.p_float,  # by block: how many times its error a match is charged
    patience=cython.float,  # a match is given up once it has fallen this far below its best gain
    length_prices=cython.float[65],
)

# A literal or a match.
Token = cython.struct(source=cython.p_const_uchar, stride=Size, length=Size, price=cython.float, gain=cython.float)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _target(row: cython.pointer[Row], axes: Size, x: Size, left: Color) -> Color:
    """What a pixel should be, given the error of the one on its left."""
    wanted: cython.p_float = row.targets + 4 * x
    taps: cython.p_float = row.taps + (x & ~3)
    left.light = wanted[0] + left.light * taps[0]
    left.a = wanted[1] + left.a * taps[1]
    left.b = wanted[2] + left.b * taps[2]
    left.alpha = wanted[3] + left.alpha * taps[3] if axes == 4 else wanted[3]
    return left


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _error(row: cython.pointer[Row], axes: Size, x: Size, left: Color, entry: Size) -> Color:
    """The error that an entry leaves at a pixel, given the error of the one on its left."""
    target: Color = _target(row, axes, x, left)
    color: cython.p_const_float = row.colors + 4 * entry
    if axes == 4 and entry == row.keep:
        color = row.shown + 4 * x
    target.light -= color[0]
    target.a -= color[1]
    target.b -= color[2]
    target.alpha = target.alpha - color[3] if axes == 4 else 0
    return target


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cost(row: cython.pointer[Row], axes: Size, x: Size, error: Color) -> cython.float:
    square: cython.float = error.light * error.light + error.a * error.a + error.b * error.b
    return row.weights[x] * (square + error.alpha * error.alpha if axes == 4 else square)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write(row: cython.pointer[Row], axes: Size, x: Size, error: Color) -> cython.void:
    row.errors[4 * x], row.errors[4 * x + 1], row.errors[4 * x + 2] = error.light, error.a, error.b
    if axes == 4:
        row.errors[4 * x + 3] = error.alpha


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_match(
    row: cython.pointer[Row],
    axes: Size,
    x: Size,
    error: Color,
    source: cython.p_const_uchar,
    stride: Size,
    longest: Size,
    price: cython.float,
    best: cython.pointer[Token],
) -> cython.void:
    """Follow earlier indices from `x` on, and make them the `best` token if, at some length, they gain more over
    the usual cost than it does. A stride of 0 repeats one index."""
    at: Size
    length: Size = 0
    gain: cython.float = -price
    peak: cython.float = gain
    record: cython.float = best.gain
    caution: cython.float = row.cautions[x >> 2]
    for at in range(longest):
        entry: cython.int = source[at * stride]
        bound: cython.int = row.bounds[x + at]
        if cython.cast(cython.uint, entry) >= cython.cast(cython.uint, bound):
            error = _error(row, axes, x + at, error, entry)
            gain += row.usual[x + at] - _cost(row, axes, x + at, error) * caution
        elif entry == ~bound or (axes == 4 and entry == row.keep and row.pixels[x + at] == row.shown_pixels[x + at]):
            error = Color(0, 0, 0, 0)
            gain += row.usual[x + at]
        else:
            break
        if gain < peak - row.patience:
            break
        peak = max(peak, gain)
        net: cython.float = gain - row.length_prices[at + 1]
        length += (at + 1 - length) & -cython.cast(Size, net > record)
        record = max(record, net)
    if length:
        best.gain, best.price, best.source, best.stride, best.length = record, price, source, stride, length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _commit(
    row: cython.pointer[Row], axes: Size, x: Size, error: Color, token: cython.pointer[Token], out: cython.p_uchar
) -> Color:
    """Write a match's indices, their errors, and what they cost a pixel. Returns the last error."""
    at: Size
    cost: cython.float = token.price
    for at in range(token.length):
        entry: cython.uchar = token.source[at * token.stride]
        if row.bounds[x + at] >= 0:
            error = _error(row, axes, x + at, error, entry)
            cost += _cost(row, axes, x + at, error)
        else:
            error = Color(0, 0, 0, 0)
        _write(row, axes, x + at, error)
        out[x + at] = entry
    cost /= token.length
    for at in range(16):  # a fixed count does not mispredict, and the next token overwrites the excess
        row.costs[x + at] = cost
    for at in range(16, token.length):
        row.costs[x + at] = cost
    return error


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _match_price(row: cython.pointer[Row], back: Size) -> cython.float:
    """What a match that many pixels back costs, in units of error."""
    return row.rate * (row.match_bits + row.distance_bits * log2f(cython.cast(cython.float, back) / row.packing))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _choose_indices(
    row: cython.pointer[Row],
    axes: Size,
    palette: cython.pointer[Palette],
    pixels: cython.p_const_uint,
    y: Size,
    out: cython.p_uchar,
) -> cython.void:
    """Cover a row with tokens, greedily from the left."""
    best = cython.declare(Token)
    at: Size
    width: Size = row.width
    window: Size = row.window
    run_price: cython.float = row.match_bits * row.rate
    above_price: cython.float = _match_price(row, width)
    keep: cython.uchar = row.keep
    left: Color = Color(0, 0, 0, 0)
    x: Size = 0
    while x < width:
        literal: cython.int = ~row.bounds[x]
        error: Color = Color(0, 0, 0, 0)
        if literal < 0:
            literal = about_nearest(palette, pixels[x], _target(row, axes, x, left))
            error = _error(row, axes, x, left, literal)
        if axes == 4 and row.keep >= 0 and (row.bounds[x] == 0 or pixels[x] == row.shown_pixels[x]):
            kept: Color = error if row.bounds[x] else _error(row, axes, x, left, row.keep)
            if _cost(row, axes, x, kept) <= _cost(row, axes, x, error) + row.literal_price * KEEP_SAVING:
                literal, error = row.keep, kept
        cost: cython.float = row.literal_price + _cost(row, axes, x, error)
        best = Token(out, 0, 1, cost, row.usual[x] - cost)
        if row.rate:
            longest: Size = min(width - x, LONGEST_MATCH)
            if x:
                _try_match(row, axes, x, left, out + x - 1, 0, longest, run_price, cython.address(best))
            if axes == 4 and row.keep >= 0 and not (x and out[x - 1] == row.keep):
                price: cython.float = run_price + row.literal_price * (1 - KEEP_SAVING)
                _try_match(row, axes, x, left, cython.address(keep), 0, longest, price, cython.address(best))
            if y and width < window and not (best.length == LONGEST_MATCH and row.bounds[x] < 0):
                _try_match(row, axes, x, left, out + x - width, 1, longest, above_price, cython.address(best))
            for at in range(
                min(row.depth, row.run_counts[literal]) if row.depth and best.length < LONGEST_MATCH else 0
            ):
                place: cython.pointer[Occurrence] = row.run_starts + literal * row.depth + at
                back: Size = (y - place.y) * width + x - place.x
                if 3 * row.packing <= back < window and not (x - place.x) & (row.packing - 1):
                    reach: Size = min(longest, back, width - place.x)
                    _try_match(
                        row, axes, x, left, out + x - back, 1, reach, _match_price(row, back), cython.address(best)
                    )
        if best.length == 1:
            left, out[x], row.costs[x] = error, literal, cost
            _write(row, axes, x, error)
        else:
            left = _commit(row, axes, x, left, cython.address(best), out)
        for at in range(max(x, 1), x + (best.length if best.stride else 1) if row.depth else 0):
            if out[at] != out[at - 1]:
                place = row.run_starts + out[at] * row.depth + (row.run_counts[out[at]] & (row.depth - 1))
                place.y, place.x = y, at
                row.run_counts[out[at]] += 1
        x += best.length


@cython.cfunc
def _floats(array: F32) -> cython.p_float:
    return cython.address(array[0])


@cython.cfunc
def _load_row(row: cython.pointer[Row], params: Any, buffers: Any) -> cython.void:
    """Fill the struct from a `DiffusionParams` and `RowBuffers`, which must outlive it."""
    bounds: I32 = buffers.bounds
    run_counts: I32 = buffers.run_counts
    run_starts: I32x3 = buffers.run_starts
    length: Size
    row.targets, row.weights, row.usual = _floats(buffers.targets), _floats(buffers.weights), _floats(buffers.usual)
    row.taps, row.cautions, row.shown = _floats(buffers.taps), _floats(buffers.cautions), _floats(buffers.shown)
    # Both are read to the left of the first pixel: errors by one color, and costs by two pixels.
    row.errors, row.costs = _floats(buffers.errors) + 4, _floats(buffers.costs) + 2
    row.bounds, row.run_counts = cython.address(bounds[0]), cython.address(run_counts[0])
    row.run_starts = cython.cast(cython.pointer[Occurrence], cython.address(run_starts[0, 0, 0]))
    row.depth, row.rate = params.search_depth, params.tradeoff.rate
    row.packing, row.window = params.costs.pixels_per_byte, params.costs.window
    row.match_bits, row.distance_bits = params.costs.match_bits, params.costs.distance_bits
    literal_bits: cython.float = params.costs.literal_bits
    row.patience, row.literal_price = row.match_bits * row.rate, literal_bits * row.rate
    for length in range(LONGEST_MATCH + 1):  # a match is three bytes at least
        row.length_prices[length] = (
            row.rate * log2f(length / (3.0 * row.packing)) if length >= 3 * row.packing else INFINITY
        )


def diffuse(
    pixels: InU32x2, lookup: Any, held: InI16x2, shown: InU32x2, weights: InF32x2, params: Any, buffers: Any, out: U8x2
) -> None:
    """Floyd-Steinberg diffusion that minimizes weighted error plus a rate times the bits that the codec will spend.

    At each pixel it weighs a literal, the nearest entry, against matches: the run of the left index, the row
    above, and the latest places where the nearest entry began a run. A match's error is carried forward like any
    other. With a rate of 0 it is plain diffusion.

    `pixels` and `out` are (height, width). `held` is that too, or empty, and pins pixels to entries, with -1 for
    none. So is `shown`, the screen, whose opaque pixels entry 0 then keeps; that must be the only one that is not
    opaque. `weights` are by 4 x 4 block. `lookup` is a `PaletteLookup`.
    """
    palette = cython.declare(Palette)
    row = cython.declare(Row)
    width: Size = pixels.shape[1]
    three: cython.float = 3  # a literal would be a double, and halve the lanes
    five: cython.float = 5
    seventh: cython.float = 1.0 / 7
    share: cython.float = USUAL_SHARE
    x: Size
    y: Size
    at: Size
    axis: Size
    load_palette(cython.address(palette), lookup)
    _load_row(cython.address(row), params, buffers)
    row.colors, row.width, row.keep = palette.colors, width, 0 if shown.shape[0] else -1
    translucent: cython.bint = lookup.first_opaque > 0
    rough: InF32 = params.tradeoff.rough_strengths
    gentle: InF32 = params.tradeoff.smooth_strengths
    limit: cython.float = params.tradeoff.max_inherited_error
    caution: cython.float = params.tradeoff.smooth_caution
    margin: cython.p_float = row.costs - 2
    with cython.nogil:
        for x in range(width):
            row.usual[x] = row.literal_price
        for y in range(pixels.shape[0]):
            source: cython.p_const_uint = cython.address(pixels[y, 0])
            for x in range(0 if y & 3 else weights.shape[1]):
                weight: cython.float = weights[y >> 2, x]
                smooth: cython.float = min(max((weight - SMOOTH_WEIGHT) * 8, 0), 1)
                row.cautions[x] = 1 + caution * smooth * smooth
                for axis in range(4):
                    row.weights[4 * x + axis] = weight
                    row.taps[4 * x + axis] = (rough[axis] + (gentle[axis] - rough[axis]) * smooth) * 7 / 16
            convert_pixels(source, width, cython.address(palette.space), row.targets)
            for x in range(weights.shape[1]):
                for at in range(16):
                    errors: cython.p_float = row.errors + 16 * x + at
                    inherited: cython.float = (errors - 4)[0] + five * errors[0] + three * errors[4]
                    row.targets[16 * x + at] += min(
                        max(inherited * seventh * row.taps[4 * x + (at & 3)], -limit), limit
                    )
            for x in range(width):
                row.bounds[x] = palette.first_opaque if source[x] >> 24 == 255 else 0
            if shown.shape[0]:
                convert_pixels(cython.address(shown[y, 0]), width, cython.address(palette.space), row.shown)
                row.pixels, row.shown_pixels = source, cython.address(shown[y, 0])
                for x in range(width):
                    row.bounds[x] = 0 if shown[y, x] >> 24 == 255 else row.bounds[x]
            entry: cython.int = -1
            for x in range(width if palette.has_solids else 0):
                if not x or source[x] != source[x - 1]:
                    entry = solid_entry(cython.address(palette), source[x])
                row.bounds[x] = ~entry if entry >= 0 else row.bounds[x]
            for x in range(width if held.shape[0] else 0):
                row.bounds[x] = ~held[y, x] if held[y, x] >= 0 else row.bounds[x]

            # A constant number of axes lets the compiler unroll. With only opaque entries, alpha has no say.
            if translucent:
                _choose_indices(cython.address(row), 4, cython.address(palette), source, y, cython.address(out[y, 0]))
            else:
                _choose_indices(cython.address(row), 3, cython.address(palette), source, y, cython.address(out[y, 0]))

            margin[0] = margin[1] = margin[2]
            margin[width + 2] = margin[width + 3] = margin[width + 1]
            for x in range(width):
                near: cython.float = margin[x] + margin[x + 1] + margin[x + 2] + margin[x + 3] + margin[x + 4]
                row.usual[x] = (three * row.usual[x] + near * share) / five
