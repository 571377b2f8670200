"""Choosing what to paint in each frame, and with which palette.

A pixel is painted again once its target has drifted from the color that it was last painted for. That goes by the
intended colors, and not by what the remap made of them, so this stage need not wait for the painter.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask
from quantize.image.animation.changes import DeltaFrame, after_disposal
from quantize.image.animation.chooser import PaletteChooser
from quantize.image.frames import Area, Disposal, Packed, bounding_area, may_join, select
from quantize.image.remap.remapper import Remapper
from quantize.image.texture import BLOCK
from quantize.kernels.image import motion

LEAST_BITS = 1  # a change calls for paint once it is worth this many bits
LEVEL_ERROR = 0.15  # about the error of a squared 8-bit level, where black to white is 100
REMAP_GRID = 8  # remaps begin on it, so that they meet whole blocks of the texture, and of the ordered pattern


class NeedsOnePaletteError(Exception):
    """Pixels that are cleared must be painted again alike, or they shimmer. Frames with their own palettes cannot."""


class PaintPlan(NamedTuple):
    """What to paint in one frame, and how."""

    needed: Mask  # (height, width): the pixels that call for paint
    area: Area  # that is written
    remapper: Remapper
    has_own_palette: bool  # the remapper's palette is not the file's
    rate: float  # the weighted squared error that a bit is worth; 0 where no loss is allowed
    is_coarse: bool  # painting again would only stir the dithering, so blocks with no needed pixel are left alone


def plan_painting(
    frames: Iterable[DeltaFrame], chooser: PaletteChooser, *, alignment: int, joins_frames: bool
) -> Iterator[tuple[DeltaFrame, PaintPlan | None]]:
    """Yield each frame with its plan, whose area has its corner on multiples of `alignment`.

    With `joins_frames`, a frame that needs no paint has None, if the last one can stay on the screen for its time too.
    """
    intended: Packed | None = None  # the colors that the screen's pixels were painted for
    # These are of the last frame that is written.
    last_disposal: Disposal | None = None
    last_duration = 0.0
    for frame in frames:
        is_first = intended is None
        if intended is None:
            intended = np.zeros_like(frame.pixels)
        needed = _needed_pixels(frame, intended, chooser)

        both_stay = frame.disposal == last_disposal == Disposal.KEEP
        if joins_frames and both_stay and may_join(last_duration, frame.duration) and not needed.any():
            last_duration += frame.duration
            yield frame, None
            continue
        if last_disposal == Disposal.CLEAR and frame.exact_colors is None and not chooser.has_one_palette:
            raise NeedsOnePaletteError

        may_shrink = frame.allows_loss and not is_first and frame.disposal != Disposal.CLEAR
        area = aligned(_area_around(needed, frame) if may_shrink else frame.area, alignment)
        yield frame, _plan_for(frame, needed, area, chooser)

        intended = after_disposal(frame.disposal, area, before=intended, after=select(needed, frame.targets, intended))
        last_disposal = frame.disposal
        last_duration = frame.duration


def _needed_pixels(frame: DeltaFrame, intended: Packed, chooser: PaletteChooser) -> Mask:
    """Return the frame's changes, without those that are too faint to be worth their bits."""
    if not frame.allows_loss:
        return frame.changed
    needed = frame.changed.copy()
    motion.unmark_faint_changes(
        pixels=frame.targets,
        shown=intended,
        texture=frame.texture,
        tolerance=LEAST_BITS * chooser.rate(frame) / LEVEL_ERROR,
        marked=needed.view(np.uint8),
    )
    if frame.uncovered is not None:
        needed |= frame.uncovered
    return needed


def _area_around(needed: Mask, frame: DeltaFrame) -> Area:
    """Return the area of the needed pixels, with the faint changes beside it where those would show as a rim."""
    area = bounding_area(needed)
    rim_would_show = frame.prepared.texture.graphic or frame.uncovered is not None
    if not rim_would_show or not needed.any():
        return area
    rows, columns = (
        slice(max(span.start - BLOCK, limit.start), min(span.stop + BLOCK, limit.stop))
        for span, limit in zip(area, frame.area, strict=True)
    )
    return rows, columns


def _plan_for(frame: DeltaFrame, needed: Mask, area: Area, chooser: PaletteChooser) -> PaintPlan:
    remapper, has_own_palette = chooser.choose(frame, needed, aligned(area, REMAP_GRID))
    return PaintPlan(
        needed=needed,
        area=area,
        remapper=remapper,
        has_own_palette=has_own_palette,
        rate=chooser.rate(frame) if frame.allows_loss else 0,  # a new palette may have changed it
        is_coarse=chooser.is_coarse,
    )


def aligned(area: Area, grid: int) -> Area:
    """Return the area, with its top left corner moved out to multiples of `grid`."""
    rows, columns = (slice(span.start - span.start % grid, span.stop) for span in area)
    return rows, columns
