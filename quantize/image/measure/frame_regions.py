"""The worst region of a whole animation, from the frames that are there long enough to be looked at closely."""

from quantize.image.frames import Area, Packed, bounding_area, played
from quantize.image.measure.worst_region import DistanceMeter, score_of, with_reach

LASTING_MS = 250  # a frame that is shown for this long is always measured
SAMPLE_SPACING_MS = 500  # and of briefer ones, one in every so long


class FrameRegions:
    """Finds the worst region of frames as they stream by. It measures only what has changed since it last looked."""

    def __init__(self) -> None:
        self._last: tuple[Packed, Packed] | None = None  # the source and the screen that were measured last
        self._unseen_ms = 0.0  # since then
        self.worst_score = score_of(0)

    def add(self, source: Packed, screen: Packed, *, duration: float) -> None:
        """Take the next (height, width) frame as it should be and as it is shown, for so many milliseconds."""
        self._unseen_ms += played(duration)
        if self._last is None:
            changed = source != screen
        elif duration >= LASTING_MS or self._unseen_ms >= SAMPLE_SPACING_MS:
            last_source, last_screen = self._last
            changed = (source != last_source) | (screen != last_screen)
        else:
            return
        self._last = source, screen
        self._unseen_ms = 0.0

        # A change alters the distances around it, and those depend on the pixels around them in turn.
        affected = _widened(bounding_area(changed))
        needed = _widened(affected)
        distances = DistanceMeter(source[needed].copy()).distances(screen[needed].copy())
        within = tuple(
            slice(inner.start - outer.start, inner.stop - outer.start)
            for inner, outer in zip(affected, needed, strict=True)
        )
        self.worst_score = min(self.worst_score, score_of(float(distances[within].max())))


def _widened(area: Area) -> Area:
    rows, columns = area
    return with_reach(rows), with_reach(columns)
