"""The fewest clusters that reach an error."""

import math
from collections.abc import Callable
from typing import TypeVar

from quantize.errors import QuantizeError

Result = TypeVar("Result")


def smallest_k(attempt: Callable[[int], tuple[Result, float]], least: int, most: int, goal: float) -> Result:
    """The result for the smallest k in least..most whose error is at most `goal`, if there is one.

    Error falls about as a power of k, so each try is read off the line through two others, on log axes.
    """
    failed: list[tuple[int, float]] = []
    passed: tuple[int, float] | None = None
    k, tries = least, 0
    while True:
        result, error = attempt(k)
        if error <= goal:
            best, passed = result, (k, error)
        elif k == most:
            raise QuantizeError(
                f"{most:,} clusters leave an RMS error of {error:.4g}, over the {goal:g} asked for; raise k"
            )
        else:
            failed.append((k, error))
        if passed and (not failed or passed[0] == failed[-1][0] + 1):
            return best
        low = failed[-1]
        guess = _crossing(low, passed or failed[max(len(failed) - 2, 0)], goal)
        if passed:
            tries += 1
            k = min(max(guess, low[0] + 1), passed[0] - 1) if guess and tries % 3 else (low[0] + passed[0]) // 2
        else:
            k = min(max(guess or 4 * k, k + 1 + k // 8), 4 * k, most)


def _crossing(one: tuple[int, float], other: tuple[int, float], goal: float) -> int:
    """Where the line through two (k, error) pairs meets the goal, or 0 if they give no such line."""
    if min(one[1], other[1], goal) <= 0 or (one[1] - other[1]) * (other[0] - one[0]) <= 0:
        return 0
    share = math.log(goal / one[1]) / math.log(other[1] / one[1])
    return math.ceil(one[0] * math.exp(min(share * math.log(other[0] / one[0]), 20)))
