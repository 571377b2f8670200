"""Painting each frame over the screen, and keeping track of what a viewer then sees."""

from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask
from quantize.image.animation.changes import DeltaFrame, after_disposal
from quantize.image.animation.plan import REMAP_GRID, PaintPlan, aligned
from quantize.image.animation.specks import harmless_pixels
from quantize.image.codecs.base import Codec
from quantize.image.frames import OPAQUE, Area, IndexedFrame, Packed, pack, select, unused_index, without_hidden_color
from quantize.image.remap.remapper import Backdrop
from quantize.image.texture import any_by_block, by_pixel


class PaintedFrame(NamedTuple):
    """A frame after painting."""

    delta: DeltaFrame
    written: IndexedFrame | None  # None if the frame before it stays on the screen instead
    screen: Packed  # (height, width): what a viewer sees during this frame


class Memory(NamedTuple):
    """An earlier frame's (height, width) source pixels, and how they were painted."""

    pixels: Packed
    screen: Packed


class Region(NamedTuple):
    """The part of a frame that the remap is given. Arrays are its (height, width)."""

    shown: Packed  # what is on the screen there
    targets: Packed
    held: Mask  # these pixels must take exactly their target, which is a color that has been on the screen

    def part(self, area: Area) -> Region:
        return Region(self.shown[area], self.targets[area], self.held[area])


class Painter:
    """Paints the frames of one animation, in order."""

    def __init__(self, codec: Codec, *, remembers: bool) -> None:
        """If it `remembers`, a pixel that comes back is painted as it was before. All frames must have one palette."""
        self._codec = codec
        self._remembers = remembers
        self._under: Packed | None = None  # the screen, once the last frame has been disposed of
        self._memories: list[Memory] = []  # of the last frame and of the first, which follows the last of all

    def paint(self, frame: DeltaFrame, plan: PaintPlan | None) -> PaintedFrame:
        """Paint the next frame by its plan. With none, the screen stays as it is."""
        under = np.zeros_like(frame.pixels) if self._under is None else self._under
        if plan is None:
            return PaintedFrame(frame, written=None, screen=under)

        written, new_colors = self._remap(frame, plan, under)
        screen = under.copy()
        screen[plan.area] = new_colors
        self._under = after_disposal(frame.disposal, plan.area, before=under, after=screen)
        if self._remembers:
            self._remember(Memory(frame.pixels, screen))

        rows, columns = plan.area
        written = written._replace(
            duration=frame.duration,
            corner=(rows.start, columns.start),
            disposal=frame.disposal,
            local=plan.has_own_palette,
        )
        return PaintedFrame(frame, written, screen)

    def _remember(self, latest: Memory) -> None:
        first = self._memories[-1] if self._memories else latest
        self._memories = [latest, first]

    def _remap(self, frame: DeltaFrame, plan: PaintPlan, under: Packed) -> tuple[IndexedFrame, Packed]:
        """Return the indices for the plan's area, and the colors that the screen then has there."""
        is_first = self._under is None
        remapper = plan.remapper
        outer = aligned(plan.area, REMAP_GRID)
        inner = _within(plan.area, outer)
        may_change = _may_change(frame, plan, outer)
        if frame.uncovered is not None:
            may_change = may_change & ~harmless_pixels(frame, under, outer)
        region = self._region(frame, plan, under, outer, may_change)

        # A codec that does not dispose must blend a frame with the screen in order to keep pixels. Only opaque entries
        # then replace what is shown, so "keep" must be the only other one.
        if self._codec.disposes:
            may_keep = True
        elif is_first or remapper.lookup.first_opaque > 1:
            may_keep = False
        else:
            may_keep = not (may_change & (region.targets < OPAQUE)).any()
        entries = without_hidden_color(pack(remapper.palette.colors))
        keep = int(entries.argmin()) if may_keep and not entries.all() else None  # the first transparent entry

        texture = frame.texture.part(outer) if remapper.needs_texture else None
        backdrop = Backdrop(shown=region.shown, held=region.held, area=inner, keeps=keep is not None, rate=plan.rate)
        written = remapper.remap(region.targets, texture, backdrop)._replace(keep=keep)
        new_colors = entries.take(written.indices)
        if keep is not None:
            new_colors = select(written.indices == keep, region.shown[inner], new_colors)

        remap_weighed_keeping = written.breaks is not None or (plan.rate != 0 and keep is not None)
        if is_first or remap_weighed_keeping:
            return written, new_colors
        return self._with_kept_pixels(written, new_colors, region.part(inner))

    def _region(self, frame: DeltaFrame, plan: PaintPlan, under: Packed, area: Area, may_change: Mask) -> Region:
        """Return an area's targets. Pixels that may not change, and those that are remembered, are held."""
        shown = under[area]
        targets = select(may_change, frame.targets[area], shown)
        held = ~may_change
        for memory in self._memories:
            comes_back = plan.needed[area] & (memory.pixels[area] == frame.pixels[area])
            if frame.uncovered is not None:  # which never went away
                comes_back &= ~frame.uncovered[area]
            np.copyto(targets, memory.screen[area], where=comes_back)
            held |= comes_back
        return Region(shown, targets, held)

    def _with_kept_pixels(
        self, written: IndexedFrame, new_colors: Packed, region: Region
    ) -> tuple[IndexedFrame, Packed]:
        """Mark the pixels that already show their new color, so that the codec may keep them if that is smaller.

        A held pixel whose color the frame's own palette lacks must be kept. Returns the frame and its new colors.
        """
        must_keep = region.held & (new_colors != region.targets)
        new_colors = select(must_keep, region.shown, new_colors)
        may_keep = new_colors == region.shown
        keep = written.keep
        if keep is None and self._codec.disposes:
            keep = unused_index(written.indices[~may_keep], self._codec.slots(len(written.palette)))
        if keep is None:
            return written, new_colors
        indices = np.where(must_keep, np.uint8(keep), written.indices)
        return written._replace(indices=indices, keep=keep, kept=may_keep), new_colors


def _may_change(frame: DeltaFrame, plan: PaintPlan, area: Area) -> Mask:
    """Return the pixels of an area that the remap may paint: the needed ones, and the faint changes near them."""
    needed = plan.needed[area]
    if plan.is_coarse:
        in_needed_block: Mask = by_pixel(any_by_block(needed), needed.shape)
        return frame.changed[area] & in_needed_block
    if needed.any():
        return frame.changed[area]
    return np.zeros_like(needed)


def _within(area: Area, outer: Area) -> Area:
    """Return where an area lies within a larger one that has the same bottom right corner."""
    rows, columns = (slice(span.start - outer_span.start, None) for span, outer_span in zip(area, outer, strict=True))
    return rows, columns
