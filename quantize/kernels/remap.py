"""From pixels to palette indices: the nearest entry, an ordered pattern, or error diffusion with a rate term.

A color is four floats in the working space. A `space` is 256 curve values, a 3 x 3 matrix, a bias (negative for
no cube root), a second 3 x 3 matrix, the lightness of mid-gray, and the scale of alpha.
"""

import cython
from cython.cimports.libc.math import INFINITY, log2f
from cython.cimports.quantize.kernels.arrays import (
    F32,
    I32,
    U8,
    U32,
    F32x2,
    InF32,
    InF32x2,
    InI16x2,
    InU8,
    InU32,
    InU32x2,
    Size,
    U8x2,
    Word,
)

Bits = cython.union(number=cython.float, bits=cython.int)

# Entries sorted by lightness, one array of 288 an axis, far-off ones padding the end.
Search = cython.struct(
    axes=cython.float[1152],
    entries=cython.uchar[288],
    starts=cython.uchar[256],  # where to begin looking, by lightness
    count=cython.int,
    low=cython.float,
    density=cython.float,
)

# Entries are numbered with the opaque ones last.
Palette = cython.struct(
    space=cython.p_const_float,
    colors=cython.p_const_float,
    first_opaque=cython.int,
    count=cython.int,
    searches=Search[2],  # all entries, and the opaque ones
    solid_keys=Word[4096],  # a hash table of the colors that always take one entry
    solid_entries=cython.short[4096],
    has_solids=cython.bint,
)

