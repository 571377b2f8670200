"""Finding which of many short texts hold any of a few whole words.

A word's key is its bytes' codes, each shifted past the one before. It is kept up to date at every byte without a
branch. Its low bits index a sieve, and only the rare key that passes is compared with those of the words.
"""

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.quantize.kernels.arrays import U8, InI32, InI64, InU8, Size

KEY_SHIFT = cython.declare(cython.const[cython.int], 5)  # quantize/table/read/total_words.py has the same
STRIDE = cython.declare(cython.const[cython.int], 8)  # bytes of numbers that are passed over at once
LOW_BITS = cython.declare(cython.const[cython.ulonglong], 0x3F3F3F3F3F3F3F3F)  # every letter has a higher one


def mark_texts(text: InU8, ends: InI32, codes: InU8, sieve: InU8, keys: InI64, flags: InU8, out: U8) -> None:
    """Set in `out` the flags of the words that each text holds. The texts follow one another, and end at `ends`.

    `codes` is (256,), and is 0 for a byte that is no part of a word. `keys` and `flags` are (words,). `sieve` has a
    power of two for its length, and is set where the low bits of a word's key lead.
    """
    index: Size
    place: Size
    word: Size
    offset: Size = 0
    low_bits: cython.ulonglong = sieve.shape[0] - 1
    with cython.nogil:
        for index in range(ends.shape[0]):
            end: Size = ends[index]
            key: cython.ulonglong = 0
            while offset < end:
                if offset + STRIDE <= end and not _may_hold_letters(cython.address(text[offset])):
                    offset += STRIDE
                    key = codes[text[offset - 1]]
                    continue
                stop: Size = min(offset + STRIDE, end)
                for place in range(offset, stop):
                    code: cython.ulonglong = codes[text[place]]
                    in_word: cython.ulonglong = -cython.cast(cython.longlong, code != 0)  # all ones, or all zeros
                    key = ((key << KEY_SHIFT) + code) & in_word
                    if sieve[key & low_bits] and (place + 1 == end or codes[text[place + 1]] == 0):
                        for word in range(keys.shape[0]):
                            if cython.cast(cython.ulonglong, keys[word]) == key:
                                out[index] |= flags[word]
                offset = stop


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _may_hold_letters(text: cython.p_const_uchar) -> cython.bint:
    """Return whether any of STRIDE bytes is beyond the digits and the common punctuation."""
    chunk: cython.ulonglong = 0
    memcpy(cython.address(chunk), text, STRIDE)
    return chunk & ~LOW_BITS != 0
