"""The smoothness of a frame's blocks, and the search for its thin lines."""

import cython
from cython.cimports.quantize.kernels.arrays import I32, U32, F32x2, InU32x2, Pixel, Size, U32x2
from cython.cimports.quantize.kernels.image.pixel_blocks import (
    ALPHA,
    BLOCK,
    GREEN,
    RED,
    Frame,
    is_visible,
    level_difference,
)

# The summed contrast of a block at which its smoothness is one half: 5 levels between neighbors.
HALF_SMOOTH_CONTRAST = cython.declare(cython.int, 640)

MAX_THICKNESS = cython.declare(cython.const[Size], 7)  # of a line, in pixels, which is too thin for a flat area
MIN_LENGTH = cython.declare(cython.const[Size], 16)
# On both sides, a line differs from its surroundings by this many levels in some channel. The bands of a gradient and
# the grain of a photograph do not.
MIN_LINE_CONTRAST = cython.declare(cython.int, 12)

# What has been seen of each column of pixels, in one row of blocks.
Columns = cython.struct(
    contrasts=cython.p_int,  # summed
    differences=cython.p_int,  # the bits in which any pixel differs from the top one
)

# A frame as seen in a line's direction, so that one search serves for lines that run downwards and rightwards.
# A pixel's place in it is `along` that direction and `across` it.
View = cython.struct(
    pixels=cython.p_const_uint,
    length=Size,
    breadth=Size,
    along_stride=Size,
    across_stride=Size,
)


