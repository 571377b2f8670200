"""Colors as mixes of palette entries."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memset
from cython.cimports.quantize.kernels.arrays import F32, U32, F32x2, InF32, InF32x2, InU8, InU32x2, Pixel, Size, U8x2
from cython.cimports.quantize.kernels.image.entries import CACHE_BITS, Color, Palette, hashed, solid_entry
from cython.cimports.quantize.kernels.image.palette import (
    about_nearest,
    convert_pixels,
    load_palette,
    nearest_to,
    sort_for_search,
)

# `project` stops after this many steps, or once no step could gain this much squared distance (of 100² a side).
MAX_PROJECTION_STEPS = cython.declare(cython.int, 200)
PROJECTION_TOLERANCE = cython.declare(cython.float, 0.5)
WARM_UP_STEPS = cython.declare(Size, 1)  # of `tally_mixes`, before its error has settled


def ordered(
    pixels: InU32x2, top: Size, lookup: Any, strength: cython.float, thresholds: InU8, seen: U32, mixes: U8x2, out: U8x2
) -> None:
    """Pattern dithering (Knoll): a color becomes the mix of entries that repeated error feedback picks, sorted by
    lightness, and the 8 x 8 `thresholds`, from 0 to 63, pick from the mix.

    The pixels begin at row `top`. `seen` (zeroed) and `mixes` are a cache of 2**16 colors.
    """
    palette = cython.declare(Palette)
    color = cython.declare(cython.float[4])
    target = cython.declare(cython.float[4])
    size: Size = mixes.shape[1]
    x: Size
    y: Size
    step: Size
    axis: Size
    load_palette(cython.address(palette), lookup)
    with cython.nogil:
        mixes[0, :] = max(solid_entry(cython.address(palette), 0), 0)
        for y in range(pixels.shape[0]):
            for x in range(pixels.shape[1]):
                pixel: Pixel = pixels[y, x]
                mix: cython.p_uchar = cython.address(mixes[hashed(pixel, CACHE_BITS), 0])
                if seen[hashed(pixel, CACHE_BITS)] != pixel:
                    seen[hashed(pixel, CACHE_BITS)] = pixel
                    solid: cython.int = solid_entry(cython.address(palette), pixel)
                    convert_pixels(cython.address(pixel), 1, cython.address(palette.space), color)
                    for axis in range(4):
                        target[axis] = color[axis]
                    for step in range(size):
                        entry: cython.int = (
                            solid
                            if solid >= 0
                            else about_nearest(
                                cython.address(palette), pixel, Color(target[0], target[1], target[2], target[3])
                            )
                        )
                        for axis in range(4):
                            target[axis] = color[axis] + strength * (target[axis] - palette.colors[4 * entry + axis])
                        place: Size = step
                        while place and palette.colors[4 * mix[place - 1]] > palette.colors[4 * entry]:
                            mix[place] = mix[place - 1]
                            place -= 1
                        mix[place] = entry
                out[y, x] = mix[thresholds[(top + y & 7) * 8 + (x & 7)] * size >> 6]


def project(points: F32x2, corners: InF32x2, shares: F32) -> None:
    """Move each point to the nearest one in the corners' convex hull, by shifting weight between the two corners
    that pull hardest against each other (Mitchell, Demyanov and Malozemov). `shares` is scratch, one a corner."""
    mix = cython.declare(cython.float[3])
    row: Size
    corner: Size
    axis: Size
    with cython.nogil:
        for row in range(points.shape[0]):
            shares[:] = 0
            shares[0] = 1
            for axis in range(3):
                mix[axis] = corners[0, axis]
            for _ in range(MAX_PROJECTION_STEPS):
                most: cython.float = -INFINITY
                least: cython.float = INFINITY
                gainer: Size = 0
                loser: Size = 0
                for corner in range(corners.shape[0]):
                    pull: cython.float = 0
                    for axis in range(3):
                        pull += (points[row, axis] - mix[axis]) * corners[corner, axis]
                    if pull > most:
                        most, gainer = pull, corner
                    if pull < least and shares[corner] > 0:
                        least, loser = pull, corner
                if most - least < PROJECTION_TOLERANCE:
                    break
                span: cython.float = 0
                for axis in range(3):
                    span += (corners[gainer, axis] - corners[loser, axis]) * (
                        corners[gainer, axis] - corners[loser, axis]
                    )
                moved: cython.float = min((most - least) / span, shares[loser])
                shares[gainer] += moved
                shares[loser] -= moved
                for axis in range(3):
                    mix[axis] += moved * (corners[gainer, axis] - corners[loser, axis])
            for axis in range(3):
                points[row, axis] = mix[axis]


def tally_mixes(
    points: InF32x2, weights: InF32, entries: InF32x2, strengths: InF32, n_steps: Size, overlaps: F32x2, sums: F32x2
) -> None:
    """Dither an area of each of (n, 4) opaque points, passing on `strengths` of each error, and tally the mixes.

    With a point's share of each of the (k, 4) `entries`, it adds weight * share * share to `overlaps` (k, k), and
    weight * share * the point to `sums` (k, 4), whose last column gets weight * share. `n_steps` is at most 16.
    """
    palette = cython.declare(Palette)
    errors = cython.declare(Color[16])  # of 16 points in turn, so that no search waits for the last
    picks = cython.declare(cython.uchar[256])
    counts = cython.declare(cython.uchar[256])
    used = cython.declare(cython.uchar[17])
    colors: cython.pointer[Color] = cython.cast(cython.pointer[Color], cython.address(entries[0, 0]))
    start: Size
    step: Size
    at: Size
    other: Size
    with cython.nogil:
        sort_for_search(cython.address(palette.searches[1]), cython.address(entries[0, 0]), 0, entries.shape[0])
        memset(counts, 0, 256)
        for start in range(0, points.shape[0], 16):
            size: Size = min(points.shape[0] - start, 16)
            memset(errors, 0, cython.sizeof(errors))
            for step in range(-WARM_UP_STEPS, n_steps):
                for at in range(size):
                    target: Color = cython.cast(cython.pointer[Color], cython.address(points[start + at, 0]))[0]
                    target.light += strengths[0] * errors[at].light
                    target.a += strengths[1] * errors[at].a
                    target.b += strengths[2] * errors[at].b
                    entry: cython.int = nearest_to(cython.address(palette), True, target)
                    color: Color = colors[entry]
                    errors[at] = Color(target.light - color.light, target.a - color.a, target.b - color.b, 0)
                    picks[16 * at + max(step, 0)] = entry
            for at in range(size):
                n_used: Size = 0
                for step in range(n_steps):
                    used[n_used] = entry = picks[16 * at + step]
                    n_used += counts[entry] == 0
                    counts[entry] += 1
                for step in range(n_used):
                    weight: cython.float = weights[start + at] * counts[used[step]] / n_steps
                    for other in range(n_used):
                        overlaps[used[step], used[other]] += weight * counts[used[other]] / n_steps
                    for other in range(3):
                        sums[used[step], other] += weight * points[start + at, other]
                    sums[used[step], 3] += weight
                for step in range(n_used):
                    counts[used[step]] = 0


def relax(overlaps: InF32x2, diagonal: InF32, pulls: F32, n_sweeps: Size, moves: F32) -> None:
    """Solve for (k,) `moves` by Gauss and Seidel, where the symmetric `overlaps` have another `diagonal`.

    An infinite diagonal holds its move at 0. `moves` is zeroed, and `pulls`, the right side, becomes the residual.
    """
    entry: Size
    other: Size
    with cython.nogil:
        for _ in range(n_sweeps):
            for entry in range(moves.shape[0]):
                step: cython.float = pulls[entry] / diagonal[entry]
                for other in range(moves.shape[0]):
                    pulls[other] -= step * overlaps[entry, other]
                pulls[entry] = 0
                moves[entry] += step
