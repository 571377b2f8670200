"""A remap that is the LZW coder itself: it covers the pixels with strings that the dictionary holds already.

Each string takes one code, so a long one that is nearly right can be cheaper than several exact ones. From each place,
a beam search follows the likely strings down the trie, and takes the one that saves most over what its pixels would
usually cost. Its errors are diffused, and the dictionary grows as a decoder's will. lzw_search.pxd has the structs.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, sqrtf
from cython.cimports.quantize.kernels.arrays import F32, U8, F32x2, InF32, InU32, Size
from cython.cimports.quantize.kernels.image.entries import (
    NO_ENTRY,
    PADDED_ENTRIES,
    Color,
    Palette,
    SortedEntries,
    Window,
    color_at_rank,
    first_window,
    is_transparent,
    minus,
    no_error,
    opaque_entries,
    plus,
    scaled,
    select,
    select_int,
    solid_entry,
    squared_norm_without_alpha,
)
from cython.cimports.quantize.kernels.image.lzw_dictionary import (
    N_ROOTS,
    NO_CODE,
    Dictionary,
    Node,
    add_string,
    clear,
    spell,
)
from cython.cimports.quantize.kernels.image.lzw_search import (
    NEW_DICTIONARY,
    NEW_STRING,
    NO_KEEP,
    WIDENING_STEP,
    Path,
    Search,
)
from cython.cimports.quantize.kernels.image.palette import convert_pixels, load_palette, nearest_entry

TRANSPARENT_LIGHT = cython.declare(cython.float, 1e4)  # so far from any color that transparency never stands in for one
HELD_WEIGHT = cython.declare(cython.float, 1e12)  # of a pixel that must get its very color
RIGHT_SIXTEENTHS = cython.declare(cython.float, 7)  # Floyd and Steinberg's share for the pixel on the right


def search_strings(strip: Any, lookup: Any, params: Any, buffers: Any, out: U8, breaks: U8) -> None:
    """Write the entry of a `PaletteLookup` to `out`, for each of a strip's (n,) pixels.

    `strip`, `params` and `buffers` are a `Strip`, `SearchParams` and `SearchBuffers` of quantize.image.remap.lzw.
    `breaks`, which is zeroed, gets NEW_STRING or NEW_DICTIONARY where a string begins.
    """
    pixels: InU32 = strip.pixels
    shown: InU32 = strip.shown
    weights: InF32 = strip.weights
    palette = cython.declare(Palette)
    load_palette(cython.address(palette), lookup)
    search = cython.declare(Search)
    search.palette = cython.address(palette)
    search.n_pixels = pixels.shape[0]
    search.width = strip.width
    search.last_error = no_error()
    search.error_before_last = no_error()
    _load_search(cython.address(search), lookup, params, buffers)
    has_flat_colors: cython.bint = lookup.solid_colors.any()
    end_of_codes: cython.int = N_ROOTS + params.n_strings

    dictionary: cython.pointer[Dictionary] = cython.address(search.dictionary)
    previous_code: cython.int = 0
    start: Size = 0
    with cython.nogil:
        _prepare_pixels(
            cython.address(search),
            cython.address(pixels[0]),
            cython.address(shown[0]),
            cython.address(weights[0]),
            has_flat_colors,
        )
        while start < search.n_pixels:
            is_new_dictionary: cython.bint = start == 0 or dictionary.next_code == end_of_codes
            if is_new_dictionary:
                clear(dictionary)
            breaks[start] = NEW_DICTIONARY if is_new_dictionary else NEW_STRING

            code: cython.int = _best_string(cython.address(search), start)
            stop: Size = start + spell(dictionary, code, cython.address(out[start]))
            if not is_new_dictionary:
                add_string(dictionary, previous_code, out[start])
            _diffuse_errors(cython.address(search), start, stop, cython.address(out[0]))
            previous_code = code
            start = stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _prepare_pixels(
    search: cython.pointer[Search],
    pixels: cython.p_const_uint,
    shown: cython.p_const_uint,
    weights: cython.p_const_float,
    has_flat_colors: cython.bint,
) -> cython.void:
    """Fill the arrays by pixel. Solid colors, transparency and pixels of weight 0 are held, and take no error."""
    convert_pixels(pixels, search.n_pixels, cython.address(search.palette.space), search.targets)
    convert_pixels(shown, search.n_pixels, cython.address(search.palette.space), search.shown)
    sixteenth: cython.float = search.strength / 16
    solid: cython.int = NO_ENTRY
    at: Size
    for at in range(search.n_pixels):
        if has_flat_colors and (at == 0 or pixels[at] != pixels[at - 1]):
            solid = solid_entry(search.palette, pixels[at])
        if solid >= 0 and weights[at] > 0 and pixels[at] != shown[at]:
            search.targets[at] = search.colors[solid]
        is_held: cython.bint = (solid >= 0) | (weights[at] == 0) | is_transparent(pixels[at])
        search.weights[at] = HELD_WEIGHT if is_held else weights[at]
        search.sixteenths[at] = 0 if is_held else sixteenth
        if is_transparent(shown[at]):
            search.shown[at].light = TRANSPARENT_LIGHT
            if is_transparent(pixels[at]):
                search.targets[at] = search.shown[at]

    for at in range(search.n_pixels, search.n_pixels + search.width):
        search.targets[at] = no_error()
        search.sixteenths[at] = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance(one: Color, other: Color) -> cython.float:
    """Return the squared distance between two colors. A GIF has no partial alpha."""
    return squared_norm_without_alpha(minus(one, other))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _target_after(search: cython.pointer[Search], at: Size, path: Path) -> Color:
    """Return what a pixel should be, as an opaque color, given a path's error at the pixel before."""
    target: Color = search.targets[at]
    share: cython.float = search.sixteenths[at] * RIGHT_SIXTEENTHS
    target.light += path.light * share
    target.a += path.a * share
    target.b += path.b * share
    target.alpha = search.opaque_alpha
    return target


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _best_string(search: cython.pointer[Search], at: Size) -> cython.int:
    """Return the code of the string that saves most over the usual cost, from a pixel on."""
    paths: cython.pointer[Path] = search.paths
    longer_paths: cython.pointer[Path] = search.longer_paths
    n_paths: Size = _begin_paths(search, at)
    leader: Size = 0  # the cheapest path
    best_code: cython.int = paths[0].code
    cost_to_beat: cython.float = paths[0].cost  # the best string's, plus the usual cost of the pixels since its end
    colors: cython.pointer[Color] = search.colors
    nodes: cython.pointer[Node] = search.dictionary.nodes
    number: Size
    at += 1
    while n_paths > 0 and at < search.n_pixels:
        cost_limit: cython.float = cost_to_beat + search.patience
        if paths[leader].cost >= cost_limit:
            break
        search.colors[search.keep] = search.shown[at]
        cost_to_beat += _usual_cost(search, at, paths[leader])

        # Every child is stored, and weeded out at the next pixel: a branch on a fresh sum is slow to mispredict.
        weight: cython.float = search.weights[at]
        least_cost: cython.float = INFINITY
        n_longer: Size = 0
        for number in range(n_paths):
            path: Path = paths[number]
            code: cython.int = select_int(path.cost < cost_limit, path.first_child, NO_CODE)
            if code == NO_CODE:
                continue
            target: Color = _target_after(search, at, path)
            while code != NO_CODE:
                node: Node = nodes[code]
                error: Color = minus(target, colors[node.entry])
                cost: cython.float = path.cost + weight * squared_norm_without_alpha(error)
                longer_paths[n_longer] = Path(error.light, error.a, error.b, cost, code, node.first_child)
                leader = select(cost < least_cost, n_longer, leader)
                least_cost = min(least_cost, cost)
                n_longer += 1
                code = node.next_sibling

        best_code = select_int(least_cost < cost_to_beat, longer_paths[leader].code, best_code)
        cost_to_beat = min(cost_to_beat, least_cost)
        paths, longer_paths = longer_paths, paths
        n_paths = n_longer
        at += 1
    return best_code


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begin_paths(search: cython.pointer[Search], at: Size) -> Size:
    """Begin a path with a pixel's best entry, and then one with each that is nearly as good. Return their number."""
    target: Color = search.targets[at]
    target.alpha = search.opaque_alpha
    search.colors[search.keep] = search.shown[at]
    ranked: cython.pointer[SortedEntries] = opaque_entries(search.palette)
    best: cython.int = nearest_entry(ranked, target)
    keep_distance: cython.float = _distance(target, search.shown[at])
    if search.keep != NO_KEEP and keep_distance <= _distance(target, search.colors[best]):
        best = search.keep

    reach: cython.float = _distance(target, search.colors[best]) + search.first_patience / search.weights[at]
    search.paths[0] = _new_path(search, at, best)
    n_paths: Size = 1
    if search.keep != NO_KEEP and search.keep != best and keep_distance < reach:
        search.paths[1] = _new_path(search, at, search.keep)
        n_paths = 2

    others = cython.declare(cython.uchar[PADDED_ENTRIES])
    n_others: Size = _entries_within(ranked, target, reach, best, others)
    number: Size
    for number in range(n_others):
        search.paths[n_paths + number] = _new_path(search, at, others[number])
    return n_paths + n_others


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _new_path(search: cython.pointer[Search], at: Size, entry: cython.int) -> Path:
    """Return the path of one entry at one pixel."""
    error: Color = minus(search.targets[at], search.colors[entry])
    cost: cython.float = search.weights[at] * squared_norm_without_alpha(error)
    return Path(error.light, error.a, error.b, cost, entry, search.dictionary.nodes[entry].first_child)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _entries_within(
    ranked: cython.pointer[SortedEntries], target: Color, reach: cython.float, excluded: cython.int, out: cython.p_uchar
) -> Size:
    """List all entries but one whose squared distance from a target is below `reach`, and return their number."""
    window: Window = first_window(ranked, target.light)
    while window.low > 0 and _square(ranked.light[window.low - 1] - target.light) < reach:
        window.low = max(window.low - WIDENING_STEP, 0)
    while window.high < ranked.count and _square(ranked.light[window.high] - target.light) < reach:
        window.high += WIDENING_STEP

    # This loop vectorizes, and leaves the next only the ranks from the first that is within reach to the last.
    distances = cython.declare(cython.float[PADDED_ENTRIES])
    first: cython.int = PADDED_ENTRIES
    last: cython.int = 0
    rank: Size
    for rank in range(window.low, window.high):
        distance: cython.float = _distance(target, color_at_rank(ranked, rank))
        distances[rank] = distance
        first = min(first, select_int(distance < reach, rank, PADDED_ENTRIES))
        last = max(last, select_int(distance < reach, rank, 0))

    count: Size = 0
    for rank in range(first, last + 1):
        entry: cython.uchar = ranked.entries[rank]
        out[count] = entry  # the next overwrites it unless it counts, so that there is no branch
        count += (distances[rank] < reach) & (entry != excluded)
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _square(value: cython.float) -> cython.float:
    return value * value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _usual_cost(search: cython.pointer[Search], at: Size, leader: Path) -> cython.float:
    """Return what a pixel would cost in some later string, as its nearest entry or as "keep"."""
    target: Color = _target_after(search, at, leader)
    weight: cython.float = search.weights[at]
    keep_cost: cython.float = search.keep_price + weight * _distance(target, search.shown[at])
    if keep_cost <= search.usual_price or weight == HELD_WEIGHT:
        return min(keep_cost, search.usual_price)
    nearest: cython.int = nearest_entry(opaque_entries(search.palette), target)
    error: cython.float = _distance(target, search.colors[nearest])
    return min(keep_cost, search.usual_price + search.usual_error_factor * weight * error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _diffuse_errors(search: cython.pointer[Search], start: Size, stop: Size, out: cython.p_const_uchar) -> cython.void:
    """Pass the errors of a string's pixels on, by Floyd and Steinberg's shares."""
    targets: cython.pointer[Color] = search.targets
    limit: cython.float = search.max_error
    last: Color = search.last_error
    before_last: Color = search.error_before_last
    at: Size
    for at in range(start, stop):
        search.colors[search.keep] = search.shown[at]
        error: Color = minus(targets[at], search.colors[out[at]])
        if at > start:  # the first pixel's target has the error from its left already
            error = plus(error, scaled(last, search.sixteenths[at] * RIGHT_SIXTEENTHS))
        squared_error: cython.float = squared_norm_without_alpha(error)
        if squared_error > limit * limit:
            error = scaled(error, limit / sqrtf(squared_error))

        # The pixel below and to the left now has all three errors above it, which count 1, 5 and 3 sixteenths.
        below_left: Size = at + search.width - 1
        total: Color = plus(plus(before_last, scaled(last, 5)), scaled(error, 3))
        targets[below_left] = plus(targets[below_left], scaled(total, search.sixteenths[below_left]))
        before_last = last
        last = error
    targets[stop] = plus(targets[stop], scaled(last, search.sixteenths[stop] * RIGHT_SIXTEENTHS))
    search.last_error = last
    search.error_before_last = before_last


@cython.cfunc
def _load_search(search: cython.pointer[Search], lookup: Any, params: Any, buffers: Any) -> cython.void:
    """Fill the struct from a `PaletteLookup`, `SearchParams` and `SearchBuffers`, which must outlive it."""
    entry: Size
    for entry in range(search.palette.count):
        search.colors[entry] = search.palette.colors[entry]
    search.opaque_alpha = search.palette.space.transform.alpha_scale
    search.keep = 0 if lookup.first_opaque else NO_KEEP

    search.strength = params.strength
    search.max_error = params.max_error
    search.usual_error_factor = params.usual_error_factor
    search.usual_price = params.usual_price
    search.keep_price = params.keep_price
    search.patience = params.patience
    search.first_patience = params.first_patience

    targets: F32x2 = buffers.targets
    shown: F32x2 = buffers.shown
    weights: F32 = buffers.weights
    sixteenths: F32 = buffers.sixteenths
    search.targets = cython.cast(cython.pointer[Color], cython.address(targets[0, 0]))
    search.shown = cython.cast(cython.pointer[Color], cython.address(shown[0, 0]))
    search.weights = cython.address(weights[0])
    search.sixteenths = cython.address(sixteenths[0])
