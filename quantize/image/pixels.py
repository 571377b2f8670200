"""From any Pillow image to 8-bit RGBA."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from quantize import parallel
from quantize.errors import QuantizeError
from quantize.image.picture import OPAQUE, Bytes, words

ORIENTATION, BITS_PER_SAMPLE, PHOTOMETRIC, SAMPLE_FORMAT = 274, 258, 262, 339
_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def rgba(image: Image.Image) -> Bytes:
    """(height, width, 4), with deep samples scaled and color keys applied. Profiles are the caller's business."""
    key = _color_key(image)
    keyed = None if key is None else _matches(image, key)
    image.load()
    if image.mode in ("I", "F") or image.mode.startswith("I;16") or _tags(image).get(SAMPLE_FORMAT) == (2,):
        image = _scaled_gray(image)
    elif image.mode == "La":
        image = image.convert("LA")
    if image.mode not in ("RGB", "RGBA"):
        image = image.convert("RGBA" if key is None else "RGB")

    # Pillow keeps RGB as four bytes a pixel too, so pasting into a mapped array is the only copy.
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    Image.frombuffer("RGBA", image.size, pixels, "raw", "RGBA", 0, 1).im.paste(image.im, (0, 0, *image.size))
    if image.mode == "RGB":
        flat = words(pixels).reshape(-1)
        parallel.run(lambda span: np.bitwise_or(flat[span], OPAQUE, out=flat[span]), parallel.spans(len(flat), 1 << 21))
    if keyed is not None:
        pixels[keyed] = 0
    return pixels


def orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied to a loaded image. Unreadable EXIF has none."""
    if not any(name in image.info for name in ("exif", "xmp", "Raw profile type exif", "XML:com.adobe.xmp")):
        return 1
    try:
        turn = image.getexif().get(ORIENTATION)
    except Exception:
        return 1
    return turn if turn in _UPRIGHTING and image.format != "TIFF" else 1


def upright(pixels: Bytes, turn: int) -> Bytes:
    return pixels if turn == 1 else rgba(Image.fromarray(pixels).transpose(_UPRIGHTING[turn]))


def _tags(image: Image.Image) -> Any:
    return getattr(image, "tag_v2", {})


def _color_key(image: Image.Image) -> Any:
    return image.info.get("transparency") if image.mode in ("1", "L", "I;16", "RGB") else None


def _matches(image: Any, key: Any) -> np.ndarray:
    """Where the samples, as stored, equal the color key. Pillow rescales some depths but not their keys."""
    stored = image.tile[0].args if image.format == "PNG" and image.tile else None
    if stored == "RGB;16B":
        start = image.fp.tell()
        image.fp.seek(0)
        low = type(image)(image.fp)
        low.tile = [low.tile[0]._replace(args="RGB;16L")]
        low_bytes = np.asarray(low)
        image.fp.seek(start)
        return np.asarray(((np.asarray(image).astype(np.uint16) << 8 | low_bytes) == key).all(axis=2))
    if image.mode == "RGB":
        return np.asarray((np.asarray(image) == key).all(axis=2))
    levels = {"L;2": 3, "L;4": 15}.get(stored or "", 255)
    samples = np.asarray(image.convert("L") if image.mode == "1" else image)
    return np.asarray(samples == (key * 255 // levels if key <= levels else key))


def _scaled_gray(image: Image.Image) -> Image.Image:
    samples, tags = np.asarray(image), _tags(image)
    signed = tags.get(SAMPLE_FORMAT) == (2,)
    samples = samples.view(np.int8) if signed and samples.dtype == np.uint8 else samples
    white = 1 if image.mode == "F" else 2 ** min(tags.get(BITS_PER_SAMPLE, (16,))[0], 16) - 1
    low, high = samples.min(), samples.max()
    if (
        signed
        or (image.mode == "I" and image.format not in ("PNG", "PPM"))
        or not -0.002 <= low <= high <= white * 1.002
    ):
        finite = samples[np.isfinite(samples)]
        span = f"from {finite.min():g} to {finite.max():g}" if finite.size else "that are not finite"
        raise QuantizeError(
            f"has {'floating-point' if image.mode == 'F' else 'signed or 32-bit'} samples {span}"
            f"{', and NaN' if np.isnan(low) else ''}, with no fixed black and white; scale them to 0..1 or 8 bits"
        )
    gray = np.rint(samples * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(255 - gray if tags.get(PHOTOMETRIC) == 0 else gray)


def palette_of(image: Image.Image) -> Bytes:
    """An indexed image's palette, with every slot."""
    if image.mode == "L" and image.format == "GIF":  # Pillow drops a palette that is the gray ramp
        image = image.convert("P")
    levels = image.getpalette("RGBA") if image.mode == "P" else None
    if not levels:
        raise QuantizeError("is not an indexed image, so it has no palette; make one with --emit table")
    palette = np.array(levels, np.uint8).reshape(-1, 4)
    transparency = image.info.get("transparency")
    if isinstance(transparency, bytes):
        palette[: len(transparency), 3] = list(transparency[: len(palette)])
    elif transparency is not None:
        palette[transparency : transparency + 1, 3] = 0
    return palette
