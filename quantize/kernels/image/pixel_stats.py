"""Measurements over pixels: local texture, thin lines, and the error of a remap."""

import cython
from cython.cimports.quantize.kernels.arrays import I32, U32, F32x2, F64x2, InU8, InU32, InU32x2, Pixel, Size, U32x2

# The summed contrast of a 4 x 4 block at which its smoothness is one half: 5 levels between neighbors.
HALF_SMOOTH_CONTRAST = cython.declare(cython.int, 640)
# A line is up to 7 pixels thick, which is too thin for a flat area, and 16 long. On both sides it differs from its
# surroundings by 12 levels in some channel, which the bands of a gradient and the grain of a photograph do not.
MAX_THICKNESS = cython.declare(Size, 7)
MIN_LENGTH = cython.declare(Size, 16)
MIN_LINE_CONTRAST = cython.declare(cython.int, 12)

# Pixels seen along a line's direction and across it, so that one search serves rows and columns.
View = cython.struct(pixels=cython.p_const_uint, length=Size, breadth=Size, along=Size, across=Size)
EntryError = cython.struct(pixels=cython.double, error=cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _contrast(one: Pixel, other: Pixel) -> cython.int:
    """The difference of two pixels, mostly in lightness, in quarter levels."""
    red: cython.int = cython.cast(cython.int, one & 255) - cython.cast(cython.int, other & 255)
    green: cython.int = cython.cast(cython.int, one >> 8 & 255) - cython.cast(cython.int, other >> 8 & 255)
    alpha: cython.int = cython.cast(cython.int, one >> 24) - cython.cast(cython.int, other >> 24)
    light: cython.int = red + 3 * green
    return max(light, -light) + 2 * max(alpha, -alpha)


def texture(pixels: InU32x2, start: Size, stop: Size, scratch: I32, smoothness: F32x2, flats: U32x2) -> None:
    """Measure rows start..stop of the 4 x 4 blocks.

    `smoothness` gets 1 for a block with no contrast, and falls towards 0. `flats` gets the block's color if it is
    all one visible color, or else 0. `scratch` holds two rows of pixels, each rounded up to whole blocks.
    """
    height: Size = pixels.shape[0]
    width: Size = pixels.shape[1]
    block: Size
    x: Size
    y: Size
    busy: cython.p_int = cython.address(scratch[0])
    differs: cython.p_int = busy + 4 * smoothness.shape[1]
    with cython.nogil:
        for block in range(start, stop):
            for x in range(8 * smoothness.shape[1]):
                busy[x] = 0
            top: cython.p_const_uint = cython.address(pixels[4 * block, 0])
            for y in range(4 * block, min(4 * block + 4, height)):
                row: cython.p_const_uint = cython.address(pixels[y, 0])
                below: cython.p_const_uint = row + (width if y + 1 < height else 0)
                for x in range(width - 1):
                    here: Pixel = _visible(row[x])
                    busy[x] += _contrast(here, _visible(row[x + 1])) + _contrast(here, _visible(below[x]))
                for x in range(width):
                    differs[x] |= row[x] ^ top[x]
            for x in range(smoothness.shape[1]):
                total: cython.int = busy[4 * x] + busy[4 * x + 1] + busy[4 * x + 2] + busy[4 * x + 3]
                smoothness[block, x] = cython.cast(cython.float, HALF_SMOOTH_CONTRAST) / (HALF_SMOOTH_CONTRAST + total)
            for x in range(smoothness.shape[1]):
                color: Pixel = top[4 * x]
                mixed: Pixel = differs[4 * x] | differs[4 * x + 1] | differs[4 * x + 2] | differs[4 * x + 3]
                for y in range(4 * x + 1, min(4 * x + 4, width)):
                    mixed |= top[y] ^ color
                flats[block, x] = 0 if mixed else _visible(color)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _visible(pixel: Pixel) -> Pixel:
    """A pixel with any hidden color cleared."""
    return pixel & -cython.cast(Pixel, pixel >> 24 != 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _stands_out(view: View, at: Size, offset: Size, color: Pixel) -> cython.bint:
    """Whether a color differs enough from the pixel at this place, or the place is outside the picture."""
    shift: cython.int
    if not 0 <= offset < view.breadth:
        return True
    other: Pixel = _visible(view.pixels[at * view.along + offset * view.across])
    for shift in range(0, 32, 8):
        step: cython.int = cython.cast(cython.int, color >> shift & 255) - cython.cast(cython.int, other >> shift & 255)
        if max(step, -step) >= MIN_LINE_CONTRAST:
            return True
    return False


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _starts_line(view: View, at: Size, offset: Size) -> cython.bint:
    """Whether a thin line of one color runs on from this pixel, bending by up to a pixel at each step."""
    step: Size
    color: Pixel = view.pixels[at * view.along + offset * view.across]
    if not color >> 24 or at + MIN_LENGTH > view.length:
        return False
    for step in range(at, at + MIN_LENGTH):
        row: cython.p_const_uint = view.pixels + step * view.along
        if row[offset * view.across] != color:
            offset += 1 if offset + 1 < view.breadth and row[(offset + 1) * view.across] == color else -1
            if offset < 0 or row[offset * view.across] != color:
                return False
        if step == at or step == at + MIN_LENGTH - 1:
            first: Size = offset
            last: Size = offset
            while first and last - first < MAX_THICKNESS and row[(first - 1) * view.across] == color:
                first -= 1
            while last + 1 < view.breadth and last - first < MAX_THICKNESS and row[(last + 1) * view.across] == color:
                last += 1
            if last - first == MAX_THICKNESS:
                return False
            if not _stands_out(view, step, first - 1, color) or not _stands_out(view, step, last + 1, color):
                return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _may_start_line(
    pixel: cython.p_const_uint, before: cython.bint, after: cython.bint, along: Size, across: Size
) -> cython.bint:
    """A quick test that few pixels pass: it begins a run of its color across, and has that color ahead of it."""
    ahead: cython.p_const_uint = pixel + along
    continues: cython.bint = (
        (ahead[0] == pixel[0]) | (ahead[-across * before] == pixel[0]) | (ahead[across * after] == pixel[0])
    )
    return continues & ((pixel[-across * before] != pixel[0]) | (not before))


def find_lines(pixels: InU32x2, start: Size, stop: Size, step: Size, found: U32) -> int:
    """Write the color of each thin line that crosses every `step`th row from start to stop, or column in those rows.

    Returns how many there are.
    """
    height: Size = pixels.shape[0]
    width: Size = pixels.shape[1]
    downwards: View = View(cython.address(pixels[0, 0]), height, width, width, 1)
    rightwards: View = View(cython.address(pixels[0, 0]), width, height, 1, width)
    count: Size = 0
    x: Size
    y: Size
    with cython.nogil:
        for y in range(start, stop):
            row: cython.p_const_uint = cython.address(pixels[y, 0])
            for x in range(width if y % step == 0 and y + 1 < height else 0):
                if _may_start_line(row + x, x > 0, x + 1 < width, width, 1) and _starts_line(downwards, y, x):
                    found[count] = row[x]
                    count += 1
            x = 0
            while x + 1 < width:
                if _may_start_line(row + x, y > 0, y + 1 < height, 1, width) and _starts_line(rightwards, x, y):
                    found[count] = row[x]
                    count += 1
                x += step
    return count


def add_errors(pixels: InU32, indices: InU8, palette: InU32, written: InU32, totals: F64x2) -> None:
    """Add each entry's pixel count and squared 8-bit error to `totals` (entries, 2). Colors are premultiplied.

    Unless `written` is empty, it has the pixels' new colors, and `palette` is not looked at.
    """
    errors = cython.declare(cython.float[256])
    looked_up = cython.declare(cython.uint[256])
    sums = cython.declare(EntryError[1024])  # four sets, so that a run of one index does not wait on itself
    start: Size
    at: Size
    shift: cython.int
    with cython.nogil:
        for at in range(1024):
            sums[at] = EntryError(0, 0)
        for start in range(0, pixels.shape[0], 256):
            size: Size = min(pixels.shape[0] - start, 256)
            for at in range(0 if written.shape[0] else size):
                looked_up[at] = palette[indices[start + at]]
            others: cython.p_const_uint = looked_up
            if written.shape[0]:
                others = cython.address(written[start])
            for at in range(size):
                one: Pixel = pixels[start + at]
                other: Pixel = others[at]
                alpha: cython.int = one >> 24
                other_alpha: cython.int = other >> 24
                step: cython.float = alpha - other_alpha
                error: cython.float = step * step
                for shift in range(0, 24, 8):
                    step = (
                        cython.cast(cython.int, one >> shift & 255) * alpha
                        - cython.cast(cython.int, other >> shift & 255) * other_alpha
                    )
                    step /= 255
                    error += step * step
                errors[at] = error
            for at in range(size):
                entry: cython.pointer[EntryError] = sums + (at & 3) * 256 + indices[start + at]
                entry.pixels += 1
                entry.error += errors[at]
        for at in range(totals.shape[0]):
            totals[at, 0] += (sums[at].pixels + sums[256 + at].pixels) + (sums[512 + at].pixels + sums[768 + at].pixels)
            totals[at, 1] += (sums[at].error + sums[256 + at].error) + (sums[512 + at].error + sums[768 + at].error)
