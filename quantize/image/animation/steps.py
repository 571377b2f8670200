"""What the source frames alone decide: which are equal, what changes, how each is disposed of, and what will last."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask
from quantize.image.edit import PreparedFrame
from quantize.image.frames import VISIBLE, Area, Disposal, Packed, bounding_area, may_join, pack, without_hidden_color
from quantize.image.prepared import PreparedImage
from quantize.image.texture import Texture, any_by_block
from quantize.kernels.image import motion

# A pixel that stays on the screen shows its error for longer, so it is worth more bits, and it should have its mean
# color over that time. That is looked for in so many later frames, or fewer where they would hold more pixels.
LATER_FRAMES, LATER_PIXELS = 5, 1 << 24
SIMILAR = 8  # the weighted mean squared difference, in 8-bit levels, at which a block is as likely kept as not
LIFETIME_POWER = 0.7  # under 1, since some of what looks kept will be painted again all the same
USUAL_DURATION_MS = 100  # a frame that is shown for longer counts as several
DISPOSAL_GAIN = 2  # a frame stays on the screen, unless taking it away leaves so many times fewer pixels to draw


class Step(NamedTuple):
    """A source frame, or several that are equal. Arrays are (height, width)."""

    frame: PreparedFrame
    pixels: Packed  # with every transparent one 0
    targets: Packed  # the colors to aim for, which differ only where loss is allowed
    duration: float
    n_source: int = 1  # frames
    changed: Mask = np.empty((0, 0), bool)  # from the source pixels that the screen stands for, after any disposal
    disposal: Disposal = Disposal.KEEP
    area: Area = (slice(0), slice(0))  # that holds the changes, and all that a disposal must clear
    colors: Packed | None = None  # those that the changes need, if they are to be written exactly
    texture: Texture | None = None  # where loss is allowed: how much error shows, over all the time that it stays


def steps(image: PreparedImage, lossy: bool, exact_colors: Callable[[Step], Packed | None]) -> Iterator[Step]:
    compared = _compared(_joined(image.frames(), image.joins_frames), image.codec.disposes)
    window = deque(islice(compared, 1))
    window += islice(compared, max(1, min(LATER_FRAMES, LATER_PIXELS // window[0].pixels.size)) if lossy else 0)
    while window:
        step = window[0]._replace(colors=exact_colors(window[0]))
        yield _looking_ahead(step, list(window)) if lossy and step.colors is None else step
        window.popleft()
        window += islice(compared, 1)


def disposed(under: Packed, screen: Packed, area: Area, disposal: Disposal) -> Packed:
    """What is left of a screen, which was painted within an area over the one `under` it."""
    if disposal != Disposal.CLEAR:
        return screen if disposal == Disposal.KEEP else under
    cleared = screen.copy()
    cleared[area] = 0
    return cleared


def _joined(frames: Iterable[PreparedFrame], joins: bool) -> Iterator[Step]:
    last: Step | None = None
    for frame in frames:
        pixels = frame.pixels if frame.pixels.min() >= VISIBLE else without_hidden_color(frame.pixels)
        is_equal = joins and last and np.array_equal(pack(last.frame.source.pixels), pack(frame.source.pixels))
        if last and is_equal and may_join(last.duration, frame.source.duration):
            last = last._replace(duration=last.duration + frame.source.duration, n_source=last.n_source + 1)
            continue
        if last:
            yield last
        last = Step(frame, pixels, pixels, frame.source.duration)
    assert last is not None
    yield last


def _compared(joined: Iterator[Step], disposes: bool) -> Iterator[Step]:
    """The steps with their changes and, if the codec can only draw over the screen, their disposal."""
    first = next(joined)
    under, changed = np.zeros_like(first.pixels), first.pixels != 0
    for step, following in pairwise(chain([first], joined, [first])):  # the first frame follows the last
        area, later = bounding_area(changed), following.pixels
        # Some decoders paint the background color where the first frame does not reach.
        area = np.s_[0 : len(later), 0 : later.shape[1]] if step is first else area
        screens = {Disposal.KEEP: step.pixels}
        cleared = area
        if disposes and step is not first and following is not first:
            screens[Disposal.RESTORE] = under
        if disposes and not later.all():
            vanishing = (later == 0) & (step.pixels != 0)
            cleared = area if step is first else bounding_area(changed | vanishing)
            screens = {way: screen for way, screen in screens.items() if not screen[later == 0].any()}
            screens[Disposal.CLEAR] = disposed(under, step.pixels, cleared, Disposal.CLEAR)
        changes = {way: screen != later for way, screen in screens.items()}
        disposal = min(
            changes, key=lambda way: np.count_nonzero(changes[way]) * (DISPOSAL_GAIN if way != Disposal.KEEP else 1)
        )
        yield step._replace(changed=changed, disposal=disposal, area=cleared if disposal == Disposal.CLEAR else area)
        under, changed = screens[disposal], changes[disposal]


def _looking_ahead(step: Step, window: list[Step]) -> Step:
    """The first step of the window, with its targets and weights."""
    texture, targets = step.frame.texture, step.pixels.copy()
    spans = np.array([max(one.n_source, one.duration / USUAL_DURATION_MS) for one in window], np.float32)
    lifetimes, wanted = np.empty_like(texture.weights), any_by_block(step.changed).view(np.uint8)
    frames = [one.pixels for one in window]
    motion.look_ahead(frames, spans, wanted, texture.weights, texture.flat_colors, SIMILAR, lifetimes, targets)
    weights = texture.weights * np.minimum(lifetimes, 1 + LATER_FRAMES) ** np.float32(LIFETIME_POWER)
    targets = step.pixels if texture.graphic else targets  # which has no noise to average away
    return step._replace(targets=targets, texture=texture._replace(weights=np.asarray(weights, np.float32)))
