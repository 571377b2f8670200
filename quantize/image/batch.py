"""Reducing any number of images, each alone or with one shared palette, on any executor."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from typing import NamedTuple

from quantize.executor import Executor
from quantize.image import pipeline
from quantize.image.palette import histogram
from quantize.image.palette.fit import PaletteFitter
from quantize.image.palette.histogram import Histogram
from quantize.image.palette.palette import Palette
from quantize.image.palette.settings import PaletteSettings
from quantize.image.palette.supplied import supplied_palette
from quantize.image.palette.usage import PaletteUsage
from quantize.image.picture import Picture
from quantize.image.prepared import PreparedImage
from quantize.image.settings import ImageSettings
from quantize.inputs import Input
lazy from quantize.image.in_place.shrink import shrink

# A shared run reads each image twice: to count its colors, and to remap it. Up to these limits, it keeps them between.
MAX_CACHED_PIXELS = 16_000_000
MAX_CACHED_IMAGES = 256

# One task counts a group of images, so that few histograms travel between processes.
USUAL_GROUPS = 16
MAX_GROUP_SIZE = 64
GROUPS_AT_ONCE = 32  # their histograms are held together and added in order, since sums of floats depend on it


class NumberedInput(NamedTuple):
    """An input, with its place among all of them."""

    place: int
    input: Input


class ImageCache:
    """Decoded images by their place among the inputs, for as long as there is room."""

    def __init__(self, max_images: int) -> None:
        self._max_images = max_images
        self._images: dict[int, PreparedImage] = {}

    def offer(self, place: int, image: PreparedImage) -> None:
        held = list(self._images.values())  # a copy, since other threads may add to them
        n_pixels = sum(other.source.n_pixels for other in [image, *held])
        if len(held) < self._max_images and n_pixels <= MAX_CACHED_PIXELS:
            self._images[place] = image

    def take(self, place: int) -> PreparedImage | None:
        return self._images.pop(place, None)


class ColorCount(NamedTuple):
    """The colors of some images together."""

    histogram: Histogram | None  # None if no image could be read
    errors: dict[int, Exception]  # by the place of each input that could not


def reduce_all(
    inputs: Sequence[Input],
    settings: ImageSettings,
    executor: Executor,
    deliver: Callable[[int, Picture | Exception], None],
) -> PaletteUsage | None:
    """Call `deliver` with each input's place and its picture, or the error that it met, in any order.

    If the pictures share a palette, this returns it as it is saved, with its usage over all of them.
    """
    waiting = [NumberedInput(place, source) for place, source in enumerate(inputs)]
    cache = ImageCache(MAX_CACHED_IMAGES if executor.shares_memory else 0)
    shared = None
    if settings.palette.shared:
        count = count_colors(inputs, settings, executor, cache)
        for place, error in count.errors.items():
            deliver(place, error)
        if count.histogram is None:
            return None
        shared = shared_palette(count.histogram, settings.palette)
        waiting = [entry for entry in waiting if entry.place not in count.errors]

    usages: dict[int, PaletteUsage] = {}

    def collect(turn: int, outcome: Picture | Exception) -> None:
        if shared is not None and isinstance(outcome, Picture):
            usages[turn] = outcome.usage
        deliver(waiting[turn].place, outcome)

    executor.each(partial(_reduce_one, settings, shared, cache), waiting, collect)
    if not usages:
        return None
    total = PaletteUsage.total([usages[turn] for turn in sorted(usages)])
    return total.listing() if settings.output.emit == "table" else total


def count_colors(
    inputs: Sequence[Input],
    settings: ImageSettings,
    executor: Executor,
    cache: ImageCache,
    *,
    one_frame: bool = False,
) -> ColorCount:
    """Return the colors of all the inputs together. With `one_frame`, an animation counts as a still."""
    numbered = [NumberedInput(place, source) for place, source in enumerate(inputs)]
    group_size = min(MAX_GROUP_SIZE, 1 + len(inputs) // USUAL_GROUPS)
    count_group = partial(_count_group, settings, cache, one_frame=one_frame)
    total = ColorCount(None, {})
    for groups in batched(batched(numbered, group_size), GROUPS_AT_ONCE):
        counts: dict[int, ColorCount] = {}
        executor.each(count_group, groups, counts.__setitem__)
        total = _sum([total, *(counts[turn] for turn in sorted(counts))], settings.palette)
    return total


def shared_palette(colors: Histogram, settings: PaletteSettings) -> Palette:
    """Return the one palette for images that have these colors together."""
    if settings.map is not None:
        return supplied_palette(colors, has_transparency=colors.n_transparent > 0, settings=settings)
    return PaletteFitter(colors, settings).fit()


def _count_group(
    settings: ImageSettings,
    cache: ImageCache,
    group: Sequence[NumberedInput],
    *,
    one_frame: bool,
) -> ColorCount:
    counts = []
    for place, source in group:
        try:
            image = PreparedImage(source, settings, one_frame=one_frame)
            counts.append(ColorCount(image.histogram(), {}))
        except Exception as error:
            counts.append(ColorCount(None, {place: error}))
        else:
            cache.offer(place, image)
    return _sum(counts, settings.palette)


def _sum(counts: list[ColorCount], settings: PaletteSettings) -> ColorCount:
    errors = {place: error for count in counts for place, error in count.errors.items()}
    parts = [count.histogram for count in counts if count.histogram is not None]
    if not parts:
        return ColorCount(None, errors)
    return ColorCount(histogram.add(parts, settings), errors)


def _reduce_one(
    settings: ImageSettings,
    shared: Palette | None,
    cache: ImageCache,
    entry: NumberedInput,
) -> Picture | Exception:
    """Return an input's picture. An error is returned and not raised, so that the other inputs still get done."""
    try:
        if settings.keep.in_place:
            return shrink(entry.input, settings)
        image = cache.take(entry.place) or PreparedImage(entry.input, settings)
        return pipeline.reduce(image, settings, shared)
    except Exception as error:
        return error
