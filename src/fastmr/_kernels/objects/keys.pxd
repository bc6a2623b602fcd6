from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.string cimport memcpy

from ..core.base cimport Bytes, load64, store64, u8
from ..core.memory cimport Buffer, reserve

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)

cdef enum Tag:  # in the order that the types sort in
    END, NONE, NUMBER, TEXT, BYTES, DATE, DATETIME, ZONED_DATETIME, TIME, ZONED_TIME, DURATION
    MONTHS, TUPLE


cdef object put_ordered(Buffer out, object key, bint nested)
cdef bint put_simple(Buffer out, object key) except -1
cdef object take_simple(Bytes ordered)
cpdef object plain(object value)
cpdef object attoseconds_of(object value)


cdef inline int put_ascii(Buffer out, object key) except -1:
    """Append a `str` whose ASCII text follows its header.

    A short one is read as two words that may start within the header, which saves a branch.
    """
    cdef const u8* text = <const u8*>PyUnicode_DATA(key)
    cdef size_t size = PyUnicode_GET_LENGTH(key), n_first = min(size, <size_t>8)
    cdef u8* at = reserve(out, 1 + size)
    at[0] = TEXT
    if 0 < size <= 16:
        store64(at + 1 + size - n_first, load64(text + size - 8))
        store64(at + 1, load64(text + n_first - 8) >> 64 - 8 * n_first)
    else:
        memcpy(at + 1, text, size)
    out.size += 1 + size
    return 0
