"""Samples of growing size, on which centers and prices are found before they meet all the points.

Bounds make a clustering depend on just how much weight each region has. So the points are put in an order that keeps
neighbors together, and a sample takes one from each equal stretch of their weight.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster.assign.labeling import nearest
from quantize.cluster.points import Points
from quantize.cluster.random_state import RandomState
from quantize.cluster.tally import order_by_label
from quantize.kernels.cluster import kdtree

FIRST_SAMPLE_PER_CLUSTER = 32
MIN_FIRST_SAMPLE = 320  # a smaller one is hardly quicker
GROWTH = 4  # from one sample to the next
MAX_SAMPLE_SHARE = 0.5  # of the points; a larger sample saves too little

MAX_TREE_FEATURES = 8  # that a kd-tree takes
LEAF_POINTS = 16
N_REGIONS = 128  # that wider points are sorted into


def draw_samples(points: Points, k: int, random_state: RandomState) -> list[Points]:
    """Return samples for k clusters, which are drawn by weight and have none. A few points need no sample."""
    size = max(FIRST_SAMPLE_PER_CLUSTER, math.ceil(MIN_FIRST_SAMPLE / k)) * k
    max_size = MAX_SAMPLE_SHARE * len(points)
    if size > max_size:
        return []
    order = _neighborly_order(points, random_state)
    weights = points.weights_at(order)
    samples = []
    while size <= max_size:
        rows = order[draw_by_weight(weights, size, random_state)]
        samples.append(Points(points[rows].rows))
        size *= GROWTH
    return samples


def draw_by_weight(weights: Floats, size: int, random_state: RandomState) -> NDArray[np.intp]:
    """Return exactly `size` places among some weights, one from each of that many equal stretches. They may repeat."""
    running_total = np.cumsum(weights)
    places = (np.arange(size) + random_state.uniform(size)) * (running_total[-1] / size)
    return np.minimum(np.searchsorted(running_total, places, side="right"), len(weights) - 1)


def _neighborly_order(points: Points, random_state: RandomState) -> Labels:
    """Return the points' row numbers by the leaves of a kd-tree or, for wide points, by their nearest of a few."""
    if points.n_features <= MAX_TREE_FEATURES:
        order = np.arange(len(points), dtype=np.int32)
        kdtree.grow(points.rows.astype(np.float64), order, leaf_size=LEAF_POINTS, max_nodes=len(points) // 2)
        return order
    seeds = points.rows[draw_by_weight(points.sample_weight, N_REGIONS, random_state)]
    labels, _ = nearest(points.rows, seeds.astype(np.float64))
    return order_by_label(labels, N_REGIONS).astype(np.int32)
