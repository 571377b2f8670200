# The pixels that lzw_search.py covers with strings: what each should be, and how their errors are passed on.

from libc.math cimport sqrtf

from quantize.kernels.arrays cimport Pixel, Size
from quantize.kernels.image.entries cimport (
    MAX_ENTRIES, NO_ENTRY, Color, Palette, hashed, is_transparent, minus, no_error, plus, scaled, solid_entry,
    squared_norm_without_alpha,
)
from quantize.kernels.image.palette cimport convert_pixels


cdef enum:
    BATCH = 256  # pixels that go through each step of their preparation together
    SHOWN_BITS = 12  # the colors on the screen come from a few palettes, so a small cache holds most
    SHOWN_SLOTS = 1 << SHOWN_BITS
    HELD_WEIGHT = 1 << 30  # of a pixel that must get its very color
    TRANSPARENT_LIGHT = 10000  # so far from any color that transparency never stands in for one
    RIGHT_SIXTEENTHS = 7  # Floyd and Steinberg's share for the pixel on the right


# A strip's pixels are one line here, since strings run on from row to row. The arrays are by pixel.
cdef struct Line:
    Size n_pixels
    Size width
    Color* targets  # its color, plus the errors that have been passed to it; this goes on for one more row
    float* sixteenths  # a sixteenth of the share of its neighbors' errors that it takes; this goes on too
    float* weights  # how much its error shows
    Color* shown  # what is on the screen there
    Color last_error  # of the last pixel that has its entry; the row below has not been given all of it yet
    Color error_before_last
    Color colors[MAX_ENTRIES + 1]  # by entry; that of "keep" is set to what is shown, pixel by pixel

    # See `SearchParams` in quantize.image.remap.lzw.
    float strength
    float max_error

    # The colors of pixels that were met on the screen, in slots that are chosen by their hash.
    Pixel cached_pixels[SHOWN_SLOTS]
    Color cached_colors[SHOWN_SLOTS]


# What a search needs of one pixel, and of the next.
cdef struct Step:
    Color shown
    float weight
    Color next_target
    float next_share  # of this pixel's error


# A `Strip` of quantize.image.remap.lzw.
cdef struct Source:
    const Pixel* pixels
    const Pixel* shown
    const float* weights


# Pixels that are picked out of a batch, to be converted together.
cdef struct Picked:
    Pixel pixels[BATCH]
    Size places[BATCH]
    Color colors[BATCH]


cdef inline void convert_shown(Line* line, Palette* palette, const Pixel* shown, Size start, Size stop) noexcept nogil:
    """Fill in the colors that a batch has on the screen."""
    cdef Picked missed
    cdef Size count = 0
    cdef Size at, slot
    for at in range(start, stop):
        slot = hashed(shown[at], SHOWN_BITS)
        line.shown[at] = line.cached_colors[slot]
        missed.pixels[count] = shown[at]  # the next overwrites it unless it counts, so that there is no branch
        missed.places[count] = at
        count += line.cached_pixels[slot] != shown[at]

    convert_pixels(missed.pixels, count, &palette.space, missed.colors)
    for at in range(count):
        if is_transparent(missed.pixels[at]):
            missed.colors[at].light = TRANSPARENT_LIGHT
        slot = hashed(missed.pixels[at], SHOWN_BITS)
        line.cached_pixels[slot] = missed.pixels[at]
        line.cached_colors[slot] = missed.colors[at]
        line.shown[missed.places[at]] = missed.colors[at]


cdef inline void convert_targets(Line* line, Palette* palette, Source source, Size start, Size stop) noexcept nogil:
    """Fill in a batch's targets. Those that are on the screen already need no conversion."""
    cdef Picked changed
    cdef Size count = 0
    cdef Size at
    for at in range(start, stop):
        line.targets[at] = line.shown[at]
        changed.pixels[count] = source.pixels[at]
        changed.places[count] = at
        count += (source.pixels[at] != source.shown[at]) & ~is_transparent(source.pixels[at] | source.shown[at])

    convert_pixels(changed.pixels, count, &palette.space, changed.colors)
    for at in range(count):
        line.targets[changed.places[at]] = changed.colors[at]


