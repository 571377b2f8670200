"""Where a result differs most visibly from its original, and how much.

SSIMULACRA2 is a mean, so a picture can score well with one part spoiled. Butteraugli judges each place alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize import parallel
from quantize.arrays import Float32s, Uint8s
from quantize.image.frames import OPAQUE, Packed, pack
from quantize.image.measure.butteraugli import Original
from quantize.image.measure.ssimulacra2 import BLACK, WHITE

# This puts Butteraugli on SSIMULACRA2's scale: a spot that is hard to see scores 91 or more, and a plain one under 82.
POINTS_PER_DISTANCE = 6
REGION_SIDE = 64  # pixels, which is about as far as the metric looks

# Threads take a slab of rows each. All these numbers of rows are even, so that every slab is halved alike.
SLAB_PIXELS = 1 << 19
MIN_SLAB_ROWS = 256
REACH = 48  # pixels: a change any further off makes almost no difference to a distance
MAX_KEPT_PIXELS = 1 << 21  # the bands of an original take 70 bytes a pixel, so a larger one's are made again each time
FEW_COLUMNS_SHARE = 0.5  # a part of a slab takes twice as long for each pixel, since its original's bands are not kept


class WorstRegion(NamedTuple):
    """The rectangle around a picture's most visible change, in pixels."""

    score: float  # on SSIMULACRA2's scale: 100 for no change, and 90 for one that is hard to see
    left: int
    top: int
    width: int
    height: int


def worst_region(original: Uint8s, result: Uint8s) -> WorstRegion:
    """Return the worst region of a result. Both pictures are (height, width, 3) RGB or (height, width, 4) RGBA."""
    distances = DistanceMeter(_packed(original)).distances(_packed(result))
    height, width = distances.shape
    y, x = divmod(int(distances.argmax()), width)
    return WorstRegion(
        score=score_of(float(distances[y, x])),
        left=max(min(x - REGION_SIDE // 2, width - REGION_SIDE), 0),
        top=max(min(y - REGION_SIDE // 2, height - REGION_SIDE), 0),
        width=min(REGION_SIDE, width),
        height=min(REGION_SIDE, height),
    )


def score_of(distance: float) -> float:
    """Return a Butteraugli distance as a score on SSIMULACRA2's scale."""
    return 100 - POINTS_PER_DISTANCE * distance


def distance_for(score: float) -> float:
    """Return the Butteraugli distance that has this score."""
    return (100 - score) / POINTS_PER_DISTANCE


class DistanceMeter:
    """Measures how visibly each pixel of any number of results differs from one original."""

    def __init__(self, pixels: Packed) -> None:
        """Take the (height, width) pixels of the original."""
        self._pixels = pixels
        self._grounds = (BLACK, WHITE) if pixels.min() < OPAQUE else (BLACK,)
        self._kept: dict[tuple[int, int], Original] = {}  # by a slab's top row, and the ground

    def distances(self, pixels: Packed) -> Float32s:
        """Return the distance of each of (height, width) pixels: with alpha, the larger over black and over white."""
        height, width = pixels.shape
        distances = np.zeros((height, width), np.float32)

        def measure(pairs: slice) -> None:
            slab = distances[2 * pairs.start : 2 * pairs.stop]
            margin = min(2 * pairs.start, REACH)
            rows = slice(2 * pairs.start - margin, 2 * pairs.stop + REACH)
            for columns in _columns_to_measure(pixels[rows] != self._pixels[rows]):
                seen = with_reach(columns)
                inside = slice(margin, margin + len(slab)), slice(columns.start - seen.start, columns.stop - seen.start)
                for ground in self._grounds:
                    found = self._original(rows, seen, ground).distances(np.ascontiguousarray(pixels[rows, seen]))
                    worst: Float32s = slab[:, columns]
                    found_inside: Float32s = found[inside]
                    np.maximum(worst, found_inside, out=worst)

        slab_rows = max(SLAB_PIXELS // width, MIN_SLAB_ROWS)
        parallel.run(measure, parallel.spans((height + 1) // 2, size=slab_rows // 2))
        return distances

    def _original(self, rows: slice, columns: slice, ground: int) -> Original:
        pixels = np.ascontiguousarray(self._pixels[rows, columns])
        is_whole_slab = pixels.shape[1] == self._pixels.shape[1]
        if not is_whole_slab or self._pixels.size * len(self._grounds) > MAX_KEPT_PIXELS:
            return Original(pixels, ground)
        if (rows.start, ground) not in self._kept:
            self._kept[rows.start, ground] = Original(pixels, ground)
        return self._kept[rows.start, ground]


def with_reach(span: slice) -> slice:
    """Return rows or columns with the metric's reach around them. The first is even, to be halved as the whole is."""
    return slice(max(span.start - span.start % 2 - REACH, 0), span.stop + REACH)


def _columns_to_measure(is_changed: NDArray[np.bool_]) -> list[slice]:
    """Return the spans of columns that the changes in (height, width) pixels reach, or all columns if they are many."""
    width = is_changed.shape[1]
    changed = np.flatnonzero(is_changed.any(axis=0))
    if len(changed) == 0:
        return []
    # Changes reach both ways, and each span is measured with a margin as wide again.
    groups = np.split(changed, np.flatnonzero(np.diff(changed) > 4 * REACH) + 1)
    spans = [with_reach(slice(int(group[0]), int(group[-1]) + 1)) for group in groups]
    n_columns = sum(span.stop - span.start + 2 * REACH for span in spans)
    return spans if n_columns <= FEW_COLUMNS_SHARE * width else [slice(0, width)]


def _packed(picture: Uint8s) -> Packed:
    rgba = np.full((*picture.shape[:2], 4), 255, np.uint8)
    rgba[..., : picture.shape[2]] = picture
    return pack(rgba)
