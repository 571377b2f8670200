"""The records of a text: finding where they end, finding their cells, and making them of cells.

A record is a line or, where a quoted cell holds line breaks, several. The scan jumps with memchr from one line break
or quote to the next, and remembers where the next of each lies, so the bytes between are never looked at one by one.
"""

import cython
from cython.cimports.libc.string import memchr, memcmp, memcpy
from cython.cimports.quantize.kernels.arrays import I32, U8, I32x3, InI32, InI32x2, InU8, Size

# The bits of a byte's class, and the kinds of record. quantize/table/read/text/records.py has the same.
OPENS_CELL = cython.declare(cython.uchar, 1)
PADDING = cython.declare(cython.uchar, 2)
FILLER = cython.declare(cython.uchar, 4)
AFTER_HASH = cython.declare(cython.uchar, 8)

ROW = cython.declare(cython.uchar, 0)
BLANK = cython.declare(cython.uchar, 1)
COMMENT = cython.declare(cython.uchar, 2)

SHORT_BYTES = cython.declare(cython.const[cython.int], 32)  # quantize/table/arrow_strings.py spares as many

Scanner = cython.struct(
    text=cython.p_const_uchar,
    size=cython.Py_ssize_t,
    classes=cython.p_const_uchar,  # (256,)
    offset=cython.Py_ssize_t,  # of the next byte to look at
    unclosed_quote=cython.Py_ssize_t,  # its offset, or -1
    # Where each of these bytes was last found, or `size` if there are no more.
    next_line_feed=cython.Py_ssize_t,
    next_return=cython.Py_ssize_t,
    next_quote=cython.Py_ssize_t,
)


