"""Error diffusion with loss for opaque stills, which is the usual case of a photograph.

It finds each row's cheapest runs and copies, where `Diffusion` takes them greedily, and is several times as fast, since
it dithers eight strips at once. kernels/image/trellis_row.py explains the method.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.image.codecs.costs import BitCosts
from quantize.image.constants import DEFAULT_LOSSY
from quantize.image.frames import Packed
from quantize.image.remap.lookup import PaletteLookup
from quantize.image.remap.tradeoff import Tradeoff
from quantize.image.texture import BLOCK
from quantize.kernels.image import trellis as kernel

# These three follow from the structs in trellis_row.pxd.
N_LANES = 8
COLUMN_ARRAYS = 12
BLOCK_ARRAYS = 5

MIN_HEIGHT = 128  # in a lower picture, too many rows would be seams
WARM_UP_ROWS = 3  # a strip dithers so many rows above its own and throws them away, so that no seam shows
# Each thread takes a set of strips. There are two sets from this height,
FIRST_SPLIT_ROWS = 384
# and they are halved again for as long as each keeps this height.
LATER_SPLIT_ROWS = 512

# Beyond this, matches are so long that the prices of their lengths matter, which only the greedy search knows.
MAX_LOSSY = 50
MIN_STRENGTH = 0.5  # the error that is passed on is what ends a run; with less, runs grow into streaks

# This search takes every match that pays, and the greedy one misses many. With these shares of the greedy one's
# settings, a `lossy` gives photographs the same score in both.
RATE_SHARES = (0.66, 0.55)  # up to the default `lossy`, and at MAX_LOSSY
SURCHARGE_SHARE = 0.4

RUN_BITS = 4  # less than other matches take, since repeated entries also give deflate more to copy later


class Strips(NamedTuple):
    """The strips that the kernel dithers at once. The last of a picture's may reach below it."""

    tops: NDArray[np.int32]  # (N_LANES,) the first row of each, which is a block's first
    n_rows: int  # in each
    n_warm_up_rows: int = WARM_UP_ROWS


class TrellisParams(NamedTuple):
    """The kernel's settings. A price is bits times the rate."""

    tradeoff: Tradeoff
    literal_price: float
    run_price: float
    copy_price: float


class Buffers:
    """The kernel's working memory for rows of one width."""

    def __init__(self, width: int) -> None:
        self.columns = np.zeros((1 + width + 1, COLUMN_ARRAYS * N_LANES), np.float32)
        self.blocks = np.zeros((math.ceil(width / BLOCK), BLOCK_ARRAYS * N_LANES), np.float32)


def can_diffuse(shape: tuple[int, ...], lookup: PaletteLookup, tradeoff: Tradeoff, costs: BitCosts) -> bool:
    """Return whether a still of this (height, width) can be dithered here."""
    height, width = shape
    if height < MIN_HEIGHT or not 0 < tradeoff.lossy <= MAX_LOSSY:
        return False
    if tradeoff.rough_strengths.min() < MIN_STRENGTH:
        return False
    is_opaque = lookup.first_opaque == 0
    has_plain_matches = costs.pixels_per_byte == 1 and width < costs.window
    return is_opaque and has_plain_matches and not lookup.mixes_inks


def diffuse(pixels: Packed, weights: Float32s, lookup: PaletteLookup, tradeoff: Tradeoff, costs: BitCosts) -> Uint8s:
    """Return the entries for (height, width) pixels, given how much error shows in each of their blocks."""
    height, width = pixels.shape
    rate_share = float(np.interp(tradeoff.lossy, (DEFAULT_LOSSY, MAX_LOSSY), RATE_SHARES))
    rate = rate_share * tradeoff.rate
    params = TrellisParams(
        tradeoff=tradeoff._replace(smooth_surcharge=SURCHARGE_SHARE * tradeoff.smooth_surcharge),
        literal_price=rate * costs.literal_bits,
        run_price=rate * RUN_BITS,
        copy_price=rate * (costs.match_bits + costs.distance_bits * math.log2(width)),
    )
    entries = np.empty((height, width), np.uint8)

    def diffuse_shard(strips: Strips) -> None:
        kernel.diffuse(pixels, weights, strips, lookup, params, Buffers(width), entries)

    parallel.run(diffuse_shard, _shards(height))
    return entries


def _shards(height: int) -> list[Strips]:
    """Return the strips of a picture, in sets for one thread each. They depend on its height alone."""
    n_shards = 2 if height >= FIRST_SPLIT_ROWS else 1
    while height >= 2 * n_shards * LATER_SPLIT_ROWS:
        n_shards *= 2
    n_strips = N_LANES * n_shards
    n_rows = BLOCK * math.ceil(height / (BLOCK * n_strips))
    tops = n_rows * np.arange(n_strips, dtype=np.int32)
    return [Strips(shard_tops, n_rows) for shard_tops in tops.reshape(n_shards, N_LANES)]
