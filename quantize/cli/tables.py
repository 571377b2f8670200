"""The command's run over tables: call the library, write what it gives, and say so."""

from quantize import outputs, parallel
from quantize.cli import console
from quantize.cli.context import Context
from quantize.cli.plan import Task
from quantize.cli.summary import chosen_record, stopping
from quantize.table import pipeline
from quantize.table.model import Model
from quantize.table.options import TableOptions
from quantize.text import listed, plural


def run_tables(context: Context, tasks: list[Task], options: TableOptions) -> None:
    groups = [tasks] if options.shared else [[task] for task in tasks]
    with parallel.thread_limit(1 if context.executor.remote else None):  # one table keeps a cluster busy
        parallel.run(lambda group: _run_group(context, group, options), groups)


def _run_group(context: Context, tasks: list[Task], options: TableOptions) -> None:
    inputs = [task.input for task in tasks]
    name = pipeline.group_name(inputs)
    with context.summary.reporting_failure(name):
        sink = pipeline.RowSink(lambda place, lines: context.write(tasks[place], lines), not tasks[0].named_by_us)
        model = pipeline.reduce(inputs, options, context.executor, sink, keep_labels=False)
        if options.emit == "table":
            context.write(tasks[0], [model.data])
        outputs.write_side_outputs(options, model.table_bytes, model.plot, [], context.request.force)
        context.summary.done(name, _line(name, model, options), options, model.report, model.notices)
        if not context.request.quiet:
            _explain(model, options)


def _explain(model: Model, options: TableOptions) -> None:
    if options.k_range:
        console.scores_by_k(model.report)
    if console.on_terminal() and len(model.traits) > 1:
        shares = (model.counts / (model.counts.sum() or 1)).tolist()
        console.clusters(list(zip(model.clusters, shares, model.traits, strict=True)))


def _line(name: str, model: Model, options: TableOptions) -> str:
    record = chosen_record(model.report, options)
    parts = [f"{plural(model.n_rows, 'row')} of {listed(model.names)} -> {plural(record['k'], 'cluster')}"]
    parts += [f"SSE {record['sse']:.6g}", f"RMS error {record['rms']:.4g}{' km' * (options.metric == 'geo')}"]
    parts += stopping(record, options) or ["solved exactly"] * (record["method"] == "kmeans")
    return f"{name}: {', '.join(parts)}"
