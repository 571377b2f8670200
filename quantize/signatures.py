"""Regular expressions that tell a file's format from its first bytes. In all of them, `.` matches any byte."""

import re

BYTE_ORDER_MARK = rb"(?:\xef\xbb\xbf)?"  # UTF-8's, which may begin any text

PNG = rb"\x89PNG\r\n\x1a\n"
JPEG = rb"\xff\xd8\xff"
GIF = rb"GIF8[79]a"
WEBP = rb"RIFF....WEBP"
AVIF = rb"....ftyp(?:....){0,12}avi[fs]"  # among the file's brands
TIFF = rb"II[*+]\x00|MM\x00[*+]"
BMP = rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00"  # with a known size of header, since text may begin so too

# A table's first column may be named P1. So the width and the height must share a line, or binary data must follow.
_PPM_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
PPM = rb"P[1-6f]" + _PPM_GAP + rb"\d+(?:[ \t]+\d+\s|" + _PPM_GAP + rb"\d+\s.*[^\s -~])"

VIDEO = b"|".join(
    [
        rb"....ftyp(?:iso|mp4|mmp4|qt  |M4V|3g|avc1|dash|f4v|MSNV|XAVC|FACE)",  # MP4 and its relatives
        rb"\0...(?:moov|mdat|wide)",  # QuickTime without a brand
        rb"RIFF....AVI ",
        rb"\x1aE\xdf\xa3",  # Matroska and WebM
        rb"\0\0\x01\xba",  # an MPEG program stream
        rb"(?=.*\0)(?:(?:....)?G.{187}){3}",  # three packets of an MPEG transport stream, which are not text
        rb"FLV\x01",
        rb"OggS\0",
        rb"0&\xb2u",  # Windows Media
        rb"YUV4MPEG2 ",
    ]
)

NPY = rb"\x93NUMPY"
PARQUET = rb"PAR[1E][\x00-\x08\x15\x19]"
ARROW = rb"ARROW1\x00|\xff{4}...\x00"  # a file, or a stream

NPZ = rb"PK\x03\x04.{26}\w+\.npy"  # a zip file, and the name of its first entry
WORKBOOK = rb"\xd0\xcf\x11\xe0|PK\x03\x04"  # xls or any zip file; the library that reads workbooks tells if it is one

JSON_COMMENTS = (b"#", b"//", b"`")  # how a line that is passed over begins; the last is Markdown's fence
JSON_PREAMBLE = rb"(?:\s|(?:%s)[^\n]*\n)*+" % b"|".join(JSON_COMMENTS)  # blanks and comments above the first line
_JSON_RECORD = rb'\{[ \t]*"'
_JSON_PLAIN_VALUE = rb"(?:-?[\d.]+(?:[eE][-+]?\d+)?|null|NaN|true|false)"
# An array needs a value in it, since `[m],[s]` may be a header.
_JSON_ARRAY = rb'\[[ \t]*(?:"|' + _JSON_PLAIN_VALUE + rb"[ \t]*(?:,|\]\s*$|\]\s*\[))"
JSON_ROWS = BYTE_ORDER_MARK + JSON_PREAMBLE + rb"\[\s*[\[{]"  # an array of records or of arrays
JSON_LINES = BYTE_ORDER_MARK + JSON_PREAMBLE + b"(?:" + _JSON_RECORD + b"|" + _JSON_ARRAY + b")"

# Formats that we know and do not read, by what a message calls them. Those that are text would be taken for a table.
FOREIGN = {
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "PDF": rb"%PDF-",
    "HEIC": rb"....ftyp(?:hei[cx]|mif1)",
    "raw H.264 or H.265, which needs a container": rb"\0\0\0?\x01[\x06\x09'@FGg]",
    "JPEG XL": rb"\xff\x0a|\x00\x00\x00\x0cJXL ",
    "Photoshop": rb"8BPS\x00",
    "PAM": rb"P7\s+(?:#|WIDTH|HEIGHT)",
    "XPM or XBM": rb"/\* XPM|#define \w*width ",
    "HTML, SVG or XML": BYTE_ORDER_MARK + rb"\s*<(?:\?xml|!DOCTYPE|!doctype|!--|(?:html|svg|table|gpx|kml)\b)",
    "Feather version 1": rb"FEA1\x00",
    "HDF5": rb"\x89HDF",
    "SQLite": rb"SQLite format 3",
    "LAS": rb"LASF.{20}\x01",
    "JSON, but neither an array of rows nor JSON Lines": BYTE_ORDER_MARK + rb"""\s*(?:\{\s*["'}]|\[\s*[\[{"'\r\n])""",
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


def matches(signature: bytes, head: bytes) -> bool:
    """Return whether a file that begins with `head` has this signature."""
    return re.match(signature, head, re.DOTALL) is not None


def foreign_format(head: bytes) -> str | None:
    """Return the name of the format that a file's first bytes show, if it is a well-known one that we do not read."""
    return next((name for name, signature in FOREIGN.items() if matches(signature, head)), None)
