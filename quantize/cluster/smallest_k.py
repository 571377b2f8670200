"""The fewest clusters that reach an error."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from quantize.errors import QuantizeError

# Until some k passes, it grows by between an eighth and four times. Then every third try halves the bracket, which
# bounds the tries wherever the guesses are poor.
MIN_GROWTH, MAX_GROWTH, BISECT_EVERY = 1 / 8, 4, 3
ROUGH_MARGIN = 0.02  # a rough search guesses this much too many, since a near miss costs another try
ROUGH_SLACK = 0.12  # and it stops at a k that seems at most this much too many


class Trial(NamedTuple):
    k: int
    error: float


def smallest_k[Result](
    attempt: Callable[[int], tuple[Result, float]],
    least: int,
    most: int,
    goal: float,
    n_samples: float = math.inf,
    rough_from: float = math.inf,
) -> Result:
    """The result for the smallest k from `least` to `most` whose RMS error is at most `goal`, or QuantizeError.

    From k = `rough_from` up, where tries are costly, the result may have somewhat more clusters than it needs.
    """
    failed: list[Trial] = []
    passed: Trial | None = None
    k, tries = least, 0
    while True:
        result, error = attempt(k)
        if error <= goal:
            best, passed = result, Trial(k, error)
        elif k >= most:
            raise QuantizeError(
                f"{k:,} clusters leave an RMS error of {error:.4g}, over the {goal:g} asked for; raise k"
            )
        else:
            failed.append(Trial(k, error))
        if passed and (not failed or passed.k == failed[-1].k + 1):
            return best
        low = failed[-1]
        guess = _crossing(low, passed or failed[max(len(failed) - 2, 0)], goal, n_samples)
        if passed and passed.k >= rough_from and passed.k <= (1 + ROUGH_SLACK) * max(guess, low.k):
            return best
        guess = math.ceil(guess * (1 + ROUGH_MARGIN)) if guess >= rough_from else guess
        if passed:
            tries += 1
            k = min(max(guess, low.k + 1), passed.k - 1) if guess and tries % BISECT_EVERY else (low.k + passed.k) // 2
        else:
            k = min(max(guess or MAX_GROWTH * k, k + 1 + int(k * MIN_GROWTH)), MAX_GROWTH * k, most)


def _crossing(one: Trial, other: Trial, goal: float, n_samples: float) -> int:
    """The k at which the error should meet the goal, going by two trials; or 0 if they cannot tell.

    Error falls as a power of k. It also falls by sqrt(1 - k / n), as each cluster has one point's freedom less.
    """

    def freedom(k: float) -> float:
        return 0.5 * math.log(max(1 - k / n_samples, 1 / n_samples))

    if min(one.error, other.error, goal) <= 0 or (one.error - other.error) * (other.k - one.k) <= 0:
        return 0
    start, end = (math.log(trial.error) - freedom(trial.k) for trial in (one, other))
    power = min((end - start) / math.log(other.k / one.k), 0)
    candidates = range(1, MAX_GROWTH * max(one.k, other.k) + 1)
    met = bisect_left(
        candidates, True, key=lambda k: start + power * math.log(k / one.k) + freedom(k) <= math.log(goal)
    )
    return met + 1
