"""Writes tokens as deflate's blocks, each with Huffman codes of its own. deflate_format.pxd describes the tokens."""

from typing import Any

import cython
from cython.cimports.libc.math import log2f
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.quantize.kernels.arrays import U8, InI32x2, InU32, Size
from cython.cimports.quantize.kernels.image.deflate_blocks import (
    DYNAMIC_BLOCK,
    MAX_CODE_BITS,
    MAX_HEADER_CODE_BITS,
    N_HEADER_SYMBOLS,
    N_NODES,
    REPEAT_LAST,
    REPEAT_MANY_ZEROS,
    REPEAT_ZERO,
    STORED_BLOCK,
    Bits,
    Writer,
)
from cython.cimports.quantize.kernels.image.deflate_format import (
    DISTANCE_MASK,
    END_OF_BLOCK,
    HEAD_SHIFT,
    MIN_LENGTH,
    N_COUNTS,
    N_DISTANCE_SYMBOLS,
    N_HEAD_SYMBOLS,
    N_HEADS,
    N_SYMBOLS,
    NO_DISTANCE,
    Alphabet,
    Symbol,
    Token,
    load_alphabet,
)

# About what a block's header takes, for each symbol that it has and beside those.
HEADER_BITS_PER_SYMBOL = cython.declare(cython.float, 3.5)
HEADER_BITS = cython.declare(cython.float, 100)

# The order in which a header gives the lengths of its own code.
HEADER_ORDER = cython.declare(
    cython.int[N_HEADER_SYMBOLS], [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]
)


