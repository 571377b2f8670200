# The exact arithmetic that every assigner shares. It is in a .pxd so that it inlines across modules.

from quantize.kernels.arrays cimport Row, Size


cdef inline double distance(Row point, const double* center, Size n_features) noexcept nogil:
    """The squared distance. Wide points are summed in eight lanes, which vectorizes."""
    cdef double lanes[8]
    cdef double total = 0, step
    cdef Size axis, lane, whole = n_features & ~7
    if whole:
        for lane in range(8):
            lanes[lane] = 0
        for axis in range(whole >> 3):
            for lane in range(8):
                step = point[axis * 8 + lane] - center[axis * 8 + lane]
                lanes[lane] += step * step
        total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
    for axis in range(n_features & 7):
        step = point[whole + axis] - center[whole + axis]
        total += step * step
    return total


cdef inline void count_point(
    double* tally, Row point, const double* center, Size n_features, double weight, double error
) noexcept nogil:
    """Add a point to its cluster's row of a tally: offsets from the center, then weight, then error."""
    cdef Size axis
    for axis in range(n_features):
        tally[axis] += weight * (point[axis] - center[axis])
    tally[n_features] += weight
    tally[n_features + 1] += weight * error


cdef inline void count_group(
    double* tally, const double* group, const double* anchor, const double* center, Size n_features
) noexcept nogil:
    """Add a row that was tallied about `anchor` to one that is tallied about `center`."""
    cdef Size axis
    cdef double step, weight = group[n_features], error = group[n_features + 1]
    for axis in range(n_features):
        step = anchor[axis] - center[axis]
        tally[axis] += group[axis] + weight * step
        error += step * (2 * group[axis] + weight * step)
    tally[n_features] += weight
    tally[n_features + 1] += error
