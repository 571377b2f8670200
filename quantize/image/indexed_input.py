"""An input that is indexed already, and fits k, keeps its palette and its indices."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from quantize.image.frames import IndexedFrame, pack
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.palette.points import new_colors
from quantize.image.prepared import PreparedFrame, PreparedImage
from quantize.image.quantized import Quantized


def keep_indexed(image: PreparedImage, options: ImageOptions) -> Quantized | None:
    """The image as it is indexed, or None if it is not, or if the options or the codec ask for a change."""
    colors = image.source.palette
    changes = options.in_use("map", "lock", "init", "bits", "merge", "max_error", "shared")
    loses = "lossy" in options.given and options.lossy and options.quality is None  # beside `quality` it is a limit
    # In place, a second run must not lose more.
    if colors is None or options.emit == "table" or ((changes or loses) and not options.in_place):
        return None
    colors = np.ascontiguousarray(colors[: options.k])  # slots beyond k may go, if no pixel uses them
    if not image.codec.partial_alpha and not np.isin(colors[:, 3], (0, 255)).all():
        return None
    palette, first = Palette(colors, len(colors), exact=True), next(image.frames())
    if first.source.indices is not None:
        return Quantized.of(_as_stored(first, palette), palette) if first.source.indices.max() < len(colors) else None
    # An animation's frames are composed as colors, so its pixels take the first entry that has theirs.
    histogram = image.histogram()
    if (
        histogram.level
        or len(new_colors(histogram.keys, pack(colors)))
        or (histogram.n_transparent and colors[:, 3].all())
    ):
        return None
    return Quantized.by_remapping(image, palette, options)


def _as_stored(frame: PreparedFrame, palette: Palette) -> Iterator[tuple[PreparedFrame, IndexedFrame]]:
    assert frame.source.indices is not None
    yield frame, IndexedFrame(np.ascontiguousarray(frame.source.indices), palette.colors, frame.source.duration)
