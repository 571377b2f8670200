"""The order in which named frames play."""

import random

import pytest

from quantize.run.frame_order import playing_order


@pytest.mark.parametrize(
    "stems",
    [
        "f1 F2 f10",
        "t_0.0 t_0.25 t_0.5 t_1.0 t_10",
        "-10 -1.0 -0.5 0.0 0.5",
        "z=-3 z=-2 z=-1",
        "t-2 t-1 t0 t1",
        "frame frame-1 frame-2 frame-10",
        "frame.1 frame.2 frame.11",
        "take2.1 take2.2 take2.10",
        "2026-01-09_23-59-58 2026-01-09_23-59-59 2026-01-10_00-00-00",
        "1767225600000000001 1767225600000000002 1767225600000000010",
    ],
)
def test_names_play_in_the_order_of_their_numbers(stems):
    names = [f"run-2/{stem}.png" for stem in stems.split()]
    shuffled = random.Random(0).sample(names, len(names))
    assert [shuffled[place] for place in playing_order(shuffled)] == names
