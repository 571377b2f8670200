"""Finding the merged cells of a sheet of an xlsx file.

They are listed after all the rows. Calamine would parse those once more to get there, in over half the time that it
takes to read them. A plain search takes a third, and can go on beside the reading.
"""

import posixpath
import re
import zipfile
import zlib
from xml.etree import ElementTree

from quantize.inputs import Input

Corner = tuple[int, int]  # a cell's row and column, from 0

CHUNK_BYTES = 1 << 20
OVERLAP_BYTES = 256  # between chunks, which is longer than any tag that is sought
MAX_INDEX_BYTES = 1 << 22  # of the parts that list the sheets
N_LETTERS = 26

_CELL = rb"\$?([A-Z]{1,3})\$?(\d{1,7})"
_MERGED_CELL = rb"""<(?:\w+:)?mergeCell\s+ref\s*=\s*["']%s:%s["']""" % (_CELL, _CELL)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def find_part(source: Input, sheet_name: str) -> str | None:
    """Return the name of the zipped file that holds a sheet, or None unless the workbook is a usual xlsx."""
    try:
        with source.open() as file, zipfile.ZipFile(file) as archive:
            book = _parse(archive, "xl/workbook.xml")
            links = _parse(archive, "xl/_rels/workbook.xml.rels")
            sheets = {sheet.get("name"): sheet for sheet in book.iterfind("{*}sheets/{*}sheet")}
            (link_id,) = (value for key, value in sheets[sheet_name].items() if key.endswith("}id"))
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            return archive.getinfo(posixpath.join("xl", targets[link_id]).lstrip("/")).filename
    except (LookupError, ValueError, ElementTree.ParseError, *_ZIP_ERRORS):
        return None


def merged_ranges(source: Input, part: str) -> list[tuple[Corner, Corner]]:
    """Return the first and the last cell of each merged area. Raises ValueError if the part is damaged."""
    found = []
    text = b""
    try:
        with source.open() as file, zipfile.ZipFile(file) as archive, archive.open(part) as xml:
            while chunk := xml.read(CHUNK_BYTES):
                text = text[-OVERLAP_BYTES:] + chunk
                if b"mergeCell" in text:
                    found += re.findall(_MERGED_CELL, text)
    except _ZIP_ERRORS as error:
        raise ValueError(error) from None
    return [(_corner(*cells[:2]), _corner(*cells[2:])) for cells in dict.fromkeys(found)]


def _parse(archive: zipfile.ZipFile, part: str) -> ElementTree.Element:
    with archive.open(part) as xml:
        return ElementTree.fromstring(xml.read(MAX_INDEX_BYTES))


def _corner(letters: bytes, number: bytes) -> Corner:
    column = 0
    for letter in letters:
        column = N_LETTERS * column + letter - ord("A") + 1
    return int(number) - 1, column - 1
