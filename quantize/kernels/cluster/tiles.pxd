# float32 arithmetic that several kernels share. It is in a .pxd so that it inlines across modules.

from quantize.kernels.arrays cimport Size


cdef inline void tile_distances(const float* tile, const float* center, Size n_features, float* out) noexcept nogil:
    """Squared distances from a tile, laid out (n_features, 64) with n_features a multiple of 4, to one center."""
    cdef Size lane, axis
    cdef const float* x
    cdef float a, b, c, d
    for lane in range(64):
        out[lane] = 0
    for axis in range(0, n_features, 4):
        x = tile + axis * 64
        for lane in range(64):
            a = x[lane] - center[axis]
            b = x[64 + lane] - center[axis + 1]
            c = x[128 + lane] - center[axis + 2]
            d = x[192 + lane] - center[axis + 3]
            out[lane] += (a * a + b * b) + (c * c + d * d)


cdef inline float dot(const float* one, const float* other, Size width) noexcept nogil:
    """It is summed in eight lanes, which vectorizes."""
    cdef float sums[8]
    cdef float total
    cdef Size at, lane
    for lane in range(8):
        sums[lane] = 0
    for at in range(width >> 3):
        for lane in range(8):
            sums[lane] += one[at * 8 + lane] * other[at * 8 + lane]
    total = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
    for at in range(width & ~7, width):
        total += one[at] * other[at]
    return total
