"""A remap that is the LZW coder itself: it covers the pixels with strings that the dictionary holds already.

Each string takes one code, so a long one that is nearly right can be cheaper than several exact ones. From each place,
a beam search follows the likely strings down the trie, and takes the one that saves most over what its pixels would
usually cost. Its errors are diffused, and the dictionary grows as a decoder's will. The structs are in lzw_search.pxd,
and in the three files that it names.
"""

from typing import Any

import cython
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import U8, InF32, InU32, Size
from cython.cimports.quantize.kernels.image.entries import (
    LANES,
    MAX_INT,
    Color,
    SortedEntries,
    Window,
    color_at_rank,
    colors_of,
    first_window,
    floats_of,
    minus,
    plus,
    scaled,
    opaque_entries,
    squared_norm_without_alpha,
    widen,
)
from cython.cimports.quantize.kernels.image.lzw_dictionary import (
    KEEP_ROOT,
    N_ROOTS,
    NO_CODE,
    Dictionary,
    add_string,
    clear,
    first_child,
    GROUP,
    n_children,
    set_root,
    spell,
)
from cython.cimports.quantize.kernels.image.lzw_paths import (
    FIRST_ENTRY_PATH,
    KEEP_PATH,
    MAX_PATHS,
    Beam,
    Paths,
    cost_of,
    target_of,
    key_of,
    marked_if_childless,
    open_cheap,
    open_marked,
    path_of,
    weigh_leader,
)
from cython.cimports.quantize.kernels.image.lzw_pixels import HELD_WEIGHT, Following, following_pixel, Line, Source, diffuse, prepare, target_after
from cython.cimports.quantize.kernels.image.lzw_search import (
    MIN_RUN_PIXELS,
    NEW_DICTIONARY,
    NEW_STRING,
    NO_KEEP,
    USUAL_ERROR_PIXELS,
    Search,
)
from cython.cimports.quantize.kernels.image.palette import load_palette, nearest_entry


def state_bytes() -> int:
    """Return the size of the `Search` struct, which is too large for a thread's stack."""
    return cython.sizeof(Search)


