"""From points in the working space to a clustering. `kmeans` and `reduce_table` both fit by this."""

from collections.abc import Callable, Sequence
from functools import cmp_to_key
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster import engine
from quantize.cluster.assign.assigners import LocalAssigner
from quantize.cluster.lloyd import Pass, Stop
from quantize.cluster.params import Params
from quantize.cluster.source import PointSource
from quantize.cluster.strategy.search import Fit
from quantize.errors import QuantizeError
from quantize.table import geo
from quantize.table.centroids import Centroids, Distance
from quantize.table.metrics import Metric, Scale


class FitSettings(NamedTuple):
    """How a table's centers are found, and how its rows are compared with them."""

    params: Params
    k_range: range | None = None  # the values of k to choose from; `params` then has the least
    map: Centroids | None = None  # centers that are applied as they are
    lock: Centroids | None = None  # centers that come first and stay where they are
    init: Centroids | None = None  # centers to start from
    metric: Metric = "euclidean"
    scale: Scale = "none"
    advises_metric: bool = False  # a notice may suggest another metric
    advises_scale: bool = False  # a notice may suggest scaling
    matches_by_order: bool = False  # the user listed columns, so supplied centers with other names go by their order

    @property
    def supplied(self) -> Centroids | None:
        """The supplied table whose columns and distance the run takes. One that records a distance comes first."""
        tables = [table for table in (self.map, self.lock, self.init) if table is not None]
        recorded = [table for table in tables if table.distance.is_recorded]
        return next(iter(recorded + tables), None)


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
    settings: FitSettings,
    observer: Callable[[Pass], None] | None = None,
) -> Fit:
    """Run the engine, with any supplied centers matched to these columns and brought into the working space."""
    if not points.n_samples:
        raise QuantizeError("has no row with a weight above zero" + " and a direction" * (distance.metric == "cosine"))
    init, lock = (
        None if table is None else distance.working(_aligned(table, names, role, settings))[0][:].astype(np.float64)
        for role, table in (("init", settings.init), ("lock", settings.lock))
    )
    params = settings.params
    problem = engine.Problem(points, init, lock, distance.is_spherical, observer, polishes=True)
    if distance.metric == "geo":
        unit = params.max_error / geo.chord(params.max_error) if params.max_error else geo.EARTH_RADIUS
        problem, params = problem._replace(unit=unit), params._replace(merge=geo.chord(params.merge))
    return engine.fit(problem, params)


def fit_table(
    points: PointSource, names: Sequence[str], distance: Distance, settings: FitSettings, labeled: bool, traced: bool
) -> FittedTable:
    """The table, sorted by coordinates after any locked centers. Its counts are those of its printed centers."""
    trace: list[Pass] = []
    (centers, tally, passes, stop), assigner = cluster(
        points, names, distance, settings, trace.append if traced else None
    )
    locked = np.empty((0, len(names))) if settings.lock is None else _aligned(settings.lock, names, "lock", settings)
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


def supplied_distance(names: Sequence[str], settings: FitSettings) -> Distance | None:
    """The distance that a supplied table records, if any, with its scales in the order of `names`."""
    table = settings.supplied
    if table is None or not table.distance.is_recorded:
        return None
    scales = table.distance.scales
    return Distance(
        table.distance.metric, scales and tuple(scales[at] for at in _places(table, names, "the table", settings))
    )


def _aligned(table: Centroids, names: Sequence[str], role: str, settings: FitSettings) -> Floats:
    return np.ascontiguousarray(table.centers[:, _places(table, names, role, settings)])


def _places(table: Centroids, names: Sequence[str], role: str, settings: FitSettings) -> list[int]:
    picked_by_order = settings.matches_by_order and len(names) == len(table.names) and set(names) != set(table.names)
    return list(range(len(names))) if picked_by_order or settings.metric == "geo" else table.places_in(names, role)
