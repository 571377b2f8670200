# What a round of the parse did with one palette entry: a row of `Usage.totals` in quantize.image.remap.refit.

cdef struct EntryUsage:
    double weighted_sum[4]  # of the colors of its free pixels, by axis
    double weight  # of its free pixels
    double n_literals  # how often it was spelled out
    double n_pixels  # held ones included
