"""Writing a cell of delimited text safely: so that it stays one cell, and no spreadsheet runs it as a formula."""

import re

from quantize.text import FORMULA, plain

DELIMITERS = {"csv": ",", "tsv": "\t"}  # by output format


def escape_formula(text: str) -> str:
    """Return the text, with an apostrophe before it if a spreadsheet would take it for a formula."""
    return f"'{text}" if re.match(FORMULA, text) else text


def escape_data_cell(cell: str) -> str:
    """Return `escape_formula` of a cell, unless it is a signed number or a lone dash, which no spreadsheet runs."""
    return cell if re.fullmatch(r"[-+][\d.,]*", cell) else escape_formula(cell)


def unescape_name(cell: str) -> str:
    """Return a header cell as a column's name: with `escape_formula` undone, and control characters spelled out."""
    if cell.startswith("'") and re.match(FORMULA, cell):
        return plain(cell[1:])
    return plain(cell)


def quoted(cell: str, delimiter: str = ",") -> str:
    """Return the cell, in quotes if it holds a quote, a line break, this delimiter or any of the usual ones."""
    if re.search(f'[,;"\t|\r\n{re.escape(delimiter[0])}]', cell):
        return '"' + cell.replace('"', '""') + '"'
    return cell


def quoted_for_tsv(cell: str) -> str:
    """Return the cell, in quotes only if it holds a tab, a quote or a line break."""
    return quoted(cell) if any(mark in cell for mark in '\t"\r\n') else cell
