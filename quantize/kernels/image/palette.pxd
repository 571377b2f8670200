# What other kernels may call in palette.py, and the quick search that must inline into their loops.

from quantize.kernels.arrays cimport Pixel, Size
from quantize.kernels.image.entries cimport (
    Color, Grid, Palette, SortedEntries, Space, entries_for, is_opaque, opaque_entries
)


cdef enum:
    CONVERSION_BATCH = 64  # pixels that go through each step of a conversion together
    LOOKUP_BATCH = 256  # pixels that are looked up in the cache before its misses are searched for


# A batch of pixels during their conversion, with one array for each channel so that the steps vectorize.
cdef struct Channels:
    float red[CONVERSION_BATCH]
    float green[CONVERSION_BATCH]
    float blue[CONVERSION_BATCH]


# The nearest entries of recent pixels, in slots that are chosen by a pixel's hash.
cdef struct Cache:
    Pixel* pixels
    unsigned char* entries


cdef void convert_pixels(const unsigned int* pixels, Size size, Space* space, Color* out) noexcept nogil
cdef void sort_by_lightness(SortedEntries* ranked, const Color* colors, Size first, Size stop) noexcept nogil
cdef void load_palette(Palette* palette, object lookup)
cdef int nearest_entry(SortedEntries* ranked, Color color) noexcept nogil


cdef inline int about_nearest_entry(Palette* palette, Pixel pixel, Color color) noexcept nogil:
    """Return the entry that is nearest to the middle of a color's cube in the grid, which is filled in as it is used.

    `color` is what `pixel` should become. Dithering carries the small excess error forward. A pixel that is not opaque,
    or a color outside the grid, gets an exact search. Threads share the grid: they can only write the same values.
    """
    cdef Grid* grid = &palette.grid
    cdef unsigned int light = <int>((color.light - grid.corner.light) * grid.cubes_per_unit)
    cdef unsigned int a = <int>((color.a - grid.corner.a) * grid.cubes_per_unit)
    cdef unsigned int b = <int>((color.b - grid.corner.b) * grid.cubes_per_unit)
    if not is_opaque(pixel) or light >= grid.n_light or a >= grid.n_a or b >= grid.n_b:
        return nearest_entry(entries_for(palette, pixel), color)

    cdef unsigned short* cube = grid.cubes + (a * grid.n_b + b) * grid.n_light + light
    cdef Color middle
    if cube[0] == 0:
        middle.light = grid.corner.light + (light + 0.5) / grid.cubes_per_unit
        middle.a = grid.corner.a + (a + 0.5) / grid.cubes_per_unit
        middle.b = grid.corner.b + (b + 0.5) / grid.cubes_per_unit
        middle.alpha = palette.space.transform.alpha_scale
        cube[0] = 1 + nearest_entry(opaque_entries(palette), middle)
    return cube[0] - 1
