from quantize.kernels.arrays cimport Pixel, Size
from quantize.kernels.image.entries cimport Color, Palette, Search, Space


cdef void convert_pixels(const unsigned int* pixels, Size size, Space* space, float* out) noexcept nogil
cdef void sort_for_search(Search* search, const float* colors, Size first, Size stop) noexcept nogil
cdef void load_palette(Palette* palette, object lookup)
cdef int nearest_to(Palette* palette, bint opaque, Color color) noexcept nogil


cdef inline int about_nearest(Palette* palette, Pixel pixel, Color color) noexcept nogil:
    """The entry nearest to the middle of the color's cube in a fine grid, which is filled in as it is used.

    Dithering carries the small excess error forward. Threads share the grid: they can only write the same values.
    """
    cdef unsigned int x = <int>((color.light - palette.corner[0]) * palette.density)
    cdef unsigned int y = <int>((color.a - palette.corner[1]) * palette.density)
    cdef unsigned int z = <int>((color.b - palette.corner[2]) * palette.density)
    if pixel >> 24 != 255 or x >= palette.cubes[0] or y >= palette.cubes[1] or z >= palette.cubes[2]:
        return nearest_to(palette, pixel >> 24 == 255, color)
    cdef unsigned short* cube = palette.grid + (y * palette.cubes[2] + z) * palette.cubes[0] + x
    if not cube[0]:
        color.light = palette.corner[0] + (x + 0.5) / palette.density
        color.a = palette.corner[1] + (y + 0.5) / palette.density
        color.b = palette.corner[2] + (z + 0.5) / palette.density
        color.alpha = palette.space.transform.alpha_scale
        cube[0] = 1 + nearest_to(palette, True, color)
    return cube[0] - 1
