"""PNG's filters, which replace each byte by its difference from a prediction, and the search for the best of them.

Samples here are (height, width, bytes in a pixel). Scanlines are (height, 1 + bytes in a row): each begins
with its filter.
"""

import math
from collections.abc import Callable

import deflate
import numpy as np

from quantize import parallel
from quantize.arrays import Floats, Uint8s
from quantize.kernels.image import scanlines as kernel

NONE, SUB, UP, AVERAGE, PAETH = FILTERS = range(5)

BAND_BYTES = 1 << 16  # of samples, which are filtered at a time
# Ways of filtering are compared by compressing a few bands quickly.
TRIAL_BANDS = 8
TRIAL_LEVEL = 4
# A photograph's indices get a smaller trial still.
INDEX_TRIAL_BANDS = 4
INDEX_TRIAL_ROWS = 8
INDEX_TRIAL_LEVEL = 1
FILTERED_HANDICAP = 1.12  # that trial misses many copies, and unfiltered indices have more of those


def filtered(samples: Uint8s, filters: Uint8s) -> Uint8s:
    """Return the scanlines of some samples, with one of (height,) filters for each row."""
    height = len(samples)
    scanlines = np.empty((height, 1 + samples[0].size), np.uint8)
    scanlines[:, 0] = filters

    def filter_band(rows: slice) -> None:
        for kind in set(filters[rows].tolist()):
            has_kind = filters[rows] == kind
            scanlines[rows][has_kind, 1:] = _residuals(samples, rows, kind)[has_kind]

    parallel.run(filter_band, _bands(samples))
    return scanlines


def unfiltered(scanlines: Uint8s, pixel_bytes: int) -> Uint8s:
    """Return the samples of some scanlines, whose filters must all be known ones."""
    height = len(scanlines)
    residuals = scanlines[:, 1:].reshape(height, -1, pixel_bytes)
    width = residuals.shape[1]
    samples = np.empty_like(residuals)
    # Each byte of a pixel is predicted apart from the others, so any four can pass for the RGBA that the kernel takes.
    for first in range(0, pixel_bytes, 4):
        part = residuals[..., first : first + 4]
        n_bytes = part.shape[2]
        as_rgba = np.pad(part, [(0, 0), (0, 0), (0, 4 - n_bytes)]).reshape(height, -1)
        decoded = np.zeros((1 + height, 4 * width), np.uint8)
        kernel.unfilter(np.hstack([scanlines[:, :1], as_rgba]), decoded, slice(0, width))
        samples[..., first : first + 4] = decoded[1:].reshape(height, width, 4)[..., :n_bytes]
    return samples


def best_filters(samples: Uint8s) -> Uint8s:
    """Return the (height,) filters with which some samples are likely to compress best.

    That is one filter for all rows, or for each row the one whose residuals are smallest.
    """
    best = int(_rough_sizes(samples, _every_way).argmin())
    if best in FILTERS:
        return np.full(len(samples), best, np.uint8)
    return np.concatenate(parallel.run(lambda rows: _calmest(_all_residuals(samples, rows)), _bands(samples)))


def for_rounded_residuals(height: int) -> Uint8s:
    """Return the (height,) filters of a picture whose residuals were rounded, by which it can also be told later.

    All are Average but the first, which predicts from the left. There Paeth does just as Sub, so encoders take Sub.
    """
    filters = np.full(height, AVERAGE, np.uint8)
    filters[0] = PAETH
    return filters


