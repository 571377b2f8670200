"""Closing in on a limit, and the fewest clusters that reach an error."""

import math

import numpy as np
import pytest

from quantize import QuantizeError
from quantize.bracket import Bracket, Trial, narrow
from quantize.cluster.smallest_k import smallest_k


def bisect_to_one(bracket, _n_tries):
    return None if bracket.width <= 1 else bracket.at(0.5)


def test_narrowing_ends_on_the_passing_side_of_the_limit():
    bracket = Bracket(passed=Trial(0, cost=0), failed=Trial(64, cost=64**2))
    assert narrow(bracket, lambda setting: setting**2, 1000, bisect_to_one) == Trial(31, 961)


def test_narrowing_works_where_the_cost_falls_with_the_setting():
    bracket = Bracket(passed=Trial(64, cost=36), failed=Trial(0, cost=100))
    assert narrow(bracket, lambda setting: 100 - setting, 89.5, bisect_to_one) == Trial(11, 89)


def test_the_share_is_exact_for_an_exponential_cost():
    bracket = Bracket(passed=Trial(2, math.exp(2)), failed=Trial(10, math.exp(10)))
    assert bracket.at(bracket.share_to(math.exp(7), margin=0.1)) == pytest.approx(7)


@pytest.mark.parametrize(("cost", "share"), [(1, 0.1), (1000, 0.9)])
def test_the_share_keeps_its_margin_from_the_ends(cost, share):
    assert Bracket(passed=Trial(0, 10), failed=Trial(1, 100)).share_to(cost, margin=0.1) == share


@pytest.mark.parametrize("seed", range(20))
def test_the_smallest_k_is_the_first_that_a_scan_would_find(seed):
    chance = np.random.default_rng(seed)
    errors = np.sort(chance.lognormal(sigma=2, size=300))[::-1]
    goal = chance.choice(errors)
    first = next(k for k in range(1, 301) if errors[k - 1] <= goal)
    assert smallest_k(lambda k: (k, errors[k - 1]), least=1, most=300, goal=goal) == first


def test_a_power_law_takes_few_tries():
    tried = []

    def attempt(k):
        tried.append(k)
        return k, k**-0.5

    assert smallest_k(attempt, least=1, most=65_536, goal=1 / 30.01) == 901
    assert len(tried) <= 9


def test_a_goal_beyond_the_most_clusters_is_refused():
    with pytest.raises(QuantizeError, match=r"8 clusters leave an RMS error of 0\.125"):
        smallest_k(lambda k: (k, 1 / k), least=1, most=8, goal=0.1)
