"""Covering points of a few features with few balls of one radius.

A sweep in the order of a kd-tree makes a first cover. A local search then takes a ball away, and moves the others until
every point is covered again, for as long as its budget lasts. Each step moves one ball onto an uncovered point. Points
that stay uncovered grow in penalty, which leads the search out of dead ends, as in the row weighting of Gao, Yao, Weise
and Li (2015).
"""

from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import I32, U8, F64x2, I32x2, InF64x2, InI32x2, Size
from cython.cimports.quantize.kernels.cluster.balls import (
    DRAWN_BALLS,
    FIRST_PLACES,
    MAX_PENDING,
    MOVE_PLACES,
    NO_BALL,
    REST_STEPS,
    STEP_WORK,
    Ball,
    Cover,
    Move,
    Point,
)
from cython.cimports.quantize.kernels.cluster.exact import distance
from cython.cimports.quantize.kernels.cluster.kdtree import Link

from quantize.arrays import Floats

# A center that is to just reach a point goes this share of the radius from it, so that rounding leaves it covered.
REACH = cython.declare(cython.double, 0.9999)


class Goal(NamedTuple):
    """What cover is wanted."""

    radius: float
    on_points: bool  # each center must be one of the points
    spherical: bool  # the points have length 1, and so must the centers
    seed: int
    max_work: int  # the search ends once it has taken about so many distances
    steps_per_ball: int  # or so many steps for each ball of the first cover


