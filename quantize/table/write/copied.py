"""Copying delimited text to the output. It stays as it came, unless the output needs a change."""

import re
from collections.abc import Sequence
from itertools import pairwise

from quantize.table.escaping import escape_formula, quoted, quoted_for_tsv, unescape_name
from quantize.table.read.batch import TextRecords
from quantize.table.read.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES, split
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.records import line_ends
from quantize.table.read.text.source import Source as TextSource
from quantize.text import plain

_UNDECODED_BYTE = "[\ud800-\udfff]"  # as the error handler `surrogateescape` gives it


def converted(records: TextRecords, row_format: str) -> TextRecords:
    """Return records as they came or, for tsv, with tabs between the cells of their rows."""
    delimiter = _output_delimiter(records, row_format)
    if records.delimiter in (delimiter, ONE_COLUMN):
        return records._replace(delimiter=delimiter)

    text = records.text
    is_one_character = not records.delimiter.isspace()
    if records.is_row is None and is_one_character and b'"' not in text and b"\t" not in text:
        return records._replace(text=text.replace(records.delimiter.encode(), b"\t"), delimiter=delimiter)
    lines = _lines_with_tabs(records)
    return records._replace(text=b"".join(lines), ends=line_ends(lines), delimiter=delimiter)


def text_above_rows(source: TextSource, added: Sequence[str], row_format: str) -> bytes:
    """Return all that stands above a source's rows, with the `added` names at the end of the header."""
    dialect = source.layout.dialect
    encoding = source.layout.encoding
    header = dialect.preamble.header
    records = list(source.preamble_records)
    for record in header:
        cells = added if record == header[0] else [""] * len(added)
        line = _extended_header(records[record].decode(encoding, "surrogateescape"), cells, dialect, row_format)
        records[record] = line.encode(encoding, "surrogateescape")
    return source.read_start(source.skipped_bytes) + b"".join(records)


def _extended_header(line: str, added: Sequence[str], dialect: Dialect, row_format: str) -> str:
    """Return a header line with more names at its end.

    Its own names are rewritten only for tsv, or if one is repeated, has a control character or looks like a formula.
    """
    text = line.rstrip("\r\n")
    line_break = line[len(text) :]
    delimiter = _output_delimiter(dialect, row_format)
    cells = dialect.preamble.header_cells
    names = [column.name for column in dialect.columns]
    if len(dialect.preamble.header) > 1:
        cells = tuple(split(text, dialect.delimiter)[: len(names)])
        names = list(map(unescape_name, cells))
    safe_names = list(map(escape_formula, names))
    all_are_safe = all(map(_is_safe, cells, safe_names, strict=True))

    if all_are_safe or re.search(_UNDECODED_BYTE, text):
        n_names = len(split(text, dialect.delimiter))
        if delimiter == "\t" and dialect.delimiter != "\t":
            text = _with_tabs(text, dialect.delimiter)
    else:
        n_names = len(safe_names)
        text = delimiter.join(quoted(name, delimiter) for name in safe_names)

    if n_names == len(dialect.columns) and dialect.delimiter not in (SPACES, WIDE_SPACES):
        text += delimiter * (dialect.n_cells - n_names)  # the rows may end in delimiters that the header lacks
    return delimiter.join([text, *added]) + line_break


def _is_safe(cell: str, safe_name: str) -> bool:
    """Return whether a header cell can stay as it is written."""
    return plain(cell) == cell and safe_name in (cell, escape_formula(cell[1:]))


def _output_delimiter(text: Dialect | TextRecords, row_format: str) -> str:
    """Return the delimiter to put before an added cell. A single column gets one that its cells do not hold."""
    if row_format == "tsv":
        return "\t"
    return text.spare_delimiter if text.delimiter == ONE_COLUMN else text.delimiter


def _lines_with_tabs(records: TextRecords) -> list[bytes]:
    """Return each record, with tabs between the cells of those that are rows."""
    lines = []
    for record, (start, stop) in enumerate(pairwise([0, *records.ends.tolist()])):
        line = records.text[start:stop].decode(records.encoding, "surrogateescape")
        if records.is_row is None or records.is_row[record]:
            line = _with_tabs(line, records.delimiter)
        lines.append(line.encode(records.encoding, "surrogateescape"))
    return lines


def _with_tabs(record: str, delimiter: str) -> str:
    line_break = record[len(record.rstrip("\r\n")) :]
    return "\t".join(map(quoted_for_tsv, split(record, delimiter))) + line_break
