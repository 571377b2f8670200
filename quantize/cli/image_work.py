"""The work on one image. It writes nothing, so it can run here or on a Dask worker."""

from __future__ import annotations

import io
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from quantize.cli.inputs import describe
from quantize.cli.ledger import METHODS, Record, shrinkage, stopping
from quantize.cli.plan import Task
from quantize.cli.request import Request
from quantize.cluster.options import Floats
from quantize.errors import QuantizeError
from quantize.image import histogram
from quantize.image.decode import decode
from quantize.image.fit import Palette
from quantize.image.formats import MAX_PIXELS
from quantize.image.histogram import Histogram
from quantize.image.picture import Bytes
from quantize.image.pipeline import Job, Result
from quantize.image.settings import Settings
from quantize.text import plural

Answer = TypeVar("Answer")

KEPT_PIXELS = 16_000_000  # decoded pictures that --shared holds for its second pass


class Usage(NamedTuple):
    """A palette, and how it served."""

    colors: Bytes
    supplied: int
    counts: Floats
    errors: Floats


class Outcome(NamedTuple):
    usage: Usage
    data: bytes | None  # the image or the labels; None to pass the input through
    size: int  # of the input
    details: str
    records: list[Record]
    notices: list[str]
    plot: bytes | None


def guarded(work: Callable[[Task], Answer], task: Task) -> Answer | str:
    """The answer, or why there is none."""
    try:
        return work(task)
    except Exception as error:
        return describe(error)


def _open(request: Request, settings: Settings, task: Task) -> Job:
    # Only a PNG with a palette of its own can keep a color space. Whatever else leaves here must mean sRGB.
    srgb = task.format != "png" or bool(request.given("shared", "map", "lock", "init", "save_table", "bits"))
    with task.input.open() as file:
        return Job(decode(file, srgb, request.max_pixels or MAX_PIXELS), replace(settings, gif=task.format == "gif"))


def count_group(
    request: Request, settings: Settings, kept: dict[Path, Job] | None, group: list[Task]
) -> tuple[list[Histogram], list[str | None]]:
    """The sum of a group's histograms, if any could be read, and each task's fault."""

    def count(task: Task) -> Histogram:
        job = _open(request, settings, task)
        if (
            kept is not None
            and sum(other.pixel_count for other in [job, *kept.values()]) <= KEPT_PIXELS
            and len(kept) < 256
        ):
            kept[task.input.path] = job
        return job.histogram

    answers = [guarded(count, task) for task in group]
    parts = [answer for answer in answers if isinstance(answer, Histogram)]
    return [histogram.add(parts, settings)] if parts else [], [
        answer if isinstance(answer, str) else None for answer in answers
    ]


def process(
    request: Request, settings: Settings, shared: Palette | None, kept: dict[Path, Job] | None, task: Task
) -> Outcome:
    job = (kept and kept.pop(task.input.path, None)) or _open(request, settings, task)
    with task.input.open() as file:
        size = file.seek(0, io.SEEK_END)
    notices, records, results = list(job.notices), [], {}
    for method in METHODS if request.compare else (request.method,):
        try:
            results[method], record = _attempt(request, job, shared, task, method)
            records.append(record)
        except QuantizeError as error:
            if method == request.method:
                raise
            notices.append(f"{method}: {error}")
    result, data = results[request.method]
    notices += result.palette.notices + job.writing_notices()

    details = [plural(len(result.image.palette), "color")]
    details += [plural(len(job.frames), "frame")] if job.picture.timing else []
    details += [shrinkage(size, len(data))] if task.emit == "image" else []
    details += [f"PSNR {result.psnr:.1f} dB" if result.mse else "lossless"]
    state = result.palette.state
    details += [stopping(state.passes, state.stop)] if state and state.stop != "exact" else []
    passes_through = request.skip_if_larger and len(data) >= size
    if task.emit == "image" and len(data) > size and not passes_through:
        notices.append(
            f"the output is larger than the input, {shrinkage(size, len(data))}; --skip-if-larger keeps the input"
        )
    plot = None
    if request.plot:
        from quantize.cli.plot import draw_image

        plot = draw_image(
            request.plot, task.input.name, job.picture.frames[0], {method: pair[0] for method, pair in results.items()}
        )
    if task.emit == "labels":
        data = b"".join(frame.tobytes() for frame in result.image.frames)
    usage = Usage(result.image.palette, result.palette.supplied, result.counts, result.errors)
    return Outcome(usage, None if passes_through else data, size, ", ".join(details), records, notices, plot)


def _attempt(
    request: Request, job: Job, shared: Palette | None, task: Task, method: str
) -> tuple[tuple[Result, bytes], Record]:
    if request.compare:
        job.histogram  # noqa: B018 (every method uses it, so none is charged for it)
    started = time.perf_counter()
    settings = replace(job.settings, clustering=replace(job.settings.clustering, method=method))  # type: ignore[arg-type]
    if request.max_size:
        from quantize.image.sizing import within

        result, data = within(job, settings, request.max_size, shared)
    else:
        result = job.remap(shared or job.palette(settings), settings, shared is not None)
        data = job.encode(result.image) if task.emit == "image" or request.compare else b""
    record: Record = {
        "input": task.input.name,
        "method": "map" if request.map else method,
        "k": len(result.image.palette),
        "mse": result.mse,
    }
    record |= {"seconds": time.perf_counter() - started, "psnr": result.psnr if result.psnr < math.inf else None}
    if request.compare or request.report:
        record |= {"rms": job.working_error(result), "space": settings.space} | ({"bytes": len(data)} if data else {})
        record |= {"passes": state.passes, "stop": state.stop} if (state := result.palette.state) else {}
    return (result, data), record
