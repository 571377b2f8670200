"""Carrying out a plan."""

from contextlib import ExitStack

from quantize.errors import QuantizeError
from quantize.executor import open_executor
from quantize.run.context import Context
from quantize.run.listener import Failures, Listener
from quantize.run.plan import Job, Plan, Task, makes_one_table
from quantize.run.writer import Writer
lazy from quantize.run.images import run_images
lazy from quantize.run.tables import run_tables


def execute(plan: Plan, listener: Listener) -> None:
    """Check every target, do the work, and write the results. The listener hears of each result and each failure.

    Raises QuantizeError before any work if a side output is refused, since that is no input's failure.
    """
    writer = Writer(plan, listener) if plan.jobs else None
    if writer is not None:
        writer.check_side_outputs()
    failures = Failures(listener)
    for name, fault in plan.faults:
        with failures.of(name):
            raise QuantizeError(fault)
    if writer is not None:
        with failures.of(None):
            _execute_jobs(plan, writer, listener, failures)


def _execute_jobs(plan: Plan, writer: Writer, listener: Listener, failures: Failures) -> None:
    jobs = [_with_writable_tasks(job, writer, failures) for job in plan.jobs]
    jobs = [job for job in jobs if job.tasks]
    # A table of only some of the inputs would pass for the whole.
    if not jobs or (failures.any and makes_one_table(jobs[0])):
        return

    options = jobs[0].options
    inputs = [task.input for job in jobs for task in job.tasks]
    with ExitStack() as stack:
        with listener.starting_workers():
            executor = stack.enter_context(open_executor(inputs, threads=options.threads, scheduler=options.scheduler))
        context = Context(executor, writer, listener, failures)
        for job in jobs:
            # Naming one of these imports it. Start-up is most of a small job, so the other is left alone.
            work = run_images if job.options.kind == "image" else run_tables
            listener.job_begins(job)
            work(job, context)
    writer.save_report()
    if options.is_dry:
        listener.dry_run_done(writer.unwritten(), is_check=options.check)


def _with_writable_tasks(job: Job, writer: Writer, failures: Failures) -> Job:
    """Return the job without the tasks whose targets are refused, each of which is a failure."""
    writable: list[Task] = []
    for task in job.tasks:
        with failures.of(task.input.name):
            for output in task.outputs:
                writer.check(output)
            writable.append(task)
    return job._replace(tasks=writable)
