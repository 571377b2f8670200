"""The smallest picture that reaches a SSIMULACRA2 score."""

import math
from collections.abc import Callable
from dataclasses import replace

from quantize.image.frames import pack
from quantize.image.options import DEFAULT_LOSSY, ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized
from quantize.image.measure.ssimulacra2 import Reference
from quantize.image.trials import Trials

# The search turns one dial: up to the knee it is `lossy`, and past it each 8 more halve the colors.
K_HALVING = 8
# The shortfall from 100 goes about exponentially with the dial. These are a usual dial, the shortfall there, and the
# slope of its logarithm. Two tries give a picture's own slope, which is trusted within a factor of SLOPE_RANGE.
USUAL_STILL, USUAL_ANIMATION, SLOPE_RANGE = (55, 14, 0.033), (20, 18, 0.02), 3
# As shares of the allowed shortfall: a search stops at the first, which leaves 2% of the bytes, and aims at the second.
CLOSE_ENOUGH, AIM = 0.94, 0.975
MAX_TRIES, LEAST_STEP = 8, 1.0  # once one has passed; and the least turn of the dial that is worth a try
LEAST_SHARE = 0.15  # a try stays this far inside its bracket, so that the bracket always shrinks
OTHER_STRENGTHS = (0.0, 0.95)  # of dithering, which are tried before a score is called out of reach
# With a shorter side than this, the metric has too few scales to see all damage. The default's loss is then the most.
TRUSTED_SIDE = 57


def reach_quality(image: PreparedImage, options: ImageOptions, shared: Palette | None) -> tuple[Quantized, float]:
    """The most reduced picture that scores `options.quality`, or else the best one; and its score."""
    assert options.quality is not None
    target, trials = options.quality, Trials(image, options, shared)
    reference = None if image.is_animation else Reference(pack(image.first.source.pixels))
    knee = max(trials.knee, 100.0) if trials.fewest == trials.most else trials.knee
    knee = min(knee, options.lossy) if "lossy" in options.given else knee
    end = knee + K_HALVING * math.log2(trials.most / trials.fewest)
    if min(image.source.size) < TRUSTED_SIDE:
        end = min(end, knee, 0 if trials.exact else DEFAULT_LOSSY)
    best: list[tuple[Quantized, float]] = []

    def keep(quantized: Quantized) -> float:
        """Score a picture. One that passes comes from further up the dial than any that passed before."""
        score = 100.0
        if quantized.mse and quantized.animation:
            score = quantized.animation.score or 0.0
        elif quantized.mse and reference:
            score = reference.score(quantized.frame.indices, pack(quantized.frame.palette))
        if not best or score >= target or score > best[0][1]:
            best[:] = [(quantized, score)]
        return score

    def try_dial(dial: float) -> float:
        return keep(trials.remap(round(trials.most * 2 ** (-max(dial - knee, 0) / K_HALVING)), min(dial, knee)))

    _search(try_dial, target, end, *(USUAL_ANIMATION if image.is_animation else USUAL_STILL))
    for strength in () if options.given & {"dither", "dither_strength"} else OTHER_STRENGTHS:
        if best[0][1] < target:
            other = replace(options, dither_strength=strength, lossy=0.0)
            keep(Quantized.by_remapping(image, trials.palette(trials.most), other))
    return best[0]


def _search(
    score: Callable[[float], float], target: float, end: float, usual_dial: float, usual_shortfall: float, slope: float
) -> None:
    """Call `score` on dials from 0 to `end`, closing in on the highest that reaches the target."""

    def gap(shortfall: float) -> float:
        """The logarithm of a shortfall from 100, over the one that is aimed at."""
        return math.log(max(shortfall, 1e-3) / max(AIM * (100 - target), 1e-3))

    tried: list[tuple[float, float]] = []  # dials and their gaps, as are the next two
    passed = failed = None
    dial = min(max(usual_dial - gap(usual_shortfall) / slope, 0), end)
    while True:
        shortfall = 100 - score(dial)
        tried.append((dial, gap(shortfall)))
        passed, failed = (tried[-1], failed) if shortfall <= 100 - target else (passed, tried[-1])
        if passed is None:
            if not dial:
                return
            dial = max(dial + min(_step(tried, slope), -LEAST_STEP * len(tried)), 0) if len(tried) < MAX_TRIES else 0
        elif len(tried) >= MAX_TRIES or passed[0] == end or passed[1] >= math.log(CLOSE_ENOUGH / AIM):
            return
        elif failed is None:
            dial = min(dial + max(_step(tried, slope), LEAST_STEP), end)
        elif failed[0] - passed[0] <= LEAST_STEP:
            return
        else:
            share = -passed[1] / (failed[1] - passed[1])
            dial = passed[0] + (failed[0] - passed[0]) * min(max(share, LEAST_SHARE), 1 - LEAST_SHARE)


def _step(tried: list[tuple[float, float]], slope: float) -> float:
    """How far to turn the dial to close the last try's gap, where no two tries have the target between them."""
    if len(tried) > 1:
        (one, gap), (other, other_gap) = tried[-2:]
        slope = min(max((other_gap - gap) / (other - one), slope / SLOPE_RANGE), slope * SLOPE_RANGE)
    return -tried[-1][1] / slope
