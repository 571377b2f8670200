# How error diffusion treats a block of pixels, by its weight. Smooth blocks pass more error on, and shun matches.

from quantize.kernels.arrays cimport InF32
from quantize.kernels.image.entries cimport Color, minus, plus, scaled


# The fields of a `Tradeoff` that say how error is passed on. The strengths are by axis.
cdef struct Strengths:
    Color rough
    Color smooth
    float max_inherited_error
    float smooth_surcharge


cdef inline Color color_of(InF32 axes):
    return Color(axes[0], axes[1], axes[2], axes[3])


cdef inline Strengths load_strengths(object tradeoff):
    cdef Strengths strengths
    strengths.rough = color_of(tradeoff.rough_strengths)
    strengths.smooth = color_of(tradeoff.smooth_strengths)
    strengths.max_inherited_error = tradeoff.max_inherited_error
    strengths.smooth_surcharge = tradeoff.smooth_surcharge
    return strengths


cdef inline float smoothness_of(float weight) noexcept nogil:
    """Return 0 for a block up to the weight at which bands begin to show, and 1 from an eighth above it."""
    cdef double smooth_weight = 0.82
    cdef double smoothness_per_weight = 8
    return min(max((weight - smooth_weight) * smoothness_per_weight, 0), 1)


cdef inline Color right_share_of(Strengths* strengths, float weight) noexcept nogil:
    """Return the share of a pixel's error that goes to the right on each axis. Floyd and Steinberg's is 7/16."""
    cdef Color extra = scaled(minus(strengths.smooth, strengths.rough), smoothness_of(weight))
    return scaled(plus(strengths.rough, extra), 7.0 / 16)


cdef inline float match_error_factor_of(Strengths* strengths, float weight) noexcept nogil:
    """Return how many times its error a match is charged."""
    cdef float smoothness = smoothness_of(weight)
    return 1 + strengths.smooth_surcharge * smoothness * smoothness


cdef inline float inherited_error(
    float above_left, float above, float above_right, float right_share, float limit
) noexcept nogil:
    """Return what a pixel takes on one axis from the errors of the three pixels above, up to a limit.

    From the left, Floyd and Steinberg's shares are 1, 5 and 3 sixteenths. Those are sevenths of the right share.
    """
    cdef float five = 5  # a literal would be a double, and halve the lanes
    cdef float three = 3
    cdef float seventh = 1.0 / 7
    cdef float total = above_left + five * above + three * above_right
    return min(max(total * seventh * right_share, -limit), limit)
