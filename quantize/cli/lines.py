"""The line that sums up each result, and the lines that close a run."""

from collections import Counter

from quantize.compare import Record, chosen_record
from quantize.options import Options
from quantize.outputs import STDOUT
from quantize.rounding import file_size, short_number, size_change
from quantize.run.plan import Job, Task
from quantize.text import MAX_LISTED_NAMES, floor_score, listed, plural
lazy from quantize.image.picture import Picture
lazy from quantize.run.dry_run import Write
lazy from quantize.table.result import TableResult

MAX_REASONS = 4  # for which files were left alone, that the closing count names


def picture_line(job: Job, task: Task, picture: Picture) -> str:
    """Return a line such as `photo.png -> photo-q.png: 512 x 512, 256 colors, 422 kB -> 110 kB (26%)`."""
    subject = _subject(task.input.name, task.target)
    if picture.passed_through:
        outcome = "kept" if task.in_place else "passed through"
        return f"{subject}: {outcome}, as {picture.passed_because}"
    if task.in_place and job.options.is_dry:
        subject += " would be replaced"

    record = chosen_record(picture.report, job.settings.methods)
    parts = [*_shape(picture), *_colors(record)]
    if picture.input_size:
        parts.append(size_change(picture.input_size, len(picture.data)))
    elif job.settings.output.emit == "image":
        parts.append(file_size(len(picture.data)))
    parts += _fidelity(picture, record)
    parts += _cutoff(record, job.options)

    line = f"{subject}: {', '.join(parts)}"
    if picture.exact_because:
        line += f"; every pixel is kept, as {picture.exact_because}"
    return line


def table_line(job: Job, name: str, target: str | None, result: TableResult) -> str:
    """Return a line such as `a.csv: 500 rows of x, y -> 5 clusters`.

    Where an option set a limit, the line also says what was reached. Where a file gets centers, it says so.
    """
    record = chosen_record(result.report, job.settings.methods)
    unit = " km" if result.table.distance.metric == "geo" else ""
    parts = [f"{plural(result.n_rows, 'row')} of {_columns(result)} -> {plural(record['k'], 'cluster')}"]
    if job.options.changed("max_error"):
        parts.append(f"RMS error {short_number(record['rms'])}{unit}")
    if job.options.changed("sizes"):
        parts.append(f"sizes {short_number(record['min_size'])} to {short_number(record['max_size'])}")
    if job.options.changed("radius"):
        parts.append(f"largest distance {short_number(record['max_distance'])}{unit}")
    parts += _cutoff(record, job.options)

    line = f"{_subject(name, target)}: {', '.join(parts)}"
    if job.settings.output.emit == "table" and job.tasks[0].target not in (None, STDOUT):
        line += "; the output holds the centers"
        if job.options.changed("map"):
            line += ", and --emit labels would give the rows"
    return line


def left_alone_line(reasons: Counter[str]) -> str:
    """Return a line such as `left alone: it would not shrink (290 files); it is read-only (2 files)`."""
    commonest = sorted(reasons, key=lambda reason: (-reasons[reason], reason))[:MAX_REASONS]
    parts = [f"{reason} ({plural(reasons[reason], 'file')})" for reason in commonest]
    n_others = reasons.total() - sum(reasons[reason] for reason in commonest)
    if n_others:
        parts.append(f"other reasons, which --report gives ({plural(n_others, 'file')})")
    return f"left alone: {'; '.join(parts)}"


def unwritten_line(write: Write) -> str:
    """Return a line such as `would write a-q.png (110 kB)`."""
    verb = "replace" if write.in_place else "write"
    target = "to stdout" if write.target == STDOUT else write.target
    return f"would {verb} {target} ({file_size(write.size)})"


def _subject(name: str, target: str | None) -> str:
    return name if target in (None, STDOUT) else f"{name} -> {target}"


def _columns(result: TableResult) -> str:
    """Return the columns' names, or only their number if they are many and have no names of their own."""
    names = result.table.input_names
    if len(names) > MAX_LISTED_NAMES and result.has_default_names:
        return plural(len(names), "column")
    return listed(names)


def _shape(picture: Picture) -> list[str]:
    width, height = picture.size
    parts = [f"{width} x {height}"]
    if picture.is_animation:
        parts.append(plural(picture.n_frames, "frame"))
        if picture.seconds:  # which is not known of a file that was only compressed again
            parts.append(f"{picture.seconds:.1f} s")
    return parts


def _colors(record: Record) -> list[str]:
    if record["k"]:
        return [plural(record["k"], "color")]
    return [] if record["lossless"] else ["true color"]  # a lossless file may have kept any form, such as gray


def _fidelity(picture: Picture, record: Record) -> list[str]:
    """Return that nothing was lost, or else the quality that was reached, if one was asked for."""
    if record["lossless"]:
        return ["lossless"]
    if "losses" in record:
        *others, last = record["losses"]
        return [f"no loss beyond {', '.join(others)} and {last}" if others else f"no loss beyond {last}"]
    if picture.settings.search.quality is not None and "ssimulacra2" in record:
        return [f"quality {floor_score(record['ssimulacra2'])}"]
    return []


def _cutoff(record: Record, options: Options) -> list[str]:
    """Return that the fit ended early, if the user's --max-iter ended it."""
    if options.max_iter is None or record.get("stop") != "max-iter":
        return []
    return [f"stopped after {plural(record['passes'], 'pass')}: --max-iter was reached"]
