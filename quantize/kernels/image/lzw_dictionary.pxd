# LZW's dictionary as a trie, for lzw_search.py. A string is a sequence of palette entries, and its code is the number
# of its node. These codes are the search's own, and are not the ones that the file gets.

from quantize.kernels.arrays cimport Size


cdef enum:
    N_ROOTS = 256  # the codes below are single entries, and those from here up are longer strings
    MAX_STRINGS = 4096  # of two entries or more
    NO_CODE = 0  # a root is no one's child or sibling, so there 0 is free to mean none


cdef struct Node:
    unsigned short first_child
    unsigned short next_sibling
    unsigned short parent  # the string without its last entry
    unsigned short entry  # its last


cdef struct Dictionary:
    Node nodes[N_ROOTS + MAX_STRINGS]
    int next_code


cdef inline void clear(Dictionary* dictionary) noexcept nogil:
    """Forget every string but the single entries."""
    cdef int entry
    for entry in range(N_ROOTS):
        dictionary.nodes[entry] = Node(first_child=NO_CODE, next_sibling=NO_CODE, parent=NO_CODE, entry=entry)
    dictionary.next_code = N_ROOTS


cdef inline void add_string(Dictionary* dictionary, int parent, int entry) noexcept nogil:
    """Give the next code to a string and one more entry. If that has a code already, the new one is spent unused."""
    cdef Node* nodes = dictionary.nodes
    cdef int code = dictionary.next_code
    dictionary.next_code += 1

    cdef int child = nodes[parent].first_child
    while child != NO_CODE:
        if nodes[child].entry == entry:
            return
        child = nodes[child].next_sibling
    nodes[code] = Node(first_child=NO_CODE, next_sibling=nodes[parent].first_child, parent=parent, entry=entry)
    nodes[parent].first_child = code


cdef inline Size spell(Dictionary* dictionary, int code, unsigned char* out) noexcept nogil:
    """Write the entries of a string to `out`, and return how many they are."""
    cdef Node* nodes = dictionary.nodes
    cdef Size length = 1
    cdef int prefix = code
    while prefix >= N_ROOTS:
        prefix = nodes[prefix].parent
        length += 1

    cdef Size at
    for at in range(length - 1, -1, -1):
        out[at] = nodes[code].entry
        code = nodes[code].parent
    return length
