"""How smooth each part of a frame is, and where it has thin lines. Error shows most in those places."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Floats, Mask
from quantize.image.frames import NO_COLORS, OPAQUE, VISIBLE, Area, Packed, distinct
from quantize.kernels.image import texture as kernel

BLOCK = 4  # pixels on a side
MIN_WEIGHT = 0.05  # error shows a little in the busiest block too
SHARD_BLOCKS = 1 << 15  # that one thread measures at a time

# A frame is a graphic if both of these hold.
GRAPHIC_FLAT_SHARE = 1 / 3  # more than this share of its blocks has no contrast at all
GRAPHIC_MAX_BUSY_BLOCKS = 200_000  # fewer blocks than this have any

LINE_SPACING = 8  # rows and columns between the places where lines are looked for
RINGING_LEVELS = 28  # how far scaling or JPEG overshoots a flat color along its edge
MAX_MARK_COLORS = 2  # in a nine-patch's border: black, and red for its layout bounds


class Texture(NamedTuple):
    """A frame, measured in blocks of 4 x 4 pixels. The arrays are (rows, columns) of blocks."""

    weights: Float32s  # how much error shows, from 0.05 in a busy block to 1.05 in a smooth one
    block_colors: Packed  # the block's color if it has only one, or else 0
    graphic: bool  # the frame is like an icon or a screenshot, and not like a photograph
    emphasis: Float32s | None = None  # from 1 up: how many times the usual weight a search has given each block

    @staticmethod
    def of(pixels: Packed) -> Texture:
        """Return the texture of (height, width) pixels."""
        n_rows, n_columns = map(_n_blocks, pixels.shape)
        smoothness = np.empty((n_rows, n_columns), np.float32)
        block_colors = np.empty((n_rows, n_columns), np.uint32)

        def measure(block_rows: slice) -> None:
            scratch = np.empty(2 * BLOCK * n_columns, np.int32)
            kernel.measure_blocks(pixels, block_rows, scratch=scratch, smoothness=smoothness, block_colors=block_colors)

        parallel.run(measure, parallel.spans(n_rows, SHARD_BLOCKS, n_columns))
        n_flat = np.count_nonzero(smoothness == 1)
        n_busy = smoothness.size - n_flat
        is_graphic = n_flat > GRAPHIC_FLAT_SHARE * smoothness.size and n_busy < GRAPHIC_MAX_BUSY_BLOCKS
        weights = np.add(smoothness, np.float32(MIN_WEIGHT), out=smoothness)
        return Texture(weights, block_colors, graphic=bool(is_graphic))

    def with_emphasis(self, emphasis: Float32s) -> Texture:
        """Return the texture with an emphasis, by which its weights are multiplied too."""
        return self._replace(weights=self.weights * emphasis, emphasis=emphasis)

    def part(self, area: Area) -> Texture:
        """Return the texture of an area of the pixels. Its top left corner must be a block's."""
        blocks = tuple(slice(span.start // BLOCK, _n_blocks(span.stop)) for span in area)
        return Texture(np.ascontiguousarray(self.weights[blocks]), self.block_colors[blocks], graphic=self.graphic)


def _n_blocks(n_pixels: int) -> int:
    """Return how many blocks cover a side of this length."""
    return (n_pixels + BLOCK - 1) // BLOCK


def any_by_block(marked: Mask) -> Mask:
    """Return which blocks of a (height, width) mask have a marked pixel."""
    height, width = marked.shape
    padded = np.zeros((BLOCK * _n_blocks(height), BLOCK * _n_blocks(width)), bool)
    padded[:height, :width] = marked
    words = padded.view(np.uint32)  # each holds one row of a block
    return np.asarray(words.reshape(_n_blocks(height), BLOCK, -1).any(axis=1))


def max_by_block(values: Float32s) -> Float32s:
    """Return the largest of (height, width) values in each block."""
    for _ in range(2):  # down, and then across
        largest = values[::BLOCK].copy()
        for offset in range(1, BLOCK):
            lines = values[offset::BLOCK]
            np.maximum(largest[: len(lines)], lines, out=largest[: len(lines)])
        values = largest.T
    return values


def by_pixel(blocks: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return each block's value at each of its pixels, in a frame whose `shape` is (height, width)."""
    height, width = shape
    wide = blocks.repeat(BLOCK, axis=1)[:, :width]
    return wide.repeat(BLOCK, axis=0)[:height]


def find_lines(pixels: Packed, rows: slice) -> tuple[Packed, Floats]:
    """Return the color and the length of each stretch of thin line that begins in some rows of (height, width) pixels.

    The marks of a nine-patch count as lines of the first row.
    """
    n_rows = rows.stop - rows.start
    width = pixels.shape[1]
    most_per_direction = (n_rows + LINE_SPACING) * (width + LINE_SPACING) // LINE_SPACING
    found = np.empty(2 * most_per_direction, np.uint32)
    n_found = kernel.find_lines(pixels, rows, LINE_SPACING, found)

    marks = _nine_patch_marks(pixels) if rows.start == 0 else NO_COLORS
    mark_length = pixels.size  # a mark may be one pixel long, and yet matters more than any line
    colors = np.concatenate([found[:n_found], marks])
    lengths = np.repeat([float(LINE_SPACING), mark_length], [n_found, len(marks)])
    return colors, lengths


def _nine_patch_marks(pixels: Packed) -> Packed:
    """Return the colors of the marks, if this is an Android nine-patch, whose border is clear but for them."""
    if pixels[0, 0] >= VISIBLE:
        return NO_COLORS
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    marks = distinct(border[border >= VISIBLE])
    if len(marks) > MAX_MARK_COLORS or (marks < OPAQUE).any():
        return NO_COLORS
    return marks
