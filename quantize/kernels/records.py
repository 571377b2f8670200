"""Finding the records of delimited text, and adding a cell to each."""

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import I32, U8, InI32, InU8, Size

LINE_FEED = cython.declare(cython.uchar, 10)
RETURN = cython.declare(cython.uchar, 13)
QUOTE = cython.declare(cython.uchar, 34)


def find_ends(text: InU8, opens_cell: InU8, ends: I32) -> tuple[int, int]:
    """Write where each whole record ends, line break included. Returns their number, and where a quote opens
    that is not closed properly, or -1.

    A quote counts only at the start of a cell: after a line break or a byte that `opens_cell` (256) marks,
    spaces aside.
    """
    size: Size = text.shape[0]
    at: Size = 0
    count: Size = 0
    unclosed: Size = -1
    with cython.nogil:
        while at < size:
            byte: cython.uchar = text[at]
            at += 1
            if byte > QUOTE:
                continue
            if byte == LINE_FEED or (byte == RETURN and (at == size or text[at] != LINE_FEED)):
                ends[count] = at
                count += 1
            elif byte == QUOTE:
                before: Size = at - 2
                while before >= 0 and text[before] == 32 and not opens_cell[32]:
                    before -= 1
                if before >= 0 and not opens_cell[text[before]]:
                    continue
                unclosed = at - 1
                broken: cython.bint = False
                while at < size and (text[at] != QUOTE or (at + 1 < size and text[at + 1] == QUOTE)):
                    broken |= text[at] == LINE_FEED or text[at] == RETURN
                    at += 1 + (text[at] == QUOTE)
                at += 1
                # A stray quote swallows lines up to the next one, which then sits in the middle of a cell.
                if at > size or (broken and at < size and text[at] != 32 and not opens_cell[text[at]]):
                    break
                unclosed = -1
    return count, unclosed


def append_cells(text: InU8, ends: InI32, choices: InI32, cells: InU8, cell_starts: InI32, out: U8) -> int:
    """Copy each record with cell number `choices[record]` before its line break. Returns the length of `out`."""
    record: Size
    at: Size
    start: Size = 0
    length: Size = 0
    with cython.nogil:
        for record in range(ends.shape[0]):
            stop: Size = ends[record]
            while stop > start and (text[stop - 1] == LINE_FEED or text[stop - 1] == RETURN):
                stop -= 1
            memcpy(cython.address(out[length]), cython.address(text[start]), stop - start)
            length += stop - start
            for at in range(cell_starts[choices[record]], cell_starts[choices[record] + 1]):
                out[length] = cells[at]
                length += 1
            for at in range(stop, ends[record]):
                out[length] = text[at]
                length += 1
            start = ends[record]
    return length
