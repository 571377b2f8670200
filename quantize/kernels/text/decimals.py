"""Reading decimals as the nearest floats, and printing floats as the shortest decimals that read back as them.

Both multiply by a power of ten in twice a double's precision, by Dekker's exact product. Both leave the rare numbers
that need more to the caller. `powers` is (2 * n + 1, 2), and holds the powers of ten from -n to n, each as the nearest
double and what that one lacks.
"""

import cython
from cython.cimports.libc.math import INFINITY, NAN, ceil, fabs, floor, rint
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.quantize.kernels.arrays import I32, U8, F64x2, I32x3, InF64, InF64x2, InI32, InU8, InU8x2, Size

SPLITTER = cython.declare(cython.const[cython.double], 134217729.0)  # 2**27 + 1, which cuts a double's bits in halves
EXACT_POWER = cython.declare(cython.const[cython.int], 22)  # the last power of ten that a double holds
EXACT_DIGITS = cython.declare(cython.const[cython.longlong], 2**53)
FULL_DIGITS = cython.declare(cython.const[cython.longlong], 10**17)  # one more digit still fits in 63 bits
MAX_EXPONENT = cython.declare(cython.const[cython.int], 9999)  # far beyond any float
PRODUCT_ERROR = cython.declare(cython.const[cython.double], 1e-30)  # relative; a bound, with some room
LOG10_OF_2 = cython.declare(cython.const[cython.double], 0.30102999566398120)
PADDED_DIGITS = cython.declare(cython.const[cython.int], 24)  # quantize/table/decimals.py has the same

Pair = cython.struct(high=cython.double, low=cython.double)  # stands for their sum
Decimal = cython.struct(digits=cython.longlong, exponent=cython.Py_ssize_t, is_cut=cython.bint)  # digits * 10**exponent
Spelled = cython.struct(
    digits=cython.uchar[48],  # PADDED_DIGITS with zeros in front, and as many bytes to spare
    point=cython.Py_ssize_t,  # the index of the first digit after it
    n_whole=cython.Py_ssize_t,
    n_places=cython.Py_ssize_t,
)


