"""Turns Python's strings into records without holding the GIL, so that threads can share them."""

from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_GetLength
from libc.string cimport memcpy

from ..core.base cimport PADDING, bytes_at, copy_padded, highest_bit, u8, u32
from ..core.memory cimport Buffer, append, reserve, utf8_of
from ..core.simd cimport ByteSet, Loops, byte_set, load_loops
from ..records.cells cimport Cells, end_item, end_row

cdef extern from "Python.h" nogil:
    int PyUnicode_KIND(PyObject* text)
    void* PyUnicode_DATA(PyObject* text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text)
    PyObject* PyList_GET_ITEM(PyObject* items, Py_ssize_t index)

ctypedef unsigned short u16

ctypedef fused Unit:  # of a string, as CPython stores it
    u8
    u16
    u32

cdef enum:
    MAX_CHARACTERS = 1 << 28  # well within the 32 bits of a span
    STRETCH = 2048  # characters that are converted together
    STAND_IN = 0xFF  # for a character outside ASCII
    UNKNOWN = 0
    SPECIAL = 1

cdef ByteSet NO_BYTES = byte_set(b"")
cdef Loops loops = load_loops()
cdef u32 ENCODED[2][0x110000]  # each character's UTF-8, as it is and lowered, once it has been met


def cells_of(texts, size_t size, *, bint lower):
    """Take strings from an iterator until they come to `size`, and make a cell of each.

    With `lower`, it is of `string.lower()`. A lone surrogate is a UnicodeEncodeError.
    """
    cdef Cells out = Cells()
    cdef list strings = []
    cdef size_t i, start, n = 0, n_characters = 0
    for string in texts:
        strings.append(string)
        n, n_characters = n + 1, n_characters + PyUnicode_GetLength(string) + 1
        if n_characters >= size:
            break
    if n_characters > MAX_CHARACTERS:
        raise OverflowError("a string is too long for a cell")
    with nogil:
        for i in range(n):
            start = out.own.size
            if not append_string(out.own, PyList_GET_ITEM(<PyObject*>strings, i), lower):
                out.own.size = start
                with gil:
                    string = strings[i].lower() if lower else strings[i]
                    append(out.own, utf8_of(string))
            end_item(out, start)
            end_row(out)
    return out


cdef bint append_string(Buffer out, PyObject* string, bint lower) except -1 nogil:
    """Append a string as UTF-8, or return False if it has a character that only Python can do."""
    cdef size_t n, at = 0, length = PyUnicode_GET_LENGTH(string), width = PyUnicode_KIND(string)
    cdef const void* data = PyUnicode_DATA(string)
    cdef u8* end
    while at < length:
        n = min(length - at, <size_t>STRETCH)
        end = reserve(out, 4 * n)
        if width == 1:
            end = put_units(end, <const u8*>data + at, n, lower)
        elif width == 2:
            end = put_units(end, <const u16*>data + at, n, lower)
        else:
            end = put_units(end, <const u32*>data + at, n, lower)
        if not end:
            return False
        out.size, at = end - out.data, at + n
    return True


cdef inline u8* put_units(u8* out, const Unit* units, size_t n, bint lower) noexcept nogil:
    """Write a stretch of characters, and return the end of them or NULL.

    ASCII is done first, in a loop that compilers vectorize. The rest is then put in between.
    """
    cdef u8 narrow[STRETCH + PADDING]
    cdef u32 others[STRETCH + PADDING]
    cdef u8 byte, shift = 32 if lower else 0
    cdef u32 encoded
    cdef size_t i, done = 0
    for i in range(n):
        byte = <u8>units[i] | (STAND_IN if units[i] > 127 else 0)
        narrow[i] = byte + (shift if <u8>(byte - 65) < 26 else 0)
    for i in range(loops.characters(bytes_at(narrow, n), &NO_BYTES, others)):
        out = copy_padded(out, bytes_at(narrow + done, others[i] - done))
        encoded = encoding_of(units[others[i]], lower)
        if encoded == SPECIAL:
            return NULL
        memcpy(out, &encoded, 4)
        out, done = out + highest_bit(encoded) // 8 + 1, others[i] + 1
    return copy_padded(out, bytes_at(narrow + done, n - done))


cdef inline u32 encoding_of(u32 code_point, bint lower) noexcept nogil:
    if ENCODED[lower][code_point] == UNKNOWN:
        ENCODED[lower][code_point] = encoding_by_python(code_point, lower)
    return ENCODED[lower][code_point]


cdef u32 encoding_by_python(u32 code_point, bint lower) noexcept with gil:
    character = chr(code_point)
    if 0xD800 <= code_point <= 0xDFFF or (lower and character == "Σ"):  # its neighbours matter
        return SPECIAL
    encoded = (character.lower() if lower else character).encode()
    return int.from_bytes(encoded, "little") if len(encoded) <= 4 else SPECIAL
