"""Every format that is read or written, one line each. The module that a line names is imported when it is used."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

Kind = Literal["image", "table"]
Emit = Literal["image", "table", "labels", "members", "distances"]

HEAD_BYTES = 2048  # enough to tell every format below


class InputFormat(NamedTuple):
    name: str
    kind: Kind
    module: str  # in image/read/, with a `Reader`; or in table/read/, with a `Source`
    signature: bytes  # a regular expression for the first bytes
    suffixes: tuple[str, ...] = ()  # of the files that a folder gives

    @property
    def title(self) -> str:
        """What messages call such a file."""
        return self.name if self == VIDEO else f"{self.name.upper()} file"

    def load(self) -> Any:
        package = "image.read" if self.kind == "image" else "table.read"
        return import_module(f"quantize.{package}.{self.module}")


class OutputFormat(NamedTuple):
    name: str
    kind: Kind  # of the input
    emit: Emit
    suffixes: tuple[str, ...]  # that tell the truth about it; the first is the one that we give
    binary: bool = False


_GAP = rb"(?:\s|#[^\r\n]*[\r\n])"
# A table's first column may be named P1, so text needs the size on one line, and binary data anything else.
_PPM = rb"P[1-6f]" + _GAP + rb"+\d+(?:[ \t]+\d+\s|" + _GAP + rb"+\d+\s.*[^\s -~])"

_VIDEO = (
    rb"....ftyp(?:iso|mp4|mmp4|qt  |M4V|3g|avc1|dash|f4v|MSNV|XAVC|FACE)|\0...(?:moov|mdat|wide)|RIFF....AVI "
    rb"|\x1aE\xdf\xa3|\0\0\x01\xba|(?=.*\0)(?:(?:....)?G.{187}){3}|FLV\x01|OggS\0|0&\xb2u|YUV4MPEG2 "
)

_BOM = rb"(?:\xef\xbb\xbf)?"
# An xls file, or a zip file that begins with one of the parts of an xlsx or ods file.
_WORKBOOK = (
    rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}"
    rb"(?:\[Content_Types]|xl/|_rels/|docProps/|customXml/|mimetype|META-INF/|(?:content|meta|styles)\.xml)"
)
# A record, or an array of plain values. `[m],[s]` may be a header, and `[[` or a bracket alone begins a document.
_JSON_VALUE = rb"(?:-?[\d.]+(?:[eE][-+]?\d+)?|null|NaN|true|false)[ \t]*(?:,|\]\s*$|\]\s*\[)"
JSON_COMMENTS = (b"#", b"//", b"`")  # how a line that is passed over begins; the last is Markdown's fence
JSON_PREAMBLE = rb"(?:\s|(?:%s)[^\n]*\n)*+" % b"|".join(JSON_COMMENTS)
_JSON_LINES = _BOM + JSON_PREAMBLE + rb'(?:\{[ \t]*"|\[[ \t]*(?:"|' + _JSON_VALUE + rb"))"
JSON_LINES = InputFormat("jsonl", "table", "jsonl", _JSON_LINES)

# A folder gives no videos, so their extensions stand apart.
VIDEO = InputFormat("video", "image", "video", _VIDEO)
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".flv", ".ogv", ".wmv", ".y4m")
FRAMES = InputFormat("frames", "image", "sequence", b"")  # stills that `fps` has made one animation
FOOTAGE = (VIDEO.name, FRAMES.name)
TEXT = InputFormat("text", "table", "text", b"")  # whatever is nothing else
INPUT_FORMATS = (
    InputFormat("png", "image", "png", rb"\x89PNG\r\n\x1a\n", (".png", ".apng")),
    InputFormat("jpeg", "image", "jpeg", rb"\xff\xd8\xff", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo")),
    InputFormat("gif", "image", "gif", rb"GIF8[79]a", (".gif",)),
    InputFormat("webp", "image", "webp", rb"RIFF....WEBP", (".webp",)),
    InputFormat("avif", "image", "avif", rb"....ftyp(?:....){0,12}avi[fs]", (".avif",)),
    InputFormat("tiff", "image", "tiff", rb"II[*+]\x00|MM\x00[*+]", (".tif", ".tiff")),
    InputFormat("bmp", "image", "bmp", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00", (".bmp",)),
    InputFormat("ppm", "image", "ppm", _PPM, (".ppm", ".pgm", ".pbm", ".pnm")),
    VIDEO,
    InputFormat("npy", "table", "npy", rb"\x93NUMPY"),
    InputFormat("parquet", "table", "parquet", rb"PAR[1E][\x00-\x08\x15\x19]"),
    InputFormat("arrow", "table", "arrow", rb"ARROW1\x00|\xff{4}...\x00"),
    InputFormat("npz", "table", "npz", rb"PK\x03\x04.{26}\w+\.npy"),
    InputFormat("workbook", "table", "workbook", _WORKBOOK),
    JSON_LINES,
)

_TABLE_EMITS: tuple[Emit, ...] = ("table", "labels", "members", "distances")
# The first format for a kind and an `emit` is its default. An image's codec is the module of its name in
# image/codecs/, a palette's writer is in image/palette/files.py, and a table's is in table/writers.py or rows.py.
OUTPUT_FORMATS = (
    OutputFormat("png", "image", "image", (".png", ".apng"), binary=True),
    OutputFormat("gif", "image", "image", (".gif",), binary=True),
    OutputFormat("webp", "image", "image", (".webp",), binary=True),
    OutputFormat("bmp", "image", "image", (".bmp",), binary=True),
    OutputFormat("bin", "image", "image", (".bin",), binary=True),
    OutputFormat("raw", "image", "labels", (".raw", ".bin"), binary=True),
    OutputFormat("csv", "image", "table", (".csv", ".txt")),
    OutputFormat("json", "image", "table", (".json", ".txt")),
    OutputFormat("gpl", "image", "table", (".gpl", ".txt")),
    OutputFormat("hex", "image", "table", (".hex", ".txt")),
    OutputFormat("pal", "image", "table", (".pal", ".txt")),
    OutputFormat("act", "image", "table", (".act",), binary=True),
    *(OutputFormat("csv", "table", emit, (".csv", ".txt")) for emit in _TABLE_EMITS),
    *(OutputFormat("tsv", "table", emit, (".tsv", ".tab", ".txt")) for emit in _TABLE_EMITS),
    OutputFormat("json", "table", "table", (".json", ".txt")),
    *(OutputFormat("jsonl", "table", emit, (".jsonl", ".ndjson", ".txt")) for emit in _TABLE_EMITS),
    *(OutputFormat("parquet", "table", emit, (".parquet", ".pq"), binary=True) for emit in _TABLE_EMITS),
    *(OutputFormat("npy", "table", emit, (".npy",), binary=True) for emit in _TABLE_EMITS),
)

UNCOMPRESSED_FORMATS = ("bmp", "bin")  # for devices; a loss would save them no bytes
IN_PLACE_FORMATS = ("png", "gif")  # that can be replaced by an indexed file of their own format
IN_PLACE_SUFFIXES = frozenset(
    suffix for entry in INPUT_FORMATS if entry.name in IN_PLACE_FORMATS for suffix in entry.suffixes
)
IMAGE_SUFFIXES = frozenset(suffix for entry in INPUT_FORMATS for suffix in entry.suffixes)

# Formats that we know and do not read. Those that are text would otherwise be taken for a table.
_FOREIGN = {
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "PDF": rb"%PDF-",
    "HEIC": rb"....ftyp(?:hei[cx]|mif1)",
    "raw H.264 or H.265, which needs a container": rb"\0\0\0?\x01[\x06\x09'@FGg]",
    "JPEG XL": rb"\xff\x0a|\x00\x00\x00\x0cJXL ",
    "Photoshop": rb"8BPS\x00",
    "PAM": rb"P7\s+(?:#|WIDTH|HEIGHT)",
    "XPM or XBM": rb"/\* XPM|#define \w*width ",
    "HTML, SVG or XML": _BOM + rb"\s*<(?:\?xml|!DOCTYPE|!doctype|!--|(?:html|svg|table|gpx|kml)\b)",
    "a zip file": rb"PK\x03\x04",
    "bzip2, xz or Zstandard": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "Feather version 1": rb"FEA1\x00",
    "HDF5": rb"\x89HDF",
    "SQLite": rb"SQLite format 3",
    "LAS": rb"LASF.{20}\x01",
    "JSON, and not JSON Lines": _BOM + rb"""\s*(?:\{\s*["'}]|\[\s*[\[{"'\r\n])""",
    "PLY": rb"ply\s+format ",
    "PCD": rb"(?:#[^\n]*\n)*(?:VERSION [\d.]+\s+)?FIELDS [^\n]*\nSIZE ",
    "OFF": rb"[CN]?OFF\s+(?:#[^\n]*\s+)*\d+ \d+ \d+\s",
    "STL": rb"solid[^\n]*\s+facet ",
    "Wavefront OBJ": rb"(?:\s|#[^\n]*\n)*(?:mtllib |[og] [^\n]*\nv [-\d]|v [-\d].*\n(?:vn|vt|f) [-\d])",
    "VTK": rb"# vtk DataFile",
    "Matrix Market": rb"%%MatrixMarket",
    "ARFF": rb"(?:\s|%[^\n]*\n)*@(?:relation|RELATION)\s",
    "LIBSVM": rb"(?:[-+]?[\d.]+(?: qid:\d+)?(?: [1-9]\d*:[-+\d.eE]+){2,} ?\r?\n)",
    "an Esri grid": rb"(?i:ncols\s+\d+\s+nrows\s)",
}
# Extensions of formats that we do not write, beyond those of the images that we read.
_FOREIGN_SUFFIX = (
    r"\.(7z|arrow|bz2|dds|eps|exr|feather|gz|h5|hei[cf]|html?|ico|jp2|jxl|npz|ods"
    r"|pcx|pdf|pkl|ply|psd|qoi|rgba?|svg|tga|xlsx?|xml|xz|ya?ml|zip|zst)"
)


def input_format(head: bytes) -> InputFormat | None:
    """The format that a file's first bytes show, if they show one that we read other than text."""
    return next((entry for entry in INPUT_FORMATS if re.match(entry.signature, head, re.DOTALL)), None)


def foreign_format(head: bytes) -> str | None:
    """The name of a well-known format that we do not read."""
    return next((name for name, signature in _FOREIGN.items() if re.match(signature, head, re.DOTALL)), None)


def output_formats(kind: Kind, emit: Emit | None = None) -> list[OutputFormat]:
    return [entry for entry in OUTPUT_FORMATS if entry.kind == kind and emit in (None, entry.emit)]


def output_names(kind: Kind, emit: Emit | None = None) -> list[str]:
    """Return the names of the `output_formats`, each once."""
    return list(dict.fromkeys(entry.name for entry in output_formats(kind, emit)))


def suits_suffixes(path: str, suffixes: tuple[str, ...]) -> bool:
    """Return whether a path has one of these extensions, or else one that names no format."""
    return claimed_suffix(path) in (None, *suffixes)


def claimed_suffix(path: str | os.PathLike[str] | None) -> str | None:
    """A path's extension, if it names a format. One such as `.tmp` or `.out` says nothing of the content."""
    suffix = Path(path or "").suffix.lower()
    ours = any(suffix in entry.suffixes for entry in OUTPUT_FORMATS)
    return (
        suffix
        if ours or suffix in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES) or re.fullmatch(_FOREIGN_SUFFIX, suffix)
        else None
    )
