"""The search along one dial for the smallest picture that reaches a score, as a whole and in its worst region.

The dial is turned until SSIMULACRA2 is just high enough. Meanwhile, places that look worse than the rest get emphasis,
so that the next try spends more bits there. Only where that fails does the worst region turn the dial back.
"""

import math

import numpy as np

from quantize.arrays import Float32s
from quantize.bracket import Bracket, Trial, narrow
from quantize.image.keep import Candidate, is_worth_its_loss
from quantize.image.measure.worst_region import DistanceMeter, distance_for, score_of
from quantize.image.quantized import PERFECT_SCORE, Quantized
from quantize.image.search.dials import Dial
from quantize.image.texture import max_by_block

# A try's cost is how far its score falls short of 100, and the limit is the most that the quality allows.
AIM = 0.975  # each guess aims at this share of the limit, so that it is likely to pass
CLOSE_ENOUGH = 0.94  # a try that uses this share of the limit ends the search; going on would save 2% of the bytes
LEAST_COST = 1e-3  # stands for a cost of 0, which has no logarithm
SLOPE_RANGE = 3  # two tries give a picture's own slope, which is trusted within this factor of the usual one
MAX_TRIES = 8  # after so many, any setting that passed will do
LEAST_STEP = 1.0  # a smaller turn of the dial is not worth a try
BRACKET_MARGIN = 0.15

# Each try moves every error a little, so places get emphasis well before they reach the limit.
EMPHASIS_FROM = 0.75  # this share of it
EMPHASIS_POWER = 2.6  # a place's distance goes about as this root of the error that a bit is worth there
MAX_EMPHASIS_GAIN = 6  # in one try
UNMENDED_SHARE = 0.65  # of the worst region's cost, which is about what is left after more emphasis
MAX_EMPHASIS = 200  # in all; a place that still looks bad lacks colors, and more would only starve the others
# Strong emphasis changes the costs from try to try. So after this many, one that uses this share of the limit will do.
STRONG_EMPHASIS = 3
STEERED_TRIES = 2
STEERED_CLOSE_ENOUGH = 0.75
N_PATIENT_REPAIRS = 2  # tries that trust emphasis alone to mend the worst region, before the dial is turned back too
N_REPAIRS = 8


