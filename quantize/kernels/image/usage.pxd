# What a round of the parse did with one palette entry: a row of `Usage.totals` in quantize.image.remap.refit.

cdef struct EntryUsage:
    double weighted_sum[4]  # of the colors of the pixels that were free to choose it, by axis
    double weight  # of those pixels
    double n_literals  # how often it was coded as a literal, and not copied from earlier pixels
    double n_pixels  # all that have it, including those that had to, such as a flat area's
