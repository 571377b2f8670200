# The beam search of lzw_search.py. A path is a string of the dictionary that is being followed along the pixels.
#
# A path's key has its cost in the high bits and its number in the low ones, so that one integer minimum finds both.
# That cost is counted from the cheapest path's at the pixel before, which keeps it small enough for so few bits.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport LANES, MAX_INT, Color, FloatBits, select_int


cdef enum:
    MAX_PATHS = 1 << 14  # from one pixel on, each string of the dictionary is tried twice at most
    PATH_SLOTS = MAX_PATHS + 144  # so that the arrays below do not compete for the same lines of the CPU's cache
    KEEP_PATH = 0  # the path of "keep" alone
    FIRST_ENTRY_PATH = 8  # those of the other single entries begin at a whole vector


# The paths that have been tried from one pixel on, with one array for each field so that a step vectorizes.
cdef struct Paths:
    float light[PATH_SLOTS]  # what the next pixel should be, given the error at its last
    float a[PATH_SLOTS]
    float b[PATH_SLOTS]
    unsigned int keys[PATH_SLOTS]
    int places[PATH_SLOTS]  # of its string, in the dictionary
    int families[PATH_SLOTS]  # as the dictionary has them at that place
    int open[PATH_SLOTS]  # the numbers of the paths that go on to the next pixel


# How far a search has come. It is apart from `Paths` so that it can stay in registers.
cdef struct Beam:
    Size n_paths
    Size n_open
    unsigned int leader  # the key of the cheapest path at the latest pixel
    float lag  # what the leader costs more than the best string and the usual cost of the pixels since its end
    int best_place
    int best_length


cdef inline int key_of(float cost, int path) noexcept nogil:
    """Return the key of a path whose cost is not negative."""
    cdef FloatBits key
    key.number = cost
    return (key.bits & -MAX_PATHS) | path


cdef inline unsigned int marked_if_childless(unsigned int key, int family) noexcept nogil:
    """Return a key with its sign bit set if the path cannot go on. As unsigned, it is then above every limit."""
    return key | ((family - 1) & ~MAX_INT)


cdef inline int unmarked(unsigned int key) noexcept nogil:
    return key & MAX_INT


cdef inline float cost_of(unsigned int key) noexcept nogil:
    cdef FloatBits cost
    cost.bits = unmarked(key) & -MAX_PATHS
    return cost.number


cdef inline Size path_of(unsigned int key) noexcept nogil:
    return key % MAX_PATHS


cdef inline Color target_of(Paths* paths, Size path) noexcept nogil:
    return Color(paths.light[path], paths.a[path], paths.b[path], 0)


cdef inline void open_lanes(Paths* paths, Beam* beam, unsigned int limit) noexcept nogil:
    """Open those of the LANES paths after the first `n_paths` whose keys are within a limit. They are few."""
    cdef unsigned int marks = 0  # a bit for each
    cdef int lane
    for lane in range(LANES):
        marks |= <unsigned int>(paths.keys[beam.n_paths + lane] <= limit) << lane

    cdef FloatBits lowest_bit
    while marks:
        lowest_bit.number = marks & -marks
        paths.open[beam.n_open] = beam.n_paths + (lowest_bit.bits >> 23) - 127  # a float's exponent is its logarithm
        beam.n_open += 1
        marks &= marks - 1


cdef inline void open_cheap(Paths* paths, Beam* beam, Size first, float cost_limit) noexcept nogil:
    """Open those of the paths from `first` on that cost less than a limit and can go on, and find their leader."""
    cdef unsigned int limit = key_of(max(cost_limit, <float>0), 0)
    cdef unsigned int key
    cdef Size path
    beam.n_open = 0
    beam.leader = MAX_INT
    for path in range(first, beam.n_paths):
        key = paths.keys[path]
        paths.open[beam.n_open] = path  # the next overwrites it unless it counts, so that there is no branch
        beam.n_open += key < limit
        beam.leader = min(beam.leader, <unsigned int>unmarked(key))


cdef inline void weigh_leader(Paths* paths, Beam* beam, int length) noexcept nogil:
    """Make the leader, which has this length, the best string if its lag is negative."""
    beam.best_place = select_int(beam.lag < 0, paths.places[path_of(beam.leader)], beam.best_place)
    beam.best_length = select_int(beam.lag < 0, length, beam.best_length)
    beam.lag = max(beam.lag, <float>0)
