# The sizes and structs of kdtree.py.

from quantize.kernels.arrays cimport Size


cdef enum:
    MAX_FEATURES = 8
    MAX_DEPTH = 48
    CUT_SAMPLE_POINTS = 16  # a node is cut by a sample of about this many of its points


cdef struct Link:  # a row of a tree's `links`
    int start  # the node holds the points from `start` up to `stop`
    int stop
    int child  # its first child, which the second follows; 0 in a leaf


cdef struct Cut:  # a plane that splits a node
    Size axis
    double position
    double extent  # of the node's points along that axis; 0 if they are all the same


cdef struct Shortlist:  # the centers that may be nearest to some point of a node
    int* labels  # ascending, and followed by free room for the lists of the nodes below
    Size length


cdef struct Walk:  # a pass down a tree
    const double* points
    const double* weights  # null when every weight is 1
    const Link* links
    const double* nodes
    const double* centers
    int* labels
    int* owners  # null unless they are wanted
    double* tally
    long long evaluations  # the distances that it has taken so far