def write(tokens: InU32, counts: InI32x2, alphabet_arrays: Any, out: U8, *, is_last: cython.bint) -> cython.Py_ssize_t:
    """Write a strip's tokens to `out`, and return how many bytes they take. The next strip's bytes can follow those.

    `counts` has a row for each section. A section joins the block before it, unless codes of its own save bits.
    """
    alphabet: Alphabet = load_alphabet(alphabet_arrays.symbols, alphabet_arrays.by_head, alphabet_arrays.by_distance)
    writer: Writer = Writer(out=cython.address(out[0]), waiting=0, n_waiting=0)
    next_token: cython.pointer[cython.const[Token]] = cython.address(tokens[0])
    block_counts = cython.declare(cython.int[N_COUNTS])
    joined_counts = cython.declare(cython.int[N_COUNTS])
    section: Size
    symbol: Size
    with cython.nogil:
        memcpy(block_counts, cython.address(counts[0, 0]), cython.sizeof(block_counts))
        for section in range(1, counts.shape[0]):
            section_counts: cython.p_const_int = cython.address(counts[section, 0])
            for symbol in range(N_COUNTS):
                joined_counts[symbol] = block_counts[symbol] + section_counts[symbol]
            if _block_bits(joined_counts) <= _block_bits(block_counts) + _block_bits(section_counts):
                memcpy(block_counts, joined_counts, cython.sizeof(block_counts))
            else:
                next_token += _write_block(cython.address(writer), next_token, block_counts, alphabet, False)
                memcpy(block_counts, section_counts, cython.sizeof(block_counts))
        _write_block(cython.address(writer), next_token, block_counts, alphabet, is_last)

        if is_last:
            _fill_byte(cython.address(writer))
        else:  # an empty stored block is the format's way to reach a whole byte
            _put(cython.address(writer), STORED_BLOCK << 1, 3)
            _fill_byte(cython.address(writer))
            _put(cython.address(writer), 0, 16)  # its length,
            _put(cython.address(writer), 0xFFFF, 16)  # and the complement of that
    return writer.out - cython.address(out[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put(writer: cython.pointer[Writer], value: cython.ulonglong, n_bits: cython.int) -> cython.void:
    """Write up to 56 bits, the lowest first. Eight bytes are always stored, and the next call overwrites the excess."""
    waiting: cython.ulonglong = writer.waiting | value << writer.n_waiting
    n_waiting: cython.int = writer.n_waiting + n_bits
    memcpy(writer.out, cython.address(waiting), cython.sizeof(waiting))
    writer.out += n_waiting >> 3
    writer.waiting = waiting >> (n_waiting & ~7)
    writer.n_waiting = n_waiting & 7


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fill_byte(writer: cython.pointer[Writer]) -> cython.void:
    _put(writer, 0, -writer.n_waiting & 7)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _block_bits(counts: cython.p_const_int) -> cython.double:
    """Return about the bits that a block with these counts spends on its header and its symbols."""
    return HEADER_BITS + _code_bits(counts, N_HEAD_SYMBOLS) + _code_bits(counts + N_HEAD_SYMBOLS, N_DISTANCE_SYMBOLS)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _code_bits(counts: cython.p_const_int, n_symbols: Size) -> cython.double:
    total: cython.float = 0
    n_bits: cython.double = 0
    symbol: Size
    for symbol in range(n_symbols):
        total += counts[symbol]
    for symbol in range(n_symbols):
        if counts[symbol]:
            n_bits += HEADER_BITS_PER_SYMBOL + counts[symbol] * log2f(total / counts[symbol])
    return n_bits


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_block(
    shared_writer: cython.pointer[Writer],
    tokens: cython.pointer[cython.const[Token]],
    counts: cython.p_int,
    alphabet: Alphabet,
    is_last: cython.bint,
) -> Size:
    """Write the tokens that these counts tell of as one block, and return how many they are."""
    n_tokens: Size = 0
    at: Size
    for at in range(N_HEAD_SYMBOLS):
        n_tokens += counts[at]
    counts[END_OF_BLOCK] = 1
    codes = cython.declare(Bits[N_COUNTS])
    _make_code(counts, N_HEAD_SYMBOLS, MAX_CODE_BITS, codes)
    _make_code(counts + N_HEAD_SYMBOLS, N_DISTANCE_SYMBOLS, MAX_CODE_BITS, codes + N_HEAD_SYMBOLS)
    codes[NO_DISTANCE] = Bits(value=0, count=0)
    _put(shared_writer, DYNAMIC_BLOCK << 1 | is_last, 3)
    _write_code_lengths(shared_writer, codes)

    by_head = cython.declare(Bits[N_HEADS])
    for at in range(MIN_LENGTH, N_HEADS):
        by_head[at] = _spelled(at, codes[alphabet.by_head[at]], alphabet.symbols[alphabet.by_head[at]])
    writer: Writer = shared_writer[0]  # a copy can stay in registers
    for at in range(n_tokens):
        head: Bits = by_head[tokens[at] >> HEAD_SHIFT]
        distance: Size = tokens[at] & DISTANCE_MASK
        symbol: Size = alphabet.by_distance[distance]
        tail: Bits = _spelled(distance, codes[symbol], alphabet.symbols[symbol])
        both: cython.ulonglong = head.value | cython.cast(cython.ulonglong, tail.value) << head.count
        _put(cython.address(writer), both, head.count + tail.count)
    shared_writer[0] = writer
    _put(shared_writer, codes[END_OF_BLOCK].value, codes[END_OF_BLOCK].count)
    return n_tokens


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spelled(number: cython.int, code: Bits, symbol: Symbol) -> Bits:
    """Return the bits of a head or a distance: its symbol's code, and then the extra bits."""
    return Bits(value=code.value | (number - symbol.first) << code.count, count=code.count + symbol.n_extra_bits)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_code_lengths(writer: cython.pointer[Writer], codes: cython.pointer[Bits]) -> cython.void:
    """Write a block's header: the lengths of its codes, with runs shortened, in a Huffman code of their own."""
    symbols = cython.declare(cython.int[N_SYMBOLS])
    extras = cython.declare(Bits[N_SYMBOLS])
    counts = cython.declare(cython.int[N_HEADER_SYMBOLS])
    memset(counts, 0, cython.sizeof(counts))
    n_written: Size = 0
    at: Size = 0
    while at < N_SYMBOLS:
        length: cython.int = codes[at].count
        run: cython.int = 1
        while at + run < N_SYMBOLS and codes[at + run].count == length:
            run += 1
        # The format gives each kind of run its range of lengths.
        if length == 0 and run >= 11:
            run = min(run, 138)
            symbols[n_written] = REPEAT_MANY_ZEROS
            extras[n_written] = Bits(value=run - 11, count=7)
        elif length == 0 and run >= 3:
            symbols[n_written] = REPEAT_ZERO
            extras[n_written] = Bits(value=run - 3, count=3)
        elif run >= 3 and at > 0 and codes[at - 1].count == length:
            run = min(run, 6)
            symbols[n_written] = REPEAT_LAST
            extras[n_written] = Bits(value=run - 3, count=2)
        else:
            run = 1
            symbols[n_written] = length
            extras[n_written] = Bits(value=0, count=0)
        counts[symbols[n_written]] += 1
        n_written += 1
        at += run

    header_codes = cython.declare(Bits[N_HEADER_SYMBOLS])
    _make_code(counts, N_HEADER_SYMBOLS, MAX_HEADER_CODE_BITS, header_codes)
    # How many lengths follow for each of the three codes, beyond the fewest that the format allows.
    _put(writer, N_HEAD_SYMBOLS - 257, 5)
    _put(writer, N_DISTANCE_SYMBOLS - 1, 5)
    _put(writer, N_HEADER_SYMBOLS - 4, 4)
    for at in range(N_HEADER_SYMBOLS):
        _put(writer, header_codes[HEADER_ORDER[at]].count, 3)
    for at in range(n_written):
        _put(writer, header_codes[symbols[at]].value, header_codes[symbols[at]].count)
        _put(writer, extras[at].value, extras[at].count)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _make_code(counts: cython.p_int, n_symbols: Size, max_bits: cython.int, codes: cython.pointer[Bits]) -> cython.void:
    """Write the canonical Huffman code for some counts, with each code's first bit lowest."""
    # Where the tree is too deep, the rarest symbols are taken for more common than they are.
    least_count: cython.int = 1
    while _set_code_lengths(counts, n_symbols, least_count, codes) > max_bits:
        least_count *= 2

    next_code: cython.uint = 0
    length: cython.int
    symbol: Size
    bit: cython.int
    for length in range(1, max_bits + 1):
        for symbol in range(n_symbols):
            if codes[symbol].count == length:
                for bit in range(length):
                    codes[symbol].value = codes[symbol].value << 1 | next_code >> bit & 1
                next_code += 1
        next_code *= 2


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _set_code_lengths(
    counts: cython.p_int, n_symbols: Size, least_count: cython.int, codes: cython.pointer[Bits]
) -> cython.int:
    """Set each code's length by Huffman's algorithm, and its value to 0. Return the greatest length."""
    # The leaves are put in order of weight. Decoders want a whole tree, so the first two symbols always have one.
    leaf_symbols = cython.declare(cython.int[N_HEAD_SYMBOLS])
    weights = cython.declare(cython.int[N_NODES])
    n_leaves: Size = 0
    symbol: Size
    node: Size
    for symbol in range(n_symbols):
        codes[symbol] = Bits(value=0, count=0)
        if counts[symbol] or symbol < 2:
            weight: cython.int = max(counts[symbol], least_count)
            node = n_leaves
            while node > 0 and weights[node - 1] > weight:
                weights[node] = weights[node - 1]
                leaf_symbols[node] = leaf_symbols[node - 1]
                node -= 1
            weights[node] = weight
            leaf_symbols[node] = symbol
            n_leaves += 1

    # Branches are made in order of weight too, so the lightest node is always the next leaf or the next branch.
    parents = cython.declare(cython.int[N_NODES])
    root: Size = 2 * n_leaves - 2
    next_leaf: Size = 0
    next_branch: Size = n_leaves
    child: Size
    for node in range(n_leaves, root + 1):
        weights[node] = 0
        for _ in range(2):
            if next_leaf < n_leaves and (next_branch == node or weights[next_leaf] <= weights[next_branch]):
                child = next_leaf
                next_leaf += 1
            else:
                child = next_branch
                next_branch += 1
            parents[child] = node
            weights[node] += weights[child]

    depths = cython.declare(cython.int[N_NODES])
    depths[root] = 0
    for node in range(root - 1, -1, -1):
        depths[node] = depths[parents[node]] + 1
    for node in range(n_leaves):
        codes[leaf_symbols[node]].count = depths[node]
    return depths[0]  # that of the lightest leaf