# A row in the making.
Row = cython.struct(
    targets=cython.p_float,  # the colors, plus the error from the row above
    errors=cython.p_float,
    weights=cython.p_float,  # how much error shows
    usual=cython.p_float,  # what a pixel cost here in the rows above
    costs=cython.p_float,
    bounds=cython.p_int,  # the lowest entry that a pixel may take, or, if it is held to one, ~that
    colors=cython.p_const_float,
    taps=cython.float[4],  # the share of each axis's error that goes to the right
    patience=cython.float,
    length_prices=cython.float[65],
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cube_root(value: cython.float) -> cython.float:
    """By Newton's method on the inverse, which needs no division and so vectorizes well."""
    guess = cython.declare(Bits)
    third: cython.float = 1.0 / 3
    four: cython.float = 4
    guess.number = value
    guess.bits = 0x54A2FA8C - cython.cast(cython.int, cython.cast(cython.float, guess.bits) * third)
    inverse: cython.float = guess.number
    for _ in range(3):
        inverse = inverse * third * (four - value * inverse * inverse * inverse)
    return value * inverse * inverse


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _convert(pixels: cython.p_const_uint, size: Size, space: cython.p_const_float, out: cython.p_float) -> cython.void:
    """Colors are weighted by alpha about mid-gray, so distance is the mean of that over black and over white."""
    planes = cython.declare(cython.float[192])
    m = cython.declare(cython.float[21])
    start: Size
    at: Size
    for at in range(21):
        m[at] = space[256 + at]
    for start in range(0, size, 64):
        some: Size = min(size - start, 64)
        for at in range(some):
            pixel: Word = pixels[start + at]
            planes[at], planes[64 + at], planes[128 + at] = space[pixel & 255], space[pixel >> 8 & 255], space[pixel >> 16 & 255]
        if m[9] >= 0:
            for at in range(some):
                r: cython.float = planes[at]
                g: cython.float = planes[64 + at]
                b: cython.float = planes[128 + at]
                planes[at] = _cube_root(m[0] * r + m[1] * g + m[2] * b + m[9])
                planes[64 + at] = _cube_root(m[3] * r + m[4] * g + m[5] * b + m[9])
                planes[128 + at] = _cube_root(m[6] * r + m[7] * g + m[8] * b + m[9])
        for at in range(some):
            r, g, b = planes[at], planes[64 + at], planes[128 + at]
            alpha: cython.float = cython.cast(cython.int, pixels[start + at] >> 24) / cython.cast(cython.float, 255)
            out[4 * (start + at)] = (m[10] * r + m[11] * g + m[12] * b - m[19]) * alpha
            out[4 * (start + at) + 1] = (m[13] * r + m[14] * g + m[15] * b) * alpha
            out[4 * (start + at) + 2] = (m[16] * r + m[17] * g + m[18] * b) * alpha
            out[4 * (start + at) + 3] = m[20] * alpha


def convert(pixels: InU32, space: InF32, out: F32x2) -> None:
    """Pixels as (n, 4) colors in the working space."""
    with cython.nogil:
        _convert(cython.address(pixels[0]), pixels.shape[0], cython.address(space[0]), cython.address(out[0, 0]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort_for_search(search: cython.pointer[Search], colors: cython.p_const_float, first: Size, stop: Size) -> cython.void:
    entry: Size
    place: Size
    axis: Size
    search.count = stop - first
    for entry in range(first, stop):
        place = entry - first
        while place and colors[4 * search.entries[place - 1]] > colors[4 * entry]:
            search.entries[place] = search.entries[place - 1]
            place -= 1
        search.entries[place] = entry
    for place in range(288):
        for axis in range(4):
            search.axes[288 * axis + place] = colors[4 * search.entries[place] + axis] if place < search.count else 1e15
    search.low = search.axes[0]
    search.density = 255 / max(search.axes[search.count - 1] - search.low, 1e-3)
    place = 0
    for entry in range(256):
        while place < search.count and (search.axes[place] - search.low) * search.density < entry + 0.5:
            place += 1
        search.starts[entry] = max(min(place - 16, search.count - 32), 0)


@cython.cfunc
def _open(
    palette: cython.pointer[Palette], space: InF32, colors: InF32x2, first_opaque: Size, solids: InU32, solid_entries: InU8
) -> cython.void:
    at: Size
    palette.space, palette.colors = cython.address(space[0]), cython.address(colors[0, 0])
    palette.count, palette.has_solids = colors.shape[0], solids.shape[0] > 0
    palette.first_opaque = first_opaque if first_opaque < colors.shape[0] else 0
    _sort_for_search(cython.address(palette.searches[0]), palette.colors, 0, palette.count)
    _sort_for_search(cython.address(palette.searches[1]), palette.colors, palette.first_opaque, palette.count)
    for at in range(4096):
        palette.solid_entries[at] = -1
    for at in range(min(solids.shape[0], 2048)):
        slot: Size = _slot(palette, solids[at])
        palette.solid_keys[slot], palette.solid_entries[slot] = solids[at], solid_entries[at]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(pixel: Word, bits: cython.int) -> Size:
    return cython.cast(Word, pixel * cython.cast(Word, 0x7FEB352D)) >> (32 - bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot(palette: cython.pointer[Palette], pixel: Word) -> Size:
    slot: Size = _hash(pixel, 12)
    while palette.solid_entries[slot] >= 0 and palette.solid_keys[slot] != pixel:
        slot = (slot + 1) & 4095
    return slot


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _solid(palette: cython.pointer[Palette], pixel: Word) -> cython.int:
    """The entry that a pixel always takes, or -1. Every transparent pixel is the color 0."""
    return palette.solid_entries[_slot(palette, pixel if pixel >> 24 else 0)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest(search: cython.pointer[Search], color: cython.p_const_float) -> cython.int:
    """The nearest entry. It tries 32 of about the color's lightness, then more while one could be nearer."""
    distances = cython.declare(cython.int[32])  # the bits of floats from zero up order as integers do
    value = cython.declare(Bits)
    best = cython.declare(Bits)
    lane: cython.int
    light: cython.float = color[0]
    band: cython.float = (light - search.low) * search.density
    low: Size = search.starts[cython.cast(Size, min(max(band, cython.cast(cython.float, 0)), cython.cast(cython.float, 255)))]
    high: Size = low + 32
    start: Size = low
    winner: Size = 0
    best.number = INFINITY
    while True:
        axes: cython.p_float = search.axes + start
        least: cython.int = 0x7FFFFFFF
        for lane in range(32):
            a: cython.float = axes[lane] - light
            b: cython.float = axes[288 + lane] - color[1]
            c: cython.float = axes[576 + lane] - color[2]
            d: cython.float = axes[864 + lane] - color[3]
            value.number = (a * a + b * b) + (c * c + d * d)
            distances[lane] = value.bits
            least = min(least, value.bits)
        if least < best.bits:
            best.bits = least
            first: cython.int = 0
            for lane in range(32):
                first = max(first, (31 - lane) & -cython.cast(cython.int, distances[lane] == least))
            winner = start + 31 - first
        if low and (a := max(light - search.axes[low - 1], cython.cast(cython.float, 0))) * a < best.number:
            start = low = max(low - 32, 0)
        elif high < search.count and (a := max(search.axes[high] - light, cython.cast(cython.float, 0))) * a < best.number:
            start, high = high, high + 32
        else:
            return search.entries[winner]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _search_for(palette: cython.pointer[Palette], pixel: Word) -> cython.pointer[Search]:
    """Opaque pixels stay opaque."""
    return cython.address(palette.searches[pixel >> 24 == 255])


def nearest(
    pixels: InU32, space: InF32, colors: InF32x2, first_opaque: Size, solids: InU32, solid_entries: InU8,
    seen: U32, answers: U8, out: U8,
) -> None:
    """Each pixel's nearest entry. `seen` (zeroed) and `answers` are a cache of 2**16 colors."""
    palette = cython.declare(Palette)
    missed = cython.declare(Word[256])
    places = cython.declare(Size[256])
    converted = cython.declare(cython.float[1024])
    start: Size
    at: Size
    _open(cython.address(palette), space, colors, first_opaque, solids, solid_entries)
    with cython.nogil:
        answers[0] = max(_solid(cython.address(palette), 0), 0)
        for start in range(0, pixels.shape[0], 256):
            misses: Size = 0
            for at in range(start, min(start + 256, pixels.shape[0])):
                pixel: Word = pixels[at]
                out[at] = answers[_hash(pixel, 16)]
                missed[misses], places[misses] = pixel, at
                misses += seen[_hash(pixel, 16)] != pixel
            _convert(missed, misses, palette.space, converted)
            for at in range(misses):
                pixel = missed[at]
                slot: Size = _hash(pixel, 16)
                if seen[slot] != pixel:
                    entry: cython.int = _solid(cython.address(palette), pixel)
                    if entry < 0:
                        entry = _nearest(_search_for(cython.address(palette), pixel), converted + 4 * at)
                    seen[slot], answers[slot] = pixel, entry
                out[places[at]] = answers[slot]


def ordered(
    pixels: InU32x2, top: Size, space: InF32, colors: InF32x2, first_opaque: Size, solids: InU32, solid_entries: InU8,
    strength: cython.float, thresholds: InU8, seen: U32, mixes: U8x2, out: U8x2,
) -> None:
    """Pattern dithering (Knoll): a color becomes the mix of entries that repeated error feedback picks, sorted by
    lightness, and the 8 x 8 `thresholds`, from 0 to 63, pick from the mix.

    The pixels begin at row `top`. `seen` (zeroed) and `mixes` are a cache of 2**16 colors.
    """
    palette = cython.declare(Palette)
    color = cython.declare(cython.float[4])
    target = cython.declare(cython.float[4])
    size: Size = mixes.shape[1]
    x: Size
    y: Size
    step: Size
    axis: Size
    _open(cython.address(palette), space, colors, first_opaque, solids, solid_entries)
    with cython.nogil:
        mixes[0, :] = max(_solid(cython.address(palette), 0), 0)
        for y in range(pixels.shape[0]):
            for x in range(pixels.shape[1]):
                pixel: Word = pixels[y, x]
                mix: cython.p_uchar = cython.address(mixes[_hash(pixel, 16), 0])
                if seen[_hash(pixel, 16)] != pixel:
                    seen[_hash(pixel, 16)] = pixel
                    solid: cython.int = _solid(cython.address(palette), pixel)
                    _convert(cython.address(pixel), 1, palette.space, color)
                    for axis in range(4):
                        target[axis] = color[axis]
                    for step in range(size):
                        entry: cython.int = solid if solid >= 0 else _nearest(_search_for(cython.address(palette), pixel), target)
                        for axis in range(4):
                            target[axis] = color[axis] + strength * (target[axis] - colors[entry, axis])
                        place: Size = step
                        while place and colors[mix[place - 1], 0] > colors[entry, 0]:
                            mix[place] = mix[place - 1]
                            place -= 1
                        mix[place] = entry
                out[y, x] = mix[thresholds[(top + y & 7) * 8 + (x & 7)] * size >> 6]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(row: cython.pointer[Row], x: Size, entry: Size, error: cython.p_float) -> cython.float:
    """Turn the left pixel's error into this one's, were it to take `entry`. Returns what that would cost."""
    squares = cython.declare(cython.float[4])
    axis: Size
    for axis in range(4):
        error[axis] = (row.targets[4 * x + axis] - row.colors[4 * entry + axis]) + error[axis] * row.taps[axis]
        squares[axis] = error[axis] * error[axis]
    return row.weights[x] * ((squares[0] + squares[2]) + (squares[1] + squares[3]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try_match(
    row: cython.pointer[Row], x: Size, source: cython.p_const_uchar, stride: Size, longest: Size, price: cython.float, best: cython.p_float
) -> Size:
    """Follow earlier indices from `x` on. Returns the length at which they gain most over the usual cost, if
    that beats `best`, which it then raises; or else 0. A stride of 0 repeats one index."""
    error = cython.declare(cython.float[4])
    at: Size
    length: Size = 0
    gain: cython.float = -price
    peak: cython.float = gain
    record: cython.float = best[0]
    for at in range(4):
        error[at] = row.errors[4 * x - 4 + at]
    for at in range(longest):
        entry: cython.int = source[at * stride]
        bound: cython.int = row.bounds[x + at]
        if bound >= 0:
            if entry < bound:
                break
            gain += row.usual[x + at] - _step(row, x + at, entry, error)
        elif entry == ~bound:
            error[0] = error[1] = error[2] = error[3] = 0
            gain += row.usual[x + at]
        else:
            break
        if gain < peak - row.patience:
            break
        peak = max(peak, gain)
        net: cython.float = gain - row.length_prices[at + 1]
        length += (at + 1 - length) & -cython.cast(Size, net > record)
        record = max(record, net)
    best[0] = record
    return length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _commit(
    row: cython.pointer[Row], x: Size, source: cython.p_const_uchar, stride: Size, length: Size, price: cython.float, out: cython.p_uchar
) -> cython.void:
    error = cython.declare(cython.float[4])
    at: Size
    axis: Size
    for axis in range(4):
        error[axis] = row.errors[4 * x - 4 + axis]
    for at in range(length):
        entry: cython.uchar = source[at * stride]
        if row.bounds[x + at] >= 0:
            price += _step(row, x + at, entry, error)
        else:
            error[0] = error[1] = error[2] = error[3] = 0
        for axis in range(4):
            row.errors[4 * (x + at) + axis] = error[axis]
        out[x + at] = entry
    price /= length
    for at in range(8):  # a fixed count does not mispredict, and the next token overwrites the excess
        row.costs[x + at] = price
    for at in range(8, length):
        row.costs[x + at] = price


def diffuse(
    pixels: InU32x2, space: InF32, colors: InF32x2, first_opaque: Size, solids: InU32, solid_entries: InU8,
    held: InI16x2, weights: InF32x2, strengths: InF32, limit: cython.float,
    rate: cython.float, literal_bits: cython.float, packing: Size, depth: Size,
    scratch: F32x2, bounds: I32, recent: I32, out: U8x2,
) -> None:
    """Floyd-Steinberg diffusion that minimizes weighted error plus `rate` times the bits that deflate will spend.

    At each pixel it weighs a literal, the nearest entry, against matches: the run of the left index, the row
    above, and the `depth` latest places where the nearest entry stood. A match's error is carried forward like
    any other. With a rate of 0 it is plain diffusion.

    `held` (or empty) pins pixels to entries, -1 for none. `weights` are by 4 x 4 block. `strengths` are by axis,
    and `limit` caps the error that a pixel takes from above. `packing` is pixels a byte. `scratch` is zeroed
    (12, width + 16); `bounds` is a row; `recent` is zeroed, 256 * (depth + 1) long; `depth` is 0 or a power of 2.
    """
    palette = cython.declare(Palette)
    state = cython.declare(Row)
    target = cython.declare(cython.float[4])
    taps = cython.declare(cython.float[4])
    best = cython.declare(cython.float)
    literal = cython.declare(cython.uchar)
    width: Size = pixels.shape[1]
    line: Size = (width + packing - 1) // packing + 1  # bytes
    x: Size
    y: Size
    at: Size
    axis: Size
    found: Size
    _open(cython.address(palette), space, colors, first_opaque, solids, solid_entries)
    row: cython.pointer[Row] = cython.address(state)
    row.targets, row.errors = cython.address(scratch[0, 0]), cython.address(scratch[4, 4])
    row.weights, row.usual, row.costs = cython.address(scratch[8, 0]), cython.address(scratch[9, 0]), cython.address(scratch[10, 2])
    row.bounds, row.colors, row.patience = cython.address(bounds[0]), palette.colors, 6 * rate
    run_price: cython.float = 6 * rate
    above_price: cython.float = (6 + 0.85 * log2f(line)) * rate
    literal_price: cython.float = literal_bits * rate
    for axis in range(4):
        row.taps[axis], taps[axis] = strengths[axis] * 7 / 16, strengths[axis] / 16
    for at in range(65):
        row.length_prices[at] = rate * log2f(at / (3.0 * packing)) if at >= 3 * packing else INFINITY
    with cython.nogil:
        for x in range(width):
            row.usual[x] = literal_price
        for y in range(pixels.shape[0]):
            source: cython.p_const_uint = cython.address(pixels[y, 0])
            indices: cython.p_uchar = cython.address(out[y, 0])
            _convert(source, width, palette.space, row.targets)
            for x in range(width):
                for axis in range(4):
                    at = 4 * x + axis
                    inherited: cython.float = row.errors[at - 4] + row.errors[at] * cython.cast(cython.float, 5) + row.errors[at + 4] * cython.cast(cython.float, 3)
                    row.targets[at] += min(max(inherited * taps[axis], -limit), limit)
            for x in range(weights.shape[1]):
                for at in range(4):
                    row.weights[4 * x + at] = weights[y >> 2, x]
            for x in range(width):
                row.bounds[x] = palette.first_opaque if source[x] >> 24 == 255 else 0
            if palette.has_solids or held.shape[0]:
                for x in range(width):
                    entry: cython.int = held[y, x] if held.shape[0] and held[y, x] >= 0 else _solid(cython.address(palette), source[x])
                    row.bounds[x] = ~entry if entry >= 0 else row.bounds[x]

            x = 0
            while x < width:
                length: Size = 0
                origin: cython.p_const_uchar = cython.address(literal)
                stride: Size = 0
                price: cython.float = literal_price
                longest: Size = min(width - x, 64)
                best = -INFINITY
                if rate and x:
                    length = _try_match(row, x, indices + x - 1, 0, longest, run_price, cython.address(best))
                    origin, price = indices + x - 1, run_price
                if rate and y and line < 32768 and (found := _try_match(row, x, indices + x - width, 1, longest, above_price, cython.address(best))):
                    length, origin, stride, price = found, indices + x - width, 1, above_price

                # No literal can gain more than the usual cost less its own bits.
                if depth or not best >= row.usual[x] - literal_price:
                    literal = ~row.bounds[x]
                    gain: cython.float = row.usual[x] - literal_price
                    if row.bounds[x] >= 0:
                        for axis in range(4):
                            target[axis] = row.targets[4 * x + axis] + row.errors[4 * x - 4 + axis] * row.taps[axis]
                        literal = _nearest(_search_for(cython.address(palette), source[x]), target)
                        for axis in range(4):
                            target[axis] = row.errors[4 * x - 4 + axis]
                        gain -= _step(row, x, literal, target)
                    if not best >= gain:
                        best, length, origin, stride, price = gain, 1, cython.address(literal), 0, literal_price
                    places: cython.p_int = cython.address(recent[256 + literal * depth - (not depth)])
                    for at in range(min(depth, recent[literal]) if length < 64 else 0):
                        back: Size = y * width + x - places[at]
                        if back * line < 32000 * width and back >= 3 * packing and (x - places[at] % width) % packing == 0:
                            far_price: cython.float = (6 + 0.85 * log2f(back / cython.cast(cython.float, packing))) * rate
                            reach: Size = min(longest, back, width - places[at] % width)
                            if found := _try_match(row, x, indices + x - back, 1, reach, far_price, cython.address(best)):
                                length, origin, stride, price = found, indices + x - back, 1, far_price
                _commit(row, x, origin, stride, length, price, indices)
                for at in range(x, x + length if depth else 0):
                    if at and indices[at] != indices[at - 1]:
                        recent[256 + indices[at] * depth + (recent[indices[at]] & (depth - 1))] = y * width + at
                        recent[indices[at]] += 1
                x += length

            row.costs[-2] = row.costs[-1] = row.costs[0]
            row.costs[width] = row.costs[width + 1] = row.costs[width - 1]
            for x in range(width):
                near: cython.float = row.costs[x - 2] + row.costs[x - 1] + row.costs[x] + row.costs[x + 1] + row.costs[x + 2]
                row.usual[x] = row.usual[x] * cython.cast(cython.float, 0.6) + near * cython.cast(cython.float, 0.076)


def project(points: F32x2, corners: InF32x2, shares: F32) -> None:
    """Move each point to the nearest one in the corners' convex hull, by shifting weight between the two corners
    that pull hardest against each other (Mitchell, Demyanov and Malozemov). `shares` is scratch, one a corner."""
    mix = cython.declare(cython.float[3])
    row: Size
    corner: Size
    axis: Size
    with cython.nogil:
        for row in range(points.shape[0]):
            shares[:] = 0
            shares[0] = 1
            for axis in range(3):
                mix[axis] = corners[0, axis]
            for _ in range(200):
                most: cython.float = -INFINITY
                least: cython.float = INFINITY
                gainer: Size = 0
                loser: Size = 0
                for corner in range(corners.shape[0]):
                    pull: cython.float = 0
                    for axis in range(3):
                        pull += (points[row, axis] - mix[axis]) * corners[corner, axis]
                    if pull > most:
                        most, gainer = pull, corner
                    if pull < least and shares[corner] > 0:
                        least, loser = pull, corner
                if most - least < 0.5:
                    break
                span: cython.float = 0
                for axis in range(3):
                    span += (corners[gainer, axis] - corners[loser, axis]) * (corners[gainer, axis] - corners[loser, axis])
                moved: cython.float = min((most - least) / span, shares[loser])
                shares[gainer] += moved
                shares[loser] -= moved
                for axis in range(3):
                    mix[axis] += moved * (corners[gainer, axis] - corners[loser, axis])
            for axis in range(3):
                points[row, axis] = mix[axis]
