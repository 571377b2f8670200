"""Cuts the scanlines of a dithered photograph into deflate's tokens, in nearly the fewest bits.

Such data has many short matches, and whether one pays depends on its distance. The best match of a length is therefore
the nearest. A key is the last few bytes up to a place, and a hash table for each length of key holds where each key was
seen last. That gives a few good matches for every place, with no chain to follow. Dynamic programming then finds the
cheapest path through them, at the prices that the sections before would have given.

No loop branches on the data. deflate_format.pxd describes the tokens.
"""

from typing import Any

import cython
from cython.cimports.libc.math import log2f
from cython.cimports.libc.string import memcpy, memmove, memset
from cython.cimports.quantize.kernels.arrays import U32, I32x2, InI32, InU8, Size, U16x2, U32x2
from cython.cimports.quantize.kernels.image.deflate_format import (
    DISTANCE_MASK,
    END_OF_BLOCK,
    HEAD_SHIFT,
    LITERAL_HEAD,
    MAX_DISTANCE,
    MAX_LENGTH,
    MIN_LENGTH,
    N_COUNTS,
    N_HEAD_SYMBOLS,
    N_SYMBOLS,
    Alphabet,
    Symbol,
    Token,
    load_alphabet,
)
from cython.cimports.quantize.kernels.image.deflate_parse import (
    BATCH,
    HASH_BITS,
    IMPOSSIBLE,
    PRICE_PER_BIT,
    WORD_BYTES,
    Prices,
    Section,
    Word,
)
from cython.cimports.quantize.kernels.image.entries import select

