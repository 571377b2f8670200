"""From points and options to a clustering, by any method."""

from __future__ import annotations

import math

import numpy as np

from quantize.cluster import baselines, line
from quantize.cluster.chance import Chance
from quantize.cluster.fewest import fewest
from quantize.cluster.lloyd import State, lloyd
from quantize.cluster.merging import merge_close
from quantize.cluster.options import MAX_K, Floats, Options
from quantize.cluster.points import unit_rows
from quantize.cluster.search import Search, finishing_rules
from quantize.cluster.source import Source
from quantize.cluster.tally import Assigner
from quantize.errors import QuantizeError


def fit(source: Source, options: Options) -> tuple[State, Assigner]:
    """The clustering, and the assigner whose last pass was over its centers."""
    for name, centers in (("init", options.init), ("lock", options.lock)):
        if centers is not None and centers.shape[1] != source.width:
            raise QuantizeError(f"{name} has {centers.shape[1]} columns, but the points have {source.width}")
    locked = 0 if options.lock is None else len(options.lock)
    given = locked + (0 if options.init is None else len(options.init))
    if options.k is None and options.init is None and options.max_error is None:
        raise QuantizeError("give k, init or max_error")
    if options.k is not None and given > options.k:
        raise QuantizeError(f"{given:,} centers were given, which is more than k = {options.k:,}")
    baselines.check_width(options.method, source.width)
    if options.init is not None:
        return _fit(source, options.k or given, options)
    most = min(options.k or MAX_K, source.count + locked)
    if options.max_error is None:
        return _fit(source, most, options)

    def attempt(k: int) -> tuple[State, float]:
        state = _fit(source, k, options)[0]
        return state, math.sqrt(max(state.error, 0) / state.tally.weights.sum())

    state = fewest(attempt, max(locked, 1), most, options.max_error)
    assigner = source.assigner(len(state.centers), 1)
    assigner.assign(state.centers)
    return state, assigner


def _fit(source: Source, k: int, options: Options) -> tuple[State, Assigner]:
    rules = finishing_rules(source, k, options)
    whole = source.whole
    exact = whole is not None and source.width == 1 and options.lock is None and not rules.spherical
    if options.init is not None:
        assigner = source.assigner(k, rules.max_iter)
        state = lloyd(assigner, _after_locked(options.init, options), rules)
    elif options.method == "kmeans" and not exact:
        chance = Chance(options.seed)
        runs = (Search(source, k, options, chance).run() for _ in range(options.restarts))
        state, assigner = min(runs, key=lambda run: run[0].error)
    else:
        if whole is None:
            raise QuantizeError(f"{options.method} needs all the points in one place, so it cannot run on a cluster")
        solve = {"kmeans": line.solve, "wu": baselines.wu, "octree": baselines.octree}[options.method]
        centers = solve(whole, k - rules.locked) if k > rules.locked else np.empty((0, source.width))
        assigner, rules = source.assigner(k, 1), rules._replace(max_iter=0)
        state = lloyd(assigner, _after_locked(centers, options), rules)._replace(stop="exact")

    while options.merge:
        centers = merge_close(state.centers, state.tally.weights, options.merge, rules.locked)
        if len(centers) == len(state.centers):
            break
        merged = lloyd(assigner, _on_sphere(centers, options), rules)
        state = merged._replace(passes=state.passes + merged.passes, stop=merged.stop if rules.max_iter else state.stop)
    return state, assigner


def _on_sphere(centers: Floats, options: Options) -> Floats:
    """Centers at unit length if the metric is cosine. Locked ones keep their exact values."""
    if options.metric != "cosine" or not len(centers):
        return centers
    units = unit_rows(centers)[0].astype(np.float64)
    return np.where(np.abs(units - centers).max(axis=1, keepdims=True) > 1e-12, units, centers)


def _after_locked(centers: Floats, options: Options) -> Floats:
    centers = _on_sphere(centers, options)
    return centers if options.lock is None else np.concatenate([options.lock, centers])
