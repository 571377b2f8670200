"""Finding the fewest clusters that reach an error."""

import math
from bisect import bisect_left
from collections.abc import Callable

from quantize.bracket import Bracket, Trial, narrow
from quantize.errors import QuantizeError

# Until some k passes, each try has at least an eighth more clusters than the last, and at most four times as many.
MIN_GROWTH = 1 / 8
MAX_GROWTH = 4
BISECT_EVERY = 3  # every third try halves the bracket, which bounds the tries wherever the guesses are poor
ROUGH_MARGIN = 0.02  # a rough search guesses this much too many, since a near miss costs another try
ROUGH_SLACK = 0.12  # and it stops at a k that seems at most this much too many


def smallest_k[Result](
    attempt: Callable[[int], tuple[Result, float]],
    least: int,
    most: int,
    goal: float,
    n_samples: float = math.inf,
    rough_from: float = math.inf,
) -> Result:
    """Return the result for the smallest k from `least` to `most` whose RMS error is at most `goal`.

    `attempt` returns the result and the error for a k. From k = `rough_from` up, where tries are costly, the result may
    have somewhat more clusters than it needs. Raises QuantizeError if `most` clusters are too few.
    """
    last_passed: Result

    def error_of(k: float) -> float:
        nonlocal last_passed
        result, error = attempt(int(k))
        if error <= goal:
            last_passed = result
        return error

    def with_margin(k: int) -> int:
        return math.ceil(k * (1 + ROUGH_MARGIN)) if k >= rough_from else k

    def next_k(bracket: Bracket, n_tries: int) -> int | None:
        enough = int(bracket.passed.setting)
        too_few = int(bracket.failed.setting)
        if enough == too_few + 1:
            return None
        guess = _guess_k(bracket.failed, bracket.passed, goal, n_samples)
        if rough_from <= enough <= (1 + ROUGH_SLACK) * max(guess, too_few):
            return None
        if not guess or (n_tries + 1) % BISECT_EVERY == 0:
            return (too_few + enough) // 2
        return min(max(with_margin(guess), too_few + 1), enough - 1)

    k = least
    trial = Trial(k, error_of(k))
    failed = None
    while trial.cost > goal:
        if k >= most:
            raise QuantizeError(
                f"{k:,} clusters leave an RMS error of {trial.cost:.4g}, over the {goal:g} asked for; raise k"
            )
        guess = with_margin(_guess_k(trial, failed or trial, goal, n_samples)) or MAX_GROWTH * k
        least_next = k + 1 + int(k * MIN_GROWTH)
        k = min(max(guess, least_next), MAX_GROWTH * k, most)
        failed = trial
        trial = Trial(k, error_of(k))
    if failed is not None:
        narrow(Bracket(passed=trial, failed=failed), error_of, goal, next_k)
    return last_passed


def _guess_k(one: Trial, other: Trial, goal: float, n_samples: float) -> int:
    """Return the k at which the error should meet the goal, going by two trials, or 0 if they cannot tell.

    Error falls as a power of k. It also falls by sqrt(1 - k / n), since each center uses up one point's freedom.
    """

    def log_freedom(k: float) -> float:
        return 0.5 * math.log(max(1 - k / n_samples, 1 / n_samples))

    error_falls = (one.cost - other.cost) * (other.setting - one.setting) > 0
    if min(one.cost, other.cost, goal) <= 0 or not error_falls:
        return 0
    start = math.log(one.cost) - log_freedom(one.setting)
    end = math.log(other.cost) - log_freedom(other.setting)
    power = min((end - start) / math.log(other.setting / one.setting), 0)

    def meets_goal(k: int) -> bool:
        return start + power * math.log(k / one.setting) + log_freedom(k) <= math.log(goal)

    candidates = range(1, MAX_GROWTH * int(max(one.setting, other.setting)) + 1)
    return 1 + bisect_left(candidates, True, key=meets_goal)