@cython.ccall
def parse_cells(
    text: InU8,
    spans: I32x3,
    columns: InI32,
    point: cython.uchar,
    is_json: cython.bint,
    words: InU8,
    word_starts: InI32,
    powers: InF64x2,
    values: F64x2,
) -> cython.bint:
    """Write the (rows, columns) values of some cells. Return False if one is neither a plain number nor a word.

    `spans` is (rows, cells, 2), and says where each cell starts and stops. `word_starts` is (words + 1,). Each of the
    words gives NaN. A number that cannot be rounded here gives infinity.
    """
    row: Size
    place: Size
    ends_word = cython.declare(cython.uchar[256], [0] * 256)  # which spares nearly every number the search
    for place in range(1, word_starts.shape[0]):
        if word_starts[place] > word_starts[place - 1]:
            ends_word[words[word_starts[place] - 1]] = True

    with cython.nogil:
        for row in range(values.shape[0]):
            for place in range(values.shape[1]):
                start: cython.p_const_uchar = cython.address(text[spans[row, columns[place], 0]])
                stop: cython.p_const_uchar = cython.address(text[spans[row, columns[place], 1]])
                while start < stop and ((stop - 1)[0] == ord(" ") or (stop - 1)[0] == ord("\t")):
                    stop -= 1
                while start < stop and (start[0] == ord(" ") or start[0] == ord("\t")):
                    start += 1
                value: cython.double = NAN
                may_be_word: cython.bint = start == stop or ends_word[(stop - 1)[0]]
                if not (may_be_word and _is_word(start, stop - start, words, word_starts)):
                    value = _parse(start, stop, point, is_json, powers)
                    if value != value:
                        return False
                values[row, place] = value
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_word(cell: cython.p_const_uchar, length: Size, words: InU8, starts: InI32) -> cython.bint:
    word: Size
    for word in range(starts.shape[0] - 1):
        if starts[word + 1] - starts[word] == length and not memcmp(cell, cython.address(words[starts[word]]), length):
            return True
    return False


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _parse(
    start: cython.p_const_uchar, stop: cython.p_const_uchar, point: cython.uchar, is_json: cython.bint, powers: InF64x2
) -> cython.double:
    """Return the value of a cell such as -1.5e3, or NaN if it is none. A byte that is no digit must follow it."""
    is_negative: cython.bint = start[0] == ord("-")
    start += is_negative | (start[0] == ord("+") and not is_json)
    number: Decimal = Decimal(digits=0, exponent=0, is_cut=False)
    at: cython.p_const_uchar = _read_digits(start, cython.address(number))
    n_whole: Size = at - start
    n_fraction: Size = 0
    has_point: cython.bint = at < stop and at[0] == point
    if has_point:
        n_fraction = _read_digits(at + 1, cython.address(number)) - (at + 1)
        at += 1 + n_fraction
        number.exponent -= n_fraction
    if not n_whole + n_fraction:
        return NAN
    if is_json and (not n_whole or (has_point and not n_fraction) or (n_whole > 1 and start[0] == ord("0"))):
        return NAN

    if at < stop and (at[0] == ord("e") or at[0] == ord("E")):
        sign: Size = -1 if at[1] == ord("-") else 1
        start = at + 1 + (at[1] == ord("-") or at[1] == ord("+"))
        exponent: Decimal = Decimal(digits=0, exponent=0, is_cut=False)
        at = _read_digits(start, cython.address(exponent))
        if at == start or exponent.digits > MAX_EXPONENT:
            return NAN
        number.exponent += sign * exponent.digits
    if at != stop:
        return NAN
    return _nearest_double(number, powers) * (1 - 2 * is_negative)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_digits(at: cython.p_const_uchar, number: cython.pointer[Decimal]) -> cython.p_const_uchar:
    """Append a run of digits to a number, and return where it stops."""
    while ord("0") <= at[0] <= ord("9"):
        if number.digits < FULL_DIGITS:
            number.digits = 10 * number.digits + (at[0] - ord("0"))
        else:
            number.exponent += 1
            number.is_cut = True
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest_double(number: Decimal, powers: InF64x2) -> cython.double:
    """Return the double that is nearest to a number, or infinity if that is not sure."""
    middle: Size = powers.shape[0] // 2
    digits: cython.double = number.digits
    if number.digits <= EXACT_DIGITS and -EXACT_POWER <= number.exponent <= 0:  # Clinger's case: it rounds only once
        return digits / powers[middle - number.exponent, 0]
    if not -middle <= number.exponent <= middle:
        return INFINITY

    power: cython.double = powers[middle + number.exponent, 0]
    product: Pair = _exact_product(digits, power)
    lost_digits: cython.double = number.digits - cython.cast(cython.longlong, digits)
    rest: cython.double = product.low + (digits * powers[middle + number.exponent, 1] + lost_digits * power)
    error: cython.double = product.high * PRODUCT_ERROR
    least: cython.double = product.high + (rest - error)
    most: cython.double = product.high + (rest + error + number.is_cut * power)
    return least if least == most else INFINITY


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _exact_product(one: cython.double, other: cython.double) -> Pair:
    one_high: cython.double = SPLITTER * one - (SPLITTER * one - one)
    other_high: cython.double = SPLITTER * other - (SPLITTER * other - other)
    one_low: cython.double = one - one_high
    other_low: cython.double = other - other_high
    high: cython.double = one * other
    low: cython.double = one_high * other_high - high + one_high * other_low + one_low * other_high
    return Pair(high=high, low=low + one_low * other_low)


