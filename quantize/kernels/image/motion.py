"""How frames differ from one another, in blocks of 4 x 4 pixels.

A `texture` here is a quantize.image.texture.Texture, of which the kernels read `weights` and `block_colors`.
"""

from typing import Any

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import F32x2, InF32, InF32x2, InU8x2, InU32x2, Pixel, Size, U8x2, U32x2
from cython.cimports.quantize.kernels.image.entries import select_int
from cython.cimports.quantize.kernels.image.pixel_blocks import (
    ALPHA,
    BLOCK,
    BLOCK_LEVELS,
    BLOCK_PIXELS,
    BLOCK_SHIFT,
    BLUE,
    CHUNK,
    GREEN,
    RED,
    is_opaque,
    level_difference,
    made_opaque,
)

MAX_FRAMES = cython.declare(Size, 16)  # that a `Clip` has room for
# At this weighted mean squared difference, in 8-bit levels, a block is as likely to be kept as to be painted again.
EVEN_ODDS_DIFFERENCE = cython.declare(cython.float, 8)
MAX_EXCESS = cython.declare(cython.float, 3)  # times that difference, where the chance is a tenth and following ends
SHARE_BITS = cython.declare(cython.const[cython.int], 7)  # a frame's share of a mean, times a level, fits in 16 bits

# A frame and those that come after it.
Clip = cython.struct(
    frames=cython.p_const_uint[16],
    spans=cython.p_const_float,  # how long each one is shown
    n_frames=Size,
    height=Size,
    width=Size,
)

# A block's channels can be read as pixels or, for loops that treat them all alike, as a row of levels.
Block = cython.union(pixels=cython.uint[BLOCK_PIXELS], levels=cython.uchar[BLOCK_LEVELS])

# A block of a clip's first frame, and what the later frames have shown of its future.
Track = cython.struct(
    top=Size,
    left=Size,
    blocks=Block[16],  # by frame
    n_frames=Size,  # that it may be kept for
    expected_spans=cython.float[16],  # each one's span, times the chance that the block is still kept
    lifetime=cython.float,  # their sum
    has_drifted=cython.bint,  # it differs in some of those frames
)


def look_ahead(frames: list[Any], spans: InF32, wanted: InU8x2, texture: Any, lifetimes: F32x2, means: U32x2) -> None:
    """Find how long each `wanted` block of the first frame will stay about as it is, and its mean color over that time.

    The (height, width) `frames` are each shown for one of the `spans`. A block is compared with each later frame in
    turn. The more it has differed, the lower is the chance that it is still on the screen, and the less that frame's
    span counts. `lifetimes` gets the total for each block. `means` must hold the first frame, and gets the mean
    colors, except in flat blocks and in pixels that are not opaque.
    """
    weights: InF32x2 = texture.weights
    block_colors: InU32x2 = texture.block_colors
    clip: Clip = _clip_of(frames, spans)
    mean_pixels: cython.p_uint = cython.address(means[0, 0])
    track = cython.declare(Track)
    row: Size
    column: Size
    with cython.nogil:
        for row in range(wanted.shape[0]):
            for column in range(wanted.shape[1]):
                if not wanted[row, column]:
                    lifetimes[row, column] = spans[0]
                    continue
                track.top = BLOCK * row
                track.left = BLOCK * column
                _follow(cython.address(clip), cython.address(track), weights[row, column])
                lifetimes[row, column] = track.lifetime
                if track.has_drifted and not block_colors[row, column]:
                    _write_mean(cython.address(clip), cython.address(track), mean_pixels)


