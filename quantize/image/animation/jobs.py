"""What to paint in each step, and with which palette.

This goes by the source colors that the screen was painted for, so it need not wait for the painting.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from quantize.arrays import Mask
from quantize.image.animation.palettes import FramePalettes, OnePalette
from quantize.image.animation.steps import Step, disposed
from quantize.image.frames import Area, Disposal, Packed, bounding_area, may_join, select
from quantize.image.prepared import PreparedImage
from quantize.image.remap.remapper import Remapper
from quantize.image.texture import BLOCK
from quantize.kernels.image import motion

# A change calls for paint once it is worth this many bits. A squared 8-bit level is about so much error.
WORTH_BITS, LEVEL_ERROR = 1, 0.15
GRID = 8  # remaps begin on it, so that they meet whole blocks of the texture, and of the ordered pattern


class Job(NamedTuple):
    needed: Mask  # (height, width): the pixels that call for paint
    area: Area  # that is written
    remapper: Remapper
    local: bool  # its palette is not the file's
    rate: float
    is_coarse: bool  # painting again would only stir the dithering, so blocks with no need are left alone


def jobs(
    steps: Iterable[Step], palettes: FramePalettes | OnePalette, image: PreparedImage
) -> Iterator[tuple[Step, Job | None]]:
    """Each step with its job; or with None, if the last frame can stay for its time too."""
    meant: Packed | None = None
    disposal, duration = Disposal.CLEAR, 0.0  # of the last frame that was written
    for step in steps:
        is_first, meant = meant is None, np.zeros_like(step.pixels) if meant is None else meant
        needed = step.changed
        if step.texture is not None:
            needed, tolerance = needed.copy(), WORTH_BITS * palettes.rate(step) / LEVEL_ERROR
            weights, flats, _ = step.texture
            motion.mark_errors(step.targets, meant, weights, flats, tolerance, needed.view(np.uint8))
        stays = image.joins_frames and step.disposal == disposal == Disposal.KEEP
        if stays and may_join(duration, step.duration) and not needed.any():
            duration += step.duration
            yield step, None
            continue
        if disposal == Disposal.CLEAR and not is_first and step.colors is None:
            palettes.check_repainting()
        is_settled = is_first or step.disposal == Disposal.CLEAR or needed is step.changed
        area = widened(step.area if is_settled else _around(needed, step), image.codec.alignment)
        remapper, local = palettes.choose(step, needed, widened(area, GRID))
        yield step, Job(needed, area, remapper, local, palettes.rate(step) if step.texture else 0, palettes.is_coarse)
        meant = disposed(meant, select(needed, step.targets, meant), area, step.disposal)
        disposal, duration = step.disposal, step.duration


def _around(needed: Mask, step: Step) -> Area:
    """The area of the needed pixels. A graphic's takes in the changes beside it: the rim of a flat area."""
    rim = BLOCK * step.frame.texture.graphic * bool(needed.any())
    rows, columns = (
        slice(max(span.start - rim, most.start), min(span.stop + rim, most.stop)) if rim else span
        for span, most in zip(bounding_area(needed), step.area, strict=True)
    )
    return rows, columns


def widened(area: Area, grid: int) -> Area:
    """The area, with its top left corner moved out to a grid."""
    rows, columns = (slice(span.start - span.start % grid, span.stop) for span in area)
    return rows, columns
