"""GIF's LZW."""

import cython
from cython.cimports.quantize.kernels.arrays import U8, U16, InU8, Size


def compress(
    indices: InU8, breaks: InU8, kept: InU8, keep: cython.int, depth: cython.int, children: U16, out: U8
) -> int:
    """Encode indices of `depth` bits, at least 2. Returns the length of `out`, which needs 3 bytes an index and 8.

    `breaks` and `kept` are as long as `indices`, or empty. A string ends before a break of 1, and the dictionary is
    cleared before one of 2. A `kept` pixel may have the index `keep` in place of its own, whichever lengthens a string.
    `children` is zeroed scratch of 4096 << depth: the code of each string followed by each index.
    """
    places = cython.declare(cython.int[4096])  # the slots of `children` that are in use
    clear: cython.int = 1 << depth
    free: cython.int = clear + 2
    size: cython.int = depth + 1
    pending: cython.ulonglong = clear
    bits: cython.int = size
    length: Size = 0
    index: cython.int = indices[0]
    string: cython.int = index
    at: Size
    code: cython.int
    with cython.nogil:
        for at in range(1, indices.shape[0] + 1):
            last: cython.bint = at == indices.shape[0]
            forced: cython.int = 2 if last else breaks[at] if breaks.shape[0] else 0
            before: cython.int = index
            index = 0 if last else indices[at]
            if kept.shape[0] and not last and kept[at]:
                own: cython.bint = children[string << depth | index] != 0
                if not own or (children[string << depth | keep] and before != index):
                    index = keep
            place: cython.int = string << depth | index
            if not forced and children[place]:
                string = children[place]
                continue
            pending |= cython.cast(cython.ulonglong, string) << bits
            bits += size
            size += free == 1 << size and size < 12
            if forced == 2 or free == 4096:
                pending |= cython.cast(cython.ulonglong, clear + last) << bits
                bits += size + 7 * last
                for code in range(clear + 2, free):
                    children[places[code]] = 0
                free, size = clear + 2, depth + 1
            else:
                children[place], places[free] = children[place] or free, place
                free += 1
            while bits >= 8:
                out[length] = pending & 255
                length, pending, bits = length + 1, pending >> 8, bits - 8
            string = index
    return length
