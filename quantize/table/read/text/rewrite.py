"""Preparing delimited text to be written out again. It stays as it came, unless the output needs a change."""

import re
from collections.abc import Sequence

from quantize.table.escaping import escape_formula, quoted, quoted_for_tsv, unescape_name
from quantize.table.read.batch import TextRecords
from quantize.table.read.text.cells import ONE_COLUMN, SPACES, WIDE_SPACES, split
from quantize.table.read.text.dialect import Dialect
from quantize.table.read.text.records import ROW, RecordIndex, line_ends
from quantize.text import plain

_UNDECODED_BYTE = "[\ud800-\udfff]"  # as the error handler `surrogateescape` gives it


def text_records(text: bytes, index: RecordIndex, dialect: Dialect, encoding: str, row_format: str) -> TextRecords:
    """Return a block's records as they came or, for tsv, with tabs between the cells of its rows."""
    is_row = index.kinds == ROW
    all_are_rows = is_row.all()
    ends = index.ends
    delimiter = _output_delimiter(dialect, row_format)
    if delimiter == "\t" and dialect.delimiter not in ("\t", ONE_COLUMN):
        is_one_character = not dialect.delimiter.isspace()
        if all_are_rows and is_one_character and b'"' not in text and b"\t" not in text:
            text = text.replace(dialect.delimiter.encode(), b"\t")
        else:
            lines = _lines_with_tabs(text, index, dialect.delimiter, encoding)
            text = b"".join(lines)
            ends = line_ends(lines)
    return TextRecords(
        text=text,
        ends=ends,
        is_row=None if all_are_rows else is_row,
        delimiter=delimiter,
        encoding=encoding,
        decimal=dialect.decimal,
    )


def extended_header(line: str, added: Sequence[str], dialect: Dialect, row_format: str) -> str:
    """Return a header line with more names at its end.

    Its own names are rewritten only for tsv, or if one is repeated, has a control character or looks like a formula.
    """
    text = line.rstrip("\r\n")
    line_break = line[len(text) :]
    delimiter = _output_delimiter(dialect, row_format)
    cells = dialect.preamble.header_cells
    names = [column.name for column in dialect.columns]
    if dialect.preamble.levels:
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


def _output_delimiter(dialect: Dialect, row_format: str) -> str:
    """Return the delimiter to put before an added cell. A single column gets one that its cells do not hold."""
    if row_format == "tsv":
        return "\t"
    if dialect.delimiter != ONE_COLUMN:
        return dialect.delimiter
    return ";" if dialect.decimal == "," or dialect.first_column_has_commas else ","


def _lines_with_tabs(text: bytes, index: RecordIndex, delimiter: str, encoding: str) -> list[bytes]:
    """Return each record of a text, with tabs between the cells of those that are rows."""
    lines = []
    for record, kind in enumerate(index.kinds.tolist()):
        line = text[index.span(record)].decode(encoding, "surrogateescape")
        if kind == ROW:
            line = _with_tabs(line, delimiter)
        lines.append(line.encode(encoding, "surrogateescape"))
    return lines


def _with_tabs(record: str, delimiter: str) -> str:
    line_break = record[len(record.rstrip("\r\n")) :]
    return "\t".join(map(quoted_for_tsv, split(record, delimiter))) + line_break
