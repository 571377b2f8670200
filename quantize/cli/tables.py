"""The command's run over tables, whether their rows are here or on Dask workers."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from quantize import parallel
from quantize.cli import output
from quantize.cli.inputs import read_table_option
from quantize.cli.ledger import METHODS, Ledger, Record, clustering_options, stopping
from quantize.cli.plan import Task, saved_format
from quantize.cli.request import Request, UsageError
from quantize.cluster.chance import Chance
from quantize.cluster.options import Floats
from quantize.cluster.source import Source
from quantize.errors import QuantizeError
from quantize.table import centroids, fit
from quantize.table.centroids import Centroids, Distance
from quantize.table.columns import listed
from quantize.table.dataset import Dataset, File, LocalDataset
from quantize.table.dialect import Overrides
from quantize.text import plural

if TYPE_CHECKING:
    from quantize.remote.cluster import Cluster


class TableRun:
    def __init__(self, request: Request, tasks: list[Task], ledger: Ledger) -> None:
        self._request, self._tasks, self._ledger = request, tasks, ledger
        if request.k is None and not request.given("map", "init", "max_error"):
            raise UsageError(f"{tasks[0].input.name} is a table, so it needs -k, --map, --init or --max-error")
        if request.init and (request.method != "kmeans" or request.max_error is not None):
            raise UsageError("--init starts plain k-means, so it goes with no other --method, nor with --max-error")
        if request.scheduler and (request.compare or request.method != "kmeans"):
            raise UsageError(
                "Wu and octree need all the points in one place, so --compare and --method do not go with --scheduler"
            )
        self._overrides = Overrides(
            request.columns, request.weight, request.delimiter, request.decimal, request.header, request.encoding
        )
        self._map, self._lock, self._init = (
            _supplied(f"--{name}", getattr(request, name)) for name in ("map", "lock", "init")
        )
        given = sum(len(table.centers) for table in (self._map, self._lock, self._init) if table)
        if request.k and given > request.k:
            raise UsageError(f"{given:,} centers were given, which is more than -k {request.k:,}")
        if self._map and (
            request.metric not in (None, self._map.distance.metric)
            or request.scale not in (None, "standard" if self._map.distance.scales else "none")
        ):
            raise UsageError(
                f"--scale and --metric differ from those that {request.map} was fitted with; --map needs neither"
            )

    def run(self, cluster: Cluster | None) -> None:
        groups = [self._tasks] if self._request.shared else [[task] for task in self._tasks]
        with parallel.thread_limit(1 if cluster else None):
            parallel.run(lambda tasks: self._run_group(tasks, cluster), groups)

    def _run_group(self, tasks: list[Task], cluster: Cluster | None) -> None:
        request, names = self._request, [task.input.name for task in tasks]
        name = ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1:,} more"
        with self._ledger.guarding(name), ExitStack() as stack:
            files = [File(task.input.name, task.input.path, stack.enter_context(task.input.open())) for task in tasks]
            dataset = self._dataset(files, cluster)
            # A saved table labels an endless pipe in constant space, but a fit and a plot must read it twice.
            for task in tasks:
                if task.input.pipe and self._map and not request.plot:
                    task.input.pipe.raw.keeping = False
            started, plot = time.perf_counter(), None
            notices: list[str] = []
            records: list[Record] = []
            if self._map:
                model = self._map
                if request.plot:
                    dataset.load()
                    plot = self._plot(name, dataset.source(model.distance), model, [])
            else:
                model, records, plot = self._fit(name, dataset, notices)
            if tasks[0].emit == "labels":
                self._write_labels(tasks, dataset, model)
            elif self._map:
                dataset.count(model)
            if self._map:
                model = model.tallied(dataset.tally)
                records = [_record(name, "map", model, time.perf_counter() - started)]
            if tasks[0].emit == "table":
                output.write(
                    tasks[0].target, [_table(model, tasks[0].format)], request.force, False, tasks[0].named_by_us
                )
            if request.save_table:
                output.write(
                    request.save_table, [_table(model, saved_format(request, tasks[0]))], request.force, False, True
                )
            if request.plot and plot:
                output.write(request.plot, [plot], request.force, True, True)

            record = next(record for record in records if record["method"] in ("map", request.method))
            summary = (
                f"{name}: {plural(dataset.rows, 'row')} of {listed(dataset.names)} -> {plural(record['k'], 'cluster')}"
            )
            summary += f", SSE {record['sse']:.6g}, RMS error {record['rms']:.4g}"
            if record.get("stop", "exact") != "exact":
                summary += f", {stopping(record['passes'], record['stop'])}"
            elif record["method"] == "kmeans":
                summary += ", solved exactly"
            self._ledger.done(name, summary, records, dataset.notices() + notices)

    def _dataset(self, files: list[File], cluster: Cluster | None) -> Dataset:
        names = self._map.names if self._map else None
        if cluster is None:
            return LocalDataset(files, self._overrides, names)
        from quantize.remote.dataset import RemoteDataset

        return RemoteDataset(files, self._overrides, names, cluster)

    def _fit(self, name: str, dataset: Dataset, notices: list[str]) -> tuple[Centroids, list[Record], bytes | None]:
        request = self._request
        dataset.load()
        distance = Distance(request.metric or "euclidean")
        if request.scale == "standard":
            distance = replace(distance, scales=dataset.spread().scales())
        elif request.scale is None and distance.metric == "euclidean" and len(dataset.names) > 1:
            notices += dataset.spread().notices(dataset.names)
        source = dataset.source(distance)
        trace: list[tuple[Floats, float]] = []
        records, models = [], {}
        for method in METHODS if request.compare else (request.method,):
            watch = (
                (lambda centers, error: trace.append((centers, error)))
                if request.plot and method == request.method
                else None
            )
            options = replace(clustering_options(request), method=method, observer=watch)  # type: ignore[arg-type]
            started = time.perf_counter()
            try:
                models[method], state = fit.fit(source, dataset.names, distance, options, self._init, self._lock)
            except QuantizeError as error:
                if method == request.method:
                    raise
                notices.append(f"not compared: {error}")
                continue
            records.append(
                _record(name, method, models[method], time.perf_counter() - started)
                | {"passes": state.passes, "stop": state.stop}
            )
        model = models[request.method]
        if (
            request.k
            and len(model.centers) < request.k
            and not request.given("merge", "max_error")
            and not model.errors.any()
        ):
            notices.append(
                f"has only {plural(len(model.centers), 'distinct point')}, too few for {request.k:,} clusters"
            )
        return model, records, self._plot(name, source, model, trace) if request.plot else None

    def _plot(self, name: str, source: Source, model: Centroids, trace: list[tuple[Floats, float]]) -> bytes:
        from quantize.cli.plot import draw_table

        return draw_table(self._request.plot or "", name, source.sample(20_000, Chance(0)), model, trace)

    def _write_labels(self, tasks: list[Task], dataset: Dataset, model: Centroids) -> None:
        force = self._request.force
        if tasks[0].named_by_us or len(tasks) == 1:
            for place, task in enumerate(tasks):
                output.write(task.target, dataset.labeled(place, model), force, False, task.named_by_us)
        else:
            output.write(tasks[0].target, _joined(dataset, model), force)


def _joined(dataset: Dataset, model: Centroids) -> Iterator[bytes]:
    """Several files' rows as one stream, under the first one's header."""
    shapes = {
        (reader.layout.dialect.delimiter, tuple(column.name for column in reader.layout.dialect.columns))
        for reader in dataset.readers
    }
    if len(shapes) > 1:
        raise QuantizeError("their columns or delimiters differ, so their rows cannot form one table; use -o DIR/")
    for place in range(len(dataset.readers)):
        yield from dataset.labeled(place, model, with_head=not place)


def _supplied(option: str, path: str | None) -> Centroids | None:
    if path is None:
        return None
    data = read_table_option(option, path)
    try:
        return centroids.load(data)
    except QuantizeError as error:
        raise QuantizeError(f"{option} {path}: {error}") from None


def _table(model: Centroids, form: str) -> bytes:
    return model.to_json() if form == "json" else model.to_csv()


def _record(name: str, method: str, model: Centroids, seconds: float) -> Record:
    sse = float(model.errors.sum())
    mse = sse / (float(model.counts.sum()) or 1)
    return {
        "input": name,
        "method": method,
        "k": len(model.centers),
        "mse": mse,
        "seconds": seconds,
        "sse": sse,
        "rms": float(np.sqrt(mse)),
    }
