"""The edits in time: an animation is trimmed, sped up, brought to a frame rate and held at its end, in that order.

The functions take and yield any kind of frame with its duration in milliseconds. So a reader can choose its frames
before it spends time on their pixels.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from quantize.errors import QuantizeError
from quantize.image.frames import played

JITTER_MS = 3  # times that are this close count as one, since containers round their clocks
BRIEFEST_MS = 20  # the shortest delay that browsers honor in every format
RATE_SLACK = 1.005  # frame rates within this factor count as one, as 29.97 and 30 do

type Timed[AnyFrame] = tuple[AnyFrame, float]


class Timing(NamedTuple):
    """The edits in time that were asked for. The defaults change nothing."""

    start: float = 0.0  # in the input's seconds
    end: float = math.inf
    speed: float = 1.0
    fps: float | None = None  # of the result
    lower_fps: float | None = None  # the rate that a search brings footage down to, where `fps` is not given
    hold: float = 0.0  # seconds that are added to the last frame
    plays: int | None = None  # 0 is for ever, and None is as the input has it
    is_speed_given: bool = False  # even as 1, which pngquant's users type for its best effort

    @property
    def is_trimmed(self) -> bool:
        return self.start > 0 or self.end < math.inf

    @property
    def changes_pace(self) -> bool:
        """Whether any frame but the last may be left out, or be shown for another time."""
        return self.is_trimmed or self.speed != 1 or self.fps is not None

    def leaves_nothing(self, seconds: float) -> QuantizeError:
        """Return the error for a trim that begins after an input of this length has ended."""
        return QuantizeError(f"lasts {seconds:.2f} seconds, so a --trim from {self.start:g} leaves nothing")


def retimed[AnyFrame](
    frames: Iterable[Timed[AnyFrame]], timing: Timing, *, first_start: float = 0.0
) -> Iterator[Timed[AnyFrame]]:
    """Yield the frames that the edits leave, with their new durations. The first begins at the second `first_start`."""
    if timing.changes_pace:
        excerpts = _trimmed(frames, timing, first_start)
        if timing.fps is None:
            frames = _without_brief_frames(excerpts)
        else:
            frames = resampled(((excerpt.frame, excerpt.duration) for excerpt in excerpts), timing.fps)
    if timing.hold:
        frames = _held(frames, 1000 * timing.hold)
    return iter(frames)


def resampled[AnyFrame](frames: Iterable[Timed[AnyFrame]], fps: float) -> Iterator[Timed[AnyFrame]]:
    """Yield the frames that are on screen when a clock ticks `fps` times a second.

    One that lasts several ticks is yielded once, for them all. The last tick always shows the last frame.
    """
    tick_ms = 1000 / fps
    elapsed_ms = 0.0
    n_ticks_given = 0
    shown: tuple[AnyFrame, int] | None = None  # the latest frame that met a tick, and how many it met
    for frame, duration in frames:
        elapsed_ms += duration
        n_ticks = max(math.ceil((elapsed_ms - JITTER_MS) / tick_ms), 1) - n_ticks_given
        if n_ticks > 0:
            if shown is not None:
                yield shown[0], shown[1] * tick_ms
            shown = (frame, n_ticks)
            n_ticks_given += n_ticks
    assert shown is not None

    shown_frame, n_shown_ticks = shown
    last_was_missed = n_ticks <= 0
    if last_was_missed and n_ticks_given > 1:  # an only tick stays with the first frame
        n_shown_ticks -= 1
    if n_shown_ticks:
        yield shown_frame, n_shown_ticks * tick_ms
    if last_was_missed:
        yield frame, tick_ms


class _Excerpt[AnyFrame](NamedTuple):
    """A frame that a trim has left, with its milliseconds."""

    frame: AnyFrame
    duration: float  # of the part that is left, at the new speed
    old_duration: float


def _trimmed[AnyFrame](
    frames: Iterable[Timed[AnyFrame]], timing: Timing, first_start: float
) -> Iterator[_Excerpt[AnyFrame]]:
    """Yield the frames that show between the start and the end. None is read after that."""
    start_ms = 1000 * timing.start
    end_ms = 1000 * timing.end
    elapsed_ms = 1000 * first_start
    kept_until_ms = start_ms
    for frame, duration in frames:
        elapsed_ms += duration
        if start_ms and elapsed_ms <= start_ms + JITTER_MS:
            continue
        stop_ms = min(elapsed_ms, end_ms)
        yield _Excerpt(frame, (stop_ms - kept_until_ms) / timing.speed, duration)
        kept_until_ms = stop_ms
        if elapsed_ms >= end_ms - JITTER_MS:
            return
    if kept_until_ms == start_ms:
        raise timing.leaves_nothing(elapsed_ms / 1000)


def _without_brief_frames[AnyFrame](excerpts: Iterable[_Excerpt[AnyFrame]]) -> Iterator[Timed[AnyFrame]]:
    """Yield the frames, but for those that an edit has made too brief to play. Their time goes to the next one."""
    owed_ms = 0.0
    for excerpt in excerpts:
        owed_ms = round(owed_ms + excerpt.duration, 6)  # so that whole milliseconds stay whole
        least_ms = round(min(BRIEFEST_MS, excerpt.old_duration), 6)
        if owed_ms >= least_ms:
            yield excerpt.frame, owed_ms
            owed_ms = 0.0
    if owed_ms:
        yield excerpt.frame, least_ms


def _held[AnyFrame](frames: Iterable[Timed[AnyFrame]], hold_ms: float) -> Iterator[Timed[AnyFrame]]:
    """Yield the frames, with the last one shown for longer."""
    stream = iter(frames)
    frame, duration = next(stream)
    for following in stream:
        yield frame, duration
        frame, duration = following
    yield frame, played(duration) + hold_ms
