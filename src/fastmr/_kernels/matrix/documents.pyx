"""Turns Python's strings into records without holding the GIL, so that threads can share them."""

from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_GetLength
from libc.string cimport memcpy

from ..core.base cimport load64, lowest_bit, u8, u32
from ..core.memory cimport Buffer, append, reserve, utf8_of
from ..core.utf8 cimport put_code_point
from ..records.cells cimport Cells, end_item, end_row

cdef extern from "Python.h" nogil:
    int PyUnicode_KIND(PyObject* text)
    void* PyUnicode_DATA(PyObject* text)
    bint PyUnicode_IS_ASCII(PyObject* text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text)
    PyObject* PyList_GET_ITEM(PyObject* items, Py_ssize_t index)

ctypedef unsigned short u16

ctypedef fused Unit:  # of a string, as CPython stores it
    u8
    u16
    u32

cdef enum:
    GROUP = 16  # characters that are converted together if all are ASCII
    UNKNOWN = 0
    SPECIAL = 0x110000

cdef u32 LOWER[0x110000]  # filled in as characters are met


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
    with nogil:
        for i in range(n):
            start = out.own.size
            if not append_string(out.own, PyList_GET_ITEM(<PyObject*>strings, i), lower):
                with gil:
                    string = strings[i].lower() if lower else strings[i]
                    append(out.own, utf8_of(string))
            end_item(out, start)
            end_row(out)
    return out


cdef bint append_string(Buffer out, PyObject* string, bint lower) except -1 nogil:
    """Append a string as UTF-8, or return False if it has a character that only Python can do."""
    cdef size_t n = PyUnicode_GET_LENGTH(string), width = PyUnicode_KIND(string)
    cdef const void* data = PyUnicode_DATA(string)
    cdef u8* end = reserve(out, n if PyUnicode_IS_ASCII(string) else min(width + 2, <size_t>4) * n)
    if width == 1:
        end = put_units(end, <const u8*>data, n, lower)
    elif width == 2:
        end = put_units(end, <const u16*>data, n, lower)
    else:
        end = put_units(end, <const u32*>data, n, lower)
    if end:
        out.size = end - out.data
    return end != NULL


cdef inline u8* put_units(u8* out, const Unit* units, size_t n, bint lower) noexcept nogil:
    """Write characters, and return the end of them or NULL. A compiler vectorizes the groups."""
    cdef const Unit* end = units + n
    cdef Unit group[GROUP]
    cdef u8 narrow[GROUP]
    cdef u8 is_wide[GROUP]
    cdef u8 shift = 32 if lower else 0
    cdef u32 code_point
    cdef size_t i
    while units < end:
        if end - units >= GROUP:
            memcpy(group, units, sizeof(group))
            for i in range(<size_t>GROUP):
                narrow[i] = <u8>group[i] + (shift if <u8>(<u8>group[i] - 65) < 26 else 0)
                is_wide[i] = group[i] > 127
            memcpy(out, narrow, GROUP)
            if not load64(is_wide) | load64(is_wide + 8):
                units, out = units + GROUP, out + GROUP
                continue
            i = 0 if load64(is_wide) else 8
            i += lowest_bit(load64(is_wide + i)) // 8
            units, out = units + i, out + i
        while True:
            code_point = lower_of(units[0]) if lower else units[0]
            if code_point == SPECIAL or 0xD800 <= code_point <= 0xDFFF:
                return NULL
            units, out = units + 1, put_code_point(out, code_point)
            if units == end or units[0] < 128:
                break
    return out


cdef inline u32 lower_of(u32 code_point) noexcept nogil:
    if LOWER[code_point] == UNKNOWN and code_point:
        LOWER[code_point] = lower_by_python(code_point)
    return LOWER[code_point]


cdef u32 lower_by_python(u32 code_point) noexcept with gil:
    lowered = chr(code_point).lower()
    is_special = len(lowered) > 1 or code_point == 0x3A3  # a capital sigma has two forms
    return SPECIAL if is_special else ord(lowered)