def cover(tree: Any, goal: Goal) -> Floats:
    """Return (k, n_features) centers, such that each point of a `kdtree.Tree` is within the radius of one."""
    rows: InF64x2 = tree.points
    links: InI32x2 = tree.links
    nodes: InF64x2 = tree.nodes
    n_samples: Size = rows.shape[0]
    point_memory: U8 = np.zeros(n_samples * cython.sizeof(Point), np.uint8)
    ball_memory: U8 = np.zeros(n_samples * cython.sizeof(Ball), np.uint8)
    lists: I32x2 = np.empty((5, n_samples), np.int32)
    centers: F64x2 = np.empty((n_samples, rows.shape[1]))
    best_array = np.empty((n_samples, rows.shape[1]))
    best_centers: F64x2 = best_array
    is_best_array = np.zeros(n_samples, np.int32)
    is_best: I32 = is_best_array
    state: Cover = Cover(
        n_features=rows.shape[1],
        radius=goal.radius,
        on_points=goal.on_points,
        spherical=goal.spherical,
        rows=cython.address(rows[0, 0]),
        links=cython.cast(cython.pointer[Link], cython.address(links[0, 0])),
        nodes=cython.address(nodes[0, 0]),
        node_width=nodes.shape[1],
        points=cython.cast(cython.pointer[Point], cython.address(point_memory[0])),
        uncovered=cython.address(lists[0, 0]),
        n_uncovered=0,
        balls=cython.cast(cython.pointer[Ball], cython.address(ball_memory[0])),
        centers=cython.address(centers[0, 0]),
        live=cython.address(lists[1, 0]),
        n_live=0,
        changed=cython.address(lists[2, 0]),
        n_changed=0,
        found=cython.address(lists[3, 0]),
        nearby=cython.address(lists[4, 0]),
        n_nearby=0,
        random_state=goal.seed,
        step=0,
        work=0,
    )
    search = cython.address(state)
    max_work: cython.longlong = goal.max_work
    max_steps: cython.longlong = goal.steps_per_ball
    with cython.nogil:
        _sweep(search, n_samples)
        max_steps *= search.n_live
        search.work = 0
        while True:
            if not search.n_uncovered:
                _record(search, cython.address(best_centers[0, 0]), cython.address(is_best[0]))
            if search.work >= max_work or search.step >= max_steps:
                break
            search.step += 1
            search.work += STEP_WORK
            if search.n_uncovered:
                _move_a_ball(search)
            elif search.n_live > 1:
                _lift(search, _cheap_ball(search))
            else:
                break
    return best_array[is_best_array > 0]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sweep(search: cython.pointer[Cover], n_samples: Size) -> cython.void:
    """Make a first cover: each point that is still uncovered in its turn gets the ball that covers most others."""
    move = cython.declare(Move)
    point: Size
    for point in range(n_samples):
        search.points[point].penalty = 1
        _list_uncovered(search, point)
    for point in range(n_samples):
        if not search.points[point].n_balls:
            _find_move(search, point, NO_BALL, cython.address(move))
            _lay(search, search.n_live, move.center)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _move_a_ball(search: cython.pointer[Cover]) -> cython.void:
    """Cover a random uncovered point by the best move, and raise the penalty of all that are then uncovered."""
    point: Size = search.uncovered[_draw(search, search.n_uncovered)]
    move = cython.declare(Move)
    _find_move(search, point, _cheap_ball(search), cython.address(move))
    _lift(search, move.ball)
    _lay(search, move.ball, move.center)
    search.balls[move.ball].rests_until = search.step + 1 + _draw(search, REST_STEPS + 1)
    place: Size
    for place in range(search.n_uncovered):
        search.points[search.uncovered[place]].penalty += 1
    search.work += search.n_uncovered


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _record(search: cython.pointer[Cover], best_centers: cython.p_double, is_best: cython.p_int) -> cython.void:
    """Bring the record of the best cover up to the present one."""
    place: Size
    for place in range(search.n_changed):
        ball: Size = search.changed[place]
        start: Size = ball * search.n_features
        memcpy(best_centers + start, search.centers + start, search.n_features * cython.sizeof(cython.double))
        is_best[ball] = search.balls[ball].place >= 0
        search.balls[ball].has_changed = False
    search.n_changed = 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_move(search: cython.pointer[Cover], point: Size, spare: Size, out: cython.pointer[Move]) -> cython.void:
    """Write the best of a few ways to cover a point: by a ball nearby, or by the `spare` one, which may be a new one.

    Each place that is tried reaches from the point towards another point nearby, or towards that one's ball.
    """
    row: cython.p_const_double = search.rows + point * search.n_features
    place: Size
    search.n_nearby = 0
    for place in range(_find_within(search, row, 2 * search.radius)):
        search.nearby[search.n_nearby] = search.found[place]
        search.n_nearby += search.points[search.found[place]].n_balls <= (spare != NO_BALL)

    trial = cython.declare(Move)
    out.gain = -INFINITY
    for place in range(min(search.n_nearby, FIRST_PLACES if spare == NO_BALL else MOVE_PLACES)):
        other: Size = search.nearby[_draw(search, search.n_nearby)]
        target: cython.p_const_double = search.rows + other * search.n_features
        if search.points[other].n_balls and place:
            target = search.centers + search.points[other].owner * search.n_features
        _reach_towards(search, row, target, trial.center)
        _score(search, cython.address(trial), spare)
        if trial.gain > out.gain:
            out[0] = trial


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _reach_towards(
    search: cython.pointer[Cover], row: cython.p_const_double, target: cython.p_const_double, out: cython.p_double
) -> cython.void:
    """Write a center that covers a point's `row`, and is as near a `target` as it may be."""
    n_features: Size = search.n_features
    max_square: cython.double = search.radius * search.radius
    chosen: cython.p_const_double = row
    place: Size
    if search.on_points:
        least: cython.double = INFINITY
        for place in range(search.n_nearby):
            other: cython.p_const_double = search.rows + search.nearby[place] * n_features
            square: cython.double = distance(other, target, n_features)
            if square < least and distance(other, row, n_features) <= max_square:
                least = square
                chosen = other
        search.work += search.n_nearby
    else:
        _step_towards(search, row, target, out)
        if distance(row, out, n_features) <= max_square:
            return
    memcpy(out, chosen, n_features * cython.sizeof(cython.double))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step_towards(
    search: cython.pointer[Cover], row: cython.p_const_double, target: cython.p_const_double, out: cython.p_double
) -> cython.void:
    """Write the place that is the radius from `row` on the way to `target`, or the target if that is nearer."""
    reach: cython.double = REACH * search.radius
    gap: cython.double = sqrt(distance(row, target, search.n_features))
    share: cython.double = 1 if gap <= reach else reach / gap
    back: cython.double = 1 - share
    if search.spherical and gap > reach:  # along the great circle, by the sines and cosines that the chords give
        share *= sqrt((4 - reach * reach) / (4 - gap * gap))
        back = 1 - reach * reach / 2 - share * (1 - gap * gap / 2)
    axis: Size
    for axis in range(search.n_features):
        out[axis] = back * row[axis] + share * target[axis]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _score(search: cython.pointer[Cover], move: cython.pointer[Move], spare: Size) -> cython.void:
    """Choose the ball that is best moved to a move's center, and fill in what that gains."""
    max_square: cython.double = search.radius * search.radius
    n_touched: Size = 0
    gain: cython.longlong = 0
    place: Size
    for place in range(search.n_nearby):
        point: Size = search.nearby[place]
        if distance(search.rows + point * search.n_features, move.center, search.n_features) > max_square:
            continue
        if search.points[point].n_balls:
            ball: Size = search.points[point].owner
            search.found[n_touched] = ball
            n_touched += search.balls[ball].kept == 0
            search.balls[ball].kept += search.points[point].penalty
        else:
            gain += search.points[point].penalty
    search.work += search.n_nearby

    move.ball = spare
    loss: cython.longlong = 0
    if spare != NO_BALL:
        loss = search.balls[spare].loss - search.balls[spare].kept
    for place in range(n_touched):
        touched = cython.address(search.balls[search.found[place]])
        if touched.loss - touched.kept < loss and touched.rests_until <= search.step:
            loss = touched.loss - touched.kept
            move.ball = search.found[place]
        touched.kept = 0
    move.gain = gain - loss


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cheap_ball(search: cython.pointer[Cover]) -> Size:
    """Return the one of a few random balls whose points are best covered without it. One at rest is a last resort."""
    best: Size = search.live[0]
    least: cython.double = INFINITY
    for _ in range(DRAWN_BALLS):
        ball: Size = search.live[_draw(search, search.n_live)]
        if search.balls[ball].loss < least and search.balls[ball].rests_until <= search.step:
            least = search.balls[ball].loss
            best = ball
    return best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lay(search: cython.pointer[Cover], ball: Size, center: cython.p_const_double) -> cython.void:
    """Put a ball that is not in use at a center."""
    memcpy(search.centers + ball * search.n_features, center, search.n_features * cython.sizeof(cython.double))
    search.balls[ball].place = search.n_live
    search.balls[ball].loss = 0
    search.live[search.n_live] = ball
    search.n_live += 1
    _note_change(search, ball)
    place: Size
    for place in range(_find_within(search, center, search.radius)):
        point = cython.address(search.points[search.found[place]])
        if point.n_balls == 0:
            search.balls[ball].loss += point.penalty
            search.n_uncovered -= 1
            last: cython.int = search.uncovered[search.n_uncovered]
            search.uncovered[point.place] = last
            search.points[last].place = point.place
        elif point.n_balls == 1:
            search.balls[point.owner].loss -= point.penalty
        point.n_balls += 1
        point.owner ^= ball


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lift(search: cython.pointer[Cover], ball: Size) -> cython.void:
    """Take a ball out of use."""
    search.n_live -= 1
    last: cython.int = search.live[search.n_live]
    search.live[search.balls[ball].place] = last
    search.balls[last].place = search.balls[ball].place
    search.balls[ball].place = -1
    _note_change(search, ball)
    place: Size
    for place in range(_find_within(search, search.centers + ball * search.n_features, search.radius)):
        point = cython.address(search.points[search.found[place]])
        point.n_balls -= 1
        point.owner ^= ball
        if point.n_balls == 0:
            _list_uncovered(search, search.found[place])
        elif point.n_balls == 1:
            search.balls[point.owner].loss += point.penalty


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _list_uncovered(search: cython.pointer[Cover], point: Size) -> cython.void:
    search.points[point].place = search.n_uncovered
    search.uncovered[search.n_uncovered] = point
    search.n_uncovered += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _note_change(search: cython.pointer[Cover], ball: Size) -> cython.void:
    if not search.balls[ball].has_changed:
        search.balls[ball].has_changed = True
        search.changed[search.n_changed] = ball
        search.n_changed += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_within(search: cython.pointer[Cover], center: cython.p_const_double, radius: cython.double) -> Size:
    """List the points within a radius of a center in `found`, and return how many they are."""
    n_features: Size = search.n_features
    max_square: cython.double = radius * radius
    pending = cython.declare(cython.int[MAX_PENDING])
    pending[0] = 0
    n_pending: Size = 1
    n_found: Size = 0
    axis: Size
    point: Size
    while n_pending:
        n_pending -= 1
        link: Link = search.links[pending[n_pending]]
        box: cython.p_const_double = search.nodes + pending[n_pending] * search.node_width
        square: cython.double = 0
        for axis in range(n_features):
            gap: cython.double = center[axis] - min(max(center[axis], box[axis]), box[n_features + axis])
            square += gap * gap
        search.work += 2
        if square > max_square:
            continue
        if link.child:
            pending[n_pending] = link.child + 1
            pending[n_pending + 1] = link.child
            n_pending += 2
            continue
        for point in range(link.start, link.stop):
            search.found[n_found] = point
            n_found += distance(search.rows + point * n_features, center, n_features) <= max_square
        search.work += link.stop - link.start
    return n_found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _draw(search: cython.pointer[Cover], count: Size) -> Size:
    """Return a number below `count`, from the top bits of Knuth's linear congruential generator."""
    multiplier: cython.ulonglong = 6364136223846793005
    search.random_state = search.random_state * multiplier + 1
    return ((search.random_state >> 32) * count) >> 32
