"""One fit: from points in the working space to centers. `kmeans` and `reduce_table` both fit by this."""

from collections.abc import Callable, Sequence
from functools import cmp_to_key
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.arrays import Floats, Labels
from quantize.cluster import engine
from quantize.cluster.assign.base import LocalAssigner
from quantize.cluster.lloyd import Fit, Pass, Stop
from quantize.cluster.params import Params
from quantize.cluster.points import reorder_rows
from quantize.cluster.source import PointSource
from quantize.errors import QuantizeError
from quantize.table import geo
from quantize.table.centroids import Centroids
from quantize.table.distance import Distance
from quantize.table.metrics import Metric, Scale
lazy from quantize.cluster.radius import cover
lazy from quantize.cluster.sizes import search

LEADING_COLUMNS = 8  # so many usually settle the order of wide centers, and sort far sooner than all
ROUNDING_STEPS = 8  # of a float, by which scaling two rows may have changed their distance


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
    def is_constrained(self) -> bool:
        """Whether there are bounds on sizes or a radius, under which a row's center need not be its nearest."""
        return self.params.sizes is not None or self.params.radius is not None

    @property
    def supplied_tables(self) -> list[Centroids]:
        """Those of `map`, `lock` and `init` that were given."""
        return [table for table in (self.map, self.lock, self.init) if table is not None]

    @property
    def supplied(self) -> Centroids | None:
        """The supplied table whose columns and distance the run takes. One that records a distance comes first."""
        tables = self.supplied_tables
        recorded = [table for table in tables if table.distance.must_be_saved]
        return next(iter(recorded + tables), None)

    def match_columns(self, table: Centroids, names: Sequence[str], role: str) -> list[int]:
        """Return, for each of `names`, the index of the supplied table's column that stands for it.

        `role` is what an error's message calls the table.
        """
        has_other_names = len(names) == len(table.names) and set(names) != set(table.names)
        is_geo = self.metric == "geo"  # both sides then have latitude and longitude, in that order
        if is_geo or (self.matches_by_order and has_other_names):
            return list(range(len(names)))
        return table.match_columns(names, role)


class Features(NamedTuple):
    """What a fit takes: a table's rows as points, and what those points stand for."""

    points: PointSource  # in the working space of `distance`
    names: Sequence[str]  # of the columns that the points were made from
    distance: Distance
    with_gaps: PointSource | None = None  # the points as they are, if `points` have means in place of gaps


class FittedTable(NamedTuple):
    """A centroid table, and how its fit went."""

    table: Centroids
    passes: int
    stop: Stop
    trace: list[Pass]  # every pass, if they were asked for
    labels: Labels | None  # (points,) if they were asked for, and the fit has them at hand


def run_engine(
    features: Features,
    settings: FitSettings,
    observer: Callable[[Pass], None] | None = None,
    *,
    radius_margin: float = 0.0,
) -> Fit:
    """Return the engine's fit, in the working space. `observer` is called with each pass.

    Any radius is made smaller by `radius_margin`, which is in the working space.
    """
    distance = features.distance
    params = settings.params
    points = features.points.local
    has_no_weight = params.radius is not None and points is not None and not points.sample_weight.any()
    if not features.points.n_samples or has_no_weight:
        and_direction = " and a direction" if distance.metric == "cosine" else ""
        raise QuantizeError(f"has no row with a weight above zero{and_direction}")

    def working_centers(table: Centroids | None, role: str) -> Floats | None:
        if table is None:
            return None
        centers = _matched_centers(table, features.names, role, settings)
        return distance.working_centers(centers)

    unit = 1.0
    if distance.metric == "geo":  # the user's distances are in km, and the engine's are chords
        params = params._replace(merge=geo.kilometers_to_chord(params.merge))
        unit = _kilometers_per_chord(params.max_error)
    problem = engine.Problem(
        source=features.points,
        init=working_centers(settings.init, "init"),
        lock=working_centers(settings.lock, "lock"),
        spherical=distance.is_spherical,
        observer=observer,
        polishes=True,
        unit=unit,
    )
    if points is not None and params.sizes is not None:
        return search.fit(problem, points, params.sizes, params)
    if points is not None and params.radius is not None:
        return cover.fit(problem, points, working_radius(params.radius, features, margin=radius_margin), params)
    return engine.fit(problem, params)


