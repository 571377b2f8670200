# LZW's dictionary as a trie, for lzw_search.py. A string is a sequence of palette entries, and its children are the
# strings that have one entry more. A string's code never changes, and is not the one that the file gets. Its place is
# where a search finds it, beside the other children of its parent, and changes when those need more room.

from quantize.kernels.arrays cimport Size
from quantize.kernels.image.entries cimport PADDED_ENTRIES, Color, SortedEntries


cdef enum:
    KEEP_ROOT = PADDED_ENTRIES  # the code of "keep" alone; that of an opaque entry is its rank by lightness
    N_ROOTS = KEEP_ROOT + 1  # the codes and places below are those of single entries
    MAX_STRINGS = 4096  # of two entries or more
    MAX_CODES = N_ROOTS + MAX_STRINGS
    NO_CODE = 0  # a root is no one's child, so there 0 is free to mean none

    GROUP = 8  # children that a search compares with a pixel at once; it reads on past the last one
    FIRST_ROOM = 4  # the places that a string's children get at first
    MAX_PLACES = N_ROOTS + FIRST_ROOM * MAX_STRINGS + GROUP  # the most is needed if every child is an only one
    FAMILY_SHIFT = 16

    NO_KEEP = 256  # stands for "keep" where the palette has no transparent entry: one past the last of any palette


cdef struct Dictionary:
    # These are by place, with one array for each field so that a search vectorizes.
    float light[MAX_PLACES]  # the color of the string's last entry
    float a[MAX_PLACES]
    float b[MAX_PLACES]
    int entries[MAX_PLACES]  # that entry
    float keeps[MAX_PLACES]  # 1 if it is "keep", whose color here is 0
    int families[MAX_PLACES]  # the place of its first child and the number of its children, or 0 if it has none
    unsigned short codes[MAX_PLACES]

    # These are by code.
    unsigned short places[MAX_CODES]
    unsigned short parents[MAX_CODES]  # the string without its last entry
    unsigned short repeats[MAX_CODES]  # the child that repeats its last entry
    unsigned char last_entries[MAX_CODES]

    const Color* colors  # by entry
    int keep  # the entry that leaves a pixel as it is shown, or NO_KEEP
    int next_code
    int next_place


cdef inline Size first_child(int family) noexcept nogil:
    return family >> FAMILY_SHIFT


cdef inline Size n_children(int family) noexcept nogil:
    return family & ((1 << FAMILY_SHIFT) - 1)


cdef inline void put(Dictionary* dictionary, Size place, int code, int family) noexcept nogil:
    """Give a string a place."""
    cdef int entry = dictionary.last_entries[code]
    dictionary.light[place] = dictionary.colors[entry].light
    dictionary.a[place] = dictionary.colors[entry].a
    dictionary.b[place] = dictionary.colors[entry].b
    dictionary.entries[place] = entry
    dictionary.keeps[place] = entry == dictionary.keep
    dictionary.families[place] = family
    dictionary.codes[place] = code
    dictionary.places[code] = place


cdef inline void load_roots(
    Dictionary* dictionary, const Color* colors, SortedEntries* ranked, int keep
) noexcept nogil:
    """Give each single entry its code, and the place of the same number. `ranked` are the opaque entries."""
    cdef Size rank
    dictionary.colors = colors
    dictionary.keep = keep
    for rank in range(ranked.count):
        dictionary.last_entries[rank] = ranked.entries[rank]
        put(dictionary, rank, rank, 0)
    for rank in range(ranked.count, PADDED_ENTRIES):
        dictionary.light[rank] = ranked.light[rank]  # which is too far away to be chosen
    if keep != NO_KEEP:
        dictionary.last_entries[KEEP_ROOT] = keep
        put(dictionary, KEEP_ROOT, KEEP_ROOT, 0)


cdef inline void clear(Dictionary* dictionary) noexcept nogil:
    """Forget every string but the single entries."""
    cdef int code
    for code in range(N_ROOTS):
        dictionary.families[code] = 0
        dictionary.repeats[code] = NO_CODE
    dictionary.next_code = N_ROOTS
    dictionary.next_place = N_ROOTS


cdef inline bint has_child(Dictionary* dictionary, int family, int entry) noexcept nogil:
    cdef int count = n_children(family)
    cdef int found = 0
    cdef int number
    for number in range((count + GROUP - 1) & -GROUP):  # whole groups, so that the loop is vectors alone
        found |= (dictionary.entries[first_child(family) + number] == entry) & (number < count)
    return found


cdef inline int with_room(Dictionary* dictionary, int family) noexcept nogil:
    """Return a family with room for one more child. One that fills its places moves to twice as many."""
    cdef Size count = n_children(family)
    if (count & (count - 1)) | (count % FIRST_ROOM):
        return family
    cdef Size first = dictionary.next_place
    cdef Size number, old
    for number in range(count):
        old = first_child(family) + number
        put(dictionary, first + number, dictionary.codes[old], dictionary.families[old])
    dictionary.next_place += max(2 * count, FIRST_ROOM)
    return first << FAMILY_SHIFT | count


cdef inline void add_string(Dictionary* dictionary, int parent, int entry) noexcept nogil:
    """Give the next code to a string and one more entry. If that has a code already, the new one is spent unused."""
    cdef int code = dictionary.next_code
    dictionary.next_code += 1
    cdef int family = dictionary.families[dictionary.places[parent]]
    if has_child(dictionary, family, entry):
        return

    dictionary.parents[code] = parent
    dictionary.repeats[code] = NO_CODE
    dictionary.last_entries[code] = entry
    if entry == dictionary.last_entries[parent]:
        dictionary.repeats[parent] = code
    family = with_room(dictionary, family)
    put(dictionary, first_child(family) + n_children(family), code, 0)
    dictionary.families[dictionary.places[parent]] = family + 1


cdef inline void spell(Dictionary* dictionary, int code, Size length, unsigned char* out) noexcept nogil:
    """Write the entries of a string of this length to `out`."""
    cdef Size at
    for at in range(length - 1, -1, -1):
        out[at] = dictionary.last_entries[code]
        code = dictionary.parents[code]
