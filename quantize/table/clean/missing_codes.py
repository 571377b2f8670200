"""Numbers that people and instruments write for "no value", such as -9999.

Such a code would draw a cluster to itself. It may be a real value too, so it is not dropped: the user is asked.
"""

import numpy as np

from quantize.arrays import Floats, Mask, Rows

# A code is far outside its column if this many times the range of the other values lies between them.
FAR_RANGES = 3
# From this code down, it is enough that none of the other values is negative.
SURE_NEGATIVE_CODE = -999
LEAST_POSITIVE_NINES = 999
FLOAT32_DIGITS = 7


def _likely_codes() -> Floats:
    """Return the codes in ascending order, each also as it is after it was stored in 32 bits."""
    nines = [float("9" * whole + "." + "9" * decimals) for whole in range(2, 11) for decimals in range(5)]
    negative_nines = [-code for code in nines]
    positive_nines = [code for code in nines if code >= LEAST_POSITIVE_NINES]
    customary = [-999.25, -7777, -8888, 9.96921e36, 9.969209968386869e36]
    integer_limits = [-32767, -32768, 32767, -2147483647, -2147483648, 2147483647]
    huge = [1e20, 1e30, 1e38, 9.9e37, 3.4028235e38, 3.4028234663852886e38]  # the last two are float32's limit
    negative_huge = [-code for code in huge]
    codes = [*negative_nines, *positive_nines, *customary, *integer_limits, *huge, *negative_huge]
    in_single_precision = np.array(codes, np.float32).tolist()
    return np.array(sorted({*codes, *in_single_precision}), np.float64)  # np.unique would import NumPy's masked arrays


CODES = _likely_codes()


def is_code(values: Rows) -> Mask:
    """Return which of some values are likely codes, in the same shape."""
    indices = np.searchsorted(CODES, values).clip(max=len(CODES) - 1)
    return np.asarray(CODES[indices] == values)


def stands_out(code: float, low: float, high: float) -> bool:
    """Return whether a code lies far outside a column whose other values go from `low` to `high`."""
    if code <= SURE_NEGATIVE_CODE and low >= 0:
        return True
    gap = max(low - code, code - high)
    return gap > max(FAR_RANGES * (high - low), abs(low), abs(high))


def spelled(code: float) -> str:
    """Return a code as its file is likely to have it, without the noise of a float32 that was widened."""
    short = f"{code:.{FLOAT32_DIGITS}g}"
    if float(np.float32(short)) == code:
        return short
    return repr(float(code)).removesuffix(".0")
