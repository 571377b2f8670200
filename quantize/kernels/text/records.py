"""Tables: finding the records of delimited text, adding a cell to each, and summing up columns."""

import cython
from cython.cimports.libc.string import memchr, memcpy
from cython.cimports.quantize.kernels.arrays import F64, I32, U8, InI32, InU8, Rows, Size

LINE_FEED = cython.declare(cython.uchar, 10)
RETURN = cython.declare(cython.uchar, 13)
SPACE = cython.declare(cython.uchar, 32)
QUOTE = cython.declare(cython.uchar, 34)
HASH = cython.declare(cython.uchar, 35)
OPENING_BRACE = cython.declare(cython.uchar, 123)
CLOSING_BRACE = cython.declare(cython.uchar, 125)

# The bits of a byte's class, and the kinds of record. quantize.table.read.text.records has the same.
OPENS_CELL = cython.declare(cython.uchar, 1)
PADDING = cython.declare(cython.uchar, 2)
FILLER = cython.declare(cython.uchar, 4)
AFTER_HASH = cython.declare(cython.uchar, 8)
ROW = cython.declare(cython.uchar, 0)
BLANK = cython.declare(cython.uchar, 1)
COMMENT = cython.declare(cython.uchar, 2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next(text: cython.p_const_uchar, size: Size, at: Size, known: Size, byte: cython.uchar) -> Size:
    """Where a byte comes next from `at` on, or `size`. `known` is the last answer, which may still hold."""
    if known >= at:
        return known
    found: cython.p_const_uchar = cython.cast(cython.p_const_uchar, memchr(text + at, byte, size - at))
    return found - text if found else size


def find_ends(text: InU8, classes: InU8, ends: I32, kinds: U8) -> tuple[int, int]:
    """Write where each whole record ends, line break included, and its kind.

    `classes` (256,) describes each byte. A record of only FILLER is blank. One whose first byte past any PADDING is
    # and whose next is AFTER_HASH is a comment. A quote counts only at the start of a cell, which is after a byte
    that OPENS_CELL, spaces aside. Returns the number of records, and where a quote opens that is not closed, or -1.
    """
    size: Size = text.shape[0]
    at: Size = 0
    count: Size = 0
    unclosed: Size = -1
    starting: cython.bint = True
    kind: cython.uchar = ROW
    first = cython.address(text[0])
    line_feed: Size = -1
    carriage_return: Size = -1
    quote: Size = -1
    with cython.nogil:
        while at < size:
            if starting:
                while at < size and classes[text[at]] & PADDING:
                    at += 1
                kind = COMMENT if at + 1 < size and text[at] == HASH and classes[text[at + 1]] & AFTER_HASH else ROW
                while at < size and classes[text[at]] & FILLER:
                    at += 1
                if at == size:
                    break
                kind = BLANK if text[at] == LINE_FEED or text[at] == RETURN else kind
                starting = False
            line_feed, quote = _next(first, size, at, line_feed, LINE_FEED), _next(first, size, at, quote, QUOTE)
            carriage_return = _next(first, size, at, carriage_return, RETURN)
            at = min(line_feed, carriage_return, quote) + 1
            if at > size:
                break
            byte: cython.uchar = text[at - 1]
            if byte == LINE_FEED or (byte == RETURN and (at == size or text[at] != LINE_FEED)):
                ends[count], kinds[count] = at, kind
                count += 1
                starting = True
            elif byte == QUOTE and kind != COMMENT:
                before: Size = at - 2
                while before >= 0 and text[before] == SPACE and not classes[SPACE] & OPENS_CELL:
                    before -= 1
                if before >= 0 and not classes[text[before]] & OPENS_CELL:
                    continue
                unclosed = at - 1
                broken: cython.bint = False
                while at < size and (text[at] != QUOTE or (at + 1 < size and text[at + 1] == QUOTE)):
                    broken |= text[at] == LINE_FEED or text[at] == RETURN
                    at += 1 + (text[at] == QUOTE)
                at += 1
                # A stray quote swallows lines up to the next one, which then sits in the middle of a cell.
                if at > size or (broken and at < size and text[at] != SPACE and not classes[text[at]] & OPENS_CELL):
                    break
                unclosed = -1
    return count, unclosed


def keep_rows(text: InU8, ends: InI32, kinds: InU8, out: U8) -> int:
    """Copy the records that are rows. Returns the length of `out`."""
    record: Size
    length: Size = 0
    with cython.nogil:
        for record in range(ends.shape[0]):
            if kinds[record] == ROW:
                start: Size = ends[record - 1] if record else 0
                memcpy(cython.address(out[length]), cython.address(text[start]), ends[record] - start)
                length += ends[record] - start
    return length


def append_cells(
    text: InU8, ends: InI32, choices: InI32, cells: InU8, cell_starts: InI32, is_json: cython.bint, out: U8
) -> int:
    """Copy each record with cell number `choices[record]` before its line break or, in JSON, its closing brace.

    Returns the length of `out`.
    """
    record: Size
    at: Size
    start: Size = 0
    length: Size = 0
    with cython.nogil:
        for record in range(ends.shape[0]):
            stop: Size = ends[record]
            while stop > start and (text[stop - 1] == LINE_FEED or text[stop - 1] == RETURN):
                stop -= 1
            first: Size = cell_starts[choices[record]]
            if is_json and first < cell_starts[choices[record] + 1]:
                stop -= 1
                while stop > start and text[stop] != CLOSING_BRACE:
                    stop -= 1
                at = stop - 1
                while at > start and text[at] <= SPACE:
                    at -= 1
                first += at >= start and text[at] == OPENING_BRACE  # an empty record needs no comma
            memcpy(cython.address(out[length]), cython.address(text[start]), stop - start)
            length += stop - start
            for at in range(first, cell_starts[choices[record] + 1]):
                out[length] = cells[at]
                length += 1
            for at in range(stop, ends[record]):
                out[length] = text[at]
                length += 1
            start = ends[record]
    return length


def summarize_columns(values: Rows, sums: F64, missing: F64, low: F64, high: F64) -> None:
    """Add (n, d) values, in which NaN is missing, to each column's sum, gaps and range. Those are all (d,)."""
    row: Size
    column: Size
    with cython.nogil:
        for row in range(values.shape[0]):
            for column in range(values.shape[1]):
                value: cython.double = values[row, column]
                known: cython.double = value if value == value else 0
                sums[column] += known
                missing[column] += value != value
                low[column] = value if value < low[column] else low[column]
                high[column] = value if value > high[column] else high[column]