class QualitySearch:
    """Turns one dial. `best` is then the smallest try that reached the quality, or else the one that came closest."""

    def __init__(self, dial: Dial, quality: float, meter: DistanceMeter | None, useless_size: float) -> None:
        """`meter` has a still's original. An animation has none, and measures its own regions as its frames stream by.

        The search gives up at a try that falls short though it has `useless_size` bytes.
        """
        self._useless_size = useless_size
        self._dial = dial
        self._quality = quality
        self._meter = meter
        self._limit = PERFECT_SCORE - quality
        self._aim = max(AIM * self._limit, LEAST_COST)
        self._is_steered = dial.takes_emphasis and meter is not None
        self._emphasis: Float32s | None = None
        self._last_setting = 0.0
        self._last_distances: Float32s | None = None  # the largest in each block
        self._last: Candidate | None = None
        self.best: Candidate | None = None  # only these two tries are kept in memory

    def first_try(self) -> Candidate:
        """Return the try at the setting that usually suits the quality. It tells whether to `run` at all."""
        if self._last is None:
            usual = self._dial.usual
            setting = usual.dial - self._excess(usual.cost) / usual.slope
            self._cost_at(min(max(setting, 0), self._dial.end))
        assert self._last is not None
        return self._last

    def run(self) -> Candidate:
        """Return the best try."""
        first_cost = self._cost(self.first_try())
        passed = self._turn_dial(Trial(self._last_setting, first_cost))
        if passed is not None and self._is_steered:
            self._repair(passed.setting)
        if passed is None:
            for quantized in self._dial.last_resorts():
                self._consider(quantized)
        assert self.best is not None
        return self.best

    def _cost(self, candidate: Candidate) -> float:
        """Return the cost that turns the dial: the picture's, or its worst region's beyond what emphasis mends."""
        whole, worst_region = candidate.reach(PERFECT_SCORE)
        region_share = UNMENDED_SHARE if self._is_steered else 1
        return max(PERFECT_SCORE - whole, region_share * (PERFECT_SCORE - worst_region))

    def _cost_at(self, setting: float, *, may_relax: bool = True) -> float:
        if self._is_steered and self._last_distances is not None:
            growth = math.exp(self._dial.usual.slope * (setting - self._last_setting))
            self._emphasize(self._last_distances, growth, may_relax=may_relax)
        self._last_setting = setting
        return self._cost(self._consider(self._dial.turned_to(setting, self._emphasis)))

    def _consider(self, quantized: Quantized) -> Candidate:
        """Score a try, and keep it if it is the best so far."""
        candidate = Candidate(quantized, score=quantized.score(), worst_region=quantized.worst_region)
        if self._meter is not None:
            self._last_distances = max_by_block(self._meter.distances(quantized.pixels()))
            candidate = candidate._replace(worst_region=score_of(float(self._last_distances.max())))
        self._last = candidate
        if self.best is None or candidate.beats(self.best, self._quality):
            self.best = candidate
        return candidate

    def _emphasize(self, distances: Float32s, growth: float, *, may_relax: bool) -> None:
        """Raise the emphasis around the blocks whose distances come near the limit, once they have grown by a factor.

        Where the dial is turned back, so that they shrink, the other blocks get that much less if it `may_relax`.
        """
        aim = EMPHASIS_FROM * distance_for(PERFECT_SCORE - self._aim)
        gains = (distances * (growth / aim)) ** EMPHASIS_POWER
        if self._emphasis is None and gains.max() <= 1:
            return
        least_gain = min(growth, 1) ** EMPHASIS_POWER if may_relax else 1
        gains = _spread(gains.clip(least_gain, MAX_EMPHASIS_GAIN))
        if self._emphasis is not None:
            gains *= self._emphasis
        self._emphasis = gains.clip(1, MAX_EMPHASIS)

    def _turn_dial(self, first: Trial) -> Trial | None:
        """Return the highest setting that was found to be within the limit, or None if there is none.

        It steps along the dial until one try has passed and one has failed, and then closes in between them.
        """
        tried = [first]
        passed = None
        failed = None
        while True:
            setting = tried[-1].setting
            if tried[-1].cost <= self._limit:
                passed = tried[-1]
            else:
                failed = tried[-1]

            if passed and failed:
                break
            if passed:
                if setting == self._dial.end or self._is_settled(passed, len(tried)):
                    return passed
                setting = min(setting + max(self._step(tried), LEAST_STEP), self._dial.end)
            elif setting == 0 or self._is_hopeless():
                return None
            elif len(tried) >= MAX_TRIES:
                setting = 0
            else:
                setting = max(setting + min(self._step(tried), -LEAST_STEP * len(tried)), 0)
            tried.append(Trial(setting, self._cost_at(setting)))

        def next_setting(bracket: Bracket, n_tries: int) -> float | None:
            is_settled = self._is_settled(bracket.passed, len(tried) + n_tries)
            if is_settled or bracket.width <= LEAST_STEP or self._is_hopeless():
                return None
            passed, failed = (trial._replace(cost=max(trial.cost, LEAST_COST)) for trial in bracket)
            return bracket.at(Bracket(passed, failed).share_to(self._aim, BRACKET_MARGIN))

        return narrow(Bracket(passed, failed), self._cost_at, self._limit, next_setting)

    def _repair(self, setting: float) -> None:
        """Try again with more emphasis, and in the end with less loss, until the worst region passes too."""
        for n_repairs in range(N_REPAIRS):
            assert self._last is not None and self.best is not None
            is_patient = n_repairs < N_PATIENT_REPAIRS
            if self.best.reaches(self._quality) or (setting == 0 and not is_patient):
                return
            if not is_patient:
                turn = self._excess(PERFECT_SCORE - self._last.lower_score) / self._dial.usual.slope
                setting -= max(turn, LEAST_STEP) * (n_repairs - N_PATIENT_REPAIRS + 1)
            elif n_repairs and self._cost(self._last) > self._limit:
                setting -= LEAST_STEP
            setting = max(setting, 0)
            self._cost_at(setting, may_relax=False)

    def _is_hopeless(self) -> bool:
        """Return whether the last try was both too poor and too large, so that no other can be of use."""
        assert self._last is not None
        if self._useless_size == math.inf or self._cost(self._last) <= self._limit:
            return False
        return not is_worth_its_loss(self._last.size, lossless_size=self._useless_size)

    def _is_settled(self, passed: Trial, n_tries: int) -> bool:
        is_roughly_done = (
            n_tries >= STEERED_TRIES and self._emphasis is not None and self._emphasis.max() >= STRONG_EMPHASIS
        )
        close_enough = STEERED_CLOSE_ENOUGH if is_roughly_done else CLOSE_ENOUGH
        return n_tries >= MAX_TRIES or self._excess(passed.cost) >= math.log(close_enough / AIM)

    def _excess(self, cost: float) -> float:
        """Return the logarithm of a cost over the one that is aimed at."""
        return math.log(max(cost, LEAST_COST) / self._aim)

    def _step(self, tried: list[Trial]) -> float:
        """Return how far to turn the dial from the last try, to reach the cost that is aimed at."""
        last = tried[-1]
        slope = self._dial.usual.slope
        if len(tried) > 1:
            before = tried[-2]
            measured = (self._excess(last.cost) - self._excess(before.cost)) / (last.setting - before.setting)
            slope = min(max(measured, slope / SLOPE_RANGE), slope * SLOPE_RANGE)
        return -self._excess(last.cost) / slope


def _spread(blocks: Float32s) -> Float32s:
    """Return the largest value among each block and the eight around it, since an error shows in all of those."""
    padded = np.pad(blocks, 1, mode="edge")
    rows = np.maximum(np.maximum(padded[:-2], padded[2:]), padded[1:-1])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 2:]), rows[:, 1:-1])
