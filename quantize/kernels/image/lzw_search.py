"""A remap that is the LZW coder itself: it covers the pixels with strings that the dictionary holds already."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, sqrtf
from cython.cimports.quantize.kernels.arrays import U8, F32x2, InF32, InU32, Size
from cython.cimports.quantize.kernels.image.entries import LANES, PADDED, Color, Palette, Search, Space, solid_entry
from cython.cimports.quantize.kernels.image.palette import convert_pixels, load_palette, nearest_to

# The lightness of transparency, so that it never stands in for a color; and the weight of a pixel that is pinned.
FAR = cython.declare(cython.float, 1e4)
PINNED = cython.declare(cython.float, 1e12)
RIGHT = cython.declare(cython.float, 7)  # sixteenths of an error; a literal would be a double
ROOTS = cython.declare(cython.int, 256)  # the codes below are entries, and those from here up longer strings

# A string of the dictionary, by its code. A root is no one's child or sibling, so there 0 stands for none.
Node = cython.struct(child=cython.ushort, sibling=cython.ushort, parent=cython.ushort, entry=cython.ushort)
# A string that is being followed: the error at its last pixel, the weighted squares of all, its code, and that of its
# first child.
Path = cython.struct(
    light=cython.float, a=cython.float, b=cython.float, cost=cython.float, code=cython.int, child=cython.int
)

# The pixels of a strip, as one line, since strings run on from row to row. The numbers are those of `SearchParams`.
Line = cython.struct(
    size=Size,
    width=Size,
    targets=cython.pointer[Color],  # the colors, plus the errors that have been passed to them
    shown=cython.pointer[Color],  # on the screen
    weights=cython.p_float,
    taps=cython.p_float,  # a sixteenth of the share of its neighbors' errors that a pixel takes
    colors=Color[257],  # by entry; that of `keep` is set to what is shown, pixel by pixel
    keep=cython.int,  # or ROOTS, if there is no such entry
    patience=cython.float,
    first_patience=cython.float,
    max_error=cython.float,
    usual_errors=cython.float,
    usual_price=cython.float,
    keep_price=cython.float,
    opaque=cython.float,  # on the axis of alpha
    nodes=Node[4352],
    paths=Path[8192],  # those that have reached this pixel, and the next
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance(one: Color, other: Color) -> cython.float:
    light: cython.float = one.light - other.light
    a: cython.float = one.a - other.a
    b: cython.float = one.b - other.b
    return light * light + a * a + b * b


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begin(line: cython.pointer[Line], at: Size, entry: cython.int) -> Path:
    target: Color = line.targets[at]
    color: Color = line.colors[entry]
    cost: cython.float = line.weights[at] * _distance(target, color)
    return Path(
        target.light - color.light, target.a - color.a, target.b - color.b, cost, entry, line.nodes[entry].child
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begin_paths(line: cython.pointer[Line], palette: cython.pointer[Palette], at: Size, best: cython.int) -> Size:
    """Begin a path with the `best` entry for a pixel, and with each that is nearly as good. Returns their number."""
    search: cython.pointer[Search] = cython.address(palette.searches[1])
    target: Color = line.targets[at]
    distances = cython.declare(cython.float[PADDED])
    near = cython.declare(cython.uchar[PADDED])
    place: Size
    reach: cython.float = _distance(target, line.colors[best]) + line.first_patience / line.weights[at]
    line.paths[0], line.paths[1] = _begin(line, at, best), _begin(line, at, line.keep)
    count: Size = 1 + (line.keep < ROOTS and line.keep != best and _distance(target, line.shown[at]) < reach)
    low: Size = search.starts[cython.cast(Size, min(max((target.light - search.low) * search.density, 0), 255))]
    high: Size = low + LANES
    while low and (search.light[low - 1] - target.light) * (search.light[low - 1] - target.light) < reach:
        low = max(low - 8, 0)
    while high < search.count and (search.light[high] - target.light) * (search.light[high] - target.light) < reach:
        high += 8
    for place in range(low, high):
        distances[place] = _distance(target, Color(search.light[place], search.a[place], search.b[place], 0))
    n_near: Size = 0
    for place in range(low, high):
        near[n_near] = search.entries[place]
        n_near += (distances[place] < reach) & (search.entries[place] != best)
    for place in range(n_near):
        line.paths[count + place] = _begin(line, at, near[place])
    return count + n_near


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _wanted(line: cython.pointer[Line], at: Size, path: Path) -> Color:
    """What a pixel should be, given a path's error at the one before."""
    target: Color = line.targets[at]
    tap: cython.float = line.taps[at] * RIGHT
    return Color(target.light + path.light * tap, target.a + path.a * tap, target.b + path.b * tap, line.opaque)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _usual_cost(line: cython.pointer[Line], palette: cython.pointer[Palette], at: Size, leader: Path) -> cython.float:
    """What a pixel would cost in some later string: the usual bits, and the error of its nearest entry or of "keep"."""
    wanted: Color = _wanted(line, at, leader)
    weight: cython.float = line.weights[at]
    kept: cython.float = line.keep_price + weight * _distance(wanted, line.shown[at])
    if kept <= line.usual_price or weight == PINNED:
        return min(kept, line.usual_price)
    error: cython.float = _distance(wanted, line.colors[nearest_to(palette, True, wanted)])
    return min(kept, line.usual_price + line.usual_errors * weight * error)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _best_string(line: cython.pointer[Line], palette: cython.pointer[Palette], at: Size) -> cython.int:
    """The code of the string that saves most over the usual cost, from a pixel on. The likely ones advance in step."""
    paths: cython.pointer[Path] = line.paths
    longer: cython.pointer[Path] = line.paths + 4096
    target: Color = _wanted(line, at, Path(0, 0, 0, 0, 0, 0))
    number: Size
    line.colors[line.keep] = line.shown[at]
    best: cython.int = nearest_to(palette, True, target)
    if line.keep < ROOTS and _distance(target, line.shown[at]) <= _distance(target, line.colors[best]):
        best = line.keep
    count: Size = _begin_paths(line, palette, at, best)
    leader: Size = 0  # the cheapest path
    to_beat: cython.float = paths[0].cost  # the best string's, plus the usual cost of the pixels since its end
    while count and (at := at + 1) < line.size:
        line.colors[line.keep] = line.shown[at]
        weight: cython.float = line.weights[at]
        limit: cython.float = to_beat + line.patience
        if paths[leader].cost >= limit:
            break
        to_beat += _usual_cost(line, palette, at, paths[leader])
        least: cython.float = INFINITY
        n_longer: Size = 0
        # Every child is stored, and weeded out at the next pixel: a branch on a fresh sum is slow to mispredict.
        for number in range(count):
            path: Path = paths[number]
            code: cython.int = path.child & -cython.cast(cython.int, path.cost < limit)
            wanted: Color = _wanted(line, at, path) if code else target
            while code:
                node: Node = line.nodes[code]
                color: Color = line.colors[node.entry]
                cost: cython.float = path.cost + weight * _distance(wanted, color)
                longer[n_longer] = Path(
                    wanted.light - color.light, wanted.a - color.a, wanted.b - color.b, cost, code, node.child
                )
                leader += (n_longer - leader) & -cython.cast(Size, cost < least)
                least, n_longer, code = min(least, cost), n_longer + 1, node.sibling
        best += (longer[leader].code - best) & -cython.cast(cython.int, least < to_beat)
        paths, longer, count, to_beat = longer, paths, n_longer, min(to_beat, least)
    return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(color: Color, share: cython.float, error: Color) -> Color:
    return Color(
        color.light + share * error.light,
        color.a + share * error.a,
        color.b + share * error.b,
        color.alpha + share * error.alpha,
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pass_errors(
    line: cython.pointer[Line], start: Size, stop: Size, out: cython.p_const_uchar, last: cython.pointer[Color]
) -> cython.void:
    """Diffuse the errors of a string's pixels, by Floyd and Steinberg. `last` holds those of the two before."""
    at: Size
    limit: cython.float = line.max_error
    second: Color = last[0]
    first: Color = last[1]
    for at in range(start, stop):
        line.colors[line.keep] = line.shown[at]
        error: Color = _add(line.targets[at], -1, line.colors[out[at]])
        error = _add(error, line.taps[at] * RIGHT, first) if at > start else error
        if _distance(error, Color(0, 0, 0, 0)) > limit * limit:
            error = _add(Color(0, 0, 0, 0), limit / sqrtf(_distance(error, Color(0, 0, 0, 0))), error)
        below: Size = at + line.width - 1
        line.targets[below] = _add(line.targets[below], line.taps[below], _add(_add(second, 5, first), 3, error))
        second, first = first, error
    line.targets[stop] = _add(line.targets[stop], line.taps[stop] * RIGHT, first)
    last[0], last[1] = second, first


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _learn(line: cython.pointer[Line], code: cython.int, parent: cython.int, entry: cython.int) -> cython.void:
    """Give a code to a string and one more entry. If that has a code already, the new one is never used."""
    other: cython.int = line.nodes[parent].child
    while other:
        if line.nodes[other].entry == entry:
            return
        other = line.nodes[other].sibling
    line.nodes[code] = Node(0, line.nodes[parent].child, parent, entry)
    line.nodes[parent].child = code


def search(
    pixels: InU32, shown: InU32, weights: InF32, lookup: Any, params: Any, scratch: F32x2, out: U8, breaks: U8
) -> None:
    """Choose the entry of each of (n,) pixels, for the least weighted error plus a rate times LZW's bits.

    The transparent entry keeps what is `shown`. A weight of 0 pins a pixel to its very color. `breaks` (zeroed)
    gets a 1 where a string begins, and a 2 where the dictionary is new as well. `scratch` is (10, n + width).
    """
    palette = cython.declare(Palette)
    line = cython.declare(Line)
    last = cython.declare(Color[2], [Color(0, 0, 0, 0), Color(0, 0, 0, 0)])
    size: Size = pixels.shape[0]
    at: Size
    code: cython.int
    load_palette(cython.address(palette), lookup)
    line.size, line.width, line.keep = size, scratch.shape[1] - size, 0 if lookup.first_opaque else ROOTS
    line.targets = cython.cast(cython.pointer[Color], cython.address(scratch[0, 0]))
    line.shown = cython.cast(cython.pointer[Color], cython.address(scratch[4, 0]))
    line.weights, line.taps = cython.address(scratch[8, 0]), cython.address(scratch[9, 0])
    line.patience, line.first_patience, line.max_error = params.patience, params.first_patience, params.max_error
    strength: cython.float = params.strength / 16
    line.usual_errors, line.usual_price, line.keep_price = params.usual_errors, params.usual_price, params.keep_price
    line.opaque = palette.space.transform.alpha_scale
    has_flats: cython.bint = lookup.solid_colors.any()
    end_of_codes: cython.int = ROOTS + params.n_strings
    with cython.nogil:
        for at in range(palette.count):
            line.colors[at] = cython.cast(cython.pointer[Color], palette.colors)[at]
        space: cython.pointer[Space] = cython.address(palette.space)
        convert_pixels(cython.address(pixels[0]), size, space, cython.cast(cython.p_float, line.targets))
        convert_pixels(cython.address(shown[0]), size, space, cython.cast(cython.p_float, line.shown))
        solid: cython.int = -1
        for at in range(size):
            if has_flats and (not at or pixels[at] != pixels[at - 1]):
                solid = solid_entry(cython.address(palette), pixels[at])
            if solid >= 0 and weights[at] > 0 and pixels[at] != shown[at]:
                line.targets[at] = line.colors[solid]
            line.weights[at] = PINNED if (solid >= 0) | (weights[at] == 0) | (pixels[at] >> 24 == 0) else weights[at]
            line.taps[at] = 0 if line.weights[at] == PINNED else strength
            if not shown[at] >> 24:
                line.shown[at].light = FAR
                if not pixels[at] >> 24:
                    line.targets[at] = line.shown[at]
        for at in range(size, size + line.width):
            line.taps[at], line.targets[at] = 0, Color(0, 0, 0, 0)

        next_code: cython.int = end_of_codes
        string: cython.int = 0
        start: Size = 0
        while start < size:
            breaks[start] = 1 + (next_code == end_of_codes)
            for code in range(ROOTS + 1 if breaks[start] == 2 else 0):
                line.nodes[code] = Node(0, 0, 0, code)
            before: cython.int = string
            string = code = _best_string(cython.address(line), cython.address(palette), start)
            stop: Size = start + 1
            while code >= ROOTS:
                code, stop = line.nodes[code].parent, stop + 1
            if breaks[start] == 2:
                next_code = ROOTS
            else:
                _learn(cython.address(line), next_code, before, code)
                next_code += 1
            code = string
            for at in range(stop - 1, start - 1, -1):
                out[at], code = line.nodes[code].entry, line.nodes[code].parent
            _pass_errors(cython.address(line), start, stop, cython.address(out[0]), last)
            start = stop