def measure_blocks(pixels: InU32x2, block_rows: slice, scratch: I32, smoothness: F32x2, block_colors: U32x2) -> None:
    """Measure some rows of the 4 x 4 blocks of (height, width) pixels.

    Each pixel's contrast with its right and lower neighbors is summed, first by column and then by block. `smoothness`
    gets 1 for a block with no contrast, and falls towards 0. `block_colors` gets the block's color if it is all one
    visible color, or else 0. `scratch` is as long as two rows of pixels, each rounded up to whole blocks.
    """
    frame: Frame = Frame(pixels=cython.address(pixels[0, 0]), height=pixels.shape[0], width=pixels.shape[1])
    n_blocks: Size = smoothness.shape[1]  # in a row
    padded_width: Size = BLOCK * n_blocks
    columns: Columns = Columns(contrasts=cython.address(scratch[0]), differences=cython.address(scratch[padded_width]))
    start: Size = block_rows.start
    stop: Size = block_rows.stop
    block_row: Size
    block: Size
    x: Size
    with cython.nogil:
        for block_row in range(start, stop):
            for x in range(2 * padded_width):
                scratch[x] = 0
            top: Size = BLOCK * block_row
            _measure_columns(frame, top, columns)
            for block in range(n_blocks):
                smoothness[block_row, block] = _smoothness(columns, BLOCK * block)
            for block in range(n_blocks):
                block_colors[block_row, block] = _flat_color(frame, columns, top, BLOCK * block)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _measure_columns(frame: Frame, top: Size, columns: Columns) -> cython.void:
    """Add the row of blocks that begins at row `top` of the pixels to `columns`."""
    x: Size
    y: Size
    top_row: cython.p_const_uint = frame.pixels + top * frame.width
    for y in range(top, min(top + BLOCK, frame.height)):
        row: cython.p_const_uint = frame.pixels + y * frame.width
        next_row: cython.p_const_uint = row + (frame.width if y + 1 < frame.height else 0)
        for x in range(frame.width - 1):
            here: Pixel = _without_hidden_color(row[x])
            right: Pixel = _without_hidden_color(row[x + 1])
            below: Pixel = _without_hidden_color(next_row[x])
            columns.contrasts[x] += _contrast(here, right) + _contrast(here, below)
        for x in range(frame.width):
            columns.differences[x] |= row[x] ^ top_row[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _smoothness(columns: Columns, left: Size) -> cython.float:
    """Return the smoothness of the block whose first column is `left`."""
    contrasts: cython.p_int = columns.contrasts + left
    total: cython.int = contrasts[0] + contrasts[1] + contrasts[2] + contrasts[3]
    return cython.cast(cython.float, HALF_SMOOTH_CONTRAST) / (HALF_SMOOTH_CONTRAST + total)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _flat_color(frame: Frame, columns: Columns, top: Size, left: Size) -> Pixel:
    """Return the one visible color of the block with this corner, or 0."""
    x: Size
    top_row: cython.p_const_uint = frame.pixels + top * frame.width
    color: Pixel = top_row[left]
    by_column: cython.p_int = columns.differences + left
    differences: Pixel = by_column[0] | by_column[1] | by_column[2] | by_column[3]
    for x in range(left + 1, min(left + BLOCK, frame.width)):
        differences |= top_row[x] ^ color
    return 0 if differences else _without_hidden_color(color)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _contrast(one: Pixel, other: Pixel) -> cython.int:
    """Return the difference of two pixels, mostly in lightness, in quarter levels."""
    lightness: cython.int = level_difference(one, other, RED) + 3 * level_difference(one, other, GREEN)
    alpha: cython.int = level_difference(one, other, ALPHA)
    return max(lightness, -lightness) + 2 * max(alpha, -alpha)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _without_hidden_color(pixel: Pixel) -> Pixel:
    """Return the pixel, or 0 if it is fully transparent. A mask in place of a branch lets loops vectorize."""
    return pixel & -cython.cast(Pixel, is_visible(pixel))


def find_lines(pixels: InU32x2, rows: slice, spacing: Size, found: U32) -> int:
    """Write the colors of the thin lines in some rows of (height, width) pixels to `found`. Return how many there are.

    Lines that run downwards are looked for from every `spacing`th row, and those that run rightwards from every
    `spacing`th column. So a line is found about once for each `spacing` pixels of its length.
    """
    height: Size = pixels.shape[0]
    width: Size = pixels.shape[1]
    corner: cython.p_const_uint = cython.address(pixels[0, 0])
    downwards: View = View(pixels=corner, length=height, breadth=width, along_stride=width, across_stride=1)
    rightwards: View = View(pixels=corner, length=width, breadth=height, along_stride=1, across_stride=width)
    start: Size = rows.start
    stop: Size = rows.stop
    n_found: Size = 0
    x: Size
    y: Size
    with cython.nogil:
        for y in range(start, stop):
            if y % spacing == 0 and y + 1 < height:
                for x in range(width):
                    if _may_start_line(downwards, y, x) and _starts_line(downwards, y, x):
                        found[n_found] = pixels[y, x]
                        n_found += 1
            x = 0
            while x + 1 < width:
                if _may_start_line(rightwards, x, y) and _starts_line(rightwards, x, y):
                    found[n_found] = pixels[y, x]
                    n_found += 1
                x += spacing
    return n_found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pixel_at(view: View, along: Size, across: Size) -> Pixel:
    return view.pixels[along * view.along_stride + across * view.across_stride]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _may_start_line(view: View, along: Size, across: Size) -> cython.bint:
    """Return whether a pixel begins a run of its color across, and has that color ahead of it. Few pixels do."""
    pixel: cython.p_const_uint = view.pixels + along * view.along_stride + across * view.across_stride
    ahead: cython.p_const_uint = pixel + view.along_stride
    # These lead to the neighbors on each side or, at the frame's edge, to the pixel itself. Conditionals are slower.
    before: Size = -view.across_stride * min(across, 1)
    after: Size = view.across_stride * min(view.breadth - 1 - across, 1)
    color: Pixel = pixel[0]
    continues: cython.bint = (ahead[0] == color) | (ahead[before] == color) | (ahead[after] == color)
    begins_run: cython.bint = (pixel[before] != color) | (before == 0)
    return continues & begins_run


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _starts_line(view: View, start: Size, across: Size) -> cython.bint:
    """Return whether a line of one color runs on from this pixel, and is thin at both ends of its least length.

    It may bend by one pixel at each step.
    """
    along: Size
    color: Pixel = _pixel_at(view, start, across)
    last: Size = start + MIN_LENGTH - 1
    if not is_visible(color) or last >= view.length:
        return False
    for along in range(start, start + MIN_LENGTH):
        if _pixel_at(view, along, across) != color:
            if across + 1 < view.breadth and _pixel_at(view, along, across + 1) == color:
                across += 1
            elif across > 0 and _pixel_at(view, along, across - 1) == color:
                across -= 1
            else:
                return False
        if (along == start or along == last) and not _is_thin_line(view, along, across):
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_thin_line(view: View, along: Size, across: Size) -> cython.bint:
    """Return whether this pixel's run of one color, across the view, is short and stands out on both sides."""
    color: Pixel = _pixel_at(view, along, across)
    first: Size = across
    last: Size = across
    while first > 0 and last - first < MAX_THICKNESS and _pixel_at(view, along, first - 1) == color:
        first -= 1
    while last + 1 < view.breadth and last - first < MAX_THICKNESS and _pixel_at(view, along, last + 1) == color:
        last += 1
    if last - first == MAX_THICKNESS:  # the run is at least one pixel too thick
        return False
    return _stands_out(view, along, first - 1, color) and _stands_out(view, along, last + 1, color)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _stands_out(view: View, along: Size, across: Size, color: Pixel) -> cython.bint:
    """Return whether a color differs enough from the pixel at this place, or the place is outside the frame."""
    channel: cython.int
    if not 0 <= across < view.breadth:
        return True
    other: Pixel = _without_hidden_color(_pixel_at(view, along, across))
    for channel in range(RED, ALPHA + 1, 8):
        difference: cython.int = level_difference(color, other, channel)
        if max(difference, -difference) >= MIN_LINE_CONTRAST:
            return True
    return False
