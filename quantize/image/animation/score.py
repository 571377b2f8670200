"""One SSIMULACRA2 score for a whole animation, from a sample of its frames."""

from typing import NamedTuple

from quantize.image.frames import Packed, played
lazy from quantize.image.measure.ssimulacra2 import Reference

LASTING_MS = 250  # about one fixation of the eye: what is shown for this long is looked at as a picture
LASTING_SLACK = 5  # points by which such a stretch may fall under the whole, about half a grade of the metric
SPREAD_FRAMES = 32  # are scored even where they are brief; scoring one takes half as long as painting it


class Sample(NamedTuple):
    score: float
    duration: float  # in milliseconds: the time that it stands for


class Scorer:
    """Scores every lasting frame, and enough of the brief ones that no lasting stretch goes unseen."""

    def __init__(self, n_frames: int) -> None:
        self._frames_per_sample = -(-n_frames // SPREAD_FRAMES)
        self._due = 0.5  # a brief frame is scored when this reaches 1
        self._samples: list[Sample] = []

    def add(self, source: Packed, screen: Packed, duration: float, n_frames: int) -> None:
        """Take the next (height, width) screen, which stands for so many equal frames and their summed duration."""
        duration = played(duration)
        spacing = min(LASTING_MS, duration * self._frames_per_sample / n_frames)
        stands_for = max(duration, spacing)
        self._due += duration / stands_for
        if self._due >= 1:
            self._due -= 1
        elif self._samples:
            return
        self._samples.append(Sample(Reference(source).score(screen), stands_for))

    def score(self) -> float:
        """The mean over time or, if that is lower, the worst lasting stretch plus its slack."""
        stretches = (_mean(self._stretch_from(start)) for start in range(len(self._samples)))
        return min(_mean(self._samples), min(stretches) + LASTING_SLACK)

    def _stretch_from(self, start: int) -> list[Sample]:
        """The fewest samples that last, going round the loop; or all of them, in an animation that is too short."""
        stretch: list[Sample] = []
        while len(stretch) < len(self._samples) and sum(sample.duration for sample in stretch) < LASTING_MS:
            stretch.append(self._samples[(start + len(stretch)) % len(self._samples)])
        return stretch


def _mean(samples: list[Sample]) -> float:
    return sum(score * duration for score, duration in samples) / sum(sample.duration for sample in samples)
