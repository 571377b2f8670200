# The sizes and structs of nearest.py.

from quantize.kernels.arrays cimport Size


cdef enum:
    MAX_BLOCK_POINTS = 256
    MAX_TILE_CELLS = 2048  # a tile's 64 points, with up to 32 features


cdef struct Scan:  # what stays the same throughout one call
    # These are the fields of `Candidates`.
    const double* centers
    const int* candidates
    Size n_candidates
    const float* factors
    const float* norms
    const double* origin
    double scale

    bint is_partial  # only some centers are candidates, and no point's own center is among them
    double score_unit  # the squared distance that a score of 1 stands for
    double score_rounding  # the share of a score that rounding may account for

    # These are the fields of `Assignment`, with a null pointer for an empty array.
    const double* weights
    int* labels
    double* errors
    double* upper
    double* lower

    double* tally  # null when the caller counts the moves


cdef struct Block:  # up to MAX_BLOCK_POINTS points, and their products with the candidates
    Size size
    const int* rows  # each point's index in the `Assignment`
    const int* places  # each point's index in the array of coordinates
    const float* products  # (n_candidates, stride): -2x·c
    Size stride


cdef struct Ranking:  # for each point of a block
    float best[MAX_BLOCK_POINTS]  # its lowest score
    float second[MAX_BLOCK_POINTS]  # its next lowest
    int winner[MAX_BLOCK_POINTS]  # the slot, among the candidates, that has the lowest


cdef struct Match:  # a point's nearest center
    Size label
    double error  # the squared distance to it
    double rival_error  # a lower bound on the squared distance to any other
