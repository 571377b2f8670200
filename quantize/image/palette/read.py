"""Reading a palette from whatever a user gives: a file, a picture, a list of colors, or rows of numbers.

Entries keep their order, duplicates and all.
"""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from quantize import formats
from quantize.arrays import Uint8s
from quantize.errors import QuantizeError, reading
from quantize.image.constants import DEFAULT_MAX_PIXELS, MAX_COLORS
from quantize.image.frames import pack, unpack, without_hidden_color, without_repeats
from quantize.image.palette import act
from quantize.image.palette.names import NO_NAME, Names
from quantize.image.palette.parse import Entry, parse_file, parse_list
from quantize.image.read.source_image import SourceImage
from quantize.inputs import Input, read_file
from quantize.text import decoded

MAX_CATALOG_ENTRIES = 4096  # every color of 12 bits
LONGEST_NAME = 200  # the most characters of a list of colors that are tried as a file's name

_HASH_LIST = r"\s*#[^./\\]*"  # it begins with #, and has neither an extension nor a folder
_BARE_LIST = r"[0-9a-fA-F]{6}(\s*[,=]\s*[0-9a-fA-F]{6})+"
_NAME_LIST = r"[a-zA-Z ]+(,[a-zA-Z ]+)+"  # such as black,white
_BINARY_CHARACTER = r"[\0-\x08\x0e-\x1f\ufffd]"  # a control character, or what bytes that are no text decode to


class LoadedPalette(NamedTuple):
    """A palette as the user gave it."""

    colors: Uint8s  # (entries, 4) RGBA
    device_colors: Uint8s | None = None  # (entries, 4): if the colors are a device's inks, what its files have for them
    names: Names = ()


def as_palette(colors: Any) -> Uint8s:
    """Return (entries, 4) RGBA for anything that `load_palette` takes. Of a device's pairs, these are the inks."""
    return load_palette(colors).colors


def load_palette(colors: Any, *, may_be_catalog: bool = False) -> LoadedPalette:
    """Return the palette in a file, in `"#rrggbb,..."`, in a picture of few colors, or in rows of RGB(A).

    It has at most 256 entries, unless it `may_be_catalog`.
    """
    if isinstance(colors, str | os.PathLike) and not _is_color_list(colors):
        with reading(os.fsdecode(colors)):
            if re.fullmatch(_NAME_LIST, os.fsdecode(colors)) and not os.path.lexists(colors):
                raise QuantizeError("is not a file; write a list of colors as hex codes, such as '#000000,#ffffff'")
            return _checked(_from_file(read_file(colors)), may_be_catalog=may_be_catalog)
    return _checked(_from_memory(colors), may_be_catalog=may_be_catalog)


def _checked(palette: LoadedPalette, *, may_be_catalog: bool) -> LoadedPalette:
    """Return the palette, or raise QuantizeError if it has too few entries or too many."""
    n_entries = len(palette.colors)
    if n_entries > MAX_CATALOG_ENTRIES and may_be_catalog:
        raise QuantizeError(f"has {n_entries:,} colors, and the most to choose from is {MAX_CATALOG_ENTRIES:,}")
    if not n_entries or (n_entries > MAX_COLORS and not may_be_catalog):
        advice = "; give it to --map with -k, to have the best chosen" if 0 < n_entries <= MAX_CATALOG_ENTRIES else ""
        raise QuantizeError(f"has {n_entries:,} colors, and a palette holds from 1 to 256{advice}")
    return palette


def _from_memory(colors: Any) -> LoadedPalette:
    if isinstance(colors, Image.Image) or getattr(colors, "ndim", 0) == 3:
        return LoadedPalette(_from_picture(colors))
    if isinstance(colors, str):
        return _from_entries(parse_list(colors))
    if _is_list_of_strings(colors):
        return _from_entries(parse_list(",".join(colors)))
    return LoadedPalette(_from_rows(colors))


def _is_color_list(text: str | os.PathLike[str]) -> bool:
    """Return whether an argument lists colors, and does not name a file."""
    if not isinstance(text, str):
        return False
    if not re.fullmatch(_HASH_LIST, text) and not re.fullmatch(_BARE_LIST, text):
        return False
    return not Path(text[:LONGEST_NAME]).exists()


def _is_list_of_strings(colors: Any) -> bool:
    try:
        return len(colors) > 0 and all(isinstance(color, str) for color in colors)
    except TypeError, ValueError:
        return False


def _from_rows(colors: Any) -> Uint8s:
    wrong_rows = QuantizeError("a palette is rows of RGB or RGBA, in whole numbers from 0 to 255")
    if not hasattr(colors, "__len__"):  # such as a number, or an iterator
        raise wrong_rows
    if getattr(colors, "shape", None) == (0, 4):
        raise QuantizeError("the palette is empty, since the picture is in true color; give k to get one")
    try:
        rows = np.array([(*color, 255) if len(color) == 3 else color for color in colors], np.float64)
    except TypeError, ValueError:
        raise wrong_rows from None
    if rows.shape[1:] != (4,) or not np.isin(rows, np.arange(256)).all():
        raise wrong_rows
    return rows.astype(np.uint8)


def _from_file(data: bytes) -> LoadedPalette:
    """Return the palette of a palette file or of a picture. They are told apart by their content."""
    format = formats.input_format(data[: formats.HEAD_BYTES])
    if format is not None and format.kind == "image":
        return LoadedPalette(_from_picture(data))
    text = decoded(data)
    if len(data) in act.FILE_SIZES and not _is_lines_of_text(text):  # an .act file has no signature
        return LoadedPalette(act.decode(data))
    return _from_entries(parse_file(text))


def _is_lines_of_text(text: str) -> bool:
    return "\n" in text and not re.search(_BINARY_CHARACTER, text)


def _from_entries(entries: list[Entry]) -> LoadedPalette:
    colors = np.array([entry.color for entry in entries], np.uint8)
    names = tuple(entry.name for entry in entries)
    if all(name == NO_NAME for name in names):
        names = ()
    if all(entry.device_color is None for entry in entries):
        return LoadedPalette(colors, names=names)
    # An ink with no partner stands for itself.
    device_colors = np.array([entry.device_color or entry.color for entry in entries], np.uint8)
    if (colors[:, 3] != device_colors[:, 3]).any():
        raise QuantizeError("an ink and its device color must have the same alpha")
    return LoadedPalette(colors, device_colors, names)


def _from_picture(source: Any) -> Uint8s:
    """Return an indexed picture's own palette, or any other's colors in the order that they appear."""
    image = SourceImage(Input.of(source), to_srgb=True, max_pixels=DEFAULT_MAX_PIXELS, still=True, lazy=True)
    if image.palette is not None:
        return image.palette
    frame = next(image.frames())
    pixels = without_hidden_color(pack(frame.pixels)).ravel()
    colors, first_places = np.unique(without_repeats(pixels), return_index=True)
    if len(colors) > MAX_CATALOG_ENTRIES:
        raise QuantizeError(f"has {len(colors):,} colors, and a palette holds 256; make one with --emit table")
    return unpack(colors[np.argsort(first_places)])