@cython.cfunc
def _clip_of(frames: list[Any], spans: InF32) -> Clip:
    """Return a clip that points into these arrays."""
    frame: InU32x2 = frames[0]
    clip = cython.declare(Clip)
    clip.spans = cython.address(spans[0])
    clip.n_frames = min(len(frames), MAX_FRAMES)
    clip.height = frame.shape[0]
    clip.width = frame.shape[1]
    number: Size
    for number in range(clip.n_frames):
        frame = frames[number]
        clip.frames[number] = cython.address(frame[0, 0])
    return clip


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _follow(clip: cython.pointer[Clip], track: cython.pointer[Track], weight: cython.float) -> cython.void:
    """Fill in a track that has only its place, by following its block until that is unlikely to be kept."""
    differences = cython.declare(cython.int[16])  # squared, by frame
    per_difference: cython.float = weight / (BLOCK_PIXELS * EVEN_ODDS_DIFFERENCE)
    limit: cython.int = cython.cast(cython.int, MAX_EXCESS / per_difference)
    number: Size
    at: Size
    for number in range(clip.n_frames):
        _load(clip, number, track, cython.address(track.blocks[number]))

    n_frames: Size = 1
    while n_frames < clip.n_frames:
        squared_difference: cython.int = 0
        for at in range(BLOCK_LEVELS):
            difference: cython.short = track.blocks[n_frames].levels[at] - track.blocks[0].levels[at]
            squared_difference += difference * difference
        if squared_difference > limit:
            break
        differences[n_frames] = squared_difference
        n_frames += 1

    one: cython.float = 1  # the bare literal would be a double
    worst: cython.int = 0
    lifetime: cython.float = clip.spans[0]
    for number in range(1, n_frames):
        worst = max(worst, differences[number])
        excess: cython.float = worst * per_difference
        track.expected_spans[number] = clip.spans[number] / (one + excess * excess)
        lifetime += track.expected_spans[number]
    track.lifetime = lifetime
    track.n_frames = n_frames
    track.has_drifted = worst > 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _load(
    clip: cython.pointer[Clip], number: Size, track: cython.pointer[Track], out: cython.pointer[Block]
) -> cython.void:
    """Copy the block at a track's place in one frame. Past the frame's edge, its last row or column repeats."""
    y: Size
    x: Size
    corner: cython.p_const_uint = clip.frames[number] + track.top * clip.width + track.left
    rows_left: Size = clip.height - track.top
    columns_left: Size = clip.width - track.left
    for y in range(BLOCK):
        row: cython.p_const_uint = corner + min(y, rows_left - 1) * clip.width
        if columns_left >= BLOCK:
            memcpy(out.pixels + BLOCK * y, row, BLOCK * cython.sizeof(Pixel))
        else:
            for x in range(BLOCK):
                out.pixels[BLOCK * y + x] = row[min(x, columns_left - 1)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_mean(clip: cython.pointer[Clip], track: cython.pointer[Track], out: cython.p_uint) -> cython.void:
    """Write the mean color of each opaque pixel of a track's block to its place in the frame `out`."""
    shifts = cython.declare(cython.short[BLOCK_LEVELS])  # from the block's levels to the mean, with SHARE_BITS more
    at: Size
    number: Size
    for at in range(BLOCK_LEVELS):
        shifts[at] = 1 << (SHARE_BITS - 1)  # for rounding
    per_span: cython.float = (1 << SHARE_BITS) / track.lifetime
    for number in range(1, track.n_frames):
        share: cython.short = cython.cast(cython.short, track.expected_spans[number] * per_span)
        for at in range(BLOCK_LEVELS):
            shifts[at] += share * (track.blocks[number].levels[at] - track.blocks[0].levels[at])

    mean = cython.declare(Block)
    for at in range(BLOCK_LEVELS):
        mean.levels[at] = track.blocks[0].levels[at] + (shifts[at] >> SHARE_BITS)
    for at in range(BLOCK_PIXELS):
        pixel: Pixel = track.blocks[0].pixels[at]
        mean.pixels[at] = select_int(is_opaque(pixel), made_opaque(mean.pixels[at]), pixel)

    corner: cython.p_uint = out + track.top * clip.width + track.left
    n_columns: Size = min(clip.width - track.left, BLOCK)
    y: Size
    for y in range(min(clip.height - track.top, BLOCK)):
        if n_columns == BLOCK:  # the usual case, which compiles to one move
            memcpy(corner + y * clip.width, mean.pixels + BLOCK * y, BLOCK * cython.sizeof(Pixel))
        else:
            memcpy(corner + y * clip.width, mean.pixels + BLOCK * y, n_columns * cython.sizeof(Pixel))


def unmark_faint_changes(pixels: InU32x2, shown: InU32x2, texture: Any, tolerance: cython.float, marked: U8x2) -> None:
    """Unmark the (height, width) pixels that differ too little from those `shown` to be worth painting.

    Their squared difference in 8-bit levels, times their block's weight, is within `tolerance`. Any difference counts
    in a flat block, and in alpha. A chunk's pixels first get their blocks' limits, so that the comparison vectorizes.
    """
    weights: InF32x2 = texture.weights
    block_colors: InU32x2 = texture.block_colors
    limits = cython.declare(cython.float[CHUNK])  # in tenths
    width: Size = pixels.shape[1]
    y: Size
    x: Size
    chunk: Size
    block: Size
    with cython.nogil:
        for y in range(pixels.shape[0]):
            row: Size = y >> BLOCK_SHIFT
            for chunk in range((width + CHUNK - 1) // CHUNK):
                start: Size = chunk * CHUNK
                size: Size = min(width - start, CHUNK)
                for block in range((size + BLOCK - 1) >> BLOCK_SHIFT):
                    column: Size = (start >> BLOCK_SHIFT) + block
                    limit: cython.float = 0 if block_colors[row, column] else 10 * tolerance / weights[row, column]
                    for x in range(BLOCK):
                        limits[BLOCK * block + x] = limit

                new: cython.p_const_uint = cython.address(pixels[y, start])
                old: cython.p_const_uint = cython.address(shown[y, start])
                marks: cython.p_uchar = cython.address(marked[y, start])
                for x in range(size):
                    alpha_differs: cython.bint = (new[x] ^ old[x]) >> ALPHA != 0
                    marks[x] &= (_error_in_tenths(new[x], old[x]) > limits[x]) | alpha_differs


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _error_in_tenths(one: Pixel, other: Pixel) -> cython.float:
    """Return ten times the squared difference of two colors, in which red, green and blue weigh 3, 6 and 1 tenths."""
    red: cython.int = level_difference(one, other, RED)
    green: cython.int = level_difference(one, other, GREEN)
    blue: cython.int = level_difference(one, other, BLUE)
    return 3 * red * red + 6 * green * green + blue * blue
