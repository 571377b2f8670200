"""What the source frames alone decide: which of them are equal, what changes, and how each is disposed of."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask
from quantize.image.edit import PreparedFrame
from quantize.image.frames import VISIBLE, Area, Disposal, Packed, bounding_area, may_join, pack, without_hidden_color
from quantize.image.texture import Texture

DISPOSAL_GAIN = 2  # a frame stays on the screen, unless taking it away leaves so many times fewer pixels to draw


class JoinedFrame(NamedTuple):
    """A source frame, or several in a row that are equal."""

    prepared: PreparedFrame  # the first of them
    pixels: Packed  # (height, width), with every transparent one 0
    duration: float  # of them all, in milliseconds
    n_source_frames: int


class DeltaFrame(NamedTuple):
    """A frame, with how it differs from the screen that it is drawn over. Arrays are (height, width)."""

    # These are as in `JoinedFrame`.
    prepared: PreparedFrame
    pixels: Packed
    duration: float
    n_source_frames: int

    changed: Mask  # where it differs from the source pixels that the screen stands for, after any disposal
    disposal: Disposal  # what becomes of it when its time is up
    area: Area  # that holds the changes, and all that its disposal must clear

    # `choose_targets` may replace these.
    targets: Packed  # the colors to aim for, which differ from the pixels only where loss is allowed
    uncovered: Mask | None = None  # counted among the changes only because they may show specks
    exact_colors: Packed | None = None  # (n,): the colors of the changes, if they are to be written exactly
    lossy_texture: Texture | None = None  # where loss is allowed: how much error shows, over all the time that it stays

    @property
    def allows_loss(self) -> bool:
        return self.lossy_texture is not None

    @property
    def texture(self) -> Texture:
        """The texture that weighs this frame's errors."""
        return self.prepared.texture if self.lossy_texture is None else self.lossy_texture


class DisposalChoice(NamedTuple):
    """A way to dispose of a frame, and what it leaves for the next one. Arrays are (height, width)."""

    disposal: Disposal
    area: Area  # that the frame must cover
    screen: Packed  # that is left
    to_draw: Mask  # where the next frame differs from that

    def cost(self) -> int:
        n_pixels = int(np.count_nonzero(self.to_draw))
        return n_pixels if self.disposal == Disposal.KEEP else DISPOSAL_GAIN * n_pixels


def join_equal_frames(frames: Iterable[PreparedFrame], *, enabled: bool) -> Iterator[JoinedFrame]:
    """Yield the frames. If joining is `enabled`, equal ones in a row become one, where that plays the same."""
    pending: JoinedFrame | None = None
    for frame in frames:
        duration = frame.source.duration
        if pending is not None:
            if enabled and may_join(pending.duration, duration) and _are_equal(pending.prepared, frame):
                pending = pending._replace(
                    duration=pending.duration + duration,
                    n_source_frames=pending.n_source_frames + 1,
                )
                continue
            yield pending
        is_all_visible = frame.pixels.min() >= VISIBLE
        pixels = frame.pixels if is_all_visible else without_hidden_color(frame.pixels)
        pending = JoinedFrame(frame, pixels, duration, n_source_frames=1)
    assert pending is not None
    yield pending


def _are_equal(one: PreparedFrame, other: PreparedFrame) -> bool:
    return np.array_equal(pack(one.source.pixels), pack(other.source.pixels))


def find_changes(frames: Iterator[JoinedFrame], *, disposes: bool) -> Iterator[DeltaFrame]:
    """Yield each frame with its changes, and with the disposal that leaves the next frame the least to draw.

    `disposes` says that the codec can only draw over the screen, as GIF does. Otherwise every frame is left in place.
    """
    first = next(frames)
    under = np.zeros_like(first.pixels)  # the screen that the frame is drawn over
    changed = first.pixels != 0
    for frame, following in pairwise(chain([first], frames, [first])):  # the first frame follows the last
        if frame is first:  # some decoders paint the background color where the first frame does not reach
            height, width = frame.pixels.shape
            area = slice(0, height), slice(0, width)
        else:
            area = bounding_area(changed)

        choices = [_choice(Disposal.KEEP, area, frame.pixels, following)]
        if disposes and frame is not first and following is not first:
            choices.append(_choice(Disposal.RESTORE, area, under, following))
        if disposes and not following.pixels.all():
            # The following frame cannot make a pixel transparent, so it must find its transparent pixels clear.
            must_be_clear = following.pixels == 0
            choices = [choice for choice in choices if not choice.screen[must_be_clear].any()]
            if frame is not first:
                vanishing = must_be_clear & (frame.pixels != 0)
                area = bounding_area(changed | vanishing)
            choices.append(_choice(Disposal.CLEAR, area, _cleared(frame.pixels, area), following))
        best = min(choices, key=DisposalChoice.cost)

        yield DeltaFrame(
            prepared=frame.prepared,
            pixels=frame.pixels,
            duration=frame.duration,
            n_source_frames=frame.n_source_frames,
            changed=changed,
            disposal=best.disposal,
            area=best.area,
            targets=frame.pixels,
        )
        under = best.screen
        changed = best.to_draw


def _choice(disposal: Disposal, area: Area, screen: Packed, following: JoinedFrame) -> DisposalChoice:
    return DisposalChoice(disposal, area, screen, to_draw=screen != following.pixels)


def after_disposal(disposal: Disposal, area: Area, *, before: Packed, after: Packed) -> Packed:
    """Return the screen once a frame in an area is disposed of, given the screens `before` and `after` it was drawn."""
    if disposal == Disposal.KEEP:
        return after
    if disposal == Disposal.RESTORE:
        return before
    return _cleared(after, area)


def _cleared(screen: Packed, area: Area) -> Packed:
    cleared = screen.copy()
    cleared[area] = 0
    return cleared
