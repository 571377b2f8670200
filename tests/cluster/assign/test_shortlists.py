"""The choice of each point's center from its group's shortlist."""

import numpy as np
import pytest
from helpers import blobs, squared_distances

from quantize.cluster.assign.shortlists import Choices, Frame, choose_cheapest
from quantize.cluster.points import Points

K = 70
SHORTLIST_LENGTHS = [40, 5, 64]  # of each group: a tile and a part, a part of one, and two whole ones


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("pull", [0, 0.02])
@pytest.mark.parametrize("width", [5, 70])
def test_each_point_takes_the_cheapest_on_its_shortlist(dtype, pull, width):
    generator = np.random.default_rng(0)
    rows, centers = blobs(200, width, K, spread=4)
    weights = generator.uniform(0.5, 3, len(rows))
    groups = generator.integers(len(SHORTLIST_LENGTHS), size=len(rows)).astype(np.int32)
    shortlists = np.full((len(SHORTLIST_LENGTHS), 64), -1, np.int32)
    for shortlist, length in zip(shortlists, SHORTLIST_LENGTHS, strict=True):
        shortlist[:length] = generator.permutation(K)[:length]
    frame = Frame(origin=np.ones(width), scale=0.5)
    choices = Choices(
        centers=frame.of(centers),
        anchors=frame.of(centers[shortlists[:, 0]]),
        candidates=shortlists,
        pulls=np.full(K, pull, np.float32),
        frame=frame,
    )

    chosen = choose_cheapest(Points(rows.astype(dtype), weights), np.arange(len(rows), dtype=np.int32), groups, choices)

    assert sorted(chosen.rows) == list(range(len(rows)))
    squares = squared_distances(rows, centers) * frame.scale**2
    for row, label, lowest_two in zip(*chosen, strict=True):
        shortlist = shortlists[groups[row], : SHORTLIST_LENGTHS[groups[row]]]
        costs = squares[row, shortlist] * (1 - pull * weights[row])
        costs[0] = squares[row, shortlist[0]] * (1 + pull * weights[row])
        assert label == shortlist[costs.argmin()]
        assert lowest_two == pytest.approx(np.sqrt(np.sort(costs)[:2]), rel=1e-4)
