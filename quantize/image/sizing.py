"""The best picture within a number of bytes."""

import math
from collections.abc import Callable

from quantize.errors import QuantizeError
from quantize.image.codecs import Encoded
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized
from quantize.image.trials import Trials

# As shares of the limit: a search stops at the first, aims at the second, and takes another color below the third.
CLOSE_ENOUGH, AIM, TOO_FAR = 0.95, 0.98, 0.9
# Bytes go about as the logarithm of k. The guess that follows from it is shaded down twice, so that it likely fits.
SIZE_SHADE, K_SHADE = 0.97, 0.9
MAX_STEPS, LOSSY_STEP = 12, 0.05  # of one search, and the least change of `lossy` that is worth a try
LEAST_SHARE = 0.1  # a try stays this far inside its bracket, so that the bracket always shrinks


def fit_size(image: PreparedImage, options: ImageOptions, shared: Palette | None) -> tuple[Quantized, Encoded]:
    """First raise `lossy` to the knee, then drop colors. A given `lossy`, or a fixed palette, stays as it is."""
    limit = options.max_size
    assert limit is not None
    trials = Trials(image, options, shared)
    sizes: dict[tuple[int, float], int] = {}
    best: list[tuple[Quantized, Encoded]] = []  # the largest that fits

    def size(k: int, lossy: float) -> int:
        if (k, lossy) not in sizes:
            quantized = trials.remap(k, lossy)
            encoded = quantized.encode(image)
            sizes[k, lossy] = len(encoded.data)
            if len(encoded.data) <= limit and (not best or len(encoded.data) > len(best[0][1].data)):
                best[:] = [(quantized, encoded)]
        return sizes[k, lossy]

    losses = (options.lossy,) * 3 if "lossy" in options.given else (0.0, trials.knee, max(trials.knee, 100.0))
    _search(size, limit, trials.fewest, trials.most, *losses)
    if not best:
        advice = ", so lower --width or --fps" if image.is_animation else ""
        raise QuantizeError(
            f"does not fit in {limit:,} bytes; the smallest that was reached is {min(sizes.values()):,}{advice}"
        )
    return best[0]


def _search(
    size: Callable[[int, float], int], limit: int, fewest: int, most: int, gentlest: float, knee: float, harshest: float
) -> None:
    """Call `size(k, lossy)` on settings that come ever closer under the limit."""

    def vary_lossy(k: int, fitting: float, too_large: float) -> None:
        _approach(lambda lossy: size(k, lossy), fitting, too_large, limit)

    k = above = most
    while k > fewest and size(k, knee) > limit:
        above, k = k, max(fewest, min(k - 1, int(k ** (SIZE_SHADE * limit / size(k, knee)) * K_SHADE)))
    if size(k, knee) > limit:
        if size(k, harshest) <= limit:
            vary_lossy(k, harshest, knee)
        return
    if k < most:
        k = _approach(lambda k: size(k, knee), k, above, limit)
        if size(k, knee) >= CLOSE_ENOUGH * limit:
            return
    # One more color is too large a step, so spend what is left on less loss, or take that color with more.
    if size(k, gentlest) > limit:
        vary_lossy(k, knee, gentlest)
    elif k < most and size(k, gentlest) < TOO_FAR * limit and size(k + 1, harshest) <= limit:
        vary_lossy(k + 1, harshest, knee)


def _approach[Setting: (int, float)](
    size: Callable[[Setting], int], fitting: Setting, too_large: Setting, limit: int
) -> Setting:
    """A setting between the two that comes close under the limit, by interpolating the logarithm of the size."""
    for _ in range(MAX_STEPS):
        least_step = 1 if isinstance(fitting, int) else LOSSY_STEP
        if size(fitting) >= CLOSE_ENOUGH * limit or abs(too_large - fitting) <= least_step or size(too_large) <= limit:
            break
        share = math.log(AIM * limit / size(fitting)) / math.log(size(too_large) / size(fitting))
        share = min(max(share, LEAST_SHARE), 1 - LEAST_SHARE)
        if isinstance(fitting, int):
            trial = min(max(round(fitting * (too_large / fitting) ** share), fitting + 1), too_large - 1)
        else:
            trial = fitting + share * (too_large - fitting)
        fitting, too_large = (trial, too_large) if size(trial) <= limit else (fitting, trial)
    return fitting
