"""The search along one dial for the smallest picture that reaches a score, as a whole and in its worst region.

The dial is turned until SSIMULACRA2 is just high enough. Meanwhile, places that look worse than the rest get emphasis,
so that the next try spends more bits there. Only where that fails does the worst region turn the dial back.
"""

import math

from quantize.arrays import Float32s
from quantize.bracket import Bracket, Trial, narrow
from quantize.image.keep import Candidate, is_worth_its_loss
from quantize.image.measure.worst_region import DistanceMeter, distance_for, score_of
from quantize.image.quantized import PERFECT_SCORE, Quantized
from quantize.image.search.dials import Dial
from quantize.image.search.emphasis import Emphasis
from quantize.image.texture import max_by_block

# A try's cost is how far its score falls short of 100, and the limit is the most that the quality allows.
AIM = 0.975  # each guess aims at this share of the limit, so that it is likely to pass
CLOSE_ENOUGH = 0.94  # a try that uses this share of the limit ends the search; going on would save 2% of the bytes
LEAST_COST = 1e-3  # stands for a cost of 0, which has no logarithm
SLOPE_RANGE = 3  # two tries give a picture's own slope, which is trusted within this factor of the usual one
MAX_TRIES = 8  # after so many, any setting that passed will do
LEAST_STEP = 1.0  # a smaller turn of the dial is not worth a try
BRACKET_MARGIN = 0.15
NEAR_MISS = 1.4  # a dial's last resorts cannot mend a cost of more than this many times the limit

UNMENDED_SHARE = 0.65  # of the worst region's cost, which is about what is left of it after more emphasis
# Strong emphasis makes the costs unsteady. So after this many tries, one that uses this share of the limit will do.
UNSTEADY_TRIES = 2
UNSTEADY_CLOSE_ENOUGH = 0.83
N_PATIENT_REPAIRS = 2  # tries that trust emphasis alone to mend the worst region, before the dial is turned back too
N_REPAIRS = 8  # in all


class QualitySearch:
    """Makes one picture again and again, at different settings of one dial."""

    def __init__(self, dial: Dial, quality: float, meter: DistanceMeter | None, lossless_size: float) -> None:
        """`meter` has a still's original. An animation has none, and measures its own regions as its frames stream by.

        `lossless_size` is the bytes of the picture without any loss, or infinity if they are not known.
        """
        self._lossless_size = lossless_size
        self._dial = dial
        self._quality = quality
        self._meter = meter
        self._limit = PERFECT_SCORE - quality
        self._aim = max(AIM * self._limit, LEAST_COST)
        self._is_steered = dial.takes_emphasis and meter is not None
        self._emphasis = Emphasis(distance_for(PERFECT_SCORE - self._aim))
        self._last_setting = 0.0
        self._last_distances: Float32s | None = None  # the largest in each block, if the last try was measured
        self._last: Candidate | None = None
        self._best: Candidate | None = None  # only these two tries are kept in memory
        self._best_setting = 0.0

    def first_try(self) -> Candidate:
        """Return the try at the setting that usually suits the quality. It tells whether to `run` at all."""
        if self._last is None:
            usual = self._dial.usual
            setting = usual.dial - self._excess(usual.cost) / usual.slope
            self._cost_at(min(max(setting, 0), self._dial.end))
        assert self._last is not None
        return self._last

    def run(self) -> Candidate:
        """Return the smallest try that reaches the quality, or else the one that comes closest."""
        first_cost = self._cost(self.first_try())
        passed = self._turn_dial(Trial(self._last_setting, first_cost))
        if passed is None:
            self._try_last_resorts()
        elif self._is_steered:
            self._repair(passed.setting)
            self._use_slack()
        assert self._best is not None
        return self._best

    def _cost(self, candidate: Candidate) -> float:
        """Return the cost that turns the dial: the picture's, or its worst region's beyond what emphasis mends."""
        whole, worst_region = candidate.reach(PERFECT_SCORE)
        region_share = UNMENDED_SHARE if self._is_steered else 1
        return max(PERFECT_SCORE - whole, region_share * (PERFECT_SCORE - worst_region))

    def _cost_at(self, setting: float, *, may_relax: bool = True) -> float:
        if self._is_steered and self._last_distances is not None:
            growth = math.exp(self._dial.usual.slope * (setting - self._last_setting))
            self._emphasis.adjust(self._last_distances, growth, may_relax=may_relax)
        self._last_setting = setting
        return self._cost(self._consider(self._dial.turned_to(setting, self._emphasis.by_block)))

    def _consider(self, quantized: Quantized) -> Candidate:
        """Score a try, and keep it if it is the best so far."""
        score = quantized.score()
        worst_region = quantized.worst_region
        self._last_distances = None
        if self._meter is not None and score >= self._quality:  # regions take longest, and cannot save a poor try
            self._last_distances = max_by_block(self._meter.distances(quantized.pixels()))
            worst_region = score_of(float(self._last_distances.max()))
        candidate = Candidate(quantized, score=score, worst_region=worst_region)
        self._last = candidate
        if self._best is None or self._is_surely_best(candidate) or candidate.beats(self._best, self._quality):
            self._best = candidate
            self._best_setting = self._last_setting
        return candidate

    def _is_surely_best(self, candidate: Candidate) -> bool:
        """Return whether the last try passes with more loss than the best, so that neither need be encoded to tell."""
        has_more_loss = self._last_setting > self._best_setting and not self._emphasis.is_strong
        return has_more_loss and candidate.reaches(self._quality)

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

    def _try_last_resorts(self) -> None:
        assert self._best is not None
        if self._cost(self._best) <= NEAR_MISS * self._limit and not self._is_hopeless():
            for quantized in self._dial.last_resorts():
                self._consider(quantized)

    def _repair(self, setting: float) -> None:
        """Try again with more emphasis, and in the end with less loss, until the worst region passes too."""
        for n_repairs in range(N_REPAIRS):
            assert self._last is not None and self._best is not None
            is_patient = n_repairs < N_PATIENT_REPAIRS
            if self._best.reaches(self._quality) or (setting == 0 and not is_patient):
                return
            if not is_patient:
                turn = self._excess(PERFECT_SCORE - self._last.lower_score) / self._dial.usual.slope
                setting -= max(turn, LEAST_STEP) * (n_repairs - N_PATIENT_REPAIRS + 1)
            elif n_repairs and self._cost(self._last) > self._limit:
                setting -= LEAST_STEP
            setting = max(setting, 0)
            self._cost_at(setting, may_relax=False)

    def _use_slack(self) -> None:
        """Try once more with more loss, if emphasis has left both of the last try's scores well above the quality."""
        assert self._last is not None
        cost = PERFECT_SCORE - self._last.lower_score
        if self._emphasis.is_strong and cost < UNSTEADY_CLOSE_ENOUGH * self._limit:
            turn = -self._excess(cost) / self._dial.usual.slope
            self._cost_at(min(self._last_setting + turn, self._dial.end))

    def _is_hopeless(self) -> bool:
        """Return whether the last try fell short and yet saved too little, so that no better one can be of use."""
        assert self._last is not None
        if self._lossless_size == math.inf or self._cost(self._last) <= self._limit:
            return False
        return not is_worth_its_loss(self._last.size, lossless_size=self._lossless_size)

    def _is_settled(self, passed: Trial, n_tries: int) -> bool:
        is_unsteady = n_tries >= UNSTEADY_TRIES and self._emphasis.is_strong
        close_enough = UNSTEADY_CLOSE_ENOUGH if is_unsteady else CLOSE_ENOUGH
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
