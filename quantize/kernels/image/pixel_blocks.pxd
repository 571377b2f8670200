# Packed pixels and the blocks of 4 x 4 that they are measured in.

from quantize.kernels.arrays cimport Pixel, Size


cdef enum:
    BLOCK = 4  # pixels on a side
    BLOCK_SHIFT = 2  # a pixel's coordinate, shifted right by this, is its block's
    BLOCK_PIXELS = 16
    BLOCK_LEVELS = 64  # one for each channel of each pixel
    CHUNK = 256  # pixels that a loop works on at once, in arrays on the stack


cdef enum:  # the lowest bit of each channel of a Pixel
    RED = 0
    GREEN = 8
    BLUE = 16
    ALPHA = 24


cdef struct Frame:
    const Pixel* pixels  # row after row
    Size height
    Size width


cdef inline int level_of(Pixel pixel, int channel) noexcept nogil:
    """Return a pixel's RED, GREEN, BLUE or ALPHA, from 0 to 255."""
    return <int>(pixel >> channel & 255)


cdef inline int level_difference(Pixel one, Pixel other, int channel) noexcept nogil:
    """Return how much higher one pixel is than the other in a channel."""
    return level_of(one, channel) - level_of(other, channel)


cdef inline bint is_opaque(Pixel pixel) noexcept nogil:
    return pixel >> ALPHA == 255


cdef inline bint is_visible(Pixel pixel) noexcept nogil:
    return pixel >> ALPHA != 0


cdef inline Pixel made_opaque(Pixel pixel) noexcept nogil:
    return pixel | <Pixel>255 << ALPHA
