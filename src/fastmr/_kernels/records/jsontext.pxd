# The strings and numbers of JSON, in a line whose quotes, backslashes and controls are marked.
#
# Each function takes the place where a value starts and returns what follows it, or NULL if it is
# not valid. A line end is valid in no value, so none needs to know where the text ends.

from libc.string cimport memcmp

from ..core.base cimport bytes_at, copy_padded, u8, u32
from ..core.utf8 cimport put_code_point
from .marks cimport Marked, next_mark

cdef struct Unescaped:
    u8* end  # of what has been written
    bint has_half_pair  # of surrogates, which became U+FFFD


cdef inline u8 unescaped(u8 letter) noexcept nogil:
    """Return the byte that a backslash and this letter stand for, or 0."""
    if letter == b"n":
        return b"\n"
    if letter in b'"\\/':
        return letter
    if letter == b"t":
        return b"\t"
    return 13 if letter == b"r" else 8 if letter == b"b" else 12 if letter == b"f" else 0


cdef inline int code_unit_at(const u8* escape) noexcept nogil:
    """Return the number in an escape of four hexadecimal digits, or -1 if it is not one."""
    cdef int number = 0
    cdef size_t i
    if escape[0] != b"\\" or escape[1] != b"u":
        return -1
    for i in range(2, 6):
        if not is_digit(escape[i]) and <u8>((escape[i] | 32) - 97) >= 6:
            return -1
        number = number << 4 | (escape[i] & 15) + 9 * (escape[i] >> 6)
    return number


cdef inline const u8* past_string(const Marked* text, const u8* at) noexcept nogil:
    at = next_mark(text, at + 1)
    while at[0] != b'"':
        if at[0] != b"\\" or not (unescaped(at[1]) or code_unit_at(at) >= 0):
            return NULL
        at = next_mark(text, at + 2)
    return at + 1


cdef inline const u8* take_string(const Marked* text, const u8* at, Unescaped* out) noexcept nogil:
    """Write the text of a string, which is shorter than the string. It needs padding too."""
    cdef const u8* special
    cdef u8* to = out.end
    cdef int unit, low
    at += 1
    while True:
        special = next_mark(text, at)
        to = copy_padded(to, bytes_at(at, special - at))
        if special[0] != b"\\":
            out.end = to
            return special + 1 if special[0] == b'"' else NULL
        to[0] = unescaped(special[1])
        if to[0]:
            to, at = to + 1, special + 2
            continue
        unit, at = code_unit_at(special), special + 6
        if unit < 0:
            return NULL
        if 0xD800 <= unit < 0xE000:
            low = code_unit_at(at)
            if unit < 0xDC00 <= low < 0xE000:
                unit, at = 0x10000 + (unit - 0xD800 << 10 | low - 0xDC00), at + 6
            else:
                unit, out.has_half_pair = 0xFFFD, True
        to = put_code_point(to, <u32>unit)


cdef inline bint is_digit(u8 byte) noexcept nogil:
    return <u8>(byte - 48) < 10


cdef inline const u8* past_digits(const u8* at) noexcept nogil:
    if not is_digit(at[0]):
        return NULL
    while is_digit(at[0]):
        at += 1
    return at


cdef inline const u8* past_scalar(const u8* at) noexcept nogil:
    """Pass a number or a word. As Python writes NaN and the infinities, they are words too."""
    cdef const u8* digits = at + (at[0] == b"-")
    if not is_digit(digits[0]):
        if not memcmp(at, b"true", 4) or not memcmp(at, b"null", 4):
            return at + 4
        if not memcmp(at, b"false", 5):
            return at + 5
        if not memcmp(at, b"NaN", 3):
            return at + 3
        return NULL if memcmp(digits, b"Infinity", 8) else digits + 8
    at = digits + 1 if digits[0] == b"0" else past_digits(digits)
    if at[0] == b".":
        at = past_digits(at + 1)
    if at and at[0] in b"eE":
        at = past_digits(at + 1 + (at[1] in b"+-"))
    return at
