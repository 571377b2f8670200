"""Finding the stills in a file that holds one after another, as a program that writes frames to a pipe makes."""

import io
from typing import NamedTuple, TypeGuard

from quantize import formats
from quantize.errors import QuantizeError
from quantize.formats import InputFormat
from quantize.image.read.base import BaseReader
from quantize.image.read.opening import reporting_damage
from quantize.inputs import Input

FIRST_READ_BYTES = 1 << 20  # read to find where the first picture ends; the amount doubles until that shows
PADDING = b"\0 \t\r\n"  # the bytes that may stand between pictures


class Part(NamedTuple):
    """A range of a file's bytes, such as holds one of several pictures."""

    file: Input
    start: int
    length: int

    def read(self) -> bytes:
        with self.file.open() as file:
            file.seek(self.start)
            return file.read(self.length)


def stills_in(source: Input, max_pixels: int) -> list[Input] | list[Part]:
    """Return the stills in a file: the file itself, or its parts. An animation, a video or a table has none."""
    if not _is_picture_format(source.format):
        return []
    file_size = source.size()
    parts: list[Part] = []
    start = 0
    read_length = FIRST_READ_BYTES
    while start < file_size:
        data = Part(source, start, read_length).read()
        reaches_file_end = start + read_length >= file_size
        part_format = formats.input_format(data[: formats.HEAD_BYTES])
        if not _is_picture_format(part_format):
            if len(parts) == 1:  # one picture with trailing bytes, which viewers pass over
                break
            raise QuantizeError(f"has something that is no picture after frame {len(parts):,}")

        try:
            reader = _read_headers(data, part_format, max_pixels)
        except QuantizeError:
            if not reaches_file_end:  # the picture may only be longer than what was read
                read_length *= 2
                continue
            if parts:
                raise QuantizeError(f"is cut short or damaged at frame {len(parts) + 1:,}") from None
            raise
        is_animation = reader.plays is not None
        if is_animation and not parts:
            return []

        # A JPEG may end in a preview of another size. That is passed over in a file on disk that seems to hold one
        # picture. In a pipe, or after other frames, it is the next frame.
        next_is_frame = bool(parts) or source.path is None
        length = reader.end
        if not length and next_is_frame:
            length = reader.possible_end
        shows_what_follows = length and length + formats.HEAD_BYTES <= len(data)
        if not shows_what_follows and not reaches_file_end:
            read_length *= 2
            continue

        length = length or len(data)
        parts.append(Part(source, start, length))
        n_unused_bytes = len(data[length:].lstrip(PADDING))
        start += len(data) - n_unused_bytes
        read_length = 2 * length + formats.HEAD_BYTES  # the next picture is likely to be about as long
    return parts if len(parts) > 1 else [source]


def _is_picture_format(found: InputFormat | None) -> TypeGuard[InputFormat]:
    return found is not None and found.kind == "image" and found != formats.VIDEO


def _read_headers(data: bytes, data_format: InputFormat, max_pixels: int) -> BaseReader:
    with reporting_damage(data_format.title):
        reader: BaseReader = data_format.load().Reader(io.BytesIO(data), max_pixels)
    return reader
