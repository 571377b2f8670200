# Colors, color spaces and palettes as the kernels hold them, with the small functions that must inline everywhere.
# An entry is one color of a palette. Entries are numbered with the opaque ones last.

from quantize.kernels.arrays cimport F32, F32x2, Pixel, Size
from quantize.kernels.image.pixel_blocks cimport is_opaque


cdef enum:
    N_LEVELS = 256  # of an 8-bit channel
    MAX_ENTRIES = 256
    NO_ENTRY = -1

    LANES = 32  # entries that one step of a search compares at once
    PADDED_ENTRIES = 288  # MAX_ENTRIES + LANES, so that no step reads past the end
    N_BANDS = 256  # into which a palette's range of lightness is cut

    SOLID_BITS = 12
    SOLID_SLOTS = 4096  # 2**SOLID_BITS, of which at most half are filled
    CACHE_BITS = 16  # a cache of results by color has 2**CACHE_BITS slots

    MIN_MATCH_BYTES = 3  # deflate has no shorter match
    MAX_INT = 0x7FFFFFFF


# Floats from zero up have the same order as their bits, and a minimum over integers vectorizes.
cdef union FloatBits:
    float number
    int bits


# A point of the working space, or the difference between two.
cdef struct Color:
    float light, a, b, alpha


# The numbers of a quantize.image.color.ColorSpace. Both matrices are 3 x 3, row by row.
cdef struct Transform:
    float to_cones[9]
    float cone_bias  # negative where the space takes no cube root
    float to_axes[9]
    float mid_gray
    float alpha_scale  # the alpha of an opaque color


cdef struct Space:
    const float* curve  # what each of the N_LEVELS stands for, from 0 to 1
    Transform transform


# Entries in order of lightness, with one array for each axis so that a search vectorizes. An index into these arrays
# is a rank. The ranks from `count` up are padding, which is too far away to be anything's nearest.
cdef struct SortedEntries:
    float light[PADDED_ENTRIES]
    float a[PADDED_ENTRIES]
    float b[PADDED_ENTRIES]
    float alpha[PADDED_ENTRIES]
    unsigned char entries[PADDED_ENTRIES]
    unsigned char first_ranks[N_BANDS]  # by band of lightness: where a search begins
    int count
    float darkest  # where the bands begin
    float bands_per_unit


# The ranks that a search has reached, as it moves outwards from a color's own lightness.
cdef struct Window:
    Size low
    Size high
    Size newest  # the first of the LANES ranks that are to be compared now


# The working space cut into cubes, each of which remembers its nearest opaque entry.
cdef struct Grid:
    unsigned short* cubes  # (a, b, light): 1 + the entry, or 0 until it is needed
    unsigned int n_light, n_a, n_b
    Color corner  # the lowest
    float cubes_per_unit


# A quantize.image.remap.lookup.PaletteLookup.
cdef struct Palette:
    Space space
    const Color* colors  # by entry
    int count
    int first_opaque  # or 0, if no entry is opaque
    SortedEntries by_lightness[2]  # all entries, and then the opaque ones alone
    Grid grid

    # A hash table of the solid colors, each of which always takes one entry and is never dithered.
    bint has_solids
    Pixel solid_colors[SOLID_SLOTS]
    short solid_entries[SOLID_SLOTS]  # NO_ENTRY in an empty slot


# Numbers and pixels

cdef inline float cube_root(float value) noexcept nogil:
    """Return the cube root of a value above 0, by Newton's method on its inverse, which needs no division."""
    cdef float third = 1.0 / 3
    cdef float four = 4  # a literal would be a double
    cdef FloatBits guess
    guess.number = value
    # A float's bits are about its logarithm, so a third of them, negated and offset, are a first guess.
    guess.bits = 0x54A2FA8C - <int>(<float>guess.bits * third)
    cdef float inverse = guess.number
    for _ in range(3):
        inverse = inverse * third * (four - value * inverse * inverse * inverse)
    return value * inverse * inverse


cdef inline Size select(bint condition, Size if_true, Size if_false) noexcept nogil:
    """Return one of two values without a branch, for a condition that the CPU cannot predict."""
    return if_false + ((if_true - if_false) & -<Size>condition)


cdef inline int select_int(bint condition, int if_true, int if_false) noexcept nogil:
    """Do as `select`, without the cost of widening the values."""
    return if_false + ((if_true - if_false) & -<int>condition)


cdef inline Size hashed(Pixel pixel, int bits) noexcept nogil:
    """Return a multiplicative hash of a pixel, below 2**bits."""
    return <Pixel>(pixel * <Pixel>0x7FEB352D) >> (32 - bits)


