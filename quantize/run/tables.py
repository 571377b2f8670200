"""A run's work on tables: reduce each one, and hand what it gives to the writer."""

from collections.abc import Iterable

from quantize import parallel
from quantize.run.context import Context
from quantize.run.plan import Job, Task
from quantize.table import pipeline
from quantize.table.saved.writers import TABLE_WRITERS
from quantize.table.settings import TableSettings


def run_tables(job: Job, context: Context) -> None:
    """Reduce and write a job's tables. Under `shared`, all its inputs are one table."""
    tables = [job.tasks] if job.options.shared else [[task] for task in job.tasks]

    def run_table(tasks: list[Task]) -> None:
        name = pipeline.group_name([task.input for task in tasks])
        with context.failures.of(name):
            _reduce_and_write(name, tasks, job, context)

    with parallel.thread_limit(context.executor.tables_at_once):
        parallel.run(run_table, tables)


def _reduce_and_write(name: str, tasks: list[Task], job: Job, context: Context) -> None:
    settings = job.settings
    assert isinstance(settings, TableSettings)
    writer = context.writer
    stays_in_memory = tasks[0].target is None
    kept_rows: list[bytes] = []

    def write_rows(place: int, pieces: Iterable[bytes]) -> None:
        if stays_in_memory:
            kept_rows.extend(pieces)
        else:
            writer.write_result(tasks[place], pieces)

    # Labeled rows stream to the sink while the table is read, since they may not fit in memory.
    sink = pipeline.RowSink(write_rows, joined=not tasks[0].named_by_us)
    inputs = [task.input for task in tasks]
    result = pipeline.reduce(inputs, settings, context.executor, sink, keep_labels=stays_in_memory)

    def table_bytes(format: str) -> bytes:
        return TABLE_WRITERS[format](result.table)

    if settings.output.emit == "table" and not stays_in_memory:
        writer.write_result(tasks[0], [table_bytes(settings.output.format_for().name)])
    writer.save_table(job, table_bytes)
    writer.save_plot(result.plot)
    writer.add_to_report(name, result.report)
    context.listener.table_done(job, name, result, b"".join(kept_rows))
