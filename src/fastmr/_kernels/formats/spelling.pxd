# Spells numbers, and the encoded keys and values of pairs, just as results/formats/cells.py does.
#
# That module gets whatever is left: pickled objects, bytes, and the rare floats and JSON strings.

from cpython.mem cimport PyMem_Free
from libc.math cimport isfinite
from libc.string cimport memcpy, strlen

from ..core.base cimport Bytes, bytes_at, i64, take_varint, u8, u64
from ..core.memory cimport (
    Buffer, append, append_byte, append_padded, contents, reserve, to_bytes, utf8_of,
)
from ..objects.encoded cimport (
    FALSE, FLOAT, INTEGER, LIST, NONE, TEXT, TRUE, TUPLE, take_integer, take_sized,
)
from ..runs.run cimport Record

cdef extern from "Python.h":
    const int Py_DTSF_ADD_DOT_0
    char* PyOS_double_to_string(double, char style, int precision, int flags, int*) except NULL

cdef enum:
    MAX_DIGITS = 20

cdef struct Cell:
    Bytes bytes
    bint is_text  # else it is a number or JSON, and needs no escaping


cdef inline u8* put_decimal(u8* out, u64 number) noexcept nogil:
    """Write a number, and return its end, as every `put` does. It may write past that end."""
    cdef u8 digits[2 * MAX_DIGITS]
    cdef size_t first = MAX_DIGITS
    if number < 10:
        out[0] = 48 + number
        return out + 1
    while number:
        first -= 1
        digits[first] = 48 + number % 10
        number //= 10
    memcpy(out, digits + first, MAX_DIGITS)
    return out + MAX_DIGITS - first


cdef inline Cell key_cell(Buffer out, Record pair, bint is_tsv, describe) except *:
    """Spell a pair's key, in `out` if need be. In TSV, a tuple's items are fields."""
    cdef const u8* at = pair.key.data
    out.size = 0
    if at[0] == TEXT:
        return text_cell(at)
    if is_tsv and at[0] == TUPLE:
        if append_fields(out, at + 1):
            return Cell(contents(out), True)
    elif append_json(out, &at):
        return Cell(contents(out), False)
    return described(out, describe(to_bytes(pair.key), None))


cdef inline Cell value_cell(Buffer out, Record pair, describe) except *:
    """Spell a pair's value, in `out` if need be."""
    cdef const u8* at = pair.payload.data
    out.size = 0
    if at[0] == TEXT:
        return text_cell(at)
    if append_json(out, &at):
        return Cell(contents(out), False)
    return described(out, describe(to_bytes(pair.key), to_bytes(pair.payload)))


cdef inline Cell text_cell(const u8* encoded) noexcept:
    encoded += 1
    return Cell(take_sized(&encoded), True)


cdef inline Cell described(Buffer out, tuple description) except *:
    text, is_text = description
    out.size = 0
    append(out, utf8_of(text))
    return Cell(contents(out), is_text)


# Each of these appends a value's text, or else returns False to leave it to Python.

cdef inline bint append_fields(Buffer out, const u8* at) except -1:
    cdef size_t i
    for i in range(take_varint(&at)):
        if i:
            append_byte(out, b"\t")
        if at[0] == TEXT:
            at += 1
            append_padded(out, take_sized(&at))
        elif not append_json(out, &at):
            return False
    return True


cdef inline bint append_json(Buffer out, const u8** at) except -1:
    cdef u8 tag = at[0][0]
    cdef size_t i
    at[0] += 1
    if tag == INTEGER:
        return append_integer(out, take_integer(at))
    if tag == TEXT:
        return append_string(out, take_sized(at))
    if tag == FLOAT:
        at[0] += 8
        return append_float(out, at[0] - 8)
    if tag == NONE or tag == TRUE or tag == FALSE:
        return append_word(out, b"null" if tag == NONE else b"true" if tag == TRUE else b"false")
    if tag != TUPLE and tag != LIST:
        return False
    append_byte(out, b"[")
    for i in range(take_varint(at)):
        if i:
            append_word(out, b", ")
        if not append_json(out, at):
            return False
    return append_word(out, b"]")


cdef inline bint append_word(Buffer out, const char* word) except -1:
    append(out, bytes_at(<const u8*>word, strlen(word)))
    return True


cdef inline bint append_integer(Buffer out, i64 number) except -1:
    cdef u8* at = reserve(out, 1 + MAX_DIGITS)
    at[0] = b"-"
    at = put_decimal(at + (number < 0), -<u64>number if number < 0 else <u64>number)
    out.size = at - out.data
    return True


cdef inline bint append_float(Buffer out, const u8* encoded) except -1:
    cdef double number
    memcpy(&number, encoded, 8)
    if not isfinite(number):
        return False
    cdef char* text = PyOS_double_to_string(number, b"r", 0, Py_DTSF_ADD_DOT_0, NULL)
    try:
        return append_word(out, text)
    finally:
        PyMem_Free(text)


cdef inline bint append_string(Buffer out, Bytes text) except -1:
    cdef u8* at = reserve(out, 2 * text.size + 2)
    cdef size_t i
    cdef bint is_escaped
    at[0], at = b'"', at + 1
    for i in range(text.size):
        if text.data[i] < 0x20:
            return False
        is_escaped = text.data[i] in b'"\\'
        at[0] = b"\\"
        at[is_escaped] = text.data[i]
        at += 1 + is_escaped
    at[0] = b'"'
    out.size = at + 1 - out.data
    return True
