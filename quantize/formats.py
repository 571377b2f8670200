"""Every format that is read or written, one line each. A format's module is imported only when it is used."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from quantize import signatures

Kind = Literal["image", "table"]
Emit = Literal["image", "table", "labels", "members", "distances"]

HEAD_BYTES = 2048  # the start of a file that is enough to tell its format


class InputFormat(NamedTuple):
    """A format that is read. Its module defines a `Reader` in image/read/, or a `Source` in table/read/."""

    name: str  # and that of its module
    kind: Kind
    signature: bytes = b""  # from quantize.signatures
    suffixes: tuple[str, ...] = ()  # by which such files are found in a folder

    @property
    def title(self) -> str:
        """What messages call such a file."""
        return self.name if self == VIDEO else f"{self.name.upper()} file"

    def load(self) -> Any:
        """Import and return the format's module."""
        module = "text.source" if self == TEXT else self.name  # text takes a whole folder
        return import_module(f"quantize.{self.kind}.read.{module}")


class OutputFormat(NamedTuple):
    """A format in which one sort of result is written."""

    name: str
    kind: Kind  # of the input
    emit: Emit
    suffixes: tuple[str, ...]  # that suit it; the first is the one that we give
    binary: bool = False


VIDEO = InputFormat("video", "image", signatures.VIDEO)
JSON_LINES = InputFormat("jsonl", "table", signatures.JSON_LINES)
# The first format whose signature matches is taken.
INPUT_FORMATS = (
    InputFormat("png", "image", signatures.PNG, (".png", ".apng")),
    InputFormat("jpeg", "image", signatures.JPEG, (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")),
    InputFormat("gif", "image", signatures.GIF, (".gif",)),
    InputFormat("webp", "image", signatures.WEBP, (".webp",)),
    InputFormat("avif", "image", signatures.AVIF, (".avif",)),
    InputFormat("tiff", "image", signatures.TIFF, (".tif", ".tiff")),
    InputFormat("bmp", "image", signatures.BMP, (".bmp",)),
    InputFormat("ppm", "image", signatures.PPM, (".ppm", ".pgm", ".pbm", ".pnm")),
    VIDEO,
    InputFormat("npy", "table", signatures.NPY),
    InputFormat("parquet", "table", signatures.PARQUET),
    InputFormat("arrow", "table", signatures.ARROW),
    InputFormat("npz", "table", signatures.NPZ),
    InputFormat("workbook", "table", signatures.WORKBOOK),
    InputFormat("json", "table", signatures.JSON_ROWS),
    JSON_LINES,
)
TEXT = InputFormat("text", "table")  # a file that has no signature is taken for delimited text
FRAMES = InputFormat("frames", "image")  # stills that `fps` has made one animation; this is no file, and has no module
PARTS = InputFormat("parts", "table")  # the files of a folder, which are one table; nor has this a module
FOOTAGE = (VIDEO.name, FRAMES.name)

# The first format for a kind and an `emit` is their default.
_TABLE_EMITS: tuple[Emit, ...] = ("table", "labels", "members", "distances")
OUTPUT_FORMATS = (
    # A picture's codec is the module of its name in image/codecs/.
    OutputFormat("png", "image", "image", (".png", ".apng"), binary=True),
    OutputFormat("gif", "image", "image", (".gif",), binary=True),
    OutputFormat("webp", "image", "image", (".webp",), binary=True),
    OutputFormat("bmp", "image", "image", (".bmp",), binary=True),
    OutputFormat("bin", "image", "image", (".bin",), binary=True),
    OutputFormat("raw", "image", "labels", (".raw", ".bin"), binary=True),
    # Palettes are written by image/palette/write.py.
    OutputFormat("csv", "image", "table", (".csv", ".txt")),
    OutputFormat("json", "image", "table", (".json", ".txt")),
    OutputFormat("gpl", "image", "table", (".gpl", ".txt")),
    OutputFormat("hex", "image", "table", (".hex", ".txt")),
    OutputFormat("pal", "image", "table", (".pal", ".txt")),
    OutputFormat("act", "image", "table", (".act",), binary=True),
    # Centroid tables are written by table/saved/writers.py, and rows by table/write/rows.py.
    *(OutputFormat("csv", "table", emit, (".csv", ".txt")) for emit in _TABLE_EMITS),
    *(OutputFormat("tsv", "table", emit, (".tsv", ".tab", ".txt")) for emit in _TABLE_EMITS),
    OutputFormat("json", "table", "table", (".json", ".txt")),
    *(OutputFormat("jsonl", "table", emit, (".jsonl", ".ndjson", ".txt")) for emit in _TABLE_EMITS),
    *(OutputFormat("parquet", "table", emit, (".parquet", ".pq"), binary=True) for emit in _TABLE_EMITS),
    *(OutputFormat("xlsx", "table", emit, (".xlsx",), binary=True) for emit in _TABLE_EMITS),
    *(OutputFormat("npy", "table", emit, (".npy",), binary=True) for emit in _TABLE_EMITS),
)

# Firmware reads these. So they never give way to the input's own file, and a user's palette gets no added entry.
DEVICE_FORMATS = ("bmp", "bin")
IN_PLACE_FORMATS = ("png", "gif")  # these can be replaced by an indexed file of their own format
COMPRESSED_FORMATS = ("npy", "jsonl", "json")  # these can be read from a compressed file, as delimited text can

IMAGE_SUFFIXES = frozenset(suffix for entry in INPUT_FORMATS for suffix in entry.suffixes)
IN_PLACE_SUFFIXES = frozenset(
    suffix for entry in INPUT_FORMATS if entry.name in IN_PLACE_FORMATS for suffix in entry.suffixes
)
# These are not among VIDEO's own suffixes, since a folder gives no videos.
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".flv", ".ogv", ".wmv", ".y4m")
OUTPUT_SUFFIXES = frozenset(suffix for entry in OUTPUT_FORMATS for suffix in entry.suffixes)
# An output with one of these would be taken for a format that we do not write, whichever format was asked for.
_OTHER_SUFFIXES = (
    *(".dds", ".eps", ".exr", ".heic", ".heif", ".ico", ".jp2", ".jxl", ".pcx", ".pdf", ".psd", ".qoi"),
    *(".rgb", ".rgba", ".svg", ".tga", ".7z", ".bz2", ".gz", ".xz", ".zip", ".zst", ".arrow", ".feather"),
    *(".h5", ".htm", ".html", ".npz", ".ods", ".pkl", ".ply", ".xls", ".xml", ".yaml", ".yml"),
)
_KNOWN_SUFFIXES = OUTPUT_SUFFIXES.union(IMAGE_SUFFIXES, VIDEO_SUFFIXES, _OTHER_SUFFIXES)
# What an extension looks like. The end of `run.2024` is none, nor are the ten random letters that mktemp puts there.
_EXTENSION = r"\.(?=.*[a-z])[a-z0-9]{1,9}"
_ANY_FORMAT_SUFFIX = ".dat"


def input_format(head: bytes) -> InputFormat | None:
    """Return the format that a file's first bytes show, if it is one of the `INPUT_FORMATS`."""
    return next((entry for entry in INPUT_FORMATS if signatures.matches(entry.signature, head)), None)


def output_formats(kind: Kind, emit: Emit | None = None) -> list[OutputFormat]:
    """Return the formats in which a kind of input can give one sort of result, or any sort if `emit` is None."""
    return [entry for entry in OUTPUT_FORMATS if entry.kind == kind and emit in (None, entry.emit)]


def output_names(kind: Kind, emit: Emit | None = None) -> list[str]:
    """Return the names of the `output_formats`, each once."""
    return list(dict.fromkeys(entry.name for entry in output_formats(kind, emit)))


def claimed_suffix(path: str | os.PathLike[str] | None, *, format_is_named: bool = False) -> str | None:
    """Return a path's extension, if that says what the file holds.

    Where the user has named the format, an extension that we do not know is taken to suit it.
    """
    suffix = Path(path or "").suffix.lower()
    if suffix in _KNOWN_SUFFIXES:
        return suffix
    if format_is_named or suffix == _ANY_FORMAT_SUFFIX or not re.fullmatch(_EXTENSION, suffix):
        return None
    return suffix


def suits_suffixes(path: str, suffixes: tuple[str, ...], *, format_is_named: bool = False) -> bool:
    """Return whether a path has one of these extensions, or else one that says nothing of what it holds."""
    return claimed_suffix(path, format_is_named=format_is_named) in (None, *suffixes)
