"""A run's work on images: reduce each one, and hand what it gives to the writer."""

from pathlib import Path

from quantize.image.batch import reduce_all
from quantize.image.palette.usage import PaletteUsage
from quantize.image.picture import Picture
from quantize.image.settings import ImageSettings
from quantize.run.context import Context
from quantize.run.plan import Job, Task, makes_one_table
from quantize.run.writer import Writer
lazy from quantize.run.review import Review


def run_images(job: Job, context: Context) -> None:
    """Reduce and write a job's images. Each is written as soon as it is done, so that few are held in memory."""
    settings = job.settings
    assert isinstance(settings, ImageSettings)
    writer = context.writer
    review = None
    if writer.writes_review:
        review = Review(settings)

    def deliver(place: int, outcome: Picture | Exception) -> None:
        task = job.tasks[place]
        with context.failures.of(task.input.name):
            if isinstance(outcome, Exception):
                raise outcome
            close_up = None if review is None else review.look_at(task.input, outcome)
            task = _write(outcome, task, job, writer)
            if review is not None:
                review.add(task.input.name, outcome, close_up)
            writer.add_to_report(task.input.name, outcome.report)
            context.listener.picture_done(job, task, outcome)

    inputs = [task.input for task in job.tasks]
    shared = reduce_all(inputs, settings, context.executor, deliver)
    if shared is not None:
        _write_shared_palette(shared, job, context)
    if review is not None:
        with context.failures.of(None):
            writer.save_review(review.page(context.failures.messages, is_dry=job.options.is_dry))


def _write_shared_palette(shared: PaletteUsage, job: Job, context: Context) -> None:
    writer = context.writer
    if makes_one_table(job):
        if context.failures.any:  # a table of only some of the inputs would pass for the whole
            return
        if job.tasks[0].target is not None:
            writer.write_result(job.tasks[0], [shared.to_bytes(job.settings.output.format_for().name)])
    writer.save_table(job, shared.to_bytes)
    context.listener.shared_palette_done(job, shared)


def _write(picture: Picture, task: Task, job: Job, writer: Writer) -> Task:
    """Write all that one picture gives, and return its task with the target that was used."""
    save_format = job.settings.output.save_format
    if save_format is not None:
        picture.table.to_bytes(save_format)  # so that a palette which the format cannot hold fails before any write

    if task.in_place:
        _replace_input(picture, task, writer)
    elif task.target is None or makes_one_table(job):
        pass
    elif picture.passed_through:
        task = _pass_through(picture, task, task.target, writer)
    else:
        writer.write_result(task, [picture.data])

    if picture.passed_through and job.options.changed("strip") and not task.in_place:
        picture.notices.append("is passed through as it is, so it keeps its metadata in spite of --strip")

    if not job.options.shared:
        writer.save_table(job, picture.table.to_bytes)
    writer.save_plot(picture.plot)
    return task


def _replace_input(picture: Picture, task: Task, writer: Writer) -> None:
    """Write a picture over its input. If the file has to be left after all, the picture then says so."""
    assert picture.replaces is not None
    if picture.passed_through:
        return
    obstacle = writer.replace_input(task, original=picture.replaces, data=picture.data)
    if obstacle:
        picture.pass_through(picture.replaces, picture.format, because=obstacle)


def _pass_through(picture: Picture, task: Task, target: str, writer: Writer) -> Task:
    """Write the input as it is. A target that we named gets an extension that suits the input's format."""
    if task.named_by_us:
        own_suffix = Path(task.input.name).suffix
        suffix = own_suffix if own_suffix.lower() in picture.suffixes else picture.suffixes[0]
        target = str(Path(target).with_suffix(suffix))
        task = task._replace(target=target)

    data = picture.bytes_for(target)
    is_there_already = task.input.path and Path(target).exists() and task.input.path.samefile(target)
    if not is_there_already:
        writer.check(task)
        writer.write_result(task, [data])
    return task
