"""One run of the command over all its inputs."""

from __future__ import annotations

import gc
import logging
import os
import warnings
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from quantize import parallel
from quantize.cli import console, inputs, output, plan
from quantize.cli.ledger import Ledger, clustering_options
from quantize.cli.plan import Task
from quantize.cli.request import Request, UsageError
from quantize.cluster.options import check_range
from quantize.errors import QuantizeError

if TYPE_CHECKING:
    from quantize.remote.cluster import Cluster


def run(request: Request) -> int:
    """Returns the exit status. Raises UsageError before anything is written."""
    warnings.simplefilter("ignore")  # libraries' own words would break the rule of one line a problem
    logging.disable()
    _check_values(request)
    folder = plan.output_folder(request)
    found = inputs.find(request.inputs or [inputs.STDIN], folder and folder.resolve())
    tasks = plan.plan(request, found)
    ledger = Ledger(request)
    with ledger.guarding(None), parallel.thread_limit(request.threads), ExitStack() as stack:
        for target in filter(None, (request.save_table, request.report, request.plot)):
            output.check(target, request.force, binary=target == request.plot)
            if not output.is_stream(target) and not Path(target).parent.is_dir() and Path(target).parent != folder:
                raise QuantizeError(f"cannot write {target}: its folder does not exist")
        ledger.advance = stack.enter_context(console.progress(len(tasks), not request.quiet))
        ready = [task for task in tasks if _is_ready(task, request, ledger)]
        images, tables = ([task for task in ready if bool(task.input.format) == wanted] for wanted in (True, False))
        if request.shared and ledger.failures and (tables or (images and images[0].emit == "table")):
            return 1  # a table of only some of the inputs would pass for the whole
        jobs = []
        if images:
            from quantize.cli.images import ImageRun

            jobs.append(ImageRun(request, images, ledger).run)
        if tables:
            from quantize.cli.tables import TableRun

            jobs.append(TableRun(request, tables, ledger).run)
        cluster = _connect(request, ready, stack) if request.scheduler and ready else None
        gc.freeze()
        gc.enable()
        for job in jobs:
            job(cluster)
        if request.report and ledger.records:
            import json

            order = {task.input.name: place for place, task in enumerate(tasks)}
            records = [
                record
                for name in sorted(ledger.records, key=lambda name: order.get(name, 0))
                for record in ledger.records[name]
            ]
            output.write(
                request.report,
                [f"{json.dumps(record)}\n".encode() for record in records],
                request.force,
                make_folders=True,
            )
    ledger.close()
    return 1 if ledger.failures else 0


def _check_values(request: Request) -> None:
    try:
        clustering_options(request)
        check_range("threads", request.threads, 1, 1024)
        check_range("max_pixels", request.max_pixels, 1)
    except QuantizeError as error:
        raise UsageError.about(error) from None
    for option, module, extra in (("plot", "matplotlib", "plot"), ("scheduler", "distributed", "distributed")):
        if getattr(request, option) and find_spec(module) is None:
            raise UsageError(f"--{option} needs {module}; in quantize's source folder, run: pip install '.[{extra}]'")
    if request.plot and Path(request.plot).suffix.lower() not in ("", ".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp"):
        raise UsageError("--plot writes .png, .svg, .pdf, .jpg or .webp")
    if "" in (
        request.output,
        request.save_table,
        request.report,
        request.plot,
        request.map,
        request.lock,
        request.init,
        request.scheduler,
    ):
        raise UsageError("an option was given an empty path")


def _is_ready(task: Task, request: Request, ledger: Ledger) -> bool:
    with ledger.guarding(task.input.name):
        if task.input.fault:
            raise QuantizeError(task.input.fault)
        output.check(task.target, request.force, task.binary)
        return True
    return False


def _connect(request: Request, tasks: list[Task], stack: ExitStack) -> Cluster:
    if piped := [task.input.name for task in tasks if task.input.pipe]:
        raise UsageError(f"workers read the inputs themselves, so --scheduler needs files, and {piped[0]} is a pipe")
    if request.threads and request.scheduler != "local":
        raise UsageError("--threads does not reach a cluster's workers; give `dask worker` its --nthreads")
    os.environ["PYTHONWARNINGS"] = "ignore"  # for the processes of an embedded cluster, which share our stderr
    from quantize.remote.cluster import connect

    cluster = stack.enter_context(connect(request.scheduler or "local"))
    cluster.check_files([task.input.path for task in tasks])
    return cluster
