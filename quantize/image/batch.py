"""Reducing any number of images, each alone or with one shared palette, on any executor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

from quantize.executor import Executor
from quantize.image import pipeline
from quantize.image.options import ImageOptions
from quantize.image.palette import histogram
from quantize.image.palette.fit import Palette, PaletteFitter, supplied_palette
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.usage import PaletteUsage
from quantize.image.picture import Picture
from quantize.image.prepared import PreparedImage
from quantize.inputs import Input
lazy from quantize.image import in_place

Job = tuple[int, Input]  # an input, and its place among all
Kept = dict[int, PreparedImage]  # decoded images by place, which spare a shared run its second decoding

KEPT_PIXELS, KEPT_IMAGES = 16_000_000, 256
# A task counts a group of images, so that few histograms travel. There are about 16 groups, or more of 64 images.
# Their histograms are added 32 at a time in a fixed order, since sums of floats depend on it.
USUAL_GROUPS, MAX_GROUP_SIZE, GROUPS_AT_ONCE = 16, 64, 32


def reduce_all(
    inputs: Sequence[Input],
    options: ImageOptions,
    executor: Executor,
    deliver: Callable[[int, Picture | Exception], None],
    full_report: bool,
) -> PaletteUsage | None:
    """Call `deliver` with each input's place and its picture, or the error that it met, in any order.

    Unless `full_report`, records lack the `rms` that takes time to measure.
    Returns the palette's usage over all the pictures if they share it, in the order that `emit` gives it.
    """
    jobs, shared = list(enumerate(inputs)), None
    options = replace(options, full_report=full_report or options.compare)
    kept: Kept | None = {} if options.shared and not executor.remote else None
    if options.shared:
        shared, errors = fit_shared(inputs, options, executor, kept)
        for place, error in errors.items():
            deliver(place, error)
        jobs = [job for job in jobs if job[0] not in errors]
    usages: dict[int, PaletteUsage] = {}

    def collect(at: int, outcome: Picture | Exception) -> None:
        if not isinstance(outcome, Exception):
            usages[at] = outcome.usage
        deliver(jobs[at][0], outcome)

    executor.each(partial(_reduce, options, shared, kept), jobs, collect)
    if shared is None or not usages:
        return None
    total = PaletteUsage.total([usages[at] for at in sorted(usages)])
    return total.listing() if options.emit == "table" else total


def fit_shared(
    inputs: Sequence[Input], options: ImageOptions, executor: Executor, kept: Kept | None = None, still: bool = False
) -> tuple[Palette | None, dict[int, Exception]]:
    """One palette for the inputs that can be read, if any can, and the errors of the others by place."""
    groups = batched(enumerate(inputs), min(MAX_GROUP_SIZE, 1 + len(inputs) // USUAL_GROUPS))
    total: list[Histogram] = []
    errors: dict[int, Exception] = {}
    for wave in batched(groups, GROUPS_AT_ONCE):
        counted: dict[int, tuple[list[Histogram], dict[int, Exception]]] = {}
        executor.each(partial(_count_group, options, kept, still), wave, counted.__setitem__)
        for place in range(len(wave)):
            total += counted[place][0]
            errors |= counted[place][1]
        total = total and [histogram.add(total, options)]
    if not total:
        return None, errors
    if options.map is not None:
        return supplied_palette(total[0], total[0].n_transparent > 0, options), errors
    return PaletteFitter(total[0], options).fit(), errors


def _count_group(
    options: ImageOptions, kept: Kept | None, still: bool, group: list[Job]
) -> tuple[list[Histogram], dict[int, Exception]]:
    """The sum of a group's histograms, in a list that is empty if none could be read, and the errors by place."""
    parts, errors = [], {}
    for place, source in group:
        try:
            image = PreparedImage(source, options, still)
            parts.append(image.histogram())
        except Exception as error:
            errors[place] = error
            continue
        if kept is not None and len(kept) < KEPT_IMAGES:
            held_pixels = sum(other.source.n_pixels for other in [image, *kept.values()])
            kept.update({place: image} if held_pixels <= KEPT_PIXELS else {})
    return parts and [histogram.add(parts, options)], errors


def _reduce(options: ImageOptions, shared: Palette | None, kept: Kept | None, job: Job) -> Picture | Exception:
    """An error is returned, so that the other inputs still get done."""
    place, source = job
    try:
        if options.in_place:
            return in_place.shrink(source, options)
        image = (kept and kept.pop(place, None)) or PreparedImage(source, options)
        return pipeline.reduce(image, shared)
    except Exception as error:
        return error
