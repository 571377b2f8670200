# A palette as the kernels hold it. Entries are numbered with the opaque ones last.

from quantize.kernels.arrays cimport Size, Word


cdef struct Color:
    float light, a, b, alpha


cdef struct Search:
    float axes[1152]  # entries by lightness, 288 to an axis, with far-off ones as padding
    unsigned char entries[288]
    unsigned char starts[256]  # where to begin looking, by band of lightness
    int count
    float low, density  # where the bands begin, and how many there are to a unit


cdef struct Palette:
    const float* space
    const float* colors
    int count, first_opaque
    Search searches[2]  # all entries, and the opaque ones
    bint has_solids
    Word solid_keys[4096]  # a hash table of the colors that always take one entry
    short solid_entries[4096]
    unsigned short* grid  # 1 + the nearest opaque entry of each cube, or 0 until it is needed
    unsigned int cubes[3]
    float corner[3]
    float density  # cubes to a unit


cdef inline Size hashed(Word pixel, int bits) noexcept nogil:
    return <Word>(pixel * <Word>0x7FEB352D) >> (32 - bits)


cdef inline Size solid_slot(Palette* palette, Word pixel) noexcept nogil:
    cdef Size slot = hashed(pixel, 12)
    while palette.solid_entries[slot] >= 0 and palette.solid_keys[slot] != pixel:
        slot = (slot + 1) & 4095
    return slot


cdef inline int solid_entry(Palette* palette, Word pixel) noexcept nogil:
    """The entry that a pixel always takes, or -1. Every transparent pixel is the color 0."""
    return palette.solid_entries[solid_slot(palette, pixel if pixel >> 24 else 0)]
