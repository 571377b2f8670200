"""Colors as mixes of palette entries."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.quantize.kernels.arrays import F32, U32, F32x2, InF32, InF32x2, InU8, InU32x2, Pixel, Size, U8x2
from cython.cimports.quantize.kernels.entries import CACHE_BITS, Color, Palette, hashed, solid_entry
from cython.cimports.quantize.kernels.palette import about_nearest, convert_pixels, load_palette

# `project` stops after this many steps, or once no step could gain this much squared distance (of 100² a side).
MAX_PROJECTION_STEPS = cython.declare(cython.int, 200)
PROJECTION_TOLERANCE = cython.declare(cython.float, 0.5)
WARM_UP_STEPS = cython.declare(Size, 2)  # of `dither_shares`, before its error has settled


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


def dither_shares(points: InF32x2, axes: InF32x2, strengths: InF32, n_steps: Size, shares: F32x2) -> None:
    """Write the share of each entry in an area of each of (n, 3) colors, once it has been dithered.

    `axes` are the entries, (3, k), and `shares` is (k, n) and zeroed. Each step passes on `strengths` of its error.
    """
    errors = cython.declare(cython.float[192])  # 64 points at once, so that the loops vectorize
    targets = cython.declare(cython.float[192])
    least = cython.declare(cython.float[64])
    nearest = cython.declare(cython.int[64])
    share: cython.float = 1.0 / n_steps
    start: Size
    step: Size
    entry: cython.int
    axis: Size
    at: Size
    with cython.nogil:
        for start in range(0, points.shape[0], 64):
            size: Size = min(points.shape[0] - start, 64)
            for at in range(192):
                errors[at] = targets[at] = 0
            for step in range(WARM_UP_STEPS + n_steps):
                for axis in range(3):
                    for at in range(size):
                        targets[64 * axis + at] = points[start + at, axis] + strengths[axis] * errors[64 * axis + at]
                for at in range(64):
                    least[at], nearest[at] = INFINITY, 0
                for entry in range(axes.shape[1]):
                    color: Color = Color(axes[0, entry], axes[1, entry], axes[2, entry], 0)
                    for at in range(64):
                        light: cython.float = targets[at] - color.light
                        a: cython.float = targets[64 + at] - color.a
                        b: cython.float = targets[128 + at] - color.b
                        distance: cython.float = light * light + a * a + b * b
                        nearest[at] += (entry - nearest[at]) & -cython.cast(cython.int, distance < least[at])
                        least[at] = min(least[at], distance)
                for at in range(size):
                    for axis in range(3):
                        errors[64 * axis + at] = targets[64 * axis + at] - axes[axis, nearest[at]]
                    shares[nearest[at], start + at] += share if step >= WARM_UP_STEPS else 0
