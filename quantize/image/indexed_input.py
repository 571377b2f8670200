"""An input that is indexed already, and fits k, keeps its palette and its indices."""

import numpy as np

from quantize.image.frames import IndexedFrame, distinct, pack, unpack
from quantize.image.options import ImageOptions
from quantize.image.palette.fit import Palette
from quantize.image.palette.points import new_colors
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized

GLANCE_STRIDE = 16  # one row in so many is enough to show that most pictures have too many colors


def keeps_colors(options: ImageOptions) -> bool:
    """Whether the options let an indexed input have the colors that it has."""
    return options.emit != "table" and not options.in_use(
        "map", "lock", "init", "bits", "merge", "max_error", "shared", "background"
    )


def keeps_pixels(options: ImageOptions) -> bool:
    loses = "lossy" in options.given and options.lossy and options.quality is None  # beside `quality` it is a limit
    return options.in_place or (keeps_colors(options) and not loses)  # in place, a second run must not lose more


def keep_indexed(image: PreparedImage, options: ImageOptions) -> Quantized | None:
    """The image as it is indexed, or None if it is not, or if the options or the codec ask for a change."""
    colors = image.source.palette
    if colors is None and options.in_place and not image.is_animation:
        return _index_every_sample(image, options)
    if colors is None or not keeps_pixels(options):
        return None
    if image.has_frame_palettes(options):
        kept = Quantized.by_remapping(image, None, options.without_given_lossy())
        # A frame's changes may have too many colors. Then only the file's own frames can keep the pixels.
        return kept if not kept.mse or image.source.bare() is not None else None
    colors = np.ascontiguousarray(colors[: options.k])  # slots beyond k may go, if no pixel uses them
    if not image.codec.partial_alpha and not np.isin(colors[:, 3], (0, 255)).all():
        return None
    palette, stored = Palette(colors, len(colors), exact=True), image.first.source.indices
    if stored is not None:
        frame = IndexedFrame(np.ascontiguousarray(stored), colors)
        return Quantized.of_still(image, frame, palette) if stored.max() < len(colors) else None
    # An animation's frames are composed as colors, so its pixels take the first entry that has theirs.
    histogram = image.histogram()
    if (
        histogram.level
        or len(new_colors(histogram.keys, pack(colors)))
        or (histogram.n_transparent and colors[:, 3].all())
    ):
        return None
    return Quantized.by_remapping(image, palette, options.without_given_lossy())


def _index_every_sample(image: PreparedImage, options: ImageOptions) -> Quantized | None:
    """A still with an entry for each of its colors, those of transparent pixels too; or None if they are over k."""
    pixels = image.first.pixels
    if len(distinct(pixels[::GLANCE_STRIDE].ravel())) > options.k:
        return None
    colors = distinct(pixels.ravel())
    if options.lock is not None:
        colors = distinct(np.append(colors, pack(options.lock)))
    if len(colors) > options.k:
        return None
    frame = IndexedFrame(colors.searchsorted(pixels).astype(np.uint8), unpack(colors))
    return Quantized.of_still(image, frame, Palette(frame.palette, exact=True))
