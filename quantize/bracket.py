"""Closing in on the setting at which some cost meets a limit, where each try is expensive."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Trial(NamedTuple):
    """A setting that was tried, and its cost."""

    setting: float
    cost: float


class Bracket(NamedTuple):
    """Two trials that have the limit between them."""

    passed: Trial  # its cost is within the limit
    failed: Trial

    @property
    def width(self) -> float:
        return abs(self.failed.setting - self.passed.setting)

    def share_to(self, cost: float, margin: float) -> float:
        """Return where a cost should lie between the passed trial, at 0, and the failed one, at 1.

        The logarithm of the cost is taken to be linear. The share stays a `margin` from both ends, so that a try there
        always shrinks the bracket.
        """
        share = math.log(cost / self.passed.cost) / math.log(self.failed.cost / self.passed.cost)
        return min(max(share, margin), 1 - margin)

    def at(self, share: float) -> float:
        """Return the setting that lies this share of the way from the passed trial to the failed one."""
        return self.passed.setting + share * (self.failed.setting - self.passed.setting)


def narrow(
    bracket: Bracket,
    cost_of: Callable[[float], float],
    limit: float,
    next_setting: Callable[[Bracket, int], float | None],
) -> Trial:
    """Try settings inside a bracket until it is narrow enough, and return the last trial that passed.

    `next_setting` gets the bracket and the number of tries so far. It returns what to try next, or None to stop.
    """
    n_tries = 0
    while (setting := next_setting(bracket, n_tries)) is not None:
        trial = Trial(setting, cost_of(setting))
        n_tries += 1
        if trial.cost <= limit:
            bracket = bracket._replace(passed=trial)
        else:
            bracket = bracket._replace(failed=trial)
    return bracket.passed
