"""The line that sums up each result, and the lines that close a run."""

from collections import Counter

from quantize.compare import Record, chosen_record
from quantize.options import Options
from quantize.outputs import STDOUT
from quantize.run.plan import Job, Task
from quantize.text import floor_score, listed, plural, shrinkage
lazy from quantize.image.picture import Picture
lazy from quantize.run.dry_run import Write
lazy from quantize.table.result import TableResult

MAX_REASONS = 4  # for which files were left alone, that the closing count names


def picture_line(job: Job, task: Task, picture: Picture) -> str:
    """Return a line such as `a.png -> a-q.png: 256 colors, 9,000 -> 3,000 bytes (33%), PSNR 40.1 dB`."""
    subject = task.input.name
    if task.target not in (None, STDOUT):
        subject += f" -> {task.target}"
    if picture.passed_through:
        outcome = "kept" if task.in_place else "passed through"
        return f"{subject}: {outcome}, as {picture.passed_because}"
    if task.in_place and job.options.is_dry:
        subject += " would be replaced"

    record = chosen_record(picture.report, job.settings.methods)
    parts = []
    if record["k"]:
        parts.append(plural(record["k"], "color"))
    if picture.is_animation:
        width, height = picture.size
        parts.append(f"{width} x {height}, {plural(picture.n_frames, 'frame')}")
        if picture.seconds:  # which is not known of a file that was only compressed again
            parts.append(f"{picture.seconds:.1f} s")
    if picture.input_size:
        parts.append(shrinkage(picture.input_size, len(picture.data)))
    elif picture.is_animation and job.settings.output.emit == "image":
        parts.append(plural(len(picture.data), "byte"))
    parts.append(_fidelity(record))
    if "ssimulacra2" in record:
        parts.append(f"SSIMULACRA2 {floor_score(record['ssimulacra2'])}")
    if _had_passes(record):
        parts.append(_stop_reason(record, job.options))

    line = f"{subject}: {', '.join(parts)}"
    if picture.exact_because:
        line += f"; every sample is kept, as {picture.exact_because}"
    return line


def table_line(job: Job, name: str, result: TableResult) -> str:
    """Return a line such as `a.csv: 500 rows of x, y -> 5 clusters, SSE 120.5, RMS error 0.49`."""
    record = chosen_record(result.report, job.settings.methods)
    unit = " km" if result.table.distance.metric == "geo" else ""
    parts = [
        f"{plural(result.n_rows, 'row')} of {listed(result.table.input_names)} -> {plural(record['k'], 'cluster')}",
        f"SSE {record['sse']:.6g}",
        f"RMS error {record['rms']:.4g}{unit}",
    ]
    if job.options.changed("sizes"):
        parts.append(f"sizes {record['min_size']:,.12g} to {record['max_size']:,.12g}")
    if job.options.changed("radius"):
        parts.append(f"largest distance {record['max_distance']:.6g}{unit}")
    elif _had_passes(record):
        parts.append(_stop_reason(record, job.options))
    elif record["method"] == "kmeans":
        parts.append("solved exactly")
    return f"{name}: {', '.join(parts)}"


def left_alone_line(reasons: Counter[str]) -> str:
    """Return a line such as `left alone: it would not shrink (290 files); it is read-only (2 files)`."""
    commonest = sorted(reasons, key=lambda reason: (-reasons[reason], reason))[:MAX_REASONS]
    parts = [f"{reason} ({plural(reasons[reason], 'file')})" for reason in commonest]
    n_others = reasons.total() - sum(reasons[reason] for reason in commonest)
    if n_others:
        parts.append(f"other reasons, which --report gives ({plural(n_others, 'file')})")
    return f"left alone: {'; '.join(parts)}"


def unwritten_line(write: Write) -> str:
    """Return a line such as `would write a-q.png (3,000 bytes)`."""
    verb = "replace" if write.in_place else "write"
    target = "to stdout" if write.target == STDOUT else write.target
    return f"would {verb} {target} ({plural(write.size, 'byte')})"


def _fidelity(record: Record) -> str:
    if record["lossless"]:
        return "lossless"
    if record["psnr"] is None:
        *others, last = record["losses"]
        return f"no loss beyond {', '.join(others)} and {last}" if others else f"no loss beyond {last}"
    return f"PSNR {record['psnr']:.1f} dB"


def _had_passes(record: Record) -> bool:
    return record.get("stop") not in (None, "exact")


def _stop_reason(record: Record, options: Options) -> str:
    """Return why a fit stopped. It names an option only if the user set it."""
    reason = record["stop"]
    if reason == "tol":
        reason = "the error had leveled off" if options.tol is None else "the error fell by less than --tol"
    elif reason == "max-iter":
        reason = "the limit of passes was reached" if options.max_iter is None else "--max-iter was reached"
    return f"stopped after {plural(record['passes'], 'pass')}: {reason}"
