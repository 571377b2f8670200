"""Converting a Pillow image of any mode to 8-bit RGBA."""

from typing import Any

import numpy as np
lazy from PIL import Image

from quantize import parallel
from quantize.arrays import Mask, Uint8s
from quantize.errors import QuantizeError
from quantize.image.frames import OPAQUE, pack
from quantize.image.read import tiff_tags
from quantize.image.read.pillow_internals import copy_pixels
from quantize.image.read.tiff_tags import tags_of

COLOR_KEY_MODES = ("1", "L", "I;16", "RGB")  # in these, an image's "transparency" is a color that is not to be shown
MAX_GRAY_BITS = 16
RANGE_SLACK = 0.002  # floating-point samples may overshoot black and white by half an 8-bit level
SHARD_PIXELS = 1 << 21


def rgba(image: Image.Image) -> Uint8s:
    """Return an image as (height, width, 4), with deep samples scaled and a color key applied.

    Its color space is left alone.
    """
    image.load()
    color_key = image.info.get("transparency") if image.mode in COLOR_KEY_MODES else None
    is_keyed = None if color_key is None else _matches_key(image, color_key)

    if image.mode in ("I", "F") or image.mode.startswith("I;16") or _is_signed(image):
        image = _as_8_bit_gray(image)
    elif image.mode == "La":  # premultiplied
        image = image.convert("LA")
    if image.mode not in ("RGB", "RGBA"):
        image = image.convert("RGBA" if color_key is None else "RGB")

    pixels = copy_pixels(image)
    if image.mode == "RGB":
        _make_opaque(pixels)
    if is_keyed is not None:
        pixels[is_keyed] = 0
    return pixels


def has_deep_samples(image: Image.Image) -> bool:
    """Return whether an image's samples have more than 8 bits, as its mode or a TIFF's tags say."""
    if image.mode.startswith(("I", "F")):
        return True
    bits_by_channel: tuple[int, ...] = tags_of(image).get(tiff_tags.BITS_PER_SAMPLE, (8,))
    return max(bits_by_channel) > 8


def palette_of(image: Image.Image) -> Uint8s | None:
    """Return an indexed image's palette as (entries, 4) RGBA, unused entries too. Any other image has None."""
    levels = image.getpalette("RGBA") if image.mode == "P" else None
    if not levels:
        return None
    palette = np.array(levels, np.uint8).reshape(-1, 4)
    transparency = image.info.get("transparency")
    if isinstance(transparency, bytes):  # the alphas of the first entries
        alphas = list(transparency[: len(palette)])
        palette[: len(alphas), 3] = alphas
    elif transparency is not None:  # an index, which may lie beyond the palette
        palette[transparency : transparency + 1, 3] = 0
    return palette


def _make_opaque(pixels: Uint8s) -> None:
    """Set the alpha of (height, width, 4) pixels to 255."""
    colors = pack(pixels).reshape(-1)

    def set_alpha(span: slice) -> None:
        np.bitwise_or(colors[span], OPAQUE, out=colors[span])

    parallel.run(set_alpha, parallel.spans(len(colors), SHARD_PIXELS))


def _matches_key(image: Image.Image, color_key: Any) -> Mask:
    """Return a (height, width) mask of the pixels that have the key's color."""
    if image.mode == "1":
        color_key = bool(color_key)
    matches: Mask = np.asarray(image) == color_key
    if image.mode == "RGB":
        return np.asarray(matches.all(axis=2))
    return matches


def _is_signed(image: Image.Image) -> bool:
    return bool(tags_of(image).get(tiff_tags.SAMPLE_FORMAT) == tiff_tags.SIGNED_GRAY)


def _as_8_bit_gray(image: Image.Image) -> Image.Image:
    """Return gray of up to 16 bits, or in floating point from 0 to 1, as 8 bits. Any other range is refused."""
    samples = np.asarray(image)
    tags = tags_of(image)
    is_signed = _is_signed(image)
    if is_signed and samples.dtype == np.uint8:
        samples = samples.view(np.int8)
    if image.mode == "F":
        white = 1
    else:
        bits = tags.get(tiff_tags.BITS_PER_SAMPLE, (MAX_GRAY_BITS,))[0]
        white = 2 ** min(bits, MAX_GRAY_BITS) - 1

    has_32_bits = image.mode == "I" and image.format not in ("PNG", "PPM")  # these two have 16 bits at most
    is_in_range = -RANGE_SLACK <= samples.min() <= samples.max() <= white * (1 + RANGE_SLACK)
    if is_signed or has_32_bits or not is_in_range:
        raise _unknown_range_error(samples, image.mode)

    gray = np.rint(samples * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
    if tags.get(tiff_tags.PHOTOMETRIC) == tiff_tags.WHITE_IS_ZERO:
        gray = 255 - gray
    return Image.fromarray(gray)


def _unknown_range_error(samples: np.ndarray, mode: str) -> QuantizeError:
    kind = "floating-point" if mode == "F" else "signed or 32-bit"
    finite = samples[np.isfinite(samples)]
    if finite.size:
        values = f"from {finite.min():g} to {finite.max():g}"
    else:
        values = "that are not finite"
    if np.isnan(samples.min()):
        values += ", and NaN"
    return QuantizeError(f"has {kind} samples {values}, with no fixed black and white; scale them to 0..1 or 8 bits")