def working_radius(radius: float, features: Features, *, margin: float) -> float:
    """Return the user's radius in the working space, less a `margin` and less what making the points has rounded."""
    distance = features.distance
    points = features.points.local
    assert points is not None
    if distance.metric == "geo":
        radius = geo.kilometers_to_chord(radius)
        margin += geo.PRINTED_CHORD
    elif distance.must_be_saved:
        margin += ROUNDING_STEPS * float(np.finfo(points.rows.dtype).eps) * max(radius, 1)
    return max(radius - margin, 0)


def _kilometers_per_chord(max_error: float | None) -> float:
    """Return the ratio of a distance along the globe to its chord. It is exact for a distance of `max_error` km."""
    if not max_error:
        return geo.EARTH_RADIUS
    return max_error / geo.kilometers_to_chord(max_error)


def _matched_centers(table: Centroids, names: Sequence[str], role: str, settings: FitSettings) -> Floats:
    """Return a copy of a supplied table's centers, with the columns in the order of `names`."""
    order = settings.match_columns(table, names, role)
    return np.ascontiguousarray(table.centers[:, order])


def fit_table(features: Features, settings: FitSettings, *, keep_labels: bool, keep_trace: bool) -> FittedTable:
    """Fit a centroid table. Any locked centers come first, and the others are sorted by their coordinates.

    Its counts and errors are those of its centers as they are printed.
    """
    trace: list[Pass] = []
    result, assigner = run_engine(features, settings, trace.append if keep_trace else None)
    passes = result.passes
    stop = result.stop
    table, order = sorted_table(result.centers, features, settings)
    del result  # its centers and its tally may each take tens of megabytes

    # Sorting can turn a tie the other way, and printing can round, so the points are counted again.
    labels = None
    if isinstance(assigner, LocalAssigner):
        tally = assigner.reorder(order, table.working_centers)
        if keep_labels:
            labels = assigner.labels()
    else:
        tally = assigner.assign(table.working_centers)
    return FittedTable(table=table.tallied(tally), passes=passes, stop=stop, trace=trace, labels=labels)


def sorted_table(
    working_centers: Floats, features: Features, settings: FitSettings, *, overwrite: bool = False
) -> tuple[Centroids, Labels]:
    """Return the table of a fit's centers, and for each of its rows the index that the center had in the fit.

    With `overwrite`, the table may take over the centers' memory, and so reorder them.
    """
    n_locked = 0 if settings.lock is None else len(settings.lock.centers)
    centers = features.distance.in_input_units(working_centers[n_locked:])
    order = np.concatenate([np.arange(n_locked), n_locked + _lexicographic_order(centers)]).astype(np.int32)
    if settings.lock is not None:  # these are printed as they were given, without a trip through the working space
        locked = _matched_centers(settings.lock, features.names, "lock", settings)
        centers = np.concatenate([locked, centers])
    centers = reorder_rows(centers, order) if overwrite else centers[order]
    return Centroids.of(features.names, centers, features.distance), order


def _lexicographic_order(rows: Floats) -> NDArray[np.intp]:
    """Return the indices that sort (k, d) rows by their first column, then by their second, and so on."""
    n_rows, n_columns = rows.shape
    first_column = rows[:, 0]
    if len(set(first_column.tolist())) == n_rows:
        return np.argsort(first_column)
    if LEADING_COLUMNS < n_columns <= n_rows:
        leading = rows[:, :LEADING_COLUMNS]
        order = np.lexsort(leading.T[::-1])
        if np.diff(leading[order], axis=0).any(axis=1).all():
            return order
    if n_columns <= n_rows:
        return np.lexsort(rows.T[::-1])

    # `lexsort` would sort once by every one of very many columns.
    def compare(one: int, other: int) -> int:
        first_difference = int((rows[one] != rows[other]).argmax())
        return int(np.sign(rows[one, first_difference] - rows[other, first_difference]))

    return np.array(sorted(range(n_rows), key=cmp_to_key(compare)), np.intp)
