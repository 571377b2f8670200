"""One SSIMULACRA2 score for a whole animation, from a sample of its frames.

It is the mean over the playing time, but at most a few points above the worst stretch that lasts long enough to be
looked at.
"""

import math
from typing import NamedTuple

from quantize.image.frames import Packed, played
lazy from quantize.image.measure.ssimulacra2 import Reference

LASTING_MS = 250  # about one fixation of the eye: what is shown for this long is looked at as a picture
LASTING_SLACK = 5  # points by which such a stretch may fall under the whole, about half a grade of the metric
LEAST_SAMPLES = 32  # frames that are scored even where they are brief; scoring one takes half as long as painting it


class Sample(NamedTuple):
    """The score of one frame."""

    score: float
    duration: float  # in milliseconds: the time that it stands for


class Scorer:
    """Scores every lasting frame, and enough of the brief ones that no lasting stretch goes unseen."""

    def __init__(self, n_source_frames: int) -> None:
        self._frames_per_sample = math.ceil(n_source_frames / LEAST_SAMPLES)
        # How far the time has come from one sample towards the next. It begins halfway, so that each sample is in the
        # middle of the time that it stands for.
        self._progress = 0.5
        self._samples: list[Sample] = []

    def add(self, source: Packed, screen: Packed, *, duration: float, n_frames: int) -> None:
        """Take the next (height, width) screen, which stands for `n_frames` equal frames and their summed duration."""
        duration = played(duration)
        sample_spacing = min(LASTING_MS, duration * self._frames_per_sample / n_frames)
        sample_duration = max(duration, sample_spacing)
        self._progress += duration / sample_duration
        is_due = self._progress >= 1
        if is_due:
            self._progress -= 1
        if is_due or not self._samples:  # the first frame is always scored
            self._samples.append(Sample(Reference(source).score(screen), sample_duration))

    def score(self) -> float:
        """Return the mean over time or, if that is lower, the score of the worst lasting stretch plus its slack."""
        worst = min(_mean_score(self._stretch_from(start)) for start in range(len(self._samples)))
        return min(_mean_score(self._samples), worst + LASTING_SLACK)

    def _stretch_from(self, start: int) -> list[Sample]:
        """Return the fewest samples that last, going round the loop, or all of them if the animation is too short."""
        n_samples = len(self._samples)
        stretch: list[Sample] = []
        while len(stretch) < n_samples and _duration(stretch) < LASTING_MS:
            stretch.append(self._samples[(start + len(stretch)) % n_samples])
        return stretch


def _duration(samples: list[Sample]) -> float:
    return sum(sample.duration for sample in samples)


def _mean_score(samples: list[Sample]) -> float:
    return sum(sample.score * sample.duration for sample in samples) / _duration(samples)
