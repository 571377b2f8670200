"""Draws each step over the screen, and keeps track of what a viewer then sees."""

import numpy as np

from quantize.image.animation.jobs import GRID, Job, widened
from quantize.image.animation.steps import Step, disposed
from quantize.image.codecs import Codec
from quantize.image.frames import OPAQUE, IndexedFrame, Packed, pack, select, unused_index, without_hidden_color
from quantize.image.remap.remapper import Backdrop
from quantize.image.texture import any_by_block, by_pixel


class Painter:
    def __init__(self, codec: Codec, remembers: bool) -> None:
        """If it `remembers`, a pixel that comes back is painted as it was before; that takes one palette."""
        self._codec, self._remembers = codec, remembers
        self._under: Packed | None = None  # the screen, once the last frame has been disposed of
        # Source pixels and how they were painted, in the last frame and in the first, which follows the last of all.
        self._memories: list[tuple[Packed, Packed]] = []

    def paint(self, step: Step, job: Job | None) -> tuple[IndexedFrame | None, Packed]:
        """What to write, if there is a job; and the (height, width) screen that it gives."""
        under = np.zeros_like(step.pixels) if self._under is None else self._under
        if job is None:
            return None, under
        screen, (rows, columns) = under.copy(), job.area
        frame, screen[job.area] = self._draw(step, job, under)
        self._under = disposed(under, screen, job.area, step.disposal)
        if self._remembers:
            self._memories = [(step.pixels, screen), *(self._memories[-1:] or [(step.pixels, screen)])]
        corner = rows.start, columns.start
        return frame._replace(duration=step.duration, corner=corner, disposal=step.disposal, local=job.local), screen

    def _draw(self, step: Step, job: Job, under: Packed) -> tuple[IndexedFrame, Packed]:
        """The indices for a job's area, and the colors that they put there."""
        outer, remapper, is_first = widened(job.area, GRID), job.remapper, self._under is None
        inner = np.s_[job.area[0].start - outer[0].start :, job.area[1].start - outer[1].start :]
        shown, needed = under[outer], job.needed[outer]
        free = step.changed[outer] & (by_pixel(any_by_block(needed), needed.shape) if job.is_coarse else needed.any())
        targets, held = select(free, step.targets[outer], shown), ~free
        for pixels, screen in self._memories:
            again = needed & (pixels[outer] == step.pixels[outer])
            np.copyto(targets, screen[outer], where=again)
            held |= again
        colors = without_hidden_color(pack(remapper.palette.colors))
        # Where frames are blended, only opaque entries replace what is shown, so "keep" must be the only other one.
        keeps = self._codec.disposes or not (
            is_first or remapper.lookup.first_opaque > 1 or (free & (targets < OPAQUE)).any()
        )
        keep = int(colors.argmin()) if keeps and not colors.all() else None
        texture = (step.texture or step.frame.texture).part(outer) if remapper.needs_texture else None
        frame = remapper.remap(targets, texture, Backdrop(shown, held, inner, keep is not None, job.rate))
        shown, written = shown[inner], colors.take(frame.indices)
        if keep is not None:
            written = select(frame.indices == keep, shown, written)
        if is_first or frame.breaks is not None or (job.rate and keep is not None):
            return frame._replace(keep=keep), written
        # The remap did not weigh keeping, so the codec may. It must where a frame's own palette lacks a held color.
        lacking = held[inner] & (written != targets[inner])
        written = select(lacking, shown, written)
        kept = written == shown
        if keep is None and self._codec.disposes:
            keep = unused_index(frame.indices[~kept], self._codec.slots(len(colors)))
        if keep is None:
            return frame, written
        return frame._replace(indices=np.where(lacking, np.uint8(keep), frame.indices), keep=keep, kept=kept), written
