# The constants and the structs of deflate_blocks.py.

cdef enum:  # the kinds of block
    STORED_BLOCK = 0
    DYNAMIC_BLOCK = 2


cdef enum:
    MAX_CODE_BITS = 15
    N_NODES = 572  # enough for a tree with a leaf for every head symbol


# The code in which a block's header is written. Its symbols from 0 to 15 are lengths, and the rest are runs of them.
cdef enum:
    REPEAT_LAST = 16
    REPEAT_ZERO = 17
    REPEAT_MANY_ZEROS = 18
    N_HEADER_SYMBOLS = 19
    MAX_HEADER_CODE_BITS = 7


cdef struct Bits:
    unsigned int value
    int count


cdef struct Writer:
    unsigned char* out  # the first byte that is not full
    unsigned long long waiting  # the bits that it has so far
    int n_waiting
