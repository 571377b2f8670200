# The float64 arithmetic that every assigner shares. It is in a .pxd so that it inlines across modules.
#
# A row of a tally describes some points, as seen from one place. It has n_features + 2 numbers: the weighted sum of
# their offsets from that place, then their weight, then their weighted squared distance from it (their error).

from quantize.kernels.arrays cimport Row, Size


cdef enum:
    # A distance is added up in eight running sums, which lets the compiler vectorize without changing the rounding.
    DISTANCE_LANE_BITS = 3
    DISTANCE_LANES = 1 << DISTANCE_LANE_BITS


cdef inline double distance(Row point, const double* center, Size n_features) noexcept nogil:
    """Return the squared distance from a point to a center."""
    cdef double lanes[DISTANCE_LANES]
    cdef double total = 0
    cdef double step
    cdef Size n_left_over = n_features & (DISTANCE_LANES - 1)
    cdef Size n_in_lanes = n_features & ~(DISTANCE_LANES - 1)
    cdef Size group, axis, lane
    if n_in_lanes:
        for lane in range(DISTANCE_LANES):
            lanes[lane] = 0
        for group in range(n_features >> DISTANCE_LANE_BITS):
            for lane in range(DISTANCE_LANES):
                axis = group * DISTANCE_LANES + lane
                step = point[axis] - center[axis]
                lanes[lane] += step * step
        total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
    for axis in range(n_left_over):
        step = point[n_in_lanes + axis] - center[n_in_lanes + axis]
        total += step * step
    return total


cdef inline Size tally_width(Size n_features) noexcept nogil:
    """Return the length of a row of a tally."""
    return n_features + 2


cdef inline void count_point(
    double* tally, Row point, const double* center, Size n_features, double weight, double error
) noexcept nogil:
    """Add a point to its center's row of a tally. `error` is their squared distance. A negative weight takes it out."""
    cdef Size axis
    for axis in range(n_features):
        tally[axis] += weight * (point[axis] - center[axis])
    tally[n_features] += weight
    tally[n_features + 1] += weight * error


cdef inline void count_group(
    double* tally, const double* group, const double* anchor, const double* center, Size n_features
) noexcept nogil:
    """Add the row `group`, which was tallied about `anchor`, to the row `tally`, which is tallied about `center`."""
    cdef double weight = group[n_features]
    cdef double error = group[n_features + 1]
    cdef double step
    cdef Size axis
    for axis in range(n_features):
        step = anchor[axis] - center[axis]
        tally[axis] += group[axis] + weight * step
        error += step * (2 * group[axis] + weight * step)
    tally[n_features] += weight
    tally[n_features + 1] += error
