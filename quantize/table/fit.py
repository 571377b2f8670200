"""From points in the working space to a clustering. `kmeans` and `reduce_table` both fit by this."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cmp_to_key
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster import engine
from quantize.cluster.assign.assigners import LocalAssigner
from quantize.cluster.lloyd import Pass, Stop
from quantize.cluster.strategy.search import Fit
from quantize.cluster.source import PointSource
from quantize.errors import QuantizeError
from quantize.table import geo
from quantize.table.centroids import Centroids, Distance
from quantize.table.options import TableOptions


class FittedTable(NamedTuple):
    table: Centroids
    passes: int
    stop: Stop
    trace: list[Pass]  # if there is to be a plot
    labels: Labels | None  # of the points, if they were asked for and are at hand


def cluster(
    points: PointSource,
    names: Sequence[str],
    distance: Distance,
    options: TableOptions,
    observer: Callable[[Pass], None] | None = None,
) -> Fit:
    """Run the engine, with any supplied centers matched to these columns and brought into the working space."""
    if not points.n_samples:
        raise QuantizeError("has no row with a weight above zero" + " and a direction" * (distance.metric == "cosine"))
    init, lock = (
        None if table is None else distance.working(_aligned(table, names, role, options))[0][:].astype(np.float64)
        for role, table in (("init", options.init), ("lock", options.lock))
    )
    problem = engine.Problem(points, init, lock, distance.is_spherical, observer, polishes=True)
    if distance.metric == "geo":
        unit = options.max_error / geo.chord(options.max_error) if options.max_error else geo.EARTH_RADIUS
        problem, options = problem._replace(unit=unit), replace(options, merge=geo.chord(options.merge))
    return engine.fit(problem, options)


def fit_table(
    points: PointSource, names: Sequence[str], distance: Distance, options: TableOptions, labeled: bool
) -> FittedTable:
    """The table, sorted by coordinates after any locked centers. Its counts are those of its printed centers."""
    trace: list[Pass] = []
    (centers, tally, passes, stop), assigner = cluster(
        points, names, distance, options, trace.append if options.plot else None
    )
    locked = np.empty((0, len(names))) if options.lock is None else _aligned(options.lock, names, "lock", options)
    free = distance.in_input_units(centers[len(locked) :])
    order = np.concatenate([np.arange(len(locked)), len(locked) + _sorted(free)]).astype(np.int32)
    table = Centroids.of(names, (np.concatenate([locked, free]) if len(locked) else free)[order], distance)
    del centers, tally, free  # each may take tens of megabytes
    # Sorting can turn a tie the other way, and printing can round, so count again.
    if not isinstance(assigner, LocalAssigner):
        return FittedTable(table.tallied(assigner.assign(table.working_centers)), passes, stop, trace, None)
    table = table.tallied(assigner.reorder(order, table.working_centers))
    labels = assigner.labels() if labeled else None
    return FittedTable(table, passes, stop, trace, labels)


def _sorted(rows: Floats) -> NDArray[np.intp]:
    """The order of (k, d) rows by their first column, then their second, and so on."""
    if len(np.unique(rows[:, 0])) == len(rows):
        return np.argsort(rows[:, 0])

    def compare(one: int, other: int) -> int:  # `lexsort` would sort by every one of very many columns
        first = int((rows[one] != rows[other]).argmax())
        return int(np.sign(rows[one, first] - rows[other, first]))

    if rows.shape[1] > len(rows):
        return np.array(sorted(range(len(rows)), key=cmp_to_key(compare)), np.intp)
    return np.lexsort(rows.T[::-1])


def supplied_distance(names: Sequence[str], options: TableOptions) -> Distance | None:
    """The distance that a supplied table records, if any, with its scales in the order of `names`."""
    table = options.supplied
    if table is None or not table.distance.is_recorded:
        return None
    scales = table.distance.scales
    return Distance(
        table.distance.metric, scales and tuple(scales[at] for at in _places(table, names, "the table", options))
    )


def _aligned(table: Centroids, names: Sequence[str], role: str, options: TableOptions) -> Floats:
    return np.ascontiguousarray(table.centers[:, _places(table, names, role, options)])


def _places(table: Centroids, names: Sequence[str], role: str, options: TableOptions) -> list[int]:
    picked_by_order = options.columns is not None and len(names) == len(table.names) and set(names) != set(table.names)
    return list(range(len(names))) if picked_by_order or options.metric == "geo" else table.places_in(names, role)
