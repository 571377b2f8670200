"""Tables under `sizes` or `radius`, whose promises are about rows as well as centers.

A row's center need not then be its nearest. So the fit's own labels are the ones that are written, and every figure is
measured with those labels, against the centers as they are printed.
"""

import time
from collections.abc import Callable

import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.base import LocalAssigner, drifts
from quantize.cluster.assign.given_labels import GivenLabels, tally_errors
from quantize.cluster.lloyd import Fit, Pass
from quantize.cluster.params import Sizes
from quantize.cluster.points import Points, reorder_rows
from quantize.cluster.sizes import search
from quantize.cluster.sizes.bounds import ROUNDING, shown
from quantize.compare import Record
from quantize.errors import QuantizeError
from quantize.kernels.cluster.labeled_points import measure_errors
from quantize.rounding import short_number
from quantize.table.centroids import Centroids
from quantize.table.distance import Distance
from quantize.table.fit import Features, FitSettings, run_engine, sorted_table, working_radius
from quantize.table.label.assigned import Assignment
from quantize.table.label.members import nearest_of_each_cluster
from quantize.table.model import ChosenModel, cluster_deviations, recount_model, table_figures
from quantize.table.settings import TableSettings


def constrained_model(name: str, features: Features, settings: TableSettings) -> ChosenModel:
    """Return a fit under sizes or a radius, or a supplied table whose centers share the rows within the sizes."""
    if settings.fit.map is not None:
        return _share_rows(name, features, settings.fit.map, settings)

    started = time.perf_counter()
    trace: list[Pass] = []
    observer = trace.append if settings.output.plot_format else None
    ending, table, assignment = _fit_and_print(features, settings.fit, observer)
    table = table.tallied(tally_errors(_points(features), assignment.labels, assignment.squares, len(table.centers)))
    record = {
        "input": name,
        "method": "kmeans",
        "seconds": time.perf_counter() - started,
        **table_figures(table),
        **ending,
        **_promised_figures(table, assignment),
    }
    deviations = cluster_deviations(table, features, settings.fit.params)
    notices = _heavy_row_notices(settings.fit.params.sizes, _points(features), len(table.centers))
    return ChosenModel(
        table, records=[record], notices=notices, deviations=deviations, trace=trace, assignment=assignment
    )


def _fit_and_print(
    features: Features, settings: FitSettings, observer: Callable[[Pass], None] | None
) -> tuple[Record, Centroids, Assignment]:
    """Return how a fit ended, its table, and its points' clusters.

    Printing rounds the centers. If that takes a point beyond the radius, the fit is made again with room to spare.
    """
    points = _points(features)
    margin = 0.0
    while True:
        fit = run_engine(features, settings, observer, radius_margin=margin)
        table, assignment = _printed(fit, points, features, settings)
        ending = {"passes": fit.result.passes, "stop": fit.result.stop}
        radius = settings.params.radius
        if radius is None or working_radius(radius, features, margin=margin) == 0:
            return ending, table, assignment
        if _largest_distance(table, assignment) <= radius:
            return ending, table, assignment
        centers = fit.result.centers
        reprinted = features.distance.working_centers(features.distance.in_input_units(centers))
        margin = 2 * max(margin, drifts(centers, reprinted).max(), np.spacing(radius))


def _printed(fit: Fit, points: Points, features: Features, settings: FitSettings) -> tuple[Centroids, Assignment]:
    """Return a fit's table, and the points' clusters in it.

    There may be as many centers as points, so the fit's own are reordered in place of a copy.
    """
    result, assigner = fit
    assert isinstance(assigner, LocalAssigner)
    fit_labels = assigner.labels()
    k = len(result.centers)
    members = _find_members(fit_labels, assigner.errors(result.centers), k)

    if settings.params.centers_are_points:  # the rows that are kept then keep their order
        order = np.argsort(members).astype(np.int32)
        centers = features.distance.in_input_units(result.centers)
        table = Centroids.of(features.names, reorder_rows(centers, order), features.distance)
    else:
        table, order = sorted_table(result.centers, features, settings, overwrite=True)
    labels = np.argsort(order).astype(np.int32)[fit_labels]
    squares = _measure(points, labels, table.centers, features.distance)
    return table, Assignment(labels, squares, members[order])


def _share_rows(name: str, features: Features, supplied: Centroids, settings: TableSettings) -> ChosenModel:
    started = time.perf_counter()
    points = _points(features)
    params = settings.fit.params
    assert params.sizes is not None
    if not len(points):
        raise QuantizeError("has no row with a weight above zero to share out")
    k = len(supplied.centers)
    labels = search.share(points, supplied.working_centers, params.sizes, params.seed)
    squares = GivenLabels(points, labels).errors(supplied.working_centers)
    assignment = Assignment(labels, squares, _find_members(labels, squares, k))
    model = recount_model(
        name,
        supplied,
        tally_errors(points, labels, squares, k),
        methods=settings.methods,
        n_rows=len(points),
        seconds=time.perf_counter() - started,
    )
    records = [record | _promised_figures(model.table, assignment) for record in model.records]
    # Bounds send rows to farther centers, so a larger error than the fitted one is no sign of drift.
    notices = _heavy_row_notices(params.sizes, points, k)
    return model._replace(records=records, notices=notices, assignment=assignment)


def _heavy_row_notices(sizes: Sizes | None, points: Points, k: int) -> list[str]:
    """Return a notice if k clusters were to be equal, and one row alone outweighs an equal share."""
    if sizes is None or not sizes.are_equal or not points.weights.size:
        return []
    heaviest = float(points.weights.max())
    equal_share = float(points.weights.sum()) / k
    if heaviest <= equal_share * (1 + ROUNDING):
        return []
    return [
        f"the sizes cannot be equal, since one row weighs {shown(heaviest)} and an equal share is "
        f"{short_number(equal_share)}; use fewer clusters, or split that row into several"
    ]


def _points(features: Features) -> Points:
    points = features.points.local
    assert points is not None  # the options refuse Dask and sparse input
    return points


def _find_members(labels: Labels, squares: Floats, k: int) -> Labels:
    """Return the point of each of k clusters that is nearest its center, or -1 for an empty cluster."""
    nearest = nearest_of_each_cluster(labels, squares)
    members = np.full(k, -1, np.int32)
    members[labels[nearest]] = nearest
    return members


def _measure(points: Points, labels: Labels, printed_centers: Floats, distance: Distance) -> Floats:
    """Return each point's squared distance to its center. There may be too many centers to convert all at once."""
    squares = np.empty(len(points))

    def measure(span: slice) -> None:
        used, own_labels = np.unique(labels[span], return_inverse=True)
        centers = distance.working_centers(printed_centers[used])
        measure_errors(points.rows[span], centers, own_labels.astype(np.int32), squares[span])

    parallel.run(measure, parallel.spans(len(points), width=points.n_features))
    return squares


def _largest_distance(table: Centroids, assignment: Assignment) -> float:
    return float(table.distance.reported(np.sqrt(assignment.squares.max(keepdims=True)))[0])


def _promised_figures(table: Centroids, assignment: Assignment) -> Record:
    return {
        "min_size": float(table.counts.min()),
        "max_size": float(table.counts.max()),
        "max_distance": _largest_distance(table, assignment),
    }