USAGE_MEMORY = cython.declare(cython.float, 0.4)  # the share of a symbol's usage that outlasts one more section
LEAST_USAGE = cython.declare(cython.float, 2)  # is added in each section, so that no symbol is priced out for good
SHORTEST_MATCH_SHARE = cython.declare(cython.float, 0.12)  # a first guess at their number; longer matches are rarer
HASH_FACTOR = cython.declare(Word, 0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as Knuth advises


def parse(data: InU8, strip: Any, alphabet_arrays: Any, buffers: Any, tokens: U32, counts: I32x2) -> None:
    """Write the tokens of a strip of the data, and to each row of `counts` how often one section uses each symbol.

    The others are a `Strip`, the `Alphabet` and `ParseBuffers` of quantize.image.codecs.photo_deflate.
    """
    alphabet: Alphabet = load_alphabet(alphabet_arrays.symbols, alphabet_arrays.by_head, alphabet_arrays.by_distance)
    key_lengths: InI32 = strip.key_lengths
    latest_places: U16x2 = buffers.latest_places
    matches: U32x2 = buffers.matches
    costs: U32 = buffers.costs
    last_tokens: U32 = buffers.last_tokens
    n_padding: Size = strip.n_padding
    n_history: Size = strip.n_history
    n_bytes: Size = data.shape[0] - n_padding

    section: Section = Section(
        data=cython.address(data[n_padding]),
        offset=0,
        size=0,
        n_keys=key_lengths.shape[0],
        capacity=matches.shape[1],
        matches=cython.address(matches[0, 0]),
        costs=cython.address(costs[1]),
        last_tokens=cython.address(last_tokens[0]),
    )
    prices = cython.declare(Prices)
    out: cython.pointer[Token] = cython.address(tokens[0])
    n_sections: Size = 0
    key: Size
    with cython.nogil:
        while section.offset < n_bytes:
            is_history: cython.bint = section.offset < n_history
            section.size = min(section.capacity, (n_history if is_history else n_bytes) - section.offset)
            for key in range(section.n_keys):
                table: cython.p_ushort = cython.address(latest_places[key, 0])
                _find_matches(cython.address(section), key, key_lengths[key], table, not is_history)
            if not is_history:
                section_counts: cython.p_int = cython.address(counts[n_sections, 0])
                if n_sections == 0:  # it is parsed twice, first only to learn its prices
                    _guess_usage(cython.address(prices), cython.address(section))
                    _parse_section(cython.address(section), cython.address(prices), alphabet, out, section_counts)
                out += _parse_section(cython.address(section), cython.address(prices), alphabet, out, section_counts)
                n_sections += 1
            section.data += section.size
            section.offset += section.size


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_matches(
    section: cython.pointer[Section], key: Size, key_length: Size, latest_places: cython.p_ushort, measures: cython.bint
) -> cython.void:
    """Enter a section's keys of one length in their table. If it `measures`, also write the matches that they find.

    The table holds places modulo 2**16. Keys may also share a slot, so a distance is only a guess until it is measured.
    """
    distances = cython.declare(cython.ushort[BATCH])
    differences = cython.declare(Word[BATCH])
    n_other_bits: cython.int = 8 * (WORD_BYTES - key_length)
    start: Size = 0
    at: Size
    while start < section.size:
        count: Size = min(section.size - start, BATCH)
        words: cython.p_const_uchar = section.data + start + 1 - WORD_BYTES
        first_place: Size = section.offset + start
        for at in range(count):
            word: Word = _word_at(words + at)
            slot: Size = (word >> n_other_bits) * HASH_FACTOR >> (64 - HASH_BITS)
            distance: cython.ushort = first_place + at - latest_places[slot]
            latest_places[slot] = first_place + at
            distances[at] = distance
            differences[at] = word ^ _word_at(words + at - distance)
        if measures:
            _measure_matches(section, key, start, count, distances, differences)
        start += count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _measure_matches(
    section: cython.pointer[Section],
    key: Size,
    start: Size,
    count: Size,
    distances: cython.p_ushort,
    differences: cython.pointer[Word],
) -> cython.void:
    """Write the matches that end at up to BATCH places, given how the word there differs from the one that they copy.

    The longest key's matches are measured over the word before too.
    """
    lengths = cython.declare(cython.int[BATCH])
    at: cython.int
    for at in range(count):
        lengths[at] = _n_high_zero_bytes(differences[at])
    if key == section.n_keys - 1:
        words: cython.p_const_uchar = section.data + start + 1 - 2 * WORD_BYTES
        for at in range(count):
            differences[at] = _word_at(words + at) ^ _word_at(words + at - distances[at])
        for at in range(count):
            n_more: cython.int = _n_high_zero_bytes(differences[at])
            lengths[at] += n_more if lengths[at] == WORD_BYTES else 0

    matches: cython.pointer[Token] = section.matches + key * section.capacity + start
    n_before: cython.int = start + 1
    offset: cython.int = section.offset
    for at in range(count):
        distance: cython.int = distances[at]
        # A match must begin within its section, and what it copies within the data.
        length: cython.int = min(lengths[at], n_before + at + min(offset - distance, 0))
        is_valid: cython.bint = (distance > 0) & (distance <= MAX_DISTANCE) & (length > 0)
        matches[at] = length << HEAD_SHIFT | distance if is_valid else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word_at(data: cython.p_const_uchar) -> Word:
    word: Word = 0
    memcpy(cython.address(word), data, WORD_BYTES)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _n_high_zero_bytes(word: Word) -> cython.int:
    """Return how many of a word's bytes are zero, from the highest down. It works on halves, so as to vectorize."""
    high: cython.uint = word >> 32
    low: cython.uint = word
    half: cython.uint = high if high else low
    in_half: cython.int = (half >> 24 == 0) + (half >> 16 == 0) + (half >> 8 == 0) + (half == 0)
    return in_half + (0 if high else 4)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _parse_section(
    section: cython.pointer[Section],
    prices: cython.pointer[Prices],
    alphabet: Alphabet,
    out: cython.pointer[Token],
    counts: cython.p_int,
) -> Size:
    """Write a section's tokens and their symbols' counts, add those to the usage, and return the number of tokens."""
    _set_prices(prices, alphabet)
    _find_cheapest_paths(section[0], prices)

    memset(counts, 0, N_COUNTS * cython.sizeof(cython.int))
    last_tokens: cython.pointer[Token] = section.last_tokens
    first: Size = section.size  # the path is traced backwards, so its tokens are put at the end at first
    place: Size = section.size - 1
    while place >= 0:
        token: Token = last_tokens[place]
        head: Size = token >> HEAD_SHIFT
        counts[alphabet.by_head[head]] += 1
        counts[alphabet.by_distance[token & DISTANCE_MASK]] += 1
        first -= 1
        out[first] = token
        place -= select(head < LITERAL_HEAD, head, 1)
    n_tokens: Size = section.size - first
    memmove(out, out + first, n_tokens * cython.sizeof(Token))

    symbol: Size
    for symbol in range(N_SYMBOLS):
        prices.usage[symbol] = USAGE_MEMORY * prices.usage[symbol] + counts[symbol] + LEAST_USAGE
    return n_tokens


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_cheapest_paths(section: Section, prices: cython.pointer[Prices]) -> cython.void:
    """Write the cost and the last token of the cheapest path to each place.

    The best match at one place is followed to the next, which is how matches grow beyond what was measured.
    """
    followed: Token = 0
    cost: Word = 0
    place: Size
    key: Size
    for place in range(section.size):
        costs_here: cython.p_uint = section.costs + place
        costs_here[0] = IMPOSSIBLE  # so that a match of no length loses to every other, and is never followed
        best: Word = _path_by(section.matches[place], costs_here, prices)
        for key in range(1, section.n_keys):
            best = min(best, _path_by(section.matches[key * section.capacity + place], costs_here, prices))

        # This is the one step that has to wait for the place before, so it comes last and checks while it prices.
        byte: Size = section.data[place]
        distance: Size = followed & DISTANCE_MASK
        is_full: cython.bint = followed >> HEAD_SHIFT == MAX_LENGTH
        has_ended: Word = (byte != section.data[place - distance]) | (distance == 0) | is_full
        best = min(best, _path_by(followed + (1 << HEAD_SHIFT), costs_here, prices) | -has_ended)
        followed = best

        best = min(best, (cost + prices.literals[byte]) << 32 | (LITERAL_HEAD + byte) << HEAD_SHIFT)
        cost = best >> 32
        costs_here[0] = cost
        section.last_tokens[place] = best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _path_by(match: Token, costs_here: cython.p_const_uint, prices: cython.pointer[Prices]) -> Word:
    """Return the cost of the cheapest path that ends in a match, above the match, so that one minimum finds both."""
    length: Size = match >> HEAD_SHIFT
    cost: Word = (costs_here - length)[0] + prices.lengths[length] + prices.distances[match & DISTANCE_MASK]
    return cost << 32 | match


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _guess_usage(prices: cython.pointer[Prices], section: cython.pointer[Section]) -> cython.void:
    """Set a usage in which every byte of a section is a literal, and a few matches come on top."""
    symbol: Size
    for symbol in range(N_SYMBOLS):
        prices.usage[symbol] = LEAST_USAGE
    for symbol in range(END_OF_BLOCK + 1, N_HEAD_SYMBOLS):
        prices.usage[symbol] += SHORTEST_MATCH_SHARE * section.size / (symbol - END_OF_BLOCK)
    place: Size
    for place in range(section.size):
        prices.usage[section.data[place]] += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _set_prices(prices: cython.pointer[Prices], alphabet: Alphabet) -> cython.void:
    """Price each literal, length and distance at what a Huffman code for the usage would spend on it."""
    head_usage: cython.float = 0
    distance_usage: cython.float = 0
    symbol: Size
    for symbol in range(N_HEAD_SYMBOLS):
        head_usage += prices.usage[symbol]
    for symbol in range(N_HEAD_SYMBOLS, N_SYMBOLS):
        distance_usage += prices.usage[symbol]

    for symbol in range(END_OF_BLOCK):
        prices.literals[symbol] = _price(head_usage / prices.usage[symbol], 0)
    length: Size
    for length in range(MIN_LENGTH):
        prices.lengths[length] = IMPOSSIBLE
    prices.lengths[MAX_LENGTH + 1] = IMPOSSIBLE
    for length in range(MIN_LENGTH, MAX_LENGTH + 1):
        symbol = alphabet.by_head[length]
        prices.lengths[length] = _price(head_usage / prices.usage[symbol], alphabet.symbols[symbol].n_extra_bits)
    prices.distances[0] = 0
    for symbol in range(N_HEAD_SYMBOLS, N_SYMBOLS):
        covered: Symbol = alphabet.symbols[symbol]
        price: cython.int = _price(distance_usage / prices.usage[symbol], covered.n_extra_bits)
        memset(prices.distances + covered.first, price, 1 << covered.n_extra_bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _price(rarity: cython.float, n_extra_bits: cython.int) -> cython.int:
    """Return the price of a symbol that is one in so many. A code has at least one bit, and a price fits in a byte."""
    n_bits: cython.float = max(log2f(rarity), 1) + n_extra_bits
    return min(cython.cast(cython.int, PRICE_PER_BIT * n_bits), 255)
