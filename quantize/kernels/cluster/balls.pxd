# The sizes and structs of balls.py.

from quantize.kernels.arrays cimport Size
from quantize.kernels.cluster.kdtree cimport MAX_FEATURES, Link


cdef enum:
    MAX_PENDING = 64  # nodes that wait during a walk, which are fewer than a tree's depth
    NO_BALL = -1
    FIRST_PLACES = 8  # that are tried for a ball of the first cover
    MOVE_PLACES = 6  # that are tried for a ball that moves
    DRAWN_BALLS = 32  # among which one that covers little is looked for
    REST_STEPS = 2  # a ball that has moved stays for so many steps, so that the move is not just undone
    STEP_WORK = 200  # what a step counts for, besides the distances that it takes


cdef struct Point:  # the state of a point in the search
    int n_balls  # that cover it
    int owner  # the exclusive or of those balls' numbers, which is the ball's own if there is one
    int penalty  # for leaving it uncovered
    int place  # in `uncovered`, while it is there


cdef struct Ball:
    long long loss  # the penalties of the points that it alone covers
    long long kept  # the part of that loss that a place on trial would cover
    long long rests_until  # the first step at which it may move again
    int place  # in `live`, while it is there
    bint has_changed  # since the last whole cover


cdef struct Move:
    double center[MAX_FEATURES]
    Size ball  # the one that goes there, or NO_BALL for a new one
    double gain  # the fall in the penalties of the uncovered points


cdef struct Cover:
    Size n_features
    double radius
    bint on_points  # each center must be one of the points
    bint spherical  # each center must have length 1
    const double* rows  # (n_samples, n_features), in the tree's order
    const Link* links
    const double* nodes
    Size node_width
    Point* points
    int* uncovered
    Size n_uncovered
    Ball* balls
    double* centers  # (balls, n_features)
    int* live  # the balls in use
    Size n_live
    int* changed  # the balls that `has_changed` marks
    Size n_changed
    int* found  # the points that the last walk found
    int* nearby  # those around an uncovered point that at most one ball covers
    Size n_nearby
    unsigned long long random_state
    long long step
    long long work  # about how many distances have been taken