def search_strings(strip: Any, lookup: Any, params: Any, buffers: Any, out: U8, breaks: U8) -> None:
    """Write the entry of a `PaletteLookup` to `out`, for each of a strip's (n,) pixels.

    `strip`, `params` and `buffers` are a `Strip`, `SearchParams` and `SearchBuffers` of quantize.image.remap.lzw.
    `breaks`, which is zeroed, gets NEW_STRING or NEW_DICTIONARY where a string begins.
    """
    pixels: InU32 = strip.pixels
    shown: InU32 = strip.shown
    weights: InF32 = strip.weights
    source: Source = Source(cython.address(pixels[0]), cython.address(shown[0]), cython.address(weights[0]))
    state: U8 = buffers.state
    search: cython.pointer[Search] = cython.cast(cython.pointer[Search], cython.address(state[0]))
    line: cython.pointer[Line] = cython.address(search.line)
    _load_search(search, lookup, params)
    _load_line(line, strip, params, buffers)
    has_solids: cython.bint = lookup.solid_colors.any()
    end_of_codes: cython.int = N_ROOTS + params.n_strings

    dictionary: cython.pointer[Dictionary] = cython.address(search.dictionary)
    previous_code: cython.int = 0
    start: Size = 0
    with cython.nogil:
        prepare(line, cython.address(search.palette), source, has_solids)
        while start < line.n_pixels:
            is_new_dictionary: cython.bint = start == 0 or dictionary.next_code == end_of_codes
            if is_new_dictionary:
                clear(dictionary)
            breaks[start] = NEW_DICTIONARY if is_new_dictionary else NEW_STRING

            beam: Beam = _search_from(search, start)
            code: cython.int = dictionary.codes[beam.best_place]
            spell(dictionary, code, beam.best_length, cython.address(out[start]))
            if not is_new_dictionary:
                add_string(dictionary, previous_code, out[start], _own_color(search, out[start]))
            stop: Size = start + beam.best_length
            diffuse(line, start, stop, cython.address(out[0]), search.colors, search.keep)
            previous_code = code
            start = stop


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _search_from(search: cython.pointer[Search], start: Size) -> Beam:
    """Return a beam with the string that saves most over the usual cost, from a pixel on."""
    paths: cython.pointer[Paths] = cython.address(search.paths)
    beam: Beam = _begin_paths(search, start)
    at: Size = start + 1
    while beam.n_open > 0 and at < search.line.n_pixels:
        if (beam.n_open == 1) & (at - start >= MIN_RUN_PIXELS):
            at = _follow_run(search, cython.address(beam), at)
            weigh_leader(paths, cython.address(beam), at - start)
            if at == search.line.n_pixels:
                break

        first: Size = beam.n_paths
        _lengthen_paths(search, cython.address(beam), at)
        if beam.n_paths == first:
            break
        beam.lag -= _usual_cost(search, at, target_of(paths, path_of(beam.leader)))
        at += 1
        open_cheap(paths, cython.address(beam), first, search.patience - beam.lag)
        beam.lag += cost_of(beam.leader)
        weigh_leader(paths, cython.address(beam), at - start)
    return beam


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begin_paths(search: cython.pointer[Search], at: Size) -> Beam:
    """Return a beam in which a pixel's best entry is open, and each that is nearly as good.

    As in `nearest_entry`, it tries LANES entries of like lightness, and more while lightness alone leaves a chance.
    """
    paths: cython.pointer[Paths] = cython.address(search.paths)
    target: Color = search.line.targets[at]
    ranked: cython.pointer[SortedEntries] = opaque_entries(cython.address(search.palette))
    weight: cython.float = search.line.weights[at]
    error: Color = minus(target, search.line.shown[at])
    keep_key: cython.int = MAX_INT
    if search.keep != NO_KEEP:
        keep_key = key_of(weight * squared_norm_without_alpha(error), KEEP_PATH)
    following: Following = following_pixel(cython.address(search.line), at)
    _set_path(search, KEEP_PATH, KEEP_ROOT, search.dictionary.families[KEEP_ROOT], target_after(following, error), keep_key)

    beam: Beam = Beam(n_paths=FIRST_ENTRY_PATH, n_open=0, leader=0, lag=0, best_place=0, best_length=1)
    nearest: cython.int = MAX_INT
    window: Window = first_window(ranked, target.light)
    lane: cython.int
    while True:
        for lane in range(LANES):
            rank: Size = window.newest + lane
            error = minus(target, Color(search.palette.by_lightness[1].light[rank], search.palette.by_lightness[1].a[rank], search.palette.by_lightness[1].b[rank], 0))
            key: cython.int = key_of(weight * squared_norm_without_alpha(error), _int(beam.n_paths) + lane)
            _set_path(search, beam.n_paths + lane, _int(window.newest) + lane, search.dictionary.families[window.newest + lane], target_after(following, error), key)
            nearest = min(nearest, key)
        beam.leader = min(nearest, keep_key)

        limit: cython.int = key_of(cost_of(beam.leader) + search.first_patience, MAX_PATHS - 1)
        marks: cython.uint = 0
        for lane in range(LANES):
            is_cheap: cython.bint = _int(paths.keys[beam.n_paths + lane]) <= limit
            has_children: cython.bint = search.dictionary.families[window.newest + lane] != 0
            marks |= cython.cast(cython.uint, is_cheap & has_children) << lane
        open_marked(paths, cython.address(beam), marks)
        beam.n_paths += LANES
        if not widen(cython.address(window), ranked, target.light, cost_of(beam.leader) / weight):
            break

    paths.open[beam.n_open] = KEEP_PATH
    beam.n_open += keep_key <= limit
    beam.best_place = paths.places[path_of(beam.leader)]
    _set_usual_error(search, at, min(cost_of(nearest) / weight, search.line.max_error * search.line.max_error))
    return beam


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_path(
    search: cython.pointer[Search], path: Size, place: cython.int, family: cython.int, target: Color, key: cython.uint
) -> cython.void:
    """Fill in a path. Going through `search` shows the compiler that this leaves the dictionary alone."""
    search.paths.light[path] = target.light
    search.paths.a[path] = target.a
    search.paths.b[path] = target.b
    search.paths.keys[path] = key
    search.paths.places[path] = place
    search.paths.families[path] = family


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _int(number: Size) -> cython.int:
    """Return a number in 32 bits, of which a vector holds twice as many."""
    return number


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lengthen_paths(search: cython.pointer[Search], beam: cython.pointer[Beam], at: Size) -> cython.void:
    """Add a path to a pixel for each child of each open path."""
    shown: Color = search.line.shown[at]
    weight: cython.float = search.line.weights[at]
    following: Following = following_pixel(cython.address(search.line), at)
    number: Size
    lane: Size
    for number in range(beam.n_open):
        parent: Size = search.paths.open[number]
        target: Color = target_of(cython.address(search.paths), parent)
        parent_cost: cython.float = cost_of(search.paths.keys[parent]) - cost_of(beam.leader)
        place: Size = first_child(search.paths.families[parent])
        path: Size = beam.n_paths
        beam.n_paths += n_children(search.paths.families[parent])
        while True:
            for lane in range(GROUP):
                error: Color = minus(target, _color_at(search, place + lane, shown))
                key: cython.uint = key_of(parent_cost + weight * squared_norm_without_alpha(error), _int(path) + _int(lane))
                family: cython.int = search.dictionary.families[place + lane]
                _set_path(search, path + lane, _int(place) + _int(lane), family, target_after(following, error), marked_if_childless(key, family))
            place += GROUP
            path += GROUP
            if path >= beam.n_paths:
                break


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _own_color(search: cython.pointer[Search], entry: cython.int) -> Color:
    color: Color = search.palette.colors[entry]
    color.alpha = entry == search.keep
    return color


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _color_at(search: cython.pointer[Search], place: Size, shown: Color) -> Color:
    """Return the color that the last entry of a string gives a pixel."""
    own: Color = Color(search.dictionary.light[place], search.dictionary.a[place], search.dictionary.b[place], 0)
    return plus(own, scaled(shown, search.dictionary.keeps[place]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _follow_run(search: cython.pointer[Search], beam: cython.pointer[Beam], start: Size) -> Size:
    """Repeat the last entry of the one open path while that is nearly right, and return the pixel that it stops at.

    Most pixels of a still scene or a screen are in such runs, where no other child is worth trying.
    """
    paths: cython.pointer[Paths] = cython.address(search.paths)
    dictionary: cython.pointer[Dictionary] = cython.address(search.dictionary)
    path: Size = paths.open[0]
    code: cython.int = dictionary.codes[paths.places[path]]
    entry: cython.int = dictionary.last_entries[code]
    target: Color = target_of(paths, path)
    saving: cython.float = 0
    at: Size = start
    while at < search.line.n_pixels and dictionary.repeats[code] != NO_CODE:
        color: Color = search.line.shown[at] if entry == search.keep else search.colors[entry]
        cost: cython.float = search.line.weights[at] * squared_norm_without_alpha(minus(target, color))
        if cost > search.run_patience:
            break
        code = dictionary.repeats[code]
        saving += _usual_cost(search, at, target) - cost
        target = target_after(following_pixel(cython.address(search.line), at), minus(target, color))
        at += 1

    if at > start:
        key: cython.uint = paths.keys[path]
        _set_path(search, path, dictionary.places[code], dictionary.families[dictionary.places[code]], target, key)
        beam.lag += cost_of(key) - cost_of(beam.leader) - saving
        beam.leader = key
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _usual_cost(search: cython.pointer[Search], at: Size, target: Color) -> cython.float:
    """Return what a pixel would cost in some later string, as its nearest entry or as "keep"."""
    weight: cython.float = search.line.weights[at]
    keep_cost: cython.float = search.keep_price + weight * squared_norm_without_alpha(minus(target, search.line.shown[at]))
    is_free: cython.bint = weight < HELD_WEIGHT
    if at >= search.usual_error_end and is_free and keep_cost > search.usual_price:
        target.alpha = search.palette.space.transform.alpha_scale
        nearest: cython.int = nearest_entry(opaque_entries(cython.address(search.palette)), target)
        _set_usual_error(search, at, squared_norm_without_alpha(minus(target, search.colors[nearest])))
    return min(keep_cost, search.usual_price + is_free * weight * search.usual_error)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_usual_error(search: cython.pointer[Search], at: Size, nearest_error: cython.float) -> cython.void:
    """Let the squared error of a pixel's nearest entry stand for that of the next few pixels too."""
    search.usual_error = search.usual_error_factor * nearest_error
    search.usual_error_end = at + USUAL_ERROR_PIXELS


@cython.cfunc
def _load_search(search: cython.pointer[Search], lookup: Any, params: Any) -> cython.void:
    """Fill in the palette, the single entries and the prices from a `PaletteLookup`, which must outlive the struct."""
    load_palette(cython.address(search.palette), lookup)
    ranked: cython.pointer[SortedEntries] = opaque_entries(cython.address(search.palette))
    entry: Size
    for entry in range(search.palette.count):
        search.colors[entry] = search.palette.colors[entry]
    rank: Size
    for rank in range(ranked.count):
        set_root(cython.address(search.dictionary), rank, ranked.entries[rank])
    set_root(cython.address(search.dictionary), KEEP_ROOT, 0)
    search.keep = 0 if lookup.first_opaque else NO_KEEP

    search.usual_error_factor = params.usual_error_factor
    search.usual_price = params.usual_price
    search.keep_price = params.keep_price
    search.patience = params.patience
    search.first_patience = params.first_patience
    search.run_patience = params.run_patience


@cython.cfunc
def _load_line(line: cython.pointer[Line], strip: Any, params: Any, buffers: Any) -> cython.void:
    """Make the struct ready for `prepare`. The `SearchBuffers` must outlive it."""
    memset(line, 0, cython.sizeof(Line))
    line.n_pixels = len(strip.pixels)
    line.width = strip.width
    line.strength = params.strength
    line.max_error = params.max_error
    line.targets = colors_of(buffers.targets)
    line.shown = colors_of(buffers.shown)
    line.weights = floats_of(buffers.weights)
    line.sixteenths = floats_of(buffers.sixteenths)
