"""From an image file to a `Picture`."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from PIL import Image

from quantize.errors import QuantizeError
from quantize.image import pixels, profiles
from quantize.image.chunks import read_chunks
from quantize.image.formats import HEAD, MAX_PIXELS, image_format
from quantize.image.picture import Bytes, Picture, Timing

# Naming the reader keeps Pillow from loading, or trying, any other.
_PLUGINS = {
    "png": "Png", "jpeg": "Jpeg", "gif": "Gif", "webp": "WebP", "avif": "Avif", "tiff": "Tiff", "bmp": "Bmp",
    "ppm": "Ppm",
}  # fmt: skip


def decode(file: IO[bytes], srgb: bool = False, max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode a seekable file whole. Unless `srgb`, an RGB color space is described in chunks, not converted."""
    file.seek(0)
    head = file.read(HEAD)
    kind = image_format(head)
    if kind is None:
        raise QuantizeError("is not an image in a format that quantize reads")
    Image.MAX_IMAGE_PIXELS = max_pixels  # for frames and tiles that are larger than the header says
    try:
        return _decode(file, kind, head, srgb, max_pixels)
    except (QuantizeError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(f"{int(re.findall(r'[0-9]+', str(error))[0]):,} pixels", max_pixels) from None
    except Exception as error:  # Pillow's readers raise many kinds on bad data
        detail = error if isinstance(error, OSError | SyntaxError | ValueError) else "it is cut short or malformed"
        raise QuantizeError(f"is a damaged or unsupported {kind.upper()} file: {detail}") from None


def _too_large(size: str, max_pixels: int) -> QuantizeError:
    return QuantizeError(f"has {size}, over the limit of {max_pixels:,}; --max-pixels lifts it")


def _decode(file: IO[bytes], kind: str, head: bytes, srgb: bool, max_pixels: int) -> Picture:
    tags = dict(read_chunks(file, until=b"IDAT")) if kind == "png" else {}
    file.seek(0)
    plugin: Any = import_module(f"PIL.{_PLUGINS[kind]}ImagePlugin")
    if kind == "png":
        plugin.MAX_TEXT_CHUNK = plugin.MAX_TEXT_MEMORY  # editors leave megabytes of history in one chunk
    image = getattr(plugin, f"{_PLUGINS[kind]}ImageFile")(file)
    count = getattr(image, "n_frames", 1) if kind in ("png", "gif", "webp", "avif") else 1
    if image.width * image.height * count > max_pixels:
        size = f"{image.width} x {image.height}{f' x {count} frames' if count > 1 else ''}"
        raise _too_large(f"{size} = {image.width * image.height * count:,} pixels", max_pixels)
    notices: tuple[str, ...] = ()
    turned_by_pillow = 1
    if kind == "tiff":
        _silence_libtiff()
        turned_by_pillow = image.tag_v2.get(pixels.ORIENTATION, 1)
        notices = ("only page 1 was read; page 2 and any after it were left out",) if image.is_animated else ()
    if kind == "avif" and "icc_profile" not in image.info:
        tags = _avif_color(head)
    treatment = profiles.treatment(image, tags, srgb)

    timing = None
    if count == 1:
        image.decodermaxblock = 1 << 20
        frames = [treatment.to_rgba(image)]
    elif kind == "png":
        from quantize.image import apng

        frames, timing = apng.read_frames(file, treatment.to_rgba)
    else:
        frames, timing = _read_frames(image, count, treatment.to_rgba)
    turn = 1 if timing and kind == "png" else pixels.orientation(image)
    chunks = treatment.chunks + profiles.resolution(image, tags, sideways=max(turn, turned_by_pillow) > 4)
    del image  # its pixels are as large as ours
    frames = [pixels.upright(frame, turn) for frame in frames]
    return Picture(frames, kind, timing, chunks, notices + treatment.notices)


def _read_frames(image: Any, count: int, to_rgba: Callable[[Image.Image], Bytes]) -> tuple[list[Bytes], Timing]:
    loop = image.info.get("loop")
    # A GIF counts repeats after the first play, and plays once if it does not say.
    plays = (1 if loop is None else loop and loop + 1) if image.format == "GIF" else loop or 0
    frames, milliseconds = [], []
    for index in range(count):
        image.seek(index)
        frames.append(to_rgba(image))
        milliseconds.append(float(image.info.get("duration", 0)))
        if frames[-1].shape != frames[0].shape:
            raise OSError("a frame lies outside the canvas")
    return frames, Timing(tuple(milliseconds), plays)


def _silence_libtiff() -> None:
    """It would print its own line about a damaged file, beside the error that Pillow raises."""
    with suppress(OSError, AttributeError):
        ctypes.CDLL(import_module("PIL._imaging").__file__).TIFFSetErrorHandler(None)


def _avif_color(head: bytes) -> dict[bytes, bytes]:
    """An AVIF's color box, which Pillow does not pass on, as a PNG chunk. 2 means unspecified."""
    box = re.search(rb"colrnclx\x00(.)\x00(.)", head, re.DOTALL)
    if box is None:
        return {}
    primaries, transfer = ord(box[1]), ord(box[2])
    return {b"cICP": bytes([1 if primaries == 2 else primaries, 13 if transfer == 2 else transfer, 0, 1])}
