# The constants and structs of lzw_search.py.
# A price is bits times the rate, and a cost is weighted squared error plus prices.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport MAX_ENTRIES, Color, Palette
from quantize.kernels.image.lzw_dictionary cimport MAX_STRINGS, Dictionary


cdef enum:
    NO_KEEP = 256  # stands for "keep" where the palette has no transparent entry: one past the last of any palette
    WIDENING_STEP = 8  # ranks that are added at once to those that a string may begin with


cdef enum:  # the values of `breaks`, as the encoder in lzw.py reads them
    NEW_STRING = 1
    NEW_DICTIONARY = 2


# A string of the dictionary that is being followed along the pixels.
cdef struct Path:
    float light, a, b  # the error at its last pixel
    float cost  # the weighted squared error of all its pixels
    int code
    int first_child  # of that code


# A strip's pixels are one line here, since strings run on from row to row. The arrays are by pixel.
cdef struct Search:
    Size n_pixels
    Size width
    Color* targets  # its color, plus the errors that have been passed to it; this goes on for one more row
    float* sixteenths  # a sixteenth of the share of its neighbors' errors that it takes; this goes on too
    float* weights  # how much its error shows
    Color* shown  # what is on the screen there
    Color last_error  # of the last pixel that has its entry; the row below has not been given all of it yet
    Color error_before_last

    Palette* palette
    Color colors[MAX_ENTRIES + 1]  # by entry; that of `keep` is set to what is shown, pixel by pixel
    float opaque_alpha  # where opaque colors lie on that axis
    int keep  # the entry that leaves a pixel as it is shown, or NO_KEEP

    # See `SearchParams` in quantize.image.remap.lzw.
    float strength
    float max_error
    float usual_error_factor
    float usual_price
    float keep_price
    float patience
    float first_patience

    Dictionary dictionary
    Path paths[MAX_STRINGS]  # those that have reached one pixel
    Path longer_paths[MAX_STRINGS]  # and those that reach the next; the two arrays take turns
