"""GIF's LZW compression.

A dictionary gives codes to strings of indices, and starts with each index alone. The encoder follows the pixels for as
long as the dictionary knows the string. It then writes that string's code, and adds the string with the next pixel as
a new one. Codes get wider as the dictionary grows, and a full dictionary is cleared.
"""

from typing import Any

import cython
from cython.cimports.quantize.kernels.arrays import U8, U16, InU8, Size
from cython.cimports.quantize.kernels.image.lzw import (
    MAX_CODE_BITS,
    MAX_CODES,
    N_COMMAND_CODES,
    NEW_DICTIONARY,
    NO_BREAK,
)

Dictionary = cython.struct(
    children=cython.p_ushort,  # by `_slot`: the code of a string followed by an index, or 0 if it has none
    slots=cython.p_int,  # by code: its slot in `children`, so that clearing need not touch the others
    depth=cython.int,  # bits in an index
    clear_code=cython.int,  # it follows the single indices, and the code that ends the data follows it
    next_code=cython.int,  # that a new string will get
    code_bits=cython.int,  # how wide codes are at present
)

# Packs codes into bytes, from the low bits up.
BitWriter = cython.struct(
    out=cython.p_uchar,
    n_bytes=Size,
    pending=cython.ulonglong,  # bits that are not yet in `out`
    n_pending=cython.int,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put_bits(writer: cython.pointer[BitWriter], value: cython.int, n_bits: cython.int) -> cython.void:
    writer.pending |= cython.cast(cython.ulonglong, value) << writer.n_pending
    writer.n_pending += n_bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _flush_whole_bytes(writer: cython.pointer[BitWriter]) -> cython.void:
    while writer.n_pending >= 8:
        writer.out[writer.n_bytes] = writer.pending & 255
        writer.n_bytes += 1
        writer.pending >>= 8
        writer.n_pending -= 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put_string(
    writer: cython.pointer[BitWriter], dictionary: cython.pointer[Dictionary], string: cython.int
) -> cython.void:
    """Write a string's code, and then widen the codes if the next new one needs that, as the decoder will."""
    _put_bits(writer, string, dictionary.code_bits)
    if dictionary.next_code == 1 << dictionary.code_bits and dictionary.code_bits < MAX_CODE_BITS:
        dictionary.code_bits += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot(dictionary: cython.pointer[Dictionary], string: cython.int, index: cython.int) -> cython.int:
    """Return the place in `children` of a string, given by its code, that is followed by an index."""
    return (string << dictionary.depth) | index


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_string(dictionary: cython.pointer[Dictionary], slot: cython.int) -> cython.void:
    """Give the next code to a string. One that was ended by a break may have a code already, but still uses one up."""
    if not dictionary.children[slot]:
        dictionary.children[slot] = dictionary.next_code
    dictionary.slots[dictionary.next_code] = slot
    dictionary.next_code += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clear(dictionary: cython.pointer[Dictionary]) -> cython.void:
    """Forget every string but the single indices."""
    first_string_code: cython.int = dictionary.clear_code + N_COMMAND_CODES
    code: cython.int
    for code in range(first_string_code, dictionary.next_code):
        dictionary.children[dictionary.slots[code]] = 0
    dictionary.next_code = first_string_code
    dictionary.code_bits = dictionary.depth + 1


def compress(pixels: Any, depth: cython.int, children: U16, out: U8) -> int:
    """Write the codes for a frame's pixels to `out`, and return how many bytes they take.

    `pixels` is an `LzwInput` of quantize.image.codecs.gif_lzw, whose indices have `depth` bits, at least 2. `children`
    is zeroed scratch of MAX_CODES << depth. `out` needs 3 bytes for each pixel, and 8 more.

    A pixel that may be kept takes the index `keep`, unless its own index lengthens the string. If both do, it takes
    its own only to go on with a run.
    """
    indices: InU8 = pixels.indices
    breaks: InU8 = pixels.breaks
    kept: InU8 = pixels.kept
    keep: cython.int = pixels.keep

    slots = cython.declare(cython.int[MAX_CODES])
    dictionary: Dictionary = Dictionary(
        children=cython.address(children[0]),
        slots=cython.address(slots[0]),  # given the array itself, Cython would copy it
        depth=depth,
        clear_code=1 << depth,
        next_code=(1 << depth) + N_COMMAND_CODES,
        code_bits=depth + 1,
    )
    writer: BitWriter = BitWriter(out=cython.address(out[0]), n_bytes=0, pending=0, n_pending=0)

    index: cython.int = indices[0]
    string: cython.int = index  # the code of the pixels that are not yet written
    at: Size
    with cython.nogil:
        _put_bits(cython.address(writer), dictionary.clear_code, dictionary.code_bits)
        for at in range(1, indices.shape[0]):
            previous_index: cython.int = index
            index = indices[at]
            if kept.shape[0] and kept[at]:
                own_lengthens: cython.bint = children[_slot(cython.address(dictionary), string, index)] != 0
                keep_slot: cython.int = _slot(cython.address(dictionary), string, keep)
                if not own_lengthens or (children[keep_slot] and index != previous_index):
                    index = keep

            forced_break: cython.int = breaks[at] if breaks.shape[0] else NO_BREAK
            slot: cython.int = _slot(cython.address(dictionary), string, index)
            if forced_break == NO_BREAK and children[slot]:
                string = children[slot]
                continue

            _put_string(cython.address(writer), cython.address(dictionary), string)
            if forced_break == NEW_DICTIONARY or dictionary.next_code == MAX_CODES:
                _put_bits(cython.address(writer), dictionary.clear_code, dictionary.code_bits)
                _clear(cython.address(dictionary))
            else:
                _add_string(cython.address(dictionary), slot)
            _flush_whole_bytes(cython.address(writer))
            string = index

        end_code: cython.int = dictionary.clear_code + 1
        _put_string(cython.address(writer), cython.address(dictionary), string)
        _put_bits(cython.address(writer), end_code, dictionary.code_bits)
        _put_bits(cython.address(writer), 0, 7)  # enough to complete the last byte
        _flush_whole_bytes(cython.address(writer))
    return writer.n_bytes
