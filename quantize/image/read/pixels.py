"""From any Pillow image to 8-bit RGBA."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.arrays import Mask, Uint8s
from quantize.errors import QuantizeError
from quantize.image.frames import OPAQUE, pack
from quantize.image.read.pillow_internals import copy_pixels

ORIENTATION, BITS_PER_SAMPLE, PHOTOMETRIC, SAMPLE_FORMAT = 274, 258, 262, 339  # TIFF and EXIF tags
WHITE_IS_ZERO, SIGNED = 0, (2,)
RANGE_SLACK = 0.002  # floating-point samples may overshoot black and white by half an 8-bit level
SHARD_PIXELS = 1 << 21

_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)  # the orientations that swap width and height


def rgba(image: Image.Image) -> Uint8s:
    """(height, width, 4), with deep samples scaled and a color key applied. Color spaces are left alone."""
    image.load()
    key = image.info.get("transparency") if image.mode in ("1", "L", "I;16", "RGB") else None
    keyed = None if key is None else _matches_key(image, key)
    if image.mode in ("I", "F") or image.mode.startswith("I;16") or _tiff_tags(image).get(SAMPLE_FORMAT) == SIGNED:
        image = _scaled_gray(image)
    elif image.mode == "La":
        image = image.convert("LA")
    if image.mode not in ("RGB", "RGBA"):
        image = image.convert("RGBA" if key is None else "RGB")
    out = copy_pixels(image)
    if image.mode == "RGB":
        flat = pack(out).reshape(-1)
        parallel.run(
            lambda span: np.bitwise_or(flat[span], OPAQUE, out=flat[span]), parallel.spans(len(flat), SHARD_PIXELS)
        )
    if keyed is not None:
        out[keyed] = 0
    return out


def is_deep(image: Image.Image) -> bool:
    """Whether an image's samples have more than 8 bits, as its mode or a TIFF's tags say."""
    return image.mode.startswith(("I", "F")) or max(_tiff_tags(image).get(BITS_PER_SAMPLE, (8,))) > 8


def exif_orientation(info: Mapping[Any, Any]) -> int:
    """The orientation in the EXIF or XMP of an image's `info`. Unreadable metadata has none."""
    if "exif" not in info and "xmp" not in info:
        return 1
    holder = Image.Image()
    holder.info = {name: info[name] for name in ("exif", "xmp") if name in info}
    try:
        orientation = holder.getexif().get(ORIENTATION)
    except Exception:
        return 1
    return orientation if orientation in _UPRIGHTING else 1


def upright(array: Uint8s, orientation: int) -> Uint8s:
    """(height, width, 4) pixels or (height, width) indices, turned as the orientation says."""
    if orientation == 1:
        return array
    turned = Image.fromarray(array).transpose(_UPRIGHTING[orientation])
    return copy_pixels(turned) if array.ndim == 3 else np.asarray(turned)


def palette_of(image: Image.Image) -> Uint8s | None:
    """An indexed image's palette as (entries, 4) RGBA, with every slot; None for any other image."""
    levels = image.getpalette("RGBA") if image.mode == "P" else None
    if not levels:
        return None
    palette = np.array(levels, np.uint8).reshape(-1, 4)
    transparency = image.info.get("transparency")
    if isinstance(transparency, bytes):
        palette[: len(transparency), 3] = list(transparency[: len(palette)])
    elif transparency is not None:
        palette[transparency : transparency + 1, 3] = 0
    return palette


def _tiff_tags(image: Image.Image) -> Any:
    return getattr(image, "tag_v2", {})


def _matches_key(image: Image.Image, key: Any) -> Mask:
    same = np.asarray(image) == (bool(key) if image.mode == "1" else key)
    return np.asarray(same.all(axis=2) if image.mode == "RGB" else same)


def _scaled_gray(image: Image.Image) -> Image.Image:
    """Gray of 16 bits, or in floating point from 0 to 1, as 8 bits."""
    samples, tags = np.asarray(image), _tiff_tags(image)
    signed = tags.get(SAMPLE_FORMAT) == SIGNED
    samples = samples.view(np.int8) if signed and samples.dtype == np.uint8 else samples
    white = 1 if image.mode == "F" else 2 ** min(tags.get(BITS_PER_SAMPLE, (16,))[0], 16) - 1
    low, high = samples.min(), samples.max()
    unbounded = signed or (image.mode == "I" and image.format not in ("PNG", "PPM"))
    if unbounded or not -RANGE_SLACK <= low <= high <= white * (1 + RANGE_SLACK):
        finite = samples[np.isfinite(samples)]
        span = f"from {finite.min():g} to {finite.max():g}" if finite.size else "that are not finite"
        raise QuantizeError(
            f"has {'floating-point' if image.mode == 'F' else 'signed or 32-bit'} samples {span}"
            f"{', and NaN' if np.isnan(low) else ''}, with no fixed black and white; scale them to 0..1 or 8 bits"
        )
    gray = np.rint(samples * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(255 - gray if tags.get(PHOTOMETRIC) == WHITE_IS_ZERO else gray)
