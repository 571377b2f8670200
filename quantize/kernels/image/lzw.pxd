# The constants of lzw.py. As an enum they are known to the C compiler, which a module's variables are not.

cdef enum:
    MAX_CODE_BITS = 12
    MAX_CODES = 4096
    N_COMMAND_CODES = 2  # one clears the dictionary, and one ends the data

    # The values of `breaks`. Between these two, 1 means that a string must begin.
    NO_BREAK = 0
    NEW_DICTIONARY = 2
