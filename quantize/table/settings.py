"""Resolving a table run's options into the settings of its stages."""

from dataclasses import replace
from typing import Any, NamedTuple

from quantize.cluster.params import Params
from quantize.compare import Methods
from quantize.errors import OptionError
from quantize.extras import missing_extra
from quantize.output_settings import OutputSettings
from quantize.settings import load_tables, resolve_methods, resolve_output, resolve_params
from quantize.table.centroids import Centroids
from quantize.table.columns import ColumnChoice
from quantize.table.fit import FitSettings
from quantize.table.metrics import NPY_HOLDS_NO_DISTANCE, Metric, Scale
from quantize.table.options import TableOptions
from quantize.table.read.settings import ReadSettings
lazy from quantize.table.saved.loading import as_centroids


class TableSettings(NamedTuple):
    """The settings of every stage of a table run."""

    read: ReadSettings
    fit: FitSettings
    methods: Methods
    output: OutputSettings


def resolve(options: TableOptions, destination: str | None = None) -> TableSettings:
    """Return the settings for some options, with their tables loaded. Raises OptionError.

    `destination` is the file that the result will be written to, whose extension can choose the format.
    """
    output = resolve_output(options, destination)
    if "xlsx" in (output.format, output.save_format):
        lack = missing_extra("xlsxwriter", "excel")
        if lack:
            raise OptionError("format", f"xlsx {lack}")
    centers_are_points = options.radius is not None and output.emit == "members"
    if centers_are_points and options.lock is not None:
        raise OptionError(
            "radius", "takes real rows as centers when members are written, so it does not go with", "lock"
        )
    params = resolve_params(options)._replace(
        sizes=options.sizes, radius=options.radius, centers_are_points=centers_are_points
    )
    fit = _resolve_fit(options, params)
    if fit.scale != "none" or fit.metric not in ("euclidean", "cosine"):
        _refuse_npy_table(options, output)
    read = ReadSettings(
        choice=ColumnChoice(options.columns, options.exclude, options.weight),
        saved_columns=fit.supplied.number_names if fit.supplied else None,
        only_labels=fit.map is not None,
        wants_places=fit.metric == "geo",
        wants_categories=fit.metric == "mixed",
        missing=options.missing,
        sheet=options.sheet,
        skip=options.skip,
        header=options.header,
        delimiter=options.delimiter,
        decimal=options.decimal,
        encoding=options.encoding,
        on_workers=options.scheduler is not None,
        copies_rows=output.emit != "table",
    )
    return TableSettings(read=read, fit=fit, methods=resolve_methods(options), output=output)


def _resolve_fit(options: TableOptions, params: Params) -> FitSettings:
    metric = options.metric or "euclidean"

    def load(value: Any) -> Centroids:
        return as_centroids(value, metric)

    tables = load_tables(options, load, count_entries=lambda table: len(table.centers), k=params.k)
    applied = tables.get("map")
    if applied and applied.is_plain and metric == "cosine":  # bare numbers state no metric of their own
        applied = replace(applied, distance=replace(applied.distance, metric="cosine"))
    fit = FitSettings(
        params=params,
        k_range=options.k if isinstance(options.k, range) else None,
        map=applied,
        lock=tables.get("lock"),
        init=tables.get("init"),
        metric=metric,
        scale=options.scale or "none",
        advises_metric=options.metric is None,
        advises_scale=options.scale is None,
    )
    # Plain centers to lock or to start from suit any distance. Any other table brings its own.
    if fit.supplied and (applied or fit.supplied.distance.must_be_saved):
        metric, scale = _distance_of(fit.supplied, options)
        fit = fit._replace(metric=metric, scale=scale)
    return fit


def _distance_of(table: Centroids, options: TableOptions) -> tuple[Metric, Scale]:
    """Return a supplied table's metric and scale. Raises OptionError if the options ask for others."""
    scale: Scale = "standard" if table.distance.scales else "none"
    if options.scale not in (None, scale):
        raise OptionError("scale", f"differs from the saved table's, which is {scale}; leave it out")
    metric = table.distance.metric
    if options.metric not in (None, metric):
        raise OptionError("metric", f"differs from the saved table's, which is {metric}; leave it out")
    return metric, scale


def _refuse_npy_table(options: TableOptions, output: OutputSettings) -> None:
    """Raise OptionError if the centroid table is to be written as a bare array."""
    problem = f"asks for npy, {NPY_HOLDS_NO_DISTANCE}"
    if output.emit == "table" and output.format == "npy":
        raise OptionError("format" if options.format else "output", problem)
    if output.save_format == "npy":
        raise OptionError("save_table", problem)
