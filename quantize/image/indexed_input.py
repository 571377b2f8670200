"""An input that is indexed already, and fits k, keeps its palette and its indices."""

import numpy as np

from quantize.arrays import Uint8s
from quantize.image.frames import IndexedFrame, distinct, has_partial_alpha, pack, unpack
from quantize.image.palette.palette import Palette
from quantize.image.palette.points import new_colors
from quantize.image.prepared import PreparedImage
from quantize.image.quantized import Quantized, QuantizedStill
from quantize.image.quantizer import Quantizer
from quantize.image.settings import ImageSettings

GLANCE_STRIDE = 16  # one row in so many is enough to show that most pictures have too many colors


def must_keep_pixels(image: PreparedImage, settings: ImageSettings) -> bool:
    """Return whether an indexed input that fits k is to come out with the very pixels that it has."""
    has_quality = settings.search.quality is not None
    if has_quality and image.source.metadata.source_format == "gif":  # it is indexed because its format must be
        return False
    if settings.keep.in_place:  # a second run must not lose more
        return True
    remap = settings.remap
    # Beside a quality, `lossy` is only an upper bound.
    asks_for_loss = remap.lossy > 0 and not remap.lossy_is_auto and not has_quality
    return settings.may_keep_colors and not asks_for_loss


def with_own_palette(image: PreparedImage, settings: ImageSettings) -> Quantized | None:
    """Return the image with the palette that it came with, or None if it has none or the output cannot hold it."""
    colors = image.source.palette
    if colors is None:
        if settings.keep.in_place and not image.is_animation:
            return _with_entry_for_each_color(image, settings)
        return None

    settings = settings.with_remap(lossy_is_auto=True)  # so that an exact palette loses nothing
    if not image.needs_one_palette:
        quantized = Quantizer(image, settings).quantize()
        # A frame's changes may have too many colors. Then only the file's own frames can keep the pixels.
        if quantized.is_exact or image.source.file_without_metadata() is not None:
            return quantized
        return None

    colors = np.ascontiguousarray(colors[: settings.palette.k])  # entries beyond k may go, if no pixel uses them
    if not image.codec.partial_alpha and has_partial_alpha(colors):
        return None
    palette = Palette(colors, n_supplied=len(colors), exact=True)
    indices = image.first.source.indices
    if indices is not None:
        if indices.max() >= len(colors):
            return None
        return QuantizedStill(image, IndexedFrame(np.ascontiguousarray(indices), colors), palette)
    # An animation's frames are composed as colors, so each pixel takes the first entry that has its color.
    if not _holds_every_color(colors, image):
        return None
    return Quantizer(image, settings, fixed=palette).quantize()


def _holds_every_color(colors: Uint8s, image: PreparedImage) -> bool:
    histogram = image.histogram()
    if not histogram.is_exact:  # it has had to merge colors, so there are far too many
        return False
    if histogram.n_transparent and colors[:, 3].all():
        return False
    return len(new_colors(histogram.keys, pack(colors))) == 0


def _with_entry_for_each_color(image: PreparedImage, settings: ImageSettings) -> Quantized | None:
    """Return a still with an entry for each color, even those of transparent pixels, or None if they are over k."""
    pixels = image.first.pixels
    k = settings.palette.k
    if len(distinct(pixels[::GLANCE_STRIDE].ravel())) > k:
        return None
    colors = distinct(pixels.ravel())
    if settings.palette.lock is not None:
        colors = distinct(np.append(colors, pack(settings.palette.lock)))
    if len(colors) > k:
        return None
    frame = IndexedFrame(colors.searchsorted(pixels).astype(np.uint8), unpack(colors))
    return QuantizedStill(image, frame, Palette(frame.palette, exact=True))
