"""The choice among the three exact assigners over points in memory. They give the same labels, at different speeds.

The crossovers come from benchmarks/assigners.py.
"""

import math

from quantize.cluster.assign import base, brute_force
from quantize.cluster.points import Points
lazy from quantize.cluster.assign import active_set, kd_tree

TREE_MIN_POINTS = 256  # on fewer, a kd-tree never repays its building
# Over several passes it does so on few points, or else from some product of the passes and k.
TREE_MIN_PASSES = 5
TREE_FEW_POINTS = 20_000
TREE_PASSES_TIMES_K = {1: 48, 2: 48, 3: 128, 4: 384}  # by n_features
# In a single pass it needs many centers.
TREE_SINGLE_PASS_K = {1: 256, 2: 256, 3: 512, 4: 1024, 5: 1024, 6: 1024}  # by n_features

# Bounds repay their keeping from this many passes, if each is at least as much work as Python's share of it.
BOUNDS_MIN_PASSES = 3
BOUNDS_MIN_PASS_COST = 2 * brute_force.PASS_OVERHEAD


def choose(points: Points, k: int, passes: int) -> base.LocalAssigner:
    """Return the assigner that measures fastest for k centers and about this many passes."""
    n_samples, n_features = points.rows.shape
    if _tree_repays(n_samples, n_features, k, passes):
        return kd_tree.KdTree(points)
    if passes >= BOUNDS_MIN_PASSES and brute_force.pass_cost(n_samples, n_features, k) >= BOUNDS_MIN_PASS_COST:
        return active_set.ActiveSet(points)
    return brute_force.BruteForce(points)


def _tree_repays(n_samples: int, n_features: int, k: int, passes: int) -> bool:
    if n_samples < TREE_MIN_POINTS:
        return False
    if k >= TREE_SINGLE_PASS_K.get(n_features, math.inf):
        return True
    if passes < TREE_MIN_PASSES or n_features not in TREE_PASSES_TIMES_K:
        return False
    return n_samples < TREE_FEW_POINTS or passes * k >= TREE_PASSES_TIMES_K[n_features]
