# The constants of masking.py, which the compiler must know in order to unroll and vectorize its loops.

cdef enum:
    RADIUS = 2  # the variance is of the pixels up to so far away, across and down
    SIDE = 5  # 2 * RADIUS + 1
    FLAT_SHIFT = 7  # the top bit of a masking byte says that the pixel is in a flat stretch
    WHITE_LUMA = 4080  # 16 * 255, since the weights of the channels are sixteenths
