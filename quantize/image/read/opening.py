"""Opening the reader for a file, and turning whatever a reader raises into a message for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

lazy from PIL import Image

from quantize import formats
from quantize.errors import QuantizeError
from quantize.image.read.base import BaseReader, DamagedError
from quantize.inputs import Input


@contextmanager
def file_reader(source: Input, max_pixels: int) -> Iterator[BaseReader]:
    """Open the reader for a file's format. Damage that shows inside the block becomes a QuantizeError."""
    assert source.format is not None
    with source.open() as file, reporting_damage(source.format.title):
        reader = source.format.load().Reader(file, max_pixels)
        if reader.end is not None:
            file.seek(reader.end)
            following_bytes = file.read(formats.HEAD_BYTES).lstrip()
            # Nearly always there are none, and then no signature has to be compiled.
            following = formats.input_format(following_bytes) if following_bytes else None
            if following is not None and following.kind == "image":
                raise QuantizeError("holds several pictures in a row; give them as files, or play them with --fps")
        yield reader


@contextmanager
def reporting_damage(title: str) -> Iterator[None]:
    """Make a QuantizeError of any failure to read inside the block. `title` is such as "PNG file"."""
    try:
        yield
    except QuantizeError, MemoryError, GeneratorExit:  # naming the next kind would import Pillow
        raise
    except Image.DecompressionBombError:
        raise QuantizeError("is over Pillow's own limit for this format; PIL.Image.MAX_IMAGE_PIXELS lifts it") from None
    except (DamagedError, OSError, SyntaxError, ValueError) as error:  # these come with words that a user can read
        one_line = " ".join(str(error).split())
        raise QuantizeError(f"is a damaged or unsupported {title}: {one_line}") from None
    except Exception:  # Pillow's readers raise many other kinds on bad data
        raise QuantizeError(f"is a damaged or unsupported {title}: it is cut short or malformed") from None
