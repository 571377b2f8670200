# A color space and a palette, as the kernels hold them. Entries are numbered with the opaque ones last.

from quantize.kernels.arrays cimport Pixel, Size


cdef enum:
    LANES = 32  # entries that one step of the search compares at once
    PADDED = 288  # 256 entries and one more step, so that no step reads past the end
    SOLID_BITS = 12
    SOLID_SLOTS = 4096  # 2**SOLID_BITS; at most half are filled
    CACHE_BITS = 16  # of the caches from a color to its entry


cdef enum:  # the columns of a parse's `Usage`, after the four axes of an entry's weighted points
    WEIGHT = 4
    LITERALS = 5
    PIXELS = 6


cdef union Bits:
    float number
    int bits


cdef struct Color:
    float light, a, b, alpha


cdef struct Transform:  # see quantize.image.color.ColorSpace
    float to_cones[9]
    float cone_bias  # negative where the space takes no cube root
    float to_axes[9]
    float mid_gray, alpha_scale


cdef struct Space:
    const float* curve  # 256 values, one for each 8-bit level
    Transform transform


cdef struct Search:  # entries in order of lightness, one array for each axis, with far-off ones as padding
    float light[PADDED]
    float a[PADDED]
    float b[PADDED]
    float alpha[PADDED]
    unsigned char entries[PADDED]
    unsigned char starts[256]  # where to begin looking, by band of lightness
    int count
    float low, density  # where the bands begin, and how many there are to a unit


cdef struct Palette:
    Space space
    const float* colors  # (count, 4)
    int count, first_opaque
    Search searches[2]  # all entries, and the opaque ones
    bint has_solids
    Pixel solid_keys[SOLID_SLOTS]  # a hash table of the colors that always take one entry
    short solid_entries[SOLID_SLOTS]
    unsigned short* grid  # 1 + the nearest opaque entry of each cube, or 0 until it is needed
    unsigned int cubes[3]
    float corner[3]
    float density  # cubes to a unit


cdef inline float cube_root(float value) noexcept nogil:
    """By Newton's method on the inverse, which needs no division and so vectorizes well."""
    cdef Bits guess
    cdef float third = 1.0 / 3, four = 4
    guess.number = value
    guess.bits = 0x54A2FA8C - <int>(<float>guess.bits * third)
    cdef float inverse = guess.number
    for _ in range(3):
        inverse = inverse * third * (four - value * inverse * inverse * inverse)
    return value * inverse * inverse


cdef inline Size hashed(Pixel pixel, int bits) noexcept nogil:
    return <Pixel>(pixel * <Pixel>0x7FEB352D) >> (32 - bits)


cdef inline Size solid_slot(Palette* palette, Pixel pixel) noexcept nogil:
    cdef Size slot = hashed(pixel, SOLID_BITS)
    while palette.solid_entries[slot] >= 0 and palette.solid_keys[slot] != pixel:
        slot = (slot + 1) & (SOLID_SLOTS - 1)
    return slot


cdef inline int solid_entry(Palette* palette, Pixel pixel) noexcept nogil:
    """The entry that a pixel always takes, or -1. Every transparent pixel is the color 0."""
    return palette.solid_entries[solid_slot(palette, pixel if pixel >> 24 else 0)]
