# The constants of scanlines.py that size its arrays and its inner loops, and so must be known to the C compiler.

cdef enum:
    RGB_CHANNELS = 3
    RGBA_CHANNELS = 4
