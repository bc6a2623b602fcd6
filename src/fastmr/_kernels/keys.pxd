from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH

from .base cimport bytes_at, u8
from .memory cimport Buffer, append, append_byte

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

cdef enum Tag:  # in the order that the types sort in
    END, NONE, NUMBER, TEXT, BYTES, DATE, DATETIME, ZONED_DATETIME, TIME, ZONED_TIME, DURATION
    TUPLE


cdef object put_ordered(Buffer out, object key, bint nested)
cpdef object plain(object value)


cdef inline int put_ascii(Buffer out, object key) except -1:
    append_byte(out, TEXT)
    return append(out, bytes_at(<const u8*>PyUnicode_DATA(key), PyUnicode_GET_LENGTH(key)))
