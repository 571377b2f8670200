"""Choosing how to cover the points, and making a clustering of the cover."""

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster import engine
from quantize.cluster.assign.brute_force import pass_cost
from quantize.cluster.assign.given_labels import GivenLabels, tally_points
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.blas import ONE_BLAS_THREAD
from quantize.cluster.engine import Problem
from quantize.cluster.lloyd import Fit, LloydParams, next_centers
from quantize.cluster.params import Effort, Params
from quantize.cluster.points import Points
from quantize.cluster.radius import greedy, leaders
from quantize.cluster.random_state import RandomState
from quantize.errors import QuantizeError
from quantize.kernels.cluster import balls, kdtree
from quantize.text import plural

MAX_TREE_FEATURES = 6  # with more, a kd-tree rules out too little
LEAF_POINTS = 24
NODES_PER_FULL_LEAF = 6  # leaves room for leaves that are a third full

# The local search ends at the first of these limits. A unit of work takes a few nanoseconds.
STEPS_PER_BALL: dict[Effort, int] = {"fast": 12, "default": 120, "best": 4000}
MAX_WORK: dict[Effort, int] = {"fast": 30_000_000, "default": 300_000_000, "best": 10_000_000_000}

MAX_LABELING_COST = 10**11  # in units of `pass_cost`: a few seconds
CENTERING_STEPS = (1.0, 0.5, 0.25, 0.125)  # the shares of the way to its mean that a center tries in turn


def fit(problem: Problem, points: Points, radius: float, params: Params) -> Fit:
    """Return a clustering with every point within the radius of its center.

    Raises QuantizeError if it takes more clusters than `params.k`.
    """
    with ONE_BLAS_THREAD:
        centers, labels = _cover(problem, points.finite(), radius, params)
    centers, labels = _without_empty(centers, labels, problem.n_locked)
    if params.k and len(centers) > params.k:
        raise QuantizeError(
            f"takes {plural(len(centers), 'cluster')} to keep every row within the radius, but k allows {params.k:,}"
        )
    return GivenLabels(points, labels).as_fit(centers, passes=1, stop="radius")


def _cover(problem: Problem, points: Points, radius: float, params: Params) -> tuple[Floats, Labels]:
    """Return the locked centers and those that the other points need, and the center of each point."""
    locked = np.empty((0, points.n_features))
    labels = np.full(len(points), -1, np.int32)
    if problem.lock is not None:
        locked = problem.lock
        labels = greedy.covering_centers(points, locked, radius)
    is_left = labels < 0
    if not is_left.any():
        return locked, labels

    left = points if is_left.all() else points[is_left]
    if points.n_features <= MAX_TREE_FEATURES:
        centers = np.concatenate([locked, _cover_by_search(left, radius, params, spherical=problem.spherical)])
    else:
        centers, labels[is_left] = _cover_wide(left, locked, radius, params, spherical=problem.spherical)
        if pass_cost(len(points), points.n_features, len(centers)) > MAX_LABELING_COST:
            return centers, labels

    labels, _ = nearest(points.rows, centers)
    if not params.centers_are_points:
        centers = _centered(points, centers, labels, radius, problem)
        labels, _ = nearest(points.rows, centers)
    return centers, labels


def _cover_by_search(points: Points, radius: float, params: Params, *, spherical: bool) -> Floats:
    """Return the centers of a cover of points with few features."""
    rows = points.rows.astype(np.float64)
    order = np.arange(len(rows), dtype=np.int32)
    max_nodes = NODES_PER_FULL_LEAF * len(rows) // LEAF_POINTS + 1
    links = kdtree.grow(rows, order, leaf_size=LEAF_POINTS, max_nodes=max_nodes)
    no_weights = np.empty(0)
    tree = kdtree.Tree(rows, no_weights, links, kdtree.measure(rows, no_weights, links))
    goal = balls.Goal(
        radius=radius,
        on_points=params.centers_are_points,
        spherical=spherical,
        seed=RandomState(params.seed).next_seed(),
        max_work=MAX_WORK[params.effort],
        steps_per_ball=STEPS_PER_BALL[params.effort],
    )
    return balls.cover(tree, goal)


def _cover_wide(
    points: Points, earlier: Floats, radius: float, params: Params, *, spherical: bool
) -> tuple[Floats, Labels]:
    """Return some `earlier` centers followed by a cover of points with many features, and each point's center."""
    random_state = RandomState(params.seed)
    on_points = params.centers_are_points
    crowds, labels = greedy.cover_crowds(points, radius, random_state, on_points=on_points, spherical=spherical)
    labels += len(earlier)
    left = np.flatnonzero(labels < len(earlier))
    earlier = np.concatenate([earlier, crowds])
    if not len(left):
        return earlier, labels

    others = points if len(left) == len(points) else points[left]
    leader_of = leaders.find_leaders(others, radius, params.effort, random_state)
    leader_rows, leader_labels = np.unique(leader_of, return_inverse=True)
    labels[left] = len(earlier) + leader_labels
    # There may be as many centers as points, so they are copied only once.
    centers = np.empty((len(earlier) + len(leader_rows), points.n_features))
    centers[: len(earlier)] = earlier
    for span in parallel.spans(len(leader_rows), width=points.n_features):
        centers[len(earlier) :][span] = others.rows[leader_rows[span]]
    return centers, labels


def _centered(points: Points, centers: Floats, labels: Labels, radius: float, problem: Problem) -> Floats:
    """Return the centers, each moved towards its points' mean about as far as leaves them all within the radius."""
    lloyd_params = LloydParams(tol=0, max_iter=1, n_locked=problem.n_locked, spherical=problem.spherical)
    means = next_centers(centers, tally_points(points, labels, centers), lloyd_params)
    given = GivenLabels(points, labels)
    for step in CENTERING_STEPS:
        moved = means if step == 1 else engine.normalized(problem, centers + step * (means - centers))
        is_stuck = np.zeros(len(centers), bool)
        is_stuck[labels[given.errors(moved) > radius * radius]] = True
        centers = np.where(is_stuck[:, None], centers, moved)
    return centers


def _without_empty(centers: Floats, labels: Labels, n_locked: int) -> tuple[Floats, Labels]:
    """Return the centers that are locked or have a point, and the points' labels among those."""
    is_kept = np.bincount(labels, minlength=len(centers)) > 0
    is_kept[:n_locked] = True
    if is_kept.all():
        return centers, labels
    new_labels = np.cumsum(is_kept, dtype=np.int32) - 1
    return centers[is_kept], new_labels[labels]