cdef inline bint is_transparent(Pixel pixel) noexcept nogil:
    return pixel >> 24 == 0


# Colors

cdef inline Color no_error() noexcept nogil:
    return Color(0, 0, 0, 0)


cdef inline Color plus(Color one, Color other) noexcept nogil:
    return Color(one.light + other.light, one.a + other.a, one.b + other.b, one.alpha + other.alpha)


cdef inline Color minus(Color one, Color other) noexcept nogil:
    return Color(one.light - other.light, one.a - other.a, one.b - other.b, one.alpha - other.alpha)


cdef inline Color scaled(Color color, float factor) noexcept nogil:
    return Color(color.light * factor, color.a * factor, color.b * factor, color.alpha * factor)


cdef inline float squared_norm(Color error) noexcept nogil:
    return (error.light * error.light + error.a * error.a) + (error.b * error.b + error.alpha * error.alpha)


cdef inline float squared_norm_without_alpha(Color error) noexcept nogil:
    return error.light * error.light + error.a * error.a + error.b * error.b


# Searching sorted entries

cdef inline SortedEntries* opaque_entries(Palette* palette) noexcept nogil:
    return &palette.by_lightness[1]


cdef inline SortedEntries* entries_for(Palette* palette, Pixel pixel) noexcept nogil:
    """Return the entries that a pixel may take. An opaque pixel must stay opaque."""
    return &palette.by_lightness[is_opaque(pixel)]


cdef inline Color color_at_rank(SortedEntries* ranked, Size rank) noexcept nogil:
    return Color(ranked.light[rank], ranked.a[rank], ranked.b[rank], ranked.alpha[rank])


cdef inline Window first_window(SortedEntries* ranked, float light) noexcept nogil:
    """Return the LANES ranks around a lightness."""
    cdef float band = (light - ranked.darkest) * ranked.bands_per_unit
    band = min(max(band, <float>0), <float>(N_BANDS - 1))
    cdef Size low = ranked.first_ranks[<Size>band]
    return Window(low=low, high=low + LANES, newest=low)


cdef inline bint widen(Window* window, SortedEntries* ranked, float light, float reach) noexcept nogil:
    """Add LANES ranks on a side where lightness alone allows a squared distance below `reach`, or return False."""
    cdef float gap_below = max(light - ranked.light[max(window.low - 1, 0)], <float>0)
    cdef float gap_above = max(ranked.light[min(window.high, PADDED_ENTRIES - 1)] - light, <float>0)
    if window.low > 0 and gap_below * gap_below < reach:
        window.low = max(window.low - LANES, 0)
        window.newest = window.low
        return True
    if window.high < ranked.count and gap_above * gap_above < reach:
        window.newest = window.high
        window.high += LANES
        return True
    return False


# Solid colors

cdef inline Size solid_slot(Palette* palette, Pixel pixel) noexcept nogil:
    """Return the slot that holds a solid color, or else the empty one where it would go."""
    cdef Size slot = hashed(pixel, SOLID_BITS)
    while palette.solid_entries[slot] >= 0 and palette.solid_colors[slot] != pixel:
        slot = (slot + 1) & (SOLID_SLOTS - 1)
    return slot


cdef inline int solid_entry(Palette* palette, Pixel pixel) noexcept nogil:
    """Return the entry that a pixel always takes, or NO_ENTRY. Every transparent pixel counts as the color 0."""
    if is_transparent(pixel):
        pixel = 0
    return palette.solid_entries[solid_slot(palette, pixel)]


# Constraints. One integer says which entries a pixel may take. For a free pixel it is the lowest of them, which keeps
# an opaque pixel to the opaque entries. For a pixel that is held to one entry it is ~entry, which is negative.

cdef inline int free_constraint(Palette* palette, Pixel pixel) noexcept nogil:
    return palette.first_opaque if is_opaque(pixel) else 0


cdef inline int held_to(int entry) noexcept nogil:
    return ~entry


cdef inline bint is_held(int constraint) noexcept nogil:
    return constraint < 0


cdef inline int held_entry(int constraint) noexcept nogil:
    """Return the entry that a pixel is held to. For a free pixel it is negative, and so equals no entry."""
    return ~constraint


cdef inline bint is_free_to_take(int constraint, int entry) noexcept nogil:
    """Return whether a pixel is free and may take an entry. As unsigned, a held constraint is above every entry."""
    return <unsigned int>entry >= <unsigned int>constraint


# The start of an array, for a struct to point to.

cdef inline float* floats_of(F32 array):
    return &array[0]


cdef inline Color* colors_of(F32x2 array):
    return <Color*>&array[0, 0]
