# What other kernels may call in parse_row.py, and its constants.

from quantize.kernels.image.parse_state cimport Row


cdef enum:
    REWRITE_STEP = 8  # pixels between updates of the output, which copies within the same row read
    WORD_BYTES = 8  # entries that are compared at once


cdef void parse_row(Row* row) noexcept nogil