def print_floats(
    values: InF64,
    mantissa_bits: Size,
    powers: InF64x2,
    fours: InU8x2,
    others: InU8,
    other_starts: InI32,
    out: U8,
    starts: I32,
) -> None:
    """Write the values to `out` without exponents, and set the (values + 1,) `starts` of their texts.

    A NaN stands for the next of the texts in `others`. Any other value is 0, or has a magnitude from 1e-5 up to 1e10
    at which its own type, which stores `mantissa_bits`, holds every integer. `fours` is (10000, 5), and has each
    number's four digits, and how many zeros they end in. `out` needs twice PADDED_DIGITS bytes to spare.
    """
    first: Size
    index: Size
    other: Size = 0
    at: cython.p_uchar = cython.address(out[0])
    decimals = cython.declare(Decimal[64])
    run = cython.declare(Spelled[64])
    starts[0] = 0
    with cython.nogil:
        # Each step takes a run of values, since the processor overlaps short turns of a loop, and not long ones.
        for first in range(0, values.shape[0], 64):
            stop: Size = min(first + 64, values.shape[0])
            for index in range(first, stop):
                decimals[index - first] = _shortest_decimal(fabs(values[index]), mantissa_bits, powers)
            for index in range(first, stop):
                _spell(fabs(values[index]), decimals[index - first], powers, fours, cython.address(run[index - first]))
            for index in range(first, stop):
                if values[index] == values[index]:
                    at = _write(cython.address(run[index - first]), values[index] < 0, at)
                else:
                    length: Size = other_starts[other + 1] - other_starts[other]
                    memcpy(at, cython.address(others[other_starts[other]]), length)
                    at += length
                    other += 1
                starts[index + 1] = at - cython.address(out[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spell(
    value: cython.double, number: Decimal, powers: InF64x2, fours: InU8x2, spelled: cython.pointer[Spelled]
) -> cython.void:
    """Fill in the digits of a value that is not negative, given its shortest decimal."""
    four: Size
    digits: cython.ulonglong = number.digits
    n_zeros: Size = 0
    for four in range(PADDED_DIGITS // 4):
        entry: cython.p_const_uchar = cython.address(fours[digits % 10_000, 0])
        memcpy(spelled.digits + PADDED_DIGITS - 4 * (four + 1), entry, 4)
        n_zeros += (n_zeros == 4 * four) * entry[4]
        digits //= 10_000
    n_whole: Size = 1
    while value >= powers[powers.shape[0] // 2 + n_whole, 0]:
        n_whole += 1
    spelled.point = PADDED_DIGITS + number.exponent
    spelled.n_whole = n_whole
    spelled.n_places = max(-number.exponent - n_zeros, 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write(spelled: cython.pointer[Spelled], is_negative: cython.bint, at: cython.p_uchar) -> cython.p_uchar:
    """Write a number, and return where it ends. It writes on past that, since copies of a fixed length are quicker."""
    at[0] = ord("-")
    at += is_negative
    memcpy(at, spelled.digits + spelled.point - spelled.n_whole, PADDED_DIGITS)
    at += spelled.n_whole
    at[0] = ord(".")
    at += spelled.n_places > 0
    memcpy(at, spelled.digits + spelled.point, PADDED_DIGITS)
    return at + spelled.n_places


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _shortest_decimal(value: cython.double, mantissa_bits: Size, powers: InF64x2) -> Decimal:
    """Return the nearest of the shortest decimals that read back as a value. It may have zeros at its end.

    As in Giulietti's Schubfach, the value is scaled so that its neighbors are from 1 to 10 away. So at most one
    multiple of ten reads back as it, and if none does, then the nearest integer does.
    """
    if not value > 0:
        return Decimal(digits=0, exponent=0, is_cut=False)
    bits: cython.ulonglong = 0
    memcpy(cython.address(bits), cython.address(value), 8)
    step_exponent: Size = cython.cast(Size, bits >> 52) - 1023 - mantissa_bits
    step_bits: cython.ulonglong = cython.cast(cython.ulonglong, step_exponent + 1023) << 52
    step: cython.double = 0  # to the next float above
    memcpy(cython.address(step), cython.address(step_bits), 8)
    places: Size = cython.cast(Size, ceil(-step_exponent * LOG10_OF_2))
    power: cython.double = powers[powers.shape[0] // 2 + places, 0]

    scaled: Pair = _exact_product(value, power)
    base: cython.longlong = cython.cast(cython.longlong, scaled.high) & ~1  # even, so that a tie rounds to even
    rest: cython.double = scaled.high - base + scaled.low
    reach_up: cython.double = step * power / 2
    is_power_of_two: cython.bint = bits << 12 == 0
    reach_down: cython.double = reach_up / 2 if is_power_of_two else reach_up
    least: cython.longlong = base + cython.cast(cython.longlong, floor(rest - reach_down)) + 1
    most: cython.longlong = base + cython.cast(cython.longlong, ceil(rest + reach_up)) - 1
    nearest: cython.longlong = max(base + cython.cast(cython.longlong, rint(rest)), least)
    round_number: cython.longlong = most // 10 * 10
    return Decimal(digits=round_number if round_number >= least else nearest, exponent=-places, is_cut=False)
