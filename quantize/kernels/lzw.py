"""GIF's LZW."""

import cython
from cython.cimports.quantize.kernels.arrays import U8, U16, InU8, Size


def compress(indices: InU8, depth: cython.int, children: U16, out: U8) -> int:
    """Encode indices of `depth` bits, at least 2. Returns the length of `out`, which needs 1.6 bytes an index and 8.

    `children` is zeroed scratch of 4096 << depth: the code of each string followed by each index.
    """
    places = cython.declare(cython.int[4096])  # the slots of `children` that are in use
    clear: cython.int = 1 << depth
    free: cython.int = clear + 2
    size: cython.int = depth + 1
    pending: cython.ulonglong = clear
    bits: cython.int = size
    length: Size = 0
    string: cython.int = indices[0]
    at: Size
    code: cython.int
    with cython.nogil:
        for at in range(1, indices.shape[0] + 1):
            last: cython.bint = at == indices.shape[0]
            place: cython.int = 0 if last else string << depth | indices[at]
            if not last and children[place]:
                string = children[place]
                continue
            pending |= cython.cast(cython.ulonglong, string) << bits
            bits += size
            size += free == 1 << size and size < 12
            if last or free == 4096:
                pending |= cython.cast(cython.ulonglong, clear + last) << bits
                bits += size + 7 * last
                for code in range(clear + 2, free):
                    children[places[code]] = 0
                free, size = clear + 2, depth + 1
            else:
                children[place], places[free] = free, place
                free += 1
            while bits >= 8:
                out[length] = pending & 255
                length, pending, bits = length + 1, pending >> 8, bits - 8
            string = 0 if last else indices[at]
    return length
