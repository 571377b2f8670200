"""The search for the smallest picture that reaches a SSIMULACRA2 score.

It turns one dial. Up to the knee, the dial is `lossy`. Past it, the loss stays and the colors get fewer.
"""

import math
from typing import NamedTuple

from quantize.bracket import Bracket, Trial, narrow
from quantize.image.constants import DEFAULT_LOSSY, TRUSTED_SIDE
from quantize.image.quantized import PERFECT_SCORE, Quantized
from quantize.image.quantizer import Quantizer
from quantize.image.search.base import MAX_LOSSY, Search


class Curve(NamedTuple):
    """How the cost usually grows with the dial, which is about exponentially."""

    dial: float
    cost: float  # at that dial
    slope: float  # of the cost's logarithm


USUAL_STILL = Curve(dial=55, cost=14, slope=0.033)
USUAL_ANIMATION = Curve(dial=20, cost=18, slope=0.02)
SLOPE_RANGE = 3  # two tries give a picture's own slope, which is trusted within this factor of the usual one

K_HALVING = 8  # past the knee, a turn of this much halves the colors
AIM = 0.975  # each guess aims at this share of the limit, so that it is likely to pass
CLOSE_ENOUGH = 0.94  # a try that uses this share of the limit ends the search; going on would save 2% of the bytes
MAX_TRIES = 8  # after so many, any try that passed will do
LEAST_STEP = 1.0  # a smaller turn of the dial is not worth a try
BRACKET_MARGIN = 0.15
LEAST_COST = 1e-3  # stands for a cost of 0, which has no logarithm
OTHER_STRENGTHS = (0.0, 0.95)  # of dithering, which are tried before a score is called out of reach


class QualitySearch(Search):
    """The cost is how far the score falls short of 100."""

    def __init__(self, quantizer: Quantizer, quality: float) -> None:
        super().__init__(quantizer, limit=PERFECT_SCORE - quality)
        self._aim = max(AIM * self.limit, LEAST_COST)
        self._usual = USUAL_ANIMATION if quantizer.image.is_animation else USUAL_STILL
        self._knee = self._choose_knee()
        self._end = self._choose_end()

    def measure(self, quantized: Quantized) -> float:
        return PERFECT_SCORE - quantized.score()

    def explore(self) -> None:
        self._turn_dial()
        settings = self.quantizer.settings
        if not settings.search.may_vary_dither:
            return
        for strength in OTHER_STRENGTHS:
            if not self.has_passed:
                self.cost_by(self.quantizer.max_k, settings.with_remap(dither_strength=strength, lossy=0.0))

    def _choose_knee(self) -> float:
        knee = self.knee()
        if self.quantizer.min_k == self.quantizer.max_k:  # the colors cannot get fewer, so only loss is left
            knee = max(knee, MAX_LOSSY)
        remap = self.quantizer.settings.remap
        if not remap.lossy_is_auto:  # beside a quality, the user's `lossy` is an upper bound
            knee = min(knee, remap.lossy)
        return knee

    def _choose_end(self) -> float:
        """Return the highest dial that may be tried."""
        quantizer = self.quantizer
        if min(quantizer.image.source.size) >= TRUSTED_SIDE:
            return self._knee + K_HALVING * math.log2(quantizer.max_k / quantizer.min_k)
        # The metric cannot see all the damage to so small a picture, so it loses no more than it would by default.
        palette = quantizer.palette(quantizer.max_k)
        if palette is not None and palette.exact:
            return 0.0
        return min(self._knee, DEFAULT_LOSSY)

    def _cost_at(self, dial: float) -> float:
        halvings = max(dial - self._knee, 0) / K_HALVING
        k = round(self.quantizer.max_k * 2**-halvings)
        return self.cost(k, lossy=min(dial, self._knee))

    def _turn_dial(self) -> None:
        """Step along the dial until one try has passed and one has failed, and then close in between them."""
        tried: list[Trial] = []
        passed = None
        failed = None
        first_dial = self._usual.dial - self._excess(self._usual.cost) / self._usual.slope
        dial = min(max(first_dial, 0), self._end)
        while True:
            tried.append(Trial(dial, self._cost_at(dial)))
            if tried[-1].cost <= self.limit:
                passed = tried[-1]
            else:
                failed = tried[-1]

            if passed and failed:
                break
            if passed:
                if dial == self._end or self._is_settled(passed, len(tried)):
                    return
                dial = min(dial + max(self._step(tried), LEAST_STEP), self._end)
            elif dial == 0:
                return
            elif len(tried) >= MAX_TRIES:
                dial = 0
            else:
                dial = max(dial + min(self._step(tried), -LEAST_STEP * len(tried)), 0)

        def next_dial(bracket: Bracket, n_tries: int) -> float | None:
            if self._is_settled(bracket.passed, len(tried) + n_tries) or bracket.width <= LEAST_STEP:
                return None
            passed, failed = (trial._replace(cost=max(trial.cost, LEAST_COST)) for trial in bracket)
            return bracket.at(Bracket(passed, failed).share_to(self._aim, BRACKET_MARGIN))

        narrow(Bracket(passed, failed), self._cost_at, self.limit, next_dial)

    def _is_settled(self, passed: Trial, n_tries: int) -> bool:
        return n_tries >= MAX_TRIES or self._excess(passed.cost) >= math.log(CLOSE_ENOUGH / AIM)

    def _excess(self, cost: float) -> float:
        """Return the logarithm of a cost over the one that is aimed at."""
        return math.log(max(cost, LEAST_COST) / self._aim)

    def _step(self, tried: list[Trial]) -> float:
        """Return how far to turn the dial from the last try, to reach the cost that is aimed at."""
        last = tried[-1]
        slope = self._usual.slope
        if len(tried) > 1:
            before = tried[-2]
            measured = (self._excess(last.cost) - self._excess(before.cost)) / (last.setting - before.setting)
            slope = min(max(measured, slope / SLOPE_RANGE), slope * SLOPE_RANGE)
        return -self._excess(last.cost) / slope
