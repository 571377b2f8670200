# The constants and the struct of lzw_search.py.
# A price is bits times the rate, and a cost is weighted squared error plus prices.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport Palette
from quantize.kernels.image.lzw_dictionary cimport Dictionary
from quantize.kernels.image.lzw_paths cimport Paths
from quantize.kernels.image.lzw_pixels cimport Line


cdef enum:
    MIN_RUN_PIXELS = 6  # a shorter string is seldom in a run, so none is looked for


cdef enum:  # the values of `breaks`, as the encoder in lzw.py reads them
    NEW_STRING = 1
    NEW_DICTIONARY = 2


cdef struct Search:
    Paths paths
    Dictionary dictionary
    Line line
    Palette palette
    float first_error  # the squared distance from the first pixel of the present string to its nearest entry
    Size first_error_end  # the first pixel that this does not stand for

    # See `SearchParams` in quantize.image.remap.lzw.
    float usual_error_factor
    Size first_error_pixels
    float usual_price
    float keep_price
    float patience
    float first_patience
    float run_patience