def find_ends(text: InU8, classes: InU8, ends: I32, kinds: U8) -> tuple[int, int]:
    """Write where each whole record ends, line break included, and its kind.

    Return the number of records, and the offset of a quote that is not closed, or -1. The records stop before that.

    `classes` is (256,), and has these bits for each byte:
    - FILLER: a record of only such bytes is blank.
    - PADDING: such bytes may stand before the # of a comment.
    - AFTER_HASH: a # begins a comment only if such a byte follows it.
    - OPENS_CELL: a quote counts only after such a byte, spaces aside, or at the start of the text.
    """
    scanner: Scanner = Scanner(
        text=cython.address(text[0]),
        size=text.shape[0],
        classes=cython.address(classes[0]),
        offset=0,
        unclosed_quote=-1,
        next_line_feed=-1,
        next_return=-1,
        next_quote=-1,
    )
    count: Size = 0
    with cython.nogil:
        while scanner.offset < scanner.size:
            kind: cython.uchar = _begin_record(cython.address(scanner))
            if not _finish_record(cython.address(scanner), kind):
                break
            ends[count] = scanner.offset
            kinds[count] = kind
            count += 1
    return count, scanner.unclosed_quote


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begin_record(scanner: cython.pointer[Scanner]) -> cython.uchar:
    """Move past the filler at the start of a record, and return the record's kind."""
    text: cython.p_const_uchar = scanner.text
    offset: Size = scanner.offset
    kind: cython.uchar = ROW

    while offset < scanner.size and scanner.classes[text[offset]] & PADDING:
        offset += 1
    if offset + 1 < scanner.size and text[offset] == ord("#") and scanner.classes[text[offset + 1]] & AFTER_HASH:
        kind = COMMENT

    while offset < scanner.size and scanner.classes[text[offset]] & FILLER:
        offset += 1
    if offset < scanner.size and _is_line_break(text[offset]):
        kind = BLANK
    scanner.offset = offset
    return kind


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _finish_record(scanner: cython.pointer[Scanner], kind: cython.uchar) -> cython.bint:
    """Move past the line break that ends a record. Return False if there is none, or a quote is not closed."""
    while scanner.offset < scanner.size:
        scanner.next_line_feed = _find(scanner, ord("\n"), scanner.next_line_feed)
        scanner.next_return = _find(scanner, ord("\r"), scanner.next_return)
        scanner.next_quote = _find(scanner, ord('"'), scanner.next_quote)
        found: Size = min(scanner.next_line_feed, scanner.next_return, scanner.next_quote)
        if found == scanner.size:
            return False
        scanner.offset = found + 1

        if found == scanner.next_line_feed:
            return True
        if found == scanner.next_return:
            if scanner.offset == scanner.size or scanner.text[scanner.offset] != ord("\n"):
                return True
        elif kind != COMMENT and _begins_cell(scanner, found) and not _skip_quoted(scanner):
            scanner.unclosed_quote = found
            return False
    return False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(scanner: cython.pointer[Scanner], byte: cython.uchar, last_found: Size) -> Size:
    """Return where a byte comes next, or the text's size. `last_found` is the last answer, which may still hold."""
    if last_found >= scanner.offset:
        return last_found
    return _next(scanner.text, byte, scanner.offset, scanner.size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _begins_cell(scanner: cython.pointer[Scanner], offset: Size) -> cython.bint:
    """Return whether the byte at an offset is the first of its cell, spaces aside."""
    before: Size = offset - 1
    if not scanner.classes[ord(" ")] & OPENS_CELL:
        while before >= 0 and scanner.text[before] == ord(" "):
            before -= 1
    return before < 0 or scanner.classes[scanner.text[before]] & OPENS_CELL != 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_quoted(scanner: cython.pointer[Scanner]) -> cython.bint:
    """Move from just after an opening quote to just after its closing one. Return False if it has none."""
    text: cython.p_const_uchar = scanner.text
    size: Size = scanner.size
    offset: Size = scanner.offset
    spans_lines: cython.bint = False
    while offset < size:
        if text[offset] != ord('"'):
            spans_lines |= _is_line_break(text[offset])
            offset += 1
        elif offset + 1 < size and text[offset + 1] == ord('"'):  # two stand for one in the cell
            offset += 2
        else:
            break
    if offset == size:
        return False
    offset += 1
    scanner.offset = offset

    # A stray quote swallows lines up to the next one, which then sits in the middle of a cell.
    if spans_lines and offset < size:
        return text[offset] == ord(" ") or scanner.classes[text[offset]] & OPENS_CELL != 0
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_line_break(byte: cython.uchar) -> cython.bint:
    return byte == ord("\n") or byte == ord("\r")


@cython.ccall
def find_cells(
    text: InU8, ends: InI32, kinds: InU8, delimiter: cython.uchar, takes_quotes: cython.bint, spans: I32x3
) -> cython.bint:
    """Write where each row's cells start and stop to (rows, cells, 2) `spans`. Return False if a row does not fit.

    A span has no spaces at its start, so a run of spaces is one delimiter. A cell that is simply in quotes is given
    without them, and one with more quotes, or with text after them, is given whole. `ends` and `kinds` are
    `find_ends`'.
    """
    record: Size
    cell: Size
    row: Size = 0
    codes: cython.p_const_uchar = cython.address(text[0])
    with cython.nogil:
        for record in range(ends.shape[0]):
            if kinds[record] != ROW:
                continue
            start: Size = ends[record - 1] if record else 0
            end: Size = ends[record]
            while end > start and (_is_line_break(codes[end - 1]) or codes[end - 1] == ord(" ")):
                end -= 1
            for cell in range(spans.shape[1]):
                if start > end:
                    return False
                while start < end and codes[start] == ord(" "):
                    start += 1
                quoted_end: Size = _end_of_quoted(codes, start, end) if takes_quotes else start
                stop: Size = _next(codes, delimiter, quoted_end, end)
                is_simple: cython.bint = start < quoted_end == stop == _next(codes, ord('"'), start + 1, end) + 1
                spans[row, cell, 0] = start + is_simple
                spans[row, cell, 1] = stop - is_simple
                start = stop + 1
            if start <= end:
                return False
            row += 1
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _end_of_quoted(text: cython.p_const_uchar, start: Size, end: Size) -> Size:
    """Return the offset after the quote that closes one at `start`; or `start` if none is there, or it stays open."""
    offset: Size = start
    while offset < end and text[offset] == ord('"'):  # two that stand for one close the text, and open it again
        offset = _next(text, ord('"'), offset + 1, end) + 1
    return offset if offset <= end else start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next(text: cython.p_const_uchar, byte: cython.uchar, start: Size, end: Size) -> Size:
    """Return where a byte comes next from `start` on, or else `end`."""
    found = cython.cast(cython.p_const_uchar, memchr(text + start, byte, end - start))
    return found - text if found else end


@cython.ccall
def find_json_values(text: InU8, frame: InU8, frame_starts: InI32, spans: I32x3) -> cython.bint:
    """Write where each line's values start and stop to (lines, values, 2) `spans`. Return whether all fit the frame.

    The frame is what every line has before, between and after its values, and `frame_starts` is (values + 2,). A value
    is a string, with its quotes and no control character, or else whatever stands before the frame goes on. The text
    must end in a line feed, and have no backslash.
    """
    line: Size
    value: Size
    offset: Size = 0
    size: Size = text.shape[0]
    codes: cython.p_const_uchar = cython.address(text[0])
    with cython.nogil:
        for line in range(spans.shape[0]):
            for value in range(spans.shape[1] + 1):
                length: Size = frame_starts[value + 1] - frame_starts[value]
                expected: cython.p_const_uchar = cython.address(frame[frame_starts[value]])
                if offset + length > size or memcmp(codes + offset, expected, length):
                    return False
                offset += length
                if value == spans.shape[1]:
                    break
                spans[line, value, 0] = offset
                if codes[offset] == ord('"'):
                    offset += 1
                    while codes[offset] != ord('"'):
                        if codes[offset] < ord(" "):
                            return False
                        offset += 1
                    offset += 1
                else:
                    offset = _next(codes, expected[length], offset, size)
                spans[line, value, 1] = offset
    return offset == size


def join_cells(cells: InU8, starts: InI32x2, frame: InU8, frame_starts: InI32, out: U8, ends: I32) -> None:
    """Write records to `out` that each have the texts of a frame, with a cell from each column between those.

    `starts` is (columns, records + 1), `frame_starts` is (columns + 2,), and `ends` is (records,) and is set. The
    cells, the frame and `out` must each have SHORT_BYTES to spare at their ends.
    """
    record: Size
    column: Size
    first: cython.p_uchar = cython.address(out[0])
    at: cython.p_uchar = first
    with cython.nogil:
        for record in range(ends.shape[0]):
            for column in range(starts.shape[0] + 1):
                at = _copy(at, cython.address(frame[0]), frame_starts[column], frame_starts[column + 1])
                if column < starts.shape[0]:
                    at = _copy(at, cython.address(cells[0]), starts[column, record], starts[column, record + 1])
            ends[record] = at - first


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy(to: cython.p_uchar, text: cython.p_const_uchar, start: Size, stop: Size) -> cython.p_uchar:
    """Copy part of a text, and perhaps some bytes after it. Return where the part's copy ends."""
    if stop - start <= SHORT_BYTES:
        memcpy(to, text + start, SHORT_BYTES)  # a fixed length takes no call
    else:
        memcpy(to, text + start, stop - start)
    return to + (stop - start)


def append_cells(
    text: InU8, ends: I32, choices: InI32, cells: InU8, cell_starts: InI32, is_json: cython.bint, out: U8
) -> int:
    """Copy each record to `out`, with a cell added before its line break or, in JSON, before its closing brace.

    `cells` holds the texts that can be added, each with the delimiter or comma before it. Text i lies from
    `cell_starts[i]` up to `cell_starts[i + 1]`, and `choices` is (records,), and says which each record gets.
    Return the length of what was written. `ends` become those of the records in `out`.
    """
    record: Size
    offset: Size
    start: Size = 0
    length: Size = 0
    with cython.nogil:
        for record in range(ends.shape[0]):
            end: Size = ends[record]
            cell_start: Size = cell_starts[choices[record]]
            cell_end: Size = cell_starts[choices[record] + 1]

            cut: Size = end  # where the cell goes in
            while cut > start and _is_line_break(text[cut - 1]):
                cut -= 1
            if is_json and cell_start < cell_end:
                cut = _closing_brace(cython.address(text[0]), start, cut)
                if _is_empty_object(cython.address(text[0]), start, cut):
                    cell_start += 1  # it needs no comma

            memcpy(cython.address(out[length]), cython.address(text[start]), cut - start)
            length += cut - start
            # These two are only a few bytes each.
            for offset in range(cell_start, cell_end):
                out[length] = cells[offset]
                length += 1
            for offset in range(cut, end):
                out[length] = text[offset]
                length += 1
            start = end
            ends[record] = length
    return length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _closing_brace(text: cython.p_const_uchar, start: Size, stop: Size) -> Size:
    """Return the offset of the last closing brace from `start` up to `stop`."""
    offset: Size = stop - 1
    while offset > start and text[offset] != ord("}"):
        offset -= 1
    return offset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_empty_object(text: cython.p_const_uchar, start: Size, closing_brace: Size) -> cython.bint:
    """Return whether only white space lies between a record's closing brace and an opening one."""
    offset: Size = closing_brace - 1
    while offset > start and text[offset] <= ord(" "):
        offset -= 1
    return offset >= start and text[offset] == ord("{")
