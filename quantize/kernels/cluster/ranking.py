"""Finding the few lowest of many scores."""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F64, I32x2, Rows, Size


def rank_lowest(scores: Rows, out: I32x2) -> None:
    """Write, for each row of scores, the columns of the lowest ones, in order. A row of NaN gets the first columns."""
    count: Size = out.shape[1]
    lowest: F64 = np.empty(count)
    row: Size
    column: Size
    place: Size
    with cython.nogil:
        for row in range(scores.shape[0]):
            for place in range(count):
                lowest[place] = INFINITY
                out[row, place] = place
            limit: cython.double = INFINITY
            for column in range(scores.shape[1]):
                score: cython.double = scores[row, column]
                if not score < limit:
                    continue
                place = count - 1
                while place and score < lowest[place - 1]:
                    lowest[place] = lowest[place - 1]
                    out[row, place] = out[row, place - 1]
                    place -= 1
                lowest[place] = score
                out[row, place] = column
                limit = lowest[count - 1]
