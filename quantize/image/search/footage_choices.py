"""The order in which a clip gives up its size, its frame rate and its detail.

At any one rate, a number called *harshness* sets the size and the loss together. It runs from 0, which gives up
next to nothing, through the waypoints below. A rate is kept until the harshness that it takes passes that rate's limit.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quantize.image.read.source_image import SourceImage
from quantize.image.read.timing import RATE_SLACK
from quantize.image.search.base import ANIMATION_KNEE
from quantize.image.settings import ImageSettings

LEAST_LOSSY = 5  # less gains nothing that can be seen, and spends several times the bytes on a video's noise

# The losses at a harshness of 0, 1, 2, 3 and 4.
# A film first shrinks, with little loss, until it is only just legible. Then the loss rises, and then both go on.
FILM_LOSSES = (LEAST_LOSSY, 30, 50, 130, ANIMATION_KNEE)
# A screen recording keeps its size until more loss would blur its text as much as scaling does.
SCREEN_LOSSES = (LEAST_LOSSY, 50, 90, 120, ANIMATION_KNEE)
MAX_HARSHNESS = len(FILM_LOSSES) - 1
HARSHNESSES = np.linspace(0, MAX_HARSHNESS, 60 * MAX_HARSHNESS + 1)  # neighbors differ by 5% of the bytes at most

# These two are short sides, in pixels.
LEGIBLE_SIDE = 114  # the losses were set by SSIMULACRA2, whose verdicts break down just below this
TINY_SIDE = 16

# The rates that are tried lie just above these, where they divide the source's.
FILM_RATES = (15, 12, 10, 7.5, 6.25, 5, 4, 3)
SCREEN_RATES = (*FILM_RATES, 2)
FLUID_FPS = 6.25  # below this, a film turns into a series of stills. A GIF's delays state it exactly
UNEVEN_SAVING = 1.15  # it is tried too, though it does not divide the source's rate, if it is so many times lower
UNEVEN_HARSHNESS = 2.4  # its judder is then worse than any loss up to here
SIDE_PER_FPS = 32  # a film keeps a rate while its long side can be so many times that: 320 pixels for 10 a second
TYPING_FPS = 5  # a screen recording gives up its rate freely down to here


class Choice(NamedTuple):
    """One way to write a clip."""

    side: int  # the long one
    lower_fps: float | None  # None keeps the rate of a plain run
    lossy: float


class Choices:
    """All the ways to write one clip. They leave alone what the user gave."""

    def __init__(self, source: SourceImage, settings: ImageSettings, *, is_screen: bool) -> None:
        """`source` has the size and the rate of a plain run, which no choice exceeds."""
        framing, timing = settings.read.sampling
        self._is_screen = is_screen
        self._losses: tuple[float, ...] = SCREEN_LOSSES if is_screen else FILM_LOSSES
        if not settings.remap.lossy_is_auto:
            self._losses = (settings.remap.lossy,) * len(FILM_LOSSES)

        short_side, self._full_side = sorted(source.size)
        self._legible_side = self._full_side * min(1, LEGIBLE_SIDE / short_side)
        tiny_side = self._full_side * min(1, TINY_SIDE / short_side)
        if framing.has_size:
            self._sides: tuple[float, ...] = (self._full_side,) * len(FILM_LOSSES)
        elif is_screen:
            self._sides = (self._full_side, self._full_side, self._full_side, self._legible_side, tiny_side)
        else:
            self._sides = (self._full_side, self._full_side, self._legible_side, self._legible_side, tiny_side)

        assert source.fps is not None and source.source_fps is not None
        self._full_fps = source.fps
        self._source_fps = source.source_fps
        self._rates = [source.fps] if timing.fps else self._falling_rates()

    @property
    def harshest(self) -> Choice:
        return self._at(self._rates[-1], MAX_HARSHNESS)

    def best(self, fits: Callable[[Choice], bool]) -> Choice:
        """Return the choice that looks best among those that fit, or the harshest if none does."""
        limits = [self._limit(fps, next_fps) for fps, next_fps in pairwise(self._rates)]
        for fps, limit in zip(self._rates, [*limits, MAX_HARSHNESS], strict=True):
            if fits(self._at(fps, limit)):
                return self._gentlest(fits, fps)
        return self.harshest

    def best_at_rate_of(self, choice: Choice, fits: Callable[[Choice], bool]) -> Choice:
        """Return the best choice that fits at the frame rate of another, or else the harshest at that rate."""
        return self._gentlest(fits, choice.lower_fps or self._full_fps)

    def _gentlest(self, fits: Callable[[Choice], bool], fps: float) -> Choice:
        choices = (self._at(fps, harshness) for harshness in HARSHNESSES)
        return next(filter(fits, choices), self._at(fps, MAX_HARSHNESS))

    def _at(self, fps: float, harshness: float) -> Choice:
        waypoints = range(MAX_HARSHNESS + 1)
        side = math.exp(np.interp(harshness, waypoints, np.log(self._sides)))
        lossy = float(np.interp(harshness, waypoints, self._losses))
        # A rate that a default has lowered is named too, so that it gets no notice of its own.
        is_lowered = fps < max(self._source_fps, self._full_fps) and len(self._rates) > 1
        return Choice(round(side), fps if is_lowered else None, lossy)

    def _falling_rates(self) -> list[float]:
        """Return the frame rates to try, from that of a plain run down."""
        targets = SCREEN_RATES if self._is_screen else FILM_RATES
        divisors = {math.floor(self._source_fps * RATE_SLACK / target) for target in targets}
        rates = {self._source_fps / divisor for divisor in divisors if divisor > 1}
        rates.add(self._full_fps)
        least_fluid = min((fps for fps in rates if fps * RATE_SLACK >= FLUID_FPS), default=0)
        if not self._is_screen and least_fluid > UNEVEN_SAVING * FLUID_FPS:
            rates.add(FLUID_FPS)
        return sorted((fps for fps in rates if fps <= self._full_fps), reverse=True)

    def _limit(self, fps: float, next_fps: float) -> float:
        """Return the harshness past which the next rate down looks better."""
        if self._is_screen:
            return 1 if next_fps * RATE_SLACK >= TYPING_FPS else 2
        if next_fps * RATE_SLACK < FLUID_FPS:
            return 3
        is_uneven = not math.isclose(self._source_fps / next_fps, round(self._source_fps / next_fps))
        if is_uneven:
            return UNEVEN_HARSHNESS
        log_sides = np.log([self._legible_side, self._full_side])
        return float(np.interp(math.log(SIDE_PER_FPS * fps), log_sides, [2, 1]))