cdef inline void weigh(Line* line, Source source, Size start, Size stop) noexcept nogil:
    """Fill in a batch's weights and shares. Transparency and pixels of weight 0 are held, and take no error."""
    cdef float sixteenth = line.strength / 16
    cdef float weight
    cdef bint is_held
    cdef Size at
    for at in range(start, stop):
        weight = source.weights[at]
        is_held = (weight == 0) | is_transparent(source.pixels[at])
        line.weights[at] = <float>HELD_WEIGHT if is_held else weight
        line.sixteenths[at] = 0 if is_held else sixteenth


cdef inline void hold_solids(Line* line, Palette* palette, Source source, Size start, Size stop) noexcept nogil:
    """Hold those pixels of a batch that have a solid color, to its entry if they are to be painted."""
    cdef int solid = NO_ENTRY
    cdef Size at
    for at in range(start, stop):
        if at == start or source.pixels[at] != source.pixels[at - 1]:
            solid = solid_entry(palette, source.pixels[at])
        if solid == NO_ENTRY or is_transparent(source.pixels[at]):
            continue
        if source.weights[at] > 0 and source.pixels[at] != source.shown[at]:
            line.targets[at] = palette.colors[solid]
        line.weights[at] = HELD_WEIGHT
        line.sixteenths[at] = 0


cdef inline void prepare(Line* line, Palette* palette, Source source, bint has_solids) noexcept nogil:
    """Fill the arrays by pixel, in a line whose cache and last errors are zeroed."""
    cdef Size start = 0
    cdef Size stop, at
    for at in range(palette.count):
        line.colors[at] = palette.colors[at]
    line.cached_colors[0].light = TRANSPARENT_LIGHT  # the zeroed cache claims to know the pixel 0, whose slot is 0
    while start < line.n_pixels:
        stop = min(start + BATCH, line.n_pixels)
        convert_shown(line, palette, source.shown, start, stop)
        convert_targets(line, palette, source, start, stop)
        weigh(line, source, start, stop)
        if has_solids:
            hold_solids(line, palette, source, start, stop)
        start = stop

    for at in range(line.n_pixels, line.n_pixels + line.width):
        line.targets[at] = no_error()
        line.sixteenths[at] = 0


cdef inline Step step_at(Line* line, Size at) noexcept nogil:
    return Step(line.shown[at], line.weights[at], line.targets[at + 1], line.sixteenths[at + 1] * RIGHT_SIXTEENTHS)


cdef inline Color next_target(Step step, Color error) noexcept nogil:
    """Return what the next pixel should be, given this one's error."""
    return plus(step.next_target, scaled(error, step.next_share))


cdef inline void diffuse(Line* line, Size start, Size stop, const unsigned char* entries, int keep) noexcept nogil:
    """Pass the errors of a string's pixels on, by Floyd and Steinberg's shares."""
    cdef Color* targets = line.targets
    cdef float limit = line.max_error
    cdef Color last = line.last_error
    cdef Color before_last = line.error_before_last
    cdef Color error, total
    cdef float squared_error
    cdef Size at, below_left
    for at in range(start, stop):
        line.colors[keep] = line.shown[at]
        error = minus(targets[at], line.colors[entries[at]])
        if at > start:  # the first pixel's target has the error from its left already
            error = plus(error, scaled(last, line.sixteenths[at] * RIGHT_SIXTEENTHS))
        squared_error = squared_norm_without_alpha(error)
        if squared_error > limit * limit:
            error = scaled(error, limit / sqrtf(squared_error))

        # The pixel below and to the left now has all three errors above it, which count 1, 5 and 3 sixteenths.
        below_left = at + line.width - 1
        total = plus(plus(before_last, scaled(last, 5)), scaled(error, 3))
        targets[below_left] = plus(targets[below_left], scaled(total, line.sixteenths[below_left]))
        before_last = last
        last = error
    targets[stop] = next_target(step_at(line, stop - 1), last)
    line.last_error = last
    line.error_before_last = before_last
