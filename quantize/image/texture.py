"""How smooth each part of a frame is, and where it has thin lines. Error shows most in those places."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Floats, Mask
from quantize.image.frames import OPAQUE, VISIBLE, Area, Packed
from quantize.kernels.image import pixel_stats

BLOCK = 4  # pixels on a side
MIN_WEIGHT = 0.05  # error shows a little in the busiest block too
SHARD_BLOCKS = 1 << 15
# A frame is a graphic if this share of its blocks has no contrast at all, and no more than so many others have some.
GRAPHIC_FLAT_SHARE, GRAPHIC_MAX_BUSY_BLOCKS = 1 / 3, 200_000
LINE_STEP = 8  # rows and columns between the places where lines are looked for; see kernels.pixel_stats
RINGING_LEVELS = 28  # how far scaling or JPEG overshoots a flat color along its edge
MAX_MARK_COLORS = 2  # in a nine-patch's frame: black, and red for its layout bounds


class Texture(NamedTuple):
    """A frame in blocks of 4 x 4 pixels. Both arrays are (rows, columns) of blocks."""

    weights: Float32s  # how much error shows, from 0.05 to 1.05
    flat_colors: Packed  # the block's color if it has only one, or else 0
    graphic: bool  # the frame is like an icon or a screenshot, and not like a photograph

    @staticmethod
    def of(pixels: Packed) -> Texture:
        rows, columns = -(-pixels.shape[0] // BLOCK), -(-pixels.shape[1] // BLOCK)
        smoothness, flat_colors = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.uint32)

        def measure(span: slice) -> None:
            scratch = np.empty(2 * BLOCK * columns, np.int32)
            pixel_stats.texture(pixels, span.start, span.stop, scratch, smoothness, flat_colors)

        parallel.run(measure, parallel.spans(rows, SHARD_BLOCKS, columns))
        flat = np.count_nonzero(smoothness == 1)
        graphic = flat > GRAPHIC_FLAT_SHARE * smoothness.size and smoothness.size - flat < GRAPHIC_MAX_BUSY_BLOCKS
        smoothness += np.float32(MIN_WEIGHT)
        return Texture(smoothness, flat_colors, bool(graphic))

    def part(self, area: Area) -> Texture:
        """That of an area whose top left corner is a block's."""
        blocks = tuple(slice(span.start // BLOCK, -(-span.stop // BLOCK)) for span in area)
        return Texture(np.ascontiguousarray(self.weights[blocks]), self.flat_colors[blocks], self.graphic)


def any_by_block(marked: Mask) -> Mask:
    """Which blocks have a marked pixel, of a (height, width) mask."""
    padded = np.zeros([-(-side // BLOCK) * BLOCK for side in marked.shape], bool)
    padded[: len(marked), : marked.shape[1]] = marked
    return np.asarray(padded.view(np.uint32).reshape(len(padded) // BLOCK, BLOCK, -1).any(axis=1))


def by_pixel(blocks: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Each block's value at each of its pixels, in a frame of this height and width."""
    return blocks.repeat(BLOCK, axis=1)[:, : shape[1]].repeat(BLOCK, axis=0)[: shape[0]]


def line_colors(pixels: Packed, rows: slice) -> tuple[Packed, Floats]:
    """The color of each stretch of thin line that begins in these rows of (height, width) pixels, and its length."""
    found = np.empty(2 * (rows.stop - rows.start + LINE_STEP) * (pixels.shape[1] + LINE_STEP) // LINE_STEP, np.uint32)
    found = found[: pixel_stats.find_lines(pixels, rows.start, rows.stop, LINE_STEP, found)]
    marks = found[:0] if rows.start else _frame_marks(pixels)
    # A mark may be one pixel long, and yet matters more than any line.
    return np.concatenate([found, marks]), np.repeat([float(LINE_STEP), pixels.size], [len(found), len(marks)])


def _frame_marks(pixels: Packed) -> Packed:
    """The colors of the marks in a nine-patch's frame: its outermost pixels, which are clear but for those marks."""
    frame = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    marks = np.unique(frame[frame >= VISIBLE], return_counts=True)[0] if pixels[0, 0] < VISIBLE else frame[:0]
    return marks if len(marks) <= MAX_MARK_COLORS and (marks >= OPAQUE).all() else frame[:0]
