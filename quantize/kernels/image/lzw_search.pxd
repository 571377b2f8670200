# The constants and the struct of lzw_search.py.
# A price is bits times the rate, and a cost is weighted squared error plus prices.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport MAX_ENTRIES, Color, Palette
from quantize.kernels.image.lzw_dictionary cimport Dictionary
from quantize.kernels.image.lzw_paths cimport Paths
from quantize.kernels.image.lzw_pixels cimport Line


cdef enum:
    NO_KEEP = 256  # stands for "keep" where the palette has no transparent entry: one past the last of any palette
    USUAL_ERROR_PIXELS = 6  # one search for a nearest entry gives the usual error of so many pixels
    MIN_RUN_PIXELS = 6  # a shorter string is seldom in a run, so none is looked for


cdef enum:  # the values of `breaks`, as the encoder in lzw.py reads them
    NEW_STRING = 1
    NEW_DICTIONARY = 2


cdef struct Search:
    Paths paths
    Dictionary dictionary  # the code of a single opaque entry is its rank by lightness
    Line line
    Palette palette
    Color colors[MAX_ENTRIES + 1]  # by entry; `diffuse` sets that of `keep` to what is shown, pixel by pixel
    int keep  # the entry that leaves a pixel as it is shown, or NO_KEEP
    float usual_error  # the squared error that a pixel near the latest would have in some later string
    Size usual_error_end  # the first pixel that it is too old for

    # See `SearchParams` in quantize.image.remap.lzw.
    float usual_error_factor
    float usual_price
    float keep_price
    float patience
    float first_patience
    float run_patience
