# The float32 arithmetic that several kernels share. It is in a .pxd so that it inlines across modules.
#
# A tile is a few points laid out (n_features, TILE_POINTS), so that a loop over its points vectorizes. Each point's
# place in such a loop is its lane.

from quantize.kernels.arrays cimport Size


cdef enum:
    TILE_POINTS = 64
    TILE_AXES = 4  # the axes that one step over a tile takes; features are padded with zeros to a multiple of it

    # A dot product is added up in eight running sums, which lets the compiler vectorize without changing the rounding.
    DOT_LANE_BITS = 3
    DOT_LANES = 1 << DOT_LANE_BITS


cdef inline void tile_distances(const float* tile, const float* center, Size n_features, float* out) noexcept nogil:
    """Write the squared distance from each point of a tile to one center. `n_features` includes the padding."""
    cdef const float* coordinates
    cdef float a, b, c, d  # the differences along four axes
    cdef Size lane, axis
    for lane in range(TILE_POINTS):
        out[lane] = 0
    for axis in range(0, n_features, 4):  # TILE_AXES, but Cython needs a literal step to make a C loop
        coordinates = tile + axis * TILE_POINTS
        for lane in range(TILE_POINTS):
            a = coordinates[lane] - center[axis]
            b = coordinates[TILE_POINTS + lane] - center[axis + 1]
            c = coordinates[2 * TILE_POINTS + lane] - center[axis + 2]
            d = coordinates[3 * TILE_POINTS + lane] - center[axis + 3]
            out[lane] += (a * a + b * b) + (c * c + d * d)


cdef inline float dot(const float* one, const float* other, Size width) noexcept nogil:
    """Return the dot product of two vectors of `width` numbers."""
    cdef float lanes[DOT_LANES]
    cdef float total
    cdef Size n_in_lanes = width & ~(DOT_LANES - 1)
    cdef Size group, axis, lane
    for lane in range(DOT_LANES):
        lanes[lane] = 0
    for group in range(width >> DOT_LANE_BITS):
        for lane in range(DOT_LANES):
            axis = group * DOT_LANES + lane
            lanes[lane] += one[axis] * other[axis]
    total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
    for axis in range(n_in_lanes, width):
        total += one[axis] * other[axis]
    return total


cdef inline int select(bint condition, int if_true, int if_false) noexcept nogil:
    """Return one of two integers by a mask, since a branch would keep a loop from vectorizing."""
    return if_false + ((if_true - if_false) & -<int>condition)
