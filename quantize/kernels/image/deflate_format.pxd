# The numbers of the deflate format (RFC 1951), and the tokens that deflate_parse.py hands to deflate_blocks.py.
#
# A token is a literal, which is one byte spelled out, or a match, which copies earlier bytes. It is held in 32 bits:
# its head, and below that its distance. A match's head is its length. A literal's is LITERAL_HEAD plus its byte, and
# its distance is 0. So tables by head and by distance serve both kinds, and no loop has to branch on the kind.

from quantize.kernels.arrays cimport InI32x2, InU16


cdef enum:
    MIN_LENGTH = 3  # of a match
    MAX_LENGTH = 258
    MAX_DISTANCE = 32768

    HEAD_SHIFT = 16
    DISTANCE_MASK = 0xFFFF
    LITERAL_HEAD = 259
    N_HEADS = 515  # LITERAL_HEAD + 256


# Deflate has one Huffman code for heads and one for distances. Here their symbols are numbered through.
cdef enum:
    END_OF_BLOCK = 256
    N_HEAD_SYMBOLS = 286
    N_DISTANCE_SYMBOLS = 30
    N_SYMBOLS = 316
    NO_DISTANCE = 316  # stands for the distance symbol of a literal, and is never written
    N_COUNTS = 317


ctypedef unsigned int Token


# What stands for a range of lengths or distances. The extra bits that follow it tell the place in that range.
cdef struct Symbol:
    int first  # the lowest head or distance
    int n_extra_bits


# The arrays of `Alphabet` in quantize.image.codecs.photo_deflate.
cdef struct Alphabet:
    const Symbol* symbols  # (N_COUNTS,)
    const unsigned short* by_head  # the symbol of each
    const unsigned short* by_distance


cdef inline Alphabet load_alphabet(InI32x2 symbols, InU16 by_head, InU16 by_distance):
    return Alphabet(symbols=<const Symbol*>&symbols[0, 0], by_head=&by_head[0], by_distance=&by_distance[0])