def filter_for_indices(samples: Uint8s) -> int:
    """Return the one filter that is likely to suit a photograph's (height, width, 1) indices best. This is very quick.

    Mostly that is none. But where the entries lie about one line, as grays do, neighbors have like indices.
    """
    height = len(samples)
    bands = []
    for part in parallel.spans(height, math.ceil(height / INDEX_TRIAL_BANDS)):
        top = max((part.start + part.stop - INDEX_TRIAL_ROWS) // 2, part.start)
        bands.append(slice(top, min(top + INDEX_TRIAL_ROWS, part.stop)))

    def likely_size(kind: int) -> float:
        residuals = np.concatenate([_residuals(samples, rows, kind) for rows in bands])
        size = len(deflate.deflate_compress(residuals.data, INDEX_TRIAL_LEVEL))
        return size if kind == NONE else size * FILTERED_HANDICAP

    return min((NONE, SUB, PAETH), key=likely_size)


def rough_size(samples: Uint8s) -> float:
    """Return about how many bytes some samples take with a good filter, if they are compressed quickly."""
    return float(_rough_sizes(samples, _plainest_residuals).min())


def _rough_sizes(samples: Uint8s, ways: Callable[[Uint8s, slice], list[Uint8s]]) -> Floats:
    """Return about the compressed size of some samples in each of the `ways` in which rows can be filtered."""

    def measure(rows: slice) -> list[int]:
        return [len(deflate.deflate_compress(residuals.data, TRIAL_LEVEL)) for residuals in ways(samples, rows)]

    bands = _bands(samples)
    trial_bands = bands[:: max(len(bands) // TRIAL_BANDS, 1)]
    sizes = parallel.run(measure, trial_bands)
    return np.asarray(np.sum(sizes, axis=0) * len(bands) / len(trial_bands))


def _plainest_residuals(samples: Uint8s, rows: slice) -> list[Uint8s]:
    """Return the residuals of some rows as a drawing would have them, and as a gradient or a photograph would."""
    return [_residuals(samples, rows, NONE), _residuals(samples, rows, PAETH)]


def _every_way(samples: Uint8s, rows: slice) -> list[Uint8s]:
    """Return the residuals of some rows under each filter, and then under the calmest for each row."""
    by_filter = _all_residuals(samples, rows)
    by_row = by_filter[_calmest(by_filter), np.arange(by_filter.shape[1])]
    return [*by_filter, by_row]


def _calmest(by_filter: Uint8s) -> Uint8s:
    """Return for each row the filter with the least sum of absolute residuals, given (filters, rows, bytes) of them."""
    sizes = np.minimum(by_filter, -by_filter)
    return np.asarray(sizes.sum(axis=2, dtype=np.uint32).argmin(axis=0), np.uint8)


def _bands(samples: Uint8s) -> list[slice]:
    return parallel.spans(len(samples), BAND_BYTES, samples[0].size)


def _all_residuals(samples: Uint8s, rows: slice) -> Uint8s:
    return np.stack([_residuals(samples, rows, kind) for kind in FILTERS])


def _residuals(samples: Uint8s, rows: slice, kind: int) -> Uint8s:
    """Return the (rows, bytes in a row) residuals of some rows under one filter. All around the picture are zeros."""
    n_rows = rows.stop - rows.start
    padded = np.zeros((1 + n_rows, 1 + samples.shape[1], samples.shape[2]), np.int16)
    padded[1:, 1:] = samples[rows]
    if rows.start > 0:
        padded[0, 1:] = samples[rows.start - 1]
    prediction = _prediction(kind, left=padded[1:, :-1], above=padded[:-1, 1:], corner=padded[:-1, :-1])
    residuals: Uint8s = (padded[1:, 1:] - prediction).astype(np.uint8)
    return residuals.reshape(n_rows, -1)


def _prediction(kind: int, *, left: np.ndarray, above: np.ndarray, corner: np.ndarray) -> np.ndarray | int:
    if kind == NONE:
        return 0
    if kind == SUB:
        return left
    if kind == UP:
        return above
    if kind == AVERAGE:
        return np.asarray((left + above) >> 1)
    # Paeth's is whichever of the three is nearest to left + above - corner, with ties in that order.
    to_left = np.abs(above - corner)
    to_above = np.abs(left - corner)
    to_corner = np.abs(left + above - 2 * corner)
    above_or_corner = np.where(to_above <= to_corner, above, corner)
    return np.where(to_left <= np.minimum(to_above, to_corner), left, above_or_corner)
