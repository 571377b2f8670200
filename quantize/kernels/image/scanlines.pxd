# The constants of scanlines.py. As an enum they are known to the C compiler, which a module's variables are not.

cdef enum:
    # PNG's filters, by what each predicts a sample to be.
    FILTER_NONE = 0  # zero
    FILTER_SUB = 1  # the sample on its left
    FILTER_UP = 2  # the sample above it
    FILTER_AVERAGE = 3  # the mean of those two
    FILTER_PAETH = 4  # one of those two, or the sample above and to the left

    RGB_CHANNELS = 3
    RGBA_CHANNELS = 4
