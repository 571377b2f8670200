"""The values that the editing options take."""

import math

import pytest

from quantize.errors import OptionError
from quantize.image.options import ImageOptions


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("1-0:08", (1, 8)), ("1:02:03.5-", (3723.5, math.inf)), ("-90:00", (0, 5400)), ((None, "1:00"), (0, 60))],
)
def test_times_are_seconds_or_minutes(typed, seconds):
    assert ImageOptions.parse({"trim": typed}).trim == seconds


@pytest.mark.parametrize(
    "keywords",
    [
        *({"trim": span} for span in ("3", "5-2", "2-2", "1:60-", "a-b", "1-2-3", (-1, 2), 7)),
        *({"crop": box} for box in ("10x10+1", "0x5+0+0", "5x5-1+0", (0, 0, 5, 5))),
        *({"fps": rate} for rate in ("1/0", "200/1", "fast")),
        {"rotate": 45},
        {"speed": 0},
        {"hold": -1},
        {"plays": 1.5},
        {"fit": "cover", "width": 5},
    ],
    ids=str,
)
def test_a_wrong_value_is_refused_by_name(keywords):
    with pytest.raises(OptionError) as raised:
        ImageOptions.parse(keywords)
    assert raised.value.field == next(iter(keywords))
