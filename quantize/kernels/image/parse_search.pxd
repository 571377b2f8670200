# What other kernels may call in parse_search.py, and its constants.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.parse_state cimport Candidates, Row


cdef enum:
    RANK_MASK = 511  # enough low bits for any rank below PADDED_ENTRIES
    HASH_BITS = 14  # `ParseBuffers` has 2**HASH_BITS slots for each hash chain
    LOOK_BACK = 64  # how many pixels before an edge a copy that is found there may begin
    RESERVED_MATCHES = 4  # of MAX_MATCHES, which the hash chains leave for the runs and the row above


cdef enum:  # the hash chains
    EXACT_CHAIN = 0
    COARSE_CHAIN = 1


cdef Candidates best_entries(Row* row, Size x) noexcept nogil
cdef void follow_similar_edges(Row* row, Size x, Size depth) noexcept nogil
