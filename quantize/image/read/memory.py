"""Images that are in memory already: a Pillow image, an array, or a sequence of frames."""

import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from quantize import formats, parallel
from quantize.errors import QuantizeError
from quantize.image.read import pillow_internals, sequence
from quantize.image.read.base import CUT_TO_8_BITS, BaseReader, PillowReader
from quantize.inputs import Input

ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")


def as_file(source: Input, still: bool) -> Input:
    """The file behind a Pillow image, if it is certain to show the same picture; otherwise the image itself.

    A file says more than Pillow passes on, and reading it leaves the caller's image as it was.
    """
    image = source.value
    if not isinstance(image, Image.Image):
        return source._replace(value=list(image)) if isinstance(image, Iterator) else source
    whole_animation = not still and image.format in ANIMATED_FORMATS and getattr(image, "is_animated", False)
    if not whole_animation and (not pillow_internals.is_unread(image) or image.tell()):
        return source
    data = pillow_internals.file_bytes(image)
    if data is None or not formats.input_format(data[: formats.HEAD_BYTES]):
        return source
    if not whole_animation:
        fresh = type(image)(io.BytesIO(data))  # type: ignore[call-arg]
        if (fresh.size, fresh.mode, fresh.info) != (image.size, image.mode, image.info):
            return source
    return Input.of(data, source.name)


def memory_reader(value: Any, max_pixels: int, still: bool) -> BaseReader:
    if isinstance(value, Image.Image):
        reader = PillowReader(value, max_pixels, animated=not still and value.format in ANIMATED_FORMATS)
        reader.orientation = 1 if value.format == "TIFF" else reader.orientation  # Pillow turns a TIFF itself
        return reader
    if hasattr(value, "__array__") and np.ndim(value) < 4:
        array = np.asarray(value)
        reader = PillowReader(_from_array(array), max_pixels)
        if array.dtype.kind == "f" or _is_uint16(array):
            reader.losses = (CUT_TO_8_BITS,)
        return reader
    if isinstance(value, Iterable) and (frames := list(value)) and all(map(_is_picture, frames)):
        return sequence.Reader(frames[:1] if still else frames, max_pixels)
    raise QuantizeError("an image must be a path, bytes, a Pillow image, an array, or a list of those as frames")


def _is_picture(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | bytes | Image.Image | Input | sequence.Part) or getattr(
        value, "ndim", 0
    ) in (2, 3)


def _is_uint16(array: np.ndarray) -> bool:
    return array.dtype.kind == "u" and array.itemsize == 2


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim not in (2, 3) or not array.size or (array.ndim == 3 and array.shape[2] > 4):
        raise QuantizeError(f"an image's shape is (height, width) or (height, width, 1 to 4), not {array.shape}")
    if array.dtype != np.uint8:
        kind = array.dtype.kind
        white = 1 if kind in "bf" else 65535 if _is_uint16(array) else 255
        if kind not in "biuf" or not 0 <= array.min() <= array.max() <= white:
            raise QuantizeError(
                f"samples run from 0 to 255, to 65,535 as uint16, or to 1 as floats; these {array.dtype} do not"
            )
        samples, array = array, np.empty(array.shape, np.uint8)
        for rows in parallel.spans(len(array), width=array[0].size):
            array[rows] = np.rint(samples[rows] * (255 / white))
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
