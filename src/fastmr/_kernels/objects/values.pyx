"""Python values as bytes: a tag and then the contents. Only the uncommon types are pickled."""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.string cimport memcpy

from ..core.base cimport Bytes, bytes_at, i64, take_varint
from ..core.memory cimport append, append_byte, append_varint, to_bytes, to_str, utf8_of
from .encoded cimport (
    BYTES, FALSE, FLOAT, INTEGER, LIST, NONE, PICKLED, TEXT, TRUE, TUPLE, Tag, take_integer,
    take_sized,
)

from pickle import loads

from fastmr.shipping import dumps

cdef enum:
    MAX_DEPTH = 4  # deeper than this, pickle takes over, since it can follow a cycle


cdef inline int put_sized(Buffer out, Tag tag, Bytes data) except -1:
    append_byte(out, tag)
    append_varint(out, data.size)
    return append(out, data)


cdef int put_nested(Buffer out, object value, int depth) except -1:
    cdef int overflow
    cdef i64 integer
    cdef double number
    cdef Bytes text
    value_type = type(value)
    if value_type is str:
        try:
            text = utf8_of(value)
        except UnicodeEncodeError:
            pass
        else:
            return put_sized(out, TEXT, text)
    elif value_type is int:
        integer = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow:
            return put_integer(out, integer)
    elif value_type is float:
        number = value
        append_byte(out, FLOAT)
        return append(out, bytes_at(<const u8*>&number, 8))
    elif value is None or value_type is bool:
        return append_byte(out, NONE if value is None else TRUE if value else FALSE)
    elif value_type is bytes:
        return put_sized(out, BYTES, bytes_at(<bytes>value, len(value)))
    elif (value_type is tuple or value_type is list) and depth < MAX_DEPTH:
        append_byte(out, TUPLE if value_type is tuple else LIST)
        append_varint(out, len(value))
        for item in value:
            put_nested(out, item, depth + 1)
        return 0
    cdef bytes pickled = dumps(value)
    return put_sized(out, PICKLED, bytes_at(pickled, len(pickled)))


cdef int put_value(Buffer out, object value) except -1:
    return put_nested(out, value, 0)


cdef object take_value(const u8** cursor):
    cdef u8 tag = cursor[0][0]
    cdef double number
    cdef size_t i, n
    cursor[0] += 1
    if tag == INTEGER:
        return take_integer(cursor)
    if tag == TEXT:
        return to_str(take_sized(cursor))
    if tag == TUPLE:
        n = take_varint(cursor)
        items = PyTuple_New(n)
        for i in range(n):
            item = take_value(cursor)
            Py_INCREF(item)
            PyTuple_SET_ITEM(items, i, item)
        return items
    if tag == LIST:
        n = take_varint(cursor)
        return [take_value(cursor) for _ in range(n)]
    if tag == FLOAT:
        memcpy(&number, cursor[0], 8)
        cursor[0] += 8
        return number
    if tag == BYTES:
        return to_bytes(take_sized(cursor))
    if tag == PICKLED:
        return loads(to_bytes(take_sized(cursor)))
    return True if tag == TRUE else False if tag == FALSE else None


cdef void skip_value(const u8** cursor) noexcept nogil:
    cdef u8 tag = cursor[0][0]
    cursor[0] += 1
    if tag == INTEGER:
        take_varint(cursor)
    elif tag == FLOAT:
        cursor[0] += 8
    elif tag == TEXT or tag == BYTES or tag == PICKLED:
        take_sized(cursor)
    elif tag == TUPLE or tag == LIST:
        for _ in range(take_varint(cursor)):
            skip_value(cursor)


def decode(bytes encoded):
    cdef const u8* at = encoded
    return take_value(&at)
