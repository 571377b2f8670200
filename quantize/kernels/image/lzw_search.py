"""A remap that is the LZW coder itself: it covers the pixels with strings that the dictionary holds already.

Each string takes one code, so a long one that is nearly right can be cheaper than several exact ones. From each place,
a beam search follows the likely strings down the trie, and takes the one that saves most over what its pixels would
usually cost. Its errors are diffused, and the dictionary grows as a decoder's will. The structs are in lzw_search.pxd,
and in the three files that it names.
"""

from typing import Any

import cython
from cython.cimports.quantize.kernels.arrays import U8, InF32, InU32, Size
from cython.cimports.quantize.kernels.image.entries import (
    LANES,
    MAX_INT,
    Color,
    SortedEntries,
    Window,
    colors_of,
    first_window,
    floats_of,
    minus,
    opaque_entries,
    plus,
    scaled,
    squared_norm_without_alpha,
    widen,
)
from cython.cimports.quantize.kernels.image.lzw_dictionary import (
    GROUP,
    KEEP_ROOT,
    N_ROOTS,
    NO_CODE,
    NO_KEEP,
    Dictionary,
    add_string,
    clear,
    first_child,
    load_roots,
    n_children,
    spell,
)
from cython.cimports.quantize.kernels.image.lzw_paths import (
    FIRST_ENTRY_PATH,
    KEEP_PATH,
    MAX_PATHS,
    Beam,
    Paths,
    cost_of,
    key_of,
    marked_if_childless,
    open_cheap,
    open_lanes,
    path_of,
    target_of,
    unmarked,
    weigh_leader,
)
from cython.cimports.quantize.kernels.image.lzw_pixels import (
    HELD_WEIGHT,
    Line,
    Source,
    Step,
    diffuse,
    next_target,
    prepare,
    step_at,
)
from cython.cimports.quantize.kernels.image.lzw_search import (
    MIN_RUN_PIXELS,
    NEW_DICTIONARY,
    NEW_STRING,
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
                add_string(dictionary, previous_code, out[start])
            stop: Size = start + beam.best_length
            diffuse(line, start, stop, cython.address(out[0]), dictionary.keep)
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
    ranked: cython.pointer[SortedEntries] = opaque_entries(cython.address(search.palette))
    target: Color = search.line.targets[at]
    step: Step = step_at(cython.address(search.line), at)
    keep_key: cython.uint = MAX_INT
    if search.dictionary.keep != NO_KEEP:
        keep_key = _try(search, step, KEEP_PATH, KEEP_ROOT, minus(target, step.shown), 0)

    beam: Beam = Beam(n_paths=FIRST_ENTRY_PATH, n_open=0, leader=0, lag=0, best_place=0, best_length=1)
    nearest: cython.int = MAX_INT
    window: Window = first_window(ranked, target.light)
    lane: Size
    while True:
        for lane in range(LANES):
            error: Color = minus(target, _own_color(search, window.newest + lane))
            key: cython.uint = _try(search, step, beam.n_paths + lane, window.newest + lane, error, 0)
            nearest = min(nearest, unmarked(key))
        beam.leader = min(nearest, unmarked(keep_key))
        limit: cython.uint = key_of(cost_of(beam.leader) + search.first_patience, MAX_PATHS - 1)
        open_lanes(paths, cython.address(beam), limit)
        beam.n_paths += LANES
        if not widen(cython.address(window), ranked, target.light, cost_of(limit) / step.weight):
            break

    paths.open[beam.n_open] = KEEP_PATH
    beam.n_open += keep_key <= limit
    beam.best_place = paths.places[path_of(beam.leader)]
    # The limit is for a transparent pixel above all, which is as far as can be from every opaque entry.
    search.first_error = min(cost_of(nearest) / step.weight, search.line.max_error * search.line.max_error)
    search.first_error_end = at + search.first_error_pixels
    return beam


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lengthen_paths(search: cython.pointer[Search], beam: cython.pointer[Beam], at: Size) -> cython.void:
    """Add a path to a pixel for each child of each open path. What lies past the last child is overwritten."""
    step: Step = step_at(cython.address(search.line), at)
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
                kept: Color = scaled(step.shown, search.dictionary.keeps[place + lane])
                error: Color = minus(target, plus(_own_color(search, place + lane), kept))
                _try(search, step, path + lane, place + lane, error, parent_cost)
            place += GROUP
            path += GROUP
            if path >= beam.n_paths:
                break


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _own_color(search: cython.pointer[Search], place: Size) -> Color:
    """Return the color of a string's last entry, which is 0 for "keep"."""
    return Color(search.dictionary.light[place], search.dictionary.a[place], search.dictionary.b[place], 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _try(
    search: cython.pointer[Search], step: Step, path: Size, place: Size, error: Color, parent_cost: cython.float
) -> cython.uint:
    """Make a path of the string at a place, whose last entry leaves this error, and return its key."""
    key: cython.uint = key_of(parent_cost + step.weight * squared_norm_without_alpha(error), path)
    key = marked_if_childless(key, search.dictionary.families[place])
    _set_path(search, path, place, next_target(step, error), key)
    return key


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_path(search: cython.pointer[Search], path: Size, place: Size, target: Color, key: cython.uint) -> cython.void:
    """Fill in a path. Going through `search` shows the compiler that this leaves the dictionary alone."""
    search.paths.light[path] = target.light
    search.paths.a[path] = target.a
    search.paths.b[path] = target.b
    search.paths.keys[path] = key
    search.paths.places[path] = place
    search.paths.families[path] = search.dictionary.families[place]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _follow_run(search: cython.pointer[Search], beam: cython.pointer[Beam], start: Size) -> Size:
    """Repeat the last entry of the one open path while that is nearly right, and return the pixel that it stops at.

    Most pixels of a still scene or a screen are in such runs, where no other child is worth trying.
    """
    dictionary: cython.pointer[Dictionary] = cython.address(search.dictionary)
    path: Size = search.paths.open[0]
    code: cython.int = dictionary.codes[search.paths.places[path]]
    entry: cython.int = dictionary.last_entries[code]
    target: Color = target_of(cython.address(search.paths), path)
    saving: cython.float = 0
    at: Size = start
    while at < search.line.n_pixels and dictionary.repeats[code] != NO_CODE:
        step: Step = step_at(cython.address(search.line), at)
        error: Color = minus(target, step.shown if entry == dictionary.keep else dictionary.colors[entry])
        cost: cython.float = step.weight * squared_norm_without_alpha(error)
        if cost > search.run_patience:
            break
        saving += _usual_cost(search, at, target) - cost
        code = dictionary.repeats[code]
        target = next_target(step, error)
        at += 1

    if at > start:
        key: cython.uint = search.paths.keys[path]
        _set_path(search, path, dictionary.places[code], target, key)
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
    keep_error: cython.float = squared_norm_without_alpha(minus(target, search.line.shown[at]))
    keep_cost: cython.float = search.keep_price + weight * keep_error
    is_free: cython.bint = weight < HELD_WEIGHT
    error: cython.float = search.first_error
    if at >= search.first_error_end and is_free and keep_cost > search.usual_price:
        target.alpha = search.palette.space.transform.alpha_scale
        nearest: cython.int = nearest_entry(opaque_entries(cython.address(search.palette)), target)
        error = squared_norm_without_alpha(minus(target, search.palette.colors[nearest]))
    return min(keep_cost, search.usual_price + is_free * search.usual_error_factor * weight * error)


@cython.cfunc
def _load_search(search: cython.pointer[Search], lookup: Any, params: Any) -> cython.void:
    """Fill in the palette, the single entries and the prices from a `PaletteLookup`, which must outlive the struct."""
    load_palette(cython.address(search.palette), lookup)
    ranked: cython.pointer[SortedEntries] = opaque_entries(cython.address(search.palette))
    load_roots(cython.address(search.dictionary), search.palette.colors, ranked, 0 if lookup.first_opaque else NO_KEEP)

    search.usual_error_factor = params.usual_error_factor
    search.first_error_pixels = params.first_error_pixels
    search.usual_price = params.usual_price
    search.keep_price = params.keep_price
    search.patience = params.patience
    search.first_patience = params.first_patience
    search.run_patience = params.run_patience


@cython.cfunc
def _load_line(line: cython.pointer[Line], strip: Any, params: Any, buffers: Any) -> cython.void:
    """Make the zeroed struct ready for `prepare`. The `SearchBuffers` must outlive it."""
    line.n_pixels = len(strip.pixels)
    line.width = strip.width
    line.strength = params.strength
    line.max_error = params.max_error
    line.targets = colors_of(buffers.targets)
    line.shown = colors_of(buffers.shown)
    line.weights = floats_of(buffers.weights)
    line.sixteenths = floats_of(buffers.sixteenths)
