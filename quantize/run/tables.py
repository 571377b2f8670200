"""A run's work on tables: reduce each one, and hand what it gives to the writer."""

from collections.abc import Iterable

from quantize import parallel
from quantize.inputs import Input
from quantize.run.context import Context
from quantize.run.plan import Job, Task
from quantize.table import pipeline
from quantize.table.saved.writers import table_file
from quantize.table.settings import TableSettings
from quantize.text import some_names
lazy from quantize.table.saved.for_terminal import with_few_digits


def run_tables(job: Job, context: Context) -> None:
    """Reduce and write a job's tables. Under `shared`, all its inputs are one table."""
    tables = [job.tasks] if job.options.shared else [[task] for task in job.tasks]

    def run_table(tasks: list[Task]) -> None:
        name = some_names([task.input.name for task in tasks])
        with context.failures.of(name):
            _reduce_and_write(name, tasks, job, context)

    with parallel.thread_limit(context.executor.tables_at_once):
        parallel.run(run_table, tables)


def _reduce_and_write(name: str, tasks: list[Task], job: Job, context: Context) -> None:
    settings = job.settings
    assert isinstance(settings, TableSettings)
    if tasks[0].format is not None:
        settings = settings._replace(output=settings.output._replace(format=tasks[0].format))
    writer = context.writer
    outputs = {output.input.name: output for task in tasks for output in task.outputs}
    is_joined = not tasks[0].named_by_us or settings.output.emit == "members"
    stays_in_memory = tasks[0].target is None
    kept_rows: list[bytes] = []

    def write_rows(source: Input, pieces: Iterable[bytes]) -> None:
        if stays_in_memory:
            kept_rows.extend(pieces)
        else:
            writer.write_result(tasks[0] if is_joined else outputs[source.name], pieces)

    # Labeled rows stream to the sink while the table is read, since they may not fit in memory.
    sink = pipeline.RowSink(write_rows, joined=is_joined)
    inputs = [task.input for task in tasks]
    result = pipeline.reduce(inputs, settings, context.executor, sink, keep_labels=stays_in_memory)

    def table_bytes(format: str) -> bytes:
        return table_file(format, result.table, result.segments)

    if settings.output.emit == "table" and not stays_in_memory:
        table = with_few_digits(result.table) if settings.output.is_for_terminal else result.table
        writer.write_result(tasks[0], [table_file(settings.output.format_for().name, table, result.segments)])
    writer.save_table(job, table_bytes)
    writer.save_plot(result.plot)
    if settings.output.has_report:
        writer.add_to_report(name, result.segments.added_to(result.report))
    context.listener.table_done(job, name, result, b"".join(kept_rows))
