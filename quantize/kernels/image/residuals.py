"""Choosing true colors whose residuals under PNG's Average filter are cheap to compress.

A residual is a sample less its prediction, which is the mean of the written samples to its left and above. Each takes
the least weighted squared error plus price. The error that is left is diffused, as Floyd and Steinberg do.
"""

from typing import Any

import cython
from cython.cimports.quantize.kernels.arrays import F32x3, InF32, InF32x2, InI32x2, InU32x2, Pixel, Size, U32x2

MAX_LEVEL = cython.declare(cython.const[cython.int], 255)

# What the choice of a residual goes by; see `ResidualParams` in quantize.image.remap.residuals.
Choices = cython.struct(
    rungs_below=cython.p_const_int,  # by residual, from -255 up
    rungs_above=cython.p_const_int,
    prices=cython.p_const_float,  # by residual, modulo 256
)


def choose(pixels: InU32x2, weights: InF32x2, params: Any, errors: F32x3, out: U32x2) -> None:
    """Write a color to `out` for each of (height, width) pixels. Alpha stays as it is.

    A pixel of a negative weight keeps its color. `params` is a `ResidualParams`. `errors` is (2, width + 2, 3) zeros.
    """
    rungs: InI32x2 = params.rungs
    prices: InF32 = params.prices
    channel_weights: InF32 = params.channel_weights
    make_up: InF32x2 = params.make_up
    strength: cython.float = params.strength
    choices: Choices = Choices(
        rungs_below=cython.address(rungs[0, MAX_LEVEL]),
        rungs_above=cython.address(rungs[1, MAX_LEVEL]),
        prices=cython.address(prices[0]),
    )
    shares = cython.declare(cython.float[4], [7.0 / 16, 3.0 / 16, 5.0 / 16, 1.0 / 16])
    misses = cython.declare(cython.float[3])  # of this pixel's channels
    x: Size
    y: Size
    turn: Size
    earlier: Size
    with cython.nogil:
        for y in range(pixels.shape[0]):
            this_row: Size = y % 2
            last_row: Size = 1 - this_row
            left: Pixel = 0
            for x in range(pixels.shape[1]):
                pixel: Pixel = pixels[y, x]
                above: Pixel = out[y - 1, x] if y > 0 else left  # the top row is predicted from the left alone
                written: Pixel = pixel >> 24 << 24
                for turn in range(3):
                    shift: Size = 8 * ((turn + 2) % 3)  # blue, red and then green, which can best make up for them
                    level: cython.int = pixel >> shift & 255
                    misses[turn] = 0
                    if weights[y, x] >= 0:
                        target: cython.float = level + strength * (
                            shares[0] * errors[this_row, x, turn]
                            + shares[1] * errors[last_row, x + 2, turn]
                            + shares[2] * errors[last_row, x + 1, turn]
                            + shares[3] * errors[last_row, x, turn]
                        )
                        aim: cython.float = target
                        for earlier in range(turn):
                            aim += make_up[turn, earlier] * misses[earlier]
                        prediction: cython.int = ((left >> shift & 255) + (above >> shift & 255)) >> 1
                        level = _best_level(choices, aim, prediction, weights[y, x] * channel_weights[turn])
                        if weights[y, x] > 0:
                            misses[turn] = target - level
                    errors[this_row, x + 1, turn] = misses[turn]
                    written |= level << shift
                out[y, x] = written
                left = written


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best_level(choices: Choices, aim: cython.float, prediction: cython.int, weight: cython.float) -> cython.int:
    """Return the cheapest of the prediction itself, the rungs on both sides of the aim, and the nearest level."""
    half: cython.float = 0.5  # a literal would be a double
    nearest: cython.int = min(max(cython.cast(cython.int, aim + half), 0), MAX_LEVEL)
    levels = cython.declare(cython.int[3])
    levels[0] = max(prediction + choices.rungs_below[nearest - prediction], 0)
    levels[1] = min(prediction + choices.rungs_above[nearest - prediction], MAX_LEVEL)
    levels[2] = nearest

    best: cython.int = prediction
    least_cost: cython.float = weight * (aim - prediction) * (aim - prediction) + choices.prices[0]
    at: Size
    for at in range(3):
        miss: cython.float = aim - levels[at]
        cost: cython.float = weight * miss * miss + choices.prices[(levels[at] - prediction) & 255]
        best = levels[at] if cost < least_cost else best
        least_cost = min(cost, least_cost)
    return best
