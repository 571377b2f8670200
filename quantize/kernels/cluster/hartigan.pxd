# Hartigan's rule for moving one point between clusters. It is in a .pxd so that it inlines across modules.
#
# Lloyd gives a point to the nearest mean. Hartigan also counts on both means following the point. Take a point of
# weight w at the squared distance s from the mean of a cluster of weight W. For each unit of the point's weight,
#
#     joining the cluster adds    s * W / (W + w)    to the error, and
#     leaving the cluster frees   s * W / (W - w).
#
# The point moves if joining another cluster adds less than leaving its own frees. Below, s is `square` and W is
# `total`. The rule has three forms, for kernels that know different things, and each rounds in its own way.

from libc.math cimport fabs, sqrt


cdef inline double tie_margin() noexcept nogil:
    """Return the share by which a move must win, so that float64's rounding moves no point."""
    return 1e-12


# From distances to the means, for points that move one at a time.

cdef inline float joining_cost(float square, float weight, float inverse_total) noexcept nogil:
    """Return the error that a point adds by joining a cluster."""
    return square / (weight * inverse_total + <float>1)


cdef inline bint leaving_frees_more(double cost, double square, double total, double weight) noexcept nogil:
    """Return whether a point frees more error than `cost` by leaving its cluster."""
    return cost * (total - weight) < square * total


cdef inline bint move_gains(
    double weight, double own_square, double own_total, double other_square, double other_total
) noexcept nogil:
    """Return whether a point lowers the error, by more than rounding, if it leaves its own cluster for the other."""
    # Both sides are multiplied by both denominators.
    cdef double added = other_square * other_total * (own_total - weight)
    cdef double freed = own_square * own_total * (other_total + weight)
    return added < freed * (1 - tie_margin())


# To first order in w / W, for points that move many at once.

cdef inline float first_order_cost(float square, float pull) noexcept nogil:
    """Return about what joining a cluster adds, if `pull` is w / W, or what leaving it frees, if `pull` is -w / W."""
    cdef float one = 1
    cdef float max_pull = 1.0 / 3  # many points may join a tiny cluster at once, so none counts on more
    return square * (one - max(min(pull, max_pull), -one))


# From each cluster's weighted sum of points, for sparse points. The error is a constant less what the centers save, so
# a point belongs where it raises the savings most.

cdef inline double saved_error(double sum_square, double total, bint spherical) noexcept nogil:
    """Return the error that a cluster's center saves, from the squared length of the cluster's sum.

    The center is the mean or, if `spherical`, the mean's direction.
    """
    if spherical:
        return 2 * sqrt(max(sum_square, 0.0))
    return sum_square / total if total > 0 else 0


cdef inline double saving_to_beat(double own_saving) noexcept nogil:
    """Return what a point must save in another cluster, to leave one in which it saves `own_saving`."""
    return own_saving + tie_margin() * fabs(own_saving)
