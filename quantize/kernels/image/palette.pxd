# What other kernels may call in palette.py, and the quick search that must inline into their loops.

from quantize.kernels.arrays cimport Pixel, Size
from quantize.kernels.image.entries cimport Color, Grid, Palette, SortedEntries, Space, entries_for, is_opaque


cdef enum:
    CONVERSION_BATCH = 64  # pixels that go through each step of a conversion together
    LOOKUP_BATCH = 256  # pixels that are looked up in the cache before its misses are searched for
    OUTSIDE_GRID = -1  # stands for the cube of a color that has none


# A batch of pixels during their conversion, with one array for each channel so that the steps vectorize.
# The channels begin as red, green and blue, and end as lightness, a and b.
cdef struct Channels:
    float first[CONVERSION_BATCH]
    float second[CONVERSION_BATCH]
    float third[CONVERSION_BATCH]


# How many cubes from the grid's corner a color lies, on each axis. Below the corner, that wraps around.
cdef struct GridPlace:
    unsigned int light, a, b


# The nearest entries of recent pixels, in slots that are chosen by a pixel's hash.
cdef struct Cache:
    Pixel* pixels
    unsigned char* entries


cdef void convert_pixels(const unsigned int* pixels, Size size, Space* space, Color* out) noexcept nogil
cdef void convert_opaque(const unsigned int* pixels, Size count, Space* space, Channels* batch) noexcept nogil
cdef int fill_cube(Palette* palette, int cube, Color color) noexcept nogil
cdef void sort_by_lightness(SortedEntries* ranked, const Color* colors, Size first, Size stop) noexcept nogil
cdef void load_palette(Palette* palette, object lookup)
cdef int nearest_entry(SortedEntries* ranked, Color color) noexcept nogil


cdef inline GridPlace place_in_grid(Grid* grid, Color color) noexcept nogil:
    return GridPlace(
        light=<int>((color.light - grid.corner.light) * grid.cubes_per_unit),
        a=<int>((color.a - grid.corner.a) * grid.cubes_per_unit),
        b=<int>((color.b - grid.corner.b) * grid.cubes_per_unit),
    )


cdef inline int cube_of(Grid* grid, Color color) noexcept nogil:
    """Return the number of a color's cube in the grid, or OUTSIDE_GRID."""
    cdef GridPlace place = place_in_grid(grid, color)
    cdef bint is_inside = (place.light < grid.n_light) & (place.a < grid.n_a) & (place.b < grid.n_b)
    cdef int cube = (place.a * grid.n_b + place.b) * grid.n_light + place.light
    return cube if is_inside else OUTSIDE_GRID


cdef inline int about_nearest_opaque_entry(Palette* palette, int cube, Color color) noexcept nogil:
    """Return the entry that is nearest to the middle of a color's cube in the grid, which is filled in as it is used.

    Dithering carries the small excess error forward. A color outside the grid gets an exact search. Threads share the
    grid: they can only write the same values.
    """
    if cube == OUTSIDE_GRID or palette.grid.cubes[cube] == 0:
        return fill_cube(palette, cube, color)
    return palette.grid.cubes[cube] - 1


cdef inline int about_nearest_entry(Palette* palette, Pixel pixel, Color color) noexcept nogil:
    """Return about the nearest entry to `color`, which is what `pixel` should become. For alpha, it is exact."""
    cdef int cube = cube_of(&palette.grid, color)
    if not is_opaque(pixel) or cube == OUTSIDE_GRID:
        return nearest_entry(entries_for(palette, pixel), color)
    return about_nearest_opaque_entry(palette, cube, color)
