"""The checks of the options that edit a picture in space and in time."""

import math
import re
from typing import Any

from quantize import checks
from quantize.checks import Check

MAX_FPS = 99  # from 100 up, browsers play frames at 10 a second
MAX_PLAYS = 65_535  # the most that every format can state
MAX_HOLD_SECONDS = 600  # and about the longest frame

_GEOMETRY = r"(\d{1,9})x(\d{1,9})(?:\+(\d{1,9})\+(\d{1,9}))?"
_FRACTION = r"(\d{1,9})/([1-9]\d{0,8})"
_TIME = r"(?:\d{1,9}:(?:[0-5]?\d:)?[0-5]?\d|\d{1,9})(?:\.\d*)?|\.\d+"  # seconds, m:ss or h:mm:ss

_FPS_NUMBER = checks.number(0.001, MAX_FPS)
_SECONDS = checks.number(0)


def _crop(value: Any) -> tuple[int, ...] | None:
    """Return the width and the height, and then any left and top, in a text such as 640x480 or 640x480+10+20."""
    found = re.fullmatch(_GEOMETRY, value.strip().lower()) if isinstance(value, str) else None
    if found is None:
        return None
    width, height, *corner = (int(digits) for digits in found.groups() if digits)
    return (width, height, *corner) if width and height else None


def _rotation(value: Any) -> int | None:
    degrees: int | None = checks.whole(0, 270).convert(value)
    return degrees if degrees in (0, 90, 180, 270) else None


def _frame_rate(value: Any) -> Any:
    fraction = re.fullmatch(_FRACTION, value.strip()) if isinstance(value, str) else None
    if fraction is not None:
        value = int(fraction[1]) / int(fraction[2])
    return _FPS_NUMBER.convert(value)


def _time_span(value: Any) -> tuple[float, float] | None:
    """Return the start and the end, in seconds, for a text such as 2-1:30 or for a pair of times."""
    times = value.split("-") if isinstance(value, str) else value
    if not isinstance(times, tuple | list) or len(times) != 2:
        return None
    start = _seconds(times[0], default=0.0)
    end = _seconds(times[1], default=math.inf)
    if start is None or end is None or start >= end:
        return None
    return start, end


def _seconds(time: Any, *, default: float) -> float | None:
    """Return the seconds in a number or a text, the `default` for a time that is left out, or None for a wrong one."""
    if not isinstance(time, str):
        return default if time is None else _SECONDS.convert(time)
    text = time.strip()
    if not text:
        return default
    if not re.fullmatch(_TIME, text):
        return None
    return math.fsum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


CROP = Check(_crop, "a size such as 640x480, or a size and a corner such as 640x480+10+20")
ROTATION = Check(_rotation, "90, 180 or 270", typed_as=int, choices=("90", "180", "270"))
FRAME_RATE = Check(_frame_rate, f"{_FPS_NUMBER.expected}, or a fraction such as 30000/1001", typed_as=float)
TIME_SPAN = Check(_time_span, "a start and a later end, such as 2-5.5, 1:30- or -0:08")
SPEED = checks.number(0.01, 10_000)
HOLD = checks.number(0, MAX_HOLD_SECONDS)
PLAYS = checks.whole(0, MAX_PLAYS)
