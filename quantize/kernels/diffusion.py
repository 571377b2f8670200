"""Error diffusion with a rate term."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, log2f
from cython.cimports.quantize.kernels.arrays import I32, F32x2, InF32x2, InI16x2, InU32x2, Size, U8x2
from cython.cimports.quantize.kernels.entries import Color, Palette, solid_entry
from cython.cimports.quantize.kernels.palette import about_nearest, convert_pixels, open_palette

# A row in the making.
Row = cython.struct(
    targets=cython.p_float,  # the colors, plus the error from the row above
    errors=cython.p_float,
    weights=cython.p_float,  # how much error shows
    usual=cython.p_float,  # what a pixel cost here in the rows above
    costs=cython.p_float,
    bounds=cython.p_int,  # the lowest entry that a pixel may take, or, if it is held to one, ~that
    colors=cython.p_const_float,
    recent=cython.p_int,  # how often each entry began a run; then, by entry, the rows and columns of the latest
    width=Size,
    packing=Size,
    depth=Size,
    rate=cython.float,
    literal_price=cython.float,
    taps=cython.p_float,  # by block of 4 pixels and by axis: the share of the error that goes to the right
    cautions=cython.p_float,  # by block: how many times its error a match is charged
    patience=cython.float,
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
def _error(row: cython.pointer[Row], axes: Size, target: Color, entry: Size) -> Color:
    color: cython.p_const_float = row.colors + 4 * entry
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
            error = _error(row, axes, _target(row, axes, x + at, error), entry)
            gain += row.usual[x + at] - _cost(row, axes, x + at, error) * caution
        elif entry == ~bound:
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
            error = _error(row, axes, _target(row, axes, x + at, error), entry)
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
    """About what deflate charges for a match that many pixels back."""
    return row.rate * (6 + cython.cast(cython.float, 0.85) * log2f(cython.cast(cython.float, back) / row.packing))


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
    window: Size = 32000 * row.packing
    run_price: cython.float = 6 * row.rate
    above_price: cython.float = _match_price(row, width)
    left: Color = Color(0, 0, 0, 0)
    x: Size = 0
    while x < width:
        literal: cython.int = ~row.bounds[x]
        error: Color = Color(0, 0, 0, 0)
        if literal < 0:
            target: Color = _target(row, axes, x, left)
            literal = about_nearest(palette, pixels[x], target)
            error = _error(row, axes, target, literal)
        cost: cython.float = row.literal_price + _cost(row, axes, x, error)
        best = Token(out, 0, 1, cost, row.usual[x] - cost)
        if row.rate:
            longest: Size = min(width - x, 64)
            if x:
                _try_match(row, axes, x, left, out + x - 1, 0, longest, run_price, cython.address(best))
            if y and width < window and not (best.length == 64 and row.bounds[x] < 0):
                _try_match(row, axes, x, left, out + x - width, 1, longest, above_price, cython.address(best))
            for at in range(min(row.depth, row.recent[literal]) if row.depth and best.length < 64 else 0):
                place: cython.p_int = row.recent + 256 + 2 * (literal * row.depth + at)
                back: Size = (y - place[0]) * width + x - place[1]
                if 3 * row.packing <= back < window and not (x - place[1]) & (row.packing - 1):
                    reach: Size = min(longest, back, width - place[1])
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
                place = row.recent + 256 + 2 * (out[at] * row.depth + (row.recent[out[at]] & (row.depth - 1)))
                place[0], place[1] = y, at
                row.recent[out[at]] += 1
        x += best.length


def diffuse(
    pixels: InU32x2,
    tables: Any,
    held: InI16x2,
    weights: InF32x2,
    strengths: InF32x2,
    limit: cython.float,
    rate: cython.float,
    literal_bits: cython.float,
    packing: Size,
    depth: Size,
    caution: cython.float,
    scratch: F32x2,
    bounds: I32,
    recent: I32,
    out: U8x2,
) -> None:
    """Floyd-Steinberg diffusion that minimizes weighted error plus `rate` times the bits that deflate will spend.

    At each pixel it weighs a literal, the nearest entry, against matches: the run of the left index, the row
    above, and the `depth` latest places where the nearest entry stood. A match's error is carried forward like
    any other. With a rate of 0 it is plain diffusion.

    `held` (or empty) pins pixels to entries, -1 for none. `weights` are by 4 x 4 block. `strengths` are by axis,
    for rough and for smooth blocks. In smooth ones, where streaks would show, a match pays `caution` times its
    error on top. `limit` caps the error that a pixel takes from above.
    `packing` is pixels a byte. `scratch` is zeroed
    (13, width + 32); `bounds` is a row; `recent` is zeroed, 256 + 512 * depth long; `depth` is 0 or a power of 2.
    """
    palette = cython.declare(Palette)
    row = cython.declare(Row)
    width: Size = pixels.shape[1]
    three: cython.float = 3  # a literal would be a double, and halve the lanes
    five: cython.float = 5
    share: cython.float = 0.38  # a little under 2 / 5, so that a match must do better than usual
    seventh: cython.float = 1.0 / 7
    x: Size
    y: Size
    at: Size
    axis: Size
    open_palette(cython.address(palette), tables)
    translucent: cython.bint = tables[2] > 0
    row.targets, row.errors = cython.address(scratch[0, 0]), cython.address(scratch[4, 4])
    row.weights, row.usual = cython.address(scratch[8, 0]), cython.address(scratch[9, 0])
    margin: cython.p_float = cython.address(scratch[10, 0])
    row.costs, row.bounds, row.recent = margin + 2, cython.address(bounds[0]), cython.address(recent[0])
    row.colors, row.width, row.packing, row.depth = palette.colors, width, packing, depth
    row.rate, row.patience, row.literal_price = rate, 6 * rate, literal_bits * rate
    row.taps, row.cautions = cython.address(scratch[11, 0]), cython.address(scratch[12, 0])
    for at in range(65):
        row.length_prices[at] = rate * log2f(at / (3.0 * packing)) if at >= 3 * packing else INFINITY
    with cython.nogil:
        for x in range(width):
            row.usual[x] = row.literal_price
        for y in range(pixels.shape[0]):
            source: cython.p_const_uint = cython.address(pixels[y, 0])
            for x in range(0 if y & 3 else weights.shape[1]):
                weight: cython.float = weights[y >> 2, x]
                smooth: cython.float = min(max((weight - 0.82) * 8, 0), 1)
                row.cautions[x] = 1 + caution * smooth * smooth
                for axis in range(4):
                    row.weights[4 * x + axis] = weight
                    row.taps[4 * x + axis] = (
                        (strengths[0, axis] + (strengths[1, axis] - strengths[0, axis]) * smooth) * 7 / 16
                    )
            convert_pixels(source, width, palette.space, row.targets)
            for x in range(weights.shape[1]):
                for at in range(16):
                    errors: cython.p_float = row.errors + 16 * x + at
                    inherited: cython.float = (errors - 4)[0] + five * errors[0] + three * errors[4]
                    row.targets[16 * x + at] += min(
                        max(inherited * seventh * row.taps[4 * x + (at & 3)], -limit), limit
                    )
            for x in range(width):
                row.bounds[x] = palette.first_opaque if source[x] >> 24 == 255 else 0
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
