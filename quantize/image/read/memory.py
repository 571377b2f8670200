"""Reading images that are in memory already: Pillow images and arrays."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from quantize import formats, parallel
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError
from quantize.image.read import pillow_internals
from quantize.image.read.base import CUT_TO_8_BITS, BaseReader
from quantize.image.read.orientation import UPRIGHT
from quantize.image.read.pillow_reader import PillowReader
from quantize.inputs import Input

ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")  # Pillow's names. The frames of any other are pages or previews
IMAGE_AXES = (2, 3)  # an array is (height, width) or (height, width, channels)
MAX_CHANNELS = 4


def prefer_file(source: Input, *, still: bool) -> Input:
    """Return an object in the form that is best to read, and that can be read more than once.

    A Pillow image gives way to the file behind it, if that is certain to show the same picture. A file says more than
    Pillow passes on, and reading it leaves the caller's image as it was. An iterator of frames becomes a list.
    """
    if isinstance(source.value, Image.Image):
        data = _equivalent_file(source.value, still=still)
        if data is not None:
            return Input.of(data, source.name)
    elif isinstance(source.value, Iterator):
        return source._replace(value=list(source.value))
    return source


def is_one_image(value: Any) -> bool:
    """Return whether an object is a Pillow image, or an array that has no axis for frames."""
    if isinstance(value, Image.Image):
        return True
    return hasattr(value, "__array__") and np.ndim(value) <= max(IMAGE_AXES)


def reader_for(value: Any, max_pixels: int, *, still: bool) -> BaseReader:
    """Return the reader for a Pillow image or an array. With `still`, an animation gives only its current frame."""
    if not is_one_image(value):
        raise QuantizeError("an image must be a path, bytes, a Pillow image, an array, or a list of those as frames")
    if isinstance(value, Image.Image):
        reader = PillowReader(value, max_pixels, animated=not still and value.format in ANIMATED_FORMATS)
        if value.format == "TIFF":
            reader.orientation = UPRIGHT  # Pillow turns a TIFF itself
        return reader

    array = np.asarray(value)
    reader = PillowReader(_image_from(array), max_pixels)
    if array.dtype.kind == "f" or _is_uint16(array):
        reader.losses = (CUT_TO_8_BITS,)
    return reader


def _equivalent_file(image: Image.Image, *, still: bool) -> bytes | None:
    """Return the file that an image was opened from, or None if it is gone or may show something else."""
    is_animation = not still and image.format in ANIMATED_FORMATS and getattr(image, "is_animated", False)
    if not is_animation:
        is_as_opened = pillow_internals.is_unread(image) and image.tell() == 0
        if not is_as_opened:
            return None
    data = pillow_internals.file_bytes(image)
    if data is None or not formats.input_format(data[: formats.HEAD_BYTES]):
        return None
    if is_animation:
        return data

    # Without decoding it, the caller may still have changed its `info`, or its size and mode by `draft`.
    reopened = type(image)(io.BytesIO(data))  # type: ignore[call-arg]
    if reopened.size != image.size or reopened.mode != image.mode or reopened.info != image.info:
        return None
    return data


def _image_from(array: np.ndarray) -> Image.Image:
    """Return an array of gray, gray and alpha, RGB or RGBA samples as an 8-bit Pillow image."""
    n_channels = array.shape[2] if array.ndim == 3 else None
    if array.ndim not in IMAGE_AXES or not array.size or (n_channels or 1) > MAX_CHANNELS:
        raise QuantizeError(f"an image's shape is (height, width) or (height, width, 1 to 4), not {array.shape}")
    if array.dtype != np.uint8:
        array = _as_8_bits(array)
    if n_channels == 1:
        array = array[..., 0]
    return Image.fromarray(array)


def _as_8_bits(samples: np.ndarray) -> Uint8s:
    """Return samples scaled to run from 0 to 255. Their type says which value is white."""
    if samples.dtype.kind in "bf":
        white = 1
    elif _is_uint16(samples):
        white = 65535
    else:
        white = 255
    is_numeric = samples.dtype.kind in "biuf"
    if not is_numeric or not 0 <= samples.min() <= samples.max() <= white:
        raise QuantizeError(
            f"samples run from 0 to 255, to 65,535 as uint16, or to 1 as floats; these {samples.dtype} do not"
        )
    levels = np.empty(samples.shape, np.uint8)
    for rows in parallel.spans(len(levels), width=levels[0].size):  # so that the floats never take much memory
        levels[rows] = np.rint(samples[rows] * (255 / white))
    return levels


def _is_uint16(array: np.ndarray) -> bool:
    """Return whether an array has unsigned 16-bit samples, in either byte order."""
    return array.dtype.kind == "u" and array.itemsize == 2
