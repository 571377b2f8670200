"""Telling images from other files by their first bytes. This module is light, since tables pass through it too."""

import re

HEAD = 2048
MAX_PIXELS = 256_000_000
SUFFIXES = {
    ".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".webp", ".avif", ".tif", ".tiff", ".bmp",
    ".ppm", ".pgm", ".pbm", ".pnm",
}  # fmt: skip
PALETTE_FORMATS = ("csv", "json", "gpl", "hex", "pal", "act")

_GAP = rb"(?:\s|#[^\r\n]*[\r\n])"
_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "tiff": rb"II[*+]\x00|MM\x00[*+]",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00",
    "avif": rb"....ftyp(?:....){0,12}avi[fs]",
    # A table's first column may be named P1, so text needs the size on one line, and binary data anything else.
    "ppm": rb"P[1-6f]" + _GAP + rb"+\d+(?:[ \t]+\d+\s|" + _GAP + rb"+\d+\s.*[^\s -~])",
}
_OTHERS = {
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "PDF": rb"%PDF-",
    "HEIC": rb"....ftyp(?:hei[cx]|mif1)",
    "JPEG XL": rb"\xff\x0a|\x00\x00\x00\x0cJXL ",
    "Photoshop": rb"8BPS\x00",
    "HTML, SVG or XML": rb"\s*<(?:\?xml|!DOCTYPE|!doctype|html|svg)",
    "zip or Excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1\x15",
}


def image_format(head: bytes) -> str | None:
    return _first_match(_SIGNATURES, head)


def foreign_format(head: bytes) -> str | None:
    """The name of a well-known format that is neither an image nor a table that we read."""
    return _first_match(_OTHERS, head)


def _first_match(signatures: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, pattern in signatures.items() if re.match(pattern, head, re.DOTALL)), None)
