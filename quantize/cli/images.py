"""The command's run over images: call the library, write what it gives, and say so."""

from pathlib import Path

from PIL import Image

from quantize import outputs
from quantize.cli import console
from quantize.cli.context import Context
from quantize.cli.plan import Task
from quantize.cli.summary import chosen_record, stopping
from quantize.compare import Record
from quantize.image.batch import reduce_all
from quantize.image.options import ImageOptions
from quantize.image.picture import Picture
from quantize.text import floor_score, plural, shrinkage
lazy from quantize.image import in_place


def run_images(context: Context, tasks: list[Task], options: ImageOptions) -> None:
    summary, force = context.summary, context.request.force
    one_table = options.shared and options.emit == "table"

    def deliver(place: int, picture: Picture | Exception) -> None:
        task = tasks[place]
        with summary.reporting_failure(task.input.name):
            if isinstance(picture, Exception):
                raise picture
            if options.save_table:
                picture.table.to_bytes(options.save_format)  # fail now, if its format cannot hold the palette
            if task.in_place:
                in_place.replace_input(task.input, picture)
            elif picture.passed_through:
                task = _pass_through(context, task, picture)
            elif not one_table:
                context.write(task, [picture.data])
            outputs.write_side_outputs(
                options, None if options.shared else picture.table.to_bytes, picture.plot, [], force
            )
            if options.emit == "table" and not options.shared and len(tasks) == 1:
                _show_swatches(context, picture.table.shares())
            if picture.input_size:
                summary.sizes.append((picture.input_size, len(picture.data)))
            summary.done(task.input.name, _line(task, picture, options), options, picture.report, picture.notices)

    Image.MAX_IMAGE_PIXELS = None  # the process is ours, and so is its limit
    inputs = [task.input for task in tasks]
    total = reduce_all(inputs, options, context.executor, deliver, full_report=options.report is not None)
    if total is not None and not (one_table and summary.failures):  # a table of some inputs would pass for the whole
        if one_table:
            context.write(tasks[0], [total.to_bytes(options.output_format().name)])
            _show_swatches(context, total.shares())
        outputs.write_side_outputs(options, total.to_bytes, None, [], force)


def _pass_through(context: Context, task: Task, picture: Picture) -> Task:
    """Write the input as it is. A name that we chose gets an extension that tells the truth about it."""
    if task.named_by_us:
        suffix = Path(task.input.name).suffix
        target = Path(task.target).with_suffix(suffix if suffix.lower() in picture.suffixes else picture.suffixes[0])
        task = task._replace(target=str(target))
    data = picture.bytes_for(task.target)
    if not (task.input.path and Path(task.target).exists() and task.input.path.samefile(task.target)):
        context.guard.check(task.target, task.binary, named_by_user=not task.named_by_us)
        context.write(task, [data])
    return task


def _show_swatches(context: Context, shares: list[tuple[str, float]]) -> None:
    if console.on_terminal() and not context.request.quiet:
        console.swatches(shares)


def _line(task: Task, picture: Picture, options: ImageOptions) -> str:
    record = chosen_record(picture.report, options)
    parts = [plural(record["k"], "color")] if record["k"] else []
    parts += [plural(picture.n_frames, "frame")] if picture.metadata.plays is not None else []
    parts += [shrinkage(picture.input_size, len(picture.data))] if picture.input_size else []
    parts += [_fidelity(record)]
    parts += [f"SSIMULACRA2 {floor_score(record['ssimulacra2'])}"] if "ssimulacra2" in record else []
    details = ", ".join([*parts, *stopping(record, options)])
    if picture.exact_because:
        details += f"; every sample is kept, as {picture.exact_because}"
    if picture.passed_through:
        details = f"{'kept' if task.in_place else 'passed through'}, as {picture.passed_because}"
    return (
        f"{task.input.name}{'' if task.target == outputs.STDOUT or task.in_place else f' -> {task.target}'}: {details}"
    )


def _fidelity(record: Record) -> str:
    if record["lossless"]:
        return "lossless"
    if record["psnr"] is None:
        return f"no loss beyond {' and '.join(record['losses'])}"
    return f"PSNR {record['psnr']:.1f} dB"
